"""A bare `undo`: taking back the newest call, with its steps and its transaction."""

from ..._base.errors import Damaged, GuardError, cause
from ..._base.request import Request
from ..._reach.choosing import Chosen, Selection
from ..._restore.transactions.newest import with_work
from ..._store.catalog import Catalog, Transaction
from ..._store.marks import moment_of
from .. import finding, operation
from ..targets import Call, newest_call
from .result import Choices, InTheWay, PutBack
from .steps import undo_chosen
from .transactions import of_a_deleted_workspace, put_back_whole


@operation
def undo_newest(request: Request, how: Choices) -> PutBack:
    """If later work is in the way of its steps, its transaction alone is put back. No older call is ever tried."""
    with finding.catalog(request) as here:
        chosen, saved = _newest(request, here)
        if chosen is None:
            assert saved
            return put_back_whole(request, saved, how)
        saved = saved or _transaction_of(chosen, here)
    try:
        return undo_chosen(request, here.workspace, chosen, Selection(last=True), (), how, saved and saved[1])
    except InTheWay as conflict:
        if saved is None:
            raise
        try:
            done = put_back_whole(request, saved, how)
        except InTheWay:
            raise conflict from None
        return done._replace(rest=conflict.planned)
    except (finding.NoSnapshot, finding.TurnedOff, Damaged) as error:
        if saved is None:
            raise
        request.warn(f"only what the call destroyed comes back, and not its other changes: {cause(error)}")
        return put_back_whole(request, saved, how)


def _newest(request: Request, here: Catalog) -> Call:
    try:
        call = newest_call(here)
    except Damaged as error:  # which must not keep saved work from coming back
        if (saved := with_work(here)) is None:
            raise
        request.warn(f"{error}; only the newest destroyed work comes back")
        call = Call(None, saved)
    deleted = None if call and call.saved else of_a_deleted_workspace(here)
    if call and not (deleted and call.chosen and _is_newer(deleted[1], call.chosen)):
        return call
    if deleted is None:
        raise GuardError(
            "there is nothing to undo here",
            "`git guard timeline` lists what has changed, and `git guard undo STEP` takes back any of it",
            "`git guard log --all` lists what is saved for other folders",
        )
    return Call(None, deleted)


def _is_newer(transaction: Transaction, chosen: Chosen) -> bool:
    return moment_of(transaction.txid) * 1000 > max(step.time for step in chosen.steps)


def _transaction_of(chosen: Chosen, here: Catalog) -> tuple[Catalog, Transaction] | None:
    """It may be older than another call's, if the two overlapped."""
    txids = {step.txid for step in chosen.steps if step.txid}
    return with_work(here, lambda each: each.txid in txids) if txids else None
