"""Choosing steps among a workspace and its neighbours, since one call or turn may have changed several."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import groupby, islice, takewhile
from typing import NamedTuple

from .._base import fspaths
from .._base.errors import GuardError
from .._following import settle
from .._store import places
from .._store.chain import Chain
from .._store.snapshots import Snapshot
from .._timeline import steps
from .._timeline.steps import Selection
from .._timeline.timeline import Timeline, own_chain
from .._workspace import Workspace
from . import neighbours

_LOOK_BACK = 1_000
_Line = list[tuple[Snapshot, bool]]


class Pick(NamedTuple):
    workspace: Workspace
    steps: list[Snapshot]  # newest first


def select(here: Workspace, selection: Selection, assumed: Collection[str] = ()) -> list[Pick]:
    """The workspaces that have any of the steps, this one first. Empty if all of them are here."""
    others = [each for each in neighbours.of(here) if each.settings.takes_snapshots]
    if not others:
        return []
    settle.unreported([private for each in (here, *others) for private in places.private_stores(each)])
    most = None if selection.session is not None else _LOOK_BACK
    lines = {here: _line(here, assumed, most)}
    for there in others:
        with suppress(GuardError, OSError):  # damage there is no reason to fail here
            lines[there] = _line(there, assumed, most)
    meant = [(there, step) for there, line in lines.items() for step in islice(_meant(here, there, line, selection), 1)]
    where, newest = meant[0] if selection.step and meant else max(meant, key=lambda m: m[1].time, default=(here, None))
    if newest is None or (selection.turn and not newest.caller.turn):
        return []

    def belongs(there: Workspace, step: Snapshot, undone: bool) -> bool:
        if selection.step and there == where:
            return step.id == newest.id
        if undone or step.imported or step.by != newest.by:
            return False
        if selection.session is not None:
            return step.caller.session == newest.caller.session
        if selection.turn:
            return (step.caller.session, step.caller.turn) == (newest.caller.session, newest.caller.turn)
        return bool(step.caller.call) and step.caller.call == newest.caller.call

    picks = [Pick(there, [each[0] for each in line if belongs(there, *each)]) for there, line in lines.items()]
    return [pick for pick in picks if pick.steps] if any(pick.steps for pick in picks[1:]) else []


def _line(workspace: Workspace, assumed: Collection[str], most: int | None) -> _Line:
    """Its steps, each with whether it is undone."""
    if (chain := own_chain(workspace)) is None:
        return []
    with chain:
        return [each for each in islice(steps.with_state(chain.newest_first(), assumed), most) if each[0].by]


def _meant(here: Workspace, there: Workspace, line: _Line, selection: Selection) -> Iterator[Snapshot]:
    if selection.step:
        return (step for step, _ in line if step.id == selection.step)
    concerns, session = neighbours.concerning(here, there), selection.session
    live = (step for step, undone in line if step.by == "agent" and not (undone or step.imported))
    live = (step for step in live if session is None or steps.is_of(step, session))
    return (step for step in live if there is here or concerns(step.caller, step.delta.files))


def in_order(picks: list[Pick]) -> list[Pick]:
    """As they must be undone: newest first, and of one call, the inner workspace first, since it knows git's state."""
    if not any(one is not other and overlap(one.workspace, other.workspace) for one in picks for other in picks):
        return picks
    every = [(pick.workspace, step) for pick in picks for step in pick.steps]
    ended = {step.caller.call: step.time for _, step in sorted(every, key=lambda each: each[1].time)}
    every.sort(key=lambda each: (-ended[each[1].caller.call], -len(each[0].root)))
    return [Pick(there, [step for _, step in run]) for there, run in groupby(every, key=lambda each: each[0])]


def overlap(one: Workspace, other: Workspace) -> bool:
    return fspaths.within(one.root, other.root) or fspaths.within(other.root, one.root)


def name_there(name: str, here: Workspace) -> str:
    """What a part of a workspace calls the state that a `save` has named, since several workspaces may include it."""
    return f"{name} in {fspaths.tilde(here.root)}"


def same_moment(there: Chain, timeline: Timeline, target: str) -> tuple[Snapshot, list[Snapshot]] | None:
    """Like `steps.after` for a target of `timeline`, but in a part of its workspace. None if that has no such state."""
    is_name, seconds = target in steps.names(timeline.chain), steps.parse_when(target)
    id = steps.names(there).get(name_there(target, timeline.workspace))
    then, newer = steps.after(timeline, target)
    calls = {each.caller.call for each in newer} - {""}

    def is_later(snapshot: Snapshot) -> bool:
        if is_name:
            return snapshot.id != id if id else snapshot.time > then.time
        if seconds is not None:
            return snapshot.time > seconds * 1000
        return bool(newer) and (snapshot.time > newer[-1].time or snapshot.caller.call in calls)

    later = list(takewhile(is_later, there.newest_first()))
    if later and not (later[-1].parent or id):  # its timeline began since, so its start is the nearest state
        later.pop()
    return (next(there.newest_first(later[-1].parent)), later) if later and later[-1].parent else None
