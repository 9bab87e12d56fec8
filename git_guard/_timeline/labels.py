"""The state before a call has a label: an id like a transaction's, by which it is listed as a checkpoint.

A snapshot is recorded before anyone knows whether a call will follow. So the label of the newest is in the ledger,
and that of any other is in the record of the snapshot after it.
"""

import time
from collections.abc import Callable, Sequence

from .._base.request import Caller
from .._store import marks
from .._store.snapshots import Snapshot
from .ledger import Ledger
from .timeline import Timeline


def newest(ledger: Ledger) -> str:
    """The id of the newest snapshot's label, or an empty string."""
    return ledger.checkpoint


def before(snapshot: Snapshot) -> str:
    """The same for the state before a snapshot."""
    return snapshot.checkpoint


def of_states(line: Sequence[Snapshot], ledger: Ledger) -> list[str]:
    """The same for the state that each snapshot of a whole line left, oldest first."""
    return [*map(before, line[1:]), newest(ledger)][: len(line)]


def every(line: Sequence[Snapshot], ledger: Ledger) -> list[str]:
    return list(filter(None, (*map(before, line), newest(ledger))))


def give(ledger: Ledger, caller: Caller) -> None:
    """Label the newest snapshot, unless an earlier call has."""
    if not ledger.checkpoint:
        ledger.checkpoint, ledger.checkpoint_for = marks.id_at(time.time()), caller._replace(prompt="", description="")


def hand_on(ledger: Ledger, following: Snapshot) -> Snapshot:
    """Move the newest label out of the ledger, into the snapshot that is about to follow."""
    following = following._replace(checkpoint=ledger.checkpoint, checkpoint_for=ledger.checkpoint_for)
    ledger.checkpoint, ledger.checkpoint_for = "", Caller()
    return following


def copied(source: Snapshot, to: Snapshot) -> Snapshot:
    return to._replace(checkpoint=source.checkpoint, checkpoint_for=source.checkpoint_for)


def cleared(snapshot: Snapshot) -> Snapshot:
    return snapshot._replace(checkpoint="", checkpoint_for=Caller())


def remove(timeline: Timeline, line: Sequence[Snapshot], id: str) -> None:
    """Its state stays, since steps lie on both sides of it."""
    if timeline.ledger.checkpoint == id:
        timeline.ledger.checkpoint, timeline.ledger.checkpoint_for = "", Caller()
    timeline.replace(line, [cleared(each) if each.checkpoint == id else each for each in line])


def reword_newest(ledger: Ledger, reword: Callable[[Caller], Caller]) -> None:
    """A label also has the call that it came before, and so that call's command."""
    ledger.checkpoint_for = reword(ledger.checkpoint_for)


def reworded(snapshot: Snapshot, reword: Callable[[Caller], Caller]) -> Snapshot:
    return snapshot._replace(checkpoint_for=reword(snapshot.checkpoint_for))
