"""Our hook in the hosts' settings: what should be there, and what is."""

import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from .. import _git
from .._base.errors import cause
from .._hosts.host import OF_A_TURN, Host, JsonHooks, Kind, Site
from . import lines, textfile
from .formats import Entry, Format, json_hooks, jsonc, plugins, toml_hooks


class Config(NamedTuple):
    """A settings file that has our hook, or that might but cannot be read."""

    path: str
    project: bool
    text: str
    entries: list[Entry]
    fault: str = ""
    plugin: bool = False  # the host's own plugin manager put it there

    @property
    def shared(self) -> bool:
        return any(lines.is_shared(entry.line) for entry in self.entries)

    @property
    def mentions_us(self) -> bool:
        """It has our hook, or seems to and cannot be read."""
        return bool(self.entries) or "git-guard" in self.text

    def command(self, host: Host, *, removing: bool = False) -> str:
        """What updates this hook, or removes it."""
        if self.plugin:
            return f"{host.name} plugin {'uninstall' if removing else 'update'} git-guard"
        option = "" if not self.project else " --shared" if self.shared else " --project"
        return f"git guard {'uninstall' if removing else 'install'} {host.name}{option}"


def editor(host: Host) -> Format:
    if isinstance(host.format, JsonHooks):
        return json_hooks.JsonFile(host, host.format)
    if host.format == "toml":
        return toml_hooks
    return plugins.PluginFile(host) if host.format == "plugin" else plugins.YamlPatch(host)


def wanted(host: Host, existing: Iterable[Entry] = (), *, shared: bool = False) -> list[Entry]:
    """The entries that `install` writes in place of the existing ones. They have no matcher, so every tool is seen."""
    parts = lines.current(host.name, (entry.line for entry in existing))

    def entry(event: str, kind: Kind) -> Entry:
        line = lines.write_shared(host, kind) if shared else lines.write(host, parts, kind)
        return Entry(event, "", line, lines.TURN_TIMEOUT if kind in OF_A_TURN else lines.TIMEOUT)

    return [entry(event, kind) for event, kind in host.events.items()]


def workspace() -> str:
    """The top of the current worktree, or else the current folder."""
    here = os.path.realpath(os.getcwd())
    return _git.enclosing(here) or here


def load(path: str) -> Any:
    """A JSON or TOML file. One that is missing or damaged sets nothing."""
    with suppress(OSError, ValueError):
        text = textfile.read(path) or ""
        return tomllib.loads(text.removeprefix("\ufeff")) if path.endswith(".toml") else jsonc.loads(text)
    return {}


def rejected(host: Host, path: str) -> str:
    """What a JSON file has that keeps the host from reading it. Empty if there is nothing."""
    if path.endswith(".json"):
        with suppress(OSError, ValueError):
            return " and ".join(sorted(jsonc.extensions(textfile.read(path) or "") & {*host.rejects}))
    return ""


def site(host: Host, configs: list[Config], workspace: str) -> Site:
    project_only = bool(configs) and configs[0].project
    return Site(
        workspace, {config.path: config.text for config in configs}, project_only, load, partial(rejected, host)
    )


def configs(host: Host, workspace: str) -> list[Config]:
    """The user's file and plugin first, then the workspace's."""
    found = []
    user_files = host.files(None)
    plugin_files = list(host.plugin_files(site(host, [], workspace)))
    for path in dict.fromkeys((*user_files, *plugin_files, *host.files(workspace))):
        project, text = path not in (*user_files, *plugin_files), ""
        try:
            text = textfile.read(path) or ""
            if entries := editor(host).entries(text):
                found.append(Config(path, project, text, entries, plugin=path in plugin_files))
        except (OSError, ValueError) as error:
            found.append(Config(path, project, text, [], cause(error) if isinstance(error, OSError) else str(error)))
    return found
