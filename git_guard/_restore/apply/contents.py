"""Reading the bytes that a file is to have: from a store, from a merge, or as git checks them out."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from ... import _git
from ..._base import fspaths
from ..._base.errors import Damaged
from ..._git import Repo
from ..._store import locks
from ..._store.objects import Reader
from ..._store.pack import hasher
from ..._store.versions import Version
from ..._timeline import borrowing
from ..._timeline.timeline import Timeline
from ..._workspace import Workspace
from ..plan import Write


class Contents:
    def __init__(
        self, merged: Mapping[str, bytes], workspace: Workspace, timeline: Timeline | None, stack: ExitStack
    ) -> None:
        self.merged, self.workspace, self.timeline, self.stack = merged, workspace, timeline, stack
        self._readers = {timeline.chain.store: timeline.chain.reader} if timeline else {}
        self._checked_out: dict[str, str] = {}

    def reader(self, store: Repo) -> Reader:
        if store not in self._readers:
            self._readers[store] = self.stack.enter_context(Reader(store))
        return self._readers[store]

    def prepare(self, store: Repo, writes: Sequence[Write]) -> None:
        """These files of one store are about to be read, in this order."""
        committed = [write for write in writes if write.new and write.new.hold == "committed"]
        if committed and (repo := store if store.root else self._owner(committed[0])):
            self._check_out(repo, committed)
        versions = (write.new for write in writes if write.new and write.new.hold not in ("committed", "lfs"))
        self.reader(store).expect(version.oid for version in versions if version.oid not in self.merged)

    def _owner(self, write: Write) -> Repo | None:
        """The private part of a submodule or another repository names that one's blobs."""
        own = self.workspace.repo
        return own if write.base == self.workspace.root else _git.worktree_at(write.base) or own

    def _check_out(self, repo: Repo, writes: Sequence[Write]) -> None:
        """Have git write committed files, with their line ends and filters, into a folder of ours."""
        folder = self.stack.enter_context(locks.scratch(repo))
        records = []
        for write in writes:
            assert write.new
            name = fspaths.relative(write.path, write.base)
            records.append(f"{write.new.git_mode:o} {write.new.oid}\t{name}")
            self._checked_out[write.path] = fspaths.absolute(name, os.path.join(folder, "files"))
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        fill = ("-c", "core.splitIndex=false", "update-index", "-z", "--index-info")
        _git.git(repo, *fill, stdin=_git.terminated(records), env=env, locks=True)
        _git.git(repo, "checkout-index", "--all", f"--prefix={folder}/files/", env=env, ok=(0, 1, 128))

    def checked_out(self, write: Write) -> str:
        """Where git has put a committed file."""
        if not os.path.lexists(path := self._checked_out.get(write.path, "")):
            raise Damaged("its committed content is not here")
        return path

    def chunks(self, version: Version, store: Repo) -> Iterator[bytes]:
        """Raises at the end if the bytes are not those that the version's id names."""
        if version.oid in self.merged:
            yield self.merged[version.oid]
        elif self.timeline and version.hold in ("crlf", "lfs"):
            yield from borrowing.chunks(self.timeline.chain, version)
        else:
            digest = hasher(store.object_format, "blob", version.size)
            for chunk in self.reader(store).chunks(version.oid):
                digest.update(chunk)
                yield chunk
            if digest.hexdigest() != version.oid:
                raise Damaged("its stored content is damaged")
