"""What a restore would change, as patches from the files on disk to the saved ones."""

import os
from collections.abc import Iterator, Sequence

from ..._base.text import printable, size
from ..._store import capture
from ..._store.catalog import Transaction
from ..._store.manifest import Entry
from ..._store.objects import Damaged, Reader
from ..._timeline.diffing import FilePatch
from ..._timeline.libgit2 import pygit2
from .selection import held

MAX_DIFFED = 4 << 20


def patches(transaction: Transaction, wanted: Sequence[str]) -> Iterator[FilePatch]:
    """One for each file that differs."""
    for part in transaction.parts:
        with Reader(part.store) as reader:
            for path, entry in held(part, wanted):
                now = (
                    capture.current(path, part.store.object_format) if part.root or os.path.isabs(entry.path) else None
                )
                if entry.is_stored and not (now and now.oid == entry.oid):
                    yield _patch(entry, now, reader)


def _patch(entry: Entry, now: Entry | None, reader: Reader) -> FilePatch:
    name = printable(entry.path.lstrip("/"))
    header = f"diff --git a/{name} b/{name}\n"
    if now is None:
        header += f"new file mode {entry.blob.mode:o}\n"

    def only(remark: str) -> FilePatch:
        return FilePatch(entry.path, entry.path, f"{header}{printable(remark)}\n".encode())

    if max(entry.size, now.size if now else 0) > MAX_DIFFED:
        return only(f"The saved file is {size(entry.size)}; files over {size(MAX_DIFFED)} are not compared")
    try:
        saved = reader.read(entry.oid)
        on_disk = capture.content(now) if now else None  # the patch points into it, but keeps no reference
        patch = pygit2.Patch.create_from(on_disk, saved)
    except (Damaged, OSError) as error:
        return only(f"Not compared: {error}")
    old = f"a/{name}" if now else "/dev/null"
    if patch.delta.is_binary:
        return only(f"Binary files {old} and b/{name} differ")
    _, start, hunks = patch.data.partition(b"\n@@")
    data = f"{header}--- {old}\n+++ b/{name}".encode() + (start + hunks or b"\n")
    return FilePatch(entry.path, entry.path, data, on_disk or b"", saved)
