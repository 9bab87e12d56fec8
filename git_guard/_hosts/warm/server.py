"""The warm process itself. It only forks: a spare child waits at the door, and takes one call.

It starts in its folder, with the door as its stdin.
"""

import gc
import os
import select
import signal
import socket
import stat
import time
from collections.abc import Callable
from contextlib import suppress

from ..._base import fs
from . import channels, conversation, installation, pages, view
from .endpoint import ABOUT, CALLS, DOOR, KNOCK, STAGE, STOP, clear, command

IDLE_SECONDS = 300
_GLANCE_SECONDS = 2
_QUIET_SECONDS = 0.025
_DOOR = 0

Copiers = list[Callable[[], object]]


def is_at_its_door() -> bool:
    """Only `endpoint.start` arranges that. Anywhere else, tidying the current folder would destroy someone's files."""
    with suppress(OSError):
        return stat.S_ISFIFO((door := os.lstat(DOOR)).st_mode) and os.path.samestat(door, os.fstat(_DOOR))
    return False


def run() -> int:
    gc.disable()
    path, folder = os.getcwd(), os.open(".", os.O_RDONLY)
    try:
        own = conversation.Server(path, folder, view.of(os.getpid()), installation.load(os.path.join(path, STAGE)))
        gc.collect()
        copiers = pages.copiers()
        fs.touch(os.path.join(".", CALLS))
        fs.write_whole(os.path.join(".", ABOUT), os.fsencode(f"{os.getpid()}\n{' '.join(command())}\n"))
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so the system reaps the children
        while _has_taken_a_call(own, copiers):
            pass
    finally:
        clear(path)
        _send_away(folder)
    return 0


def _has_taken_a_call(own: conversation.Server, copiers: Copiers) -> bool:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if os.fork() == 0:
                try:
                    ours.close()
                    _be_spare(own, copiers, theirs)
                finally:
                    os._exit(0)
        if is_taken := bool(ours.recv(1)):
            # Forking would slow that call, so it waits for its end, or for another knock.
            select.select([_DOOR, ours.fileno()], [], [])
        return is_taken


def _be_spare(own: conversation.Server, copiers: Copiers, parent: socket.socket) -> None:
    """If this returns without a word to the parent, both end."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    channels.lay_ready(".")
    waiting, idle = conversation.Conversation(own, parent.close), time.monotonic() + IDLE_SECONDS

    def heard(seconds: float) -> list[int]:
        return select.select([_DOOR, parent.fileno()], [], [], seconds)[0]

    for copy in () if heard(_QUIET_SECONDS) else copiers:
        if heard(0):
            break
        copy()
    while not (ready := heard(_GLANCE_SECONDS)):
        is_reachable = os.path.exists(DOOR) and os.path.exists(ABOUT)
        if time.monotonic() > idle or not (is_reachable and installation.is_unchanged(own.stamps)):
            return
        channels.sweep(".", keep_ready=True)
    if parent.fileno() in ready or (knock := os.read(_DOOR, KNOCK)) == STOP:
        return
    os.setsid()  # so that the bridge can end this call's processes, and stopping the server ends no call
    os.dup2(1, _DOOR)
    parent.send(b"+")
    caller, channel = knock.split()
    waiting.answer(int(caller), channel.decode())


def _send_away(folder: int) -> None:
    """Those who have knocked meanwhile."""
    os.set_blocking(_DOOR, False)
    with suppress(BlockingIOError):
        while knock := os.read(_DOOR, KNOCK):
            with suppress(OSError):
                channels.Channel(folder, knock.split()[-1].decode()).say(conversation.DECLINED)
