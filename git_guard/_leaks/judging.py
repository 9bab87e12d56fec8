"""From where a line's credentials go to the hazards that a person is asked about."""

from collections.abc import Iterator, Sequence

from .._base import fspaths
from .._effects.external.web import is_local
from .._effects.line import Line
from .._effects.model import Cause, Delete, Effect, Hazard, Write
from .._effects.tracing import Traced
from .._secrets.messages import shortened
from .._shell.invocations import UNKNOWN, Invocation
from .._store.loss import Discard
from . import programs
from .flow import Flow
from .secret import Secret, origins

_CAUSES: dict[str, Cause] = {"variable": "variable", "environment": "variable", "history": "history"}

# One of the line's own invocations, and in order all that it runs, itself included.
Step = tuple[Traced, list[Invocation]]


def hazards(steps: Sequence[Step], line: Line) -> Iterator[Hazard]:
    every = [inv for _, invocations in steps for inv in invocations]
    flow = Flow(line, is_outgoing=any(map(_is_outgoing, every)))
    line.past.unsettled = line.past.unforeseen = False  # a listing is taken as it is now, and not as the most it may be
    for traced, invocations in steps:
        for inv in invocations:
            flow.follow(inv)
            yield from _outgoing(inv, flow)
        flow.gone.update(path for effect in traced.effects for path in _replaced_by(effect))
    shown = [*flow.reaching_caller(traced.inv for traced, _ in steps), *flow.on_screen]
    # Once `exec` has opened a socket, any later output may go there.
    opened = [host for inv in every if inv.program == "exec" for host in programs.sockets(inv) if not is_local(host)]
    if opened and shown:
        yield _sent(shown, opened[0])
    yield from _shown([secret for secret in shown if secret.is_legible], flow)


def _is_outgoing(inv: Invocation) -> bool:
    commits = inv.program == "git" and any(word.text == "commit" for word in inv.args)
    return commits or inv.program in programs.SENDERS or bool(programs.sockets(inv))


def _outgoing(inv: Invocation, flow: Flow) -> Iterator[Hazard]:
    if inv.program in programs.SENDERS:
        from . import sending

        yield from (_sent(secrets, where) for where, secrets in sending.sent_by(inv, flow))
    if inv.program in ("git", "gh"):
        from . import publishing

        yield from publishing.hazards(inv, flow)
    for host in programs.sockets(inv):
        if not is_local(host) and (secrets := flow.printed(inv)):
            yield _sent(secrets, host)


def _replaced_by(effect: Effect) -> list[str]:
    if isinstance(effect, Discard):
        return [fspaths.absolute(name, effect.repo.root) for name in effect.files]
    is_deleted = isinstance(effect, Delete) and not effect.guess
    is_rewritten = isinstance(effect, Write) and effect.text is not None and not effect.appends
    return [effect.path] if isinstance(effect, Delete | Write) and (is_deleted or is_rewritten) else []


def _sent(secrets: list[Secret], where: str) -> Hazard:
    place = "another machine" if UNKNOWN in where or not where else shortened(where, 80)
    return Hazard("SECRET_EMISSION", f"sends a credential from {origins(secrets)} to {place}")


def _shown(secrets: list[Secret], flow: Flow) -> Iterator[Hazard]:
    committed = set(filter(flow.search.is_committed, {secret.path for secret in secrets if secret.path}))
    if secrets := [secret for secret in secrets if secret.path not in committed]:
        subject = f"would show the model a credential from {origins(secrets)}"
        yield Hazard("SECRET_EXPOSURE", subject, _CAUSES.get(secrets[0].kind))
