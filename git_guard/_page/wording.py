"""The templates, and the functions by which they put records into words. All that they are given is text."""

import re
import time
from collections.abc import Sequence
from itertools import islice

import jinja2

from .. import _secrets
from .._base import fspaths
from .._base.text import count, printable, shell_word, some
from .._following import tidings
from .._secrets.messages import shortened
from .._secrets.names import is_credential_name
from .._secrets.values import is_random
from .._store.snapshots import Snapshot
from .._timeline import steps, turns
from . import limits, rows
from .state import Note

_VALUE = re.compile(r"""(?<=\w=)([^\s'"/;>]+)|[\w+.~!@#%^*-]{8,}""")
_FLAGS = {"test-weakened": "Test weakened", "secret": "Secret", "dependencies": "Dependencies", "ci": "CI"}
_BADGES = {"pushed": "pushed", "approved": "risky call ran", "asked": "call asked about", "refused": "call refused"}
_DEEDS = {"pushed": "Pushed", "approved": "Approved", "asked": "Asked, did not run", "refused": "Refused"}


def safe(text: str, keep: str = "") -> str:
    """A name or a message may have a credential in it, or characters that reorder what follows."""
    return printable(_secrets.mask(text), keep)


def _when(milliseconds: int) -> str:
    then = time.localtime(milliseconds // 1000)
    return time.strftime("%H:%M" if then[:3] == time.localtime()[:3] else "%b %d, %H:%M", then)


def _call(step: Snapshot) -> str:
    """What was done, as it was typed."""
    caller = step.caller
    if step.by == "outside":
        names = [path for path, pair in step.delta.files.items() if any(side and side.oid for side in pair)]
        return f"Changed {some(names or list(step.delta.files), 2)}" if step.delta.files else "Changed git's state"
    if step.named:
        return f"{caller.tool} {some([path for path, (_, new) in step.delta.files.items() if new and new.oid], 2)}"
    if step.by == "guard" or caller.command == caller.tool:
        return caller.command
    if not _has_credential_file(step):
        return f"$ {caller.command}"
    # The command may spell out a value that only its file shows to be secret.
    return "$ " + _VALUE.sub(lambda word: "[REDACTED]" if word[1] or is_random(word[0]) else word[0], caller.command)


def _has_credential_file(step: Snapshot) -> bool:
    return any(map(is_credential_name, islice(step.delta.files, 200)))


def _by_prompt(steps: Sequence[Snapshot]) -> list[list[Snapshot]]:
    found: dict[str, list[Snapshot]] = {}
    for step in steps:
        found.setdefault(turns.id_of(step.caller) or step.id, []).append(step)
    return list(found.values())


def _is_heard(note: Note) -> bool:
    return not any(tidings.is_waiting(caller.session, note.comment.id) for caller in note.comment.callers)


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("git_guard._page"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters |= {"text": safe, "short": shortened, "count": count, "when": _when, "who": steps.who, "call": _call}
TEMPLATES.filters |= {"tilde": fspaths.tilde, "prompt_id": turns.id_of, "paired": rows.paired, "is_heard": _is_heard}
TEMPLATES.filters["by_prompt"] = _by_prompt
TEMPLATES.filters["session"] = lambda caller: shell_word(steps.shown(caller.session))
TEMPLATES.globals |= {"FLAGS": _FLAGS, "DEEDS": _DEEDS, "BADGES": _BADGES, "limits": limits}
