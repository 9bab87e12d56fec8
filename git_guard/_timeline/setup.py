"""What it takes to set a repository up again: its config, its hooks, and its links to other worktrees."""

import os
import re
from contextlib import suppress

from .._base import fs
from .._git import GitError, Repo
from .._secrets.gitconfig import has_credential, masked
from .._store import configkeys
from .._store.manifest import INFO_FILES, WORKTREE_FILES
from . import configlook
from .ledger import GitLook, all_unchanged, stamp_of

_HOOK = re.compile(r"[\w-]+")
# With a further `@`, it is not clear where the password ends.
_LOGIN = r"(https?://)[^/\s]*@(?!\S*@)"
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
    config = configkeys.path_of(repo)
    stamps = (stamp_of(config, now, follow=True), *(stamp_of(path, now) for path in paths.values()))
    new = new._replace(config=old.config, keys=old.keys, info=old.info, setup_stamps=old.setup_stamps)
    if old.keys is not None and all_unchanged(old.setup_stamps, stamps):
        return new
    gone = [(name, text) for name, text in old.info if name.startswith("worktrees/") and name not in paths]
    info = gone[-_MAX_GONE_WORKTREES * len(WORKTREE_FILES) :]
    for name, path in paths.items():
        if name == "config.worktree" and not _is_free_of_secrets(repo, path):
            continue
        if os.path.isfile(path) and (not name.startswith("hooks/") or os.access(path, os.X_OK)):
            with suppress(OSError), open(path, "rb") as file:
                text = file.read(_MAX_SIZE)
                if len(text) < _MAX_SIZE and b"\0" not in text:
                    info.append((name, os.fsdecode(text)))
    new = new._replace(info=tuple(info))
    try:
        entries = configkeys.entries(repo, config)
    except GitError:  # it is being edited, and no key counts as removed for that
        return new
    keys = configlook.keys_of(entries, old.keys or {})
    return new._replace(config=_for_rebuilding(entries, keys), keys=keys, setup_stamps=stamps)


def _for_rebuilding(entries: list[tuple[str, str | None]], keys: configlook.Keys) -> tuple[tuple[str, str], ...]:
    """All entries but those with a credential. A URL is of use without its own, and only loses that."""
    found = []
    for key, value in entries:
        value = "true" if value is None else value
        if not isinstance(keys.get(key), tuple):  # which has been searched already
            key, value = (re.sub(_LOGIN, r"\1", text) for text in (key, value))
            if _is_secret(key, value):
                continue
        if not key.startswith("credential."):
            found.append((key, value))
    return tuple(found)


def _is_secret(key: str, value: str | None) -> bool:
    return has_credential(key, value) or masked(key) != key


def _is_free_of_secrets(repo: Repo, config: str) -> bool:
    with suppress(GitError):
        return not any(_is_secret(*entry) for entry in configkeys.entries(repo, config))
    return False
