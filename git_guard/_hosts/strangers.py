"""Programs that run another host's hook, and that are not known well enough to be hosts themselves."""

import os
import re
import shlex

from .._base import environment
from . import tools
from .host import LACKS_CWD, Answer, Fields, Host, dig

_COMMAND = ("command", "cmd", "command_line", "commandLine")
_LISTS = ("commands", "cmds")
_SHELL_NAME = r"(?i)shell|bash|terminal|exec|command|cmd"
_SPELLINGS = {
    "hook_event_name": ("hookEventName",),
    "session_id": ("sessionId", "conversation_id"),
    "tool_name": ("toolName",),
    "tool_input": ("toolInput", "toolArgs"),
    "tool_use_id": ("toolUseId", "toolCallId"),
}


def _command(given: object) -> str:
    """A text, a list of words, or an object that has either, or that has a list of commands which each get a shell."""
    if isinstance(given, list):
        return shlex.join(map(str, given))
    if not isinstance(given, dict):
        return given if isinstance(given, str) else ""
    if command := _command(next(filter(None, map(given.get, _COMMAND)), None)):
        return f"{command} {_command(given.get('args'))}".rstrip()
    listed = next(filter(None, map(given.get, _LISTS)), None)
    commands = list(filter(None, map(_command, listed if isinstance(listed, list) else [listed])))
    return commands[0] if len(commands) == 1 else "\n".join(f"({each}\n)" for each in commands)


def command_in(tool: object, arguments: object) -> str | None:
    """What looks like a shell command in the input of a tool that is not known."""
    if not isinstance(tool, str) or not isinstance(arguments, dict) or tool.startswith("mcp"):
        return None
    command = _command(arguments)
    if tool in tools.PASSED_OVER or not command or command.startswith("*** Begin Patch"):
        return None
    has_path = not arguments.keys().isdisjoint(("path", "file_path", "filePath"))
    is_editors = has_path and command.isidentifier() and not re.search(_SHELL_NAME, tool)  # such as `view` or `create`
    return None if is_editors else command


class Stranger(Host):
    """It goes by the name of the host whose hook it runs, and is taken to have Claude Code's tools."""

    title = "a program that git-guard does not know"
    shells = {"Bash": "bash", "PowerShell": "powershell"}
    writers: tuple[str, ...] = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    directory: tuple[str, ...] = ("workdir", "cwd", "working_directory", "dir_path", "directory")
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
        fields[LACKS_CWD] = not any(roots)
        if tool not in self.tools and (command := command_in(tool, arguments)):
            self.guessed = str(tool)
            self.shells = {**self.shells, self.guessed: "bash"}
            fields["tool_input"] = {**fields["tool_input"], "command": command}
            path = fields["tool_input"].get("path")
            if isinstance(path, str) and os.path.isdir(os.path.join(str(fields["cwd"]), path)):
                self.directory = (*self.directory, "path")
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
