"""Claude Code."""

import os
from collections.abc import Iterator

from .._base import fspaths
from .._base.request import Request
from .host import (
    IN_A_SKILL,
    INTERRUPT,
    Fields,
    Finding,
    Host,
    JsonHooks,
    Kind,
    Site,
    dig,
    is_set,
    items,
    managed_files,
    obstacle,
)

_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode", r"C:\Program Files\ClaudeCode")


class Claude(Host):
    name, title = "claude", "Claude Code"
    shells = {"Bash": "bash", "PowerShell": "powershell", "Monitor": "bash"}
    writers = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    commandless = ("Monitor",)  # it can also watch a socket
    watchers, still_running = ("Monitor",), '"backgroundTaskId": "'
    others = ("ExitWorktree",)
    events = {**Host.events, IN_A_SKILL: "before", INTERRUPT: "stop"}
    reaches_model = ("prompt", "before", "after")
    asks = line_is_group = posix_everywhere = shows_at_stop = True
    expands_variables = True  # not itself, but Grok Build skips a line of its settings that names one which is unset
    folder, variable, user_file = ".claude", "CLAUDE_CONFIG_DIR", "settings.json"
    # Only the local file is found from a subfolder, and only the other is meant to be committed.
    project_files = (".claude/settings.local.json", ".claude/settings.json")
    format = JsonHooks(fail_closed=("onFailure", "block"))
    rejects = ("comments", "trailing commas")
    restart = ""
    skipping_flags = {"--bare": "CLAUDE_CODE_SIMPLE", "--safe-mode": "CLAUDE_CODE_SAFE_MODE"}
    project_steps = ("trust this folder when Claude Code asks",)
    headless = ("--allowedTools", "Bash(touch:*)", "-p")

    def as_command(self, request: Request, arguments: Fields, kind: Kind) -> Request | None:
        """ExitWorktree. After the tool the worktree is gone, and the label is enough to find the call."""
        if arguments.get("action") != "remove":
            return None
        request = request._replace(label=f"{request.tool} remove", command="")
        if kind == "after":
            return request
        from . import worktrees

        return worktrees.removal(request)

    def _plugins(self, site: Site, layers: list[str]) -> Iterator[str]:
        plugins = dig(site.load(os.path.join(self.home(), "plugins", "installed_plugins.json")), "plugins")
        for name in plugins if isinstance(plugins, dict) else ():
            if name.startswith("git-guard@") and site.setting(layers, "enabledPlugins", name)[0] is True:
                for copy in items(plugins, name)[:1]:
                    yield os.path.join(str(dig(copy, "installPath")), "hooks", "hooks.json")

    def plugin_files(self, site: Site) -> Iterator[str]:
        local, committed = self.files(site.workspace)
        return self._plugins(site, [*self.files(None), committed, local, *managed_files(*_MANAGED)])

    def obstacles(self, site: Site) -> Iterator[Finding]:
        (user,), (local, committed), managed = self.files(None), self.files(site.workspace), managed_files(*_MANAGED)
        # The committed file can switch hooks off, but not on again.
        project = [committed, local] if dig(site.load(committed), "disableAllHooks") is True else [local]
        yield from site.off_by_setting([user, *project, *managed], "disableAllHooks", True)
        if site.hooked.keys().isdisjoint(self._plugins(site, managed)):
            yield from site.off_by_setting(managed, "allowManagedHooksOnly", True)
        if site.hooked.keys().isdisjoint(self.plugin_files(site)):
            yield from site.left_to_plugins(managed)
        for variable in self.skipping_flags.values():
            value, path = site.setting([user, *managed], "env", variable)  # a project cannot set these
            if is_set(value):
                yield obstacle(f"hooks are off: env.{variable} is set in {fspaths.tilde(path)}")
        if site.project_only and local not in site.hooked:
            detail = "Claude Code misses .claude/settings.json when it is started in a subfolder"
            yield Finding("settings", "warning", detail, "to cover that too, run `git guard install claude`")


HOST = Claude()
