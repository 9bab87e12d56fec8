"""Calls that were saved for and then never ran, because a person said no."""

from collections.abc import Iterable

from .. import _policy
from .._following import calls
from .._following.pending import Over
from .._git import Repo
from .._store import marks
from .._store.catalog import Catalog, Transaction

# These front ends do not report a call's end, and an agent may have several commands saved before it runs any.
_NEVER_REPORT = ("mcp", "cli")


def note(privates: Iterable[Repo], over: Over, but: str = "") -> None:
    """Mark the transactions of calls that are over, were never reported, and have destroyed nothing.

    A call whose end is reported after all loses the mark. `but` is that of a call which is about to run, and may have
    come through another hook already.
    """
    for call in (call for private in privates for call in calls.waiting(private)):
        is_over = over.covers(call) and not call.in_background and call.caller.host not in _NEVER_REPORT
        if is_over and call.saves.txid not in ("", but):
            with Catalog(call.workspace, [call.private]) as catalog:
                if (transaction := catalog.load(call.saves.txid)) and not _has_work(catalog, transaction):
                    marks.put(call.private, "not-run", call.saves.txid)


def _has_work(catalog: Catalog, transaction: Transaction) -> bool:
    from .._restore.transactions.files import has_work

    return has_work(catalog, transaction)


def never_ran(catalog: Catalog, transaction: Transaction) -> bool:
    """So far, if it is still waiting for a person's answer."""
    if any(marks.has(private, "not-run", transaction.txid) for private in catalog.privates):
        return True
    if transaction.manifest.code not in _policy.RULES["ASK"] or transaction.state != "RESTORABLE":
        return False
    is_open = any(call.saves.txid == transaction.txid for each in catalog.privates for call in calls.waiting(each))
    return is_open and not _has_work(catalog, transaction)
