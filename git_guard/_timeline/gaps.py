"""What a snapshot can tell of the paths that it does not cover."""

from .._store.snapshots import MAX_NAMED
from .._store.versions import TOLD, Version
from .coverage import name_of
from .ledger import Ledger

_Pair = tuple[Version | None, Version | None]
OVER_BUDGET = ("large", "crowded", "unreadable", "postponed")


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


def ruined(pairs: dict[str, _Pair], ledger: Ledger) -> tuple[str, ...]:
    """Those that went or shrank to under half. One that only changed may have been edited, so it is named once."""
    arrived = {(new.size, new.mtime) for old, new in pairs.values() if new and new != old and not new.is_folder}
    moved_folders = {path.rpartition("/")[2] for path, (old, new) in pairs.items() if new and not old and new.is_folder}
    lost = []
    for path, (old, new) in pairs.items():
        if not old or old.hold not in OVER_BUDGET or "/.git/" in path:
            continue
        if old.is_folder:
            if not new and path.rpartition("/")[2] not in moved_folders:
                lost.append(path + "/")
        elif new is None or new.size < old.size // 2:
            if old.size and (old.size, old.mtime) not in arrived:
                lost.append(path)
        elif old.mtime and new.mtime != old.mtime:
            how = "grew" if new.size > old.size else "changed"
            is_doubtful = how == "changed" or (old.hold == "large" and not path.endswith(".log"))
            if is_doubtful and not _is_said(f"{how}: {path}", ledger):
                lost.append(path)
    return tuple(lost[:MAX_NAMED])


def _is_said(key: str, ledger: Ledger) -> bool:
    if key in ledger.said:
        return True
    ledger.said = [*ledger.said, key]
    return False
