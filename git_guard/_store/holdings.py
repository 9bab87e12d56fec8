"""What a timeline holds, read from end to end: its snapshots, and the objects that they name."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import _git
from .._base import fs
from .._git import GitError, Repo
from .._workspace.gitstatus import GITLINK
from . import format2
from .chain import Chain
from .objects import Damaged
from .pack import pack_path
from .packed import ids_in
from .snapshots import Snapshot
from .versions import Indexed, Version


class Span(NamedTuple):
    steps: list[int]  # the time of each
    labels: list[str]


def span(chain: Chain) -> Span:
    """Quick, since no record is parsed."""
    commits = _git.git(chain.store, "rev-list", "--header", tip) if (tip := chain.tip()) else b""
    headers = b"".join(commit.partition(b"\n\n")[0] for commit in commits.split(b"\0"))
    return Span(*format2.skim(headers))


def line_of(chain: Chain, tip: str, known: str = "") -> list[Snapshot]:
    """The snapshots up to `tip`, oldest first, without those up to the commit `known`."""
    with suppress(GitError):
        chain.reader.expect(_git.lines(chain.store, "rev-list", tip, *([f"^{known}"] if known else [])) if tip else ())
    line = []
    if tip != known:
        for snapshot in chain.newest_first(tip):
            line.append(snapshot)
            if snapshot.parent == known:
                break
    chain.remember(line)
    return line[::-1]


def staged(entry: Indexed | None) -> list[Version]:
    """An index entry's blobs, which the timeline holds or else borrows."""
    stages = entry.stages if entry else ()
    return [Version(mode, oid, hold="borrowed") for _, mode, oid in stages if mode != GITLINK]


def versions(snapshot: Snapshot) -> Iterator[tuple[str, Version]]:
    """Both sides of each change, wherever they have content."""
    delta = snapshot.delta
    for prefix, changes in (("", delta.files), ("", delta.inner), (".git/", delta.operation)):
        yield from ((prefix + path, side) for path, pair in changes.items() for side in pair if side and side.oid)
    yield from ((path, blob) for path, pair in delta.indexed.items() for side in pair for blob in staged(side))


def commits(chain: Chain, line: Iterable[Snapshot]) -> dict[str, str]:
    """The user's commits and tags that the records name, and a name for each."""
    named: dict[str, str] = {}
    for snapshot in line:
        delta = snapshot.delta
        named |= {snapshot.head: snapshot.branch or "HEAD"} if snapshot.head else {}
        named |= {oid: ref for ref, pair in delta.refs.items() for oid in pair if oid and not oid.startswith("refs/")}
        named |= {oid: "a stash" for stashes in delta.stashes for oid, _ in stashes}
        for path, side in ((path, side) for path, pair in delta.operation.items() for side in pair):
            if side and side.oid and side.size == len(side.oid) + 1:
                with suppress(Damaged):
                    text = chain.reader.read(side.oid).decode(errors="replace").strip()
                    named |= {text: path} if re.fullmatch("[0-9a-f]{40,64}", text) else {}
    return named


def tree_changes(chain: Chain, line: Sequence[Snapshot]) -> Iterator[dict[str, Version | None]]:
    """For each snapshot, how its tree differs from its parent's. A tree tells only of a file's mode and id."""
    query = ("diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--no-renames")
    output = _git.git(chain.store, *query, stdin="".join(f"{each.commit}\n" for each in line).encode())
    words, found = iter(os.fsdecode(output).split("\0")[:-1]), list[dict[str, Version | None]]()
    for word in words:
        if word.startswith(":"):
            _, mode, _, oid, change = word.split()
            found[-1][next(words)] = None if change == "D" else _in_tree(mode, oid)
        else:
            found.append({})
    return iter(found)


def files_of(store: Repo, tree: str) -> dict[str, Version]:
    """A commit's files, as far as its tree tells of them."""
    files = {}
    for entry in _git.records(store, "ls-tree", "-rlz", tree):
        fields, _, path = entry.partition("\t")
        mode, _, oid, size = fields.split()
        files[path] = _in_tree(mode, oid)._replace(size=int(size) if size.isdigit() else 0)
    return files


def _in_tree(mode: str, oid: str) -> Version:
    return Version(stat.S_IFLNK | 0o777 if mode == "120000" else int(mode, 8), oid, hold="borrowed")


def reached(store: Repo, *revisions: str) -> dict[str, str]:
    """The objects that are there, each with a path. Each commit is followed by those that no newer one has."""
    query = ("rev-list", "--objects", "--in-commit-order", "--missing=allow-any", "--stdin")
    return {oid: path for oid, _, path in (each.partition(" ") for each in _git.lines(store, *query, stdin=revisions))}


def packs(chain: Chain) -> dict[str, list[str]]:
    """The chain's own objects, by pack."""
    found = {}
    for name in fs.listing(pack_path(chain.store, "")):
        if name.endswith(".idx"):
            with suppress(FileNotFoundError):  # a hook has merged it into another
                found[name[:-4]] = ids_in(chain.store, name[:-4])
    return found


def own(chain: Chain) -> set[str]:
    return {oid for ids in packs(chain).values() for oid in ids}


def disk_sizes(store: Repo, oids: Sequence[str]) -> dict[str, int]:
    """Objects that are missing are left out."""
    answers = _git.lines(store, "cat-file", "--batch-check=%(objectsize:disk)", "--buffer", stdin=oids)
    return {oid: int(answer) for oid, answer in zip(oids, answers, strict=True) if answer.isdigit()}
