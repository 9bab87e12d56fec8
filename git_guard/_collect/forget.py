"""Forgetting versions of files: in a timeline's records, trees, ledger and packs."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from .._base import fs
from .._base.errors import GuardError
from .._base.request import Caller
from .._base.text import some
from .._store import holdings
from .._store.chain import Chain
from .._store.snapshots import MAX_NAMED, Changes, Snapshot
from .._store.versions import Hold, Indexed, Version
from .._timeline import labels
from .._timeline.ledger import stamp
from .._timeline.timeline import Timeline, opened
from .._workspace import Workspace
from . import sweep
from .folding import undone_in
from .kept import kept_of
from .repack import Picks, in_ledger, repack


class Holders(NamedTuple):
    """What has any of the picked versions."""

    steps: list[str]
    labels: list[str]
    pinned: list[str]  # among these, and the steps next to a state that has one
    anything: bool


def forget(timelines: Sequence[tuple[Workspace, Chain]], picks: Picks) -> list[Holders]:
    """Turn each version that `picks` picks into a gap, and free its bytes. Returns what had one.

    Of a file in a tree or the index, `picks` is given only the mode and the id. Nothing is changed if a pin is in
    the way. The caller holds the lock of collection.
    """
    with ExitStack() as stack:
        plans = []
        for timeline in [stack.enter_context(opened(*each)) for each in timelines]:
            line = holdings.line_of(timeline.chain, timeline.chain.tip())
            plans.append((timeline, line, holders(timeline, line, picks)))
        refuse_pinned([id for _, _, found in plans for id in found.pinned])
        for timeline, line, found in plans:
            if found.anything:
                erase(timeline, line, picks)
    for workspace, chain in timelines:
        free(workspace, chain, picks)
    return [found for _, _, found in plans]


def free(workspace: Workspace, chain: Chain, forgotten: Picks = lambda *_: False) -> None:
    sweep.abandoned(chain.store)
    repack(workspace, chain, forgotten)


def refuse_pinned(ids: Sequence[str]) -> None:
    if ids:
        raise GuardError(
            f"nothing was dropped, because the same content is pinned in {some(ids, 10)}",
            f"`git guard unpin {ids[0]}` comes first",
        )


def holders(timeline: Timeline, line: Sequence[Snapshot], picks: Picks) -> Holders:
    records = [n for n, each in enumerate(line) if any(picks(*item) for item in holdings.versions(each))]
    states = [number for number, paths in enumerate(_in_trees(timeline.chain, line, picks)) if paths]
    kept, ids = kept_of(timeline, line), labels.of_states(line, timeline.ledger)
    pinned = [kept.pins[number] for number in states if number in kept.pins]
    pinned += [line[number].id for number in records if line[number].id in kept.pins.values()]
    return Holders(
        [line[number].id for number in reversed(records) if line[number].by],
        [ids[number] for number in reversed(states) if ids[number]],
        list(dict.fromkeys(pinned)),
        bool(records or states) or any(picks(*item) for item in in_ledger(timeline.ledger)),
    )


def _in_trees(chain: Chain, line: Sequence[Snapshot], picks: Picks) -> Iterator[Mapping[str, None]]:
    """For each snapshot, the picked paths of its tree."""
    paths: dict[str, None] = {}
    for changes in holdings.tree_changes(chain, line):
        picked = {path: None for path, version in changes.items() if version and picks(path, version)}
        if picked or not paths.keys().isdisjoint(changes):
            paths = {path: None for path in paths if path not in changes} | picked
        yield paths


def erase(
    timeline: Timeline,
    line: Sequence[Snapshot],
    picks: Picks,
    on_disk: Hold = "dropped",
    edited: Callable[[Snapshot], Snapshot] = lambda same: same,
) -> None:
    """Rewrite the line and the ledger. `on_disk` is the gap that a file becomes if it is still there."""
    ledger, trees = timeline.ledger, _in_trees(timeline.chain, line, picks)
    new = [edited(_without(each, picks, paths)) for each, paths in zip(line, trees, strict=True)]
    for path, (mode, oid, size, mtime, hold, ctime, inode, *rest) in list(ledger.everything()):
        if oid and picks(path, Version(mode, oid, size, mtime, hold)):
            # A file that was too new to vouch for its content would be read again by the next snapshot.
            with suppress(OSError):
                info = fs.lstat(os.path.join(timeline.workspace.root, path))
                ctime = ctime or (stamp(info, 0) if (info.st_size, info.st_mtime_ns) == (size, mtime) else 0)
            ledger.put(path, (mode, "", size, mtime, on_disk, ctime if on_disk == "dropped" else 0, inode, *rest))
            ledger.watched.add(path)
            ledger.gaps[path] = on_disk
            ledger.dropped |= {path: oid} if on_disk == "dropped" else {}
    timeline.replace(line, new)


def _without(snapshot: Snapshot, picks: Picks, in_tree: Mapping[str, None]) -> Snapshot:
    if not any(picks(*item) for item in holdings.versions(snapshot)):
        return snapshot._replace(amends=in_tree) if in_tree else snapshot

    def is_picked(path: str, side: Version | None) -> bool:
        return bool(side and side.oid and picks(path, side))

    def is_staged(path: str, side: Indexed | None) -> bool:
        return any(picks(path, blob) for blob in holdings.staged(side))

    def gap(path: str, side: Version | None) -> Version | None:
        return Version(side.mode, hold="dropped") if side and is_picked(path, side) else side

    def gaps(changes: Changes[Version]) -> Changes[Version]:
        return {path: (gap(path, old), gap(path, new)) for path, (old, new) in changes.items()}

    # Git's own state cannot have a gap, so a rewind passes over the changes that began with such a version.
    delta = snapshot.delta
    indexed = {
        p: (old, None if is_staged(p, new) else new) for p, (old, new) in delta.indexed.items() if not is_staged(p, old)
    }
    operation = {
        path: (old, None if is_picked(".git/" + path, new) else new)
        for path, (old, new) in delta.operation.items()
        if not is_picked(".git/" + path, old)
    }
    lost = [path for path, pair in delta.files.items() if any(is_picked(path, side) for side in pair)]
    return snapshot._replace(
        delta=delta._replace(
            files=gaps(delta.files),
            inner=gaps(delta.inner),
            indexed={path: pair for path, pair in indexed.items() if any(pair)},
            operation={path: pair for path, pair in operation.items() if any(pair)},
        ),
        not_covered=tuple(dict.fromkeys((*snapshot.not_covered, *lost[:MAX_NAMED]))),
        amends=in_tree,
    )


def drop_step(timeline: Timeline, line: Sequence[Snapshot], position: int) -> None:
    """Make it no step, and forget the versions that it wrote and the next snapshot replaced."""
    step, new, call = line[position], list(line), line[position].caller.call
    new[position] = step._replace(
        by=None,
        caller=Caller(),
        txid="",
        undoes=() if step.id in undone_in(line) else step.undoes,
        ours=tuple(filter(step.moved_by_us, (*step.delta.refs, *step.delta.config))),
    )
    if position + 1 < len(line) and position not in kept_of(timeline, line).states:
        after = line[position + 1].delta.files
        passing = {
            (path, its.oid)
            for path, (old, its) in step.delta.files.items()
            if its and its.oid and path in after and all(v is None or v.oid != its.oid for v in (old, after[path][1]))
        }
        for number, in_tree in ((position, {path: None for path, _ in passing}), (position + 1, {})):
            new[number] = _without(new[number], lambda path, version: (path, version.oid) in passing, in_tree)

    def unless_dropped(caller: Caller) -> Caller:
        return Caller() if call and caller.call == call else caller

    labels.reword_newest(timeline.ledger, unless_dropped)
    timeline.replace(line, [labels.reworded(each, unless_dropped) for each in new])
