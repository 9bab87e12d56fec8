"""Git's names for files that the disk spells otherwise.

On macOS git composes the accents in each name, and where case is ignored it keeps the case that it first saw.
"""

import os
from collections.abc import Collection, Iterable

from .. import _git
from .._base import fspaths, volumes
from .._git import Repo


def composed(repo: Repo | str, names: Iterable[str]) -> dict[str, str]:
    """Git does this to its arguments and to what it lists, but not to what it reads on stdin."""
    root, found = repo if isinstance(repo, str) else repo.root, {name: name for name in names}
    others = {name: other for name in found if not name.isascii() and (other := volumes.composed(name)) != name}
    if others and _git.lines(repo, "config", "--bool", "core.precomposeUnicode", ok=(0, 1, 128)) == ["true"]:
        for name, other in others.items():
            if volumes.same(os.path.join(root, name), os.path.join(root, other)):
                found[name] = other
    return found


def in_git(repo: Repo, names: Collection[str]) -> dict[str, str]:
    """The name under which `git add` would stage each."""
    found = composed(repo, names)
    if not volumes.ignores_case(repo.root):
        return found
    listed = _git.records(repo, "ls-files", "-z")
    tracked = volumes.Names(repo.root, (*listed, *fspaths.all_parents(listed)))

    def as_tracked(name: str) -> str:
        for part in (name, *fspaths.parents(name)):
            if spelling := tracked.spelling_of(part):
                return spelling + name[len(part) :]
        return name

    # The old name of a rename that is staged is still git's.
    others = {name: other for name, its in found.items() if (other := as_tracked(its)) != its}
    committed = set(_git.records(repo, "ls-tree", "-rtz", "--name-only", "HEAD", ok=(0, 128)) if others else ())
    return found | {name: other for name, other in others.items() if found[name] not in committed}
