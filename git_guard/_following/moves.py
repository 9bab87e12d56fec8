"""The moves that were read in a call. Those that happen go into its step, so that an undo can move things back."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from .._base import fs, fspaths
from .._store.snapshots import Snapshot

if TYPE_CHECKING:
    from .._timeline.timeline import Timeline


class Expected(NamedTuple):
    source: str  # empty if it is not known
    target: str
    source_inode: int  # these two are from before the call, and 0 where nothing was there
    target_inode: int
    is_folder: bool = False


def _inode(path: str) -> int:
    with suppress(OSError, ValueError):
        return fs.lstat(path).st_ino or 1
    return 0


def expected(read: Iterable[tuple[str, str]]) -> tuple[Expected, ...]:
    """What the call makes and then moves came from nowhere. What it moves twice came from the first place."""
    found: list[Expected] = []
    origins: dict[str, str] = {}
    folders: set[str] = set()
    for source, target in dict.fromkeys(read):
        if source and source in folders:  # what has been moved into it goes along
            inside = [each for each in found if each.source and each.target.startswith(source + os.sep)]
            for each in inside:
                new_place = fspaths.moved(each.target, source, target)
                found.append(each._replace(target=new_place, target_inode=_inode(new_place)))
        folders.update(fspaths.parents(target))
        if source and (place := next((each for each in (source, *fspaths.parents(source)) if each in origins), None)):
            source = fspaths.moved(source, place, origins[place])
        inode = _inode(source)
        if inode:
            origins[target] = source
        if inode or not source:
            found.append(Expected(source, target, inode, _inode(target), fs.is_real_folder(source)))
    return tuple(found)


def happened(moves: Sequence[Expected], root: str) -> list[tuple[str, str]]:
    """As a snapshot records them, in an order whose reverse takes them back."""
    candidates: dict[str, list[Expected]] = {}
    for move in moves:
        if move.source and _inode(move.source) != move.source_inode:
            candidates.setdefault(move.source, []).append(move)
    found = {source: target for source, its in candidates.items() if (target := _arrival(its, root))}
    targets = set(found.values())

    def order(source: str) -> tuple[bool, bool]:
        came_from_a_moved_folder = not found.keys().isdisjoint(fspaths.parents(source))
        went_into_a_moved_folder = not targets.isdisjoint(fspaths.parents(found[source]))
        return not came_from_a_moved_folder, went_into_a_moved_folder

    known = [
        (fspaths.relative(source, root), fspaths.relative(found[source], root)) for source in sorted(found, key=order)
    ]
    return known + [("", fspaths.relative(move.target, root)) for move in moves if not move.source]


def _arrival(candidates: list[Expected], root: str) -> str | None:
    """Where a source that has gone went. `mv a b` is read both ways if `b` may be a folder by then, `b/a` first."""
    arrived = [move for move in candidates if _inode(move.target) not in (0, move.target_inode)]
    arrived = [move for move in arrived if fs.is_real_folder(move.target) == move.is_folder]
    for move in arrived:
        if _inode(move.target) == move.source_inode:
            return move.target
    if arrived:
        return arrived[0].target
    # It was moved on or converted. An undo must know of that if nothing else has seen it go.
    last = candidates[-1]
    return last.target if is_from_outside(last.source, root) and fspaths.within(last.target, root) else None


def is_from_outside(source: str, root: str) -> bool:
    """And not from scratch in the temp folder."""
    if not source or fspaths.within(source, root):
        return False
    return fspaths.within(source, fspaths.home()) or not any(fspaths.within(source, t) for t in fspaths.temp_dirs())


def new_places(path: str, moves: Sequence[Expected]) -> list[str]:
    """Where the call may have moved a file, alone or with its folder."""
    return [
        fspaths.moved(path, move.source, move.target)
        for move in moves
        if move.source and fspaths.within(path, move.source)
    ]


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
