"""Which files may hold a secret that git does not have, and so stay out of the repository's refs."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from .. import _secrets
from .._base import fspaths
from .._git import Repo
from .._secrets.names import is_credential_name
from .._workspace import artifacts, gitstatus
from .._workspace.settings import Settings
from . import databases
from .manifest import Entry

# So little is searched for secrets sooner than git can say whether it is ignored.
_LITTLE, _FEW = 1 << 16, 16
# How much of one save's ignored files is searched. The others are taken to have a secret.
_SEARCHED = 1 << 20


def is_credential(name: str, extra: Sequence[str]) -> bool:
    """`name` is relative to the worktree; `extra` is guard.private."""
    if is_credential_name(name):
        return True
    while extra and name:
        if artifacts.matches(name, extra):
            return True
        name = os.path.dirname(name)
    return False


def private_among(
    files: Mapping[str, Entry],
    repo: Repo,
    settings: Settings,
    read: Callable[[Entry], bytes],
    changed: Collection[str] = (),
) -> set[str]:
    """`files` are by their names in the worktree. Git cannot say what the rules were in files that have `changed`."""
    untracked = {name: entry for name, entry in files.items() if not entry.tracked}
    private = {name for name in untracked if is_credential(name, settings.private)}
    if fspaths.within(fspaths.home(), repo.root):  # what a dotfiles repository does not track is not meant for it
        private.update(untracked)
    if settings.filters or _has_inner_repository(repo, files):
        private.update(name for name, kind in gitstatus.filters(repo, files).items() if kind != "lfs")
        ruled = tuple(name.removesuffix(".gitattributes") for name in changed if name.endswith(".gitattributes"))
        private.update(name for name in files if name.startswith(ruled))
    doubtful = [name for name, entry in untracked.items() if name not in private and entry.type == "file"]
    lost_rules = any(name.endswith(".gitignore") for name in changed)
    if not (is_little([files[name] for name in doubtful]) or lost_rules):
        doubtful = list(gitstatus.ignored(repo, doubtful))
    doubtful += [name for name, entry in files.items() if entry.tracked and is_credential(name, settings.private)]
    room = _SEARCHED
    for name in sorted(set(doubtful) - private, key=lambda name: (files[name].size, name)):
        if (room := room - files[name].size - 256) < 0 or has_secret(files[name], read):
            private.add(name)
    sides = {databases.main_of(name) for name in files if name.endswith(databases.SIDES)}
    families = (set(databases.family(main)) for main in sides)
    return private.union(*(family for family in families if not private.isdisjoint(family)))


def is_little(entries: Sequence[Entry]) -> bool:
    return len(entries) < _FEW and sum(entry.size for entry in entries) < _LITTLE


def has_secret(entry: Entry, read: Callable[[Entry], bytes]) -> bool:
    """Without its NULs, UTF-16 reads as ASCII."""
    try:
        text = read(entry).replace(b"\0", b"").decode(errors="replace")
    except FileNotFoundError:
        return False
    return any(rule != _secrets.HOME_RULE for _, _, rule in _secrets.find(text))


def _has_inner_repository(repo: Repo, names: Iterable[str]) -> bool:
    """One may have filters in its own config."""
    folders = fspaths.all_parents({name.rpartition("/")[0] + "/." for name in names if "/" in name})
    return any(os.path.lexists(os.path.join(repo.root, folder, ".git")) for folder in folders)
