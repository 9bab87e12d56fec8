"""What of a timeline has to stay: pinned steps and labels, names, and the calls that are still open."""

from collections.abc import Sequence
from typing import NamedTuple

from .._following import calls
from .._store import holdings, marks
from .._store.snapshots import Snapshot
from .._timeline import labels, steps
from .._timeline.ledger import OID
from .._timeline.timeline import Timeline


class Kept(NamedTuple):
    """By position in the line."""

    steps: set[int]  # these snapshots stay as they are
    states: set[int]  # it must stay possible to rewind to just after these
    pins: dict[int, str]  # the states that a pin keeps, and its id
    labels: set[str]  # those that are pinned


def kept_of(timeline: Timeline, line: Sequence[Snapshot]) -> Kept:
    pinned, saved = set(marks.marked(timeline.private, "pinned")), set(steps.names(timeline.chain).values())
    own = {number for number, each in enumerate(line) if each.by and each.id in pinned}
    pins = {state: line[number].id for number in own for state in (number - 1, number) if state >= 0}
    ids = labels.of_states(line, timeline.ledger)
    pins |= {number: label for number, label in enumerate(ids) if label in pinned}
    # When a call ends, it claims all that was recorded since it began.
    begun = {call.snapshot for call in calls.waiting(timeline.private)}
    start = next((number for number, each in enumerate(line) if each.id in begun), len(line))
    states = {*pins, *(number for number, each in enumerate(line) if each.id in saved), *range(start, len(line))}
    return Kept(own | set(range(start + 1, len(line))), states, pins, pinned.intersection(ids))


def in_use(timeline: Timeline, line: Sequence[Snapshot], kept: Kept) -> set[str]:
    """The objects of what has to stay, and of the present."""
    oids = {*holdings.reached(timeline.chain.store, *(line[position].tree for position in kept.states))}
    oids.update(version.oid for position in kept.steps for _, version in holdings.versions(line[position]))
    return oids | {known[OID] for _, known in timeline.ledger.everything()}
