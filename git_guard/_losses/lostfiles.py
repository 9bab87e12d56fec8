"""Which of the uncommitted files that a step changed are lost, and not just moved, edited or given to git."""

import os
from collections.abc import Container, Mapping
from functools import cache
from itertools import islice

from .._base import fspaths
from .._store import databases
from .._store.manifest import Entry
from .._store.versions import Indexed
from .._timeline import nested
from .._workspace.gitstatus import Blob
from .edits import is_edit, lines_of, mostly_kept
from .present import Present, text_of

_MAX_RENAME_CANDIDATES = 50
_MIN_RENAMED = 200  # bytes; below that, likeness means nothing


def among(
    changed: list[Entry], moves: Mapping[str, str], committed: Mapping[str, Blob], present: Present
) -> dict[str, Entry]:
    """Each is judged by the repository that it is in."""
    staged, lost = present.was.indexed, {}
    shares: dict[str, list[Entry]] = {}
    for entry in changed:
        if not _was_moved(entry, present, moves):
            prefix = "" if "/.git/" in entry.path else nested.owner(present.inner, entry.path)
            shares.setdefault(prefix, []).append(entry)
    for prefix, share in shares.items():
        its = present.within(prefix)
        blobs = its.committed(entry.path for entry in share) if prefix else committed
        for entry in share:
            tracked = entry._replace(tracked=entry.tracked or entry.path in blobs)
            if _is_lost(tracked, blobs.get(entry.path), staged.get(entry.path), its):
                lost[entry.path] = entry
    for name in _renamed_and_edited([entry for name, entry in lost.items() if not present.file(name)], present):
        del lost[name]
    return {name: entry for name, entry in lost.items() if not _is_databases_own_doing(name, lost, present)}


def _is_databases_own_doing(name: str, lost: Container[str], present: Present) -> bool:
    """SQLite makes, empties and removes its side files. Only a log that went without being applied is a loss."""
    main = databases.main_of(name)
    if main == name or main in lost or not databases.is_on_disk(fspaths.absolute(main, present.root)):
        return False
    return (
        not (name.endswith("-wal") and present.stored[name].size) or main in present.changes or bool(present.file(name))
    )


def _was_moved(entry: Entry, present: Present, moves: Mapping[str, str]) -> bool:
    if not moves or present.file(entry.path):
        return False
    path = fspaths.absolute(entry.path, present.root)
    places = (place for place in (path, *fspaths.parents(path)) if place in moves)
    return any(os.path.lexists(moves[place] + path[len(place) :]) for place in places)


def _is_lost(entry: Entry, committed: Blob | None, staged: Indexed | None, present: Present) -> bool:
    name, now = entry.path, present.file(entry.path)
    if "/.git/" in name:  # a nested repository's own files come and go
        return not present.is_repository(name.partition("/.git/")[0])
    if entry.oid == (committed and committed.oid) or entry.oid in present.in_git or entry.oid in present.arrivals:
        return False

    old, stages = present.blob(entry.oid), staged.stages if staged else ()
    base = present.blob(committed.oid) if committed else b""
    if committed and len(old) == entry.size and old.replace(b"\r\n", b"\n") == base:
        return False
    earlier = {committed and committed.oid, *(oid for _, _, oid in stages)}
    if now:
        # An edit may rewrite the uncommitted lines too. But if the file is clean now, they were reverted.
        reverted = now.oid in earlier or (entry.tracked and name not in present.uncommitted)
        in_conflict = any(stage for stage, _, _ in stages)
        if in_conflict or not reverted:
            sizes = entry.size, now.size
            if is_edit(old, text_of(now), sizes, may_be_copy=_may_be_copy(now, present)):
                return False
    # It may have been edited, or had its line ends converted, on the way into a new commit or stash.
    return not any(mostly_kept(old, present.blob(oid), base) for oid in present.new_versions(name, earlier))


def _may_be_copy(now: Entry, present: Present) -> bool:
    """Was its content known before the step, to the timeline or to git?"""
    if now.oid not in present.step.taken.unseen:
        return True
    return bool(now.oid) and now.oid not in present.in_git and present.reader.has(now.oid)


def _renamed_and_edited(deleted: list[Entry], present: Present) -> set[str]:
    """A new file stands for a deleted one of its own name, or for the only one that it is like."""

    def stem(name: str) -> str:
        return name.rpartition("/")[2].partition(".")[0]

    if not deleted:
        return set()
    newcomers = {name: file for name, file in present.arrivals.values() if name not in present.stored}
    if not newcomers:
        return set()
    by_stem: dict[str, list[str]] = {}
    for name in newcomers:
        by_stem.setdefault(stem(name), []).append(name)
    lines_in = cache(lambda name: lines_of(text_of(newcomers[name])))
    alike: dict[str, list[str]] = {}
    for entry in deleted:
        if entry.size >= _MIN_RENAMED and "/.git/" not in entry.path:
            names = dict.fromkeys(by_stem.get(stem(entry.path), ())) or newcomers
            similar = (name for name in names if entry.size <= 2 * newcomers[name].size <= 4 * entry.size)
            old = lines_of(present.blob(entry.oid))
            for name in islice(similar, _MAX_RENAME_CANDIDATES):
                if 2 * sum(map(len, old & lines_in(name))) >= sum(map(len, old)):
                    alike.setdefault(name, []).append(entry.path)
    namesakes = ([old for old in olds if stem(old) == stem(new)] or olds for new, olds in alike.items())
    return {olds[0] for olds in namesakes if len(olds) == 1}
