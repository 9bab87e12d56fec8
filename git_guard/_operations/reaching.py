"""Where a call may act, beyond what its own workspace's snapshot covers."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from .. import _git, _workspace
from .._base import deadline, fs, fspaths
from .._base.errors import GuardError, OverBudget
from .._collect.room import make_room
from .._effects.model import Watch
from .._effects.scratch import Scratch
from .._following import copies
from .._git import Repo
from .._reach import moving, plain
from .._store import capture, save
from .._store.manifest import Entry
from .._timeline import folders
from .._timeline.timeline import locate
from .._workspace import Workspace, artifacts

# A folder that an unknown program is merely given is copied only if it is this small.
MAX_NAMED_ENTRIES, MAX_NAMED_BYTES = 500, 32 << 20


def workspaces(here: Workspace, paths: Iterable[str]) -> Iterator[Workspace]:
    """The repositories that these paths are in, and the plain folders that have a timeline already."""
    for place in dict.fromkeys(_git.nearest(path) or path for path in paths):
        with suppress(GuardError):
            folder = place if os.path.isdir(place) else os.path.dirname(place)
            if _git.nearest(place):
                there = None if fspaths.too_wide(place) or place == here.root else moving.find(place)
                yield from [there] if there and there.repo and there.settings.takes_snapshots else []
                continue
            plain.follow_around(folder)
            if root := folders.known_around(Workspace(folder, None, here.settings)):
                yield from [_workspace.plain(root)] if locate(Workspace(root, None, here.settings)) else []


def copy(here: Workspace, private: Repo, watches: Sequence[Watch]) -> tuple[list[str], list[str]]:
    """Returns the sets of copies, and the paths that could not be copied."""
    scratch, settings = Scratch(here), here.settings
    spared = artifacts.regenerable((watch.path for watch in watches if not watch.is_clone), here)
    left: dict[str, bool] = {}  # with whether it is within the limits
    for path, recursive, targeted, _ in watches:
        with suppress(OSError):
            info = fs.lstat(path)
            is_folder = stat.S_ISDIR(info.st_mode)
            if path in spared or (is_folder and fspaths.too_wide(path)) or _is_out_of_bounds(path, scratch):
                continue
            if is_folder:
                left[path] = left.get(path) or (targeted and recursive) or _is_small(path)
            elif capture.describe(path, info):
                left[path] = left.get(path) or targeted or info.st_size <= settings.max_file
    entries: list[Entry] = []
    made: list[str] = []
    with suppress(OverBudget), deadline.within((deadline.remaining() or settings.timeout) / 2):
        for path in filter(left.get, left):
            with suppress(OSError):  # what cannot be read is named if it is then lost
                entries += save.entries_of({path: "overwritten"}, here)
        budget = save.Budget(settings.max_size, make_room=make_room)
        readable = [each for each in dict.fromkeys(entries) if each.type != "file" or os.access(each.path, os.R_OK)]
        fitting = save.fitting(readable, here, private, budget)[0]
        made += copies.make(private, fitting)
        left |= {entry.path: False for entry in islice(set(entries).difference(fitting), 50)}
        for entry in fitting:
            left.pop(entry.path, None)
    return made, list(left)


def _is_out_of_bounds(path: str, scratch: Scratch) -> bool:
    """Scratch, the guard's own, and what the call could neither change nor remove."""
    is_ours = fspaths.within(path, fspaths.state_dir()) or fspaths.within(fspaths.state_dir(), path)
    is_open = os.access(path, os.W_OK) or os.access(os.path.dirname(path), os.W_OK)
    return is_ours or not is_open or scratch.holds(path)


def _is_small(folder: str) -> bool:
    """It stops counting at the limit, since the folder may hold a million files."""
    pending, entries, size = [folder], 0, 0
    while pending and entries <= MAX_NAMED_ENTRIES:
        with os.scandir(pending.pop()) as listing:
            for entry in islice(listing, MAX_NAMED_ENTRIES + 1):
                entries, size = entries + 1, size + entry.stat(follow_symlinks=False).st_size
                if fs.is_folder_entry(entry):
                    pending.append(entry.path)
    return entries <= MAX_NAMED_ENTRIES and size <= MAX_NAMED_BYTES
