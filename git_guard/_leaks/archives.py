"""The credential files in an archive that is already on disk."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from lzma import LZMAError

from .._base import deadline
from .._secrets.names import is_credential_name
from .search import MAX_OTHER_BYTES, MAX_VISITS, Search, is_installed
from .secret import Secret

_TAR = (".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError)


def secrets_in(path: str, search: Search) -> Iterator[Secret]:
    """One that is damaged or encrypted has none, as far as can be said."""
    members = _in_zip if path.lower().endswith(".zip") else _in_tar if path.lower().endswith(_TAR) else None
    if members and os.path.isfile(path):
        with suppress(*_DAMAGED):
            for secret in filter(None, members(path, search)):
                yield Secret(f"{secret.origin.removeprefix('./')} in {search.name_of(path)}")


def _is_wanted(name: str) -> bool:
    return is_credential_name(name) and not any(map(is_installed, name.split("/")))


def _in_zip(path: str, search: Search) -> Iterator[Secret | None]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist()[:MAX_VISITS]:
            if _is_wanted(member.filename):
                yield search.in_content(member.filename, member.file_size, partial(archive.read, member), True)


def _in_tar(path: str, search: Search) -> Iterator[Secret | None]:
    with tarfile.open(path) as archive:
        for member in archive:
            deadline.check()
            if member.isfile() and _is_wanted(member.name) and (file := archive.extractfile(member)):
                yield search.in_content(member.name, member.size, file.read, True)
            if member.offset_data + member.size > MAX_OTHER_BYTES:
                return
