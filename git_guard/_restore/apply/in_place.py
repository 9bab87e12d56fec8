"""Writing into the file that is there, so that its other names and its owner stay.

That cannot be done in one step. So the whole content is first put in the private store, with a note, and the file
is emptied and filled from there. After a kill it has a start of that content, by which it is known and finished.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO

from ..._base import fs, fspaths
from ..._base.errors import GuardError
from ..._git import Repo
from ..._store import locks, places
from ..._store.pack import CHUNK
from .placing import create_file

_FOLDER = "in-place"
_OPEN = os.O_RDWR | getattr(os, "O_NOFOLLOW", 0) | fs.BINARY


def write(path: str, chunks: Iterable[bytes], private: Repo) -> None:
    with locks.held(private, _FOLDER), open(os.open(path, _OPEN), "r+b") as file:
        draft = os.path.join(places.own_folder(private, _FOLDER), os.urandom(8).hex())
        try:
            create_file(draft, chunks)
            fs.write_json(draft + ".json", {"path": path, "inode": os.fstat(file.fileno()).st_ino}, sync=True)
        except BaseException:
            fs.remove(draft)
            raise
        try:
            file.truncate(0)
            with open(draft, "rb") as content:
                shutil.copyfileobj(content, file, CHUNK)
            file.close()
        except OSError as error:
            with suppress(OSError):
                file.close()
            raise GuardError(f"writing it failed, and it is half written: {error.strerror}") from None
        fs.remove(draft + ".json")
        fs.remove(draft)


def has_unfinished(private: Repo) -> bool:
    return bool(fs.listing(places.own(private, _FOLDER)))


def finish(private: Repo) -> list[str]:
    """A file that has been changed since stays as it is. Returns a line on each of the others."""
    folder, said = places.own(private, _FOLDER), []
    with locks.held(private, _FOLDER):
        for name in {name.partition(".")[0] for name in fs.listing(folder)}:
            draft = os.path.join(folder, name)
            note = fs.read_json(draft + ".json")
            path = note.get("path", "")
            try:
                if _fill(path, note.get("inode", 0), draft):
                    said.append(f"{fspaths.tilde(path)} was left half written by an earlier run, and is now finished")
            except OSError as error:
                said.append(f"{fspaths.tilde(path)} was left half written by an earlier run: {error.strerror}")
                continue
            fs.remove(draft + ".json")
            fs.remove(draft)
    return said


def _fill(path: str, inode: int, draft: str) -> bool:
    if not (os.path.lexists(path) and fs.lstat(path).st_ino == inode and os.path.exists(draft)):
        return False
    with open(draft, "rb") as content, open(os.open(path, _OPEN), "r+b") as file:
        if not _is_start_of(file, content):
            return False
        shutil.copyfileobj(content, file, CHUNK)
    return True


def _is_start_of(file: BinaryIO, content: BinaryIO) -> bool:
    """If it is, both have been read as far as the end of `file`."""
    while chunk := file.read(CHUNK):
        if content.read(len(chunk)) != chunk:
            return False
    return True
