"""The `git cat-file` processes behind the readers. Within one request, the readers of a store take turns at one."""

import os
import re
from contextlib import suppress
from contextvars import ContextVar

from .. import _git
from .._base import fs
from .._git import Repo

# A request may visit every store on the machine.
_MAX_KEPT = 8


class CatFile:
    """One process. Git finds new objects and refs by itself, but never lets go of a pack that it has opened."""

    def __init__(self, store: Repo) -> None:
        self.store = store
        self.is_busy = False  # somebody has yet to read its answers
        self.is_shared = False
        self.has_ended = False
        self._setup = _setup_of(store)
        self._packs = self._packs_now()
        self._process = _git.start(store, "cat-file", "--batch-command", quiet=True)
        assert self._process.stdin and self._process.stdout
        self._questions, self.answers = self._process.stdin, self._process.stdout

    def ask(self, questions: list[str]) -> None:
        self.is_busy = True
        with suppress(BrokenPipeError):
            self._questions.write(os.fsencode("".join(questions)))
            self._questions.flush()

    def is_current(self) -> bool:
        """Would it answer as a new process does?"""
        seen, self._packs = self._packs, self._packs_now()
        return seen <= self._packs and self._setup == _setup_of(self.store) and self._process.poll() is None

    def _packs_now(self) -> set[tuple[str, int]]:
        found: set[tuple[str, int]] = set()
        for folder in (os.curdir, *self._setup[1]):
            with suppress(OSError), os.scandir(os.path.join(self.store.common_dir, "objects", folder, "pack")) as names:
                found.update((each.name, each.inode()) for each in names if each.name.endswith((".pack", ".idx")))
        return found

    def release(self) -> None:
        """A reader is done with it."""
        if self.is_busy or self.has_ended:
            return
        if self.is_shared:
            self._packs |= self._packs_now()
        else:
            self.end()

    def end(self) -> None:
        self.has_ended = True
        self._process.kill()
        with suppress(OSError):
            self._questions.close()
        self.answers.close()
        self._process.wait()


class Pool:
    """The processes of one request, the most recently taken last."""

    def __init__(self) -> None:
        self._kept: list[CatFile] = []
        self._is_open = os.name != "nt"  # there, a pack that git has open cannot be deleted

    def take(self, store: Repo) -> CatFile:
        if not self._is_open:
            return CatFile(store)
        process = self._reusable(store) or CatFile(store)
        process.is_shared = True
        self._kept = [each for each in self._kept if each is not process and not each.has_ended]
        self._kept.append(process)
        if len(self._kept) > _MAX_KEPT:
            _let_go(self._kept.pop(0))
        return process

    def _reusable(self, store: Repo) -> CatFile | None:
        for process in self._kept:
            if process.store == store and not (process.is_busy or process.has_ended):
                if process.is_current():
                    return process
                process.end()
        return None

    def close(self) -> None:
        self._is_open = False
        while self._kept:
            _let_go(self._kept.pop())


_pool: ContextVar[Pool | None] = ContextVar("pool", default=None)


def share() -> Pool:
    """From now on, readers in this context share their processes. The caller closes the pool."""
    pool = Pool()
    _pool.set(pool)
    return pool


def take(store: Repo) -> CatFile:
    """A process that sees the store as it is now, and has no answers waiting."""
    pool = _pool.get()
    return pool.take(store) if pool else CatFile(store)


def _let_go(process: CatFile) -> None:
    """One that is busy ends when its reader is done."""
    process.is_shared = False
    process.release()


def _setup_of(store: Repo) -> tuple[fs.Stamp, list[str]]:
    """What git reads only as it starts. A repository that is made again has a new config file."""
    return fs.stamp(os.path.join(store.common_dir, "config")), alternates(store)


def alternates(store: Repo) -> list[str]:
    """The object folders that a store borrows from."""
    with (
        suppress(FileNotFoundError, NotADirectoryError),
        open(os.path.join(store.common_dir, "objects", "info", "alternates"), "rb") as file,
    ):
        lines = os.fsdecode(file.read()).split("\n")[:-1]
        return [re.sub(r"\\(.)", lambda m: m[1].replace("n", "\n"), x[1:-1]) if x[:1] == '"' else x for x in lines]
    return []
