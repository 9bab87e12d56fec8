"""Letting go of versions of large files: those over a file's own budget, and those that can be spared for room."""

from collections.abc import Collection, Sequence

from .._store import holdings, singles, usage
from .._store.catalog import Catalog, Transaction
from .._store.chain import Chain
from .._store.singles import Single
from .._store.versions import LARGE
from .._timeline import large
from .._timeline.timeline import opened
from .._workspace import Workspace
from . import forget, superseded, worth
from .kept import in_use, kept_of
from .repack import repack
from .timelines import Survey


def thin(workspace: Workspace, chain: Chain) -> int:
    """Returns how many went. Those that a pin or a name needs stay. The caller holds the lock of collection."""
    with opened(workspace, chain) as timeline:
        ledger = timeline.ledger
        if not ledger.surplus:
            return 0
        line, held = holdings.line_of(chain, chain.tip()), {each.oid: each for each in singles.in_store(chain.store)}
        kept, going, staying = in_use(timeline, line, kept_of(timeline, line)), set[str](), set[str]()
        for path, its in worth.by_file(line).items():
            *older, previous = its
            oids = [*(oid for oid in sorted(older, key=its.__getitem__) if oid not in kept), previous]
            if now := ledger.version(path):
                oids.append(now.oid)
            versions = [held[oid] for oid in dict.fromkeys(oids) if oid in held]
            while large.excess(versions) > 0:
                going.add(versions.pop(0).oid)
            staying.update(each.oid for each in versions)
        going -= staying | kept
        ledger.large = {path: [oid for oid in oids if oid not in going] for path, oids in ledger.large.items()}
        ledger.surplus = False
        if not going:
            ledger.save()
            return 0
        forget.erase(timeline, line, lambda _, version: version.oid in going)
    repack(workspace, chain)
    freed = singles.total(held[oid] for oid in going if held[oid].pack.st_nlink == 1)
    usage.add(chain.private, -min(freed, usage.estimate(chain.private)))
    return len(going)


def oids_in(transaction: Transaction) -> set[str]:
    return {entry.oid for part in transaction.parts for entry in part.manifest.files if entry.size > LARGE}


def spare(catalog: Catalog, surveys: Sequence[Survey], purgeable: Collection[str]) -> list[Single]:
    """The versions that nothing has to keep but the `purgeable` transactions, the least missed first."""
    every = [each for private in catalog.privates for each in singles.around(private, catalog.workspace.repo)]
    if not every:
        return []
    needed = {oid for each in catalog.transactions() if each.txid not in purgeable for oid in oids_in(each)}
    worths: dict[str, int] = {}
    for survey in surveys:
        rotated = superseded.rotated(survey.line)
        needed.update(*(oids - rotated for oids in survey.only_copies.values()))
        needed.update(in_use(survey.timeline, survey.line, survey.kept))
        worths |= worth.by_version(survey.line) | dict.fromkeys(rotated, worth.PASSING)
    found = {each.identity: each for each in every if each.oid not in needed}.values()
    return sorted(found, key=lambda each: (worths.get(each.oid, worth.LANDMARK), each.pack.st_mtime))
