"""Codex. It silently skips a hook that nobody has reviewed, or that has changed since."""

import os
from collections.abc import Iterator
from typing import Any

from .._base import fspaths
from .._base.version import __version__
from .host import AROUND_A_TOOL, NATIVE, TURNS, Finding, Host, JsonHooks, Site, dig, is_ours, items

_REVIEW = "in Codex, run /hooks, then review and trust git-guard's hooks"


def listed_hooks(program: str, workspace: str) -> list[Any] | None:
    """The hooks that Codex itself finds for a folder, or None if it will not say."""
    from . import processes

    greeting = ("initialize", {"clientInfo": {"name": "git-guard", "version": __version__}})
    reply = processes.ask([program, "app-server"], workspace, greeting, ("hooks/list", {"cwds": [workspace]}))
    return hooks if isinstance(hooks := dig(reply, "result", "data", 0, "hooks"), list) else None


def _as_codex_says(hooks: list[Any]) -> Finding:
    ours = [hook for hook in hooks if is_ours(dig(hook, "command"))]
    states = [
        (h.get("eventName"), "disabled" if h.get("enabled") is False else str(h.get("trustStatus"))) for h in ours
    ]
    active = {event for event, state in states if state in ("trusted", "managed")}
    if not ours:
        return Finding("trust", "problem", "Codex does not load the hook in this folder")
    if "preToolUse" in active and active == {event for event, _ in states}:
        return Finding("trust", "ok", "Codex reports the hooks as trusted")
    reported = " or ".join(sorted({state for _, state in states} - {"trusted"})) or "missing"
    detail = f"Codex skips a hook that it reports as {reported}"
    return Finding("trust", "warning" if "preToolUse" in active else "problem", detail, _REVIEW)


def _as_recorded(settings: Any, site: Site) -> Finding:
    """Only Codex can tell whether a recorded review still fits the hook."""
    for path in site.hooked:
        for index, group in enumerate(items(site.load(path), "hooks", "PreToolUse")):
            for number, hook in enumerate(items(group, "hooks")):
                state = dig(settings, "hooks", "state", f"{path}:pre_tool_use:{index}:{number}")
                if is_ours(dig(hook, "command")) and dig(state, "trusted_hash") and state.get("enabled") is not False:
                    return Finding("trust", "note", "a review is recorded; Codex could not be asked if it still holds")
    return Finding("trust", "problem", "the hook is unreviewed or disabled, so Codex skips it", _REVIEW)


class Codex(Host):
    name, title = "codex", "Codex"
    shells, writers = {"Bash": NATIVE}, ("apply_patch",)
    events = {**AROUND_A_TOOL, **TURNS}
    reaches_model = ("prompt", "before", "after")
    drops_after = loses_status_on_windows = shows_at_stop = True
    folder, variable, user_file = ".codex", "CODEX_HOME", "hooks.json"
    project_files, other_files, project_skills = (".codex/hooks.json",), (".codex/config.toml",), ".agents/skills"
    format = JsonHooks()
    rejects = ("comments", "trailing commas", "a byte-order mark")
    steps = ("in Codex, run /hooks, then review and trust git-guard's hooks; until then it skips them silently",)
    project_steps = ("trust this folder when Codex asks",)
    after_update = "Codex no longer trusts the hooks that have changed, and guards nothing until you review them again"
    after_uninstall = "Codex may want a new review (/hooks) of any hook that came after it."
    headless = ("exec", "--sandbox", "workspace-write")

    def obstacles(self, site: Site) -> Iterator[Finding]:
        layers = [os.path.join(self.home(), "config.toml"), os.path.join(site.workspace, ".codex/config.toml")]
        for key in ("features.hooks", "features.codex_hooks"):
            yield from site.off_by_setting(layers, key, False)

    def trust(self, site: Site) -> Iterator[Finding]:
        settings = site.load(path := os.path.join(self.home(), "config.toml"))
        if site.project_only and dig(settings, "projects", site.workspace, "trust_level") != "trusted":
            detail = f"{fspaths.tilde(path)} does not list this folder as trusted"
            yield Finding("trust", "warning", detail, "start Codex here, and trust the folder")
        hooks = listed_hooks(program, site.workspace) if (program := self.program()) else None
        yield _as_recorded(settings, site) if hooks is None else _as_codex_says(hooks)


HOST = Codex()
