"""Purging transactions and checkpoints. It removes our refs; git reclaims the space."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .._base import fs, progress
from .._git import Repo
from .._store import auditlog, locks, marks, places, reuse
from .._store.catalog import Catalog, Transaction
from .._store.format1 import CALLER_KEYS
from .._store.layout import CHECKPOINTS, TRANSACTIONS
from .._store.objects import update_refs
from . import sweep


class Purge(NamedTuple):
    txid: str
    checkpoint: bool
    reason: Literal["age", "count", "size", "drop", "unfinished"]

    @property
    def prefix(self) -> str:
        return CHECKPOINTS if self.checkpoint else TRANSACTIONS


def unfinished(catalog: Catalog) -> list[Purge]:
    """What a crash left of a save that was never acknowledged, or of a purge."""
    purges = []
    for private in catalog.privates:
        with locks.idle(private) as idle:
            for txid in marks.marked(private, "unfinished"):
                if idle or fs.age(marks.path(private, "unfinished", txid)) > sweep.ABANDONED:
                    transaction = catalog.load(txid)
                    if (
                        transaction
                        and transaction.parts
                        and (transaction.missing or marks.has(private, "purged", txid))
                    ):
                        purges.append(Purge(txid, False, "unfinished"))
                    else:
                        marks.clear(private, "unfinished", txid)
    return purges


def purge(catalog: Catalog, private: Repo, purges: Sequence[Purge]) -> list[Purge]:
    """Record each purge, then remove the refs. Returns what went, since a pin may have come in between."""
    refs: dict[Repo, list[str]] = {}
    gone: list[tuple[Purge, Transaction]] = []
    advance = progress.counter("Reading what is to go", len(purges), in_bytes=False)
    for each in purges:
        transaction = catalog.load(each.txid, each.prefix)
        advance(1)
        if transaction is None or (transaction.pinned and each.reason != "drop"):
            continue
        gone.append((each, transaction))
        stores = {store.common_dir: store for store in (*transaction.stores, *catalog.stores)}
        for store in stores.values():
            if not each.checkpoint or places.is_private(store):
                refs.setdefault(store, []).append(each.prefix + each.txid)

    advance = progress.counter("Purging", len(gone), in_bytes=False)
    for number, (each, transaction) in enumerate(gone, 1):
        manifest = transaction.manifest
        # A person drops a transaction to be rid of what is in it, so its command is not repeated.
        origin = manifest.call._replace(command="") if each.reason == "drop" else manifest.call
        fields = {"txid": each.txid, "kind": manifest.kind, "reason": each.reason}
        auditlog.record(private, "purge", origin, **fields, sync=number == len(gone))
        if not each.checkpoint:
            marks.write(
                private,
                "purged",
                each.txid,
                {**{name: getattr(origin, name) for name in CALLER_KEYS}, "code": manifest.code},
            )
            fs.touch(marks.path(private, "unfinished", each.txid))
        advance(1)

    for store, names in refs.items():
        with reuse.releasing(store):
            update_refs(store, *(f"delete {name}" for name in dict.fromkeys(names)))
        for name in names:
            for mark in ("restored", "pinned", "imported", "outcome", "committed"):
                marks.clear(store, mark, name.rpartition("/")[2])
    for each, _ in gone:
        marks.clear(private, "unfinished", each.txid)
    return [each for each, _ in gone]
