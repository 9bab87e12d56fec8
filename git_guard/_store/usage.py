"""How much the guard keeps for one repository, in both its stores.

Saves add to a running figure, so that none has to measure. Collection measures, and corrects it.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from .. import _git
from .._base import fs
from .._git import Repo
from . import lfs, places
from .chain import Chain, every_chain
from .layout import CHECKPOINTS, HISTORY, OUR_REFS, TRANSACTIONS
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


def of_timeline(chain: Chain) -> int:
    total = 0
    for name in fs.listing(pack_path(chain.store, "")):
        with suppress(OSError):
            total += os.path.getsize(pack_path(chain.store, name)) if name.endswith(".pack") else 0
    return total


def measure_all(
    stores: Sequence[Repo], without: frozenset[str] = frozenset(), timelines: Mapping[Repo, int] | None = None
) -> int:
    """With their timelines. Those that have a size in `timelines` count as that."""
    sizes = {chain.store: of_timeline(chain) for s in filter(places.is_private, stores) for chain in every_chain(s)}
    total = sum({**sizes, **(timelines or {})}.values())
    return total + sum(measure(store, without, has_timeline=bool(total)) for store in stores)


def measure(store: Repo, without: frozenset[str] = frozenset(), has_timeline: bool = False) -> int:
    """The bytes on disk that only our refs keep, leaving out the refs named in `without`."""
    prefixes = OUR_REFS if places.is_private(store) else (TRANSACTIONS,)
    names = _git.lines(store, "rev-parse", "--symbolic", *(f"--glob={prefix}" for prefix in prefixes))
    tips = [name for name in names if name not in without]
    if not (has_timeline or any(name.startswith(CHECKPOINTS) for name in tips)):  # history goes with the last of these
        tips = [name for name in tips if not name.startswith(HISTORY)]
    if not tips:
        return 0
    theirs = () if places.is_private(store) else ("--not", "--branches", "--tags", "--remotes")
    query = ("rev-list", "--objects", "--disk-usage", "--missing=allow-any", "--ignore-missing", "--stdin", *theirs)
    has_copies = any(name.startswith(HISTORY) for name in tips)
    return int(_git.lines(store, *query, stdin=tips)[0]) + (sum(lfs.held_by(store).values()) if has_copies else 0)
