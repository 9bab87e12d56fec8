"""Small files written whole or not at all."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import fspaths

BINARY = getattr(os, "O_BINARY", 0)
_READ_ONLY_STAYS = os.name == "nt"  # such a file cannot be deleted there, and git's packs are read-only

Stamp = tuple[int, int, int] | None


def sync_folder(folder: str) -> None:
    """Make the folder's entries durable, where the platform can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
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
                os.fsync(file.fileno())
        os.replace(draft, path)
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


def is_real_folder(path: str) -> bool:
    """A folder, and not a symlink to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def unlink(path: str) -> None:
    """`os.unlink`, for a read-only file too."""
    try:
        os.unlink(path)
    except PermissionError:
        if not _READ_ONLY_STAYS or os.path.islink(path):
            raise
        os.chmod(path, 0o666)
        os.unlink(path)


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
    if _READ_ONLY_STAYS and not os.path.isdir(path):
        remove(path)


def touch(path: str) -> None:
    """Create an empty file, and its folder if need be."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    try:
        os.close(os.open(path, flags, 0o666))
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.close(os.open(path, flags, 0o666))


def stamp(path: str) -> Stamp:
    """It changes whenever the file is written, replaced or removed."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_ino, info.st_size, info.st_ctime_ns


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
