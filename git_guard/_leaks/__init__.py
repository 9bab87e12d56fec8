"""Whether a call would show a credential to the model, send one to another machine, or commit one."""

from collections.abc import Iterable, Iterator, Sequence

from .._base.request import Request
from .._effects.line import Line
from .._effects.model import Hazard
from .._effects.tracing import Traced
from .._shell.invocations import Invocation
from . import programs


def hazards(traces: Sequence[Traced], request: Request, line: Line) -> list[Hazard]:
    level = line.workspace.settings.secrets
    if level == "off":
        return []
    if request.strings is not None:
        from . import tools

        traces = [Traced(inv, []) for inv in tools.as_commands(request)]
    steps = [(traced, list(_in_order([traced.inv], line))) for traced in traces]
    if not any(programs.may_leak(inv) for _, invocations in steps for inv in invocations):
        return []
    from . import judging

    return [each for each in judging.hazards(steps, line) if level == "all" or each.code == "SECRET_EMISSION"]


def _in_order(invocations: Iterable[Invocation], line: Line) -> Iterator[Invocation]:
    """A wrapper comes after what it runs, whose output is its own."""
    for inv in invocations:
        if not inv.doubtful:
            yield from _in_order(programs.started_by(inv, line), line)
            yield inv
