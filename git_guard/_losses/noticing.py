"""Whether a step may have destroyed work. Most plainly have not, and are spared the full comparison."""

import os
from collections.abc import Collection
from itertools import islice

from .._base import fspaths
from .._following.calls import Pending, Recovered
from .._store import databases
from .._store.pack import object_id
from .._store.snapshots import Snapshot
from .._store.versions import Version, is_gap, same
from .._timeline import contents, gitlook, nested
from .._timeline.coverage import MAX_FILE, MAX_IGNORED_FILE
from .._timeline.snapshot import Taken
from .._timeline.timeline import Timeline
from .._workspace import artifacts
from .edits import SAMPLE, has_shrunk, mostly_kept, shares_a_line

_LOOK_BACK = 200


def in_step(
    timeline: Timeline, step: Snapshot, taken: Taken, call: Pending
) -> tuple[Recovered, tuple[str, ...]] | None:
    """Save what the step destroyed. With that come the files that were overwritten, and are now announced."""
    delta, ledger, root = step.delta, timeline.ledger, timeline.workspace.root
    # Another worktree's files are its own timeline's concern, unless it has been removed.
    inner = {path: pair for path, pair in delta.inner.items() if pair[1] is None and _has_gone(path, timeline)}
    changes = {path: (old, new) for path, (old, new) in {**delta.files, **inner}.items() if old and old.oid}
    refs_moved = taken.before.refs != ledger.git.refs or any(nested.changed(taken.before, ledger.git))
    rebuilds = (timeline.workspace.repo is None and taken.before.has_repository) or ledger.git.replaces(taken.before)
    with_git = not step.named and (delta.changes_git or refs_moved)
    index = {}
    if changes and not with_git:
        index = {path: entry.stages[0][2] for path, entry in gitlook.index(ledger, ledger.git, changes).items()}
        index |= nested.staged(root, ledger.git, changes)
    doubtful = set()
    for path, (old, new) in changes.items():
        staged = index.get(path)
        if is_gap(new) or (new and new.oid == old.oid) or taken.clean.get(path, old.oid) == staged:
            continue
        if with_git or not (new and new.oid in taken.unseen and _is_plain_edit(timeline, path, old, new, staged)):
            doubtful.add(path)
    if doubtful and call.txid and not with_git:  # the usual delete, which was saved before it ran
        saved = contents.saved_files(timeline, call.txid)
        doubtful = {path for path in doubtful if path not in saved or saved[path].oid != changes[path][0].oid}
    if not (doubtful or with_git):
        return None

    from .._timeline.past import Past
    from . import saving
    from .present import Aftermath

    mains = databases.possible((path, old.size) for path, (old, _) in changes.items())
    beside = {
        path
        for main in mains
        if databases.has_side_files(os.path.join(root, main)) or main + "-wal" in changes
        for path in databases.family(main)
    }
    past = Past(timeline, None if rebuilds else {*delta.files, *inner, *delta.indexed, *beside}, rebuilds)
    for each in reversed(taken.new):
        past.back(each)
    before = taken.before
    past.head, past.branch, past.refs, past.stashes = before.head, before.branch, before.refs, before.stashes
    past.staged = before.staged
    if not with_git:  # what went from git is not this step's loss, and what stayed is no new home for its files
        past.refs = dict(before.refs.items() & ledger.git.refs.items())
        past.stashes = tuple(stash for stash in before.stashes if stash in ledger.git.stashes)
        before = ledger.git
    old_state = past.manifest(step.id, call.caller, beside, taken.clean)

    def spared(lost: Collection[str]) -> set[str]:
        return {*lost} - doubtful | _no_news(timeline, step, call, doubtful.intersection(lost))

    aftermath = Aftermath(timeline, old_state, before, {**delta.files, **inner}, taken.unseen, taken.is_resumed)
    found = saving.recover(aftermath, call, spared)
    return found and (found, tuple(path for path in doubtful.intersection(found.names) if changes[path][1]))


def _has_gone(path: str, timeline: Timeline) -> bool:
    """Has the nested repository or the worktree that a file belonged to gone with it?"""
    link = path if path.endswith("/.git") else path.partition("/.git/")[0] + "/.git"
    return not (path.startswith(tuple(timeline.ledger.worktrees)) or timeline.ledger.get(link))


def _is_plain_edit(timeline: Timeline, path: str, old: Version, new: Version, staged: str | None) -> bool:
    if old.hold or new.oid == staged or new.git_mode == 0o120000 or has_shrunk(old.size, new.size):
        return False
    most = SAMPLE if max(old.size, new.size) > MAX_IGNORED_FILE and not staged else MAX_FILE
    with open(os.path.join(timeline.workspace.root, path), "rb") as file:
        before, after = timeline.chain.reader.start(old.oid, most), file.read(min(new.size, most))
    if b"\r\n" in after and object_id(timeline.private.object_format, "blob", after.replace(b"\r\n", b"\n")) == staged:
        return False
    return after.startswith(before) or (shares_a_line(before, after) and mostly_kept(before, after))


def _no_news(timeline: Timeline, step: Snapshot, call: Pending, lost: set[str]) -> set[str]:
    """What is no real loss: the agent's own edits that it takes back, and outputs that every run rewrites."""
    history: dict[str, list[Snapshot]] = {
        path: []
        for path in lost & step.delta.covered.keys()
        if step.delta.files[path][1] or _may_be_built(path, timeline)
    }
    for earlier in islice(timeline.chain.newest_first(), _LOOK_BACK if history else 0):
        for path in history.keys() & earlier.delta.files.keys() if earlier.id != step.id else ():
            history[path].append(earlier)

    spared, reverted = set(), {}
    for path, steps in history.items():
        runs = _leading(steps, [each.by == "agent" and not each.named for each in steps])
        own = _leading(steps, [each.by == "agent" and each.caller.session == call.caller.session for each in steps])
        before_each = [each.delta.files[path][0] for each in own]
        goes_back = [same(old, step.delta.files[path][1]) for old in before_each]
        if not step.delta.files[path][1]:
            spared.update([path] if runs and runs[-1].delta.files[path][0] is None else [])
        elif (
            runs and not call.paths and (any(path in each.announced for each in runs) or len(runs) > _LOOK_BACK // 4)
        ) or (any(goes_back) and (call.paths or os.path.basename(path) in call.caller.command)):
            spared.add(path)
        elif goes_back[:1] == [True]:
            reverted[path] = own[0].id
        elif call.paths and own and before_each[-1] is None and all(each.named for each in own):
            spared.add(path)  # it rewrites a file that it wrote itself
    # A command that takes back one step is deliberate. One that wipes out several is more likely an accident.
    if len(set(reverted.values())) == 1 and lost <= spared | reverted.keys():
        spared.update(reverted)
    return spared


def _may_be_built(path: str, timeline: Timeline) -> bool:
    """In a plain folder, nothing but who made them tells the files in `dist` from a person's."""
    root, repo, settings, _ = timeline.workspace
    return not repo and any(
        artifacts.is_artifact(root, each, True, settings.regenerable) for each in fspaths.parents(path)
    )


def _leading(steps: list[Snapshot], flags: list[bool]) -> list[Snapshot]:
    return steps[: flags.index(False)] if False in flags else steps
