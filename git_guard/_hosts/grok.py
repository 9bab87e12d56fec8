"""Grok Build. It also runs the hooks of Claude Code and Cursor, with payloads of its own."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from .._base import fspaths
from .._base.errors import GuardError
from .host import Fields, Finding, Host, JsonHooks, Site, obstacle

_COPIED = ("session_id", "prompt_id", "tool_name", "tool_input", "tool_use_id", "duration_ms", "background_tasks")
# How the id of a prompt begins if Grok Build has written that prompt itself.
_OWN_PROMPTS = ("task-completed-", "subagent-completed-", "workflow-completed-", "notifications-", "goal-")
_PATH = r'[{,]\s*"file_path"\s*:\s*("(?:[^"\\]|\\.)*")'


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


class Grok(Host):
    name, title = "grok", "Grok Build"
    shells = {"run_terminal_command": "bash", "run_terminal_cmd": "bash", "monitor": "bash"}
    writers = ("write", "search_replace", "hashline_edit", "apply_patch")
    watchers, still_running = ("monitor",), '"type": "BackgroundTaskStarted"'
    events = {**Host.events, "StopCancelled": "stop"}
    expands_variables = True
    folder, variable, user_file = ".grok", "GROK_HOME", "hooks/git-guard.json"
    project_files = (".grok/hooks/git-guard.json",)
    other_files = (".grok/disabled-hooks",)
    format = JsonHooks(default_timeout=5)
    project_steps = ("trust this folder with /hooks-trust",)
    headless = ("--allow", "Bash(touch *)", "-p")

    def translate(self, payload: Fields) -> tuple[Host, Fields]:
        """Its fields are in camel case. Only some versions add copies in Claude Code's spelling, and not of all."""
        fields = {name: payload[_camel(name)] for name in _COPIED if _camel(name) in payload} | payload
        if isinstance(event := payload.get("hookEventName"), str):
            fields["hook_event_name"] = _camel(f"_{event}") if event.islower() else event
        fields.setdefault("tool_response", payload.get("toolResult"))
        if str(fields.get("prompt_id")).startswith(_OWN_PROMPTS):
            fields["source"] = "system"
        if payload.get("subagentType"):
            own = str(fields.get("session_id"))
            fields |= {"session_id": self._parent(own), "agent_id": own, "prompt_id": ""}
        if payload.get("toolInputTruncated"):
            fields["tool_input"] = self._from_its_start(fields.get("tool_name"), fields.get("tool_input"))
        return self, fields

    def _parent(self, session: str) -> str:
        """A subagent has a session of its own. Only the folder of its parent's session says whose it is."""
        from glob import escape, glob

        found = glob(os.path.join(escape(self.home()), "sessions", "*", "*", "subagents", escape(session)))
        return os.path.basename(os.path.dirname(os.path.dirname(found[0]))) if found else session

    def _from_its_start(self, tool: object, start: object) -> object:
        """Of an input over 128 KiB it sends only the start, as text. That will do if it names the file to write."""
        if tool not in self.tools:
            return start
        path = re.search(_PATH, start if isinstance(start, str) else json.dumps(start))
        if tool in self.writers and path:
            return {"file_path": json.loads(path[1])}
        raise GuardError(f"{self.title} sent only the start of it", "split the call into smaller ones")

    def obstacles(self, site: Site) -> Iterator[Finding]:
        path = os.path.join(self.home(), "disabled-hooks")
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            if re.search(r"(?m)^[^#\n]*git-guard:pre_tool_use", file.read()):
                yield obstacle(f"the hook is off: {fspaths.tilde(path)} lists it", "enable it under /hooks")


HOST: Host = Grok()
