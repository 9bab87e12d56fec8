"""Commands that destroy data which the guard cannot reach."""

from collections.abc import Callable, Iterator

from ..._shell.invocations import Invocation
from ..line import Line
from ..model import Effect, Opaque, external
from ..options import parse
from ..targets import overwrite
from . import forges, machines, tools, web

# Each says what the invocation does, if that is to destroy data.
_RULES: dict[str, Callable[[Invocation, Line], str | None]] = {
    "ssh": machines.ssh,
    "adb": machines.adb,
    **dict.fromkeys(("gh", "glab"), forges.forge),
    **dict.fromkeys(web.CLIENTS, web.request),
}


def mentions_external_data(words: set[str]) -> bool:
    return bool(words & {"ssh", "adb", "gh", "glab", "crontab", *tools.PROGRAMS})


def external_data(inv: Invocation, line: Line) -> Iterator[Effect]:
    """The rule for every program that has none of its own."""
    rule = _RULES.get(inv.program)
    if subject := rule(inv, line) if rule else tools.destroys(inv):
        yield external(subject)
    elif inv.program == "sqlite3" and tools.drops(inv):
        yield from overwrite(parse(inv.args).operands[:1], inv, line)
    yield Opaque()
