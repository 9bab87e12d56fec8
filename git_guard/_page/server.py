"""Serving the page on loopback, until Ctrl-C or until no page has been open for a while."""

import gc
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from .._base.errors import GuardError
from .._base.request import Request
from . import limits, routes, rows
from .access import Gate
from .state import State
from .wording import TEMPLATES


class _Server(uvicorn.Server):
    def __init__(self, gate: Gate, idle: float) -> None:
        super().__init__(uvicorn.Config(gate, log_level="critical", lifespan="off", ws="none", proxy_headers=False))
        self._gate, self._idle = gate, idle

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or time.monotonic() - self._gate.last_asked > self._idle


def serve(request: Request, port: int, announce: Callable[[str], None], idle: float = limits.IDLE) -> None:
    """`announce` gets the address, with its token. With a `port` of 0, a free one is taken."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        why = str(error.strerror).partition(" (")[0]
        raise GuardError(f"cannot listen on port {port}: {why}", "name another, or leave out --port") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _warm_up()
        token = secrets.token_urlsafe(24)
        state = State(request._replace(warn=lambda _: None))
        server = _Server(Gate(routes.application(state), token), idle)
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}")
        threading.Thread(target=_look, args=[state], daemon=True).start()
        server.run([listener])


def _look(state: State) -> None:
    """While the browser starts. Whatever goes wrong does so again when it asks, and is shown then."""
    with suppress(Exception), state.lock:
        state.look()


def _warm_up() -> None:
    """What does not depend on the workspace is done before the browser asks."""
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)
    rows.parse(b"@@ -1 +1 @@\n-a\n+b\n", "any.py")  # this loads the table of languages
    gc.freeze()
    gc.set_threshold(100_000)  # reading a long timeline makes millions of objects, none of which is in a cycle
