"""Earlier states of the workspace, found by taking snapshots' changes back from the ledger."""

from collections.abc import Iterable, Iterator

from .._base import fspaths
from .._base.request import Caller
from .._store import marks
from .._store.catalog import Part, Transaction
from .._store.manifest import Entry, Manifest
from .._store.snapshots import Delta, Snapshot
from .._store.versions import TOLD, Indexed, Version, is_gap
from .._timeline import gitlook, uncommitted
from .._timeline.coverage import explain
from .._timeline.timeline import Timeline
from .._workspace.gitstatus import Blob


class State:
    """What one snapshot saw. It is moved back from one to the next."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.ledger = timeline, timeline.ledger
        self.snapshot = Snapshot("", 0)
        self.refs, self.stashes = dict(self.ledger.git.refs), self.ledger.git.stashes
        self.changed: dict[str, Version | None] = {}  # the paths that have changed since, as they were
        self._index: dict[str, Indexed | None] = {}  # likewise, and once a manifest has been made, all the others
        self._head: str | None = None  # of the last manifest
        self._committed: dict[str, Blob] = {}  # its files
        self._candidates: set[str] = set()  # the paths that may differ from those

    def take_back(self, delta: Delta) -> None:
        for path, (old, _) in (*delta.files.items(), *delta.inner.items()):
            self.changed[path] = old
        for path, (entry, _) in delta.indexed.items():
            self._index[path] = entry
        self._candidates.update(delta.files, delta.inner, delta.indexed)
        for name, (oid, _) in delta.refs.items():
            self.refs.pop(name, None)
            if oid and name != "HEAD":
                self.refs[name] = oid
        if any(delta.stashes):
            self.stashes = delta.stashes[0]

    def version(self, path: str) -> Version | None:
        return self.changed[path] if path in self.changed else self.ledger.version(path)

    def all_paths(self) -> set[str]:
        return {*(path for path, _ in self.ledger.everything()), *self.changed}

    def transaction(self, id: str, caller: Caller, also: Iterable[str] = ()) -> Transaction:
        """It has what git could not give back, and the files in `also`."""
        timeline, snapshot, root = self.timeline, self.snapshot, self.timeline.workspace.root
        seconds = marks.time_of(id) if id[0].isdigit() else snapshot.time // 1000
        blank = Manifest(id, "checkpoint", seconds, "CHECKPOINT", caller, fspaths.tilde(root), timeline.chain.worktree)
        manifest = self._filled(blank, set(also))
        part = Part(timeline.chain.store, snapshot.commit, snapshot.commit, manifest, root, bool(snapshot.imported))
        return Transaction(id, manifest, (part,), pinned=marks.has(timeline.private, "pinned", id))

    def _filled(self, manifest: Manifest, also: set[str]) -> Manifest:
        look = self.ledger.git._replace(
            head=self.snapshot.head, branch=self.snapshot.branch, refs=self.refs, stashes=self.stashes, inner={}
        )
        if self._head is None:
            self._index = {**gitlook.index(self.ledger, self.ledger.git), **self._index}
        if self._head != look.head:
            self._head, self._committed = look.head, uncommitted.committed_files(self.timeline.chain, look, self._index)
            self._candidates = {*self.all_paths(), *self._committed, *self._index}

        files, skipped, differing = [], [], set()
        staged: dict[str, Indexed | None] = {}
        for path in sorted(self._candidates | also):
            version, committed, indexed = self.version(path), self._committed.get(path), self._index.get(path)
            if uncommitted.is_staged(indexed, committed):
                staged[path] = uncommitted.index_entry_of(indexed)
                differing.add(path)
            if version is None:
                if uncommitted.is_expected_on_disk(indexed, committed):
                    files.append(Entry(path, None))
                    differing.add(path)
            elif is_gap(version):
                differing.add(path)
                if version.hold in TOLD:
                    skipped.append(explain(path, version.hold))
            elif version.oid:
                if not self._is_committed(path, version):
                    differing.add(path)
                elif path not in also:
                    continue
                files.append(uncommitted.entry_of(path, version, tracked=bool(committed or indexed)))
        self._candidates = differing
        git = gitlook.as_state(look)._replace(indexed=staged)
        return manifest._replace(files=tuple(files), git=git, skipped=tuple(skipped[:200]))

    def _is_committed(self, path: str, version: Version) -> bool:
        committed = self._committed.get(path)
        if committed or self._index.get(path):
            return committed == (version.git_mode, version.oid)
        return bool(version.hold) and uncommitted.is_in_nested_repository(path, self.version)


def states(timeline: Timeline) -> Iterator[tuple[State, Snapshot]]:
    """Newest first, each with the snapshot that follows it and has its label. A state is valid until the next."""
    ledger, state = timeline.ledger, State(timeline)
    if not ledger.tip:
        return
    following = Snapshot("", 0, checkpoint=ledger.checkpoint, checkpoint_for=ledger.checkpoint_for)
    for snapshot in timeline.chain.newest_first(ledger.tip):
        state.snapshot = snapshot
        yield state, following
        state.take_back(snapshot.delta)
        following = snapshot
