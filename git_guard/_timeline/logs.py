"""A log that grows is not copied again. What is added goes to a tail beside the ledger, and makes no snapshot.

The ledger keeps the version that the timeline holds. When the log changes in any other way, that version and the
tail together become the old side of the change.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from .._base import fs
from .._base.errors import Damaged
from .._store import capture
from .._store.chain import Chain
from .._store.manifest import Entry
from .._store.pack import Pack, object_id
from .._store.versions import LARGE, Version, on_disk
from .._workspace import gitstatus
from .ledger import Ledger, Stamp, stamp, unchanged
from .scan import Scan

# A copy of a smaller log costs no more than the rest of a step.
_WORTHWHILE = 16 << 10


class Tail(NamedTuple):
    file: str  # in the ledger's folder
    base: str  # the id of the version that it follows
    oid: str  # this and the rest are of the whole log, as it was last seen
    size: int
    mtime: int
    stamp: Stamp


def follow(scan: Scan, paths: list[str]) -> None:
    """Take the logs among these that have only grown off the unread files, unless a tool has named them."""
    ledger, repo = scan.ledger, scan.workspace.repo
    held = {path: was for path in paths if (was := ledger.version(path)) and _may_have_grown(was, scan.unread[path])}
    unknown = held.keys() - ledger.tails.keys()
    if repo and unknown:
        logs = gitstatus.ignored(repo, unknown) - scan.coverage.tracked
        held = {path: was for path, was in held.items() if path in logs or path not in unknown}
    for path, was in held.items():
        with suppress(OSError):
            if not _has_only_grown(scan, path, was):
                continue
            if path in scan.coverage.wanted:
                del ledger.tails[path]
            else:
                del scan.unread[path]


def _may_have_grown(was: Version, info: os.stat_result) -> bool:
    return bool(was.oid and not was.hold and was.mode == info.st_mode and _WORTHWHILE <= was.size < info.st_size)


def _tail_of(ledger: Ledger, path: str, was: Version | None) -> Tail | None:
    tail = Tail(*ledger.tails[path]) if path in ledger.tails else None
    return tail if tail and was and was.oid == tail.base else None


def _has_only_grown(scan: Scan, path: str, was: Version) -> bool:
    """If so, its tail is brought up to date."""
    ledger, info, object_format = scan.ledger, scan.unread[path], scan.ledger.store.object_format
    tail = _tail_of(ledger, path, was) or Tail(f"tail-{os.urandom(4).hex()}", was.oid, was.oid, was.size, 0, ())
    now = stamp(info, scan.now), info.st_ino, info.st_size
    if unchanged(tail.stamp, now):
        return True
    text = capture.start(Entry(scan.root + path, on_disk(info)), info.st_size)
    if object_id(object_format, "blob", text[: tail.size]) != tail.oid:
        return False
    with open(os.open(ledger.path(tail.file), os.O_WRONLY | os.O_CREAT | fs.BINARY, 0o600), "wb") as file:
        file.seek(tail.size - was.size)
        file.write(text[tail.size :])
    oid = object_id(object_format, "blob", text)
    ledger.tails[path] = tuple(tail._replace(oid=oid, size=len(text), mtime=info.st_mtime_ns, stamp=now))
    return True


def as_last_seen(scan: Scan, chain: Chain, pack: Pack) -> Iterator[tuple[str, Version]]:
    """The logs with a tail that have now changed otherwise, each whole and in the pack. Their tails go."""
    ledger = scan.ledger
    for path in ledger.tails.keys() & scan.old.keys():
        was, now = scan.old[path], ledger.version(path)
        tail = _tail_of(ledger, path, was)
        del ledger.tails[path]
        if not (tail and was):
            continue
        with suppress(OSError, Damaged):  # a tail is not synced
            start = Entry(scan.root + path, was._replace(size=tail.size))
            if now and now.size > LARGE and capture.identify_start(start, chain.store.object_format) == tail.oid:
                continue  # it has only grown too large
            text = (chain.reader.read(was.oid) + ledger.read(tail.file))[: tail.size]
            if object_id(chain.store.object_format, "blob", text) == tail.oid:
                yield path, was._replace(oid=pack.add("blob", text), size=tail.size, mtime=tail.mtime)
