"""Writing git objects as one synced pack.

A pack is the only form that is safe beside `git gc --prune=now`: its `.keep` file protects it until
the ref is written, whereas loose objects, and the temporary files of `git fast-import`, can be
pruned from under a save. Drafts stay in our own folder, where collection can tell that they are ours.
"""

import os
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import accumulate, pairwise
from types import ModuleType
from typing import TYPE_CHECKING, BinaryIO, Literal, TypeVar

from .._base import fs
from .._base.errors import GuardError
from .._git import Repo
from . import deflate, locks, places
from .versions import LARGE

if TYPE_CHECKING:
    import hashlib
    from concurrent.futures import Future

CHUNK = 1 << 20
_KEPT_BY_US = b"git-guard\n"

ObjectType = Literal["commit", "tree", "blob", "tag"]
_TYPES = {"commit": 1, "tree": 2, "blob": 3, "tag": 4}
# Is given a blob's size, its content, and a way to learn its id without storing it. Returns the id.
AddBlob = Callable[[int, Iterable[bytes], Callable[[], str]], str]
_In = TypeVar("_In")
_Out = TypeVar("_Out")


@cache
def _hash(object_format: str) -> "Callable[..., hashlib._Hash]":
    """Importing hashlib loads OpenSSL, which a call that changes nothing is spared."""
    import hashlib

    return hashlib.sha1 if object_format == "sha1" else hashlib.sha256


def hasher(object_format: str, kind: str, size: int) -> "hashlib._Hash":
    """A hash that gives an object's id once it has been fed the content."""
    return _hash(object_format)(b"%s %d\0" % (kind.encode(), size), usedforsecurity=False)


def object_id(object_format: str, kind: str, data: bytes) -> str:
    digest = hasher(object_format, kind, len(data))
    digest.update(data)
    return digest.hexdigest()


def checksum(object_format: str, data: bytes) -> bytes:
    """What git puts at the end of its files."""
    return _hash(object_format)(data, usedforsecurity=False).digest()


def in_parallel(work: Callable[[_In], _Out], items: Iterable[_In]) -> Iterator[_Out]:
    """Like `map`, on threads, with only a few results held at a time. Zlib and hashlib release the GIL."""
    from concurrent.futures import ThreadPoolExecutor

    workers = min(os.cpu_count() or 1, 4)
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[_Out]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers * 2:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _header(kind: ObjectType, size: int) -> bytes:
    header = bytearray([_TYPES[kind] << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def encode(kind: ObjectType, data: bytes, codec: ModuleType = zlib) -> tuple[bytes, int]:
    """An object as a pack holds it, and the checksum of that."""
    encoded = _header(kind, len(data)) + deflate.whole(data, codec)
    return encoded, codec.crc32(encoded)


class Pack:
    """Collects objects for a store. Those in `known` are in the pack, or in the store and reachable."""

    def __init__(self, store: Repo, file: BinaryIO, holds: Callable[[str], bool]) -> None:
        self.store, self._holds = store, holds
        self.known: set[str] = set()
        self.size = 12
        self.add_large: AddBlob | None = None  # takes the large blobs, where they are to be kept apart
        self.name = ""  # once it is installed
        self._entries: list[tuple[bytes, int, int]] = []  # id, checksum, offset
        self._draft = file.name
        self._syncing: Future[None] | None = None
        self._file = file
        self._file.write(bytes(self.size))

    @property
    def is_empty(self) -> bool:
        return not self._entries

    def has(self, oid: str) -> bool:
        return oid in self.known or self._holds(oid)

    def add(self, kind: ObjectType, data: bytes) -> str:
        oid = object_id(self.store.object_format, kind, data)
        if not self.has(oid):
            self.add_encoded(oid, *encode(kind, data, deflate.for_bulk() if self.size + len(data) > CHUNK else zlib))
        return oid

    def add_encoded(self, oid: str, encoded: bytes, crc: int) -> None:
        if encoded and oid not in self.known:
            self._file.write(encoded)
            self._note(oid, crc, len(encoded))

    def add_stream(self, size: int, chunks: Iterable[bytes], identify: Callable[[], str]) -> str:
        """Add a blob of `size` bytes without holding it in memory."""
        if self.add_large and size > LARGE:
            self.known.add(oid := self.add_large(size, chunks, identify))
            return oid
        digest, adler, seen = hasher(self.store.object_format, "blob", size), 1, 0

        def counted() -> Iterator[bytes]:
            nonlocal adler, seen
            for chunk in chunks:
                digest.update(chunk)
                adler, seen = zlib.adler32(chunk, adler), seen + len(chunk)
                yield chunk

        def pieces() -> Iterator[bytes]:
            yield _header("blob", size) + b"\x78\x01"
            yield from in_parallel(deflate.piece, counted())
            yield b"\x03\x00" + struct.pack(">I", adler)

        crc = length = 0
        try:
            for piece in pieces():
                self._file.write(piece)
                crc, length = zlib.crc32(piece, crc), length + len(piece)
            if seen != size:
                raise GuardError("a file shrank while it was being saved")
            if not self.has(digest.hexdigest()):
                self._note(digest.hexdigest(), crc, length)
        finally:
            self._file.truncate(self._file.seek(self.size))
        return digest.hexdigest()

    def sync_ahead(self) -> None:
        """Have the disk write what is there so far, while the caller works on the rest."""
        from concurrent.futures import ThreadPoolExecutor

        self.finish_syncing()
        self._file.flush()
        pool = ThreadPoolExecutor(1)
        self._syncing = pool.submit(os.fsync, self._file.fileno())
        pool.shutdown(wait=False)

    def finish_syncing(self) -> None:
        """The system reports a failed write only once, so the failure of `sync_ahead` is raised here."""
        syncing, self._syncing = self._syncing, None
        if syncing:
            syncing.result()

    def _note(self, oid: str, crc: int, length: int) -> None:
        self.known.add(oid)
        self._entries.append((bytes.fromhex(oid), crc, self.size))
        self.size += length

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Put the pack in the store, and keep git from collecting it while the caller writes its refs."""
        if not self._entries:
            yield
            return
        digest = _hash(self.store.object_format)(usedforsecurity=False)
        self._file.seek(0)
        self._file.write(struct.pack(">4sII", b"PACK", 2, len(self._entries)))
        self._file.seek(0)
        while chunk := self._file.read(CHUNK):
            digest.update(chunk)
        self._file.write(digest.digest())
        self._file.flush()
        with open(self._draft + ".idx", "wb") as index:
            index.write(self._index(digest.digest()))
            index.flush()
            self.finish_syncing()
            os.fsync(self._file.fileno())
            fs.sync_file(index.fileno())
        self._file.close()
        self.name = f"pack-{digest.hexdigest()}"
        with install(self.store, self._draft, self._draft + ".idx", digest.hexdigest()):
            yield

    def _index(self, pack_checksum: bytes) -> bytes:
        """A version 2 pack index."""
        ids, checksums, offsets = zip(*sorted(self._entries), strict=True)
        fanout = [0] * 256
        for oid in ids:
            fanout[oid[0]] += 1
        large = [offset for offset in offsets if offset >= 1 << 31]
        places_in_large = iter(range(1 << 31, 1 << 32))
        small = [offset if offset < 1 << 31 else next(places_in_large) for offset in offsets]
        body = struct.pack(">4sI256I", b"\xfftOc", 2, *accumulate(fanout)) + b"".join(ids)
        body += struct.pack(f">{2 * len(ids)}I{len(large)}Q", *checksums, *small, *large) + pack_checksum
        return body + checksum(self.store.object_format, body)


@contextmanager
def new_pack(store: Repo, holds: Callable[[str], bool] = lambda _: False) -> Iterator[Pack]:
    """`holds` tells which objects the store has already, and will keep."""
    with locks.scratch(store) as folder, open(os.path.join(folder, "pack"), "w+b", buffering=CHUNK) as file:
        pack = Pack(store, file, holds)
        try:
            yield pack
        finally:
            with suppress(OSError):  # the pack was given up
                pack.finish_syncing()


def pack_path(store: Repo, name: str) -> str:
    return os.path.join(store.common_dir, "objects", "pack", name)


def blob_size(start: bytes) -> int:
    """Of the first object in a pack that starts with these bytes; 0 if that is no blob."""
    if len(start) < 13 or start[12] >> 4 & 7 != _TYPES["blob"]:
        return 0
    size, shift = start[12] & 0x0F, 4
    for before, byte in pairwise(start[12:]):
        if before < 0x80:
            break
        size, shift = size | (byte & 0x7F) << shift, shift + 7
    return size


@contextmanager
def install(store: Repo, pack: str, index: str, digest: str, *, is_shared: bool = False) -> Iterator[None]:
    """Move a synced pack into the store. Git sees it once its index is there, so that goes last.

    Files that are shared with another store keep their mode.
    """
    name = f"pack-{digest}"
    base = pack_path(store, name)
    places.touch(store, "packs", name)
    is_ours = _keep(base + ".keep")
    try:
        if not os.path.exists(base + ".idx"):
            for draft, ending in ((pack, ".pack"), (index, ".idx")):
                if not is_shared:
                    os.chmod(draft, mode_in(store))
                fs.replace(draft, base + ending)
            fs.sync_folder(os.path.dirname(base))
        yield
    finally:
        if is_ours:
            fs.remove(base + ".keep")


@contextmanager
def linked(source: Repo, name: str, store: Repo) -> Iterator[None]:
    """Give a store a synced pack of another by hard links, which take no time or room. See `install`."""
    with locks.scratch(store) as folder:
        pack, index = (os.path.join(folder, name + ending) for ending in (".pack", ".idx"))
        for draft in (pack, index):
            os.link(pack_path(source, os.path.basename(draft)), draft)
        with install(store, pack, index, name.removeprefix("pack-"), is_shared=True):
            yield


def mode_in(store: Repo) -> int:
    """A pack may be read as widely as the repository."""
    return os.stat(pack_path(store, "")).st_mode & 0o444


def _keep(path: str) -> bool:
    """Write a pack's `.keep` file, unless the user has. Its text tells ours from theirs."""
    try:
        with open(path, "xb") as file:
            file.write(_KEPT_BY_US)
    except FileExistsError:
        return is_kept_by_us(path)
    return True


def is_kept_by_us(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read() == _KEPT_BY_US
    return False
