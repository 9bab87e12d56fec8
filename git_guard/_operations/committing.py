"""Committing only some steps' changes, on HEAD: `commit`. No file of the workspace is written."""

import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import _git, _secrets
from .._base import fs, fspaths
from .._base.errors import GuardError
from .._base.request import Request
from .._base.text import one_line, printable, some
from .._git import Repo
from .._reach.choosing import Selection
from .._review import picking, reading
from .._review.contents import Contents, NotText
from .._review.picking import DoesNotApply
from .._review.tracks import Track, Tracks
from .._store import locks
from .._store.snapshots import Snapshot, is_id
from .._store.versions import Version, same
from .._timeline import lines, steps, turns
from .._workspace import Workspace, gitstatus
from .._workspace.gitstatus import GITLINK, Blob
from . import finding, operation
from .screening import Screen

# It is given git's arguments and what to add to its environment, and returns git's exit status.
Launch = Callable[[list[str], Mapping[str, str]], int]
Files = dict[str, Version | None]


class Prepared(NamedTuple):
    repo: Repo
    head: str  # empty before the first commit
    steps: list[Snapshot]  # oldest first
    files: Files  # those that differ from HEAD's, as they would be checked out
    before: Mapping[str, Blob]  # as HEAD has them
    staged: Files  # for those where something else is staged: that, with these changes
    contents: Contents
    credentials: list[str]  # the files to which it adds one
    warnings: list[str]


class Committed(NamedTuple):
    prepared: Prepared
    commit: str | None  # None after a dry run
    message: str


@operation
def commit(request: Request, selection: Selection, message: str | None, dry_run: bool, launch: Launch) -> Committed:
    """With no `message`, the editor is opened on a draft. No lock is held while git runs."""
    prepared = prepare(request, finding.workspace(request), selection)
    text = _draft(prepared.steps) if message is None else message
    if dry_run:
        return Committed(prepared, None, text)
    repo = prepared.repo
    with locks.scratch(repo) as folder, prepared.contents.chain:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        with suppress(FileNotFoundError):  # a copy knows which files are unchanged
            shutil.copy2(os.path.join(repo.git_dir, "index"), env["GIT_INDEX_FILE"])
        start = ("--reset", prepared.head) if prepared.head else ("--empty",)
        _git.git(
            repo, "-c", "core.splitIndex=false", "read-tree", "--no-recurse-submodules", *start, env=env, locks=True
        )
        blobs = dict(_blobs(prepared, prepared.files))
        _stage(repo, blobs.items(), env)
        fs.write_whole(draft := os.path.join(folder, "message"), os.fsencode(text))
        if (_git.resolve(repo, "HEAD") or "") != prepared.head:
            raise GuardError("nothing was committed, because HEAD has just moved", "run this again")
        editing = ["--edit", "--cleanup=scissors"] if message is None else []
        if launch(["-C", repo.root, "commit", "--file", draft, *editing], env):
            raise GuardError("nothing was committed, because `git commit` failed")
        made = _git.resolve(repo, "HEAD") or ""
        _update_index(prepared, blobs, made)
    return Committed(prepared, made, _git.git(repo, "log", "-1", "--format=%B", made).decode(errors="replace").strip())


def prepare(request: Request, here: Workspace, selection: Selection) -> Prepared:
    repo = _ready(here)
    if wrong := next((id for id in selection.ids if not is_id(id)), None):
        raise steps.unknown(wrong)
    chain, _ = finding.chain_to_read(request, here)
    picks = finding.chosen(request, here, selection).picks
    chosen = next((pick.steps for pick in picks if pick.workspace.root == here.root), [])
    warnings = [f"the changes in {fspaths.tilde(w.root)} are left out" for w, _ in picks if w.root != here.root]
    ids, head = {step.id for step in chosen}, _git.resolve(repo, "HEAD") or ""
    with chain:
        memory, contents = reading.Memory(), Contents(chain)
        every = Tracks(chain, repo, reading.line_of(chain, memory), memory.known).every
        tracks = [(track, track.since(lambda change: picking.is_among(ids, change))) for track in every]
        names = {name for _, its in tracks if its.events for name in its.names}
        tree = gitstatus.tree_entries(repo, head, sorted(names)) if head else {}
        index = gitstatus.index_entries(repo, sorted(names))
        left_out = _not_for_git(repo, names, tree, warnings)
        files: Files = {}
        staged: Files = {}
        credentials, screen = [], Screen(here.root, here.settings.private)
        for track, its in (pair for pair in tracks if pair[1].events):
            blob, entry = tree.get(its.first_path), index.get(its.first_path, {}).get(0)
            if its.first_path in left_out and its.path in left_out:
                continue
            old = _checked_out(repo, its, blob, contents)
            for path, new in _changes(old, track, its, ids, contents).items():
                if path not in left_out and (new or not files.get(path)):
                    files[path] = new
                    if new and (_adds_a_credential(old, new, contents) or screen.is_credential_file(path)):
                        credentials.append(path)
                    if new and path in credentials[-1:] and _adds_a_credential(old, new, contents, its.version):
                        raise GuardError(
                            f"nothing was committed, because that would add a credential that {path} no longer has",
                            "name the step that took it out too",
                        )
            if entry and entry != blob and not _has_the_changes(entry, its, ids):
                try:
                    staged |= _changes(_checked_out(repo, its, entry, contents), track, its, ids, contents)
                except GuardError:
                    warnings.append(f"what is staged of {its.first_path} stays as it is, without these changes")
    if not files:
        why = "; ".join(warnings) or "their changes are committed already, or have been taken back"
        raise GuardError(f"there is nothing to commit: {why}")
    if credentials:
        warnings.append(f"this commits a credential, or a file for them: {some(credentials)}")
    return Prepared(
        repo, head, chosen[::-1], dict(sorted(files.items())), tree, staged, contents, credentials, warnings
    )


def _has_the_changes(entry: Blob, track: Track, ids: Collection[str]) -> bool:
    """Was it staged after the last of them?"""
    last = max(each.number for each in track.changes if picking.is_among(ids, each))
    later = (each.version for each in track.changes if each.number >= last and each.path == track.first_path)
    return any(version and version.oid == entry.oid for version in later)


def _ready(here: Workspace) -> Repo:
    if here.repo is None or here.repo.bare:
        raise GuardError("there is no repository with a worktree here", "`git init` makes one")
    under_way = {"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"}
    if any(os.path.exists(os.path.join(here.repo.git_dir, name)) for name in under_way):
        raise GuardError("a merge, a rebase or the like is under way", "finish it first; `git status` shows how")
    return here.repo


def _not_for_git(repo: Repo, names: Collection[str], tree: Mapping[str, Blob], warnings: list[str]) -> set[str]:
    folders = {each for each in fspaths.all_parents(names) if os.path.lexists(os.path.join(repo.root, each, ".git"))}
    nested = {name for name in names if not folders.isdisjoint(fspaths.parents(name))}
    ignored = gitstatus.ignored(repo, set(names) - nested).difference(tree)
    if ignored:
        warnings.append(f"left out, as git ignores them: {some(sorted(ignored))}")
    if nested:
        warnings.append(f"left out, as they are in another repository: {some(sorted(nested))}")
    return ignored | nested


def _checked_out(repo: Repo, track: Track, blob: Blob | None, contents: Contents) -> Version | None:
    """A blob as the workspace would have it, with its line ends and filters."""
    first = track.first
    if blob is None or blob.mode == GITLINK:
        return None
    mode = first.mode if first and first.git_mode == blob.mode else blob.mode | (0o777 * stat.S_ISLNK(blob.mode))
    if first and first.oid == blob.oid:
        return first._replace(mode=mode)
    form = ["blob"] if stat.S_ISLNK(mode) else ["--filters", f"--path={track.first_path}"]
    data = _git.git(repo, "cat-file", *form, blob.oid)
    with suppress(NotText):
        if b"\r\n" not in data and b"\r\n" in contents.text(first):  # git may take those off on the way in
            with_crlf = data.replace(b"\n", b"\r\n")
            data = with_crlf if _hashed(repo, track.first_path, with_crlf) == blob.oid else data
    version = contents.make(mode, data)
    return first._replace(mode=mode) if first and first.oid == version.oid else version


def _changes(old: Version | None, track: Track, its: Track, ids: Collection[str], contents: Contents) -> Files:
    try:
        path, new = picking.onto(old, track, ids, contents)
    except DoesNotApply as error:
        raise _depends(error) from None
    if path != its.first_path:
        return ({its.first_path: None} if old else {}) | ({path: new} if new else {})
    is_same = same(old, new) or (old and new and (old.content, old.git_mode) == (new.content, new.git_mode))
    return {} if is_same else {path: new}


def _depends(error: DoesNotApply) -> GuardError:
    start = f"nothing was committed, because the changes to {error.path} do not apply to HEAD"
    if not error.steps:
        return GuardError(f"{start}: they build on work that is older than the timeline", "commit that first")
    named = []
    for step in error.steps[:3]:
        caller = step.caller
        whose = f'prompt {turns.id_of(caller)}, "{one_line(caller.prompt, 50)}"' if caller.turn else caller.command
        named.append(f"step {step.id} ({one_line(whose, 80) or 'your own work'})")
    ids = " ".join(step.id for step in error.steps[:10])
    return GuardError(f"{start}: they depend on {', '.join(named)}", f"commit that first, or add `{ids}` to the ids")


def _adds_a_credential(old: Version | None, new: Version, contents: Contents, but: Version | None = None) -> bool:
    with suppress(NotText):
        had = {*lines.split(contents.text(old)), *lines.split(contents.text(but))}
        added = (line for line in lines.split(contents.text(new)) if line not in had)
        return _secrets.has_credential(os.fsdecode(b"".join(added)))
    return False


def _draft(chosen: Sequence[Snapshot]) -> str:
    """The first prompt gives the subject. Steps with no prompt are named by what they did."""
    texts = dict.fromkeys(step.caller.prompt or step.caller.description or step.caller.command for step in chosen)
    paragraphs = [printable(text, keep="\n\t") for text in texts if text] or ["Commit an agent's work"]
    subject = one_line(paragraphs[0].partition("\n")[0], 72)
    return "\n\n".join((subject, *(paragraphs[1:] if subject == paragraphs[0] else paragraphs))) + "\n"


def _hashed(repo: Repo, path: str, data: bytes, *options: str) -> str:
    return _git.git(repo, "hash-object", *options, "--stdin", f"--path={path}", stdin=data).decode().strip()


def _blobs(prepared: Prepared, files: Files) -> Iterator[tuple[str, Blob | None]]:
    """Each goes through git's filters. Those that have none are written all at once."""
    repo, contents = prepared.repo, prepared.contents
    names = [path for path, version in files.items() if version and not version.is_link]
    answers = _git.records(repo, "check-attr", "-z", "--stdin", "--all", stdin=names)
    converts = any(_git.lines(repo, "config", "--get", "core.autocrlf", ok=(0, 1)))
    filtered = set(names if converts else answers[::3])
    trusts_modes = _git.lines(repo, "config", "--bool", "core.fileMode", ok=(0, 1)) != ["false"]
    with fs.scratch_folder() as folder:
        plain: dict[str, str] = {}
        for path, version in files.items():
            if version and path not in filtered:
                fs.write_whole(plain.setdefault(path, os.path.join(folder, str(len(plain)))), contents.data(version))
        written = _git.lines(repo, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=plain.values())
    oids = dict(zip(plain, written, strict=True))
    for path, version in files.items():
        if version is None:
            yield path, None
            continue
        mode = version.git_mode
        if not (trusts_modes or version.is_link):
            mode = prepared.before[path].mode if path in prepared.before else 0o100644
        yield path, Blob(mode, oids.get(path) or _hashed(repo, path, contents.data(version), "-w"))


def _stage(repo: Repo, blobs: Iterable[tuple[str, Blob | None]], env: Mapping[str, str] | None = None) -> None:
    ordered = sorted(blobs, key=lambda pair: pair[1] is not None)
    records = (f"{blob.mode:o} {blob.oid}\t{p}" if blob else f"0 {repo.no_object}\t{p}" for p, blob in ordered)
    _git.git(repo, "update-index", "-z", "--index-info", stdin=_git.terminated(records), env=env, locks=True)


def _update_index(prepared: Prepared, blobs: Mapping[str, Blob | None], made: str) -> None:
    """What was staged stays staged, and the commit does not show as staged backwards. A hook may have added to it."""
    repo = prepared.repo
    if prepared.head:
        changed = gitstatus.differing(repo, prepared.head, made)
    else:
        changed = dict(gitstatus.tree_entries(repo, made, list(prepared.files)))
    before = gitstatus.tree_entries(repo, prepared.head, list(changed)) if prepared.head else {}
    index = gitstatus.index_entries(repo, list(changed))
    merged = {path: new for path, new in prepared.staged.items() if path in changed}
    untouched = {p: new for p, new in changed.items() if p not in merged and index.get(p, {}).get(0) == before.get(p)}
    if altered := [path for path, blob in changed.items() if blobs.get(path, False) != blob]:
        prepared.warnings.append(f"a hook has changed what was committed of {some(altered)}; `git show` shows it")
    try:
        _stage(repo, [*untouched.items(), *_blobs(prepared, merged)])
        _git.git(repo, "update-index", "-q", "--refresh", ok=(0, 1), locks=True)
    except GuardError as error:
        prepared.warnings.append(f"the commit is made, but the index is as before ({error}); `git reset` mends that")
