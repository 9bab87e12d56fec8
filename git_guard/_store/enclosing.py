"""A `git guard run` inside an agent's call needs no transaction of its own if the hook's has all that it captured."""

from collections.abc import Collection, Mapping
from functools import partial

from .catalog import Part, Transaction
from .manifest import Manifest
from .writer import Draft, Writer


def holding(writer: Writer, txids: Mapping[str, bool]) -> list[Manifest]:
    """The manifests of the first of these transactions that holds the writer's drafts. Empty if none does.

    Each comes with whether it may hold more, since the undo that `run` advises would bring that back too.
    """
    for txid, may_hold_more in txids.items():
        if manifests := writer.take_up(txid, partial(_fits, writer.drafts.values(), may_hold_more)):
            return manifests
    return []


def _fits(drafts: Collection[Draft], may_hold_more: bool, transaction: Transaction) -> bool:
    holds_all = all(any(_holds(part, draft) for part in transaction.parts) for draft in drafts)
    return holds_all and not transaction.partial and (may_hold_more or not _holds_more(transaction, drafts))


def _holds(part: Part, draft: Draft) -> bool:
    held, wanted = part.manifest, draft.manifest
    if part.store.common_dir != draft.store.common_dir or held.root != wanted.root:
        return False
    if wanted.git and wanted.git != held.git:
        return False
    return set(draft.files) <= set(held.files)


def _holds_more(transaction: Transaction, drafts: Collection[Draft]) -> bool:
    """For one that holds all of them."""
    held = sum(len(part.manifest.files) + bool(part.manifest.git) for part in transaction.parts)
    return held > sum(len(draft.files) + bool(draft.manifest.git) for draft in drafts)
