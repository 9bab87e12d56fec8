"""Copies of abandoned commits without certain files. What the user's own refs reach is never rewritten."""

import os
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from .. import _git
from .._git import Repo
from .._store.layout import TRANSACTIONS
from .._store.objects import TREE, Reader, add_shallow, missing_from, shallow, tree_text
from .._store.pack import ObjectType, new_pack, object_id
from .._workspace.gitstatus import GITLINK, Blob

_T = TypeVar("_T")
_ID = re.compile(rb"\b[0-9a-f]{40,64}\b")
_SIGNATURE = re.compile(rb"(?m)^(gpgsig|gpgsig-sha256|mergetag) .*(\n .*)*\n")


def live_tips(repo: Repo) -> list[str]:
    """What the user's refs, stashes and worktrees name."""
    query = ("rev-list", "--no-walk", "--ignore-missing", f"--exclude={TRANSACTIONS}*", "--all")
    tags = _git.refs(repo, "refs/tags").values()
    return [*_git.lines(repo, *query), *tags, *(oid for oid, _ in _git.stashes(repo))]


class Rewriter:
    def __init__(self, reader: Reader, tips: Iterable[str], live: Collection[str]) -> None:
        """`reader` sees all stores. The same commit gets the same copy in each, since they name each other's."""
        self.reader, self.tips = reader, sorted(set(tips))
        span = [*self.tips, *(f"^{oid}" for oid in live)]
        query = ("rev-list", "--ignore-missing", "--missing=allow-any", "--stdin")
        self.abandoned = set(_git.lines(reader.store, *query, "--objects", "--no-object-names", stdin=span))
        self.commits = _git.lines(reader.store, *query, "--topo-order", "--reverse", stdin=span)
        self.new_ids: dict[str, str] = {}  # of commits, tags, and the blobs that name them
        self._made: dict[str, tuple[str, ObjectType, bytes]] = {}  # by new id, each with the old one

    def rewrite(self, goes: Callable[[str, str], bool]) -> None:
        """`goes` is given the path and the id of each abandoned file."""
        done: dict[tuple[str, str], str | None] = {}

        def tree(oid: str, prefix: str) -> str | None:
            if (oid, prefix) not in done:
                old = self.reader.tree(oid) if oid in self.abandoned else {}
                new: dict[bytes, Blob] = {}
                for name, entry in old.items():
                    path = prefix + os.fsdecode(name)
                    if entry.mode == TREE:
                        new |= {name: entry._replace(oid=kept)} if (kept := tree(entry.oid, path + "/")) else {}
                    elif entry.mode == GITLINK or entry.oid not in self.abandoned or not goes(path, entry.oid):
                        new[name] = entry
                done[oid, prefix] = (
                    oid if new == old else self._make(oid, "tree", tree_text(new)) if new or not prefix else None
                )
            return done[oid, prefix]

        for oid in self.commits:
            header, _, message = self.reader.read(oid).partition(b"\n\n")
            old_tree = header.split()[1]
            new = self._renamed(header.replace(old_tree, (tree(old_tree.decode(), "") or "").encode(), 1))
            if new != header:
                self.new_ids[oid] = self._make(oid, "commit", _SIGNATURE.sub(b"", new + b"\n") + b"\n" + message)
        if self.new_ids:
            for oid in self.tips:
                if oid in self.abandoned and self.reader.info(oid)[0] == "tag":
                    self.follow(oid, "tag")

    def follow(self, oid: str, kind: ObjectType = "blob") -> None:
        """Rewrite a tag, or a blob that names commits: a tag's text, or a file of a merge or rebase."""
        old = self.reader.read(oid) if self.new_ids and self.reader.has(oid) else b""
        if (new := self._renamed(old)) != old:
            self.new_ids[oid] = self._make(oid, kind, new)
            if kind == "blob" and old.startswith(b"object "):
                object_format = self.reader.store.object_format
                self.new_ids[object_id(object_format, "tag", old)] = object_id(object_format, "tag", new)

    def _renamed(self, text: bytes) -> bytes:
        return _ID.sub(lambda old: self.new_ids.get(old[0].decode(), old[0].decode()).encode(), text)

    def _make(self, old: str, kind: ObjectType, data: bytes) -> str:
        self._made[new := object_id(self.reader.store.object_format, kind, data)] = old, kind, data
        return new

    @contextmanager
    def installed(self, store: Repo, own: Container[str] | None = None) -> Iterator[None]:
        """Give a store the copy of each object that it has, while its refs are moved. `own` is for one that borrows."""
        absent = set(missing_from(store, {old for old, _, _ in self._made.values()}))
        with new_pack(store) as pack:
            for old, kind, data in self._made.values():
                if old not in absent and (own is None or old in own):
                    pack.add(kind, data)
            with pack.installed():
                add_shallow(store, [self.new_ids[oid] for oid in shallow(store) if oid in self.new_ids])
                yield

    def translated(self, record: _T) -> _T:
        """With the new id wherever it has an old one."""

        def translate(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {key: translate(each) for key, each in value.items()}
            if isinstance(value, tuple):
                return getattr(value, "_make", tuple)(map(translate, value))
            return self.new_ids.get(value, value) if isinstance(value, str) else value

        new: _T = translate(record) if self.new_ids else record
        return new
