"""Making worktrees and submodules known to git again, once their files are back."""

import os
from collections.abc import Collection, Sequence

from ... import _git
from ..._base import fs, fspaths
from ..._git import Repo


def worktrees(repo: Repo, info: Sequence[tuple[str, str]], restored: Collection[str] | None) -> list[str]:
    """Link those whose `.git` is among the `restored` paths, or with None, all that are there. Returns warnings."""
    texts, warnings = dict(info), []
    for admin in (name.removesuffix("gitdir") for name in texts if name.endswith("/gitdir")):
        git_dir = os.path.join(repo.common_dir, admin)
        link = os.path.normpath(os.path.join(git_dir, texts[admin + "gitdir"].strip()))
        if os.path.isfile(link) and not os.path.exists(git_dir) and (restored is None or link in restored):
            for name in (name for name in texts if name.startswith(admin)):
                fs.write_whole(os.path.join(repo.common_dir, name), os.fsencode(texts[name]), mode=0o666)
            _git.git(root := os.path.dirname(link), "read-tree", "HEAD", ok=(0, 128), locks=True)
            warnings.append(f"the worktree {fspaths.tilde(root)} is linked again, with nothing staged in it")
    return warnings


def submodules(repo: Repo, links: Collection[str]) -> None:
    """`links` are the `.git` files that are back. `git submodule deinit` also takes them out of the config."""
    if not os.path.exists(os.path.join(repo.root, ".gitmodules")):
        return
    for link in filter(os.path.isfile, links):
        _git.git(repo, "submodule", "--quiet", "init", "--", os.path.dirname(link), ok=(0, 1, 128), locks=True)
