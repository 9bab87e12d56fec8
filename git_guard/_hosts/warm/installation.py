"""The code that the warm process holds, and whether it is still that on disk."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from ..._base import fspaths
from .. import NAMES

# What many calls need and the rehearsal does not. The rest is imported by the call that wants it.
_MODULES = (
    *(f".._hosts.{name}" for name in (*NAMES, "jobs", "patches")),
    *(f".._effects.{name}" for name in ("git.discards", "git.refs", "copies", "find", "xargs", "further.scripts")),
    *(".._timeline.borrowing", ".._timeline.unpushed", ".._following.copies", ".._reach.neighbours"),
    *(".._losses.harmless", ".._losses.saving", ".._leaks.publishing", ".._leaks.history", ".._hosts.reading"),
    *(".._store.gitstate", ".._store.outcome", ".._operations.reaching"),
)

Stamps = dict[str, tuple[int, int] | None]


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_ino, info.st_ctime_ns


def _sources() -> Iterator[str]:
    for folder, _, names in os.walk(os.path.dirname(fspaths.launcher())):
        yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))


def load(stage: str) -> Stamps:
    """Import what hooks need, and stamp it. The stamps are taken first, so that no change can fall in between.

    Upgrading a library changes the folder that it is installed in.
    """
    libraries = (folder for folder in sys.path if os.path.isdir(os.path.join(folder, "tree_sitter")))
    around = {path: _stamp(path) for path in (sys.executable, fspaths.launcher(), *libraries)}
    stamps = {path: _stamp(path) for path in _sources()}
    from . import rehearsal

    rehearsal.perform(stage)
    for name in _MODULES:
        with suppress(ImportError):  # for the call that needs it to report
            import_module(name, "git_guard._hosts")
    held = {getattr(module, "__file__", None) for module in sys.modules.values()}
    return around | {path: stamp for path, stamp in stamps.items() if path in held}


def is_unchanged(stamps: Stamps) -> bool:
    return all(_stamp(path) == stamp for path, stamp in stamps.items())
