"""Taking a change back out of files that have changed again since."""

import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .._store.chain import Chain
from .._store.snapshots import Snapshot
from .._store.versions import Version, same

if TYPE_CHECKING:
    from .._timeline.diffing import Differ

Sides = tuple[Version | None, Version | None, Version | None]  # before the change, after it, and now


class Merger:
    def __init__(self, chain: Chain, merged: dict[str, bytes]) -> None:
        """`merged` gets the content that merges produce, by its id."""
        self.chain, self.merged = chain, merged

    @contextmanager
    def _differ(self) -> Iterator["Differ"]:
        from .._timeline.diffing import differ_for  # most undos merge nothing, and libgit2 is slow to load

        with differ_for(self.chain) as differ:
            differ.made = self.merged
            yield differ

    def renames(self, old: Mapping[str, Version], new: Mapping[str, Version]) -> dict[str, str]:
        with self._differ() as differ:
            return differ.renames(old, new)

    def merge(self, sides: Mapping[str, Sides]) -> tuple[dict[str, Version | None], set[str]]:
        """What becomes of each path that merges, and the paths that do not."""
        from .._timeline.diffing import can_compare

        def is_file(path: str, version: Version | None) -> bool:
            return version is None or bool(version.oid and can_compare(path, version))

        files = {path: each for path, each in sides.items() if all(is_file(path, side) for side in each)}
        old, new, now = ({path: side for path, each in files.items() if (side := each[n])} for n in range(3))
        with self._differ() as differ:
            merged, conflicts = differ.merge(new, now, old)
            back, since = differ.renames(new, old), differ.renames(new, now)
        origins = {path: source for renamed in (back, since) for source, path in renamed.items()}
        for path, version in merged.items():
            name = origins.get(path, path)
            before, after, present = old.get(back.get(name, name)), new.get(name), now.get(since.get(name, name))
            version = _with_permissions(version, before, after, present)
            merged[path] = version._replace(links=before.links if before else ())
        results = {path: merged.get(path) for path in {*files, *merged} - conflicts}
        return results, conflicts | {path for path in sides.keys() - files.keys() if not same(*sides[path][1:])}


def arrivals(later: Iterable[Snapshot]) -> list[str]:
    """The files made since, among which is any that a file was renamed to."""
    return [path for each in later for path, (old, new) in each.delta.files.items() if new and new.oid and not old]


def _with_permissions(merged: Version, old: Version | None, new: Version | None, now: Version | None) -> Version:
    """Git's merge knows only whether a file is executable."""
    ours = old if now is None or (old and new and now.mode == new.mode) else now
    if ours and ours.git_mode == merged.mode:
        return merged._replace(mode=ours.mode)
    return merged._replace(mode=stat.S_IFLNK | 0o777) if stat.S_ISLNK(merged.mode) else merged
