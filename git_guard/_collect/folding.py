"""Collected steps: a run of snapshots becomes one that is no step, and has the changes of them all."""

from collections.abc import Collection, Iterator, Sequence

from .._store.snapshots import (
    MAX_NAMED,
    Changes,
    Delta,
    Snapshot,
    Stashes,
    as_root,
    composed,
    left_uncovered,
    net_config,
)
from .._store.versions import Version, differs
from .._timeline import labels
from .._timeline.steps import with_state
from .kept import Kept


def folded(line: Sequence[Snapshot], going: Collection[int], kept: Kept) -> list[Snapshot]:
    """The line without the snapshots at these positions. The state that each run ends in keeps its id."""
    staying = {each.id for number, each in enumerate(line) if each.by and number not in going}
    undone, new = undone_in(line), list[Snapshot]()
    for run in _runs(line, going, kept):
        snapshots = [line[number] for number in run]
        if run[0] == 0 and len(run) > 1:
            new.append(as_root(snapshots[-1]))
        elif run[0] and run[0] in going:
            undoes = (id for each in snapshots if not (each.by and each.id in undone) for id in each.undoes)
            one = _as_one(snapshots)._replace(undoes=tuple(dict.fromkeys(id for id in undoes if id in staying)))
            first = snapshots[0]
            if labels.before(first) in kept.labels:
                one = labels.copied(first, to=one)
            is_as_it_was = one._replace(commit=first.commit, parent=first.parent) == first
            new.append(first if is_as_it_was else one)
        else:
            new += snapshots
    return new


def undone_in(line: Sequence[Snapshot]) -> set[str]:
    return {each.id for each, undone in with_state(reversed(line)) if undone}


def _runs(line: Sequence[Snapshot], going: Collection[int], kept: Kept) -> Iterator[list[int]]:
    """A run also ends where git's state has a break, which a rewind has to see."""
    run, refs = [0], dict[str, str | None]()
    for number in range(1, len(line)):
        moves = line[number].delta.refs
        has_break = line[number - 1].seam or any(refs.get(name, old) != old for name, (old, _) in moves.items())
        joins = number in going and (number == 1 or number - 1 in going) and number - 1 not in kept.states
        if not joins or (has_break and run[0]):
            yield run
            run, refs = [], {}
        run.append(number)
        refs |= {name: new for name, (_, new) in moves.items()}
    yield run


def _as_one(run: Sequence[Snapshot]) -> Snapshot:
    deltas, last = [each.delta for each in run], run[-1]
    refs = {name: pair for name, pair in composed(each.refs for each in deltas).items() if pair[0] != pair[1]}
    delta = Delta(
        _differing(composed(each.files for each in deltas)),
        _differing(composed(each.inner for each in deltas)),
        {path: pair for path, pair in composed(each.indexed for each in deltas).items() if pair[0] != pair[1]},
        refs,
        _differing(composed(each.operation for each in deltas)),
        _stashes(run),
        net_config(run[::-1]),
    )
    not_covered = left_uncovered(run)
    theirs = {name for each in run for name in each.delta.refs if not each.moved_by_us(name)}
    our_keys = {key for each in run for key in each.delta.config if each.moved_by_us(key)}
    return Snapshot(last.id, last.time, delta=delta, head=last.head, branch=last.branch, tree=last.tree)._replace(
        ours=(*(name for name in refs if name not in theirs), *(key for key in delta.config if key in our_keys)),
        not_covered=tuple(not_covered)[:MAX_NAMED],
        harmless=tuple(path for path, is_harmless in not_covered.items() if is_harmless)[:MAX_NAMED],
        moves=_moves(run),
        imported=last.imported,
        seam=last.seam,
        rough=any(each.rough for each in run),
    )


def _moves(run: Sequence[Snapshot]) -> tuple[tuple[str, str], ...]:
    """Without those of what was only made during the run, which has no earlier place to go back to."""
    before = composed(each.delta.files for each in run)
    kept: list[tuple[str, str]] = []
    for source, target in (move for each in run for move in each.moves):
        is_new = source in before and before[source][0] is None
        if not is_new or any(source == earlier for _, earlier in kept):
            kept.append((source, target))
    return tuple(kept)


def _differing(changes: Changes[Version]) -> Changes[Version]:
    return {path: pair for path, pair in changes.items() if differs(*pair)}


def _stashes(run: Sequence[Snapshot]) -> tuple[Stashes, Stashes]:
    """A stash of work that no snapshot saw is on both sides, since a rewind leaves it."""
    changes = [each for each in run if any(each.delta.stashes)]
    if not changes:
        return (), ()
    old, new = changes[0].delta.stashes[0], changes[-1].delta.stashes[1]
    unseen = (each.delta for each in changes if each.by == "outside" and not (each.delta.files or each.delta.indexed))
    staying = {stash for delta in unseen for stash in delta.stashes[1] if stash not in delta.stashes[0]}
    old = (*(stash for stash in new if stash in staying and stash not in old), *old)
    return (old, new) if old != new else ((), ())
