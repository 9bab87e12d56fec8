"""Choosing saved work by path."""

from collections.abc import Iterable, Iterator, Sequence

from ..._base import fspaths
from ..._store.catalog import Part, Transaction
from ..._store.manifest import Entry


def held(part: Part, wanted: Sequence[str]) -> Iterator[tuple[str, Entry]]:
    """A part's entries with their whole paths: those that are wanted, or all if none is."""
    for entry in part.manifest.files:
        path = fspaths.absolute(entry.path, part.root or "")
        if entry.type != "absent" and (not wanted or any(fspaths.selects(each, path) for each in wanted)):
            yield path, entry


def touching(transactions: Iterable[Transaction], wanted: Sequence[str]) -> Iterator[Transaction]:
    """Those that hold any of the paths. Of checkpoints in a row with the same content, only the newest."""
    previous = None
    for transaction in transactions:
        if not wanted:
            yield transaction
            continue
        versions = {(path, entry.oid) for part in transaction.parts for path, entry in held(part, wanted)}
        if versions and (versions != previous or not transaction.is_checkpoint):
            yield transaction
        previous = versions
