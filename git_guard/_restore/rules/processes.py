"""What running programs have open. This is only asked when work is put back, never in a hook."""

import math
import os
import signal
import stat
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from ..._base import fs, fspaths, volumes, windows

if TYPE_CHECKING:
    import psutil

# What a program does to a file, if that keeps it from being put back.
HAS_IT = "has it open" if os.name == "nt" else "has it open for writing"
# These refuse a lease unless their server has granted one, so a refusal says nothing there.
_REMOTE = ("nfs", "cifs", "smb", "ceph", "9p", "fuse", "virtiofs", "gfs", "lustre", "afs")
# Where the kernel has said that a file is open, the processes are only searched in order to name one.
_SECONDS_FOR_A_NAME = 0.04


def writers(paths: Iterable[str]) -> dict[str, str]:
    """The files that are open for writing, each with the program that has it. On Windows, a reader counts too."""
    if sys.platform == "win32":
        return {path: "another program" for path in paths if windows.is_in_use(path)}
    leases = {path: _is_refused_a_lease(path) for path in paths}
    doubtful = [path for path, is_refused in leases.items() if is_refused is not False]
    if not doubtful:
        return {}
    refused = [path for path in doubtful if leases[path]]
    try:
        certain = _on_local_disks(refused)
        seconds = _SECONDS_FOR_A_NAME if len(certain) == len(doubtful) else math.inf
        return dict.fromkeys(certain, "another program") | _listed_writers(doubtful, seconds)
    except OSError:  # a sandbox may hide the mounts and the processes
        return dict.fromkeys(refused, "another program")


def _is_refused_a_lease(path: str) -> bool | None:
    """Linux refuses a read lease on a file that is open for writing. None where it cannot be asked.

    This also sees what no list of processes shows: a container, another user, and a memory map whose file is closed.
    """
    try:
        if not stat.S_ISREG(fs.lstat(path).st_mode):
            return False
    except OSError:
        return False
    import fcntl

    if not hasattr(fcntl, "F_SETLEASE"):
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal of a broken lease would end us
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    finally:
        os.close(descriptor)
    return False


def _listed_writers(paths: Collection[str], seconds: float) -> dict[str, str]:
    """Files are compared by their inodes, since one may be open under another of its names."""
    import psutil

    names: dict[tuple[int, int], list[str]] = {}
    for path in paths:
        with suppress(OSError):
            info = fs.lstat(path)
            names.setdefault((info.st_dev, info.st_ino), []).append(path)
    found: dict[str, str] = {}
    until = time.thread_time() + seconds
    for pid in reversed(psutil.pids()):  # a program of the person's is likely to be among the newest
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            for file in process.open_files():
                if getattr(file, "mode", "w") != "r":  # only Linux tells how a file is open
                    with suppress(OSError):
                        info = os.stat(file.path)
                        its = names.get((info.st_dev, info.st_ino), ())
                        found |= {path: _described(process) for path in its}
        if (len(found) == len(paths) and not _is_ours(pid)) or time.thread_time() > until:
            break
    return found


def _is_ours(pid: int) -> bool:
    """This process has inherited its caller's files, and the caller is the one to name."""
    return pid >= os.getpid()


def _on_local_disks(paths: list[str]) -> list[str]:
    import psutil

    kinds = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)} if paths else {}

    def kind_of(path: str) -> str:
        return next((kinds[folder] for folder in fspaths.parents(path) if folder in kinds), "")

    return [path for path in paths if not kind_of(path).startswith(_REMOTE)]


def working_in(folder: str, programs: Collection[str], owners: Collection[int]) -> str | None:
    """A process of one of these programs that works in the folder, or that might if one of the `owners` runs it."""
    import psutil

    with suppress(OSError):  # a sandbox may hide the processes
        for process in psutil.process_iter(["name"]):
            if str(process.info["name"]).removesuffix(".exe") in programs:
                with suppress(psutil.Error):
                    if _may_work_in(process, folder, owners):
                        return _described(process)
    return None


def _may_work_in(process: "psutil.Process", folder: str, owners: Collection[int]) -> bool:
    import psutil

    try:
        if volumes.same(process.cwd(), folder):
            return True
    except psutil.AccessDenied:
        return not hasattr(process, "uids") or process.uids().effective in owners
    with suppress(OSError):  # in a container the folder has another name
        return os.path.samefile(f"/proc/{process.pid}/cwd", folder)
    return False


def _described(process: "psutil.Process") -> str:
    return f"{process.name()} (pid {process.pid})"
