"""Where `install` has put hooks, so that `uninstall --all` finds them again."""

import os
from contextlib import suppress
from typing import NamedTuple

from .._base import fs, fspaths
from .._hosts import receipts
from .._hosts.host import items
from . import lines


class Memo(NamedTuple):
    projects: list[str]
    homes: dict[str, str]  # the folder of a user's settings: its host
    is_complete: bool  # not if an earlier release has installed hooks, since it kept no such list
    needs_bridge: bool = False  # a project has had a hook that refuses every call without it, and may have been copied


def _path() -> str:
    """It outlives the program, as saved work does, so that a later purge finds the pre-push hooks."""
    return os.path.join(fspaths.state_dir(), "installs.json")


def read() -> Memo:
    fields = fs.read_json(_path())
    if not fields:
        return Memo([], {}, not os.path.exists(lines.bridge_path()))
    projects = [folder for folder in items(fields, "projects") if isinstance(folder, str)]
    homes = fields["homes"] if isinstance(fields.get("homes"), dict) else {}
    return Memo(projects, homes, fields.get("is_complete") is True, bool(fields.get("needs_bridge", projects)))


def _write(memo: Memo) -> None:
    """A hook works without the list, and a list that is missing counts as incomplete."""
    with suppress(OSError):
        receipts.prepare()
        fs.write_json(_path(), memo._asdict())


def note_project(folder: str, needs_bridge: bool = False) -> None:
    memo = read()
    _write(memo._replace(projects=sorted({*memo.projects, folder}), needs_bridge=memo.needs_bridge or needs_bridge))


def note_home(folder: str, host: str) -> None:
    memo = read()
    _write(memo._replace(homes={**memo.homes, folder: host}))
