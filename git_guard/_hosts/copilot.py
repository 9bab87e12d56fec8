"""Copilot CLI."""

import json
import os
from collections.abc import Iterator, Mapping

from .._base import fs, fspaths
from .host import NATIVE, Answer, Fields, Finding, Host, JsonHooks, Kind, Site, doubt, managed_files

_MANAGED = ("/etc/github-copilot", "/Library/Application Support/GitHubCopilot", r"C:\Program Files\GitHubCopilot")
# It reads a project's settings for Claude Code too. Later files win.
_PROJECT_SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
)


def _event_of(payload: Fields) -> str:
    if "toolName" not in payload and "toolArgs" not in payload:
        return "userPromptSubmitted" if "prompt" in payload else "agentStop"
    return "postToolUse" if "toolResult" in payload or "error" in payload else "preToolUse"


class Copilot(Host):
    name, title = "copilot", "Copilot CLI"
    shells = {"bash": "bash", "powershell": "powershell"}
    writers: tuple[str, ...] = ("create", "edit", "str_replace_editor", "apply_patch")
    events: Mapping[str, Kind] = {
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "userPromptSubmitted": "prompt",
        "agentStop": "stop",
    }
    asks = hides_stderr = True
    reaches_model: tuple[Kind, ...] = ("prompt", "after")
    still_running = "is still running after"
    folder, variable, user_file = ".copilot", "COPILOT_HOME", "hooks/git-guard.json"
    project_files, project_skills = (".github/hooks/git-guard.json",), ".github/skills"
    format, matching = JsonHooks("timeoutSec", default_timeout=30, grouped=False, versioned=True), "whole"
    rejects = ("comments", "trailing commas", "a byte-order mark")
    project_steps = (
        "trust this folder when Copilot CLI asks",
        "for `copilot -p`, set GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true",
    )
    headless = ("--allow-tool", "shell(touch)", "-p")

    def translate(self, payload: Fields) -> tuple[Host, Fields]:
        """It spells its fields in camel case, and does not name the event."""
        if "toolName" in payload or "sessionId" in payload:
            names = {"session_id": "sessionId", "tool_name": "toolName", "tool_input": "toolArgs"}
            payload = {
                "hook_event_name": _event_of(payload),
                **{new: payload.get(old) for new, old in names.items()},
                **payload,
            }
        tool, event = payload.get("tool_name"), payload.get("hook_event_name")
        as_claude = tool in _AS_CLAUDE.tools or (event in [*Host.events] and tool not in self.tools)
        return _AS_CLAUDE if as_claude else self, payload

    def sample(self, arguments: Fields) -> Fields:
        return {"sessionId": "probe", "toolName": self.tools[0], "toolArgs": json.dumps(arguments)}

    def reply(self, answer: Answer) -> Fields | None:
        if answer.stop:
            return {"permissionDecision": answer.stop, "permissionDecisionReason": answer.text}
        if answer.text and answer.kind in ("prompt", "after"):
            return {"additionalContext": answer.text}
        return self.notice(answer.text) if answer.text else None

    def notice(self, text: str) -> Fields:
        return {"type": "progress", "message": text}

    def handler(self, line: str, shared: bool) -> Fields:
        return {"type": "command", "bash" if shared else NATIVE: line}

    def is_present(self) -> bool:
        """The hook for VS Code is in its folder, and proves nothing."""
        hooks = fs.listing(os.path.join(self.home(), "hooks"))
        if fs.listing(self.home()) == ["hooks"] and set(hooks) <= {"git-guard-vscode.json"}:
            return self.program() is not None
        return super().is_present()

    def obstacles(self, site: Site) -> Iterator[Finding]:
        project = [fspaths.absolute(name, site.workspace) for name in _PROJECT_SETTINGS]
        for paths in (project, *([path] for path in site.hooked)):
            yield from site.off_by_setting(paths, "disableAllHooks", True)
        user = [os.path.join(self.home(), name) for name in ("config.json", "settings.json")]
        value, path = site.setting([*user, *project], "disableAllHooks")
        if value is True and path in user:
            yield doubt(f"disableAllHooks is true in {fspaths.tilde(path)}, though version 1.0.102 ignores it there")
        managed = managed_files(*_MANAGED)
        yield from site.off_by_setting(managed, "allowManagedHooksOnly", True)
        yield from site.left_to_plugins(managed)


class _AsClaude(Copilot):
    """For events that are spelled in Claude Code's way, it uses that host's names for tools."""

    shells = {"Bash": "bash", "PowerShell": "powershell"}
    writers = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    events, reaches_model = Host.events, ("before", "after")


HOST: Host = Copilot()
_AS_CLAUDE: Host = _AsClaude()
