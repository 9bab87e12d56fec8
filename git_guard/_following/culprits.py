"""Laying what new steps destroyed to the calls that are open."""

from collections.abc import Iterable, Sequence

from .._base import fspaths
from .._losses import noticing, unsaved
from .._losses.suspect import Suspect
from .._store.snapshots import Snapshot
from .._timeline.snapshot import Taken
from .._timeline.timeline import Timeline
from .pending import Pending, Recovered


def losses(
    timeline: Timeline,
    taken: Taken,
    steps: Sequence[Snapshot],
    ending: Pending | None,
    others: Sequence[Pending],
    since: str,
) -> dict[str, list[Recovered]]:
    """Save what the steps destroyed, and mark them with it. They came after the snapshot `since`.

    Returns the losses by the path of each call's record.
    """
    found: dict[str, list[Recovered]] = {}
    marks: dict[str, noticing.Noticed] = {}
    for step in steps:
        is_own = step.by == "agent" or not (step.by or others)
        call = ending if is_own else _likeliest(others)
        if call is None:
            continue
        outputs = _outputs(timeline, step, call) if call.in_background and not is_own else []
        if noticed := noticing.in_step(timeline, step, taken, _suspect(call, outputs)):
            found.setdefault(call.path, []).append(Recovered(noticed.txid, noticed.names))
            marks[step.id] = noticed
    if marks:
        old = timeline.since(since)
        timeline.replace(old, [_marked(step, marks.get(step.id)) for step in old])

    call = ending or next((each for each in others if each.snapshot), None)
    if taken.unsaved and call:
        told = [name for loss in call.losses for name in loss.names]
        if names := unsaved.without_saved(taken.unsaved, timeline, _suspect(call), told):
            found.setdefault(call.path, []).append(Recovered("", names))
    return found


def _likeliest(calls: Iterable[Pending]) -> Pending | None:
    """Who made an `outside` step: a command before a file tool, then one in the foreground, then the oldest."""
    covered = (call for call in calls if call.snapshot)
    return min(covered, key=lambda call: (bool(call.intent.paths), call.in_background, call.saves.since), default=None)


def _suspect(call: Pending, outputs: Sequence[str] = ()) -> Suspect:
    return Suspect(
        origin=call.origin,
        started=call.saves.since,
        txid=call.saves.txid,
        shared_txid=call.saves.shared_txid,
        is_file_tool=bool(call.intent.paths),
        moves=call.intent.moves,
        exempt=(*call.saves.elsewhere, *outputs),
    )


def _marked(step: Snapshot, noticed: noticing.Noticed | None) -> Snapshot:
    return step._replace(txid=noticed.txid, announced=noticed.overwritten) if noticed else step


def _outputs(timeline: Timeline, step: Snapshot, call: Pending) -> list[str]:
    """The files that a background command rewrites yet again, as a watcher does. The first time was announced."""
    rewritten = {path for path, (old, new) in step.delta.files.items() if old and new}
    if not rewritten:
        return []
    known: set[str] = set()
    for earlier in timeline.since(call.snapshot):
        if earlier.named or earlier.by == "guard":  # someone has put it right
            known -= earlier.delta.files.keys()
        else:
            known.update(earlier.announced)
    return [fspaths.absolute(path, call.root) for path in rewritten & known]
