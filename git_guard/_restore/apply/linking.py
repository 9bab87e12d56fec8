"""Making worktrees and submodules known to git again, once their files are back."""

import os
import re
from collections.abc import Collection, Sequence
from itertools import count

from ... import _git
from ..._base import fs, fspaths
from ..._git import Repo
from ..._store import tokens
from ..._store.loss import is_reftable
from ..._store.manifest import GitState
from .. import unfinished
from ..repositories import git_dir_left_for


def worktrees(repo: Repo, info: Sequence[tuple[str, str]], restored: Collection[str] | None) -> list[str]:
    """Link those whose `.git` is among the `restored` paths, or with None, all that are there. Returns warnings."""
    texts, warnings = dict(info), []
    for admin in (name.removesuffix("gitdir") for name in texts if name.endswith("/gitdir")):
        git_dir = os.path.join(repo.common_dir, admin)
        link = os.path.normpath(os.path.join(git_dir, texts[admin + "gitdir"].strip()))
        if os.path.isfile(link) and not os.path.exists(git_dir) and (restored is None or link in restored):
            for name in (name for name in texts if name.startswith(admin)):
                fs.write_whole(os.path.join(repo.common_dir, name), os.fsencode(texts[name]), mode=0o666)
            tokens.write(git_dir, tokens.RELINKED)
            _git.git(root := os.path.dirname(link), "read-tree", "HEAD", ok=(0, 128), locks=True)
            warnings.append(f"the worktree {fspaths.tilde(root)} is linked again, with nothing staged in it")
    return warnings


def add(repo: Repo, root: str, state: GitState) -> None:
    """Make a folder a worktree, with no index yet. `git worktree add` would refuse one that has files in it."""
    left = git_dir_left_for(repo, root)
    git_dir = left.git_dir if left else _new_git_dir(repo, root)
    link = os.path.join(root, ".git")
    unfinished.note_in_git_dir(git_dir, state.token)
    tokens.write(git_dir, state.token)
    texts = {"commondir": "../..", "HEAD": f"ref: {state.branch}" if state.branch else state.head, "gitdir": link}
    if is_reftable(repo):
        os.makedirs(os.path.join(git_dir, "reftable"), exist_ok=True)
        texts = {"refs/heads": "this repository uses the reftable format", **texts, "HEAD": "ref: refs/heads/.invalid"}
    if not left:
        for name, text in texts.items():
            fs.write_whole(os.path.join(git_dir, name), os.fsencode(text + "\n"), mode=0o666)
    os.makedirs(root, exist_ok=True)
    with open(draft := link + ".git-guard-draft", "wb") as file:  # the next run takes up one that a kill has left
        file.write(os.fsencode(f"gitdir: {git_dir}\n"))
    fs.replace(draft, link)


def _new_git_dir(repo: Repo, root: str) -> str:
    """It is named as git would name it, after the folder."""
    name = re.sub(r"[^\w.-]+|\.\.+|^\.|\.lock$", "-", os.path.basename(root))
    paths = (os.path.join(repo.common_dir, "worktrees", f"{name}{number or ''}") for number in count())
    return next(path for path in paths if not os.path.exists(os.path.join(path, "gitdir")))


def submodules(repo: Repo, links: Collection[str]) -> None:
    """`links` are the `.git` files that are back. `git submodule deinit` also takes them out of the config."""
    if not os.path.exists(os.path.join(repo.root, ".gitmodules")):
        return
    for link in filter(os.path.isfile, links):
        _git.git(repo, "submodule", "--quiet", "init", "--", os.path.dirname(link), ok=(0, 1, 128), locks=True)
