"""Planning to make the workspace what it was at a snapshot. It changes nothing."""

from collections.abc import Sequence

from .._base.text import count, some, utc
from .._store.snapshots import Snapshot, composed
from .._store.versions import is_gap
from .._timeline.timeline import Timeline
from . import refmoves
from .reversal import Reversal


def plan(timeline: Timeline, target: Snapshot, newer: Sequence[Snapshot]) -> Reversal:
    """`newer` are all the snapshots since the target, newest first."""
    reversal, since = Reversal(timeline, force=True), newer[::-1]
    reversal.steps = [snapshot for snapshot in newer if snapshot.by]
    for path, (old, _) in composed(snapshot.delta.files for snapshot in since).items():
        now = timeline.ledger.version(path)
        if is_gap(old) or is_gap(now):
            reversal.leave(path, now if is_gap(now) else old)
        else:
            reversal.files[path] = old
    reversal.note_not_covered(since)
    reversal.take_back_nested(composed(snapshot.delta.inner for snapshot in since), careful=False)
    # What was not covered only for a while in between goes back like all else.
    gaps = timeline.ledger.gaps
    reversal.left = {path: None for path in reversal.left if path.rstrip("/") not in reversal.files or path in gaps}
    reversal.left |= {path: None for path, hold in gaps.items() if hold == "crowded" and newer}

    if rough := [snapshot for snapshot in since if snapshot.rough]:
        reversal.warnings.append(
            f"what changed just before {utc(rough[0].time / 1000)} in modes, empty folders and git's state is not"
            " known, and stays: the timeline had only its files to compare with"
        )
    if seams := [number for number, snapshot in enumerate(since) if snapshot.seam]:
        reversal.warnings.append(
            "git's state goes back only as far as it is known: the timeline has a break in between"
        )
        target, since = since[seams[-1]], since[seams[-1] + 1 :]
    _git_state(reversal, target, since)
    reversal.finish(overwrites=True)
    _tell_of_outside_work(reversal)
    refmoves.tell_of_pushed_commits(reversal)
    return reversal


def _git_state(reversal: Reversal, target: Snapshot, since: Sequence[Snapshot]) -> None:
    reversal.indexed |= {path: old for path, (old, _) in composed(each.delta.indexed for each in since).items()}
    reversal.operation |= {path: old for path, (old, _) in composed(each.delta.operation for each in since).items()}
    _stashes(reversal, since)
    refmoves.rewind(reversal, target, since)


def _stashes(reversal: Reversal, since: Sequence[Snapshot]) -> None:
    """A person's stash of work that no snapshot saw stays, since bringing files back does not make it needless."""
    unseen = set()
    for snapshot in reversed(since):
        old, new = snapshot.delta.stashes
        if old or new:
            reversal.take_back_stashes(old, new)
        if snapshot.by == "outside" and not (snapshot.delta.files or snapshot.delta.indexed):
            unseen |= {*new} - {*old}
    if kept := [stash for stash in reversal.stashes_now if stash in unseen and stash not in reversal.stashes]:
        reversal.stashes = (*kept, *reversal.stashes)
        reversal.warnings.append(f"kept, because outside work stashed it: {some([text for _, text in kept], 20)}")


def _tell_of_outside_work(reversal: Reversal) -> None:
    outside = [step for step in reversal.steps if step.by == "outside"]
    versions = {path: pair for step in outside for path, pair in step.delta.files.items() if path in reversal.files}
    names = sorted(path for path, pair in versions.items() if any(side and side.oid for side in pair))
    in_git = any(
        {*step.delta.refs} & {*reversal.refs}
        or {*step.delta.indexed} & {*reversal.indexed}
        or ({*step.delta.stashes[0]} ^ {*step.delta.stashes[1]}) & ({*reversal.stashes} ^ {*reversal.stashes_now})
        for step in outside
    )
    if names or in_git:
        what = f"{count(len(names), 'file')}: {some(names, 5)}" if names else "git's state"
        reversal.warnings.append(f"this takes back {count(len(outside), 'step')} of outside work, in {what}")
