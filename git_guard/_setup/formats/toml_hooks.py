"""Hooks as `[[hooks]]` tables, or as the items of a `hooks = [...]`."""

import tomllib
from contextlib import suppress
from typing import Any

from ..._hosts.host import is_ours
from . import Entry, append_block, cut_block

_DEFAULT_TIMEOUT = 30
_BOM = "\ufeff"


def _tables(text: str) -> list[dict[str, Any]]:
    """Everyone's hooks."""
    found = tomllib.loads(text.removeprefix(_BOM)).get("hooks", [])
    if not isinstance(found, list) or not all(isinstance(table, dict) for table in found):
        raise ValueError("`hooks` is not a list of tables")
    return found


def _is_ours(table: dict[str, Any]) -> bool:
    return is_ours(table.get("command"))


def _rest(text: str) -> str:
    """All that an edit must leave as it was, in a form that compares even if it holds a `nan`."""
    others = [table for table in _tables(text) if not _is_ours(table)]
    return repr(sorted({**tomllib.loads(text.removeprefix(_BOM)), "hooks": others}.items()))


def _cut(text: str, table: str) -> str:
    """Take out a table's header and keys. The comments after them, which tomlkit counts as the table's, stay."""
    rows = table.split("\n")
    while rows[-1].strip()[:1] in ("", "#"):
        rows.pop()
    head, keys, tail = text.rpartition("\n" + "\n".join(rows).removesuffix("\r"))
    start = head.rfind("\n") + 1 or int(text.startswith(_BOM))
    return cut_block(text, start, len(head + keys) + tail.find("\n") + 1 if "\n" in tail else len(text))


def _edit(text: str, ours: list[dict[str, Any]]) -> str:
    """Tables are added and cut as text, because tomlkit would gather a file's scattered `[[hooks]]` in one place."""
    import tomlkit  # slow to import, and `status` only reads
    from tomlkit.items import AoT, Array

    if list(filter(_is_ours, _tables(text))) == ours:
        return text
    document = tomlkit.parse(text.removeprefix(_BOM))
    hooks, edited = document.get("hooks"), text
    if isinstance(hooks, Array):
        for index in reversed(range(len(hooks))):
            if _is_ours(hooks[index]):
                del hooks[index]
        for table in ours:
            item = tomlkit.inline_table()
            item.update(table)
            hooks.append(item)
        edited = _BOM * text.startswith(_BOM) + document.as_string()
    else:
        for old in filter(_is_ours, reversed(hooks.body if isinstance(hooks, AoT) else [])):
            edited = _cut(edited, old.as_string())
        for table in ours:
            edited = append_block(edited, "[[hooks]]\n" + tomlkit.dumps(table))
    with suppress(ValueError):
        if _rest(text) == _rest(edited) and list(filter(_is_ours, _tables(edited))) == ours:
            return edited
    raise ValueError("its hooks are laid out in a way that cannot be edited safely")


def entries(text: str) -> list[Entry]:
    found = []
    for table in filter(_is_ours, _tables(text)):
        timeout = table["timeout"] if isinstance(table.get("timeout"), int | float) else _DEFAULT_TIMEOUT
        found.append(Entry(str(table.get("event")), str(table.get("matcher", "")), table["command"], timeout))
    return found


def _table(entry: Entry) -> dict[str, Any]:
    return {"event": entry.event, "command": entry.line, "timeout": entry.timeout}


def add(text: str, wanted: list[Entry]) -> str:
    return _edit(text, list(map(_table, wanted)))


def remove(text: str) -> str:
    return _edit(text, [])
