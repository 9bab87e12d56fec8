"""A bare `undo`: taking back the newest call, with its steps and its transaction."""

import os
from contextlib import suppress
from functools import partial

from ..._base import fspaths
from ..._base.errors import Damaged, GuardError, cause
from ..._base.request import Request
from ..._reach import neighbours
from ..._reach.choosing import Chosen, Pick, Selection
from ..._restore import marking
from ..._restore.transactions.newest import with_work
from ..._store.catalog import Catalog, Transaction
from ..._store.versions import same
from ..._timeline.timeline import Timeline, locate
from ..._workspace import Workspace
from .. import finding, lagging, operation
from ..targets import Call, is_newer, newest_call
from . import leftovers, succession
from .result import Choices, InTheWay, PutBack
from .steps import undo_chosen
from .transactions import of_a_deleted_workspace, put_back_whole

Saved = tuple[Catalog, Transaction]


@operation
def undo_newest(request: Request, how: Choices) -> PutBack:
    """If later work is in the way of its steps, its transaction alone is put back. No older call is ever tried."""
    request = request._replace(call_id=os.urandom(4).hex())  # so that `redo` takes all that it does as one
    with finding.catalog(request) as here:
        lagging.wait_for_ends(request, here.workspace)
        chosen, saved = newest(request, here)
        if chosen and not saved:  # it may be older than another call's, if the two overlapped
            saved = with_work(here, lambda each: each.txid in (step.txid for step in chosen.steps))
    if chosen is None:
        assert saved
        succession.require_save_of_this_project(saved[0].workspace, saved[1])
        return put_back_whole(request, saved, how)
    succession.require_steps_of_this_project(here.workspace, chosen)
    if saved:
        done = _undo_both(request, here.workspace, chosen, saved, how)
    else:
        done = undo_chosen(request, here.workspace, chosen, Selection(last=True), (), how)
    return done._replace(warnings=[*done.warnings, *_passed_over(here.workspace, chosen)])


def _passed_over(here: Workspace, chosen: Chosen) -> list[str]:
    if located := locate(here):
        with suppress(GuardError), located[1]:
            return list(leftovers.newer_than(Timeline(*located), max(chosen.steps, key=lambda step: step.time)))
    return []


def _undo_both(request: Request, here: Workspace, chosen: Chosen, saved: Saved, how: Choices) -> PutBack:
    transaction, restore = saved[1], partial(put_back_whole, request, saved, how)
    if transaction.rebuilds:
        return _with_its_other_files(request, chosen, restore(), how)  # which alone has the repository's config
    if _is_the_whole_call(request, saved, chosen):
        return restore()
    try:
        done = undo_chosen(request, here, chosen, Selection(last=True), (), how)
    except InTheWay as conflict:
        try:
            return restore()._replace(rest=conflict.planned)
        except InTheWay:
            raise conflict from None
    except (finding.NoSnapshot, finding.TurnedOff, Damaged) as error:
        request.warn(f"only what the call destroyed comes back, and not its other changes: {cause(error)}")
        return restore()
    if done.marked or not (located := locate(saved[0].workspace)):
        return done
    with located[1]:
        has_more = marking.has_outside_loss(transaction, Timeline(*located))
    if not has_more:
        return done
    for plan in done.plans:
        plan.warnings = [text for text in plan.warnings if transaction.txid not in text]
    more = restore()
    return more.with_shares([*done.shares, *more.shares])


def _is_the_whole_call(request: Request, saved: Saved, chosen: Chosen) -> bool:
    """Whether the transaction takes back all that the steps did. It has more of what was there, such as all times."""
    located = locate(saved[0].workspace)
    if not located or any(step.elsewhere or step.moves or step.delta.operation for step in chosen.steps):
        return False
    try:
        tried = put_back_whole(request._replace(warn=lambda _: None), saved, Choices(dry_run=True))
        with located[1]:
            undone = marking.steps_undone_by(saved[1], tried.plans[0], Timeline(*located))
    except GuardError:
        return False
    is_clean = not (tried.in_the_way or tried.not_restored or tried.warnings)
    return is_clean and all(step.id in undone for step in chosen.steps)


def _with_its_other_files(request: Request, chosen: Chosen, done: PutBack, how: Choices) -> PutBack:
    """Those that are as the steps left them, though the transaction has been put back."""
    (there, steps), written = chosen.picks[0], {path for plan in done.plans for path in plan.writes}
    if done.not_restored or done.in_the_way or how.dry_run or not (located := locate(there)):
        return done
    ledger = Timeline(*located).ledger
    changes = ((name, new) for step in steps for name, (_, new) in step.delta.covered.items() if new and new.oid)
    paths = [fspaths.absolute(name, located[0].root) for name, new in changes if same(ledger.version(name), new)]
    if not (paths := [path for path in paths if path not in written]):
        return done
    by_id = Selection(tuple(step.id for step in steps))
    there = neighbours.at(there.root)  # it has its repository again
    more = undo_chosen(request, there, Chosen([Pick(there, steps)]), by_id, paths, how)
    return done.with_shares([*done.shares, *more.shares])


def newest(request: Request, here: Catalog) -> Call:
    try:
        call = newest_call(here)
    except Damaged as error:  # which must not keep saved work from coming back
        if (saved := with_work(here)) is None:
            raise
        request.warn(f"{error}; only the newest destroyed work comes back")
        return Call(None, saved)
    deleted = None if call and call.saved else of_a_deleted_workspace(here)
    if call and not (deleted and call.chosen and is_newer(deleted[1], call.chosen)):
        return call
    if deleted is None:
        raise GuardError(
            "there is nothing to undo here",
            "to take back a change of your own, find its id with `git guard timeline`, and run `git guard undo ID`",
            "`git guard log --all` lists what is saved for other folders",
        )
    return Call(None, deleted)
