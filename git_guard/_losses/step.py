"""A step that is being searched for losses: its delta, and which of the old sides only the timeline has."""

import os
from collections.abc import Collection, Iterator

from .._store import databases
from .._store.manifest import Entry, GitState
from .._store.snapshots import Changes, Delta, composed
from .._store.versions import Indexed, Version, is_gap
from .._timeline import gitlook, uncommitted
from .._timeline.ledger import GitLook
from .._timeline.snapshot import Taken
from .._timeline.timeline import Timeline
from .._workspace.gitstatus import Blob


class Step:
    def __init__(
        self, timeline: Timeline, taken: Taken, delta: Delta, with_git: bool, also: Collection[str] = ()
    ) -> None:
        """Unless it is `with_git`, what happened to git's state meanwhile is another step's doing."""
        self.timeline, self.taken, self.changes = timeline, taken, delta.files
        self._delta, self._with_git = delta, with_git
        self.before = taken.before if with_git else timeline.ledger.git
        self.removed_repository = _has_lost_repository(timeline, self.before)
        # One look may have been recorded as several snapshots, and the state before is that before them all.
        deltas = [each.delta for each in taken.new]
        self._old = _old_sides(composed(changes for each in deltas for changes in (each.files, each.inner)))
        self._databases = set(_databases_with_side_files(delta.files, timeline.workspace.root))

        is_whole = _has_lost_repository(timeline, taken.before)  # then the paths that it left alone count too
        paths = None if is_whole else {*delta.files, *delta.indexed, *self._databases, *also}
        self._index: dict[str, Indexed | None] = dict(gitlook.index(timeline.ledger, timeline.ledger.git, paths))
        for path, (old, _) in composed(each.indexed for each in deltas).items():
            self._index[path] = old
        self._committed = uncommitted.committed_files(timeline.chain, taken.before, self._index, paths)
        if paths is None:
            on_disk = (path for path, _ in timeline.ledger.everything())
            paths = {*on_disk, *self._old, *self._committed, *self._index, *self._databases}

        self.files: dict[str, Entry] = {}  # the old versions that were uncommitted, and those of databases
        self.absent: list[Entry] = []  # the tracked files that had been deleted
        staged: dict[str, Indexed | None] = {}
        for path in sorted(paths):
            version, indexed, committed = self._version(path), self._index.get(path), self._committed.get(path)
            if is_whole and version and indexed and indexed.flag and not indexed.is_intended:
                staged[path] = indexed
            elif uncommitted.is_staged(indexed, committed):
                staged[path] = uncommitted.index_entry_of(indexed)
            if version is None:
                if uncommitted.is_expected_on_disk(indexed, committed):
                    self.absent.append(Entry(path, None))
            elif self._is_at_stake(path, version, committed):
                self.files[path] = uncommitted.entry_of(path, version, tracked=bool(committed or indexed))
        self.git = self._git_before(with_git)._replace(indexed=staged)

    def including(self, paths: Collection[str]) -> "Step":
        """The same, with what was uncommitted at paths that it left alone."""
        return Step(self.timeline, self.taken, self._delta, self._with_git, paths)

    def _version(self, path: str) -> Version | None:
        """As it was before."""
        return self._old[path] if path in self._old else self.timeline.ledger.version(path)

    def _is_at_stake(self, path: str, version: Version, committed: Blob | None) -> bool:
        if is_gap(version) or not version.oid:
            return False
        if path in self._databases:
            return True
        if committed or self._index.get(path):
            return committed != (version.git_mode, self.taken.clean.get(path, version.oid))
        was_borrowed = version.hold or path in self.taken.clean
        return not (was_borrowed and uncommitted.is_in_nested_repository(path, self._version))

    def _git_before(self, with_git: bool) -> GitState:
        look, now = self.taken.before._replace(inner={}), self.timeline.ledger.git
        if not with_git:  # what went from git is not this step's loss, and what stayed is no new home for its files
            stashes = tuple(stash for stash in look.stashes if stash in now.stashes)
            look = look._replace(refs=dict(look.refs.items() & now.refs.items()), stashes=stashes)
        return gitlook.as_state(look)


def _has_lost_repository(timeline: Timeline, before: GitLook) -> bool:
    is_gone = timeline.workspace.repo is None and before.has_repository
    return is_gone or timeline.ledger.git.replaces(before)


def _old_sides(changes: Changes[Version]) -> dict[str, Version | None]:
    return {path: old for path, (old, _) in changes.items()}


def _databases_with_side_files(changes: Changes[Version], root: str) -> Iterator[str]:
    """All files of the databases that changed."""
    sizes = {path: old.size for path, (old, _) in changes.items() if old and old.oid}
    for main in databases.possible(sizes.items()):
        if databases.has_side_files(os.path.join(root, main)) or main + "-wal" in sizes:
            yield from databases.family(main)
