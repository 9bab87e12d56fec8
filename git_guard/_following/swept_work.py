"""Making a transaction of a worktree that has gone, from its newest snapshot, if it had work that is nowhere else."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from .. import _git
from .._base import fspaths
from .._base.request import Caller
from .._checkpoints.states import states
from .._git import Repo
from .._losses import comparison, saving
from .._store import auditlog, capture, holdings, marks, places, sheltering, stateprivacy
from .._store.catalog import Catalog
from .._store.chain import Chain, every_chain
from .._store.manifest import Entry, GitState, Manifest, Ref
from .._store.objects import Reader, borrowing, missing_from
from .._store.privacy import Rules
from .._store.save import Budget, fitting
from .._store.searching import Search
from .._store.snapshots import Snapshot
from .._store.versions import NEW_FOLDER, Version, is_gap
from .._store.writer import Writer
from .._timeline import uncommitted
from .._timeline.ledger import GitLook, Ledger
from .._timeline.timeline import Timeline
from .._workspace import Workspace, gitstatus
from . import calls

CODE = "WORKTREE_GONE"
# How many commits are searched for the files that the snapshot has as uncommitted.
_LOOK_BACK = 2_000


class _Work(NamedTuple):
    files: Sequence[Entry]
    git: GitState
    skipped: Sequence[str] = ()  # what the timeline did not hold
    time: int = 0  # of the snapshot, in milliseconds


class _Saved(NamedTuple):
    """What other transactions have saved since the snapshot."""

    paths: set[str]
    commits: set[str]


def save(here: Workspace, timeline: Timeline, name: str, culprit: Caller) -> str:
    """`timeline` is that of the worktree which git knew by this name. Returns the transaction's id, if one is made."""
    repo, root = here.repo, timeline.workspace.root
    assert repo
    with Chain(timeline.private, "") as outer:
        own = _as_last_seen(timeline)
        work = _with_what_the_main_one_saw(own, Timeline(here, outer), root, name)
        if not (work.git.head or work.git.branch):
            return ""
        lenders = [
            timeline.chain.store,
            *(each.store for each in every_chain(timeline.private)),
            timeline.private,
            repo,
        ]
        with borrowing(list(dict.fromkeys(lenders))) as view:
            work = _at_the_newest_commit(work, view, timeline, name)
        # An open call's save comes just before the snapshot for that call.
        of_calls = filter(None, (call.saves.txid for call in calls.waiting(timeline.private)))
        since = max(marks.id_at(own.time / 1000), min([marks.id_at(work.time / 1000), *of_calls]))
        saved = _saved_since(here, timeline, since)
        if os.path.join(root, ".git") in saved.paths:  # an agent's own command has removed it
            return ""
        loses_commits = _has_own_commits(repo, work.git.head, saved.commits)
        if not (loses_commits or _has_own_files(repo, timeline, work, saved)):
            return ""
        with borrowing(list(dict.fromkeys(lenders))) as view, Reader(view) as held:
            txid = _write(here, timeline, held, work, name, culprit, loses_commits)
    if loses_commits:
        sheltering.after_abandoning(here, repo, [work.git.head])
    return txid


def _as_last_seen(timeline: Timeline) -> _Work:
    newest = next(timeline.chain.newest_first(), None)
    if newest is None:
        return _Work((), GitState())
    return (_from_ledger(timeline) if timeline.ledger.tip else _from_tree(timeline, newest))._replace(time=newest.time)


def _from_ledger(timeline: Timeline) -> _Work:
    state, _ = next(states(timeline))
    manifest, ledger = state.transaction(marks.id_at(time.time()), Caller()).manifest, timeline.ledger
    assert manifest.git
    paths = state.all_paths()
    holding = fspaths.all_parents(paths)
    folders = []
    for path in sorted(paths):
        version = ledger.version(path)
        is_folder = version and version.is_folder and not is_gap(version)
        if version and is_folder and (path not in holding or version.mode != NEW_FOLDER.mode):
            folders.append(Entry(path, version))
    git = comparison.with_operation(manifest.git, ledger.git)
    return _Work([*folders, *manifest.files], git, manifest.skipped)


def _from_tree(timeline: Timeline, newest: Snapshot) -> _Work:
    """Without the ledger, only the files' content and what was checked out are known."""
    committed = uncommitted.committed_files(timeline.chain, timeline.ledger.git._replace(head=newest.head), {})
    files = holdings.files_of(timeline.chain.store, newest.tree)
    entries = [Entry(path, None) for path in committed.keys() - files.keys()]
    for path, version in files.items():
        if committed.get(path) != (version.git_mode, version.oid):
            entries.append(uncommitted.entry_of(path, version._replace(mtime=newest.time * 10**6), path in committed))
    return _Work(entries, GitState(newest.head, newest.branch))


def _with_what_the_main_one_saw(work: _Work, outer: Timeline, root: str, name: str) -> _Work:
    """The main worktree's timeline has the files of a worktree in its folder, and may have looked at them later."""
    ledger, prefix = outer.ledger, fspaths.relative(root, places.folder_of(outer.private)) + "/"
    link = ledger.version(prefix + ".git")
    if ledger.time <= work.time or link is None or _is_still_there(link, os.path.join(root, ".git")):
        return work
    git, (head, branch) = work.git, _checked_out(ledger.git, name)
    if head and head != git.head:
        git = GitState(head, branch)
    committed = uncommitted.committed_files(outer.chain, GitLook(git.head), {})
    entries = {entry.path: entry for entry in work.files}
    seen = {path.removeprefix(prefix) for path, _ in ledger.everything(below=prefix)} - {".git"}
    for path in sorted({*seen, *committed, *entries}):
        version, blob = ledger.version(prefix + path), committed.get(path)
        if any(is_gap(ledger.version(prefix + each)) for each in (path, *fspaths.parents(path))):
            continue
        if version and version.oid and blob != (version.git_mode, version.oid):
            entries[path] = uncommitted.entry_of(path, version, tracked=blob is not None)
        elif version is None and blob:
            entries[path] = Entry(path, None)
        elif not (version and version.is_folder):
            entries.pop(path, None)
    return _Work(list(entries.values()), git, work.skipped, ledger.time)


def _checked_out(look: GitLook, name: str, usual: str = "") -> tuple[str, str]:
    """The commit and the branch of a worktree as another one saw them. `usual` is its branch if that is not known."""
    text = dict(look.info).get(f"worktrees/{name}/HEAD", f"ref: {usual}").strip()
    branch = text.removeprefix("ref: ") if text.startswith("ref:") else ""
    return (look.refs.get(branch, ""), branch) if branch else (text, "")


def _at_the_newest_commit(work: _Work, view: Repo, timeline: Timeline, name: str) -> _Work:
    """The other worktrees' snapshots have its branch too, and may have seen commits that its own did not."""
    git, known_at = work.git, work.time
    head, branch = git.head, git.branch
    for chain in every_chain(timeline.private):
        (ledger := Ledger(chain.store)).load(chain.tip())
        tip, its_branch = _checked_out(ledger.git, name, git.branch)
        if chain.worktree == timeline.chain.worktree or tip in ("", head) or missing_from(view, [tip]):
            continue
        has_grown = its_branch == branch and not (head and _has_more(view, head, tip))
        is_in_use = its_branch and its_branch == ledger.git.branch  # so the worktree had left it
        if not is_in_use and (has_grown or (ledger.time > known_at and _has_more(view, tip, head))):
            head, branch, known_at = tip, its_branch, max(known_at, ledger.time)
    if head == git.head:
        return work

    old, new = (
        gitstatus.tree_entries(view, each, ["."]) if each and not missing_from(view, [each]) else {}
        for each in (git.head, head)
    )
    changed = {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
    files, outdated = [], []
    for entry in work.files:
        if entry.path not in changed:
            files.append(entry)
        elif entry.is_stored and entry.blob != new.get(entry.path):
            files.append(entry._replace(tracked=entry.path in new))
            outdated.append(entry.path)
    indexed = {path: entry for path, entry in git.indexed.items() if path not in changed}
    git = git._replace(head=head, branch=branch, indexed=indexed, operation=(), outdated=tuple(outdated))
    return work._replace(files=files, git=git)


def _has_more(store: Repo, commit: str, other: str) -> bool:
    span = [commit, *([f"^{other}"] if other else [])]
    return bool(_git.lines(store, "rev-list", "-1", "--ignore-missing", *span))


def _is_still_there(link: Version, path: str) -> bool:
    """Then it is that of a new worktree in the same place."""
    return os.path.lexists(path) and os.lstat(path).st_mtime_ns == link.mtime


def _saved_since(here: Workspace, timeline: Timeline, txid: str) -> _Saved:
    """Only a transaction counts that a bare `restore` would bring back."""
    saved, private = _Saved(set(), set()), timeline.private
    with Catalog(here, [private]) as catalog:
        for each in catalog.since(txid):
            is_spent = each.state != "RESTORABLE" or marks.has(private, "not-run", each.txid)
            if is_spent or each.partial or not all(part.root for part in each.parts):
                continue
            for part in each.parts:
                git = part.manifest.git or GitState()
                saved.paths.update(fspaths.absolute(entry.path, part.root or "") for entry in part.manifest.files)
                saved.commits.update(ref.oid for ref in git.refs)
    return saved


def _tips(repo: Repo) -> list[str]:
    refs = _git.refs(repo, "refs/heads", "refs/tags", "refs/remotes")
    return [*refs.values(), *(oid for oid, _ in _git.stashes(repo))]


def _has_own_commits(repo: Repo, head: str, saved: set[str]) -> bool:
    """The HEAD that git still has for a deleted folder does not count, since it goes with the next `prune`."""
    if not head or head in saved:
        return False
    if missing_from(repo, [head]):
        return True
    listed = "\0".join(_git.records(repo, "worktree", "list", "--porcelain", "-z")).split("\0\0")
    fields = (field for each in listed if "\0prunable" not in each for field in each.split("\0"))
    heads = [field.removeprefix("HEAD ") for field in fields if field.startswith("HEAD ")]
    span = [head, *(f"^{oid}" for oid in (*_tips(repo), *heads, *saved) if oid.strip("0"))]
    return bool(_git.lines(repo, "rev-list", "-1", "--ignore-missing", "--stdin", stdin=span))


def _has_own_files(repo: Repo, timeline: Timeline, work: _Work, saved: _Saved) -> bool:
    """They may have been committed since the snapshot, and a file such as `.env` may be a copy of another's."""
    root = timeline.workspace.root
    versions = {(entry.path, entry.oid) for entry in work.files if entry.is_stored}
    versions.update(work.git.staged_blobs)
    versions = {(path, oid) for path, oid in versions if fspaths.absolute(path, root) not in saved.paths}
    if not versions:
        return False
    committed = _committed_since(repo, work.git.head)
    folders = dict.fromkeys((root, places.folder_of(timeline.private), repo.root))

    def is_on_disk(path: str, oid: str) -> bool:
        found = (capture.current(fspaths.absolute(path, folder), repo.object_format) for folder in folders)
        return any(entry and entry.oid == oid for entry in found)

    return any(oid not in committed and not is_on_disk(path, oid) for path, oid in versions)


def _committed_since(repo: Repo, head: str) -> set[str]:
    span = [*_tips(repo), *([f"^{head}"] if head else [])]
    query = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
    return set(_git.lines(repo, *query, f"--max-count={_LOOK_BACK}", stdin=span))


def _state_of(git: GitState, root: str, private: Repo, txid: str) -> GitState:
    """Of all that the worktrees share, only its branch is its own."""
    section = f"branch.{_git.short(git.branch)}."
    return git._replace(
        refs=(Ref(git.branch, git.head),) if git.branch and git.head else (),
        stashes=(),
        keeps=(*filter(None, [git.head]), *git.keeps),
        config=tuple((key, value) for key, value in git.config if git.branch and key.startswith(section)),
        info=(),
        worktree=fspaths.tilde(fspaths.relative(root, places.folder_of(private))),
        token=txid,
    )


def _keep_commits(head: str, repo: Repo, writer: Writer) -> None:
    """The repository keeps them, unless they may have a secret."""
    rules, live = Rules(repo, writer.workspace.settings), stateprivacy.live_tips(repo)
    with Reader(repo) as reader:
        is_private = stateprivacy.are_private([head], rules, reader, Search(), live)
    draft = writer.private_draft(repo, live) if is_private else writer.draft(repo)
    draft.keep((head,))


def _write(
    here: Workspace, timeline: Timeline, held: Reader, work: _Work, name: str, culprit: Caller, loses_commits: bool
) -> str:
    """It goes to the private store, since git can no longer say which of the files it ignored."""
    root, private = timeline.workspace.root, timeline.private
    absent = set(missing_from(held.store, {entry.oid for entry in work.files if entry.is_stored}))
    skipped = [*work.skipped, *(f"{entry.path} went with it" for entry in work.files if entry.oid in absent)]
    files = [entry for entry in work.files if entry.oid not in absent]
    files, shortfall = fitting(
        files, here, private, Budget(here.settings.max_size, reason="that is over guard.maxSize")
    )
    skipped += filter(None, [shortfall])

    origin = culprit if culprit.directory else culprit._replace(directory=fspaths.tilde(root))
    targets = tuple(entry.path for entry in files if entry.is_stored)[:200]
    with marks.new_id(private, here.repo) as txid, ExitStack() as stack:
        template = Manifest(txid, "recovered", int(time.time()), CODE, origin, fspaths.tilde(root), name, targets)
        writer = Writer(here, private, template._replace(partial=bool(skipped), skipped=tuple(skipped)), stack)
        draft = writer.draft(private)
        writer.expect(draft, files)
        saving.add_files(draft, files, held)
        saving.add_state(draft, _state_of(work.git._replace(seen=work.time // 1000), root, private, txid), held)
        # The private store has no copy of commits that were over its budget.
        if loses_commits and here.repo and not draft.reader.has(work.git.head):
            _keep_commits(work.git.head, here.repo, writer)
        writer.commit()
    with suppress(OSError):
        auditlog.record(private, "recover", origin, code=CODE, txid=txid, paths=[fspaths.tilde(root)])
    return txid
