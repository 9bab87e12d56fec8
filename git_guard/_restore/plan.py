"""What putting work back will do to one workspace, as plain data. All paths are absolute unless a field says not."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .._base import fspaths, volumes
from .._git import Repo
from .._store.configkeys import Values
from .._store.loss import Discard
from .._store.manifest import GitState, Module
from .._store.snapshots import NONE, Changes, Snapshot, Stashes
from .._store.versions import Indexed, Version

Action = Literal["create", "replace", "remove", "chmod"]
ConflictKind = Literal["file", "index", "ref", "operation", "config"]

AGAIN = "this again"


class Source(NamedTuple):
    """Where the content of a version is."""

    store: Repo
    foreign: bool = False  # it was imported, and may be a stranger's


class Write(NamedTuple):
    """One path, from the version that it has to the one that it is to have."""

    path: str
    base: str  # no symlink below this folder is followed on the way to `path`
    old: Version | None
    new: Version | None
    source: Source
    is_on_timeline: bool = False  # the newest snapshot has `old`, so that needs no saving
    in_place: bool = False  # the file itself is changed, and not replaced by a new one
    keeps_time: bool = False  # it gets the mtime of `new`, and not the present time
    whole: str = ""  # the database or data folder that it is part of, which is written all together or not at all
    needs: str = ""  # it is only done once this other path has been written

    @property
    def action(self) -> Action:
        if self.old is None:
            return "create"
        if self.new is None:
            return "remove"
        return "chmod" if self.old.content == self.new.content else "replace"

    @property
    def is_folder(self) -> bool:
        version = self.new or self.old
        return bool(version and version.is_folder)


class Move(NamedTuple):
    """A file or a folder that is renamed as it is, since no store has all of it or it is to leave the workspace."""

    source: str
    target: str

    @property
    def only_respells(self) -> bool:
        """Both names are the same path on their volume."""
        return volumes.same(self.source, self.target)


class Rebuild(NamedTuple):
    """How to make a repository again, or to set up the one that has taken its place."""

    state: GitState
    fills: bool = False  # it also gets the state's refs and index, and its clean files are checked out
    replaces: bool = False  # what has been staged in the one that is there gives way
    absent: frozenset[str] = frozenset()  # tracked files that had been deleted, by their names in git
    links_worktrees: bool = False


class GitChange(NamedTuple):
    """What changes in one worktree's git state. Its paths are as git names them."""

    root: str
    repo: Repo | None  # None if it has to be made again
    source: Source
    indexed: Mapping[str, Indexed | None] = NONE
    keeps_flags: bool = False  # the entries' flags are not known, so each keeps those that it has
    refs: Mapping[str, tuple[str | None, str | None]] = NONE  # where each is, and where it is to be
    head: str = ""  # the branch or the commit to switch to, if any
    stashes: tuple[Stashes, Stashes] = ((), ())  # the list as it is and as it is to be, if it changes
    operation: Mapping[str, tuple[Version | None, Version | None]] = NONE  # likewise, a merge's or rebase's files
    config: Changes[Values] = NONE  # likewise, keys of the repository's config
    rebuild: Rebuild | None = None
    modules: Sequence[Module] = ()  # submodules to make again
    keeps: Sequence[str] = ()  # further objects that the repository must have
    tags: Sequence[str] = ()  # blobs with the text of tag objects
    packs: Sequence[str] = ()  # blobs that are packs of what it names
    displaces: Discard | None = None  # what must be saved first
    txid: str = ""  # the transaction that it comes from
    after_fetch: str = AGAIN  # what finishes it if commits are missing; empty if nothing does

    @property
    def changes_something(self) -> bool:
        changes = (self.indexed, self.refs, self.head, any(self.stashes), self.operation, self.config, self.modules)
        return self.repo is None or any(changes)

    @property
    def new_stashes(self) -> list[tuple[str, str]]:
        listed, wanted = self.stashes
        return [stash for stash in wanted if stash not in listed]


class Conflict(NamedTuple):
    """Something that has changed since, in a way that putting the old version back would lose."""

    kind: ConflictKind
    name: str  # a path, a ref's full name, or a config key
    overridden: bool = False  # the old version is put back all the same
    later: tuple[Snapshot, ...] = ()  # the steps that are in the way, as far as the timeline has them
    marked: bool = False  # the file gets both versions, between conflict markers


class Left(NamedTuple):
    """Something that was to be put back, and is not."""

    why: str  # a clause about the path, or with no path the whole message
    path: str = ""
    way_on: str = ""
    can_retry: bool = False  # so its steps and its transaction do not yet count as taken back
    is_fault: bool = False  # writing failed, or what was stored is damaged


@dataclass
class Plan:
    root: str
    steps: list[Snapshot] = field(default_factory=list)  # those that it takes back, newest first
    is_whole: bool = True  # it takes back all of its steps or its transaction, and not some paths
    writes: dict[str, Write] = field(default_factory=dict)
    moves: list[Move] = field(default_factory=list)  # in this order before the writes, unless they only respell
    copied_back: list[Move] = field(default_factory=list)  # moves that the writes take back
    git: list[GitChange] = field(default_factory=list)
    worktree_links: list[tuple[str, str]] = field(default_factory=list)  # as `GitState.info` has them
    merged: dict[str, bytes] = field(default_factory=dict)  # the content that merges have produced, by its id
    conflicts: list[Conflict] = field(default_factory=list)
    not_restored: list[Left] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unfinished: set[str] = field(default_factory=set)  # the steps' transactions of which something stays behind

    @property
    def is_empty(self) -> bool:
        return not (self.writes or self.moves or any(git.changes_something for git in self.git))

    @property
    def in_the_way(self) -> list[Conflict]:
        return [conflict for conflict in self.conflicts if not (conflict.overridden or conflict.marked)]

    @property
    def marked(self) -> list[Conflict]:
        return [conflict for conflict in self.conflicts if conflict.marked and conflict.name in self.writes]

    @property
    def can_retry(self) -> bool:
        return bool(self.in_the_way) or any(left.can_retry for left in self.not_restored)

    def add(self, write: Write) -> None:
        self.writes[write.path] = write

    def name(self, path: str) -> str:
        """A path as a message has it."""
        return fspaths.tilde(fspaths.relative(path, self.root))

    def ids_changing(self, path: str) -> list[str]:
        """Of its steps that changed a path, oldest first; or of all, if the file had another name then."""
        name = fspaths.relative(path, self.root)
        changing = [step for step in self.steps if name in step.delta.files]
        return [step.id for step in reversed(changing or self.steps)]

    def explain(self, left: Left) -> str:
        text = f"{self.name(left.path)} is not put back, because {left.why}" if left.path else left.why
        return f"{text}; {left.way_on}" if left.way_on else text

    def drop(self, paths: Iterable[str]) -> None:
        """Leave these paths as they are, and with them whatever cannot be done unless they change."""
        if not (dropped := set(paths)):
            return
        self.conflicts = [each for each in self.conflicts if not (each.kind == "file" and each.name in dropped)]
        gone = [self.writes.pop(path) for path in dropped & self.writes.keys()]
        occupied = fspaths.all_parents(write.path for write in gone if write.old)
        no_folders = tuple(write.path + os.sep for write in gone if write.old and not write.old.is_folder)
        blocked = []
        for write in self.writes.values():
            is_emptied = write.path in occupied and not (write.new and write.new.is_folder)
            if is_emptied or write.path.startswith(no_folders) or write.needs in dropped:
                blocked.append(write.path)
                if write.needs in dropped:
                    self.warnings.append(
                        f"{self.name(write.path)} stays, because {self.name(write.needs)} is not put back"
                    )
                if write.new and not write.new.is_folder and not write.needs:
                    self.not_restored.append(
                        Left("something that has to stay is in its way", write.path, can_retry=True)
                    )
        self.drop(blocked)
