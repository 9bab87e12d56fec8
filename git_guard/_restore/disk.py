"""Planning writes by what is on disk now, for a planner that cannot count on a snapshot having the path."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from .._base import fs, fspaths, volumes
from .._base.errors import Damaged
from .._store import capture
from .._store.manifest import Entry
from .._store.pack import object_id
from .._store.snapshots import NONE
from .._store.versions import NEW_FOLDER, Version, on_disk
from .._timeline import borrowing
from .._timeline.timeline import Timeline
from .plan import Move, Plan, Source, Write


class Wanted(NamedTuple):
    """The version that a path is to have."""

    path: str
    base: str  # as in `Write`
    version: Version | None
    source: Source


def base_of(path: str, root: str) -> str:
    """For `Wanted`: the workspace's top if the path is in there, and otherwise that of the file system."""
    return root if fspaths.within(path, root) else fspaths.parents(path)[-1]


class Disk:
    def __init__(self, timeline: Timeline | None, planned: Mapping[str, Write] = NONE) -> None:
        """`timeline` has just looked at its workspace. The `planned` writes count as done."""
        self.timeline, self.planned = timeline, planned
        self._folder = cache(self._look_at_folder)

    def obstacle(self, wanted: Wanted) -> str | None:
        """A file or a symlink that has replaced one of the path's folders."""
        return self._folder(os.path.dirname(wanted.path), wanted.base)[1]

    def _look_at_folder(self, folder: str, base: str) -> tuple[bool, str | None]:
        """Whether a real folder is there, and if something else is in its way, that."""
        if len(folder) <= len(base):
            return os.path.isdir(base), None
        exists, obstacle = self._folder(os.path.dirname(folder), base)
        if not exists or not os.path.lexists(folder):
            return False, obstacle
        if not fs.is_real_folder(folder):
            return False, folder
        return True, None

    def now(self, wanted: Wanted) -> Version | None:
        """What is at the path. It has the wanted version's id if it has that content, and otherwise none."""
        path = wanted.path
        if path in self.planned:
            return self.planned[path].new
        if not (self._folder(os.path.dirname(path), wanted.base)[0] and os.path.lexists(path)):
            return None
        now, version = on_disk(fs.lstat(path)), wanted.version
        if version and version.oid and self._has_content(now, wanted):
            return now._replace(oid=version.oid, hold=version.hold)
        return now

    def _has_content(self, now: Version, wanted: Wanted) -> bool:
        version, object_format = wanted.version, wanted.source.store.object_format
        assert version
        if stat.S_IFMT(now.mode) != stat.S_IFMT(version.mode):
            return False
        if version.hold != "committed" and now.size != version.size:
            return False
        held = self.held(wanted.path, now)
        if held and held.content == version.content:
            return True
        with suppress(OSError, Damaged):
            oid = version.oid
            if self.timeline and version.hold in ("crlf", "lfs"):
                oid = object_id(object_format, "blob", borrowing.content(self.timeline.chain, version))
            return capture.identify(Entry(wanted.path, now), object_format) == oid
        return False

    def held(self, path: str, now: Version) -> Version | None:
        """The newest snapshot's version of a path, if it has the very one that is on disk."""
        if self.timeline is None or not fspaths.within(path, self.timeline.workspace.root):
            return None
        held = self.timeline.ledger.version(fspaths.relative(path, self.timeline.workspace.root))
        if held and held.oid and (held.mode, held.size, held.mtime) == (now.mode, now.size, now.mtime):
            return held
        return None

    def write(self, plan: Plan, wanted: Wanted, now: Version | None) -> None:
        """Plan to put the version there, over whatever is in its way."""
        path, base, version, source = wanted
        if version and (obstacle := self.obstacle(wanted)) and obstacle not in plan.writes:
            plan.add(Write(obstacle, base, on_disk(fs.lstat(obstacle)), NEW_FOLDER, source))
        if now and now.is_folder and version and not version.is_folder:
            for inside, info in capture.walk(path):
                if info:
                    plan.add(Write(inside, base, on_disk(info), None, source))
        if path in self.planned:
            now = self.planned[path].old
        plan.add(Write(path, base, now, version, source))


def respell(plan: Plan, path: str) -> None:
    """Plan to give what is at a path this very spelling of its name."""
    folder, name = os.path.split(path)
    move = Move(os.path.join(folder, volumes.listed_name(folder, name)), path)
    if move.source != path and move not in plan.moves:
        plan.moves.append(move)


def has_content(now: Version | None, version: Version | None) -> bool:
    """`now` comes from `Disk.now`. Only the permissions may still differ."""
    if now is None or version is None:
        return now is version
    return now.content == version.content


def needs_chmod(now: Version | None, version: Version | None) -> bool:
    """For a file that has the content. What git checks out has no permissions of its own."""
    return bool(now and version and stat.S_ISREG(now.mode) and version.hold != "committed" and now.mode != version.mode)
