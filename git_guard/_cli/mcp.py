"""`git guard mcp`."""

import os
from importlib.util import find_spec
from typing import Annotated

import typer

from .._base.errors import GuardError


def mcp(
    session: Annotated[
        str,
        typer.Option("--session", metavar="ID", help="Whose steps the client may undo. Without one: a new session."),
    ] = "",
) -> None:
    """Serve the timeline, undo and safe deletes over MCP."""
    if find_spec("mcp") is None:
        raise GuardError("the MCP server needs the `mcp` extra", "run `./install.sh --mcp` in git-guard's checkout")
    from .mcp_server import build

    build(session or os.urandom(4).hex()).run()
