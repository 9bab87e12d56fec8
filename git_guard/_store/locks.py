"""Locks that the operating system releases when their holder dies, so that none can go stale."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from .._base import deadline, fs
from .._git import Repo, lent_locks
from . import places

try:
    import fcntl
except ImportError:  # Windows
    _CAN_SHARE = False

    def _acquire(descriptor: int, shared: bool) -> None:
        if sys.platform == "win32" and not shared:
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    _CAN_SHARE = True

    def _acquire(descriptor: int, shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


@contextmanager
def held(
    store: Repo, name: str, *, wait: bool = True, shared: bool = False, lent: bool = False, only_reads: bool = False
) -> Iterator[bool]:
    """Take one of a store's locks, waiting until the deadline. Without `wait`, yields whether it was free.

    One that is `lent` stays taken after a kill, until git has finished the refs that it was writing.
    A process that `only_reads` the store can take a lock that has been used before.
    """
    path = os.path.join(places.own_folder(store), f"{name}.mutex")
    descriptor = os.open(path, os.O_RDONLY if only_reads else os.O_RDWR | os.O_CREAT, 0o666)
    token = lent_locks.set((descriptor,)) if lent and _CAN_SHARE else None
    try:
        places.share(store, path)
        while not (taken := _try(descriptor, shared)) and wait:
            deadline.check()
            time.sleep(0.005)
        yield taken
    finally:
        if token:
            lent_locks.reset(token)
        os.close(descriptor)


def _try(descriptor: int, shared: bool) -> bool:
    try:
        _acquire(descriptor, shared)
    except (BlockingIOError, PermissionError):
        return False
    return True


def writing(store: Repo) -> AbstractContextManager[bool]:
    """Held by whoever has unfinished files in the store."""
    return held(store, "writing", shared=True)


@contextmanager
def idle(store: Repo) -> Iterator[bool]:
    """Yields whether nobody is writing, and if so keeps it that way. Only shared locks can tell."""
    with held(store, "writing", wait=False) as free:
        yield free and _CAN_SHARE


@contextmanager
def scratch(store: Repo) -> Iterator[str]:
    """A temporary folder on the store's file system. Collection removes those that a crash leaves.

    Git is also only asked things through one, so for a repository that is read-only it is in the temp folder.
    """
    if not places.is_private(store) and not os.access(store.common_dir, os.W_OK):
        with fs.scratch_folder() as folder:
            yield folder
        return
    with writing(store):
        folder = os.path.join(places.own_folder(store, "tmp"), os.urandom(8).hex())
        os.mkdir(folder, mode=0o700)
        try:
            yield folder
        finally:
            fs.remove_tree(folder)
