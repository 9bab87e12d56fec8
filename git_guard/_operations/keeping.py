"""Deciding what stays: `pin`, `unpin` and `gc`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import product
from typing import NamedTuple

from .._base import fs
from .._base.errors import GuardError
from .._base.fspaths import tilde
from .._base.request import Caller, Request
from .._base.text import size
from .._collect import collect, machine, unpushed_copies, upkeep
from .._collect.collect import Limits, Report
from .._collect.repair import Repaired, repair
from .._following import settle, swept
from .._reach import plain
from .._store import auditlog, locks, marks, places, sheltering, usage
from .._store.catalog import Catalog, Warn
from .._store.sheltering import Sheltered
from .._store.snapshots import is_id
from .._timeline.timeline import every_timeline
from . import finding, operation, streaming


class Collected(NamedTuple):
    workspace: str
    max_store: int
    result: Report | GuardError | OSError
    repaired: Sequence[Repaired]
    is_one_of_all: bool
    sheltered: Sheltered | None = None


@operation
def pin(request: Request, txid: str, pinned: bool = True) -> str:
    """Keep a transaction, checkpoint, step or prompt from collection, or stop keeping it. Returns its whole id."""
    here = finding.catalog(request)
    catalog = here if is_id(txid) else finding.saved(here.workspace, txid)[0]
    private = places.private_store(catalog.workspace)
    with locks.held(private, "collect"):  # so that no collection is halfway through purging it
        if is_id(txid):
            _, chain, found = finding.steps_called(here.workspace, txid)
            ids, stores = [step.id for step in found], {chain.private}
        else:
            transaction = finding.saved(here.workspace, txid)[1]
            ids, stores = (
                [transaction.txid],
                {*catalog.privates, *(() if transaction.is_checkpoint else transaction.stores)},
            )
            txid = transaction.txid
        for store, id in product(stores, ids):
            (marks.put if pinned else marks.clear)(store, "pinned", id)
    auditlog.record(private, "pin" if pinned else "unpin", auditlog.origin_of(request), txid=txid)
    return txid


@streaming
def gc(
    request: Request, limits: Limits, warn: Warn, *, everywhere: bool, dry_run: bool, mend: bool = False
) -> Iterator[Collected]:
    """Collect here, or else in each known workspace, whatever fails in another. `mend` repairs timelines first.

    The others are collected in any case while all together are over guard.maxTotal.
    """
    here = finding.workspace(request)
    total = here.settings.max_total
    if not (everywhere or usage.of_machine() > total):
        yield from _collect(machine.collectable([Catalog(here)], warn), limits, total, False, dry_run, mend)
        return
    with ExitStack() as stack:
        if places.every_store() and not dry_run:
            stack.enter_context(locks.held(places.everyones(), "collect"))
            fs.touch(upkeep.all_collected_marker())
            plain.follow_all()
        yield from _collect(machine.in_order(warn), limits, total, True, dry_run, mend)
    if usage.of_machine() > total and not dry_run:
        warn(f"all stores together keep over guard.maxTotal ({size(total)}): the rest is pinned, saved or recent")


def _collect(
    catalogs: Iterable[Catalog], limits: Limits, total: int, everywhere: bool, dry_run: bool, mend: bool
) -> Iterator[Collected]:
    freed = 0
    for catalog in catalogs:
        _, max_store, _ = limits.resolve(catalog.workspace.settings)
        used, share = machine.used(catalog), machine.share_of(catalog, total, freed)
        its = limits._replace(size=min(max_store, share)) if share < used else limits
        try:
            with catalog:
                repaired = _repair(catalog) if mend else []
                if not dry_run:
                    swept.notice(catalog.workspace)
                    for private in catalog.privates:
                        settle.unreported([private])
                        unpushed_copies.finish(catalog.workspace, private)
                sheltered = sheltering.everything(catalog, dry_run)
                report = collect.collect(catalog, its, dry_run)
            freed += max(used - report.size, 0) if dry_run else 0
            yield Collected(catalog.workspace.root, max_store, report, repaired, everywhere, sheltered)
        except (GuardError, OSError) as error:
            if not everywhere:
                raise
            yield Collected(catalog.workspace.root, max_store, error, (), everywhere)


def _repair(catalog: Catalog) -> list[Repaired]:
    repaired = []
    for workspace, chain in every_timeline(catalog.workspace, catalog.privates):
        with locks.held(catalog.privates[0], "collect"):
            if done := repair(workspace, chain):
                auditlog.record(
                    chain.private, "repair", Caller(host="cli", directory=tilde(workspace.root)), **done._asdict()
                )
                repaired.append(done)
    return repaired
