"""What an `undo`, a `rewind` or a `restore` is aimed at: its workspaces, and its steps or its moment in each.

The hook that checks an agent's own undo asks this too, so nothing that writes is imported here.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .._base import fspaths
from .._base.request import OUTSIDE
from .._reach import across, choosing, neighbours
from .._reach.choosing import Chosen, NoSteps, Selection
from .._restore import past
from .._restore.steps.undo import changed_by
from .._restore.transactions import newest
from .._store import marks
from .._store.catalog import Catalog, Transaction
from .._store.snapshots import Snapshot, is_id
from .._timeline import moments, steps
from .._timeline.timeline import Timeline, locate, own_chain
from .._workspace import Workspace


class Part(NamedTuple):
    """One workspace's part of an undo."""

    workspace: Workspace
    steps: list[Snapshot]
    paths: Sequence[str]


class Moment(NamedTuple):
    """The point on the timeline that a rewind or a restore goes back to."""

    text: str  # as it was given
    step: Snapshot | None = None  # the one that it is before or after, unless it is a saved name
    is_name: bool = False
    is_after: bool = False


class Call(NamedTuple):
    """What a bare `undo` means. A call has steps, a transaction that is not yet restored, or both."""

    chosen: Chosen | None
    saved: tuple[Catalog, Transaction] | None


def newest_call(here: Catalog, assumed: Collection[str] = ()) -> Call | None:
    """The newest that is not undone, nor `assumed` to be by the ids of its steps and its transaction."""

    def is_a_calls(transaction: Transaction) -> bool:
        return transaction.manifest.call.host != OUTSIDE and transaction.txid not in assumed

    saved = newest.with_work(here, is_a_calls)
    try:
        chosen = choosing.select(here.workspace, Selection(last=True), assumed=assumed)
    except NoSteps:
        return saved and Call(None, saved)
    if saved and saved[1].txid in (step.txid for step in chosen.steps):
        return Call(chosen, saved)
    if saved and is_newer(saved[1], chosen):
        return Call(None, saved)
    return Call(chosen, None)


def is_newer(transaction: Transaction, chosen: Chosen) -> bool:
    return marks.moment_of(transaction.txid) * 1000 > max(step.time for step in chosen.steps)


def parts_of_undo(chosen: Chosen, paths: Sequence[str]) -> list[Part]:
    """With paths that none of the steps has changed, the planner is left to say so."""
    parts = []
    for workspace, picked in across.in_order(chosen.picks):
        changed = changed_by(picked, workspace.root) if paths else []
        its_paths = [path for path in paths if any(fspaths.selects(path, each) for each in changed)]
        if its_paths or not paths:
            parts.append(Part(workspace, picked, its_paths))
    if unmatched := [path for path in paths if not any(path in part.paths for part in parts)]:
        return [Part(*chosen.picks[0], unmatched)]
    return parts


def with_its_parts(here: Workspace) -> list[Workspace]:
    """A workspace, and then those that it includes and that have a timeline."""
    located = locate(here)
    parts = neighbours.parts_of(located[0] if located else here, gone_too=True)
    return [here, *(there for there in parts if own_chain(there))]


def moments_in(
    parts: Sequence[Timeline], timeline: Timeline, target: str
) -> Iterator[tuple[Timeline, Snapshot, list[Snapshot]]]:
    """The parts that have changed since a target of `timeline`, each with its state then and the snapshots since."""
    for its in parts:
        if moment := across.same_moment(its, timeline, target):
            yield its, *moment


def moment_of(timeline: Timeline, target: str, after: bool) -> tuple[Moment, list[Snapshot]]:
    """For a step, a prompt or a saved name, with the snapshots since, newest first."""
    if not is_id(target):
        return Moment(target, is_name=True), moments.after(timeline, target)[1]
    step = steps.called(timeline.chain, target)[0 if after else -1]
    newer = past.since(timeline, step)
    return Moment(target, step, is_after=after), newer[:-1] if after else newer
