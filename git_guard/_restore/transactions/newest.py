"""Which transaction holds the newest destroyed work."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice, takewhile

from ..._base import fspaths
from ..._base.errors import GuardError
from ..._following import settle
from ..._reach import neighbours
from ..._store import marks, outcome
from ..._store.catalog import Catalog, Transaction
from . import files

_LOOK_BACK = 20
# Of a neighbour's transactions, most of which may be its own affair.
_FAR_BACK = 200


def undoable(catalog: Catalog) -> Iterator[Transaction]:
    """This worktree's transactions that are not yet restored, and those of worktrees that have gone, newest first.

    What a restore displaced and what was imported come back only by id.
    """
    repo = catalog.workspace.repo
    for transaction in catalog.transactions():
        own = [part for part in transaction.parts if not part.foreign]
        here = repo is None or any(part.root == repo.root or part.makes_worktree for part in own)
        wanted = transaction.state == "RESTORABLE" and transaction.manifest.kind != "displaced"
        if wanted and ((own and here) or not transaction.parts):
            yield transaction


def around(here: Catalog) -> Iterator[Catalog]:
    """The saved work of the neighbours, once calls that the host never reported on have been looked at."""
    for workspace in neighbours.of(here.workspace):
        with Catalog(workspace) as catalog:
            if catalog.privates != here.privates or workspace.repo:
                settle.unreported(catalog.privates)
                yield catalog


def _concerning(here: Catalog, there: Catalog, transactions: Iterable[Transaction]) -> Iterator[Transaction]:
    concerns = neighbours.concerning(here.workspace, there.workspace)
    for transaction in islice(transactions, _FAR_BACK):
        parts = [(part.root, part.manifest) for part in transaction.parts if part.root]
        paths = [fspaths.absolute(entry.path, root) for root, manifest in parts for entry in manifest.files]
        if concerns(transaction.manifest.call, paths + [root for root, manifest in parts if manifest.git]):
            yield transaction


def with_neighbours(here: Catalog, own: Iterable[Transaction]) -> Iterator[Transaction]:
    """Add what calls from here saved elsewhere, and the reverse. Newest first, and one entry for each call."""
    theirs = [list(_concerning(here, there, there.transactions())) for there in around(here)]
    for _, group in groupby(heapq.merge(own, *theirs, key=_txid, reverse=True), key=_txid):
        first, *others = group
        parts = {part.commit: part for each in (first, *others) for part in each.parts}
        yield first._replace(parts=tuple(parts.values())) if others else first


def _txid(transaction: Transaction) -> str:
    return transaction.txid


def with_work(
    here: Catalog, counts: Callable[[Transaction], bool] = lambda _: True
) -> tuple[Catalog, Transaction] | None:
    """A command that the user declined, or that failed, destroyed nothing. It must not use up an undo."""
    own = _with_work(here, filter(counts, undoable(here)))
    found = [(here, own)] if own else []
    for there in around(here):
        newer = takewhile(lambda each: not own or each.txid > own.txid, filter(counts, undoable(there)))
        if theirs := _with_work(there, _concerning(here, there, newer)):
            found.append((there, theirs))
    return max(found, key=lambda pair: pair[1].txid, default=None)


def _with_work(catalog: Catalog, transactions: Iterable[Transaction]) -> Transaction | None:
    for transaction in islice(transactions, _LOOK_BACK):
        try:
            if not _has_destroyed_nothing(catalog, transaction) and files.has_work(catalog, transaction):
                return transaction
        except GuardError:  # undoing it will say what is wrong
            return transaction
    return None


def _has_destroyed_nothing(catalog: Catalog, transaction: Transaction) -> bool:
    """Whatever has become of its files since is someone else's doing."""
    if any(marks.has(private, "not-run", transaction.txid) for private in catalog.privates):
        return True
    left = outcome.read(catalog, transaction)
    if left is None or any(part.manifest.git or part.manifest.kind != "command" for part in transaction.parts):
        return False
    entries = ((part.root or "", entry) for part in transaction.parts for entry in part.manifest.files)
    return left.is_final and all(left.files.get(fspaths.absolute(e.path, root)) == e.oid for root, e in entries)


def with_the_rest(catalog: Catalog, transaction: Transaction) -> list[tuple[Catalog, Transaction]]:
    """A call that reached several workspaces has a transaction of the same id in each."""
    found, seen = [(catalog, transaction)], {part.commit for part in transaction.parts}
    if not transaction.is_checkpoint:
        for known, _ in found:  # grows as it goes
            for there in around(known):
                its = there.load(transaction.txid)
                if its and (parts := tuple(part for part in its.parts if part.commit not in seen)):
                    seen.update(part.commit for part in parts)
                    found.append((there, its._replace(parts=parts)))
    return found
