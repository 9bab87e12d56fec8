"""Putting back a transaction or a checkpoint: `undo` and `restore`."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice

from ..._base import fspaths
from ..._base.errors import Damaged, GuardError
from ..._base.request import Request
from ..._following import settle
from ..._restore import past, unfinished
from ..._restore.plan import Plan
from ..._restore.transactions import restore as restores
from ..._restore.transactions.newest import next_in, undoable, with_the_rest
from ..._store.catalog import Catalog, Transaction, every_catalog
from ..._store.marks import moment_of
from ..._timeline import steps
from ..._timeline.steps import Selection
from ..._timeline.timeline import Timeline, locate
from ..._workspace import Workspace
from .. import browsing, finding, operation
from . import running
from .result import Choices, PutBack, Verb
from .running import Share
from .steps import asked_in


@operation
def undo(request: Request, txid: str | None, how: Choices) -> PutBack:
    """Put back a whole transaction, by default the newest, over whatever its command left. Later edits stay."""
    browsing.require_an_id(request, txid or "")
    with finding.catalog(request) as here:
        catalog, transaction = _newest(here) if txid is None else finding.saved(here.workspace, txid)
    done = _put_back(request, "undo", with_the_rest(catalog, transaction), (), None, how)
    return done._replace(newer_steps=txid is None and _has_newer_steps(catalog.workspace, transaction))


@operation
def restore_saved(request: Request, txid: str, paths: Sequence[str], to: str | None, how: Choices) -> PutBack:
    """Put back a transaction or checkpoint, or some of its paths. Those of another workspace count from its top."""
    browsing.require_an_id(request, txid)
    catalog, transaction = finding.saved(finding.catalog(request).workspace, txid)
    root = catalog.workspace.root
    is_inside = fspaths.within(os.path.realpath(request.cwd), root)
    wanted = finding.absolute(paths, request.cwd if is_inside else root)
    return _put_back(request, "restore", [(catalog, transaction)], wanted, to, how)


def _put_back(
    request: Request,
    verb: Verb,
    saved: list[tuple[Catalog, Transaction]],
    paths: Sequence[str],
    to: str | None,
    how: Choices,
) -> PutBack:
    """It goes on without a timeline where there is none, or where that cannot be written, as in a sandbox."""

    def plan(catalog: Catalog, transaction: Transaction, timeline: Timeline | None, force: bool) -> Plan:
        asked = asked_in(request, catalog.workspace, paths, to)._replace(force=force)
        if verb == "undo":
            asked = asked._replace(again=f"git guard undo {'--force ' if force else ''}{transaction.txid}")
        return restores.plan(catalog, transaction, timeline, asked, is_undo=verb == "undo")

    workspaces = [catalog.workspace for catalog, _ in saved]
    with ExitStack() as stack, running.locked(request, workspaces, how, optional=True) as timelines:
        shares = []
        for catalog, transaction in saved:
            timeline = _if_readable(timelines.get(stack.enter_context(catalog).workspace), transaction)
            its_plan = partial(plan, catalog, transaction, timeline)
            shares.append(Share(catalog.workspace, timeline, its_plan, (catalog, transaction)))
        done = running.run(request, PutBack(verb, how.dry_run, transaction=saved[0][1]), shares, how, request.summary)
    running.tidy(shares, done)
    return done


def _if_readable(timeline: Timeline | None, transaction: Transaction) -> Timeline | None:
    """Damage to the timeline must not keep saved work from coming back."""
    try:
        if timeline:
            past.steps_of(timeline, transaction)
    except Damaged:
        return None
    return timeline


def _has_newer_steps(workspace: Workspace, transaction: Transaction) -> bool:
    with suppress(GuardError, OSError), ExitStack() as stack:
        if located := locate(workspace):
            newest = steps.select(stack.enter_context(located[1]), Selection(last=True))[0]
            return newest.txid == transaction.txid or newest.time / 1000 > moment_of(transaction.txid)
    return False


def _newest(here: Catalog) -> tuple[Catalog, Transaction]:
    """A workspace that was deleted whole has no folder to run `undo` in, so any folder above it will do.

    It also does for finishing what it began there.
    """
    if newest := next_in(here):
        return newest
    found = []
    if here.workspace.repo is None:
        for catalog in every_catalog():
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
