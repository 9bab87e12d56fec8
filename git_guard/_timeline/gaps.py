"""What a snapshot can tell of the paths that it does not cover."""

import os
import zlib
from contextlib import suppress

from .._store import capture, databases
from .._store.manifest import Entry
from .._store.snapshots import MAX_NAMED
from .._store.versions import TOLD, Version
from .coverage import name_of
from .ledger import Ledger

_Pair = tuple[Version | None, Version | None]
OVER_BUDGET = ("large", "crowded", "unreadable", "postponed")
_START = 4096


def changed(pairs: dict[str, _Pair]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of those that changed, and of those among them that had held nothing known before."""
    harmed: dict[str, None] = {}
    harmless: dict[str, None] = {}
    for path, (old, new) in pairs.items():
        if old and new and (old.mode, old.size, old.mtime) == (new.mode, new.size, new.mtime):
            continue
        names = dict.fromkeys(name_of(path, side) for side in (old, new) if side and side.hold in TOLD)
        if old is None or (new and not old.mtime):
            harmless |= names
        else:
            harmed |= names
    every = tuple(harmed | harmless)[:MAX_NAMED]
    return every, tuple(name for name in every if name not in harmed)


def renamed(pairs: dict[str, _Pair]) -> tuple[tuple[str, str], ...]:
    """The files that went from one name to another while either was not covered. A rename keeps size and time."""
    gone: dict[tuple[int, int, int], list[str]] = {}
    arrived: dict[tuple[int, int, int], list[str]] = {}
    for path, (old, new) in pairs.items():
        side = old or new
        if side and side.size and side.mtime and not (old and new):
            (gone if old else arrived).setdefault((side.mode, side.size, side.mtime), []).append(path)
    moves = [(*gone[key], *arrived[key]) for key in gone.keys() & arrived.keys()]
    return tuple(
        (move[0], move[1])
        for move in sorted(moves)
        if len(move) == 2 and any(side and side.hold in TOLD for path in move for side in pairs[path])
    )


def spoiled(pairs: dict[str, _Pair]) -> tuple[str, ...]:
    """The files that were held, and now have other content that is not. A log may have just grown."""
    found = []
    for path, (old, new) in pairs.items():
        if old and old.oid and new and new.hold in OVER_BUDGET:
            is_growing_log = path.endswith(".log") and new.size >= old.size
            if (old.size, old.mtime) != (new.size, new.mtime) and not is_growing_log:
                found.append(path)
    return tuple(found[:MAX_NAMED])


def ruined(pairs: dict[str, _Pair], ledger: Ledger, root: str) -> tuple[str, ...]:
    """Those that were not held, and have gone or changed. A file that is only being added to is named once."""
    arrived = {(new.size, new.mtime) for old, new in pairs.values() if new and new != old and not new.is_folder}
    moved_folders = {path.rpartition("/")[2] for path, (old, new) in pairs.items() if new and not old and new.is_folder}
    lost: list[str] = []
    for path, (old, new) in pairs.items():
        if not old or old.hold not in OVER_BUDGET or "/.git/" in path or len(lost) == MAX_NAMED:
            continue
        if old.is_folder:
            if not new and path.rpartition("/")[2] not in moved_folders:
                lost.append(path + "/")
        elif new is None or new.size < old.size // 2:
            if old.size and (old.size, old.mtime) not in arrived:
                lost.append(path)
        elif old.size and new.mtime != old.mtime and _is_news(path, new.size - old.size, ledger, root):
            lost.append(path)
    return tuple(lost)


def _is_news(path: str, growth: int, ledger: Ledger, root: str) -> bool:
    """A file that has grown and starts as it did has most likely been added to. So has a database no smaller."""
    if growth > 0 and path.endswith(".log"):
        return False
    whole = os.path.join(root, path)
    if growth >= 0 and databases.is_on_disk(databases.main_of(whole)):
        key = f"changed: {path}"
    elif growth > 0:
        key = f"grew: {path} {_start_of(whole)}"
    else:
        return True
    if key in ledger.said:
        return False
    ledger.said = [*ledger.said, key]
    return True


def _start_of(path: str) -> int:
    with suppress(OSError):
        return zlib.crc32(capture.start(Entry(path, None), _START))
    return 0
