"""Bringing saved work back: `undo` and `restore`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from .. import _git
from .._base import fspaths
from .._base.errors import GuardError
from .._base.request import Caller, Request
from .._base.text import some
from .._collect import upkeep
from .._following import settle
from .._restore import marking, unfinished
from .._restore import plan as plans
from .._restore.plan import Overwritable, Plan
from .._restore.restore import Restoration, apply
from .._restore.undo import next_in, undoable, with_the_rest
from .._store import auditlog, places
from .._store.catalog import Catalog, Transaction, every_catalog
from .._store.marks import moment_of
from .._store.snapshots import is_id
from .._store.versions import Version
from .._timeline import steps
from .._timeline.ownsteps import Doing
from .._timeline.steps import Selection
from .._timeline.timeline import Timeline, locate, opened
from .._workspace import Workspace
from . import browsing, finding, operation
from .reversing import recorded


class Choices(NamedTuple):
    force: bool = False
    dry_run: bool = False
    announce: Callable[[Transaction, Plan], None] | None = None  # hears the plan before anything is written


class Conflict(GuardError):
    def __init__(self, txid: str, paths: list[str]) -> None:
        super().__init__(f"nothing was restored, because this differs: {some(paths, 10)}")
        self.txid, self.paths = txid, paths


@operation
def undo(request: Request, txid: str | None, how: Choices) -> Restoration:
    """Put back a whole transaction, by default the newest, over whatever its command left. Later edits stay."""
    browsing.require_an_id(request, txid or "")
    with finding.catalog(request) as here:
        catalog, transaction = _newest(here) if txid is None else finding.saved(here.workspace, txid)
    # Everything since a checkpoint is a later edit.
    overwrite: Overwritable = "all" if how.force else "none" if transaction.is_checkpoint else "unedited"
    with ExitStack() as stack:
        shares = [(stack.enter_context(owner), its) for owner, its in with_the_rest(catalog, transaction)]
        planned = [(owner, its, plans.make(owner, its, overwrite)) for owner, its in shares]
        plan = _joined([each for _, _, each in planned])
        has_more = plan.items or any(git.changes_something for git in plan.git)
        if plan.conflicts and (transaction.is_checkpoint or not has_more):
            raise Conflict(transaction.txid, plan.conflicts)
        if how.announce:
            how.announce(transaction, plan)
        done = [_carry_out(request, *each, how) for each in planned]
    displaced = [each.displaced for each in done if each.displaced]
    first, others = next(iter(displaced), None), displaced[1:]
    warnings = [
        *(text for each in done for text in each.warnings),
        *(f"what it replaced is also in {o}" for o in others),
    ]
    newer_steps = txid is None and _has_newer_steps(catalog.workspace, transaction)
    return Restoration(
        transaction, plan, warnings, [text for each in done for text in each.left_out], first, newer_steps
    )


def _joined(plans: list[Plan]) -> Plan:
    whole = Plan([], [], [], True, [], [])
    for plan in plans:
        for name in ("items", "git", "conflicts", "warnings", "left_out"):
            getattr(whole, name).extend(getattr(plan, name))
    return whole


def _has_newer_steps(workspace: Workspace, transaction: Transaction) -> bool:
    with suppress(GuardError, OSError), ExitStack() as stack:
        if located := locate(workspace):
            newest = steps.select(stack.enter_context(located[1]), Selection(last=True))[0]
            return newest.txid == transaction.txid or newest.time / 1000 > moment_of(transaction.txid)
    return False


@operation
def restore(request: Request, txid: str, paths: Sequence[str], to: str | None, how: Choices) -> Restoration:
    """Put back a transaction or checkpoint, or some of its paths. Those of another workspace count from its top."""
    browsing.require_an_id(request, txid, paths)
    if is_id(txid):
        with finding.timeline(request) as timeline:
            steps.find(timeline.chain, txid)
        if not paths and to is None:
            raise GuardError(
                f"name the paths to bring back from before {txid}",
                f"`git guard undo {txid}` takes the step back, and `git guard rewind {txid}` all since",
            )
    here = finding.catalog(request).workspace
    catalog, transaction = finding.saved(here, txid, finding.absolute(paths, request.cwd) if is_id(txid) else ())
    with catalog:
        root = catalog.workspace.root
        inside = fspaths.within(os.path.realpath(request.cwd), root)
        wanted = finding.absolute(paths, request.cwd if inside else root)
        folder = None if to is None else os.path.realpath(finding.absolute([to], request.cwd)[0])
        plan = plans.make(catalog, transaction, "all" if how.force else "none", wanted, folder)
        if plan.conflicts:
            raise Conflict(transaction.txid, plan.conflicts)
        if how.announce:
            how.announce(transaction, plan)
        return _carry_out(request, catalog, transaction, plan, how)


def _newest(here: Catalog) -> tuple[Catalog, Transaction]:
    """A workspace that was deleted whole has no folder to run `undo` in, so any folder above it will do.

    It also does for finishing what it began there.
    """
    if newest := next_in(here):
        return newest
    found = []
    for catalog in every_catalog() if here.workspace.repo is None else ():
        root = catalog.workspace.root
        if fspaths.within(root, here.workspace.root):
            with catalog:
                if not os.path.lexists(root):
                    settle.unreported(catalog.privates)
                    found += [(catalog, transaction) for transaction in islice(undoable(catalog), 1)]
                elif txid := unfinished.at(root):
                    found += [(catalog, each) for each in islice(undoable(catalog), 1) if each.txid == txid]
    if not found:
        raise GuardError(
            "there is nothing to undo here",
            "`git guard undo --last` takes back an agent's newest step, and `git guard timeline` lists them all",
            "`git guard log --all` lists what is saved for other folders",
        )
    return max(found, key=lambda pair: pair[1].txid)


def _carry_out(request: Request, catalog: Catalog, transaction: Transaction, plan: Plan, how: Choices) -> Restoration:
    if how.dry_run:
        return Restoration(transaction, plan, plan.warnings, plan.left_out)
    written: dict[str, Version] = {}
    with _as_a_step(request, catalog.workspace, transaction, plan, written):
        done = apply(catalog, transaction, plan, auditlog.origin_of(request))
        for item in plan.items:
            if item.entry.version and item.entry.is_stored:
                written[fspaths.relative(item.path, catalog.workspace.root)] = item.entry.version
    if done.displaced:
        upkeep.after_writing(catalog.workspace, places.private_store(catalog.workspace))
    return done


@contextmanager
def _as_a_step(
    request: Request, workspace: Workspace, transaction: Transaction, plan: Plan, written: dict[str, Version]
) -> Iterator[None]:
    """Record a restore on the timeline. It goes on without where that cannot be written, as in a sandbox."""
    located = locate(workspace)
    with ExitStack() as stack:
        with suppress(GuardError, OSError):
            if located and located[0].settings.takes_snapshots:
                timeline = stack.enter_context(opened(*located))
                settle.look(timeline)
                txid = transaction.txid if plan.whole and not (transaction.is_checkpoint or plan.conflicts) else ""
                files = {fspaths.relative(item.path, workspace.root): "" for item in plan.items}
                refs = {move.name: move.new for git in plan.git for move in git.moves} if plan.git else None
                undoes = marking.steps_undone_by(transaction, plan, timeline) if txid else ()
                doing = Doing(Caller(tool="restore"), request.summary, files, refs, undoes, txid)
                stack.enter_context(recorded(request, timeline, doing, written, []))
                stack.callback(_find_repository, timeline)
        yield


def _find_repository(timeline: Timeline) -> None:
    """A restore may have made it again."""
    root = timeline.workspace.root
    timeline.workspace = timeline.workspace._replace(repo=timeline.workspace.repo or _git.worktree_at(root))
