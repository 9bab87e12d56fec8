"""Whether a repository or a submodule is there, or has to be made again."""

import os

from .. import _git
from .._base import fs
from .._git import Repo
from .._store import places
from .._store.manifest import Module


def repository_at(root: str) -> Repo | None:
    repo = _git.open_worktree(root) if _git.nearest(root) == root else None
    return repo if repo and repo.root == root else None


def git_dir_left_for(repo: Repo, root: str) -> Repo | None:
    """The linked worktree that git still takes to be at `root`, whether or not its folder is there."""
    linked = os.path.join(repo.common_dir, "worktrees")
    common = repo._replace(git_dir=repo.common_dir)
    for name in fs.listing(linked):
        if places.worktree_root(common, name) == root:
            return Repo(root, os.path.join(linked, name), repo.common_dir, repo.object_format)
    return None


def is_to_be_made(repo: Repo, module: Module) -> bool:
    git_dir = os.path.join(repo.git_dir, module.place)
    return not (os.path.isdir(git_dir) and _git.resolve(repo._replace(git_dir=git_dir), "HEAD"))
