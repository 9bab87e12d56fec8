"""Getting rid of something now: `drop`."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from .._base.errors import Damaged, GuardError
from .._base.request import Request
from .._collect import collect, forget, unpushed_copies
from .._collect.forget import Holders
from .._collect.purging import Purge, purge
from .._collect.repack import Picks
from .._following import copies, prompts
from .._git import GitError, Repo
from .._store import auditlog, holdings, layout, locks, marks, places, usage
from .._store.catalog import Catalog, Transaction, is_called
from .._store.chain import REPAIR, Chain
from .._store.pack import object_id
from .._store.snapshots import Snapshot, is_id
from .._store.versions import Version
from .._timeline import labels, steps
from .._timeline.timeline import every_timeline, locate, opened
from .._workspace import Workspace
from . import finding, operation


class Dropped(NamedTuple):
    id: str
    transactions: list[str]  # the others that hold some of the same files
    checkpoints: list[str]  # likewise, or else those in which they were forgotten
    steps: list[str]
    is_still_held: bool  # by a snapshot or a checkpoint
    in_commits: bool  # copies of commits that are in use hold them
    repositories: list[str]  # where its objects stay until git prunes them


class Foreseen(NamedTuple):
    what: str
    steps: list[Snapshot]
    transactions: list[str]  # the others that hold some of the same files


class _Target(NamedTuple):
    id: str
    catalog: Catalog
    blobs: set[str]
    remove: Callable[[], object]
    stores: Collection[Repo] = ()
    steps: Collection[str] = ()  # itself, or those of a prompt


@operation
def drop_name(request: Request, name: str) -> bool:
    """Remove a name that `save` gave. Returns whether there was one."""
    located = finding.existing_timeline(request)
    if not (located and name in steps.names(located[1])):
        return False
    with opened(*located) as timeline:
        named = steps.names(timeline.chain)
        step = named.pop(name, None)
        steps.write_names(timeline.chain, named)
    auditlog.record(timeline.private, "purge", auditlog.origin_of(request), kind="name", reason="drop", step=step)
    return True


@operation
def drop(request: Request, text: str, everywhere: bool = False) -> Dropped:
    """Purge a transaction, checkpoint, step or prompt. `everywhere` forgets its content on the timeline too."""
    here = finding.catalog(request)
    if finding.existing_timeline(request):
        # What has been copied or removed since the last snapshot decides what can be forgotten.
        finding.try_to_look(request)
    target = _target(request, here, text, everywhere)
    private, workspace = places.private_store(target.catalog.workspace), target.catalog.workspace

    def picks(_: str, version: Version) -> bool:
        return version.oid in target.blobs

    with target.catalog as catalog, locks.held(private, "collect"):
        _refuse_pinned(target)
        others, older = (_sharing(target, prefix) for prefix in (layout.TRANSACTIONS, layout.CHECKPOINTS))
        timelines = every_timeline(workspace, catalog.privates)
        if everywhere:
            forget.refuse_pinned([each.txid for each in older if each.pinned])
        # With this note, `--checkpoints` can still follow, or be repeated after a crash.
        marks.write(private, "dropped", target.id, {"blobs": sorted(target.blobs)})
        found = forget.forget(timelines, picks) if everywhere else []
        target.remove()
        if everywhere:
            purge(catalog, private, [Purge(each.txid, True, "drop") for each in older])
        else:
            found = [each for its in timelines if (each := _holders(request, *its, picks))]

        in_commits = False
        catalog.close()
        for store in filter(places.is_private, {*catalog.privates, *target.stores}):
            in_commits |= everywhere and unpushed_copies.forget(workspace, store, target.blobs)
            copies.sweep(store, age=0)
            unpushed_copies.trim(workspace, store, timelines)
            unpushed_copies.reclaim(store)
        is_still_held = not everywhere and bool(older or any(each.anything for each in found))
        if not (is_still_held or in_commits):
            marks.clear(private, "dropped", target.id)
        usage.record(private, collect.size_without(catalog))
    return Dropped(
        target.id,
        [each.txid for each in others],
        [id for id in (*(id for each in found for id in each.labels), *(e.txid for e in older)) if id != target.id],
        [id for each in found for id in each.steps if id != target.id and id not in target.steps],
        is_still_held,
        in_commits,
        [store.root for store in target.stores if store.root],
    )


@operation
def foresee(request: Request, text: str, everywhere: bool) -> Foreseen:
    """What `drop` would purge. It changes nothing."""
    located = finding.existing_timeline(request)
    if located and text in steps.names(located[1]) and not everywhere:
        return Foreseen(f"the name {text}", [], [])
    here = finding.catalog(request)
    target = _target(request, here, text, everywhere)
    with target.catalog:
        _refuse_pinned(target)
        others = [each.txid for each in _sharing(target, layout.TRANSACTIONS)]
    if not target.steps:
        return Foreseen(target.id, [], others)
    found = finding.steps_called(here.workspace, text)[2]
    return Foreseen(f"step {text}" if found[0].id == text else f"prompt {text}", found, others)


def _refuse_pinned(target: _Target) -> None:
    for id in (target.id, *target.steps):
        if any(marks.has(store, "pinned", id) for store in (*target.catalog.stores, *target.stores)):
            raise GuardError(f"{id} is pinned", f"`git guard unpin {id}` comes first")


def _target(request: Request, here: Catalog, text: str, everywhere: bool) -> _Target:
    try:
        return _step(request, here, text, everywhere) if is_id(text) else _saved(request, here, text)
    except GuardError:
        if everywhere and (dropped := _dropped_before(here, text)):
            return dropped
        located = locate(here.workspace)
        if located and text in steps.names(located[1]):
            raise GuardError(
                f"'{text}' is a name, which has no content of its own", "leave out `--checkpoints`"
            ) from None
        raise


def _dropped_before(here: Catalog, text: str) -> _Target | None:
    for private in here.privates:
        for id in marks.marked(private, "dropped"):
            if id == text or (not is_id(id) and is_called(id, text)):
                return _Target(id, here, set(marks.read(private, "dropped", id).get("blobs", ())), lambda: None)
    return None


def _step(request: Request, here: Catalog, id: str, everywhere: bool) -> _Target:
    workspace, chain, found = finding.steps_called(here.workspace, id)
    caller, ids = found[0].caller, [step.id for step in found]

    def remove() -> None:
        with opened(workspace, chain) as timeline:
            if caller.prompt and (everywhere or id not in ids):
                prompts.forget(timeline, caller)
            for step in found:
                line = holdings.line_of(chain, chain.tip())
                _record(request, chain, "step", step.id)
                for position in (number for number, each in enumerate(line) if each.id == step.id and each.by):
                    forget.drop_step(timeline, line, position)
        forget.free(workspace, chain)

    empty = object_id(chain.store.object_format, "blob", b"")
    blobs = {version.oid for step in found for _, version in holdings.versions(step)} - {empty}
    return _Target(id, here, blobs, remove, steps=ids)


def _saved(request: Request, here: Catalog, text: str) -> _Target:
    catalog, saved = finding.saved(here.workspace, text)
    located = (each for each in every_timeline(catalog.workspace, catalog.privates) if each[1].store in saved.stores)
    if (on_timeline := next(located, None)) is None:
        private, purges = places.private_store(catalog.workspace), [Purge(saved.txid, saved.is_checkpoint, "drop")]
        return _Target(saved.txid, catalog, _blobs(saved), lambda: purge(catalog, private, purges), saved.stores)

    def remove() -> None:
        with opened(*on_timeline) as timeline:
            line = holdings.line_of(timeline.chain, timeline.chain.tip())
            _record(request, timeline.chain, "checkpoint", saved.txid)
            labels.remove(timeline, line, saved.txid)
        forget.free(*on_timeline)

    return _Target(saved.txid, catalog, _blobs(saved), remove)


def _record(request: Request, chain: Chain, kind: str, id: str) -> None:
    auditlog.record(chain.private, "purge", auditlog.origin_of(request), txid=id, kind=kind, reason="drop")


def _blobs(of: Transaction) -> set[str]:
    return {entry.oid for part in of.parts for entry in part.manifest.files if entry.is_stored and entry.size}


def _sharing(target: _Target, prefix: str) -> list[Transaction]:
    return [
        each for each in target.catalog.transactions(prefix) if each.txid != target.id and target.blobs & _blobs(each)
    ]


def _holders(request: Request, workspace: Workspace, chain: Chain, picks: Picks) -> Holders | None:
    try:
        with opened(workspace, chain) as timeline:
            return forget.holders(timeline, holdings.line_of(chain, chain.tip()), picks)
    except (Damaged, GitError) as error:
        request.warn(f"a timeline may hold the same files, but it cannot be read: {error}; {REPAIR}")
        return None
