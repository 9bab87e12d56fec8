"""The workspace as it is after a call, and where else what it held before may now be."""

import os
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cache, cached_property

from .. import _git
from .._base import fspaths
from .._store import capture
from .._store.catalog import Catalog
from .._store.manifest import Entry
from .._store.objects import Damaged, missing_from
from .._timeline import gitlook
from .._timeline.coverage import MAX_FILE
from .._timeline.ledger import Inner
from .._timeline.uncommitted import entry_of
from .._workspace import gitstatus
from .._workspace.gitstatus import Blob
from .edits import SAMPLE
from .step import Step

_OBJECTS = ("rev-list", "--objects", "--missing=allow-any", "--stdin")


def text_of(entry: Entry) -> bytes:
    with suppress(OSError):
        return capture.start(entry, SAMPLE) if entry.size > MAX_FILE else capture.content(entry)
    return b""


class Present:
    """One repository's view, with all paths from the workspace's top. Each answer is worked out when first needed."""

    def __init__(self, step: Step, catalog: Catalog, prefix: str = "") -> None:
        timeline, self.before, self.changes = step.timeline, step.before, step.changes
        self.step, self.catalog, self.prefix, self.root = step, catalog, prefix, timeline.workspace.root
        self.ledger, self.held, repo = timeline.ledger, timeline.chain.reader, timeline.workspace.repo
        self.was, self.now = step.git, self.ledger.git
        if prefix:
            inner = self.now.repositories[prefix]
            repo, self.now = inner.repo(self.root, prefix), inner.git
            self.was = gitlook.as_state(self.before.repositories.get(prefix, Inner()).git)
        repo = repo or timeline.private  # for a plain folder, it stands in as a repository that has nothing
        self.repo, self.reader, self.head, self.branch = repo, catalog.reader(repo), self.now.head, self.now.branch
        self.stored = {path: entry for path, entry in step.files.items() if entry.is_stored}
        self.stashes = [oid for oid, _ in self.now.stashes]
        old_tips = list(dict.fromkeys(filter(None, (self.was.head, *(ref.oid for ref in self.was.refs)))))
        self.pruned = set(missing_from(self.repo, [*old_tips, *(stash.oid for stash in self.was.stashes)]))
        self._not_old = [f"^{oid}" for oid in old_tips if oid not in self.pruned]
        self.within = cache(lambda prefix: Present(step, catalog, prefix) if prefix else self)

    @cached_property
    def inner(self) -> list[str]:
        """The submodules and nested repositories that are checked out, and can be compared."""
        alike = (
            p
            for p, each in self.now.repositories.items()
            if each.stamps and each.object_format == self.repo.object_format
        )
        return [prefix for prefix in alike if os.path.lexists(os.path.join(self.root, prefix, ".git"))]

    @cached_property
    def uncommitted(self) -> dict[str, gitstatus.Uncommitted]:
        changes = gitstatus.read(self.repo, tracked_only=True).changes if self.repo.root else {}
        return {self.prefix + name: change for name, change in changes.items()}

    def committed(self, names: Iterable[str]) -> dict[str, Blob]:
        """As they were before the call."""
        if not self.was.head or self.was.head in self.pruned:
            return {}
        entries = gitstatus.tree_entries(self.repo, self.was.head, [name[len(self.prefix) :] for name in names])
        return {self.prefix + name: blob for name, blob in entries.items()}

    @cached_property
    def refs(self) -> dict[str, str]:
        return {**self.now.refs, **_git.refs(self.repo, "refs/remotes")}

    def file(self, name: str) -> Entry | None:
        path, version = fspaths.absolute(name, self.root), self.ledger.version(name)
        if version and version.oid:
            return entry_of(path, version._replace(hold=""))
        return capture.current(path, self.repo.object_format)

    def blob(self, oid: str) -> bytes:
        for reader in (self.held, self.reader):
            with suppress(Damaged):
                return reader.read(oid) if reader.info(oid)[1] <= MAX_FILE else reader.start(oid, SAMPLE)
        return b""

    def is_repository(self, name: str) -> bool:
        return os.path.isdir(os.path.join(self.root, name, ".git"))

    @cached_property
    def new_commits(self) -> list[str]:
        """A revision range: what HEAD, the branches and the tags have gained."""
        return [*filter(None, [self.head]), *self.now.refs.values(), *self._not_old]

    @cached_property
    def in_git(self) -> dict[str, str]:
        """The blobs of new commits, of stashes and of the index's changes, each with a path that has it."""
        listing = _git.lines(self.repo, *_OBJECTS, stdin=[*self.stashes, *self.new_commits])
        blobs = {oid: self.prefix + path for oid, _, path in (line.partition(" ") for line in listing) if path}
        changes = self.uncommitted.items()
        return blobs | {blob.oid: name for name, change in changes if change.staged for blob in change.stages.values()}

    def new_versions(self, name: str, earlier: Container[object]) -> list[str]:
        """A few of the blobs that git has been given for this path since the call began."""
        return [oid for oid in self._new_by_path.get(name, ()) if oid not in earlier][:5]

    @cached_property
    def _new_by_path(self) -> dict[str, list[str]]:
        old_stashes = [stash.oid for stash in self.was.stashes if stash.oid not in self.pruned]
        stashed = set(_git.lines(self.repo, *_OBJECTS, "--no-object-names", stdin=[*old_stashes, *self._not_old]))
        by_path: dict[str, list[str]] = {}
        for oid, path in self.in_git.items():
            if oid not in stashed:
                by_path.setdefault(path, []).append(oid)
        return by_path

    @cached_property
    def arrivals(self) -> dict[str, tuple[str, Entry]]:
        """The files that are new or changed, by id."""
        changed = (name for name, (old, new) in self.changes.items() if new and new.oid != (old and old.oid))
        return {now.oid: (name, now) for name in changed if (now := self.file(name))}
