"""An earlier state of the workspace, found by taking snapshots' changes back from the ledger.

In the shape of a manifest it is a checkpoint, which `log`, `show` and `restore` treat like a transaction.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from .._base import fspaths
from .._base.request import Caller
from .._store import marks
from .._store.catalog import Part, Transaction, is_called
from .._store.manifest import Entry, Manifest
from .._store.marks import time_of
from .._store.snapshots import NONE, Snapshot
from .._store.versions import Flag, Indexed, Version, is_gap
from .._workspace import gitstatus
from .._workspace.gitstatus import Blob
from . import gitlook
from .coverage import explain
from .timeline import Timeline


def entry_of(path: str, version: Version, tracked: bool = False) -> Entry:
    if version.hold in ("crlf", "lfs"):
        return Entry(path, Version(version.git_mode, version.oid, hold="committed"), tracked=True)
    mtime = version.mtime if abs(version.mtime) < 1 << 63 else 0  # a disk can hold dates that a manifest cannot
    return Entry(path, version._replace(mtime=mtime, hold=""), tracked=tracked)


class Past:
    def __init__(self, timeline: Timeline, paths: Collection[str] | None = None, rebuilds: bool = False) -> None:
        """With `paths`, nothing else is looked at. With `rebuilds`, the repository has gone since."""
        self.rebuilds, self.staged = rebuilds, timeline.ledger.git.staged
        self.timeline, self.ledger, self.paths = timeline, timeline.ledger, paths
        git = self.ledger.git
        self.head, self.branch, self.refs, self.stashes = git.head, git.branch, dict(git.refs), git.stashes
        self.changed: dict[str, Version | None] = {}  # the paths that have changed since, as they were
        self._index: dict[str, Indexed | None] = {}
        self._index_now: Mapping[str, Indexed] | None = None
        self._committed: tuple[str, dict[str, Blob]] | None = None
        self._candidates: set[str] = set()

    def back(self, snapshot: Snapshot) -> None:
        """Go to the state before a snapshot. The caller sets `head` and `branch`."""
        delta = snapshot.delta
        self.changed |= {path: old for changes in (delta.files, delta.inner) for path, (old, _) in changes.items()}
        self._index |= {path: old for path, (old, _) in delta.indexed.items()}
        self._candidates.update(delta.files, delta.inner, delta.indexed)
        for name, (old, _) in delta.refs.items():
            self.refs.pop(name, None)
            self.refs |= {name: old} if old and name != "HEAD" else {}
        self.stashes = delta.stashes[0] if any(delta.stashes) else self.stashes

    def version(self, path: str) -> Version | None:
        return self.changed[path] if path in self.changed else self.ledger.version(path)

    def all_paths(self) -> set[str]:
        return {*(path for path, _ in self.ledger.everything()), *self.changed}

    def _indexed(self, path: str) -> Indexed | None:
        assert self._index_now is not None
        return self._index[path] if path in self._index else self._index_now.get(path)

    def _committed_files(self) -> dict[str, Blob]:
        if self._index_now is None:
            self._index_now = gitlook.index(self.ledger, self.ledger.git, self.paths)
        if self._committed is None or self._committed[0] != self.head:
            chain, files = self.timeline.chain, {}
            if self.head and chain.reader.has(f"{self.head}^{{tree}}"):
                names = ["."] if self.paths is None else list(self.paths)
                files = gitstatus.tree_entries(chain.store, self.head, names)
            elif self.head:  # the commit is gone, but the index was nearly the same
                entries = ((path, self._indexed(path)) for path in (*self._index_now, *self._index))
                files = {
                    path: Blob(*entry.stages[0][1:]) for path, entry in entries if entry and path not in self.staged
                }
                files |= {path: Blob(mode, oid) for path, (mode, oid, _, _) in self.staged.items() if mode}
            self._committed = self.head, files
            self._candidates = (
                {*self.all_paths(), *files, *self._index_now, *self._index} if self.paths is None else {*self.paths}
            )
        return self._committed[1]

    def manifest(
        self, name: str, caller: Caller, also: Iterable[str] = (), clean: Mapping[str, str] = NONE
    ) -> Manifest:
        """What git could not give back, and the files in `also`. `clean` has the blobs of files that were copied."""
        committed, also = self._committed_files(), set(also)
        files, skipped, differing = [], [], set()
        index: dict[str, Indexed | None] = {}
        for path in sorted(self._candidates | also):
            version, blob, indexed = self.version(path), committed.get(path), self._indexed(path)
            stages, flag = indexed or Indexed(())
            intended = flag == "intent-to-add"
            kept_flag: Flag = flag if self.rebuilds and version and not intended else ""
            if kept_flag or stages != (((0, *blob),) if blob else ()):
                index[path] = Indexed((), flag) if intended else indexed and Indexed(stages, kept_flag)
                differing.add(path)
            if version is None:
                if (blob or indexed) and flag != "skip-worktree":
                    files.append(Entry(path, None))
                    differing.add(path)
            elif is_gap(version):
                skipped += [explain(path, version.hold)] if version.hold not in ("regenerable", "special") else []
                differing.add(path)
            elif version.oid:
                is_lent = (version.hold or path in clean) and not (blob or indexed) and self._is_nested(path)
                is_clean = is_lent or blob == (version.git_mode, clean.get(path, version.oid))
                differing.update([] if is_clean else [path])
                if path in also or not is_clean:
                    files.append(entry_of(path, version, bool(blob or indexed)))
        self._candidates = differing if self.paths is None else self._candidates
        look = self.ledger.git._replace(head=self.head, branch=self.branch, refs=self.refs, stashes=self.stashes)
        git = gitlook.as_state(look._replace(inner={}))._replace(indexed=index)
        where = fspaths.tilde(self.timeline.workspace.root), self.timeline.chain.worktree
        manifest = Manifest(name, "checkpoint", 0, "CHECKPOINT", caller, *where)
        return manifest._replace(files=tuple(files), git=git, skipped=tuple(skipped[:200]))

    def _is_nested(self, path: str) -> bool:
        return any(self.version(folder + "/.git") for folder in fspaths.parents(path))

    def transaction(self, name: str, caller: Caller, state: Snapshot, also: Iterable[str] = ()) -> Transaction:
        """`state` is the snapshot that this is the state of."""
        timeline = self.timeline
        self.head, self.branch = state.head, state.branch
        seconds = time_of(name) if name[0].isdigit() else state.time // 1000
        manifest = self.manifest(name, caller, also)._replace(time=seconds)
        root = timeline.workspace.root
        part = Part(timeline.chain.store, state.commit, state.commit, manifest, root, bool(state.imported))
        return Transaction(name, manifest, (part,), pinned=marks.has(timeline.private, "pinned", name))


def states(timeline: Timeline) -> Iterator[tuple[Snapshot, Snapshot, Past]]:
    """Each snapshot, newest first, with the one after it, which has its checkpoint id, and the state itself."""
    ledger, past = timeline.ledger, Past(timeline)
    newer = Snapshot("", 0, checkpoint=ledger.checkpoint, checkpoint_for=ledger.checkpoint_for)
    for snapshot in timeline.chain.newest_first(ledger.tip) if ledger.tip else ():
        yield snapshot, newer, past
        past.back(newer := snapshot)


def checkpoints(timeline: Timeline) -> Iterator[Transaction]:
    """Newest first."""
    for state, newer, past in states(timeline):
        if newer.checkpoint:
            yield past.transaction(newer.checkpoint, newer.checkpoint_for, state)


def matching(timeline: Timeline, text: str, paths: Sequence[str] = ()) -> Iterator[Transaction]:
    """The checkpoints that an id may mean, or the state before a step, with all that has changed since."""
    root = timeline.workspace.root
    for state, newer, past in states(timeline):
        is_step = bool(newer.by) and newer.id == text
        if is_step or is_called(newer.checkpoint, text):
            also = past.all_paths() if paths else past.changed
            name, caller = (newer.id, newer.caller) if is_step else (newer.checkpoint, newer.checkpoint_for)
            yield past.transaction(
                name, caller, state, (p for p in also if _is_wanted(fspaths.absolute(p, root), paths))
            )
            if is_step or text == newer.checkpoint:
                return


def _is_wanted(path: str, paths: Sequence[str]) -> bool:
    return not paths or any(fspaths.selects(each, path) for each in paths)
