"""From where a line's credentials go to the hazards that a person is asked about."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .._effects.external.web import is_local
from .._effects.line import Line
from .._effects.model import Cause, Hazard
from .._secrets.messages import shortened
from .._shell.invocations import UNKNOWN, Invocation
from . import programs
from .flow import Flow
from .secret import Secret, origins

if TYPE_CHECKING:
    from .commits import Staging


def hazards(invocations: Sequence[Invocation], every: Sequence[Invocation], line: Line) -> Iterator[Hazard]:
    """`every` has what the line's own `invocations` run too, in order."""
    is_outgoing = any(inv.program in programs.SENDERS or programs.sockets(inv) or _commits(inv) for inv in every)
    flow = Flow(line, is_outgoing)
    connected = ""  # the host of a socket that `exec` has opened, to which any later output may go
    staged: list[Staging] = []
    for inv in every:
        flow.follow(inv)
        if inv.program in programs.SENDERS:
            from . import sending

            for where, secrets in sending.sent_by(inv, flow):
                yield _sent(secrets, where)
        elif inv.program == "git":
            from . import publishing

            yield from publishing.hazards(inv, staged, flow)
        for host in programs.sockets(inv):
            if not is_local(host):
                connected = host if inv.program == "exec" else connected
                if secrets := flow.printed(inv):
                    yield _sent(secrets, host)
    shown = [*flow.reaching_caller(invocations), *flow.on_screen]
    if connected and shown:
        yield _sent(shown, connected)
    yield from _shown([secret for secret in shown if secret.is_legible], flow)


def _commits(inv: Invocation) -> bool:
    return inv.program == "git" and any(word.text == "commit" for word in inv.args)


def _sent(secrets: list[Secret], where: str) -> Hazard:
    place = "another machine" if UNKNOWN in where or not where else shortened(where, 80)
    return Hazard("SECRET_EMISSION", f"sends a credential from {origins(secrets)} to {place}")


def _shown(secrets: list[Secret], flow: Flow) -> Iterator[Hazard]:
    committed = set(filter(flow.search.is_committed, {secret.path for secret in secrets if secret.path}))
    if secrets := [secret for secret in secrets if secret.path not in committed]:
        cause: Cause = None if secrets[0].path else "variable" if "variable" in secrets[0].origin else "history"
        yield Hazard("SECRET_EXPOSURE", f"would show the model a credential from {origins(secrets)}", cause)
