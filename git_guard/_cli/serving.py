"""Starting the review page, and opening it. Run as a module, this is the server that `--detach` leaves behind."""

import os
import subprocess
import sys
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from .._base.errors import GuardError
from .._base.request import Request
from .._operations import reviewing
from .._page import limits
from . import context, output, starter

_BROWSE = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.stdin.read()))"


def open_page(request: Request, port: int, no_browser: bool, detach: bool) -> None:
    """An agent's call must not stay open while the person works, and must not learn the token."""
    root = reviewing.root_of(request)
    by_an_agent = starter.may_be_an_agent()
    if by_an_agent and no_browser:
        raise GuardError(
            "an agent's call is running and may have started this, so the page's address is not printed",
            "`git guard review --list` prints the hunks, and the user can run `git guard review` at a terminal",
        )
    if by_an_agent or detach:
        _in_the_background(root, port, no_browser)
    else:
        serve(request._replace(cwd=root), port, no_browser)


def serve(request: Request, port: int, no_browser: bool) -> None:
    from .._page import server

    def announce(address: str) -> None:
        print(address, flush=True)  # masking would take its token
        print("The review is at that address until you press Ctrl-C.", file=sys.stderr, flush=True)
        if not no_browser:
            _browse(address)

    with suppress(KeyboardInterrupt):
        server.serve(request, port, announce)
        print(f"No page has been open for {limits.IDLE // 60} minutes, so the server has ended.", file=sys.stderr)


def _in_the_background(root: str, port: int, no_browser: bool) -> None:
    argv = [sys.executable, "-P", "-m", __name__, str(port)]
    process = subprocess.Popen(argv, cwd=root, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, start_new_session=True)
    assert process.stdout
    with process.stdout:
        address = process.stdout.readline().decode().strip()
    if not address.startswith("http://"):
        raise GuardError(address or "the server did not start")
    if no_browser:
        print(address)
        return
    with suppress(subprocess.TimeoutExpired):  # some browsers stay until they are closed
        if _browse(address).wait(2):
            process.terminate()
            raise GuardError(
                "no browser could be opened", "the user can run `git guard review --no-browser` themselves"
            )
    output.say(f"The review is open in the browser. Its server ends {limits.IDLE // 60} minutes after it is closed.")


def _browse(address: str) -> "subprocess.Popen[bytes]":
    """In a process of its own, since a browser may print the address. With no TERM, none for the terminal is tried."""
    env = {name: value for name, value in os.environ.items() if name != "TERM"}
    argv = [sys.executable, "-I", "-c", _BROWSE]
    process = subprocess.Popen(argv, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env=env, start_new_session=True)
    assert process.stdin
    with process.stdin:
        process.stdin.write(address.encode())
    return process


def _detached(port: int) -> None:
    from .._page import server

    try:
        server.serve(context.request(), port, lambda address: print(address, flush=True))
    except GuardError as error:
        print(error)


if __name__ == "__main__":
    _detached(int(sys.argv[1]))
