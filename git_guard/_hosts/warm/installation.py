"""The code that the warm process holds, and whether it is still that on disk."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module

from ..._base import fs, fspaths
from .. import NAMES

# What many calls need and the rehearsal does not. The rest is imported by the call that wants it.
_MODULES = (
    *(f".._hosts.{name}" for name in (*NAMES, "jobs", "patches")),
    *(f".._effects.{name}" for name in ("git.discards", "git.refs", "copies", "find", "xargs", "further.scripts")),
    *(".._timeline.borrowing", ".._timeline.unpushed", ".._following.copies", ".._reach.neighbours"),
    *(".._losses.harmless", ".._losses.saving", ".._leaks.publishing", ".._leaks.history", ".._hosts.reading"),
    *(".._store.gitstate", ".._store.outcome", ".._operations.reaching", "concurrent.futures.thread"),
    "isal.isal_zlib",
)


def _sources() -> Iterator[str]:
    for folder, _, names in os.walk(os.path.dirname(fspaths.launcher())):
        yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))


class Installation:
    def __init__(self, stage: str) -> None:
        """Import what hooks need, and stamp it. The stamps are taken first, so that no change can fall in between.

        Upgrading a library changes the folder that it is installed in.
        """
        libraries = [folder for folder in sys.path if os.path.isdir(os.path.join(folder, "tree_sitter"))]
        self._is_among_libraries = os.path.dirname(os.path.dirname(fspaths.launcher())) in libraries
        self._around = {path: fs.stamp(path) for path in (sys.executable, fspaths.launcher(), *libraries)}
        self._held = dict(self._around)
        self._sources = {path: fs.stamp(path) for path in _sources()}
        from . import rehearsal

        rehearsal.perform(stage)
        for name in _MODULES:
            with suppress(ImportError):  # for the call that needs it to report
                import_module(name, "git_guard._hosts")
        self.note_imports()

    def note_imports(self) -> None:
        """A call may have imported more, which is held from now on."""
        files = {getattr(module, "__file__", None) for module in sys.modules.values()}
        self._held |= {path: stamp for path, stamp in self._sources.items() if path in files}

    def is_unchanged(self) -> bool:
        return _still_have(self._held)

    def is_not_upgraded(self) -> bool:
        """What a call waits for. An installer changes the libraries' folder, but a checkout is edited file by file."""
        return _still_have(self._around if self._is_among_libraries else self._held)


def _still_have(stamps: Mapping[str, object]) -> bool:
    return all(fs.stamp(path) == stamp for path, stamp in stamps.items())
