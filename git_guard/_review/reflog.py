"""Which commits a step made, as against those that it only checked out. Only HEAD's reflog tells the two apart."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import _git
from .._git import Repo
from .._store.snapshots import Snapshot

_MAKES_A_COMMIT = re.compile(r"(commit|revert|cherry-pick|am)\b")
_RECORD = re.compile(rb"([0-9a-f]{40,64})\0|:\d+ (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")


class Entry(NamedTuple):
    commit: str
    time: int  # in milliseconds, though git has only whole seconds
    is_made: bool


class Committed(NamedTuple):
    """What one commit did to one file. An id is empty where there is no file."""

    path: str
    old: str
    new: str
    mode: int


class Reflog:
    """It is read alongside the timeline, oldest first."""

    def __init__(self, repo: Repo | None, start: Snapshot) -> None:
        self._entries = _read(repo) if repo else []
        before = (n for n, each in enumerate(self._entries) if each.commit == start.head and each.time <= start.time)
        self._next = max(before, default=-1) + 1

    def during(self, step: Snapshot, previous: Snapshot) -> list[Entry]:
        """The entries up to where the step left HEAD and the branches that it moved."""
        wanted = {new for _, new in step.delta.refs.values()}
        if step.head != previous.head:
            wanted.add(step.head)
        start = self._next
        for number in range(start, len(self._entries)):
            entry = self._entries[number]
            if not wanted or entry.time > step.time + 1000:
                break
            if entry.commit in wanted:
                wanted.remove(entry.commit)
                self._next = number + 1
        return [entry for entry in self._entries[start : self._next] if entry.time >= previous.time - 2000]


def _read(repo: Repo) -> list[Entry]:
    query = ("log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
    found = (re.match(r"(\w+) HEAD@\{(\d+)\} (.*)", line) for line in _git.lines(repo, *query, ok=(0, 128)))
    return [Entry(each[1], int(each[2]) * 1000, bool(_MAKES_A_COMMIT.match(each[3]))) for each in found if each][::-1]


def files_of(store: Repo, commits: Iterable[str]) -> dict[str, list[Committed]]:
    """Each commit against its first parent. One that git has pruned has no files."""
    found: dict[str, list[Committed]] = {commit: [] for commit in commits}
    if not found:
        return found
    query = ("diff-tree", "--stdin", "-r", "-z", "--root", "--no-renames", "--diff-merges=first-parent")
    output = _git.git(store, *query, stdin="".join(commit + "\n" for commit in found).encode(), ok=(0, 128))
    its: list[Committed] = []
    for commit, mode, old, new, path in _RECORD.findall(output):
        if commit:
            its = found[commit.decode()]
        else:
            ids = (oid.decode() if oid.strip(b"0") else "" for oid in (old, new))
            its.append(Committed(os.fsdecode(path), next(ids), next(ids), int(mode, 8)))
    return found
