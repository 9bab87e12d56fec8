"""Looking for damage in what is saved: `verify`."""

from contextlib import ExitStack, suppress
from typing import NamedTuple

from .._base import progress
from .._base.request import Request
from .._store import locks
from .._store.catalog import Catalog
from .._store.chain import REPAIR
from .._store.snapshots import is_id
from .._store.verify import Verifier
from .._timeline import labels, soundness
from .._timeline.soundness import WHOLE, Problem
from .._timeline.timeline import Timeline, every_timeline
from . import finding, operation

_FETCH = "the timeline borrows what a remote has; `git fetch` or `git lfs fetch` may bring it back"


class Verified(NamedTuple):
    transactions: int
    checkpoints: int
    steps: int
    damaged: dict[str, list[str]]  # by id, or else `timeline` or `history`
    hints: list[str]


@operation
def verify(request: Request, txid: str | None = None) -> Verified:
    """Check one transaction, checkpoint or step, or else all that are here."""
    here = finding.catalog(request)
    if txid and is_id(txid):
        _, chain, called = finding.steps_called(here.workspace, txid)
        with chain:
            found = [problem for step in called for problem in soundness.problems(chain, [step], None)]
        return Verified(0, 0, len(called), {txid: [each.text for each in found]} if found else {}, _hints(found))

    catalog, named = (here, None) if txid is None else finding.saved(here.workspace, txid)
    with catalog:
        chosen = [named] if named else catalog.everything()
        sizes = [sum(entry.size for part in each.parts for entry in part.manifest.files) + 1 for each in chosen]
        verifier, damaged, advance = Verifier(catalog), {}, progress.counter("Verifying", sum(sizes))
        for transaction, amount in zip(chosen, sizes, strict=True):
            if problems := [*verifier.damage(transaction), *transaction.missing]:
                damaged[transaction.txid] = problems
            advance(amount)
        checkpoints = sum(each.is_checkpoint for each in chosen)
        verified = Verified(len(chosen) - checkpoints, checkpoints, 0, damaged, [])
        return verified if named else _with_timelines(verified, catalog, verifier)


def _with_timelines(verified: Verified, catalog: Catalog, verifier: Verifier) -> Verified:
    steps, checkpoints, damaged, hints = 0, verified.checkpoints, dict(verified.damaged), list[str]()
    with ExitStack() as stack:
        for private in catalog.privates:
            with suppress(OSError):  # a sandbox may not let us write
                stack.enter_context(locks.held(private, "collect"))
            if problems := verifier.history(private):
                damaged.setdefault("history", []).extend(problems)
        for workspace, chain in every_timeline(catalog.workspace, catalog.privates):
            with chain:
                timeline = Timeline(workspace, chain)
                line, error = soundness.readable(chain, timeline.ledger.tip or chain.tip())
                found = list(soundness.problems(chain, line, timeline.ledger))
            steps += sum(1 for each in line if each.by)
            checkpoints += len(labels.every(line, timeline.ledger))
            hints += [*(error.hints if error else ()), *_hints(found)]
            for where, text, *_ in (*([Problem(WHOLE, str(error))] if error else ()), *found):
                name = f"{WHOLE} of {chain.worktree}" if where == WHOLE and chain.worktree else where
                damaged.setdefault(name, []).append(text)
    return Verified(verified.transactions, checkpoints, steps, damaged, list(dict.fromkeys(hints)))


def _hints(found: list[Problem]) -> list[str]:
    return list(dict.fromkeys(_FETCH if each.borrowed else REPAIR for each in found))
