"""Taking steps back in several workspaces at once: in what order, and to which moment in each."""

from itertools import groupby, takewhile

from .._base import fspaths
from .._store.snapshots import Snapshot
from .._timeline import moments, steps
from .._timeline.timeline import Timeline
from .._workspace import Workspace
from .choosing import Pick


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


def same_moment(part: Timeline, timeline: Timeline, target: str) -> tuple[Snapshot, list[Snapshot]] | None:
    """Like `moments.after` for a target of `timeline`, but in a part of its workspace, if that has such a state."""
    there, is_name, seconds = part.chain, target in steps.names(timeline.chain), moments.parse_when(target)
    id = steps.names(there).get(name_there(target, timeline.workspace))
    then, newer = moments.after(timeline, target)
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
    if not (later and later[-1].parent):
        return None
    last = next(there.newest_first(later[-1].parent))
    return (last, later) if is_name or seconds is None else moments.at_time(part, last, later, seconds)
