"""Programs that run another host's hook, and that are not known well enough to be hosts themselves."""

import os
import shlex

from .._base import environment
from . import tools
from .host import Answer, Fields, Host, dig

_COMMAND = ("command", "cmd", "command_line", "commandLine")
_SPELLINGS = {
    "hook_event_name": ("hookEventName",),
    "session_id": ("sessionId", "conversation_id"),
    "tool_name": ("toolName",),
    "tool_input": ("toolInput", "toolArgs"),
    "tool_use_id": ("toolUseId", "toolCallId"),
}


def command_in(tool: object, arguments: object) -> str | None:
    """What looks like a shell command in the input of a tool that is not known. An editor's `command` has a path."""
    if not isinstance(tool, str) or not isinstance(arguments, dict) or tool.startswith("mcp"):
        return None
    if tool in tools.PASSED_OVER or not arguments.keys().isdisjoint(("path", "file_path", "filePath")):
        return None
    command = next(filter(None, map(arguments.get, _COMMAND)), None)
    if isinstance(command, list):
        return shlex.join(map(str, command))
    return command if isinstance(command, str) and not command.startswith("*** Begin Patch") else None


class Stranger(Host):
    """It goes by the name of the host whose hook it runs, and is taken to have Claude Code's tools."""

    title = "a program that git-guard does not know"
    shells = {"Bash": "bash", "PowerShell": "powershell"}
    writers: tuple[str, ...] = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    directory = ("workdir", "cwd", "working_directory", "dir_path", "directory")
    refuses_by_status = True
    folder, user_file, format = "", "", "plugin"  # nothing is installed for it
    project_variable = "CLAUDE_PROJECT_DIR"

    def __init__(self, name: str) -> None:
        self.name = name

    def translate(self, payload: Fields) -> tuple[Host, Fields]:
        fields = {name: payload[each] for name, others in _SPELLINGS.items() for each in others if each in payload}
        fields |= payload
        roots = (payload.get("cwd"), dig(payload, "workspace_roots", 0), environment.get(self.project_variable))
        tool, arguments = fields.get("tool_name"), fields.get("tool_input")
        own = None if str(tool) in Stranger.shells else os.getcwd()  # whoever sends Claude Code's tools must say where
        fields["cwd"] = next(filter(None, roots), own)
        if tool not in self.tools and (command := command_in(tool, arguments)):
            self.guessed = str(tool)
            self.shells = {**self.shells, self.guessed: "bash"}
            fields["tool_input"] = {**fields["tool_input"], "command": command}
        return self, fields

    def reply(self, answer: Answer) -> Fields | None:
        """A refusal is in both of Claude Code's forms."""
        reply = super().reply(answer)
        return {**reply, "decision": "block", "reason": answer.text} if reply and answer.stop else reply


class Devin(Stranger):
    """All of this is from other people's descriptions of it."""

    title = "Devin"
    shells = {"exec": "bash", **Stranger.shells}
    writers = ("write", "edit", *Stranger.writers)
    project_variable = "DEVIN_PROJECT_DIR"
