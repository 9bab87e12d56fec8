"""Telling what a call has only taken from existing commits, by a switch, a pull or a merge, from its own edits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import _git
from .._base.errors import GuardError
from .._store import lfs
from .._store.chain import Chain
from .._store.objects import Reader
from .._store.snapshots import Changes, Snapshot
from .._store.versions import Indexed, Version
from .._timeline import borrowing, lines
from .._timeline.lines import cut
from .._workspace import gitstatus
from . import reflog
from .reflog import Committed

Blobs = tuple[str, str]  # before and after; an id is empty where there is no file


class Incoming(NamedTuple):
    """For a file that may have both kinds of change."""

    theirs: Blobs  # what the commits that were taken have changed,
    own: tuple[Blobs, ...] = ()  # less what the call's own commits have


class Taken(NamedTuple):
    whole: set[str]  # the files that were clean, and have become just what a commit has
    in_part: dict[str, Incoming]


def may_take(step: Snapshot, previous: Snapshot) -> bool:
    if not step.delta.changes_git:
        return step.head != previous.head
    flags = (entry and entry.flag for pair in step.delta.indexed.values() for entry in pair)
    return step.head != previous.head or _begins_a_merge(step) or any(step.delta.stashes) or "skip-worktree" in flags


def _begins_a_merge(step: Snapshot) -> bool:
    return any(name == "MERGE_HEAD" and not old for name, (old, _) in step.delta.operation.items())


def taken(
    chain: Chain,
    step: Snapshot,
    previous: Snapshot,
    changes: Changes[Version],
    own: Sequence[Committed],
    stashes: Iterable[str],
) -> Taken:
    """`own` is what the step has committed, and `stashes` are those of the person's that it has dropped."""
    theirs: dict[str, Blobs] = {}
    with suppress(GuardError):  # git may have pruned a commit
        theirs = dict(_of_stashes(chain, stashes)) | dict(_of_commits(chain, step, previous, sorted(changes)))
    found = Taken(set(), {})
    for path, (old, new) in changes.items():
        its = tuple((file.old, file.new) for file in own if file.path == path) if path in theirs else ()
        if path in theirs and its != (theirs[path],):
            is_whole = not its and all(map(_is_checkout_of, (chain, chain), (old, new), theirs[path]))
            if is_whole:
                found.whole.add(path)
            else:
                found.in_part[path] = Incoming(theirs[path], its)
    return found


def _of_commits(chain: Chain, step: Snapshot, previous: Snapshot, paths: list[str]) -> Iterator[tuple[str, Blobs]]:
    """A merge that has stopped at a conflict has its files only in the index. So has a sparse checkout."""
    if step.head != previous.head:
        old, new = (gitstatus.tree_entries(chain.store, at, paths) if at else {} for at in (previous.head, step.head))
        for path in paths:
            if old.get(path) != new.get(path):
                yield path, (old[path].oid if path in old else "", new[path].oid if path in new else "")
    for path in step.delta.indexed.keys() & paths:
        before, after = step.delta.indexed[path]
        if _begins_a_merge(step) and after and after.stages[0][0]:
            yield path, (_blob_of(after, 1), _blob_of(after, 3))
        elif _begins_a_merge(step) or any(entry and entry.flag == "skip-worktree" for entry in (before, after)):
            yield path, (_blob_of(before, 0), _blob_of(after, 0))


def _blob_of(entry: Indexed | None, stage: int) -> str:
    stages = entry.stages if entry and entry.flag != "skip-worktree" else ()
    return next((oid for its, _, oid in stages if its == stage), "")


def _of_stashes(chain: Chain, stashes: Iterable[str]) -> Iterator[tuple[str, Blobs]]:
    """Untracked files are in a third parent."""
    commits = [each for stash in stashes for each in (stash, _git.resolve(chain.store, f"{stash}^3")) if each]
    for files in reflog.files_of(chain.store, commits).values():
        yield from ((file.path, (file.old, file.new)) for file in files)


def _is_checkout_of(chain: Chain, version: Version | None, blob: str) -> bool:
    if not (version and blob) or version.oid == blob:
        return (version.oid if version else "") == blob
    with suppress(GuardError):
        if chain.reader.info(blob)[1] < lfs.MAX_POINTER and (pointer := lfs.pointed_to(chain.reader.read(blob))):
            return pointer[1] == version.size
        if version.size <= lines.MAX_TEXT:
            return borrowing.is_with_crlf(borrowing.content(chain, version), blob, chain.store.object_format)
    return False


def with_only_theirs(incoming: Incoming, old: bytes, new: bytes, reader: Reader) -> bytes:
    """The file with just those blocks of the change that the commits explain."""
    removed, added = _lines_of(incoming.theirs, reader)
    for own_removed, own_added in (_lines_of(each, reader) for each in incoming.own):
        removed, added = removed - own_removed, added - own_added
    before, after, own = lines.split(old), lines.split(new), []
    for block in lines.blocks(old, new):
        if not (_counted(cut(before, block.old)) <= removed and _counted(cut(after, block.new)) <= added):
            own.append(block)
    return lines.reverted(before, after, own)


def _lines_of(blobs: Blobs, reader: Reader) -> tuple[Counter[bytes], Counter[bytes]]:
    """Those that were removed, and those that were added."""
    with suppress(GuardError):
        if all(reader.info(oid)[1] <= lines.MAX_TEXT for oid in blobs if oid):
            old, new = (reader.read(oid) if oid else b"" for oid in blobs)
            blocks, before, after = lines.blocks(old, new), lines.split(old), lines.split(new)
            removed = _counted(text for block in blocks for text in cut(before, block.old))
            return removed, _counted(text for block in blocks for text in cut(after, block.new))
    return Counter(), Counter()


def _counted(texts: Iterable[bytes]) -> Counter[bytes]:
    return Counter(text.rstrip(b"\r\n") for text in texts)
