"""Whether a repository or a submodule is there, or has to be made again."""

import os

from .. import _git
from .._git import Repo
from .._store.manifest import Module


def repository_at(root: str) -> Repo | None:
    repo = _git.open_worktree(root) if _git.nearest(root) == root else None
    return repo if repo and repo.root == root else None


def is_to_be_made(repo: Repo, module: Module) -> bool:
    git_dir = os.path.join(repo.git_dir, module.place)
    return not (os.path.isdir(git_dir) and _git.resolve(repo._replace(git_dir=git_dir), "HEAD"))
