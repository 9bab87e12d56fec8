"""Collection: choosing what has to go, and purging it. It removes our refs; git reclaims the space."""

import os
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Literal, NamedTuple

from .._base import fs, progress
from .._git import GitError, Repo
from .._store import auditlog, locks, marks, places, reuse, usage
from .._store.catalog import Catalog, Transaction
from .._store.chain import Chain, every_chain
from .._store.format1 import CALLER_KEYS
from .._store.layout import CHECKPOINTS, TRANSACTIONS
from .._store.marks import time_of
from .._store.objects import Damaged, update_refs
from .._timeline.timeline import every_timeline
from .._workspace import Workspace
from .._workspace.settings import Settings
from . import large, superseded, sweep, timelines, unpushed_copies, upkeep
from .repack import repack
from .rollup import roll_up
from .timelines import YOUNG, Collected, Reason, Survey

MAX_TRANSACTIONS = 10_000
MAX_CHECKPOINTS = 2_000
_ROUNDS = 3
# Making room for a save frees this share of the store beyond its need, as far as superseded versions give that.
SLACK = 0.1


class Limits(NamedTuple):
    """Those left out are guard.retention, guard.maxStore and `MAX_TRANSACTIONS`."""

    age: float | None = None
    size: int | None = None
    number: int | None = None
    for_a_save: bool = False  # superseded transactions go too, and no more goes unless the size can be reached

    def resolve(self, settings: Settings) -> tuple[float, int, int]:
        age = settings.retention if self.age is None else self.age
        size = settings.max_store if self.size is None else self.size
        return age, size, MAX_TRANSACTIONS if self.number is None else self.number


class Purge(NamedTuple):
    txid: str
    checkpoint: bool
    reason: Literal["age", "count", "size", "drop", "unfinished"]

    @property
    def prefix(self) -> str:
        return CHECKPOINTS if self.checkpoint else TRANSACTIONS


class Report(NamedTuple):
    purged: list[Purge]
    size: int  # what the stores keep now
    reclaimed: int  # freed in the private store
    awaiting_git: int  # no longer ours, but still in the repository's objects
    swept: int  # abandoned temporary files
    steps: list[Collected]
    damaged: list[str]  # what is wrong with the timelines that were left as they are
    superseded: int = 0  # versions of files that went from steps which stay


class Cut(NamedTuple):
    """A snapshot of a timeline, or the timeline itself."""

    survey: Survey
    position: int
    reason: Reason


Going = Purge | Cut
Timelines = Sequence[tuple[Workspace, Chain]]


def choose(catalog: Catalog, surveys: Sequence[Survey], limits: Limits) -> list[Going]:
    """Checkpoints and steps go first, then the oldest transactions; never what is pinned, in use or an only copy."""
    spared = {txid for store in catalog.stores for txid in marks.marked(store, "pinned")}
    imported = {
        txid: fs.age(marks.path(s, "imported", txid)) for s in catalog.stores for txid in marks.marked(s, "imported")
    }
    max_age, max_size, max_number = limits.resolve(catalog.workspace.settings)
    going: list[Going] = []
    candidates: dict[str, list[Going]] = {CHECKPOINTS: [], TRANSACTIONS: []}
    for prefix, most in ((CHECKPOINTS, MAX_CHECKPOINTS), (TRANSACTIONS, max_number)):
        ids = catalog.ids(prefix)[::-1]
        excess = len(ids) - most
        for txid in ids:
            age = imported.get(txid, time.time() - time_of(txid))
            if age < 0 and (saved := catalog.load(txid, prefix)):  # ids never go back, but the clock has
                age = time.time() - saved.manifest.time
            if txid in spared or (prefix == TRANSACTIONS and age < YOUNG):
                continue
            if age > max_age or excess > 0:
                going.append(Purge(txid, prefix == CHECKPOINTS, "age" if age > max_age else "count"))
                excess -= 1
            else:
                candidates[prefix].append(Purge(txid, prefix == CHECKPOINTS, "size"))

    overdue = [survey.overdue(max_age) for survey in surveys]
    going += [Cut(survey, *each) for survey, its in zip(surveys, overdue, strict=True) for each in its.items()]
    if size_without(catalog, [each for each in going if isinstance(each, Purge)]) <= max_size:
        return going
    cuts = [Cut(s, n, "size") for s, its in zip(surveys, overdue, strict=True) for n in s.for_room() if n not in its]
    cuts.sort(key=lambda cut: (cut.position == cut.survey.whole, -cut.survey.age(cut.position)))
    spared.update(each.txid for each in going if isinstance(each, Purge))
    middle = superseded.transactions(catalog) if limits.for_a_save else []
    first = [Purge(txid, False, "size") for txid in middle if txid not in spared]
    order = list(dict.fromkeys((*first, *candidates[CHECKPOINTS], *cuts, *candidates[TRANSACTIONS])))

    def number_for(size: float, most: int) -> int:
        return bisect_left(
            range(most), True, key=lambda n: size_without(catalog, [*going, *order[:n]], surveys) <= size
        )

    if limits.for_a_save and size_without(catalog, [*going, *order], surveys) > max_size:
        return going
    return going + order[: max(number_for(max_size, len(order)), number_for(max_size * (1 - SLACK), len(first)))]


def _superseded(catalog: Catalog, surveys: Sequence[Survey], limits: Limits) -> Iterator[tuple[Survey, dict[str, int]]]:
    """The versions that are to go from each timeline, before any step does."""
    max_age, max_size, _ = limits.resolve(catalog.workspace.settings)
    overdue = [Cut(survey, *each) for survey in surveys for each in survey.overdue(max_age).items()]
    if (excess := size_without(catalog, overdue, surveys if overdue else ()) - max_size) > 0:
        excess += int(max_size * SLACK * limits.for_a_save)
        for survey in surveys:
            if going := superseded.versions(survey, excess):
                excess -= sum(going.values())
                yield survey, going


def size_without(catalog: Catalog, going: Sequence[Going] = (), surveys: Sequence[Survey] = ()) -> int:
    """A timeline that has no survey here counts as it is."""
    sizes = {survey.chain.store: survey.size_without(_cuts_of(survey, going)) for survey in surveys}
    return usage.measure_all(catalog.stores, _refs(going), sizes)


def _refs(going: Sequence[Going]) -> frozenset[str]:
    return frozenset(each.prefix + each.txid for each in going if isinstance(each, Purge))


def _cuts_of(survey: Survey, going: Sequence[Going]) -> dict[int, Reason]:
    return {each.position: each.reason for each in going if isinstance(each, Cut) and each.survey is survey}


@contextmanager
def _surveyed(every: Timelines, damaged: list[str]) -> Iterator[list[Survey]]:
    with ExitStack() as stack:
        surveys = []
        for workspace, chain in filter(lambda each: os.path.isdir(each[1].store.git_dir), every):
            with _unless_damaged(damaged):
                surveys.append(Survey(workspace, stack.enter_context(chain)))
        yield surveys


@contextmanager
def _unless_damaged(damaged: list[str]) -> Iterator[None]:
    """A damaged timeline is left as it is, and all else is collected."""
    try:
        yield
    except (Damaged, GitError) as error:
        damaged += [] if str(error) in damaged else [str(error)]


def collect(catalog: Catalog, limits: Limits, dry_run: bool = False) -> Report:
    workspace, damaged = catalog.workspace, list[str]()
    in_repository = usage.measure(workspace.repo) if workspace.repo else 0
    every = every_timeline(workspace, catalog.privates)
    if dry_run or not (catalog.privates or catalog.ids()):
        with _surveyed(every, damaged) as surveys:
            thinned = [size for _, its in _superseded(catalog, surveys, limits) for size in its.values()]
            going = choose(catalog, surveys, limits._replace(size=limits.resolve(workspace.settings)[1] + sum(thinned)))
            size = max(size_without(catalog, going, surveys) - sum(thinned), 0)
        released = in_repository - usage.measure(workspace.repo, _refs(going)) if workspace.repo else 0
        steps = [step for survey in surveys for step in survey.steps(_cuts_of(survey, going))]
        purges = [each for each in going if isinstance(each, Purge)]
        return Report(purges, size, 0, released, 0, steps, damaged, len(thinned))

    private = catalog.privates[0] if catalog.privates else places.private_store(workspace)
    with locks.held(private, "collect"):
        fs.touch(upkeep.collected_marker(private))
        before = _on_disk(catalog)
        swept = sum(map(sweep.abandoned, catalog.stores)) + sum(map(sweep.abandoned_timelines, catalog.privates))
        versions = _collect_versions(catalog, every, limits, damaged)
        steps, chosen = _collect_steps(catalog, every, limits, damaged)
        purges = purge(catalog, private, [*_unfinished(catalog), *chosen])
        for store in catalog.stores:
            upkeep.pack_refs(store)
            if places.is_private(store):
                sweep.old_marks(store)
            if places.is_private(store) and (
                unpushed_copies.trim(workspace, store, every) or purges or _has_doubles(store)
            ):
                unpushed_copies.reclaim(store)
            else:
                roll_up(store)
        size, reclaimed = size_without(catalog), max(before - _on_disk(catalog), 0) * any((purges, steps, versions))
        usage.record(private, size)
    sweep.old_prompts()
    sweep.remove_if_spent(private, max(limits.resolve(workspace.settings)[0], YOUNG))
    released = max(in_repository - usage.measure(workspace.repo), 0) if workspace.repo and purges else 0
    return Report(purges, size, reclaimed, released, swept, steps, damaged, versions)


def _has_doubles(private: Repo) -> bool:
    """A save looks for its content only in recent transactions."""
    return sweep.folder_size(os.path.join(private.git_dir, "objects")) > 1.5 * usage.measure(
        private, has_timeline=True
    ) + (1 << 20)


def _collect_versions(catalog: Catalog, every: Timelines, limits: Limits, damaged: list[str]) -> int:
    gone = 0
    for workspace, chain in (each for each in every if each[1].tip()):
        with _unless_damaged(damaged):
            gone += large.thin(workspace, chain)
    is_full = size_without(catalog) > limits.resolve(catalog.workspace.settings)[1]
    with _surveyed(every if is_full else (), damaged) as surveys, _unless_damaged(damaged):
        if surveys:
            for survey, going in _superseded(catalog, surveys, limits):
                gone += superseded.thin(survey, set(going))
                repack(survey.workspace, survey.chain)
    return gone


def _collect_steps(
    catalog: Catalog, every: Timelines, limits: Limits, damaged: list[str]
) -> tuple[list[Collected], list[Purge]]:
    """Returns the steps that went, and what else has to. How much a step frees is known only afterwards."""
    steps: list[Collected] = []
    for _ in range(_ROUNDS):
        with _surveyed(every, damaged) as surveys:
            going = choose(catalog, surveys, limits)
            for survey in surveys:
                with _unless_damaged(damaged):
                    steps += timelines.collect(survey, _cuts_of(survey, going))
                    if survey.chain.tip():
                        repack(survey.workspace, survey.chain)
        purges = [each for each in going if isinstance(each, Purge)]
        was_estimated = any(isinstance(each, Cut) and each.reason == "size" for each in going)
        if not was_estimated or size_without(catalog, purges) <= limits.resolve(catalog.workspace.settings)[1]:
            break
    return steps, purges


def _on_disk(catalog: Catalog) -> int:
    stores = (*catalog.privates, *(chain.store for private in catalog.privates for chain in every_chain(private)))
    return sum(sweep.folder_size(os.path.join(store.git_dir, "objects")) for store in stores)


def _unfinished(catalog: Catalog) -> list[Purge]:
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
            for mark in ("restored", "pinned", "imported", "outcome"):
                marks.clear(store, mark, name.rpartition("/")[2])
    for each, _ in gone:
        marks.clear(private, "unfinished", each.txid)
    return [each for each, _ in gone]
