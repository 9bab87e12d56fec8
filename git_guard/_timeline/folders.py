"""Plain folders: which of them is the workspace, and which are too wide to have a timeline."""

import os
from contextlib import suppress
from itertools import islice

from .._base import environment, fs, fspaths
from .._store import places
from .._store.chain import Chain
from .._workspace import Workspace

# A plain folder with more entries directly in it gets no timeline.
MAX_ENTRIES = 10_000
# Where hosts say the agent was started.
_STARTED_IN = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")
_TOO_WIDE = "too-wide"


def widened(workspace: Workspace) -> Workspace:
    """A plain folder belongs to the one where the agent started, or to a known one above, so a `cd` splits nothing."""
    if workspace.repo or workspace.fault:
        return workspace
    above = (
        folder for folder in _started_in() if fspaths.within(workspace.root, folder) and not fspaths.too_wide(folder)
    )
    started = workspace._replace(root=next(above, workspace.root))
    return workspace._replace(root=known_around(started) or started.root)


def as_followed(workspace: Workspace) -> Workspace:
    """A checkout that has a timeline stays the workspace when `core.worktree` is set to another folder."""
    repo = workspace.repo
    if repo is None or repo.bare or repo.worktree or os.path.basename(repo.git_dir) != ".git":
        return workspace
    top = os.path.dirname(repo.git_dir)
    chains = (Chain(private, "") for private in places.private_stores(workspace)) if top != repo.root else ()
    if any(chain.tip() and places.folder_of(chain.store) == top for chain in chains):
        return workspace._replace(root=top, repo=repo._replace(root=top))
    return workspace


def _started_in() -> list[str]:
    return [environment.real(folder) for folder in map(environment.get, _STARTED_IN) if os.path.isabs(folder)]


def started_elsewhere(here: Workspace) -> str | None:
    """The folder where the agent was started, if it has left that for this workspace."""
    return next((folder for folder in _started_in() if not fspaths.within(folder, here.root)), None)


def known_around(plain: Workspace) -> str | None:
    """The nearest folder at or above a plain one that the guard has worked in."""
    for private in places.private_stores(plain)[:1]:
        folder = places.folder_of(private)
        was_wide = os.path.exists(places.own(private, _TOO_WIDE)) and not Chain(private, "").tip()
        is_wide = was_wide or fspaths.too_wide(folder)
        return folder if fspaths.within(plain.root, folder) and not is_wide else None
    return None


def why_no_timeline(workspace: Workspace) -> str:
    """Empty if it has one, or can have."""
    if workspace.repo:
        return ""
    if what := fspaths.too_wide(workspace.root):
        return f"{what} is never snapshotted whole"
    stores = (store for store in places.private_stores(workspace) if places.folder_of(store) == workspace.root)
    if not any(Chain(store, "").tip() for store in stores):
        with suppress(OSError), os.scandir(workspace.root) as entries:
            if next(islice(entries, MAX_ENTRIES, None), None):
                return f"a folder with over {MAX_ENTRIES:,} entries and no repository is never snapshotted whole"
    return ""


def said_once(workspace: Workspace, why: str) -> list[str]:
    """The note for the first call in a folder that gets no timeline."""
    marker = places.own(places.private_store(workspace), _TOO_WIDE)
    if os.path.exists(marker):
        return []
    fs.touch(marker)
    return [f"{why}: here, only the files and repositories that a call names are covered; see `git guard status`"]
