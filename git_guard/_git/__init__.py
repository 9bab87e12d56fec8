"""Running git, and finding repositories."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import NamedTuple

from .._base import deadline, environment, fs, fspaths
from .._base.errors import GuardError
from . import config

# Any other GIT_* variable could aim git at another repository, index or namespace.
_INHERITED = ("GIT_CONFIG_", "GIT_CEILING_", "GIT_DISCOVERY_", "GIT_EXEC_PATH", "GIT_ATTR_NOSYSTEM")
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # stops the fetch in a git that does not know the variable above
    "GIT_GUARD_FALSE": "false",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
_CONFIG = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.fsync=committed,reference,pack-metadata",
    # On macOS, "fsync" would flush the drive for each file. The guard's next `sync_file` does that once for all.
    "core.fsyncMethod=" + ("writeout-only" if sys.platform == "darwin" else "fsync"),
    "core.longpaths=true",
    "core.filesRefLockTimeout=5000",
    "core.packedRefsTimeout=10000",
    "reftable.lockTimeout=5000",
    "log.showSignature=false",
    # These three keep git's memory small while it streams a large file.
    "core.bigFileThreshold=16m",
    "core.packedGitWindowSize=16m",
    "core.packedGitLimit=64m",
)
# Under `safe.bareRepository=explicit` git will not find a bare repository, since its config may come from a stranger.
# Only `rev-parse`, which runs no program, gets this. Unlike `--git-dir`, it keeps git's check of the owner.
_FINDS_BARE = ("-c", "safe.bareRepository=all")
_WHERE = ("rev-parse", "--path-format=absolute")
_NO_WORKTREE = ("must be run in a work tree", "cannot use bare repository")
# Descriptors of our own locks, which a git that outlives a kill is given to hold too. See `start`.
lent_locks: ContextVar[tuple[int, ...]] = ContextVar("lent_locks", default=())


class Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """Git has closed its pipes by now, and is on its way out. With a timeout, Popen would sleep between looks."""
        return super().wait()


class GitError(GuardError):
    """Git failed. The message is git's own."""


class Repo(NamedTuple):
    root: str  # the top of the worktree, or the folder of a bare repository; empty for a store of the guard's own
    git_dir: str
    common_dir: str  # shared by all worktrees
    object_format: str
    bare: bool = False

    @property
    def no_object(self) -> str:
        return "0" * (40 if self.object_format == "sha1" else 64)

    @property
    def is_partial(self) -> bool:
        """In a partial clone, it is normal for an object to be missing."""
        return any(name.endswith(".promisor") for name in fs.listing(os.path.join(self.common_dir, "objects", "pack")))

    @property
    def worktree(self) -> str:
        """Git's name for a linked worktree; empty for the main one."""
        return "" if self.git_dir == self.common_dir else os.path.basename(self.git_dir)


def start(
    where: Repo | str,
    *args: str,
    env: Mapping[str, str] | None = None,
    locks: bool = False,
    quiet: bool = False,
    umask: int = -1,
) -> Process:
    """Start git in a repository or a folder, with its output on pipes.

    A command that `locks` refs or an index runs no hooks. It gets a session of its own, so that it finishes and
    releases its lock even if our whole process group is killed.
    """
    if isinstance(where, str):
        place = ["-C", where]
    elif where.bare:
        place = ["-C", where.root, "--bare", "--git-dir", where.git_dir]
    elif where.root:
        place = ["-C", where.root, "--git-dir", where.git_dir, "--work-tree", where.root]
    else:
        place = ["-C", os.sep, "--git-dir", where.git_dir]  # the command may have removed this process's folder
    unhooked = _without_hooks(where) if locks else []
    inherited = {k: v for k, v in environment.current().items() if not k.startswith("GIT_") or k.startswith(_INHERITED)}
    try:
        return Process(
            ["git", *place, *(word for setting in _CONFIG for word in ("-c", setting)), *unhooked, *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else subprocess.PIPE,
            env={**inherited, **_ENVIRONMENT, **(env or {})},
            start_new_session=locks,
            pass_fds=lent_locks.get() if locks else (),
            umask=umask,
        )
    except FileNotFoundError:
        raise GitError("git is not on PATH", "install git 2.39 or later") from None


def _without_hooks(where: Repo | str) -> list[str]:
    """From git 2.54 on, config can hold hooks too, and each has to be switched off by its name."""
    known = config.known()
    if isinstance(where, Repo) and known.rules_out_hooks(where.git_dir, where.common_dir):
        return []
    try:
        keys = records(where, "config", "-z", "--name-only", "--get-regexp", config.HOOK_KEYS, ok=(0, 1))
    except GitError:  # for the command itself to report
        return []
    known.note_keys(keys)
    hooks = dict.fromkeys(key.removesuffix(".event") for key in keys if key.startswith("hook."))
    return [f"--config-env={hook}.enabled=GIT_GUARD_FALSE" for hook in hooks]


def finish(process: Process, stdin: bytes = b"", ok: Iterable[int] = (0,)) -> bytes:
    """Wait for git within the deadline, and return what it printed."""
    try:
        output, errors = process.communicate(stdin or None, deadline.remaining())
    except BaseException as error:
        process.terminate()  # git removes its lock files on SIGTERM
        if isinstance(error, subprocess.TimeoutExpired):
            raise deadline.expired() from None
        raise
    if process.returncode not in ok:
        lines = os.fsdecode(errors).strip().splitlines() or [f"exit status {process.returncode}"]
        reason = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[-1])
        raise GitError("git: " + reason.removeprefix("fatal: ").removeprefix("error: "))
    return output


def git(
    where: Repo | str,
    *args: str,
    stdin: bytes = b"",
    ok: Iterable[int] = (0,),
    env: Mapping[str, str] | None = None,
    locks: bool = False,
) -> bytes:
    """Run git and return its output."""
    return finish(start(where, *args, env=env, locks=locks), stdin, ok)


def lines(where: Repo | str, *args: str, stdin: Iterable[str] = (), ok: Iterable[int] = (0,)) -> list[str]:
    """Run git with lines in and lines out."""
    output = git(where, *args, stdin=os.fsencode("".join(line + "\n" for line in stdin)), ok=ok)
    return os.fsdecode(output).split("\n")[:-1]


def records(where: Repo | str, *args: str, stdin: Iterable[str] = (), ok: Iterable[int] = (0,)) -> list[str]:
    """Run git with NUL-terminated records in and out."""
    return os.fsdecode(git(where, *args, stdin=terminated(stdin), ok=ok)).split("\0")[:-1]


def terminated(records: Iterable[str]) -> bytes:
    return os.fsencode("".join(record + "\0" for record in records))


def resolve(repo: Repo | str, revision: str) -> str | None:
    """The object that `revision` names, if any."""
    query = ("rev-parse", "--quiet", "--verify", "--end-of-options", revision)
    found = lines(repo, *_FINDS_BARE, *query, ok=(0, 1, 128))
    return found[0] if found and not found[0].startswith("^") else None


def enclosing(path: str) -> str | None:
    """The nearest folder at or above `path` that has a `.git`. No process is started."""
    return next((p for p in (path, *fspaths.parents(path)) if os.path.lexists(os.path.join(p, ".git"))), None)


def nearest(path: str) -> str | None:
    """Like `enclosing`, but a bare repository counts too."""
    for folder in (path, *fspaths.parents(path)):
        if os.path.lexists(os.path.join(folder, ".git")):
            return folder
        is_git_dir = all(os.path.exists(os.path.join(folder, name)) for name in ("HEAD", "objects", "refs"))
        if is_git_dir and ".git" not in folder.split(os.sep):
            return folder
    return None


def folder_of_bare(git_dir: str) -> str:
    """The folder above a bare repository, if its `.git` is or names that repository, and else the repository."""
    above = os.path.dirname(git_dir)
    return above if git_dir_of(above) == git_dir else git_dir


def git_dir_of(folder: str) -> str:
    """Where the `.git` in this folder leads, if there is one."""
    with suppress(OSError), open(os.path.join(folder, ".git"), "rb") as file:
        named = os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip()
        return fspaths.real(os.path.join(folder, named))
    return fspaths.real(os.path.join(folder, ".git"))


def discover(path: str) -> Repo | None:
    """The repository around `path`, which need not exist. Raises if there is one that git refuses to open."""
    top = nearest(fspaths.real(path))
    return open_worktree(top) if top else None


def open_worktree(folder: str, *options: str) -> Repo | None:
    """The worktree that git finds from `folder`, given global options such as `--git-dir`."""
    return opening(folder, *options)()


def worktree_at(folder: str) -> Repo | None:
    """The worktree of the `.git` in this very folder. With none there, git is not asked."""
    return open_worktree(folder) if os.path.lexists(os.path.join(folder, ".git")) else None


def as_cloned(top: str) -> Repo | None:
    """The repository at `top`, if git would find one in its `.git` folder and its config holds no surprise."""
    git_dir = os.path.join(top, ".git")
    with suppress(OSError), open(os.path.join(git_dir, "HEAD"), "rb", buffering=0) as file:
        is_whole = all(os.access(os.path.join(git_dir, name, "."), os.X_OK) for name in ("objects", "refs"))
        is_here = not any(map(fs.is_link, (git_dir, file.name))) and not os.path.lexists(git_dir + "/commondir")
        if is_whole and is_here and file.read(10) == b"ref: refs/":
            return Repo(top, git_dir, git_dir, "sha1")
    return None


def unopened(top: str) -> Repo:
    """Where the repository at `top` lies by its files alone, for when git cannot say. Its format is a guess."""
    git_dir = common_dir = git_dir_of(top) if os.path.lexists(os.path.join(top, ".git")) else top
    with suppress(OSError), open(os.path.join(git_dir, "commondir"), "rb") as file:
        common_dir = fspaths.real(os.path.join(git_dir, os.fsdecode(file.read(4096)).strip()))
    return Repo(top, git_dir, common_dir, "sha1", bare=git_dir == top)


def opening(folder: str, *options: str) -> Callable[[], Repo | None]:
    """Start `open_worktree`, and return the function that waits for it."""
    places = ("--git-dir", "--git-common-dir", "--show-toplevel")
    process = start(folder, *options, *_WHERE, "--show-object-format", *places)

    def wait() -> Repo | None:
        try:
            object_format, *folders = os.fsdecode(finish(process)).split("\n")[:-1]
        except GitError as error:
            if "not a git repository" in str(error):
                return None
            if not any(words in str(error) for words in _NO_WORKTREE):
                raise
            return _without_worktree(folder, options)
        if len(folders) != len(places):  # a newline in a folder's name
            folders = [os.fsdecode(git(folder, *options, *_WHERE, place)[:-1]) for place in places]
        git_dir, common_dir, root = map(fspaths.real, folders)
        return Repo(root, git_dir, common_dir, object_format)

    return wait


def _without_worktree(folder: str, options: tuple[str, ...]) -> Repo | None:
    """A bare repository, or a checkout whose config only says that it is one.

    A worktree that the config of a bare repository names is never opened, since reading it could run that config's
    filters.
    """
    ask = (*_FINDS_BARE, *options, *_WHERE)
    answer = git(folder, *ask, "--is-bare-repository", "--show-object-format", "--git-common-dir")
    is_bare, object_format, common_dir = os.fsdecode(answer[:-1]).split("\n", 2)
    if is_bare != "true":
        return None
    common_dir = fspaths.real(common_dir)
    if top := enclosing(folder):
        git_dir = fspaths.real(os.fsdecode(git(folder, *ask, "--git-dir")[:-1]))
        if git_dir_of(top) == git_dir and _has_had_checkout(git_dir):
            return Repo(top, git_dir, common_dir, object_format)
    return Repo(folder_of_bare(common_dir), common_dir, common_dir, object_format, True)


def _has_had_checkout(git_dir: str) -> bool:
    """One that was made bare has no index. Before the first `git add`, only a key that `git init` writes tells."""
    if os.path.exists(os.path.join(git_dir, "index")):
        return True
    if os.path.exists(os.path.join(git_dir, "worktrees")):
        return False
    with suppress(OSError), open(os.path.join(git_dir, "config"), "rb") as file:
        return b"logallrefupdates" in file.read().lower()
    return False


def refs(repo: Repo, *prefixes: str) -> dict[str, str]:
    """The refs under these prefixes, and the objects that they name."""
    listing = lines(repo, "for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return {name: oid for name, _, oid in (line.partition(" ") for line in listing)}


def head_ref(repo: Repo) -> str | None:
    """The branch that HEAD is on, in full; None if it is detached."""
    return next(iter(lines(repo, "symbolic-ref", "--quiet", "HEAD", ok=(0, 1))), None)


def branches_elsewhere(repo: Repo, own: str | None) -> set[str]:
    """The branches that other worktrees have checked out, or are rebasing. `own` is the one that HEAD is on."""
    linked = os.path.join(repo.common_dir, "worktrees")
    if not (names := fs.listing(linked)):
        return set()
    found = {each[7:] for each in records(repo, "worktree", "list", "--porcelain", "-z") if each.startswith("branch ")}
    others = {repo.common_dir, *(os.path.join(linked, name) for name in names)} - {repo.git_dir}
    found.update(filter(None, map(being_rebased, others)))
    return found if repo.bare else found - {own}


def being_rebased(git_dir: str) -> str | None:
    """The branch that a worktree's rebase will move when it ends. It fails if that has moved meanwhile."""
    for kind in ("rebase-merge", "rebase-apply"):
        with suppress(OSError), open(os.path.join(git_dir, kind, "head-name"), "rb") as file:
            return os.fsdecode(file.read().strip())
    return None


def short(ref: str) -> str:
    return ref.split("/", 1 if ref.startswith("refs/notes/") else 2)[-1]


def stashes(repo: Repo) -> list[tuple[str, str]]:
    """The commit and message of each stash, newest first."""
    listing = lines(repo, "log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--", ok=(0, 128))
    return [(oid, message) for oid, _, message in (line.partition(" ") for line in listing)]
