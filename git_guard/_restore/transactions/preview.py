"""What a restore would change, as patches from the files on disk to the saved ones."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._base.text import size
from ..._store import capture
from ..._store.catalog import Transaction
from ..._store.manifest import Entry
from ..._store.objects import Damaged, Reader
from ..._timeline.libgit2 import pygit2
from .selection import held

MAX_DIFFED = 4 << 20


class Patch(NamedTuple):
    header: list[str]
    hunks: Sequence[str] = ()


def patches(transaction: Transaction, wanted: Sequence[str]) -> Iterator[Patch]:
    """One for each file that differs."""
    for part in transaction.parts:
        with Reader(part.store) as reader:
            for path, entry in held(part, wanted):
                now = (
                    capture.current(path, part.store.object_format) if part.root or os.path.isabs(entry.path) else None
                )
                if entry.is_stored and not (now and now.oid == entry.oid):
                    yield _patch(entry, now, reader)


def _patch(entry: Entry, now: Entry | None, reader: Reader) -> Patch:
    name = entry.path.lstrip("/")
    header = [f"diff --git a/{name} b/{name}"]
    if now is None:
        header.append(f"new file mode {entry.blob.mode:o}")
    if max(entry.size, now.size if now else 0) > MAX_DIFFED:
        return Patch([*header, f"The saved file is {size(entry.size)}; files over {size(MAX_DIFFED)} are not compared"])
    try:
        saved = reader.read(entry.oid)
        on_disk = capture.content(now) if now else None  # the patch points into it, but keeps no reference
        patch = pygit2.Patch.create_from(on_disk, saved)
    except (Damaged, OSError) as error:
        return Patch([*header, f"Not compared: {error}"])
    old = f"a/{name}" if now else "/dev/null"
    if patch.delta.is_binary:
        return Patch([*header, f"Binary files {old} and b/{name} differ"])
    hunks = os.fsdecode(patch.data).partition("\n@@")[2]
    return Patch([*header, f"--- {old}", f"+++ b/{name}"], f"@@{hunks}".split("\n")[:-1] if hunks else [])
