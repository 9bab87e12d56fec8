"""Looking for credentials in files and folders, within the limits of one call."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress

from .. import _git
from .._base import fs, fspaths
from .._base.errors import GuardError
from .._effects.line import Line
from .._secrets import contents
from .._secrets.decoding import text_of
from .._secrets.names import is_credential_name
from .._shell import globs
from .._store import privacy
from .._store.pack import object_id
from .secret import Secret

# Past these, a file with a credential's name counts as having one, and any other passes.
MAX_FILES = 5_000
MAX_CREDENTIAL_BYTES = 2 << 20
MAX_OTHER_BYTES = 32 << 20
MAX_VISITS = 50_000  # in the folders that are sent

_OF_TESTS = r"(?i)(?:^|/)[\w-]*(?:test|spec|fixture|example)[\w-]*/"


class Search:
    def __init__(self, line: Line) -> None:
        self.line = line
        self.files_left = MAX_FILES
        self.credential_bytes_left = MAX_CREDENTIAL_BYTES
        self.other_bytes_left = MAX_OTHER_BYTES
        self._walk = globs.Walk(MAX_VISITS)
        self._found: dict[tuple[str, bool], Secret | None] = {}

    def name_of(self, path: str) -> str:
        return fspaths.tilde(fspaths.relative(path, self.line.workspace.root))

    def is_private(self, path: str) -> bool:
        """Does it have a credential's name, or is it listed in guard.private?"""
        workspace = self.line.workspace
        if workspace.settings.private and fspaths.within(path, workspace.root):
            return privacy.is_credential(fspaths.relative(path, workspace.root), workspace.settings.private)
        return is_credential_name(path)

    def in_file(self, path: str, is_outgoing: bool) -> Secret | None:
        """A file that is only read is searched if it has a credential's name, and one that leaves in any case."""
        if (path, is_outgoing) not in self._found:
            self._found[path, is_outgoing] = self._in_file(os.path.normpath(path), fspaths.real(path), is_outgoing)
        return self._found[path, is_outgoing]

    def _in_file(self, spelled: str, real: str, is_outgoing: bool) -> Secret | None:
        is_named = self.is_private if is_outgoing else is_credential_name
        name = next(filter(is_named, (real, spelled)), None)
        if name is None and not is_outgoing:
            return None
        try:
            info = os.stat(real)
        except PermissionError:  # sudo may read it
            return Secret(self.name_of(name), real) if name else None
        except OSError:
            return None
        if name and stat.S_ISFIFO(info.st_mode):  # as password managers serve one
            return Secret(self.name_of(name), real)
        if not stat.S_ISREG(info.st_mode):
            return None
        return self.in_content(name or real, info.st_size, lambda: _read(real, info.st_size), bool(name), real)

    def at_real_path(self, path: str) -> Secret | None:
        """For a file that leaves, and that git has listed. Of a symlink, git takes only where it leads."""
        with suppress(OSError):
            if stat.S_ISREG((info := fs.lstat(path)).st_mode):
                return self.in_content(
                    path, info.st_size, lambda: _read(path, info.st_size), self.is_private(path), path
                )
        return None

    def in_content(
        self, name: str, size: int, read: Callable[[], bytes], is_named: bool, path: str = ""
    ) -> Secret | None:
        unsearched = Secret(self.name_of(name), path) if is_named else None
        if not size:
            return None
        if not self._take(size, is_named):
            return unsearched
        try:
            data = read()
        except (OSError, GuardError):
            return unsearched
        values = contents.secrets_of(name, data) if is_named else contents.tokens_of(data)
        return Secret(self.name_of(name), path, text_of(data), tuple(values)) if values else None

    def _take(self, size: int, is_named: bool) -> bool:
        if not self.files_left or size > (self.credential_bytes_left if is_named else self.other_bytes_left):
            return False
        self.files_left -= 1
        if is_named:
            self.credential_bytes_left -= size
        else:
            self.other_bytes_left -= size
        return True

    def in_folder(self, top: str, is_left_out: Callable[[str], bool]) -> Iterator[Secret]:
        """The credential files below it, the nearest first. `is_left_out` is given each one's path in the folder."""
        pending = [] if is_installed(os.path.basename(top.rstrip("/"))) else [top]
        with suppress(globs.TooWide):
            for folder in pending:  # grows as it goes
                is_linked = folder == top and not fspaths.is_direct(os.path.normpath(top))
                for entry in self._walk.entries(folder):
                    if fs.is_folder_entry(entry):
                        if not (is_installed(entry.name) or entry.path.endswith(".git/objects")):
                            pending.append(entry.path)
                    elif is_linked or self.is_private(entry.path):
                        name = os.path.relpath(entry.path, top)
                        if not is_left_out(name) and (secret := self._in_credential_file(entry.path)):
                            yield secret

    def _in_credential_file(self, path: str) -> Secret | None:
        """The keys that a project has committed for its tests are as public as it is."""
        secret = self.in_file(path, is_outgoing=self.is_private(os.path.normpath(path)))
        return None if secret and re.search(_OF_TESTS, secret.origin) and self.is_committed(secret.path) else secret

    def is_committed(self, path: str) -> bool:
        """Does HEAD have the file as it is? Then everyone with a clone has seen it."""
        with suppress(GuardError, OSError):
            repo = self.line.repos.at(os.path.dirname(path)) if os.path.isfile(path) else None
            oid = repo and _git.resolve(repo, "HEAD:" + fspaths.relative(path, repo.root))
            if repo and oid and (size := os.path.getsize(path)) <= MAX_OTHER_BYTES:
                data = _read(path, size)
                versions = (data, data.replace(b"\r\n", b"\n"))
                return any(object_id(repo.object_format, "blob", each) == oid for each in versions)
        return False


def _read(path: str, size: int) -> bytes:
    with open(path, "rb") as file:
        return file.read(size)


def is_installed(folder: str) -> bool:
    """Packages bring keys for their own tests."""
    return folder in ("node_modules", "site-packages")
