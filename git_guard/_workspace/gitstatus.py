"""What a worktree holds that its commits do not. Nothing here writes or locks the index."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from .. import _git
from .._git import GitError, Repo
from . import gitnames

GITLINK = 0o160000

# The user's config may tell git to trust a file's size and mtime alone.
DISTRUST = ("-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.untrackedCache=false")


class Blob(NamedTuple):
    mode: int
    oid: str


class Uncommitted(NamedTuple):
    """A tracked path that differs between HEAD, the index and the worktree."""

    head: Blob | None
    stages: dict[int, Blob]  # its index entries; empty if it is removed or only intended to be added
    staged: bool
    unstaged: bool
    intended: bool = False  # `git add -N`

    @property
    def is_submodule(self) -> bool:
        return any(blob and blob.mode == GITLINK for blob in (self.head, *self.stages.values()))


class Status(NamedTuple):
    head: str | None  # None before the first commit
    branch: str | None  # a full ref name; None when detached
    changes: dict[str, Uncommitted]
    untracked: list[str]  # a nested repository ends in `/`
    ignored: list[str]  # a folder that is ignored as a whole ends in `/`


def _blob(mode: str, oid: str) -> Blob | None:
    return Blob(int(mode, 8), oid) if int(mode, 8) else None


def read(repo: Repo, tracked_only: bool = False) -> Status:
    return start(repo, tracked_only)()


def start(repo: Repo, tracked_only: bool = False) -> Callable[[], Status]:
    """Start `git status`, and return the function that waits for it."""
    if repo.bare:
        return lambda: Status(_git.resolve(repo, "HEAD"), _git.head_ref(repo), {}, [], [])
    options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
    everything = ("--ignored=matching", "--untracked-files=all", "--ignore-submodules=none")
    scope = ("-uno", "--ignore-submodules") if tracked_only else everything
    return partial(_finish, _git.start(repo, *DISTRUST, "status", *options, *scope))


def _finish(process: _git.Process) -> Status:
    status = Status(None, None, {}, [], [])
    for record in os.fsdecode(_git.finish(process)).split("\0")[:-1]:
        kind, rest = record[0], record[2:]
        if kind == "?":
            status.untracked.append(rest)
        elif kind == "!":
            status.ignored.append(rest)
        elif kind == "1":
            state, _, head_mode, index_mode, _, head_oid, index_oid, path = rest.split(" ", 7)
            entry = _blob(index_mode, index_oid)
            head, stages = _blob(head_mode, head_oid), {0: entry} if entry else {}
            status.changes[path] = Uncommitted(head, stages, state[0] != ".", state[1] != ".", intended=state[1] == "A")
        elif kind == "u":
            *fields, path = rest.split(" ", 9)
            stages = {n: blob for n in (1, 2, 3) if (blob := _blob(fields[1 + n], fields[5 + n]))}
            status.changes[path] = Uncommitted(stages.get(2), stages, staged=True, unstaged=True)
        elif rest.startswith("branch.oid ") and not rest.endswith("(initial)"):
            status = status._replace(head=rest.partition(" ")[2])
        elif rest.startswith("branch.head ") and not rest.endswith(" (detached)"):
            status = status._replace(branch="refs/heads/" + rest.partition(" ")[2])
    return status


def overlooked(repo: Repo) -> dict[str, Blob]:
    """Tracked files whose changes `git status` may miss.

    Git does not look at assume-unchanged or skip-worktree files. It also compares times in whole
    seconds, so it misses a rewrite that keeps the size and mtime and falls in the second of the
    entry's ctime.
    """
    listing = _git.git(repo, "ls-files", "--stage", "-v", "-z", "--debug")
    # Only --debug gives an entry's ctime, and git does not promise its format, so every entry must be accounted for.
    entries = re.finditer(rb"([A-Za-z]) (\d+) (\w+) (\d)\t([^\0]*)\0  ctime: (\d+):(\d+)\n(?:  .*\n)*", listing)
    found, root, unseen = {}, os.fsencode(repo.root + os.sep), listing.count(b"\0") or len(listing)
    for tag, mode, oid, stage, path, second, nanosecond in map(re.Match.groups, entries):
        unseen -= 1
        if stage != b"0":
            continue
        try:
            info = os.lstat(root + path)
        except OSError:
            continue
        hidden_rewrite = int(nanosecond) and 0 < info.st_ctime_ns - int(second) * 10**9 - int(nanosecond) < 10**9
        if (tag != b"H" or hidden_rewrite) and not stat.S_ISDIR(info.st_mode):
            found[os.fsdecode(path)] = Blob(int(mode, 8), oid.decode())
    if unseen:
        raise GitError("this git prints `ls-files --debug` in a form that is not understood", "upgrade git-guard")
    return found


def index_entries(repo: Repo, paths: list[str]) -> dict[str, dict[int, Blob]]:
    """The index entries at or below `paths`, by path and stage. There may be others too."""
    entries: dict[str, dict[int, Blob]] = {}
    if paths:
        for record in _git.records(repo, "--literal-pathspecs", "ls-files", "-sz", "--", *few(paths)):
            fields, _, path = record.partition("\t")
            mode, oid, stage = fields.split()
            entries.setdefault(path, {})[int(stage)] = Blob(int(mode, 8), oid)
    return entries


def ignored(repo: Repo | str, names: Iterable[str], strict: bool = False) -> set[str]:
    """Those that the ignore rules match, tracked or not. They need not exist. `strict` raises if git cannot say."""
    query, given = ("check-ignore", "--no-index", "-z", "--stdin"), gitnames.composed(repo, names)
    asked = ("./" + name for name in given.values())
    matched = {name[2:] for name in _git.records(repo, *query, stdin=asked, ok=(0, 1) if strict else (0, 1, 128))}
    return {name for name, its in given.items() if its in matched}


def filters(repo: Repo, names: Iterable[str]) -> dict[str, str]:
    """Those that have a filter, with its name."""
    given = gitnames.composed(repo, names)
    answers = _git.records(repo, "check-attr", "-z", "--stdin", "filter", stdin=("./" + its for its in given.values()))
    pairs = zip(given, answers[2::3], strict=True)
    return {name: value for name, value in pairs if value not in ("unspecified", "unset", "set")}


def differing(repo: Repo, one: str, other: str) -> dict[str, Blob | None]:
    """The paths that differ between two commits, as the second has them."""
    raw = _git.records(repo, "diff-tree", "-r", "-z", "--no-renames", one, other) if one != other else []
    return {name: _blob(*fields.split()[1:4:2]) for fields, name in zip(raw[::2], raw[1::2], strict=True)}


def tree_entries(repo: Repo, commit: str, paths: list[str]) -> dict[str, Blob]:
    """The files of a commit at or below `paths`. There may be others too."""
    entries = {}
    if paths:
        for record in _git.records(repo, "--literal-pathspecs", "ls-tree", "-rz", commit, "--", *few(paths)):
            fields, _, path = record.partition("\t")
            mode, _, oid = fields.split()
            entries[path] = Blob(int(mode, 8), oid)
    return entries


def few(paths: list[str]) -> list[str]:
    """A pathspec that covers `paths`. Past a few dozen, listing everything is quicker than matching each."""
    return paths if len(paths) <= 64 else []
