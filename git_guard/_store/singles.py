"""Each version of a large file is a pack of its own, a single.

So it can go without any other being copied, and a repository's stores and timelines share it by a hard link.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from .. import _git
from .._base import fs
from .._base.errors import Damaged
from .._git import Repo
from . import capture, locks, places, reuse, usage
from .chain import every_chain
from .layout import OUR_REFS
from .manifest import Entry
from .pack import Pack, blob_size, linked, mode_in, new_pack, pack_path
from .packed import ids_in
from .versions import LARGE


class Single(NamedTuple):
    store: Repo
    name: str  # of the pack
    oid: str
    size: int  # of the file
    pack: os.stat_result

    @property
    def identity(self) -> tuple[int, int]:
        """It is the same for each hard link."""
        return self.pack.st_dev, self.pack.st_ino


def in_store(store: Repo) -> Iterator[Single]:
    length = len(store.no_object) // 2
    for file in fs.listing(pack_path(store, "")):
        name, ending = os.path.splitext(file)
        with suppress(OSError, Damaged):  # it may have just been removed
            if ending == ".idx" and os.path.getsize(pack_path(store, file)) == 1040 + 3 * length:  # of one object
                with open(pack_path(store, name + ".pack"), "rb", buffering=0) as pack:
                    size, info = blob_size(pack.read(32)), os.fstat(pack.fileno())
                if size > LARGE:
                    yield Single(store, name, ids_in(store, name)[0], size, info)


def in_timelines(private: Repo) -> list[Single]:
    return [single for chain in every_chain(private) for single in in_store(chain.store)]


def at_hand(private: Repo, repo: Repo | None) -> list[Single]:
    """All that a new version could be linked to."""
    return [*in_timelines(private), *in_store(private), *(in_store(repo) if repo else ())]


def around(private: Repo, repo: Repo | None = None) -> list[Single]:
    """Those of a private store and its timelines, and those that transactions have in the repository."""
    found = at_hand(private, None)
    if repo and (theirs := list(in_store(repo))):
        saved = _reached(repo, *(f"--glob={prefix}" for prefix in OUR_REFS), "--not", "--branches", "--tags")
        found += (single for single in theirs if single.oid in saved)
    return found


def is_at_hand(entry: Entry, singles: Sequence[Single]) -> bool:
    """Would this file take no room? It is read only if one of these has its size."""
    alike = {single.oid: single.store.object_format for single in singles if single.size == entry.size}
    with suppress(OSError):
        return any(capture.identify(entry, object_format) in alike for object_format in set(alike.values()))
    return False


def total(singles: Iterable[Single]) -> int:
    """The bytes that they take on disk."""
    return sum({single.identity: single.pack.st_size for single in singles}.values())


def _reached(store: Repo, *revisions: str) -> set[str]:
    return set(_git.lines(store, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", *revisions))


def keep_apart(pack: Pack, private: Repo, repo: Repo | None, stack: ExitStack) -> None:
    """Make singles of the large blobs that this pack is given. Git leaves them alone until `stack` is closed."""
    pack.add_large = _Adder(pack, private, repo, stack).add


class _Adder:
    def __init__(self, pack: Pack, private: Repo, repo: Repo | None, stack: ExitStack) -> None:
        self.pack, self.private, self.repo, self.stack = pack, private, repo, stack

    def add(self, size: int, chunks: Iterable[bytes], identify: Callable[[], str]) -> str:
        store = self.pack.store
        self.stack.enter_context(locks.held(store, "reuse", shared=True))
        alike = [each for each in at_hand(self.private, self.repo) if each.size == size]
        if alike and (self.pack.has(oid := identify()) or any(self._link(each) for each in alike if each.oid == oid)):
            return oid
        with ExitStack() as stack:
            own = stack.enter_context(new_pack(store, self.pack.has))
            oid = own.add_stream(size, chunks, identify)
            stack.enter_context(own.installed())
            if own.name:
                usage.add(self.private, own.size)
                self._hold(own.name, stack)
        return oid

    def _link(self, single: Single) -> bool:
        """Share an existing single by a hard link, and say whether that worked.

        A hard link cannot cross file systems. So if a transaction in the repository has a large file, as it may when
        that file is committed, and the private store is on another disk, the file is stored twice.
        """
        store = self.pack.store
        if not places.is_private(store) and stat.S_IMODE(single.pack.st_mode) != mode_in(store):
            return False
        with suppress(OSError), ExitStack() as stack:  # it may be on another file system
            stack.enter_context(linked(single.store, single.name, store))
            self._hold(single.name, stack)
            return True
        return False

    def _hold(self, name: str, installing: ExitStack) -> None:
        """Without its marker, a pack is not merged with others. Until then, the marker shows whose `.keep` it has."""
        self.stack.callback(fs.remove, places.own(self.pack.store, "packs", name))
        self.stack.enter_context(installing.pop_all())


def remove_unused(private: Repo) -> None:
    """Those that no ref of the private store reaches any more."""
    if next(in_store(private), None):
        with reuse.releasing(private):
            used = _reached(private, "--all")
            for single in [each for each in in_store(private) if each.oid not in used]:
                for ending in (".idx", ".pack", ".rev"):
                    fs.remove(pack_path(private, single.name + ending))
