"""What a snapshot can tell of the paths that it does not cover."""

import os
import zlib
from collections.abc import Container
from contextlib import suppress

from .._base.errors import Damaged
from .._store import capture, databases
from .._store.manifest import Entry
from .._store.snapshots import MAX_NAMED
from .._store.versions import LARGE, TOLD, Version
from .coverage import name_of
from .scan import Scan
from .timeline import Timeline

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


def added_to(pairs: dict[str, _Pair], timeline: Timeline) -> set[str]:
    """The logs and large files that are not held, have grown, and start as they did."""
    ledger, found = timeline.ledger, set()
    for path, (old, new) in pairs.items():
        before = ledger.starts.pop(path, None)
        if not (new and new.hold in OVER_BUDGET and (new.size > LARGE or path.endswith(".log"))):
            continue
        with suppress(OSError, Damaged):
            start = capture.start(Entry(os.path.join(timeline.workspace.root, path), new), _START)
            ledger.starts[path] = len(start), zlib.crc32(start)
            if old and old.oid:
                held = timeline.chain.reader.start(old.oid, _START)
                before = len(held), zlib.crc32(held)
            if old and before and new.size > old.size and zlib.crc32(start[: before[0]]) == before[1]:
                found.add(path)
    return found


def spoiled(pairs: dict[str, _Pair], grown: Container[str]) -> tuple[str, ...]:
    """The files that were held, and now have other content that is not."""
    found = []
    for path, (old, new) in pairs.items():
        if not (old and old.oid and new and new.hold in OVER_BUDGET):
            continue
        if (old.size, old.mtime) != (new.size, new.mtime) and not _is_grown_log(path, grown):
            found.append(path)
    return tuple(found[:MAX_NAMED])


def _is_grown_log(path: str, grown: Container[str]) -> bool:
    return path in grown and path.endswith(".log")


def ruined(pairs: dict[str, _Pair], grown: Container[str], scan: Scan) -> dict[str, bool]:
    """Those that were not held, and have gone or changed. Each comes with whether it may have lost nothing."""
    arrived = {(new.size, new.mtime) for old, new in pairs.values() if new and new != old and not new.is_folder}
    lost = {prefix: False for prefix in scan.thinned if "/.git/" not in prefix}
    for path, (old, new) in pairs.items():
        if not old or old.hold not in OVER_BUDGET or "/.git/" in path or len(lost) >= MAX_NAMED:
            continue
        if old.is_folder:
            if not (new or _has_moved(path, pairs, scan)):
                lost[path + "/"] = False
        elif new is None or new.size < old.size // 2:
            if old.size and (old.size, old.mtime) not in arrived:
                lost[path] = False
        elif old.size and new.mtime != old.mtime and not _is_grown_log(path, grown):
            is_database = new.size >= old.size and databases.is_on_disk(databases.main_of(scan.root + path))
            lost[path] = is_database or path in grown
    return lost


def _has_moved(folder: str, pairs: dict[str, _Pair], scan: Scan) -> bool:
    """Is there a new one with its name and as many entries?"""
    name, ledger = folder.rpartition("/")[2], scan.ledger
    alike = (path for path, (old, new) in pairs.items() if new and not old and path.rpartition("/")[2] == name)
    entries = scan.crowds.get(folder, 0)
    return any(ledger.crowds.get(path, len(ledger.folder(path + "/"))) == entries for path in alike)
