"""Cursor."""

from .host import NATIVE, Answer, Fields, Host, JsonHooks, dig


class Cursor(Host):
    name, title, other_programs = "cursor", "Cursor", ("cursor-agent",)
    shells, writers = {"Shell": NATIVE}, ("Write", "StrReplace", "Delete", "ApplyPatch")
    directory = ("working_directory", "cwd")
    events = {
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "beforeSubmitPrompt": "prompt",
        "stop": "stop",
    }
    asks_in = ("beforeShellExecution",)
    reaches_model, line_is_group = ("after",), True
    expands_variables = True  # for the sake of Grok Build, as with Claude Code
    folder, user_file, project_files = ".cursor", "hooks.json", (".cursor/hooks.json",)
    format = JsonHooks(default_timeout=30, grouped=False, fail_closed=("failClosed", True), versioned=True)
    restart = "restart {}, in case sessions that are already open do not see the change"
    project_steps = ("trust this workspace when Cursor asks",)

    def translate(self, payload: Fields) -> tuple[Host, Fields]:
        """It may leave out the directory, and has shell events that name no tool."""
        root = dig(payload, "workspace_roots", 0)
        fields = {"session_id": payload.get("conversation_id"), **payload, "cwd": payload.get("cwd") or root}
        if "tool_name" not in payload and "command" in payload:
            fields |= {"tool_name": "Shell", "tool_input": {"command": payload["command"]}}
        return self, fields

    def reply(self, answer: Answer) -> Fields:
        """It takes silence for a failure, so the neutral answer is an empty object."""
        if answer.stop:
            return {"permission": answer.stop, "user_message": answer.text, "agent_message": answer.text}
        return {"additional_context": answer.text} if answer.kind == "after" and answer.text else {}

    def notice(self, text: str) -> Fields:
        return {"user_message": text}

    def handler(self, line: str, shared: bool) -> Fields:
        return {"command": line}


HOST = Cursor()
