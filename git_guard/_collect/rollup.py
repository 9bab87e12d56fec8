"""Merging the small packs that saves leave. In the user's repository, git may have come to rely on any of them."""

import glob
import os
import time

from .._base import fs
from .._git import Repo
from .._store import locks, places
from .._store.objects import copied
from .._store.pack import pack_path
from .._store.packed import ids_in

_SMALL = 4 << 20
# In the git directory: the locks of git's own upkeep, and the indexes that name packs.
_GITS_LOCKS = (
    *("gc.pid", "objects/maintenance.lock"),
    *("objects/pack/multi-pack-index.lock", "objects/pack/multi-pack-index.d/*.lock"),
)
_GITS_INDEXES = ("objects/pack/multi-pack-index", "objects/pack/multi-pack-index.d/*.midx")
# Git lists the packs a moment before it takes the lock of a multi-pack index.
_MOMENT = 0.02


def roll_up(store: Repo, *options: str) -> None:
    """Every object is kept, reachable or not, since the user's commits may share it."""
    sizes = _mergeable(store)
    # A pack is rewritten only when the smaller ones add up to half its size, so no byte is rewritten often.
    names, total, chosen = sorted(sizes, key=sizes.__getitem__), 0, 0
    for position, name in enumerate(names):
        if total > 2 * _SMALL:
            break
        if sizes[name] <= 2 * total:
            chosen = position + 1
        total += sizes[name]
    if not chosen:
        return
    # If the time runs out, the largest is left to collection. Otherwise every later hook would try the same again.
    fs.remove(places.own(store, "packs", names[chosen - 1]))
    with copied(store, store, [oid for name in names[:chosen] for oid in ids_in(store, name)], *options) as merged:
        _remove(store, [name for name in names[:chosen] if name != merged])


def _left_to_git(store: Repo, names: list[str]) -> set[str]:
    """A pack that a multi-pack index names must never go, nor any while git may be writing one."""
    folder = glob.escape(store.common_dir)
    if any(glob.glob(os.path.join(folder, pattern)) for pattern in _GITS_LOCKS):
        return set(names)
    try:
        heads = [_head(path) for pattern in _GITS_INDEXES for path in glob.glob(os.path.join(folder, pattern))]
    except OSError:
        return set(names)
    return {name for name in names if any(name.encode() in head for head in heads)}


def _head(index: str) -> bytes:
    """The header ends with the number of packs, and their names follow a short table of contents."""
    with open(index, "rb") as file:
        return file.read(1024 + 256 * int.from_bytes(file.read(12)[8:], "big"))


def _mergeable(store: Repo) -> dict[str, int]:
    """Our packs, with their sizes. Those that are gone or better left to git stop being ours."""
    names = fs.listing(places.own(store, "packs"))
    sizes, left_to_git = {}, _left_to_git(store, names)
    for name in names:
        base, marker = pack_path(store, name), places.own(store, "packs", name)
        if os.path.exists(base + ".keep") or abs(fs.age(marker)) < 0.05:
            continue
        size = os.path.getsize(base + ".pack") if os.path.exists(base + ".idx") else None
        if size is None or size > _SMALL or name in left_to_git:
            fs.remove(marker)
        else:
            sizes[name] = size
    return sizes


def _remove(store: Repo, names: list[str]) -> None:
    """They are hidden first, and shown again if git has started on the packs meanwhile."""
    with locks.scratch(store) as folder:
        hidden = []
        try:
            for name in names:
                os.rename(pack_path(store, name + ".idx"), os.path.join(folder, name))
                hidden.append(name)
            time.sleep(0 if places.is_private(store) else _MOMENT)
        finally:
            wanted = _left_to_git(store, hidden)
            for name in hidden:
                if name in wanted and os.path.exists(pack_path(store, name + ".pack")):
                    os.rename(os.path.join(folder, name), pack_path(store, name + ".idx"))
                else:
                    fs.remove(pack_path(store, name + ".pack"))
                    fs.remove(pack_path(store, name + ".rev"))
                fs.remove(places.own(store, "packs", name))
