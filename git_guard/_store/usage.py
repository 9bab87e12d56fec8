"""How much the guard keeps for one repository, in both its stores, without measuring.

Saves add to a running figure, so that none has to measure. Collection measures, and corrects it.
"""

import os
from contextlib import suppress

from .._base import fs
from .._git import Repo
from . import places
from .pack import pack_path


def estimate(private: Repo) -> int:
    with suppress(OSError, ValueError), open(places.own(private, "usage"), "rb") as file:
        return int(file.read())
    return 0


def record(private: Repo, size: int) -> None:
    with suppress(OSError):
        fs.write_in_place(places.own(private, "usage"), b"%020d" % size)


def add(private: Repo, size: int) -> None:
    record(private, estimate(private) + size)


def add_pack(private: Repo, store: Repo, name: str) -> None:
    """Count what `copied` put in a store. The name is empty if that was nothing."""
    add(private, os.path.getsize(pack_path(store, name + ".pack")) if name else 0)


def of_machine() -> int:
    return sum(map(estimate, places.every_store()))
