"""Whether a call would show a credential to the model, send one to another machine, or commit one."""

from collections.abc import Iterable, Iterator, Sequence

from .._base.request import Request
from .._effects.line import Line
from .._effects.model import Hazard
from .._shell.invocations import Invocation
from . import programs


def hazards(invocations: Sequence[Invocation], request: Request, line: Line) -> list[Hazard]:
    """`invocations` are those of the line itself, once it has been traced."""
    level = line.workspace.settings.secrets
    if level == "off":
        return []
    if request.strings is not None:
        from . import tools

        invocations = tools.as_commands(request)
    every = list(_in_order(invocations, line))
    if not any(map(programs.may_leak, every)):
        return []
    from . import judging

    found = judging.hazards(invocations, every, line)
    return [hazard for hazard in found if level == "all" or hazard.code == "SECRET_EMISSION"]


def _in_order(invocations: Iterable[Invocation], line: Line) -> Iterator[Invocation]:
    """A wrapper comes after what it runs, whose output is its own."""
    for inv in invocations:
        if not inv.doubtful:
            yield from _in_order(programs.started_by(inv, line), line)
            yield inv
