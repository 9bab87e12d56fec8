"""Small files written whole or not at all, and the calls to the file system that differ between platforms."""

import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import fspaths, windows

BINARY = getattr(os, "O_BINARY", 0)
_ON_WINDOWS = os.name == "nt"
_SCANNING = 1  # seconds for which a virus scanner may keep a file from being replaced there

Stamp = tuple[int, int, int] | None

lstat: Callable[[str], os.stat_result] = windows.lstat if _ON_WINDOWS else os.lstat
windows.allow_long_paths()


def sync_file(descriptor: int) -> None:
    """Make a file durable. On macOS that takes a flush of the drive, which also does for each `fsync` before it."""
    with suppress(ImportError, OSError):  # Windows has no `fcntl`, and a network volume may have no such flush
        import fcntl

        if hasattr(fcntl, "F_FULLFSYNC"):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    """Make the folder's entries durable, where the platform can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def write_whole(path: str, data: bytes, *, mode: int = 0o600, sync: bool = False) -> None:
    """Replace `path` in one step, creating its folder if need be."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode), "wb") as file:
            file.write(data)
            if sync:
                file.flush()
                sync_file(file.fileno())
        replace(draft, path)
    except BaseException:
        remove(draft)
        raise


def write_in_place(path: str, data: bytes) -> None:
    """For a note of a fixed length. Replacing or emptying a file would make the file system flush it."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | BINARY, 0o600), "wb") as file:
        file.write(data)


def write_json(path: str, value: object, *, sync: bool = False) -> None:
    write_whole(path, json.dumps(value, separators=(",", ":")).encode(), sync=sync)


def read_json(path: str) -> dict[str, Any]:
    """An object written by `write_json`. These files are only memos, so a missing or damaged one is empty."""
    try:
        with open(path, "rb") as file:
            value = json.loads(file.read())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def listing(folder: str) -> list[str]:
    """The sorted names in a folder that may not exist."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def is_link(path: str) -> bool:
    """A symlink or a junction."""
    return _kind(path) == stat.S_IFLNK


def is_real_folder(path: str) -> bool:
    """A folder, and not a link to one."""
    return _kind(path) == stat.S_IFDIR


def _kind(path: str) -> int:
    try:
        return stat.S_IFMT(lstat(path).st_mode)
    except (OSError, ValueError):
        return 0


def is_folder_entry(entry: os.DirEntry[str]) -> bool:
    """`is_real_folder`, with no call to the system."""
    if not entry.is_dir(follow_symlinks=False):
        return False
    return not (_ON_WINDOWS and windows.is_junction(entry.stat(follow_symlinks=False)))


def unlink(path: str) -> None:
    _even_if_read_only(path, os.unlink)


def rmdir(path: str) -> None:
    _even_if_read_only(path, os.rmdir)


def replace(draft: str, path: str) -> None:
    if _ON_WINDOWS and os.path.isdir(path) and is_link(path):  # nothing can be renamed over a link to a folder
        os.unlink(path)
    until = time.monotonic() + _SCANNING
    while True:
        try:
            return _even_if_read_only(path, lambda _: os.replace(draft, path))
        except PermissionError:
            if not _ON_WINDOWS or time.monotonic() > until:
                raise
            time.sleep(0.05)


def _even_if_read_only(path: str, take_away: Callable[[str], None]) -> None:
    """Windows neither deletes nor replaces what has that flag, as git's packs do."""
    try:
        take_away(path)
    except PermissionError:
        if not _ON_WINDOWS or _kind(path) in (0, stat.S_IFLNK) or (mode := os.stat(path).st_mode) & stat.S_IWUSR:
            raise
        os.chmod(path, mode | stat.S_IWUSR)
        try:
            take_away(path)
        except OSError:
            os.chmod(path, mode)
            raise


def remove(path: str) -> bool:
    """Remove a file if possible, and say whether this call did."""
    try:
        unlink(path)
    except OSError:
        return False
    return True


def remove_tree(path: str) -> None:
    """Remove a folder of ours, as far as possible."""
    try:
        os.rmdir(path)  # a hook's scratch folder is empty by now, and importing shutil takes 3 ms
    except OSError:
        import shutil

        shutil.rmtree(path, onerror=lambda _call, failed, _error: _retry(failed))


def _retry(path: str) -> None:
    if _ON_WINDOWS and not os.path.isdir(path):
        remove(path)


def touch(path: str) -> None:
    """Create an empty file, and its folder if need be."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    try:
        os.close(os.open(path, flags, 0o666))
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.close(os.open(path, flags, 0o666))


def changed_at(info: os.stat_result) -> int:
    """The ctime. On Windows that is only the time of creation, so there a later mtime stands in for it."""
    return max(info.st_ctime_ns, info.st_mtime_ns) if _ON_WINDOWS else info.st_ctime_ns


def stamp(path: str) -> Stamp:
    """It changes whenever the file is written, replaced or removed."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_ino, info.st_size, changed_at(info)


def age(path: str) -> float:
    """Seconds since a file was changed; infinite if it is not there."""
    try:
        return time.time() - os.lstat(path).st_mtime
    except OSError:
        return float("inf")


@contextmanager
def scratch_folder() -> Iterator[str]:
    """A temporary folder, where the request's environment wants such."""
    temp = next((folder for folder in fspaths.temp_dirs() if os.access(folder, os.W_OK)), fspaths.state_dir())
    os.makedirs(folder := os.path.join(temp, f"git-guard-{os.urandom(8).hex()}"), mode=0o700)
    try:
        yield folder
    finally:
        remove_tree(folder)
