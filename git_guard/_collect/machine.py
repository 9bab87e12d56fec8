"""All stores together: which of them give way when they are over guard.maxTotal."""

import os
from collections.abc import Iterable, Iterator

from .._base.errors import GuardError
from .._store import usage
from .._store.catalog import Catalog, Warn, every_catalog
from . import absence


def collectable(catalogs: Iterable[Catalog], warn: Warn = lambda _: None) -> Iterator[Catalog]:
    """Without those whose repository may only be out of reach."""
    for catalog in catalogs:
        try:
            if not catalog.workspace.repo:
                for private in catalog.privates:
                    catalog.workspace = absence.as_last_seen(catalog.workspace, private)
        except GuardError as error:
            warn(f"{catalog.workspace.root} is left out: {error}")
        else:
            yield catalog


def in_order(warn: Warn = lambda _: None) -> list[Catalog]:
    """Those of deleted projects, and then the largest, so that a small project is the last to give way."""
    catalogs = collectable(every_catalog(warn), warn)
    return sorted(catalogs, key=lambda catalog: (os.path.lexists(catalog.workspace.root), -used(catalog)))


def share_of(catalog: Catalog, total: int, freed: int = 0) -> int:
    """What this one may keep, if all together may keep `total`. A dry run says what it would have `freed` so far."""
    return max(used(catalog) + total - usage.of_machine() + freed, 0)


def used(catalog: Catalog) -> int:
    return sum(map(usage.estimate, catalog.privates))
