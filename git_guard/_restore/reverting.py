"""Carrying out a reversal. All that it replaces is in the newest snapshot already."""

import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from difflib import SequenceMatcher

from .. import _git
from .._base import fs, fspaths, progress
from .._base.errors import GuardError, cause
from .._base.request import Caller
from .._base.text import shell_word, some
from .._git import Repo
from .._store import capture, lfs
from .._store.loss import Discard, Loss
from .._store.manifest import Stash
from .._store.objects import Damaged, copied, lacking, missing_from, update_refs
from .._store.pack import new_pack
from .._store.save import save
from .._store.snapshots import Stashes
from .._store.versions import Version
from .._timeline import borrowing, gitlook
from .._workspace.gitstatus import GITLINK
from . import gitrestore, linking, rebuilding
from .gitplan import is_to_be_made
from .placing import Placer, create_file
from .rebuilding import Source
from .restore import DISPLACED
from .reversal import Reversal


def check(reversal: Reversal, dry_run: bool) -> None:
    """Raise if it could not be carried out to its end, with nothing changed but a repository to fetch into."""
    chain, workspace = reversal.timeline.chain, reversal.timeline.workspace
    files = (*reversal.files.items(), *reversal.operation.items())
    stored = ((path, new) for path, new in files if new and new.oid and new.oid not in reversal.made)
    gone = [path for path, new in stored if not borrowing.is_available(chain, new)]
    named = {oid: name for oid, name in _objects(reversal).items() if oid not in reversal.made}
    gone += [named[oid] for oid in missing_from(chain.store, named)]
    if gone and not workspace.repo and not chain.worktree:
        raise _without_repository(reversal, some(gone, 20), dry_run)
    if gone:
        raise GuardError(
            f"nothing was changed, because the repository no longer has what this needs: {some(gone, 20)}",
            "the timeline borrows what a remote has; `git fetch` or `git lfs fetch` may bring it back",
        )
    for folder in sorted({path.rpartition("/")[0] for path in reversal.files}):
        if _is_closed(whole := os.path.normpath(os.path.join(workspace.root, folder))):
            raise GuardError(f"{whole} is not writable, so nothing was changed")
    repo = workspace.repo
    if repo and reversal.changes_git:
        if not os.access(repo.git_dir, os.W_OK):
            raise GuardError(
                f"{repo.git_dir} is not writable, so nothing was changed", "if this is a sandbox, run this outside it"
            )
        locks = [os.path.join(repo.git_dir, name + ".lock") for name in ("index", "HEAD")]
        locks += [os.path.join(repo.common_dir, name + ".lock") for name in reversal.refs if name != "HEAD"]
        if held := next(filter(os.path.exists, locks), None):
            raise GuardError(f"nothing was changed, because another git command holds {held}", "try again after it")
    elif reversal.changes_git and chain.worktree:
        raise GuardError(f"{workspace.root} is no longer a linked worktree", "`git guard undo` brings its files back")


def _without_repository(reversal: Reversal, gone: str, dry_run: bool) -> GuardError:
    """A fetch needs a repository with its remotes. If this is to bring one back, it is made now, and left empty."""
    timeline, head = reversal.timeline, reversal.refs.get("HEAD")
    root, was = timeline.workspace.root, gitlook.as_state(timeline.ledger.git)
    message = f"nothing was changed, because this needs what went with the repository: {gone}"
    if not any(key.startswith("remote.") and key.endswith(".url") for key, _ in was.config):
        return GuardError(message, "no remote is known that may have it")
    if not head:
        removal = next((step for step in timeline.chain.newest_first() if step.removes_repository), None)
        hints = [f"`git guard undo {removal.id}` brings the repository back first"] if removal else []
        return GuardError(message, *hints)
    if dry_run:
        return GuardError(message, "without `--dry-run`, this makes the repository again, for `git fetch` to fill")
    repo = rebuilding.init(root, was, Source(timeline.chain.reader, timeline.private))
    if head.startswith("refs/"):
        gitrestore.set_head(repo, head, "git-guard: rebuild")
    return GuardError(
        f"only an empty repository was made again, because this needs what a remote has: {gone}",
        f"run `git -C {shell_word(root)} fetch --all`, and then this again",
    )


def _is_closed(folder: str) -> bool:
    """Is it a folder that we can neither write in, nor open up by changing its mode?"""
    with suppress(OSError):
        info = os.lstat(folder)
        if stat.S_ISDIR(info.st_mode) and not os.access(folder, os.W_OK | os.X_OK):
            return info.st_mode & stat.S_IRWXU == stat.S_IRWXU or info.st_uid != os.geteuid()
    return False


def _objects(reversal: Reversal) -> dict[str, str]:
    """The objects that git's state is to name, and what names each."""
    without_content = ("skip-worktree", "intent-to-add")
    entries = ((path, entry) for path, entry in reversal.indexed.items() if entry and entry.flag not in without_content)
    named = {oid: f"{path} (staged)" for path, entry in entries for _, mode, oid in entry.stages if mode != GITLINK}
    named |= {new: name for name, new in reversal.refs.items() if new and not new.startswith("refs/")}
    return named | {stash[0]: stash[1] for stash in reversal.stashes if stash not in reversal.stashes_now}


def keep_commits(reversal: Reversal, origin: Caller) -> str | None:
    """Where commits could not be copied, a transaction keeps those that are about to lose their ref."""
    workspace, now = reversal.timeline.workspace, reversal.refs_now
    refs = {name: new for name, new in reversal.refs.items() if not now.get(name, "refs/").startswith("refs/")}
    stashes = tuple(stash[0] for stash in reversal.stashes_now if stash not in reversal.stashes)
    if not (workspace.repo and reversal.ledger.history and (refs or stashes)):
        return None
    moved = {name: None if name == "HEAD" else new for name, new in refs.items() if name == "HEAD" or "/" in name}
    loss = Loss({}, (Discard(workspace.repo, refs=moved, stashes=stashes),))
    return save(workspace, loss, origin, DISPLACED, kind="displaced").txid


def apply(reversal: Reversal, written: dict[str, Version]) -> None:
    """`written` gets each file as it is put in place."""
    timeline = reversal.timeline
    workspace, root = timeline.workspace, timeline.workspace.root
    with ExitStack() as stack:
        placer = Placer([*filter(None, [workspace.repo]), timeline.chain.store], stack)
        _Files(reversal, placer, root).write(reversal.files, written)
        if reversal.changes_git:
            was = gitlook.as_state(timeline.ledger.git)
            source = Source(timeline.chain.reader, timeline.private, after_fetch=_after_fetch(reversal))
            repo = workspace.repo or rebuilding.init(root, was, source)
            timeline.workspace = workspace._replace(repo=repo)
            _bring_objects(reversal, repo)
            _git_state(reversal, repo)
            _Files(reversal, placer, repo.git_dir).write(reversal.operation, {})
            inner = rebuilding.modules(repo, [each for each in was.modules if is_to_be_made(repo, each)], source)
            reversal.warnings += inner.warnings
            reversal.left_out += inner.left_out
            reversal.warnings += [] if workspace.repo else linking.worktrees(repo, was.info, None)
    if workspace.repo:
        linking.submodules(workspace.repo, [fspaths.absolute(path, root) for path in written if path.endswith("/.git")])


def _after_fetch(reversal: Reversal) -> str:
    """Only a transaction can finish a submodule. Repeating `undo --last` would take back the step before."""
    removals = (step for step in reversal.steps if step.txid and step.removes_repository)
    newest = max(removals, key=lambda step: step.time, default=None)
    return f"`git guard undo {newest.txid}`" if newest else ""


class _Files:
    def __init__(self, reversal: Reversal, placer: Placer, root: str) -> None:
        self.reversal, self.placer, self.root = reversal, placer, root
        self.chain = reversal.timeline.chain
        self.in_workspace = root == reversal.timeline.workspace.root

    def write(self, files: Mapping[str, Version | None], written: dict[str, Version]) -> None:
        """Removals come first and deepest first; a folder's mode comes last, since it may forbid all else."""
        now = self.reversal.ledger.version if self.in_workspace else self.reversal.operation_now.get
        paths, modes = sorted(files), {}
        folders = {path.rpartition("/")[0] for path in paths}
        self.placer.real_folder(self.root, self.root)
        try:
            for path in sorted({*paths, *folders, *(above for each in folders for above in fspaths.parents(each))}):
                was = now(path) if path else Version(os.stat(self.root).st_mode)
                if was and was.is_folder and was.mode & stat.S_IRWXU != stat.S_IRWXU:
                    with suppress(PermissionError):  # it is someone else's, and may be open enough
                        os.chmod(self._path(path), was.mode | stat.S_IRWXU)
                        modes[path] = was.mode
            for path in reversed(paths):
                was, new = now(path), files[path]
                if was and (new is None or was.is_folder != new.is_folder):
                    self._unless_changed(path, was)
                    (os.rmdir if was.is_folder else self.placer.remove)(self._path(path))
                    self.placer.devices.pop(self._path(path), None)
                    modes.pop(path, None)
            wanted = [(path, new, now(path)) for path in paths if (new := files[path])]
            fresh = [(path, new, was) for path, new, was in wanted if new.oid and not self._only_mode(path, was, new)]
            self.chain.reader.expect(
                new.oid for _, new, _ in fresh if new.hold != "lfs" and new.oid not in self.reversal.made
            )
            advance = progress.counter("Restoring", sum(new.size for _, new, _ in fresh))
            for path, new, was in wanted:
                if new.is_folder:
                    self.placer.real_folder(self._path(path), self.root, stat.S_IMODE(new.mode) | stat.S_IRWXU)
                    modes[path], written[path] = new.mode, new
                elif self._only_mode(path, was, new):
                    os.chmod(self._path(path), stat.S_IMODE(new.mode))
                else:
                    written[path] = self._put(path, new, was if was and was.oid else None)
                    advance(new.size)
        except (OSError, Damaged) as error:
            raise GuardError(f"stopped at {path}: {cause(error)}") from None
        finally:
            for folder in sorted(modes, reverse=True):
                with suppress(OSError):
                    os.chmod(self._path(folder), stat.S_IMODE(modes[folder]))

    def _path(self, path: str) -> str:
        return self.root + os.sep + path.replace("/", os.sep)

    def _unless_changed(self, path: str, was: Version | None) -> None:
        """What has been written since the snapshot, a moment ago, is in none."""
        whole = self._path(path)
        self.placer.real_folder(whole[: whole.rindex(os.sep)], self.root)
        with suppress(FileNotFoundError):
            info = os.lstat(whole)
            if self.in_workspace and not (
                was and (was.is_folder or (was.size, was.mtime) == (info.st_size, info.st_mtime_ns))
            ):
                raise GuardError(f"stopped at {path}, which something else has just written")

    def _put(self, path: str, new: Version, was: Version | None) -> Version:
        """The file gets the present time, so that build tools see that it has changed."""
        whole, made = self._path(path), self.reversal.made
        chunks: Iterable[bytes] = [made[new.oid]] if new.oid in made else borrowing.chunks(self.chain, new)
        draft = self.placer.draft_for(whole, self.root)
        try:
            if stat.S_ISLNK(new.mode):
                os.symlink(b"".join(chunks), draft)
                mtime = os.lstat(draft).st_mtime_ns
            else:
                mtime = create_file(draft, chunks)
                os.chmod(draft, stat.S_IMODE(new.mode))
            self._unless_changed(path, was)
            self.placer.place(draft, whole)
        except BaseException:
            fs.remove(draft)
            raise
        return Version(new.mode, new.oid, new.size, mtime, new.hold)

    def _only_mode(self, path: str, was: Version | None, new: Version) -> bool:
        return bool(was and was.content == new.content and stat.S_ISREG(new.mode)) and path not in self.reversal.renewed


def _bring_objects(reversal: Reversal, repo: Repo) -> None:
    """The user's `git gc` may have pruned what only the guard still has."""
    store, named = reversal.timeline.chain.store, _objects(reversal)
    for path, version in reversal.operation.items():
        if version and version.oid and path.endswith(capture.NAMING_COMMITS):
            text = borrowing.content(reversal.timeline.chain, version)
            named |= dict.fromkeys(capture.ids_in(text, len(version.oid)), path)
    absent = missing_from(repo, named)
    with new_pack(repo) as pack:
        for oid in reversal.made.keys() & absent:
            pack.add("blob", reversal.made[oid])
        with pack.installed(), copied(store, repo, lacking(store, repo, set(absent) - pack.known)):
            lfs.give_back(reversal.timeline.private, repo, named)


def _git_state(reversal: Reversal, repo: Repo) -> None:
    reason, refs, now = "git-guard: take back", dict(reversal.refs), reversal.refs_now
    intended = {p: new.stages[0][1] for p, new in reversal.indexed.items() if new and new.flag == "intent-to-add"}
    entries = {p: None if p in intended else new for p, new in reversal.indexed.items()}
    gitrestore.write_index(repo, entries)
    gitrestore.intend_to_add(repo, intended)
    for flag in ("skip-worktree", "assume-unchanged"):
        gitrestore.set_flag(repo, flag, [path for path, new in reversal.indexed.items() if new and new.flag == flag])

    head, nothing = refs.pop("HEAD", None), repo.no_object
    # A branch that is deleted may be in the way of one that is made, as `a` is of `a/b`.
    update_refs(repo, *(f"delete {name} {now[name]}" for name, new in refs.items() if not new), reason=reason)
    update_refs(repo, *(f"update {n} {new} {now.get(n, nothing)}" for n, new in refs.items() if new), reason=reason)
    _follow_renames(repo, refs, now)
    if head:
        gitrestore.set_head(repo, head, reason)
    if reversal.stashes != reversal.stashes_now:
        _stashes(repo, reversal.stashes_now, reversal.stashes)


def _follow_renames(repo: Repo, refs: Mapping[str, str | None], now: Mapping[str, str]) -> None:
    """A branch that gets its old name back takes its upstream and other settings with it."""
    branches = {name: new for name, new in refs.items() if name.startswith("refs/heads/")}
    gone, made = [name for name, new in branches.items() if not new], [name for name in branches if name not in now]
    if len(gone) == len(made) == 1 and now[gone[0]] == branches[made[0]]:
        old, new = (f"branch.{name.removeprefix('refs/heads/')}" for name in (*gone, *made))
        if not _git.git(repo, "config", "--local", "--get", f"{new}.remote", ok=(0, 1)):
            _git.git(repo, "config", "--local", "--rename-section", old, new, ok=(0, 128), locks=True)


def _stashes(repo: Repo, listed: Stashes, wanted: Stashes) -> None:
    """Only those that differ are touched, since the others may be another worktree's."""
    edits = [each for each in SequenceMatcher(None, listed, wanted, autojunk=False).get_opcodes() if each[0] != "equal"]
    for position in (number for _, start, end, _, _ in edits for number in range(start, end)):
        _drop_stash(repo, listed[position], depth=len(listed) - position)
    gitrestore.store_stashes(repo, [Stash(*wanted[n], n) for _, _, _, start, end in edits for n in range(start, end)])


def _drop_stash(repo: Repo, stash: tuple[str, str], depth: int) -> None:
    """All worktrees share the list, so it may have changed since the snapshot, and may even change right now."""
    listed = _git.stashes(repo)
    positions = [number for number, each in enumerate(listed) if each == stash]
    if positions:
        position = len(listed) - depth if len(listed) - depth in positions else positions[0]
        said = os.fsdecode(_git.git(repo, "stash", "drop", f"stash@{{{position}}}", locks=True))
        if (dropped := said.rpartition("(")[2].strip(")\n")) != stash[0]:
            gitrestore.store_stashes(repo, [Stash(dropped, dict(listed).get(dropped, ""), position)])
            _drop_stash(repo, stash, depth)
