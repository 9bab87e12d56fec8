"""Looking at saved work: `log` and `show`."""

import heapq
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from .. import _checkpoints
from .._base import fspaths
from .._base.request import Request
from .._following import settle, swept
from .._reach import plain
from .._restore.transactions.newest import with_neighbours
from .._restore.transactions.selection import held, touching
from .._store import auditlog, identity, places
from .._store.catalog import Catalog, Transaction, Warn, every_catalog
from .._store.chain import every_chain
from .._store.manifest import Entry
from .._timeline import steps
from . import declined, finding, gitlines, operation, streaming
from .screening import Patch, Screen

_T = TypeVar("_T")


class Query(NamedTuple):
    paths: Sequence[str] = ()
    limit: int | None = None  # for each workspace
    checkpoints: bool = False
    purged: bool = True
    everywhere: bool = False

    def limited(self, found: Iterable[_T]) -> Iterator[_T]:
        return islice(found, self.limit and min(self.limit, sys.maxsize))


class Listed(NamedTuple):
    transaction: Transaction
    workspace: str
    gone: bool  # the workspace is deleted or moved
    has_run: bool = True  # as far as is known


class Followed(NamedTuple):
    workspace: str
    gone: bool
    names: list[str]  # that `save` has given


class Shown(NamedTuple):
    transaction: Transaction
    files: list[list[tuple[str, Entry]]]  # for each part, the wanted entries with their whole paths
    plain_git: list[str]
    has_run: bool


@operation
def ids(request: Request) -> list[str]:
    """For completion, so the present is not looked at."""
    with Catalog(finding.workspace(request)) as catalog:
        return catalog.ids()


@streaming
def log(request: Request, query: Query, warn: Warn = lambda _: None) -> Iterator[Listed]:
    """Workspace by workspace, newest first."""
    here, wanted = finding.catalog(request), finding.absolute(query.paths, request.cwd)
    if query.everywhere:
        plain.follow_all()
    for catalog in every_catalog(warn) if query.everywhere else [here]:
        with catalog:
            root, gone = catalog.workspace.root, False
            if query.everywhere:
                swept.notice(catalog.workspace)
                settle.unreported(catalog.privates)
                gone = not catalog.workspace.repo and (not os.path.isdir(root) or _has_lost_its_repository(catalog))
            saved = (
                _checkpoints.newest_first(catalog) if query.checkpoints else catalog.transactions(purged=query.purged)
            )
            if not (query.everywhere or query.checkpoints):
                saved = with_neighbours(catalog, saved)
            # Its last checkpoint may be all that is left of a workspace.
            last = islice(_checkpoints.newest_first(catalog), 1) if gone and not query.checkpoints else ()
            for each in chain(query.limited(touching(saved, wanted)), last):
                yield Listed(each, root, gone, not declined.never_ran(catalog, each))


def _has_lost_its_repository(catalog: Catalog) -> bool:
    is_plain = any(identity.noted(private.git_dir) for private in catalog.privates)
    return not is_plain and any(_checkpoints.newest_first(catalog))


@operation
def timelines(request: Request) -> list[Followed]:
    """Every workspace on the machine that has a timeline."""
    found = []
    for private in places.every_store():
        if chains := [each for each in every_chain(private) if each.tip()]:
            folder, names = places.folder_of(private), sorted(name for each in chains for name in steps.names(each))
            found.append(Followed(folder, not os.path.isdir(folder), names))
    return found


@streaming
def audit(request: Request, query: Query, warn: Warn = lambda _: None) -> Iterator[dict[str, Any]]:
    """The audit log's records as they are stored, newest first."""
    here, wanted = finding.catalog(request), finding.absolute(query.paths, request.cwd)

    def is_wanted(record: dict[str, Any]) -> bool:
        paths = (fspaths.absolute(fspaths.untilde(str(p)), here.workspace.root) for p in record.get("paths") or ())
        return not wanted or any(fspaths.within(p, w) or fspaths.within(w, p) for p in paths for w in wanted)

    stores = (store for catalog in (every_catalog(warn) if query.everywhere else [here]) for store in catalog.privates)
    records = heapq.merge(*map(auditlog.newest_first, stores), key=lambda r: str(r.get("time")), reverse=True)
    return query.limited(filter(is_wanted, records))


@operation
def show(request: Request, txid: str, paths: Sequence[str] = ()) -> Shown:
    finding.require_an_id(request, txid)
    with finding.transaction(request, txid) as (catalog, transaction):
        files = [list(held(part, finding.absolute(paths, request.cwd))) for part in transaction.parts]
        commands = [line for part in transaction.parts for line in gitlines.lines_for(part, catalog, request.cwd)]
        return Shown(transaction, files, commands, not declined.never_ran(catalog, transaction))


@streaming
def patches(
    request: Request, transaction: Transaction, paths: Sequence[str] = (), reveal: bool = False
) -> Iterator[Patch]:
    """What restoring it would change."""
    from .._restore.transactions import preview

    here = finding.workspace(request)
    root = next((part.root for part in transaction.parts if part.root), here.root)
    screen = Screen(root, here.settings.private, reveal)
    return screen.screened(preview.patches(transaction, finding.absolute(paths, request.cwd)))
