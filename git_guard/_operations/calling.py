"""Both halves of a call, for a front end that runs the command itself: `run`, the Python API and the MCP server."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile

from .._base.errors import GuardError
from .._base.request import Request, Verdict
from .._following.pending import Pending
from . import guarding, operation


class Refusal(GuardError):
    """The command must not run."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(f"({verdict.code}). {verdict.explanation}")
        self.verdict = verdict


class Guarded:
    """A command that may run. Once it has, `notes` has what there is to add to the verdict's, and `steps` its own."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.notes: tuple[str, ...] = ()
        self.txid = verdict.txid  # or else, once it has run, what was recovered after it
        self.steps: list[str] = []  # newest first; several if the workspace was looked at while it ran


def of_words(request: Request, argv: Sequence[str]) -> Request:
    """The request for a program that no shell starts. Its words are quoted as for bash, whatever the user's shell."""
    env = {name: value for name, value in request.env.items() if name != "AGENT_GUARD_DIALECT"}
    return request._replace(command=shlex.join(argv), dialect="bash", env=env)


@contextmanager
def guarded(request: Request, approve: Callable[[Verdict], bool] | None = None) -> Iterator[Guarded]:
    """Save what the command needs saved, or raise Refusal. What the enclosed work changes is a step, even if it fails.

    An ASK is put to `approve` before the save and the snapshot, so that neither is stale however long the answer takes.
    """
    request = request._replace(call_id=os.urandom(8).hex(), can_ask=False)
    verdict = asked = guarding.before(request)
    if asked.decision == "ASK" and approve and approve(asked):
        verdict = guarding.before(request._replace(can_ask=True))
    elif asked.decision == "ASK":
        raise Refusal(asked)
    if verdict.decision == "BLOCK":
        raise Refusal(verdict)
    call = Guarded(verdict)
    try:
        if verdict.decision == "ASK" and verdict.code != asked.code and not (approve and approve(verdict)):
            raise Refusal(verdict)
        yield call
    finally:
        call.notes, losses, pending = guarding.ending(request)
        call.txid = call.txid or next((loss.txid for loss in losses if loss.txid), None)
        call.steps = _steps_of(request, pending) if pending and pending.snapshot else []


@operation
def _steps_of(_: Request, call: Pending) -> list[str]:
    with suppress(GuardError, OSError), call.chain as chain:
        since = takewhile(lambda each: each.id != call.snapshot, chain.newest_first())
        return [each.id for each in since if each.by and each.caller.call == call.caller.call]
    return []
