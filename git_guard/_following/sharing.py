"""All worktrees share one config, so a key may have been changed from another of them."""

from collections.abc import Collection

from .._store.chain import every_chain
from .._store.snapshots import Snapshot
from .._timeline import steps
from .._timeline.timeline import Timeline
from . import calls, footprint
from .pending import Pending


def changed_elsewhere(keys: Collection[str], step: Snapshot, call: Pending, timeline: Timeline) -> set[str]:
    """Those of the step's keys that another worktree has as a call's or an undo's, or is known to be changing."""
    found: set[str] = set()
    for chain in every_chain(timeline.private):
        if chain.worktree != timeline.chain.worktree and chain.tip():
            with chain:
                for other, _ in steps.since(chain, call.caller.began):
                    if other.by in ("agent", "guard") and other.caller.call != call.caller.call:
                        found.update(key for key in keys if _leave_the_same(key, step, other))
    for rival in calls.waiting(timeline.private):
        if rival.root != call.root and rival.state == "running":
            found.update(key for key in keys if footprint.sets_key(rival.intent.footprint, key))
    return found


def _leave_the_same(key: str, one: Snapshot, other: Snapshot) -> bool:
    return key in other.delta.config and other.delta.config[key][1] == one.delta.config[key][1]
