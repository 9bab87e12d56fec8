"""Measuring what the guard keeps for one repository. What its stores and timelines share counts once."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from .. import _git
from .._base import fs
from .._git import Repo
from . import lfs, places, singles
from .chain import Chain, every_chain
from .layout import CHECKPOINTS, HISTORY, OUR_REFS, TRANSACTIONS
from .pack import pack_path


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
    large = [single for store in filter(places.is_private, stores) for single in singles.in_timelines(store)]
    repeated = sum(single.pack.st_size for single in large) - singles.total(large)
    counted = {single.identity for single in large if (timelines or {}).get(single.store) != 0}
    size = max(total - repeated, 0)
    for store in stores:
        shared = [single.oid for single in singles.in_store(store) if single.identity in counted] if counted else []
        size += measure(store, without, has_timeline=bool(total), but=shared)
    return size


def measure(
    store: Repo, without: frozenset[str] = frozenset(), has_timeline: bool = False, but: Iterable[str] = ()
) -> int:
    """The bytes on disk that only our refs keep, leaving out the refs named in `without`, and the blobs in `but`."""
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
    size = int(_git.lines(store, *query, stdin=[*tips, *(f"^{oid}" for oid in but)])[0])
    return size + (sum(lfs.held_by(store).values()) if has_copies else 0)
