"""Checking a timeline: its records, the objects that it holds, and those that it borrows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._base import progress
from .._git import GitError
from .._store import holdings
from .._store.chain import Chain
from .._store.objects import Damaged, missing_from
from .._store.snapshots import Snapshot
from .._store.verify import problem_with
from .._store.versions import Version
from . import borrowing
from .ledger import Ledger, version_of

WHOLE = "timeline"
_GONE = "it was borrowed from the repository, which no longer has it"


class Problem(NamedTuple):
    where: str  # a step's id, or `WHOLE`
    text: str
    oid: str = ""  # of content that the timeline should have held itself
    borrowed: bool = False


def readable(chain: Chain, tip: str) -> tuple[list[Snapshot], Damaged | None]:
    """The snapshots that can be reached from a commit, oldest first, and what keeps the rest out of reach."""
    line: list[Snapshot] = []
    try:
        line.extend(chain.newest_first(tip))
    except Damaged as error:
        return line[::-1], error
    return line[::-1], None


def problems(chain: Chain, line: Sequence[Snapshot], ledger: Ledger | None) -> Iterator[Problem]:
    """Each object is named once, with the oldest step whose record has it."""
    if chain.tip() == chain.no_commit and not line:  # git may not even open it
        return
    named: dict[str, tuple[str, str, Version]] = {}
    for each in line:
        for path, version in holdings.versions(each):
            named.setdefault(version.oid, (each.id if each.by else WHOLE, path, version))
    if ledger:
        for path, known in ledger.everything():
            if (now := version_of(known)) and now.oid:
                named.setdefault(now.oid, (WHOLE, path, now))
    try:
        own = holdings.own(chain)
        structure = holdings.reached(chain.store, *{each.tree for each in line}).keys() | {s.commit for s in line}
        for changes in holdings.tree_changes(chain, line[bool(line[0].parent) :] if line else ()):
            named |= {new.oid: (WHOLE, path, new) for path, new in changes.items() if new and new.oid not in named}
    except (GitError, Damaged) as error:
        yield Problem(WHOLE, f"its trees or packs cannot be read ({error})")
        own, structure = {oid for oid, (_, _, version) in named.items() if not version.hold}, set()

    absent = set(missing_from(chain.store, named.keys() - own))
    # A partial clone never had the blobs of what is not checked out.
    entries = (side for each in line for pair in each.delta.indexed.values() for side in pair if side)
    absent -= {blob.oid for entry in entries if entry.flag == "skip-worktree" for blob in holdings.staged(entry)}
    advance = progress.counter("Verifying", sum(each.size for oid, (_, _, each) in named.items() if oid in own))
    for oid, (where, path, version) in named.items():
        if oid in own or (oid in absent and not version.hold):
            if text := problem_with(chain.reader, oid):
                yield Problem(where, f"{path}: {text}", oid)
            advance(version.size)
        elif oid in absent or (version.hold == "lfs" and not borrowing.is_available(chain, version)):
            yield Problem(where, f"{path}: {_GONE}", borrowed=True)
    for oid in (structure & own) - named.keys():
        if text := problem_with(chain.reader, oid):
            yield Problem(WHOLE, text, oid)

    commits = holdings.commits(chain, line)
    for oid in missing_from(chain.store, commits):
        yield Problem(WHOLE, f"commit {oid[:12]} of {commits[oid]}: {_GONE}", borrowed=True)
