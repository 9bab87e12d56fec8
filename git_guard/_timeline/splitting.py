"""Dividing a step between two authors."""

from collections.abc import Callable

from .._store import chain as chains
from .._store.snapshots import NONE, Delta, Snapshot
from . import labels
from .timeline import Timeline


def split(
    step: Snapshot,
    its: Delta,
    own: Callable[[Snapshot], Snapshot],
    timeline: Timeline,
    was_at: tuple[str, str] = ("", ""),
) -> list[Snapshot]:
    """Make a step of part of another: some of its files, and git's state whole or not at all.

    `was_at` is the commit and the branch before it, which is needed if the part has git's state.
    """
    if not (step.by and its.is_step):
        return [step]
    files = {path: pair for path, pair in step.delta.files.items() if path not in its.files}
    others = (
        Delta(files)
        if its.changes_git
        else step.delta._replace(files=files, inner=NONE if its.inner else step.delta.inner)
    )
    if not others.is_step:
        return [own(step)]
    rest = (
        step._replace(delta=others, head=was_at[0], branch=was_at[1])
        if its.changes_git
        else step._replace(delta=others)
    )
    # Names and pins refer to the state that a recorded step left, so that keeps its id.
    is_recorded = bool(step.commit)
    at = chains.read(timeline.chain.reader, step.parent) if is_recorded else step
    part = own(Snapshot(timeline.new_id(), step.time, delta=its, head=at.head, branch=at.branch))
    first, second = (part, rest) if is_recorded else (rest, part)
    before_second = {path: old for path, (old, _) in second.delta.files.items()}
    first = first._replace(tree=step.tree, amends={**step.amends, **before_second})
    second = second._replace(tree=step.tree, amends=step.amends)
    return [labels.copied(step, to=first), labels.cleared(second)]
