"""Repositories that lie in regenerable folders. One with work of its own cannot be made again."""

import os
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from .. import _git
from .._base import deadline, fs, fspaths
from .._base.errors import OverBudget
from .._base.text import some
from .._git import GitError, Repo
from . import Workspace, artifacts, gitstatus

# For all the folders that one command line destroys:
MAX_ENTRIES = 500_000
MAX_SECONDS = 6.0  # half for listing folders, and half for asking git

_BARE = frozenset(("HEAD", "objects", "refs"))


class Clones(NamedTuple):
    with_work: list[str]  # the folders to save
    clean: list[str]
    notes: list[str]  # says where the search was cut short, if it was


def below(folders: Iterable[str], workspace: Workspace) -> Clones:
    """The repositories at and below these folders that a save would otherwise leave out as regenerable."""
    given = dict.fromkeys(folders)
    tops = [folder for folder in given if given.keys().isdisjoint(fspaths.parents(folder))]
    # Half of the time that is left is kept for the rest of the reading.
    seconds = min(MAX_SECONDS, (deadline.remaining() or 2 * MAX_SECONDS) / 2)
    with deadline.within(seconds / 2):
        found, unlisted = _search(tops)
    pending = deque(in_regenerable(found, workspace))
    with_work, clean = list[str](), list[str]()
    with suppress(OverBudget), deadline.within(seconds / 2):
        while pending:
            if needed := _to_save(pending[0]):
                with_work += needed
            else:
                clean.append(pending[0])
            pending.popleft()
    going = [folder for folder in dict.fromkeys(with_work) if any(fspaths.within(folder, top) for top in tops)]
    unseen = {*unlisted, *pending}
    unseen |= fspaths.all_parents(unseen)
    return Clones(going, clean, _notes([top for top in tops if top in unseen], workspace))


def _notes(unsearched: list[str], workspace: Workspace) -> list[str]:
    if not unsearched:
        return []
    names = some([fspaths.tilde(fspaths.relative(folder, workspace.root)) for folder in unsearched])
    return [f"the search for repositories in {names} was cut short, so one with unpushed work there may not be saved"]


def _search(tops: list[str]) -> tuple[list[str], list[str]]:
    """The repositories, shallowest first, and the folders that were not reached. No symlink is followed."""
    found: list[str] = []
    pending, room = deque(tops), MAX_ENTRIES
    with suppress(OverBudget):
        while pending and room > 0:
            deadline.check()
            folder, entries = pending.popleft(), []
            with suppress(OSError), os.scandir(folder) as listing:  # nor can the command delete what is in it
                entries = list(listing)
            room -= len(entries)
            names = {entry.name for entry in entries}
            if ".git" in names or names >= _BARE:
                found.append(folder)
            if ".git" in names or not names >= _BARE:
                pending += (e.path for e in entries if fs.is_folder_entry(e) and e.name != ".git")
    return list(dict.fromkeys(found)), list(pending)


def in_regenerable(folders: list[str], workspace: Workspace) -> list[str]:
    """Git does not list what is inside a repository, so for one within another it is the outer one that tells."""
    places = {folder: (folder, *fspaths.parents(folder)) for folder in folders}
    candidates = set(folders).union(*places.values()).difference((workspace.root, *fspaths.parents(workspace.root)))
    spared = artifacts.regenerable(candidates, workspace)
    return [folder for folder in folders if not spared.isdisjoint(places[folder])]


def _to_save(folder: str) -> list[str]:
    """Nothing if the repository there has no work of its own. One that git cannot read may have."""
    try:
        repo = _git.open_worktree(folder)
        if repo is None or repo.root != folder:  # an empty `.git` is only a marker
            return [folder] if _has_content(os.path.join(folder, ".git")) else []
        if not _has_work(repo):
            return []
    except GitError:
        return [folder]
    # A submodule or a linked worktree has its history in another repository, which is only whole with its files.
    holder = _git.enclosing(repo.common_dir) if ".git" in repo.common_dir.split(os.sep) else None
    return [folder, holder or repo.common_dir]


def _has_content(path: str) -> bool:
    with suppress(OSError):
        return bool(os.listdir(path) if os.path.isdir(path) else os.path.getsize(path))
    return False


def _has_work(repo: Repo) -> bool:
    query = ("config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^(filter|remote)\.")
    listed = _git.records(repo, *query, ok=(0, 1))
    keys = [key for scope, key in zip(listed[::2], listed[1::2], strict=True) if scope in ("local", "worktree")]
    if repo.bare:  # with a remote it is a package manager's mirror, which does not record what that remote has
        return not any(key.startswith("remote.") for key in keys) and _has_unpushed_commits(repo)
    return _has_unpushed_commits(repo) or _has_changes(repo, [key for key in keys if key.startswith("filter.")])


def _has_changes(repo: Repo, filter_keys: list[str]) -> bool:
    """It may have come with a package, so its own filters are not run. Each submodule is judged by itself."""
    unfiltered = (f"--config-env={key}=GIT_GUARD_EMPTY" for key in filter_keys)
    status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty")
    output = _git.git(repo, *unfiltered, *gitstatus.DISTRUST, *status, env={"GIT_GUARD_EMPTY": ""})
    for record in os.fsdecode(output).split("\0")[:-1]:
        state, name = record[:2], record[3:]
        if state != "??" or not artifacts.is_surely_artifact(repo.root, name.rstrip("/"), name.endswith("/"), ()):
            return True
    return False


def _has_unpushed_commits(repo: Repo) -> bool:
    """A stash counts too. A shallow clone of a tag has no remote branch, but what it was given came from a remote."""
    fetched: list[str] = []
    for path in (os.path.join(repo.common_dir, "shallow"), os.path.join(repo.git_dir, "FETCH_HEAD")):
        with suppress(OSError), open(path, "rb") as file:
            fetched += (os.fsdecode(line[: len(repo.no_object)]) for line in file if line.strip())
    own = ("--exclude=refs/agent-guard/*", "--all", "--stdin", "--not", "--remotes")
    return bool(_git.lines(repo, "rev-list", "-1", "--ignore-missing", *own, stdin=(f"^{oid}" for oid in fetched)))
