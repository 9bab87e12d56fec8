"""`git guard verify`."""

from typing import Annotated

import typer

from .._base.text import count, printable
from .._operations import verifying
from . import context, meter, output
from .output import JsonOption


def verify(
    txid: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="Check only this step or save.", show_default=False),
    ] = None,
    as_json: JsonOption = False,
) -> int:
    """Check every step and save for damage.

    The exit status is 1 if something is damaged.
    """
    with meter.showing("Verifying", unless=as_json):
        transactions, checkpoints, steps, damaged, hints = verifying.verify(context.request(), txid)
    if as_json:
        output.print_json({"checked": transactions + checkpoints, "steps": steps, "damaged": damaged})
        return int(bool(damaged))
    for name, problems in damaged.items():
        output.say("\n".join(f"{name}: {printable(problem)}" for problem in problems))
    older = f", {count(checkpoints, 'checkpoint')}" if checkpoints else ""
    checked = f"{count(transactions, 'save')}{older} and {count(steps, 'step')}"
    output.say(f"Checked {checked}: {f'{len(damaged):,} damaged' if damaged else 'all whole'}.")
    if damaged:
        output.hint("whatever is not named above can still be restored")
    for hint in hints:
        output.hint(hint)
    return int(bool(damaged))
