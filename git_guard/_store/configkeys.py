"""The keys of a repository's config: which of them a snapshot has, and how their values are read."""

import os
import re
from collections.abc import Iterable
from typing import Final

from .. import _git
from .._git import Repo

# All values of one key, in their order. None is a key that stands alone, which git reads as true.
Values = tuple[str | None, ...]
# In place of the values of a key that has a credential.
WITHHELD: Final[Values] = ()
# Given as a path, this chooses the config, also in a linked worktree.
FILE = ".git/config"

_KEY = r"[a-z0-9-]+(\.[^\n\0]*)?\.[a-z][a-z0-9-]*"


def is_covered(key: str) -> bool:
    """The guard's settings are not an undo's to change, and the others say how the repository is stored."""
    if key.startswith(("guard.", "extensions.")) or key == "core.repositoryformatversion":
        return False
    return bool(re.fullmatch(_KEY, key))


def branch_of(key: str) -> str:
    """The full name of the branch that a key belongs to; empty if there is none."""
    section, _, rest = key.partition(".")
    name = rest.rpartition(".")[0]
    return f"refs/heads/{name}" if section == "branch" and name else ""


def path_of(repo: Repo) -> str:
    """All worktrees share it."""
    return os.path.join(repo.common_dir, "config")


def entries(repo: Repo, path: str) -> list[tuple[str, str | None]]:
    """The entries of one file, without those of the files that it includes. Raises if git cannot parse it."""
    if not os.path.lexists(path):
        return []
    records = (each.partition("\n") for each in _git.records(repo, "config", "--file", path, "-z", "--list"))
    return [(key, value if has_value else None) for key, has_value, value in records]


def by_key(listed: Iterable[tuple[str, str | None]]) -> dict[str, Values]:
    found: dict[str, Values] = {}
    for key, value in listed:
        found[key] = (*found.get(key, ()), value)
    return found
