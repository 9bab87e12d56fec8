"""What it takes to set a repository up again: its config, its hooks, and its links to other worktrees."""

import os
import re
from contextlib import suppress

from .. import _git
from .._base import fs
from .._git import Repo
from .._store.manifest import INFO_FILES, WORKTREE_FILES
from .ledger import GitLook, all_unchanged, stamp_of

_HOOK = re.compile(r"[\w-]+")
_MAX_SIZE = 1 << 16
_MAX_GONE_WORKTREES = 20


def with_setup(new: GitLook, repo: Repo, old: GitLook, now: int) -> GitLook:
    """The links of worktrees that have gone are kept, since an undo may bring their files back."""
    hooks = (name for name in fs.listing(os.path.join(repo.common_dir, "hooks")) if _HOOK.fullmatch(name))
    worktrees = fs.listing(os.path.join(repo.common_dir, "worktrees"))
    links = (f"worktrees/{each}/{name}" for each in worktrees for name in WORKTREE_FILES)
    paths = {
        name: os.path.join(repo.common_dir, name) for name in (*INFO_FILES, *(f"hooks/{n}" for n in hooks), *links)
    }
    stamps = tuple(stamp_of(path, now) for path in (os.path.join(repo.common_dir, "config"), *paths.values()))
    if all_unchanged(old.setup_stamps, stamps):
        return new._replace(config=old.config, info=old.info, setup_stamps=stamps)
    gone = [(name, text) for name, text in old.info if name.startswith("worktrees/") and name not in paths]
    info = gone[-_MAX_GONE_WORKTREES * len(WORKTREE_FILES) :]
    for name, path in paths.items():
        if os.path.isfile(path) and (not name.startswith("hooks/") or os.access(path, os.X_OK)):
            with suppress(OSError), open(path, "rb") as file:
                text = file.read(_MAX_SIZE)
                if len(text) < _MAX_SIZE and b"\0" not in text:
                    info.append((name, os.fsdecode(text)))
    return new._replace(config=_config(repo), info=tuple(info), setup_stamps=stamps)


def _config(repo: Repo) -> tuple[tuple[str, str], ...]:
    """Its own entries, without credentials."""
    records = _git.records(repo, "config", "--local", "-z", "--list", ok=(0, 1, 128))
    entries = (re.sub(r"(https?://)[^/\s]*@", r"\1", record).partition("\n") for record in records)
    secret = re.compile(r"(?i)^credential\.|(extraheader|pass|password|secret|token|apikey)$")
    return tuple((key, value if has_value else "true") for key, has_value, value in entries if not secret.search(key))
