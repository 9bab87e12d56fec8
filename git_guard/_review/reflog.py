"""Which commits a step made, as against those that it only checked out. Only HEAD's reflog tells the two apart."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import _git
from .._git import Repo
from .._store.snapshots import Snapshot

_MAKES_A_COMMIT = re.compile(r"(commit|revert|cherry-pick|am)\b")
_TAKES_A_COMMIT = re.compile(r"\b(switch|checkout|merge|pull|reset|rebase)\b")
_RECORD = re.compile(rb"([0-9a-f]{40,64})\0|:\d+ (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")


class _Entry(NamedTuple):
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
    """It is read alongside the timeline, oldest first. Its times are too coarse to say which step an entry is of."""

    def __init__(self, repo: Repo | None, start: Snapshot) -> None:
        query = ("log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
        records = [line.split(" ", 2) for line in reversed(_git.lines(repo, *query, ok=(0, 128)) if repo else [])]
        self._entries = [
            _Entry(oid, int(at[6:-1]) * 1000, bool(_MAKES_A_COMMIT.match(why))) for oid, at, why in records
        ]
        self._first = {entry.commit: number for number, entry in reversed(list(enumerate(self._entries)))}
        self._start, self._next = start, self._first.get(start.head, -1) + 1

    def made_by(self, step: Snapshot, previous: Snapshot) -> list[str]:
        """All that were made until HEAD first came to where the step left it or a branch, also those rebased since.

        If HEAD has gone along its branch to where the reflog has never been, that commit is all that is known.
        """
        if step.head not in ("", previous.head) and step.head not in self._first:
            return [step.head] if step.branch == previous.branch and step.by != "guard" else []
        tips = (step.head, *(new or "" for _, new in step.delta.refs.values()))
        start, self._next = self._next, max(self._next, *(self._first.get(tip, -1) + 1 for tip in tips))
        return [each.commit for each in self._entries[start : self._next] if each.is_made and self._is_new(each, step)]

    def _is_new(self, entry: _Entry, step: Snapshot) -> bool:
        """A branch that was there before the timeline is first seen when it is merged, or reset to."""
        if entry.time > self._start.time or "commit" in step.caller.command:
            return True
        is_first_second = entry.time > self._start.time - 1000
        return is_first_second and not _TAKES_A_COMMIT.search(step.caller.command)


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
