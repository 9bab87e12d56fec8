"""Taking a change back out of files that have changed again since."""

import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .._store.versions import Version, same
from .reversal import Reversal

if TYPE_CHECKING:
    from .._timeline.diffing import Differ

Sides = tuple[Version | None, Version | None, Version | None]  # before the step, after it, and now


@contextmanager
def _bench(reversal: Reversal) -> Iterator["Differ"]:
    from .._timeline.diffing import differ_for

    with differ_for(reversal.timeline.chain) as merger:
        merger.made = reversal.made
        yield merger


def renames(reversal: Reversal, old: Mapping[str, Version], new: Mapping[str, Version]) -> dict[str, str]:
    with _bench(reversal) as merger:
        return merger.renames(old, new)


def merge(reversal: Reversal, sides: Mapping[str, Sides]) -> tuple[dict[str, Version | None], set[str]]:
    """What becomes of each path that merges, and the paths that do not."""
    from .._timeline.diffing import can_compare

    def is_file(path: str, version: Version | None) -> bool:
        return version is None or bool(version.oid and can_compare(path, version))

    files = {path: each for path, each in sides.items() if all(is_file(path, side) for side in each)}
    old, new, now = ({path: side for path, each in files.items() if (side := each[n])} for n in range(3))
    with _bench(reversal) as merger:
        merged, conflicts = merger.merge(new, now, old)
        back, since = merger.renames(new, old), merger.renames(new, now)
    origins = {path: source for renamed in (back, since) for source, path in renamed.items()}
    for path, version in merged.items():
        name = origins.get(path, path)
        modes = old.get(back.get(name, name)), new.get(name), now.get(since.get(name, name))
        merged[path] = _with_permissions(version, *modes)
    results = {path: merged.get(path) for path in {*files, *merged} - conflicts}
    return results, conflicts | {path for path in sides.keys() - files.keys() if not same(*sides[path][1:])}


def _with_permissions(merged: Version, old: Version | None, new: Version | None, now: Version | None) -> Version:
    """Git's merge knows only whether a file is executable."""
    ours = old if now is None or (old and new and now.mode == new.mode) else now
    if ours and ours.git_mode == merged.mode:
        return merged._replace(mode=ours.mode)
    return merged._replace(mode=stat.S_IFLNK | 0o777) if stat.S_ISLNK(merged.mode) else merged
