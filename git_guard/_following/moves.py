"""The moves that were read in a call. Those that happen go into its step, so that an undo can move things back."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from .._base import fspaths
from .._store.snapshots import Snapshot

if TYPE_CHECKING:
    from .._timeline.timeline import Timeline


class Expected(NamedTuple):
    source: str  # empty if it is not known
    target: str
    source_inode: int  # these two are from before the call, and 0 where nothing was there
    target_inode: int


def _inode(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.lstat(path).st_ino or 1
    return 0


def expected(read: Iterable[tuple[str, str]]) -> tuple[Expected, ...]:
    """What the call makes and then moves came from nowhere. What it moves twice came from the first place."""
    found: list[Expected] = []
    origins: dict[str, str] = {}
    for source, target in dict.fromkeys(read):
        if source and (place := next((each for each in (source, *fspaths.parents(source)) if each in origins), None)):
            source = fspaths.moved(source, place, origins[place])
        inode = _inode(source)
        if inode:
            origins[target] = source
        if inode or not source:
            found.append(Expected(source, target, inode, _inode(target)))
    return tuple(found)


def happened(moves: Sequence[Expected], root: str) -> list[tuple[str, str]]:
    """As a snapshot records them."""
    found = []
    for source, target, source_inode, target_inode in moves:
        has_arrived = _inode(target) not in (0, target_inode)
        if not source or (has_arrived and _inode(source) != source_inode):
            found.append((source and fspaths.relative(source, root), fspaths.relative(target, root)))
    return found


def noted_in(line: Sequence[Snapshot], moves: Sequence[Expected], root: str) -> list[Snapshot]:
    """Give each step that is yet to be recorded the moves that explain it."""
    done = happened(moves, root)
    return [each if each.commit else _shown_by(each, done) for each in line]


def missing_from(timeline: "Timeline", since: str, moves: Sequence[Expected]) -> list[tuple[str, str]]:
    """The moves from a known place that have happened, and that no step after the snapshot `since` has."""
    done = [move for move in happened(moves, timeline.workspace.root) if move[0]]
    if not done:
        return []
    shown = {move for each in timeline.since(since) for move in each.moves}
    return [move for move in done if move not in shown]


def added_to(step: Snapshot, moves: Sequence[tuple[str, str]]) -> Snapshot:
    """They replace the renames that the snapshot itself noticed inside what they moved."""
    targets = {target for source, target in moves if source}
    noticed = [move for move in step.moves if targets.isdisjoint((move[1], *fspaths.parents(move[1])))]
    return step._replace(moves=tuple(dict.fromkeys((*noticed, *moves))))


def _shown_by(step: Snapshot, moves: Sequence[tuple[str, str]]) -> Snapshot:
    """The step, with those of the moves that explain some of its changes."""
    if not (step.by and moves):
        return step
    changed = {".", *step.delta.files, *fspaths.all_parents(step.delta.files)}
    return added_to(step, [move for move in moves if not changed.isdisjoint(move)])
