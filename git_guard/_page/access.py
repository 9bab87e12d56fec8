"""Who may ask. Any web page, and any other user of the machine, can reach a port on loopback."""

import hmac
import re
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .._base.text import size
from . import limits

# The port may be another than the server's, behind ssh.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """The token is in each address. A cookie would also be sent to every other server on this machine."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self.last_asked = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if refusal := self._refusal(Request(scope)):
            await PlainTextResponse(refusal[1] + "\n", refusal[0])(scope, receive, with_headers)
        else:
            self.last_asked = time.monotonic()
            await self._app(scope, receive, with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        if not _LOOPBACK.fullmatch(host := headers.get("host", "")):
            return 403, "This page answers only to 127.0.0.1 and localhost."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "This page takes no requests from other sites."
        if not hmac.compare_digest(ascii(request.query_params.get("token")), ascii(self._token)):
            return 403, "The address lacks the token of this run. Open the one that `git guard review` printed."
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal() or int(length) > limits.REQUEST:
            return 413, f"A request must state its length, which can be at most {size(limits.REQUEST)}."
        return None
