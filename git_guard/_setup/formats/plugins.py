"""The hosts that load JavaScript. Each file has one line of JSON that tells the plugin what to run."""

import json
import os
import re
import zlib
from typing import Any, NamedTuple

from ..._base import fspaths
from ..._hosts.host import AROUND_A_TOOL, SH, TURNS, Host, dig, is_ours, on_windows
from .. import lines, textfile
from . import Entry, append_block, cut_block, line_end


def _settings(wanted: list[Entry]) -> dict[str, object]:
    line = wanted[0].line
    shell: dict[str, object] = {"sh": "sh", "optional": True} if lines.is_shared(line) else {"sh": SH}
    if on_windows() and (parts := lines.read(line)):  # for a machine that has no sh
        shell["direct"] = [parts.python, "-I", "-S", "-X", "utf8", parts.launcher, "hook", parts.host]
    turns = {entry.event: entry.line for entry in wanted if entry.event in TURNS}
    return {**shell, "line": line, "turns": turns}


def _entries(pattern: str, text: str) -> list[Entry]:
    found = re.search(pattern, text, re.MULTILINE)
    settings: dict[str, Any] = json.loads(found[1]) if found else {}
    if not is_ours(settings.get("line")):
        return []
    entries = [Entry(event, str(settings.get("matcher", "")), settings["line"]) for event in AROUND_A_TOOL]
    return entries + [Entry(event, "", line) for event in TURNS if is_ours(line := dig(settings, "turns", event))]


def _source(host: Host) -> str:
    helpers = re.sub(r"(?m)\A//.*\n\n|^export ", "", textfile.shipped_text("forward.mjs")).rstrip()
    return re.sub(r'import .* from "./forward.mjs";', lambda _: helpers, textfile.shipped_text(f"{host.name}.js"))


def _revision(host: Host) -> str:
    """It changes with the plugin's code, and not with every release, since a team may have committed the file."""
    return f"{zlib.crc32(_source(host).encode()):08x}"


def is_of_another_version(host: Host, text: str) -> bool:
    return f'"revision": "{_revision(host)}"' not in text


class PluginFile(NamedTuple):
    """A file of our own in a host's plugin folder. It imports none of ours, so that it can be committed."""

    host: Host

    def entries(self, text: str) -> list[Entry]:
        return _entries(r"^const INSTALLED = (\{.*\});\s*$", text)

    def add(self, text: str, wanted: list[Entry]) -> str:
        if text.strip() and "git-guard" not in text:
            raise ValueError("it is not git-guard's plugin")
        settings = {**_settings(wanted), "revision": _revision(self.host)}
        plugin = _source(self.host).replace("const INSTALLED = {};", f"const INSTALLED = {json.dumps(settings)};")
        return text if text.removeprefix("\ufeff").splitlines() == plugin.splitlines() else plugin

    def remove(self, text: str) -> str:
        return "" if "git-guard" in text else text


_BLOCK = re.compile(
    r"(?:^|(?<=\ufeff))(?: *# git-guard.*\n)? *- insert:\s*\n"
    r" +- id: git-guard\s*\n +name: .*\n +config: \{.*\n?",
    re.MULTILINE,
)
_CLOSERS = {'"': '"', "'": "'", "[": "]", "{": "}"}
_EMPTY_LIST = re.compile(r"(?:^|(?<=\ufeff))\[ *\](?: *\r?\n| *\Z| +(?=#))", re.MULTILINE)


def _content(text: str) -> list[str]:
    rows = text.removeprefix("\ufeff").splitlines()
    return [row for row in rows if row.strip() and not row.lstrip().startswith("#") and row.rstrip() != "---"]


def _list_margin(text: str) -> str:
    """How far the items of the top-level list are indented. Only such a list can be added to as text."""
    rows = _content(text)
    margin = rows[0][: len(rows[0]) - len(rows[0].lstrip(" "))] if rows else ""
    for index, row in enumerate(rows):
        if not re.match(margin + (r"(-( |$)| )" if index else r"-( |$)"), row):
            raise ValueError(f"it is not a YAML list of `- ` items (at `{row.strip()[:40]}`)")
        opened = re.match(r"""[ -]*(?:[\w-]+: +)?(["'\[{])""", row)
        if opened and _CLOSERS[opened[1]] not in "".join((row[opened.end() :], *rows[index + 1 :])):
            raise ValueError(f"`{row.strip()[:40]}` is never closed")
    return margin


class YamlPatch(NamedTuple):
    """An item of DSH's YAML patch list, which loads the plugin from our data folder."""

    host: Host

    def entries(self, text: str) -> list[Entry]:
        block = _BLOCK.search(text)
        return _entries(r"^ +config: (\{.*\})\s*$", block[0]) if block else []

    def _cut(self, text: str) -> str:
        for block in reversed(list(_BLOCK.finditer(text))):
            following = _content(text[block.end() :])
            if not following or following[0].startswith(_list_margin(block[0]) + "-"):
                text = cut_block(text, *block.span())
        if any("git-guard" in row and "dsh.mjs" in row for row in _content(text)):
            raise ValueError("git-guard's item in it was changed by hand")
        return text

    def add(self, text: str, wanted: list[Entry]) -> str:
        if line_end(text) == "\r":
            raise ValueError("its lines end in CR alone, not in LF or CRLF")
        rest = self._cut(text)
        if len(_content(rest)) == 1:
            rest = _EMPTY_LIST.sub("", rest)
        parts = lines.current(self.host.name, [wanted[0].line])
        settings = {**_settings(wanted), "cli": [parts.python, "-P", "-m", "git_guard"]}
        rows = (
            "# git-guard: `git guard uninstall dsh` removes this item.",
            "- insert:",
            "    - id: git-guard",
            f"      name: {json.dumps(os.path.join(fspaths.data_dir(), 'dsh.mjs'))}",
            f"      config: {json.dumps(settings)}",
        )
        margin = _list_margin(rest)
        block = "".join(f"{margin}{row}\n" for row in rows)
        return text if block.strip() in text.replace("\r\n", "\n") else append_block(rest, block)

    def remove(self, text: str) -> str:
        rest = self._cut(text)
        if rest == text or _content(rest):
            return rest
        # DSH will not start on a file that holds no list.
        newline = line_end(text)
        return rest + newline * bool(rest.strip("\ufeff") and not rest.endswith(newline)) + "[]" + newline
