"""Which versions of a file would be missed least."""

from collections.abc import Sequence

from .._store.room import SLIGHT
from .._store.snapshots import Snapshot
from .._timeline import turns

# From the middle of a turn; from before a turn, or displaced by an undo.
PASSING, LANDMARK = range(2)


def by_file(line: Sequence[Snapshot]) -> dict[str, dict[str, int]]:
    """The versions that each file has had before its present one, oldest first, each with its worth.

    Losing a slight one would free too little to be worth a gap, so those are not among them.
    """
    found: dict[str, dict[str, int]] = {}
    changed: set[tuple[str, turns.Key]] = set()
    for snapshot in line:
        turn = turns.key_of(snapshot.caller)
        for path, (old, _) in snapshot.delta.files.items():
            is_landmark = snapshot.by == "guard" or (snapshot.by == "agent" and (path, turn) not in changed)
            if snapshot.by == "agent":
                changed.add((path, turn))
            if old and old.oid and old.size >= SLIGHT:
                its = found.setdefault(path, {})
                its[old.oid] = max(its.pop(old.oid, PASSING), LANDMARK if is_landmark else PASSING)
    return found


def by_version(line: Sequence[Snapshot]) -> dict[str, int]:
    found: dict[str, int] = {}
    for oid, worth in (item for its in by_file(line).values() for item in its.items()):
        found[oid] = max(worth, found.get(oid, PASSING))
    return found
