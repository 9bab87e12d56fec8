"""The timeline turned sideways: for each file, all that has happened to it, followed through renames."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .._base import volumes
from .._base.errors import GuardError
from .._git import Repo
from .._store.chain import Chain
from .._store.snapshots import Snapshot
from .._store.versions import Version, is_gap, same
from .._timeline import turns
from .._timeline.diffing import differ_for
from . import checkouts, reflog
from .checkouts import Incoming, Taken
from .reflog import Committed, Reflog

# An "edit" is new work. A "return" may bring back what the file had before, as an undo or a `git stash pop` does.
# A "checkout" is an agent's call that has only taken the file from an existing commit.
Way = Literal["edit", "return", "rejection", "checkout"]
Pairs = dict[str, tuple[Version | None, Version | None]]

_NOTHING_TAKEN = Taken(set(), {})


class Change(NamedTuple):
    number: int  # the snapshot's place on the timeline
    step: Snapshot
    path: str  # afterwards
    version: Version | None
    way: Way
    incoming: Incoming | None = None

    @property
    def is_an_agents(self) -> bool:
        """An undo is one too, if an agent ran it."""
        step = self.step
        return self.way != "checkout" and (step.by == "agent" or (step.by == "guard" and bool(step.caller.session)))


class Commit(NamedTuple):
    """The person has committed the file."""

    number: int
    file: Committed


@dataclass
class Track:
    first_path: str
    first: Version | None
    path: str
    version: Version | None
    events: list[Change | Commit] = field(default_factory=list)
    has_agents_work: bool = False

    @property
    def changes(self) -> list[Change]:
        return [each for each in self.events if isinstance(each, Change)]

    @property
    def names(self) -> frozenset[str]:
        return frozenset((self.first_path, *(each.path for each in self.changes)))

    def add(self, change: Change) -> None:
        self.events.append(change)
        self.path, self.version = change.path, change.version
        self.has_agents_work = self.has_agents_work or change.is_an_agents

    def since(self, is_first: Callable[[Change], bool]) -> "Track":
        """The same file, from the first change that fits."""
        path, version = self.first_path, self.first
        for position, event in enumerate(self.events):
            if isinstance(event, Change):
                if is_first(event):
                    return Track(path, version, self.path, self.version, self.events[position:], self.has_agents_work)
                path, version = event.path, event.version
        return Track(path, version, path, version)


@dataclass
class Known:
    """What is dear to work out and never changes, by the commit that it is about."""

    renames: dict[str, dict[str, str]] = field(default_factory=dict)
    taken: dict[str, Taken] = field(default_factory=dict)
    commits: dict[str, list[Committed]] = field(default_factory=dict)


class Tracks:
    def __init__(self, chain: Chain, repo: Repo | None, line: Sequence[Snapshot], known: Known) -> None:
        """`line` is the whole timeline, oldest first."""
        self._chain, self._known, self._last = chain, known, line[0]
        self._reflog, self._root = Reflog(repo, line[0]), repo.root if repo else os.sep
        self.by_path: dict[str, Track] = {}
        self._displaced: list[Track] = []  # those of deleted files, whose name another file has taken
        self.checkouts: list[tuple[int, Snapshot]] = []  # the agents' calls that checked out existing commits
        self.folders: dict[str, tuple[Snapshot, Version | None]] = {}  # who last made or removed each, and what it was
        self._on_disk: dict[str, bytes] = {}
        self._agents_stashes: set[str] = set()
        self._last_made = {
            (turns.key_of(step.caller), path): number
            for number, step in enumerate(line)
            if step.by == "agent"
            for path, (old, _) in step.delta.files.items()
            if old is None
        }
        made = [self._made_by(step) for step in line[1:]]
        self._read_commits([commit for its in made for commit in its])
        for number, (step, its) in enumerate(zip(line[1:], made, strict=True), 1):
            self._add(number, step, its, line[number - 1])
        self._number = len(line)

    @property
    def every(self) -> list[Track]:
        return [*self._displaced, *self.by_path.values()]

    def catch_up(self, chain: Chain, line: Sequence[Snapshot]) -> bool:
        """Take in the new snapshots of the same line, if they have no bearing on how the earlier ones are read."""
        known = self._number
        if not (known <= len(line) and line[known - 1].commit == self._last.commit):
            return False
        if any(step.by == "agent" or step.delta.refs or step.head != self._last.head for step in line[known:]):
            return False
        self._chain = chain
        for number, step in enumerate(line[known:], known):
            self._add(number, step, [], line[number - 1])
        self._number, self._last = len(line), line[-1]
        return True

    def add_present(self, step: Snapshot, contents: dict[str, bytes]) -> None:
        """What has happened since the newest snapshot. `contents` are those of its files, by their ids."""
        previous, made, self._on_disk = self._last, self._made_by(step), contents
        self._read_commits(made)
        self._add(self._number, step, made, previous)

    def _made_by(self, step: Snapshot) -> list[str]:
        previous, self._last = self._last, step
        return self._reflog.made_by(step, previous) if step.delta.refs or step.head != previous.head else []

    def _read_commits(self, commits: Sequence[str]) -> None:
        read = reflog.files_of(self._chain.store, set(commits) - self._known.commits.keys())
        names = volumes.on_disk(self._root, (file.path for files in read.values() for file in files)) if read else {}
        for commit, files in read.items():
            own = {file.path for file in files}  # a commit that renames a file to its present spelling has both
            self._known.commits[commit] = [
                file if names[file.path] in own else file._replace(path=names[file.path]) for file in files
            ]

    def _add(self, number: int, step: Snapshot, made: Sequence[str], previous: Snapshot) -> None:
        committed = [file for commit in made for file in self._known.commits[commit]]
        pairs = self._files_of(step)
        checked_out, in_part = self._taken(step, previous, pairs, committed)
        if (checked_out or in_part) and step.by == "agent":
            self.checkouts.append((number, step))

        later = []
        for file in committed if step.by == "outside" else []:
            track = self.by_path.get(file.path)
            if track and track.version and track.version.oid == file.new:  # before whatever else the step did to it
                track.events.append(Commit(number, file))
            else:
                later.append(file)
        way = _way_of(step, step.head != previous.head)
        sources = self._renames(number, step, {path: pair for path, pair in pairs.items() if path not in checked_out})
        for path in pairs.keys() - sources.values() if sources else pairs:
            source = sources.get(path, path)
            track = self._track_at(source, pairs[source][0], number)
            if source != path:
                del self.by_path[source]
                self._displaced += filter(None, [self.by_path.get(path)])
                self.by_path[path] = track
            track.add(
                Change(
                    number, step, path, pairs[path][1], "checkout" if path in checked_out else way, in_part.get(path)
                )
            )
        for file in later:
            if track := self.by_path.get(file.path):
                track.events.append(Commit(number, file))

    def _files_of(self, step: Snapshot) -> Pairs:
        """A file's past is cut off where it ceases to be covered."""
        pairs: Pairs = {}
        for path, (old, new) in step.delta.files.items():
            if is_gap(old) or is_gap(new):
                self.by_path.pop(path, None)
                if new and not is_gap(new) and new.oid:
                    self.by_path[path] = Track(path, new, path, new)
                continue
            if old and old.is_folder:
                self.folders[path] = (self.folders.get(path, (step, old))[0] if new else step), old
                old = None
            elif new and new.is_folder:
                self.folders[path] = step, None
            if new and new.is_folder:
                new = None
            if not same(old, new):
                pairs[path] = old, new
        return pairs

    def _track_at(self, path: str, old: Version | None, number: int) -> Track:
        """A log may have grown with no snapshot saying so. That is nobody's change."""
        track = self.by_path.get(path) or self.by_path.setdefault(path, Track(path, old, path, old))
        if not same(track.version, old):
            track.add(Change(number, Snapshot("", 0), path, old, "edit"))
        return track

    def _taken(self, step: Snapshot, previous: Snapshot, pairs: Pairs, own: Sequence[Committed]) -> Taken:
        """What an agent has stashed is not told apart when it comes back, since that nets out."""
        if step.by != "agent" or not checkouts.may_take(step, previous):
            return _NOTHING_TAKEN
        before, after = ({oid for oid, _ in listed} for listed in step.delta.stashes)
        self._agents_stashes |= after - before
        if pairs and step.commit not in self._known.taken:
            popped = before - after - self._agents_stashes
            self._known.taken[step.commit] = checkouts.taken(self._chain, step, previous, pairs, own, popped)
        return self._known.taken.get(step.commit, _NOTHING_TAKEN)

    def _renames(self, number: int, step: Snapshot, pairs: Pairs) -> dict[str, str]:
        """The old name of each file that has one.

        An agent that moves a file aside and writes another in its place has edited it, and has made a copy.
        """
        gone = {path: old for path, (old, new) in pairs.items() if old and old.size and not new}
        come = {path: new for path, (old, new) in pairs.items() if new and new.size and not old} if gone else {}
        if not come:
            return {}
        if (found := self._known.renames.get(step.commit)) is None:
            found = _exact_renames(gone, come)
            if len(found) < min(len(gone), len(come)):
                rest = {path: new for path, new in come.items() if path not in found}
                with suppress(GuardError), differ_for(self._chain) as differ:
                    differ.made = self._on_disk
                    similar = differ.renames({path: gone[path] for path in gone.keys() - found.values()}, rest)
                    found |= {path: source for source, path in similar.items()}
            if step.commit:
                self._known.renames[step.commit] = found
        if step.by != "agent":
            return found
        turn = turns.key_of(step.caller)
        return {
            path: source
            for path, source in found.items()
            if path not in self.by_path and self._last_made.get((turn, source), 0) < number
        }


def _exact_renames(gone: Mapping[str, Version], come: Mapping[str, Version]) -> dict[str, str]:
    """Of several with the same content, those with the same last name belong together."""
    found: dict[str, str] = {}
    for by_name in (True, False):
        left = sorted(gone.keys() - found.values())
        sources = {(gone[path].oid, path.rpartition("/")[2] if by_name else ""): path for path in left}
        for path in sorted(come.keys() - found.keys()):
            if source := sources.pop((come[path].oid, path.rpartition("/")[2] if by_name else ""), None):
                found[path] = source
    return found


def _way_of(step: Snapshot, has_moved: bool) -> Way:
    if step.by == "guard":
        return "rejection" if step.caller.tool == "reject" else "return"
    return "return" if has_moved or any(step.delta.stashes) else "edit"
