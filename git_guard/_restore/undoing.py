"""Planning to take steps back while later work stays, by a three-way merge. It changes nothing."""

import stat
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import takewhile

from .._base import fspaths
from .._base.errors import GuardError
from .._base.text import some
from .._store import databases
from .._store.snapshots import Changes, Delta, Snapshot
from .._store.versions import Indexed, Version, is_gap, same
from .._timeline.timeline import Timeline
from .._workspace.gitstatus import GITLINK
from . import merging, refmoves
from .merging import Sides
from .reversal import Reversal

Arrivals = Callable[[], list[str]]


def plan(timeline: Timeline, steps: Sequence[Snapshot], paths: Sequence[str] = (), force: bool = False) -> Reversal:
    """`steps` are newest first. With `paths`, which are absolute, only those files are taken back."""
    reversal, root = Reversal(timeline, force), timeline.workspace.root
    reversal.steps, reversal.whole, unmatched = list(steps), not paths, set(paths)

    @cache
    def later() -> list[Delta]:
        return [each.delta for each in takewhile(lambda each: each.id != steps[-1].id, timeline.chain.newest_first())]

    def arrivals() -> list[str]:
        """The files made since, among which is any that a file was renamed to."""
        return [path for delta in later() for path, (old, new) in delta.files.items() if new and new.oid and not old]

    def staged_since() -> list[str]:
        return [path for delta in later() for path, (old, _) in delta.indexed.items() if not old]

    for step in steps:
        changes = step.delta.covered
        if paths:
            hits = {name: [p for p in paths if fspaths.selects(p, fspaths.absolute(name, root))] for name in changes}
            changes = {name: pair for name, pair in changes.items() if hits[name]}
            unmatched.difference_update(*hits.values())
        else:
            reversal.note_not_covered([step])
            reversal.take_back_nested(step.delta.inner, careful=True)
            _git_state(reversal, step, staged_since)
        _files(reversal, _databases(reversal, step, changes), arrivals)
    if unmatched:
        names, ids = sorted(fspaths.relative(path, root) for path in unmatched), some([step.id for step in steps])
        raise GuardError(
            f"{ids} did not change {some(names)}", f"`git guard diff --stat {steps[0].id}` lists its files"
        )
    _index_has_room(reversal)
    reversal.finish(overwrites=False)
    refmoves.tell_of_pushed_commits(reversal)
    return reversal


def _databases(reversal: Reversal, step: Snapshot, changes: Changes[Version]) -> Changes[Version]:
    """A database goes back with its side files, and is never merged. Returns the other changes."""
    others = dict(changes)
    for family in reversal.databases(changes, {*step.delta.files, *reversal.files}):
        later = takewhile(lambda each: each.id != step.id, reversal.timeline.chain.newest_first())
        after = {path: reversal.ledger.version(path) for path in family}
        after |= {path: each.delta.files[path][0] for each in later for path in family if path in each.delta.files}
        before = {path: step.delta.files.get(path, (after[path],))[0] for path in family}
        others = {path: pair for path, pair in others.items() if path not in family}
        vital = [path for path in family if not path.endswith(databases.SCRATCH)]
        if any(is_gap(before[path]) for path in vital):
            reversal.left[family[0]] = None
        elif not all(same(before[path], after[path]) for path in vital):
            is_untouched = all(same(reversal.file(path), after[path]) for path in vital)
            is_back = all(same(reversal.file(path), before[path]) for path in vital)
            if not is_back and (is_untouched or reversal.clash("file", family[0])):
                reversal.files |= {path: None if is_gap(old) else old for path, old in before.items()}
    return others


def _files(reversal: Reversal, changes: Changes[Version], arrivals: Arrivals) -> None:
    sides = {path: (old, new, reversal.file(path)) for path, (old, new) in changes.items()}
    _made_and_renamed(reversal, sides, arrivals)
    troubled = []
    for path, (old, new, now) in sides.items():
        if is_gap(now):
            reversal.clash("file", path)
            reversal.leave(path, now)
        elif same(now, new) or (now is None and old and new and old.is_folder != new.is_folder):
            reversal.files[path] = old
        elif all(side is None or side.is_folder for side in (old, new, now)):
            reversal.files |= {} if old else {path: None}
        elif not same(now, old):
            troubled.append(path)
    merged, conflicts = _merge(reversal, sides, troubled, arrivals, reversal.file)
    for path in sorted(conflicts.intersection(troubled) or conflicts.intersection(sides)):
        if reversal.clash("file", path):
            reversal.files[path] = sides[path][0]
    reversal.files |= merged


def _merge(
    reversal: Reversal,
    sides: Mapping[str, Sides],
    troubled: list[str],
    arrivals: Arrivals,
    now: Callable[[str], Version | None],
) -> tuple[dict[str, Version | None], set[str]]:
    """Merge the paths that have changed since, with any that they may have been renamed from or to."""
    involved = {path: sides[path] for path in troubled}
    if any(None in each for each in involved.values()):
        involved |= {path: each for path, each in sides.items() if None in each[:2]}
        involved |= {path: (None, None, now(path)) for path in arrivals() if path not in sides}
    return merging.merge(reversal, involved) if involved else ({}, set())


def _made_and_renamed(reversal: Reversal, sides: Mapping[str, Sides], arrivals: Arrivals) -> None:
    """A file that the step made is not gone for having another name now. Whoever renamed it may want it."""
    vanished = {path: new for path, (old, new, now) in sides.items() if new and new.size and not (old or now)}
    later = (path for path in arrivals() if path not in sides) if vanished else ()
    if found := {path: now for path in later if (now := reversal.file(path)) and now.oid}:
        for path in merging.renames(reversal, vanished, found).values():
            if reversal.clash("file", path):
                reversal.files[path] = None


def _git_state(reversal: Reversal, step: Snapshot, staged_since: Arrivals) -> None:
    delta = step.delta
    refmoves.undo(reversal, step)
    _index(reversal, delta.indexed, staged_since)
    reversal.take_back_stashes(*delta.stashes)
    _operation(reversal, step)


def _operation(reversal: Reversal, step: Snapshot) -> None:
    """Its files only make sense together. If they have changed since, overriding that puts all of them back."""
    if not (changes := step.delta.operation):
        return
    now = {**reversal.operation_now, **reversal.operation}
    later = takewhile(lambda each: each.id != step.id, reversal.timeline.chain.newest_first())
    before = {
        **reversal.operation_now,
        **{p: old for each in (*later, step) for p, (old, _) in each.delta.operation.items()},
    }
    after = {**before, **{path: new for path, (_, new) in changes.items()}}
    paths = {*now, *before}
    has_gone_on = not all(same(now.get(p), before.get(p)) or same(now.get(p), after.get(p)) for p in paths)
    if not has_gone_on or reversal.clash("operation", "the merge or rebase"):
        reversal.operation |= {path: before.get(path) for path in paths}


def _index(reversal: Reversal, changes: Changes[Indexed], arrivals: Arrivals) -> None:
    def version(entry: Indexed | None) -> Version | None:
        if entry and (entry.stages[0][0] or entry.stages[0][1] == GITLINK):
            return Version(stat.S_IFREG)  # nothing that can be merged
        return entry and Version(*entry.stages[0][1:])

    def version_now(path: str) -> Version | None:
        return version(reversal.index_entry(path))

    sides = {path: (version(old), version(new), version_now(path)) for path, (old, new) in changes.items()}
    troubled = []
    for path, (old, new) in changes.items():
        now = reversal.index_entry(path)
        # An undo that is cut short may leave an entry without its flag, or that of `git add -N` missing.
        lacks_flag = old and old.flag and now == (None if old.flag == "intent-to-add" else Indexed(old.stages))
        if now == new or (now and new and now.stages == new.stages) or lacks_flag:
            reversal.indexed[path] = old
        elif now != old:
            troubled.append(path)
    merged, _ = _merge(reversal, sides, troubled, arrivals, version_now)
    for path, result in merged.items():
        if not same(result and Version(result.git_mode, result.oid), version_now(path)):
            reversal.indexed[path] = result and Indexed(((0, result.git_mode, result.oid),))
    for path in troubled:
        if path not in merged and reversal.clash("index", path):
            reversal.indexed[path] = changes[path][0]


def _index_has_room(reversal: Reversal) -> None:
    """Git would drop a staged `a/b` without a word to make room for `a`, and the other way round."""
    made = {path for path, new in reversal.indexed.items() if new and path not in reversal.index_now}
    folders = fspaths.all_parents(made)
    for path, entry in reversal.index_now.items() if made else ():
        is_in_the_way = path in folders or not made.isdisjoint(fspaths.parents(path))
        stays = path not in reversal.indexed and not entry.stages[0][0]
        if is_in_the_way and stays and reversal.clash("index", path):
            reversal.indexed[path] = None
