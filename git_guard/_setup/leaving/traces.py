"""The projects in which the guard may have left a hook or saved work."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ... import _git, _hosts
from ..._base import fspaths
from ..._base.errors import cause
from ..._git import Repo
from ..._store import places
from .. import installer, memo

_SEARCH_DEPTH = 4
_SEARCH_FOLDERS = 50_000
_NOT_SEARCHED = ("node_modules", "Library", "AppData")


class Traces(NamedTuple):
    folders: list[str]  # each may have a project's hook
    repos: list[Repo]
    unopened: list[str]  # for each repository that git refuses to open, a sentence that says why
    unfound: list[str]  # the former places of repositories that have been deleted, or moved out of reach
    is_complete: bool  # if not, a project's hook may have been missed


def _projects_of_created_files() -> Iterator[str]:
    """Earlier releases noted only the settings files that they had to create."""
    for path in installer.created_files():
        for host in _hosts.every():
            for name in host.project_files:
                ending = os.sep + os.path.normpath(name)
                if path.endswith(ending) and path not in host.files(None):
                    yield path.removesuffix(ending)


def _below(tops: Iterable[str]) -> Iterator[str]:
    """Folders, the shallowest first. Hidden ones and symlinks are passed over."""
    waiting = deque((top, 0) for top in tops)
    while waiting:
        folder, depth = waiting.popleft()
        yield folder
        if depth == _SEARCH_DEPTH:
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                is_wanted = not entry.name.startswith(".") and entry.name not in _NOT_SEARCHED
                if is_wanted and entry.is_dir(follow_symlinks=False):
                    waiting.append((entry.path, depth + 1))


def _search(former: list[str]) -> list[str]:
    """What looks like a project, in the home folder and around these `former` places of projects."""
    around = [next(filter(os.path.isdir, fspaths.parents(folder)), "") for folder in former]
    tops = dict.fromkeys([fspaths.home(), *(top for top in around if top and not fspaths.too_wide(top))])
    signs = {".git", *(name.partition("/")[0] for host in _hosts.every() for name in host.project_files)}
    folders = dict.fromkeys(islice(_below(tops), _SEARCH_FOLDERS))
    return [folder for folder in folders if any(os.path.exists(os.path.join(folder, sign)) for sign in signs)]


def _has_moved_here(folder: str) -> bool:
    """A repository's tie names its old place. If that still has the tie, this is a copy, and may be a backup."""
    tie = places.tie_of(os.path.join(folder, ".git"))
    return bool(tie.token) and places.tie_of(tie.common_dir).token != tie.token


def _worktrees(repo: Repo) -> list[str]:
    listing = _git.records(repo, "worktree", "list", "--porcelain", "-z")
    return [os.path.realpath(each.removeprefix("worktree ")) for each in listing if each.startswith("worktree ")]


def _unfound(repos: Iterable[Repo]) -> list[str]:
    found = {places.tie_of(repo.common_dir).token for repo in repos}
    ties = ((store, places.tie_of(store.git_dir)) for store in places.every_store())
    return sorted(
        places.folder_of(store)
        for store, tie in ties
        if tie.token and tie.token not in found and places.tie_of(tie.common_dir).token != tie.token
    )


def find(workspace: str, purge: bool) -> Traces:
    """Those that `install` noted, those that the private stores name, and the current `workspace`.

    A project may have been moved or copied with its hook, so the likely places are searched too.
    """
    noted = memo.read()
    hooked = [*noted.projects, *_projects_of_created_files()]
    named = [*hooked, *map(places.folder_of, places.every_store())]
    gone = [folder for folder in named if not os.path.isdir(folder)]
    may_be_copied = noted.needs_bridge and not purge  # whoever purges wants nothing left for a mere possibility
    is_complete = noted.is_complete and set(gone).isdisjoint(hooked) and not may_be_copied
    searched = _search([*gone, *hooked]) if gone or hooked or not is_complete else []
    named += filter(_has_moved_here, searched)

    folders = [*named, *searched, workspace]
    repos: dict[str, Repo] = {}
    unopened = []
    for folder in dict.fromkeys((*named, workspace)):
        try:
            repo = _git.open_worktree(folder) if _git.nearest(folder) == folder else None
            if repo and (folder in named or os.path.isdir(places.own(repo))):
                repos.setdefault(repo.common_dir, repo)
                folders += _worktrees(repo)
        except _git.GitError as error:
            unopened.append(f"cannot open the repository in {fspaths.tilde(folder)}, so it is left: {cause(error)}")
    present = sorted(set(filter(os.path.isdir, folders)))
    return Traces(present, list(repos.values()), unopened, _unfound(repos.values()), is_complete and not unopened)
