"""One call, in a child of the warm process: becoming what the bridge would have started, and answering."""

import fcntl
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, NoReturn

from ..._base import environment
from .. import hook
from . import installation, view
from .channels import LONGEST_CALL, Channel, read_request
from .endpoint import ABOUT, CALLS, DOOR

DECLINED = "no\n"
_BEAT_SECONDS = 0.25
# The bridge adds this to the host's name at a prompt or a stop, unless its output goes nowhere.
_HEARD = "+"


class Server(NamedTuple):
    path: str
    folder: int
    view: list[object]
    stamps: installation.Stamps


class Conversation:
    """It is made before anyone knocks, so that nobody waits for its thread to start."""

    channel: Channel

    def __init__(self, server: Server, on_end: Callable[[], None]) -> None:
        self.server, self.on_end, self.out, self.err = server, on_end, io.StringIO(), io.StringIO()
        self.floor = threading.Lock()
        self.floor.acquire()
        threading.Thread(target=self._beat, daemon=True).start()

    def answer(self, caller: int, channel: str) -> NoReturn:
        signal.alarm(LONGEST_CALL)
        self.channel, host = Channel(self.server.folder, channel), None
        self.channel.hold()
        self.floor.release()
        with suppress(OSError, ValueError), self.channel.greet() as request:
            self._retire_unless(is_current := installation.is_unchanged(self.server.stamps))
            if is_current and view.of(caller) == self.server.view:
                host = _become(caller, read_request(request))
        if host is None:
            self._finish(DECLINED)
        sys.stdout, sys.stderr = self.out, self.err
        with environment.of(os.environ):
            process = hook.Process(self._reply, self._retire_unless, is_heard=host.endswith(_HEARD))
            self._reply(hook.serve(host.removesuffix(_HEARD), process))

    def _beat(self) -> None:
        while True:
            with self.floor:
                pass
            time.sleep(_BEAT_SECONDS)
            with self.floor, suppress(OSError):
                self.channel.say("alive\n")

    def _retire_unless(self, is_wanted: bool) -> None:
        for name in () if is_wanted else (ABOUT, DOOR):
            with suppress(OSError):
                os.unlink(name, dir_fd=self.server.folder)

    def _reply(self, status: int) -> NoReturn:
        with suppress(OSError), open(os.open(CALLS, os.O_RDWR, dir_fd=self.server.folder), "r+b", 0) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # a call is left uncounted rather than kept waiting
            os.pwrite(file.fileno(), b"%d" % (int(file.read() or 0) + 1), 0)
        streams = {"out": self.out, "err": self.err}
        lines = [f"{name} {line}\n" for name, text in streams.items() for line in text.getvalue().split("\n")[:-1]]
        self._finish("".join(lines) + f"exit {status}\n")

    def _finish(self, text: str) -> NoReturn:
        self.floor.acquire()
        with suppress(OSError):
            self.channel.say(text)
        self.on_end()
        self.channel.remove()
        with suppress(OSError):
            os.rmdir(self.server.path)  # if the server has gone meanwhile
        os._exit(0)


def _become(caller: int, request: bytes) -> str | None:
    """Take on the caller's folder, umask, environment and stdin. Returns its host."""
    host, folder, payload, rest = request.split(b"\0", 3)
    umask, _, listing = rest.partition(b"\n")
    if not listing:
        with open(f"/proc/{caller}/environ", "rb", buffering=0) as file:
            listing = file.read()
    os.environb.clear()
    os.environb.update(each.partition(b"=")[::2] for each in listing.split(b"\0") if each.find(b"=") > 0)
    os.environb[b"PWD"] = folder
    if view.is_interposed(os.environ):
        return None
    time.tzset()
    os.umask(int(umask, 8))
    os.chdir(folder)
    sys.stdin = io.TextIOWrapper(io.BytesIO(payload))
    return host.decode()
