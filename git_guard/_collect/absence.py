"""Collecting for a repository that is not to be found. It may only be out of reach, and then its data stays."""

import os
from contextlib import suppress

from .. import _git
from .._base import fs, fspaths
from .._base.errors import GuardError, cause
from .._git import Repo
from .._store import places
from .._workspace import Workspace

_LIMITS = ("retention", "max_store")


def remember(workspace: Workspace, private: Repo) -> None:
    """Note what cannot be asked once the folder is gone."""
    path, limits = places.own(private, "last-seen"), {name: getattr(workspace.settings, name) for name in _LIMITS}
    if workspace.repo and not limits.items() <= fs.read_json(path).items():
        folder = places.folder_of(private)
        mount = next(filter(os.path.ismount, (folder, *fspaths.parents(folder))), "")
        fs.write_json(path, {**limits, "mount": mount})


def as_last_seen(workspace: Workspace, private: Repo) -> Workspace:
    """With its own limits, where those keep more. Raises unless it is certain that it has no repository."""
    seen = fs.read_json(places.own(private, "last-seen"))
    if why := _doubt(places.folder_of(private), seen.get("mount", "")):
        raise GuardError(why)
    limits = {name: max(seen.get(name, 0), getattr(workspace.settings, name)) for name in _LIMITS}
    return workspace._replace(settings=workspace.settings._replace(**limits))


def _doubt(folder: str, mount: str) -> str:
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            fs.lstat(os.path.join(folder, ".git"))
        if _git.nearest(folder) == folder:
            return "" if _git.open_worktree(folder) else "git cannot open the repository"
    except (GuardError, OSError) as error:
        return f"the repository cannot be read: {cause(error)}"
    return f"nothing is mounted at {mount} now" if mount and not os.path.ismount(mount) else ""
