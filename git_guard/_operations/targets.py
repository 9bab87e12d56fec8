"""What an `undo`, a `rewind` or a `restore` is aimed at: its workspaces, and its steps or its moment in each.

The hook that checks an agent's own undo asks this too, so nothing that writes is imported here.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .._base import fspaths
from .._reach import across, neighbours
from .._restore import past
from .._restore.steps.undo import changed_by
from .._store.snapshots import Snapshot, is_id
from .._timeline import steps
from .._timeline.steps import Selection
from .._timeline.timeline import Timeline, locate, own_chain
from .._workspace import Workspace


class Part(NamedTuple):
    """One workspace's part of an undo."""

    workspace: Workspace
    steps: list[Snapshot]  # none if all of the undo is here, and they are yet to be selected
    paths: Sequence[str]


class Moment(NamedTuple):
    """The point on the timeline that a rewind or a restore goes back to."""

    text: str  # as it was given
    step: Snapshot | None = None  # the one that it is before or after, unless it is a saved name
    is_name: bool = False
    is_after: bool = False


def parts_of_undo(
    here: Workspace, selection: Selection, paths: Sequence[str], assumed: Collection[str] = ()
) -> list[Part]:
    parts = []
    for workspace, picked in across.in_order(across.select(here, selection, assumed)):
        changed = changed_by(picked, workspace.root) if paths else []
        its_paths = [path for path in paths if any(fspaths.selects(path, each) for each in changed)]
        if its_paths or not paths:
            parts.append(Part(workspace, picked, its_paths))
    return parts or [Part(here, [], paths)]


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
        if moment := across.same_moment(its.chain, timeline, target):
            yield its, *moment


def moment_of(timeline: Timeline, target: str, after: bool) -> tuple[Moment, list[Snapshot]]:
    """For a step or a saved name, with the snapshots since, newest first."""
    if not is_id(target):
        return Moment(target, is_name=True), steps.after(timeline, target)[1]
    step = steps.find(timeline.chain, target)[0]
    newer = past.since(timeline, step)
    return Moment(target, step, is_after=after), newer[:-1] if after else newer
