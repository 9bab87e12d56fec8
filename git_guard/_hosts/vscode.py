"""VS Code's own agent. It also runs the hooks of Copilot CLI and, if told to, those of Claude Code."""

import os

from .._base import fspaths
from .host import AROUND_A_TOOL, LACKS_CWD, NATIVE, TURNS, Fields, Host, JsonHooks, items

# These say what a passage is to become, and not what it was. The argument has the new text.
_REWRITERS = {"insert_edit_into_file": "code", "edit_notebook_file": "newCode"}


def _task(arguments: Fields, task: Fields) -> Fields:
    """A shell task's arguments are joined to its command, and quoted only if they have a space.

    The tool drops a task's `options`, so it runs in `workspaceFolder` whatever those say.
    """
    words = (f"'{word}'" if " " in word else word for word in map(str, items(task, "args")))
    command = task.get("command")
    return {**task, **arguments, "command": " ".join((command, *words)) if isinstance(command, str) else command}


class VSCode(Host):
    name, title, other_programs = "vscode", "VS Code", ("code",)
    shells = dict.fromkeys(("run_in_terminal", "send_to_terminal", "create_and_run_task"), NATIVE)
    writers = ("create_file", "replace_string_in_file", "multi_replace_string_in_file", "apply_patch", *_REWRITERS)
    directory, watchers = ("workspaceFolder",), ("send_to_terminal",)
    events = {**AROUND_A_TOOL, **TURNS}
    asks = shows_at_stop = loses_status_on_windows = True
    # It has no folder of its own for either. It finds hooks in Copilot CLI's, and skills in that of all agents.
    folder, user_file = ".agents", "../.copilot/hooks/git-guard-vscode.json"
    project_files = (".github/hooks/git-guard-vscode.json",)
    format = JsonHooks(default_timeout=30, grouped=False)
    restart = "start a new chat in {}, in case those that are already open do not see the change"
    project_steps = ("trust this workspace when VS Code asks",)

    def translate(self, payload: Fields) -> tuple[Host, Fields]:
        """With no folder open it names no directory. Its documentation spells two fields in camel case."""
        tool, arguments = payload.get("tool_name"), payload.get("tool_input")
        documented = {"hook_event_name": payload.get("hookEventName"), "session_id": payload.get("sessionId")}
        fields = {**documented, **payload, "cwd": payload.get("cwd") or os.getcwd()}
        fields[LACKS_CWD] = not payload.get("cwd")
        if not isinstance(arguments, dict):
            return self, fields
        if tool == "create_and_run_task" and isinstance(task := arguments.get("task"), dict):
            fields["tool_input"] = _task(arguments, task)
        elif name := _REWRITERS.get(str(tool)):
            text = "\n".join(map(str, items(arguments, name))) or arguments.get(name)
            fields["tool_input"] = {"filePath": arguments.get("filePath"), "oldString": "", "newString": text}
        elif tool in self.shells:
            fields["tool_input"] = {"description": arguments.get("explanation"), **arguments}
        return self, fields

    def is_present(self) -> bool:
        return os.path.isdir(os.path.join(fspaths.home(), ".vscode")) or self.program() is not None


HOST: Host = VSCode()
