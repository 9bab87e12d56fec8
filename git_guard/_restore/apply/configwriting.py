"""Putting back keys of the repository's config. Git edits a copy, which then replaces the file in one step."""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress

from ... import _git
from ..._base import fs
from ..._base.errors import GuardError, cause
from ..._base.text import some
from ..._git import Repo
from ..._store import configkeys, locks
from ..._store.configkeys import Values
from ..plan import Left

_DRAFT = ".git-guard"
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def is_locked(repo: Repo) -> str:
    """The lock that another program holds on the config, if there is one."""
    path = os.path.realpath(configkeys.path_of(repo))
    return path + ".lock" if os.path.lexists(path + ".lock") and not _is_left_by_us(path) else ""


def _is_left_by_us(path: str) -> bool:
    """Our lock is another name for our draft. By this the next run knows one that a kill has left."""
    with suppress(OSError):
        return os.path.samefile(path + ".lock", path + _DRAFT)
    return False


def write(repo: Repo, wanted: Mapping[str, Values | None], private: Repo) -> list[Left]:
    """All keys are written, or none is. Returns what to say in that case."""
    path = os.path.realpath(configkeys.path_of(repo))
    try:
        with locks.held(private, "config"):
            if _is_left_by_us(path):
                fs.remove(path + ".lock")
            _replace(repo, path, wanted)
    except (GuardError, OSError) as error:
        why = f"{some(list(wanted), 10)} is not put back, because the config could not be written: {cause(error)}"
        return [Left(why, can_retry=True, is_fault=True)]
    return []


def _content(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read()
    return b""


def _install(draft: str, path: str, original: bytes) -> None:
    """As in git, the lock has the new content and becomes the file, so that no kill leaves it behind afterwards."""
    lock = path + ".lock"
    try:
        os.link(draft, lock)
    except FileExistsError:
        raise
    except OSError:  # the file system has no hard links
        os.close(os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL))
        os.replace(draft, lock)
    try:
        if _content(path) != original:
            raise GuardError("another program has just changed it")
        os.replace(lock, path)
    except BaseException:
        fs.remove(lock)
        raise
    fs.sync_folder(os.path.dirname(path))


def _replace(repo: Repo, path: str, wanted: Mapping[str, Values | None]) -> None:
    draft, was = path + _DRAFT, os.stat(path) if os.path.exists(path) else None
    original = _content(path)
    now = configkeys.by_key(configkeys.entries(repo, path))
    changing = {key: values for key, values in wanted.items() if values != now.get(key)}
    if not changing:
        return
    try:
        fs.remove(draft + ".lock")
        fs.write_whole(draft, original)
        editor = _Editor(repo, draft)
        for key, values in changing.items():
            editor.set(key, now.get(key, ()), values or ())
        fs.write_whole(draft, editor.text(), sync=True)
        expected = {key: values for key, values in (now | changing).items() if values}
        if configkeys.by_key(configkeys.entries(repo, draft)) != expected:
            raise GuardError("git did not write the keys as they were")
        if was:
            _copy_access(was, draft)
        _install(draft, path, original)
    finally:
        fs.remove(draft)


def _copy_access(was: os.stat_result, path: str) -> None:
    for owner in (was.st_uid, -1):
        with suppress(OSError, AttributeError):  # only root may give a file away, and Windows has no owners
            os.chown(path, owner, was.st_gid)
            break
    os.chmod(path, stat.S_IMODE(was.st_mode))


class _Editor:
    """Git cannot write a key without a value, and loses a carriage return. It is given a stand-in for those."""

    def __init__(self, repo: Repo, path: str) -> None:
        self.repo, self.path, self.original = repo, path, _content(path)
        self.stand_ins: dict[str, str | None] = {}

    def set(self, key: str, now: Values, wanted: Values) -> None:
        """As far as the order allows, the values that stay keep their lines and the comments on them."""
        staying = tuple(value for value in now if value in wanted)
        name = self._spelled(key)
        if not wanted:
            self._run("--unset-all", "--", key)
            return
        if staying and staying == wanted[: len(staying)] and None not in now:
            for value in dict.fromkeys(value for value in now if value not in wanted):
                self._run("--fixed-value", "--unset-all", "--", key, value or "")
            missing = wanted[len(staying) :]
        else:
            self._run("--replace-all", "--", name, self._given(wanted[0]))
            missing = wanted[1:]
        for value in missing:
            self._run("--add", "--", name, self._given(value))

    def text(self) -> bytes:
        text = _content(self.path)
        for stand_in, value in self.stand_ins.items():
            spelled = "" if value is None else f' = "{value.translate(_ESCAPES)}"'
            text = text.replace(f" = {stand_in}".encode(), os.fsencode(spelled))
        return text

    def _run(self, *args: str) -> None:
        _git.git(self.repo, "config", "--file", self.path, *args)

    def _given(self, value: str | None) -> str:
        if value is not None and "\r" not in value:
            return value
        stand_in = os.urandom(16).hex()
        self.stand_ins[stand_in] = value
        return stand_in

    def _spelled(self, key: str) -> str:
        """Git lists a name in lower case, and writes it as it is given."""
        section, _, name = key.rpartition(".")
        found = re.search(rb"(?im)^[ \t]*(%s)[ \t]*(=|$)" % name.encode(), self.original)
        return f"{section}.{found[1].decode()}" if found else key
