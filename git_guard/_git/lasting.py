"""A reading of git's config that outlasts its request, in a process that takes one call after another.

It is used again only while git would answer the same: with the same variables, owners and config files.
"""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from .._base import environment, fs, fspaths
from .config import origins

# A file that has changed within so many seconds could change again and keep its stamp.
_SETTLED = 2
# Git does not say where it looks for the system's config, so a change in an unusual place is seen after this long.
_SECONDS = 60
_VARIABLES = ("GIT_", "HOME", "XDG_CONFIG_HOME", "PATH", "SUDO_UID")


class _Circumstances(NamedTuple):
    variables: dict[str, str]
    owners: list[tuple[int, int] | None]
    stamps: dict[str, fs.Stamp]  # of the config files


class _Reading(NamedTuple):
    folder: str
    records: list[str]
    time: float
    circumstances: _Circumstances


class Memory:
    def __init__(self) -> None:
        self.is_on = False
        self._newest: _Reading | None = None

    def keep(self, folder: str, records: list[str], started: float) -> None:
        """For a repository that is laid out as a clone is. Git `started` at that time, and found these records."""
        if not self.is_on or any(entry.startswith("include") for entry in records[2::3]):
            return
        read = origins(folder, records)
        circumstances = _circumstances(folder, {*read, *_usual_files(folder)})
        stamps = {path: stamp for path, stamp in circumstances.stamps.items() if stamp}
        # A file is missing if it has just gone, or if git has passed over this `.git` for a repository above it.
        if stamps.keys() >= read and all(changed / 10**9 < started - _SETTLED for _, _, changed in stamps.values()):
            self._newest = _Reading(folder, records, started, circumstances)

    def records(self, folder: str) -> list[str] | None:
        kept = self._newest
        if kept is None or kept.folder != folder or not 0 < time.time() - kept.time < _SECONDS:
            return None
        return kept.records if kept.circumstances == _circumstances(folder, kept.circumstances.stamps) else None


memory = Memory()


def _usual_files(folder: str) -> list[str]:
    """All that git would read if they existed."""
    programs = environment.get("PATH").split(os.pathsep)
    names = list(filter(None, (environment.get("GIT_CONFIG_SYSTEM"), environment.get("GIT_CONFIG_GLOBAL"))))
    names += (".git/config", "/etc/gitconfig", *(f"{os.path.dirname(each)}/etc/gitconfig" for each in programs))
    names.append(fspaths.untilde("~/.gitconfig"))
    names.append(os.path.join(environment.get("XDG_CONFIG_HOME") or fspaths.untilde("~/.config"), "git/config"))
    return [os.path.join(folder, name) for name in names]


def _circumstances(folder: str, files: Iterable[str]) -> _Circumstances:
    variables = {name: value for name, value in environment.current().items() if name.startswith(_VARIABLES)}
    owners = [_owner(folder), _owner(os.path.join(folder, ".git"))]  # git refuses another user's repository
    return _Circumstances(variables, owners, {path: fs.stamp(path) for path in files})


def _owner(path: str) -> tuple[int, int] | None:
    try:
        info = os.lstat(path)
    except OSError:
        return None
    return info.st_uid, info.st_ino
