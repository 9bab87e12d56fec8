"""Did a step destroy work? Most plainly have not, and are spared the full comparison and its imports."""

import os
from collections.abc import Collection
from typing import NamedTuple

from .._store.pack import object_id
from .._store.snapshots import Changes, Snapshot
from .._store.versions import LARGE, Version, is_gap
from .._timeline import contents, gitlook, nested
from .._timeline.coverage import MAX_FILE
from .._timeline.snapshot import Taken
from .._timeline.timeline import Timeline
from .edits import SAMPLE, is_edit
from .suspect import Suspect


class Noticed(NamedTuple):
    txid: str  # the transaction that now has the work
    names: list[str]
    overwritten: tuple[str, ...]  # the files among those that still exist


def in_step(timeline: Timeline, snapshot: Snapshot, taken: Taken, suspect: Suspect) -> Noticed | None:
    """Save what the step destroyed, if anything. `taken` is the look that recorded it."""
    delta, now = snapshot.delta, timeline.ledger.git
    # Another worktree's files are its own timeline's concern, unless it has been removed.
    removed = {path: pair for path, pair in delta.inner.items() if pair[1] is None and _has_gone(path, timeline)}
    delta = delta._replace(files={**delta.files, **removed}, inner={})
    refs_moved = taken.before.refs != now.refs or any(nested.changed(taken.before, now))
    is_last = not snapshot.id or snapshot.id == taken.new[-1].id
    has_what_no_step_shows = refs_moved and is_last and not any(each.delta.changes_git for each in taken.new)
    with_git = not snapshot.named and (delta.changes_git or has_what_no_step_shows)
    replaced = _replaced(delta.files)
    doubtful = set(replaced) if with_git else _doubtful(timeline, taken, replaced, suspect.txid)
    if not (doubtful or with_git):
        return None

    from . import harmless, saving
    from .step import Step

    def spared(lost: Collection[str]) -> set[str]:
        return (set(lost) - doubtful) | harmless.among(doubtful.intersection(lost), timeline, snapshot, suspect)

    txid, names = saving.save_losses(Step(timeline, taken, delta, with_git), suspect, spared)
    if with_git:
        saving.shelter_abandoned(timeline.workspace, taken.before, now)
    if not txid:
        return None
    return Noticed(txid, names, tuple(path for path in doubtful.intersection(names) if replaced[path][1]))


def _has_gone(path: str, timeline: Timeline) -> bool:
    """Has the nested repository or the worktree that a file belonged to gone with it?"""
    link = path if path.endswith("/.git") else path.partition("/.git/")[0] + "/.git"
    return not (path.startswith(tuple(timeline.ledger.worktrees)) or timeline.ledger.get(link))


def _replaced(changes: Changes[Version]) -> dict[str, tuple[Version, Version | None]]:
    """The files whose content is known to be gone from their paths."""
    found = {}
    for path, (old, new) in changes.items():
        if old and old.oid and not is_gap(new) and (new is None or new.oid != old.oid):
            found[path] = old, new
    return found


def _doubtful(
    timeline: Timeline, taken: Taken, replaced: dict[str, tuple[Version, Version | None]], txid: str
) -> set[str]:
    """Of a step that left git alone: the files that are not in the index, plainly edited, or saved beforehand."""
    if not replaced:
        return set()
    ledger = timeline.ledger
    staged = {path: entry.stages[0][2] for path, entry in gitlook.index(ledger, ledger.git, replaced).items()}
    staged |= nested.staged(timeline.workspace.root, ledger.git, replaced)
    doubtful = set()
    for path, (old, new) in replaced.items():
        if taken.clean.get(path, old.oid) == staged.get(path):
            continue
        if new and new.oid in taken.unseen and _is_plainly_edited(timeline, path, old, new, staged.get(path)):
            continue
        doubtful.add(path)
    if doubtful and txid:  # the usual delete
        saved = contents.saved_files(timeline, txid)
        return {path for path in doubtful if path not in saved or saved[path].oid != replaced[path][0].oid}
    return doubtful


def _is_plainly_edited(timeline: Timeline, path: str, old: Version, new: Version, staged: str | None) -> bool:
    """A file that has gone back to what the index has is left to the full comparison, however alike it is."""
    if old.hold or new.oid == staged or new.is_link:
        return False
    most = SAMPLE if max(old.size, new.size) > LARGE and not staged else MAX_FILE
    with open(os.path.join(timeline.workspace.root, path), "rb") as file:
        before, after = timeline.chain.reader.start(old.oid, most), file.read(min(new.size, most))
    if b"\r\n" in after and object_id(timeline.private.object_format, "blob", after.replace(b"\r\n", b"\n")) == staged:
        return False
    return is_edit(before, after, (old.size, new.size), may_be_copy=True)
