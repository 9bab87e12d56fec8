"""Clearing what crashes leave behind. Only files that the guard made are touched."""

import os

from .. import _git
from .._base import fs
from .._following import copies, prompts, tidings
from .._git import Repo
from .._store import auditlog, locks, marks, places
from .._store.chain import every_chain
from .._store.layout import OUR_REFS
from .._store.pack import is_kept_by_us, pack_path
from .._workspace.settings import DAY

# While others are writing, age is the only sign that a file is abandoned.
ABANDONED = 3600
_TOMBSTONES = 30 * DAY
_AGEING: tuple[marks.Mark, ...] = ("purged", "dropped")
_PROMPTS = 30 * DAY


def abandoned(store: Repo) -> int:
    """Remove temporary files and half-installed packs, and return how many there were."""
    removed = 0
    with locks.idle(store) as idle:

        def stale(folder: str) -> list[str]:
            paths = (os.path.join(folder, name) for name in fs.listing(folder))
            return [path for path in paths if idle or fs.age(path) > ABANDONED]

        for folder in stale(places.own(store, "tmp")):
            fs.remove_tree(folder)
            removed += 1
        for marker in stale(places.own(store, "packs")):
            base = pack_path(store, os.path.basename(marker))
            if is_kept_by_us(base + ".keep") or places.is_private(store) or not os.path.exists(base + ".idx"):
                removed += fs.remove(base + ".keep")
            if not os.path.exists(base + ".idx"):  # git cannot see this pack, so nothing depends on it
                removed += fs.remove(base + ".pack")
                fs.remove(marker)

    leftovers = [(os.path.join(store.common_dir, prefix), ".lock") for prefix in OUR_REFS]
    leftovers += [(places.own(store, name), ".tmp") for name in ("", "outcome", "purged", "dropped", "moved")]
    if places.is_private(store):  # there, what git itself abandons is ours too
        leftovers += [(store.git_dir, ".tmp"), (os.path.join(store.git_dir, "objects", "info"), ".tmp")]
        names = fs.listing(pack_path(store, ""))
        leftovers += [(pack_path(store, ""), name) for name in names if name.startswith(("tmp_", ".tmp-"))]
    for folder, ending in leftovers:
        for path in (os.path.join(folder, name) for name in fs.listing(folder) if name.endswith(ending)):
            removed += fs.age(path) > ABANDONED and fs.remove(path)
    return removed


def abandoned_timelines(private: Repo) -> int:
    """Those that were never finished or were being removed, and what is abandoned in the others."""
    folder, removed = os.path.join(private.git_dir, "timelines"), 0
    for path in (os.path.join(folder, name) for name in fs.listing(folder)):
        if path.endswith(".gone") or (path.endswith(".tmp") and fs.age(path) > ABANDONED):
            fs.remove_tree(path)
            removed += 1
    copies.sweep(private)
    return removed + sum(abandoned(chain.store) for chain in every_chain(private))


def old_prompts() -> None:
    """With them go the news for sessions that never came back, and the copies of configs that git could not parse."""
    for folder in (prompts.folder(), tidings.folder(), places.broken_configs()):
        for path in (os.path.join(folder, name) for name in fs.listing(folder)):
            if fs.age(path) > _PROMPTS:
                fs.remove(path)


def old_marks(private: Repo) -> None:
    """`log` shows a purged transaction for a month. The audit log remembers it for good."""
    for mark in _AGEING:
        for txid in marks.marked(private, mark):
            if fs.age(marks.path(private, mark, txid)) > _TOMBSTONES:
                marks.clear(private, mark, txid)
    fs.remove_tree(places.own(private, "latest"))  # the memos of releases before the timeline


def remove_if_spent(private: Repo, retention: float) -> None:
    """Remove a store whose folder is gone, once it holds nothing and its audit log has aged too."""
    spent = not os.path.lexists(places.folder_of(private)) and not (_git.refs(private) or every_chain(private))
    if spent and min(map(fs.age, (auditlog.path(private), os.path.join(private.git_dir, "HEAD")))) > retention:
        fs.remove_tree(private.git_dir)


def folder_size(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                total += fs.lstat(os.path.join(parent, name)).st_size
            except OSError:
                continue
    return total
