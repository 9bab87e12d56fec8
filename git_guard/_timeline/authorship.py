"""Whose changes would be lost if parts of the workspace were put back?"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from .._store.snapshots import Snapshot

# A file, an index entry, a ref, a file of a merge or rebase, a stash or a config key, with its name.
Item = tuple[Literal["file", "index", "ref", "operation", "stash", "config"], str]


class Blamed(NamedTuple):
    item: Item
    snapshot: Snapshot | None  # None for a ref that moved with no step, in another worktree


class _Run(NamedTuple):
    """Others' changes to one item, each starting where the last ended."""

    start: object
    end: object
    snapshot: Snapshot | None


def _changes(snapshot: Snapshot) -> Iterator[tuple[Item, object, object]]:
    delta = snapshot.delta
    for path, (old, new) in (*delta.files.items(), *delta.inner.items()):
        if not (path in delta.inner and path.endswith("/index")):  # which even `git status` rewrites
            yield ("file", path), old and old[:2], new and new[:2]
    yield from ((("operation", path), old and old[:2], new and new[:2]) for path, (old, new) in delta.operation.items())
    yield from ((("index", path), *pair) for path, pair in delta.indexed.items())
    yield from ((("ref", name), *pair) for name, pair in delta.refs.items())
    yield from ((("config", key), *pair) for key, pair in delta.config.items())
    before, after = ({oid for oid, _ in listed} for listed in delta.stashes)
    yield from ((("stash", oid), oid in before, oid in after) for oid in before ^ after)


def others(
    since: Iterable[Snapshot],
    wanted: Mapping[Item, object],
    is_own: Callable[[Snapshot], bool],
    refs_now: Mapping[str, str],
    undone: Collection[str] = (),
) -> list[Blamed]:
    """The changes of others that the `wanted` values would replace. `since` is oldest first.

    Changes that cancel out do not count, nor do those before the first of the `undone` steps to touch an item.
    """
    runs: dict[Item, list[_Run]] = {item: [] for item in wanted}
    last: dict[Item, object] = {}
    reached: set[Item] = set()

    def note(item: Item, old: object, new: object, snapshot: Snapshot | None) -> None:
        if old == new:
            return
        start = runs[item].pop().start if runs[item] and runs[item][-1].end == old else old
        if start != new:
            runs[item].append(_Run(start, new, snapshot))

    for snapshot in since:
        for item, old, new in (change for change in _changes(snapshot) if change[0] in wanted):
            if item[0] == "ref":
                note(item, last.get(item, old), old, None)
                last[item] = new
            if not is_own(snapshot):
                note(item, old, new, snapshot)
            elif snapshot.id in undone and item not in reached:
                reached.add(item)
                runs[item] = []
    for item, value in last.items():
        note(item, value, refs_now.get(item[1]), None)
    return [Blamed(item, run.snapshot) for item, found in runs.items() for run in found if run.end != wanted[item]]
