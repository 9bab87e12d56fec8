"""Large files, such as databases and weights. Each version is a pack of its own, and each file's have a budget."""

import os
from collections.abc import Collection
from contextlib import ExitStack

from .._base import deadline
from .._base.errors import GuardError, OverBudget
from .._store import capture, singles
from .._store.manifest import Entry
from .._store.room import Room
from .._store.singles import Single
from .._store.versions import on_disk
from .scan import Scan
from .timeline import Timeline

# The versions of one file may take so many times its size, or so many bytes if that is more.
_TIMES, MIN_BUDGET = 5, 256 << 20
_MAX_PATHS = 500


def read(scan: Scan, files: dict[str, os.stat_result], timeline: Timeline, room: Room, seconds: float) -> None:
    """Enter them in the ledger, smallest first. What there is no time for is left for the next."""
    for number, (path, info) in enumerate(sorted(files.items(), key=lambda item: item[1].st_size)):
        entry = None
        try:
            with deadline.within(seconds if not number else max(seconds - scan.age, 0)):
                deadline.check()
                if room.take(info.st_size) or takes_no_room(path, info, scan, timeline):
                    entry = _store(Entry(scan.root + path, on_disk(info)), timeline)
        except OverBudget:  # with all the time to itself, it would fare no better in the next
            scan.note(path, info, hold="postponed" if number else "large")
            continue
        except (GuardError, FileNotFoundError, PermissionError):  # it is being written, or on Windows is in use
            pass
        if entry is None:
            scan.note(path, info, hold="postponed")
        else:
            scan.note(path, info, entry.oid, size=entry.size)
            remember(timeline, path, entry.oid)


def is_waiting(path: str, info: os.stat_result, scan: Scan) -> bool:
    """Has an earlier snapshot left this very content for later?"""
    was = scan.ledger.version(path)
    return bool(was and was.hold == "postponed" and (was.size, was.mtime) == (info.st_size, info.st_mtime_ns))


def takes_no_room(path: str, info: os.stat_result, scan: Scan, timeline: Timeline) -> bool:
    """Is its content stored already? That is not asked again of a file that is waiting for room."""
    if is_waiting(path, info, scan):
        return False
    return singles.is_at_hand(Entry(scan.root + path, on_disk(info)), singles.at_hand(timeline.private, None))


def _store(entry: Entry, timeline: Timeline) -> Entry:
    with timeline.pack() as pack, ExitStack() as stack:
        singles.keep_apart(pack, timeline.private, timeline.workspace.repo, stack)
        (stored,) = capture.store([entry], pack)
    timeline.chain.packs_changed()
    if not timeline.chain.holds(stored.oid):
        raise GuardError("a file shrank while it was being saved")
    return stored


def remember(timeline: Timeline, path: str, oid: str) -> None:
    ledger = timeline.ledger
    versions = list(dict.fromkeys([*ledger.large.pop(path, ()), oid]))
    ledger.large = dict([*ledger.large.items(), (path, versions)][-_MAX_PATHS:])
    if len(versions) > _TIMES:
        ledger.surplus |= excess([each for each in singles.in_store(timeline.chain.store) if each.oid in versions]) > 0


def weight(version: Single) -> int:
    """What it counts for. Content that cannot be compressed takes a few bytes more than its size."""
    return min(version.pack.st_size, version.size)


def excess(versions: Collection[Single]) -> int:
    """By how many bytes the versions of one file are over their budget."""
    largest = max((version.size for version in versions), default=0)
    return sum(map(weight, versions)) - max(_TIMES * largest, MIN_BUDGET)
