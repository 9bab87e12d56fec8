"""The options by which `diff` and `undo` choose steps."""

from collections.abc import Sequence
from typing import Annotated

import typer

from .._base.text import shell_word
from .._timeline.steps import Selection

LastOption = Annotated[bool, typer.Option("--last", help="The newest step of an agent.")]
TurnOption = Annotated[bool, typer.Option("--turn", help="The steps of the newest prompt.")]
SessionOption = Annotated[str | None, typer.Option("--session", metavar="ID", help="The steps of one session.")]


def selection(
    first: str | None, rest: Sequence[str] | None, last: bool, turn: bool, session: str | None
) -> tuple[Selection | None, list[str]]:
    """The steps that the options choose, or else the first argument does, and the arguments that are paths."""
    options = last + turn + (session is not None)
    if options > 1:
        raise typer.BadParameter("give only one of --last, --turn and --session")
    if options:
        return Selection("", last, turn, session), [*([] if first is None else [first]), *(rest or ())]
    return Selection(first) if first else None, list(rest or ())


def typed(chosen: Selection) -> str:
    if chosen.session is not None:
        return f"--session {shell_word(chosen.session)}"
    return "--last" if chosen.last else "--turn" if chosen.turn else shell_word(chosen.step)
