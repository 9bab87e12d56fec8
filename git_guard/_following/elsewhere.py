"""A call's step also names what it changed outside the workspace, so that undoing the step can follow it there."""

import os
import time
from collections.abc import Sequence

from .._base import fspaths
from .._store.snapshots import MAX_NAMED, Snapshot
from .._timeline import labels
from .._timeline.timeline import Timeline
from . import moves
from .pending import Pending


def note(
    timeline: Timeline, call: Pending, changed: Sequence[str], unsaved: Sequence[str], moved: Sequence[tuple[str, str]]
) -> None:
    """A call that changed nothing that this timeline covers gets a step for these alone."""
    ledger, old = timeline.ledger, timeline.since(call.snapshot)
    new, outside = list(old), [name for name in changed if os.path.isabs(fspaths.untilde(name))]
    unsaved = [*unsaved, *(name for name in changed if name not in outside)]
    at = next(
        (n for n, each in reversed(list(enumerate(old))) if each.by and each.caller.call == call.caller.call), None
    )
    if at is None:
        at, (head, branch) = len(old), ledger.checked_out
        step = Snapshot(timeline.new_id(), time.time_ns() // 10**6, "agent", call.caller, head=head, branch=branch)
        new.append(labels.hand_on(ledger, step._replace(tree=ledger.tree, named=bool(call.intent.paths))))
    new[at] = moves.added_to(new[at], moved)._replace(
        txid=new[at].txid or call.saves.txid or (call.saves.shared_txid if call.outside.changed else ""),
        elsewhere=tuple(dict.fromkeys((*new[at].elsewhere, *outside)))[:MAX_NAMED],
        not_covered=tuple(dict.fromkeys((*new[at].not_covered, *unsaved)))[:MAX_NAMED],
    )
    timeline.replace(old, new)
