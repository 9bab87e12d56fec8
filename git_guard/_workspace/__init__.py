"""Where a command runs."""

import os
from collections.abc import Callable
from typing import NamedTuple

from .. import _git
from .._base import fspaths
from .._git import GitError, Repo
from .settings import Config, Settings

Ahead = Callable[[Repo], object]


class Workspace(NamedTuple):
    root: str  # the worktree around the folder, or the folder itself where there is no repository
    repo: Repo | None
    settings: Settings
    fault: GitError | None = None  # why git refuses to open the repository that is there

    @property
    def worktree(self) -> str:
        """Git's name for it; empty for the main one, and where there is no repository."""
        return self.repo.worktree if self.repo else ""

    def at(self, repo: Repo) -> "Workspace":
        """Another repository's worktree, with these settings."""
        return self._replace(root=repo.root, repo=repo)

    @property
    def included(self) -> list[str]:
        """The real paths of `guard.include`."""
        return [fspaths.real(os.path.join(self.root, fspaths.untilde(each))) for each in self.settings.include]


def find(folder: str, ahead: Ahead = lambda _: None) -> Workspace:
    """`ahead` is called before git is asked, with the repository that it is likely to find."""
    folder = fspaths.real(folder)
    top = _git.nearest(folder)
    if top is None:
        return plain(folder)
    if likely := _git.as_cloned(top):
        ahead(likely)
    config, opened = Config(top), None if likely else _git.opening(top)
    is_confirmed = likely and config.is_as_cloned()
    try:
        repo = likely if is_confirmed else (opened or _git.opening(top))()
    except GitError as fault:
        return Workspace(top, None, config.settings(), fault)
    return Workspace(repo.root if repo else folder, repo, config.settings())


def of(repo: Repo) -> Workspace:
    return Workspace(repo.root, repo, Config(repo.root).settings())


def plain(folder: str) -> Workspace:
    """A folder with no repository. It need not exist, since only the user's own config applies."""
    return Workspace(folder, None, Config(os.path.abspath(os.sep)).settings())
