"""Looking into the indexes of a store's own packs. Git would also look where the store borrows."""

import mmap
import os
import struct
from functools import cached_property

from .._base import fs
from .._base.errors import Damaged
from .._git import Repo
from .pack import pack_path

# A version 2 index has a header, then for each first byte the number of ids up to it, and then the sorted ids.
_HEADER, _COUNTS, _IDS = b"\xfftOc\0\0\0\2", 8, 1032


class Packs:
    """The packs that a store had when it was first asked."""

    def __init__(self, store: Repo) -> None:
        self.store = store

    @cached_property
    def _indexes(self) -> list[mmap.mmap]:
        indexes = []
        for name in fs.listing(pack_path(self.store, "")):
            path = pack_path(self.store, name)
            if name.endswith(".idx") and os.path.getsize(path) > _IDS:  # or it is damaged
                with open(path, "rb") as file:
                    indexes.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return indexes

    def hold(self, oid: str) -> bool:
        wanted = bytes.fromhex(oid)
        return any(_lists(index, wanted) for index in self._indexes)

    def forget(self) -> None:
        """Let go of the indexes, and list the packs again when next asked."""
        vars(self).pop("_indexes", None)


def ids_in(store: Repo, name: str) -> list[str]:
    """The objects of one pack."""
    with open(pack_path(store, name + ".idx"), "rb") as file:
        head, length = file.read(_IDS), len(store.no_object) // 2
        number = int.from_bytes(head[-4:])
        if head[:_COUNTS] != _HEADER or os.fstat(file.fileno()).st_size < _IDS + number * (length + 8) + 2 * length:
            raise Damaged(f"the index of {name} cannot be read")
        return file.read(length * number).hex(" ", length).split()


def _lists(index: mmap.mmap, oid: bytes) -> bool:
    low, high = struct.unpack_from(">II", index, _COUNTS + 4 * oid[0] - 4)
    start, end = _IDS + (low if oid[0] else 0) * len(oid), _IDS + high * len(oid)
    while (start := index.find(oid, start, end)) >= 0:
        if (start - _IDS) % len(oid) == 0:  # or else it begins in one id and ends in the next
            return True
        start += 1
    return False
