"""Whether an agent has started this command, also through a script that no hook could read."""

import os
import re

from .._base import fs
from .._following import calls
from . import context

# Hosts set these for the commands that their agents run.
_IN_A_HOST = ("CLAUDECODE", "GEMINI_CLI", "CODEX_SANDBOX", "CODEX_THREAD_ID", "OPENCODE", "CURSOR_AGENT")
_OPENS = re.compile(r"guard\b.*\breview\b", re.DOTALL)
# For how many seconds a call that has gone into the background may be the one that started this.
_JUST_NOW = 30


def is_surely_an_agent() -> bool:
    return any(name in os.environ for name in _IN_A_HOST) and may_be_an_agent()


def may_be_an_agent() -> bool:
    """Away from a terminal, any call that is running may have started this through a script."""
    in_a_host, at_terminal = any(name in os.environ for name in _IN_A_HOST), context.at_terminal()
    for call in calls.waiting(None):
        names_it, age = bool(_OPENS.search(call.caller.command)), fs.age(call.path)
        if call.in_background:
            may_have = age <= _JUST_NOW and (in_a_host or (names_it and not at_terminal))
        else:
            may_have = age <= calls.PATIENCE and (in_a_host or names_it or not at_terminal)
        if may_have:
            return True
    return False
