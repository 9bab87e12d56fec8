"""How much more may be stored: by guard.maxStore, by guard.maxTotal, and by the free space on the disk.

Large files share at most three quarters of either setting, and the last sixteenth is for slight ones.
"""

from collections.abc import Iterable
from functools import cached_property

from .._base import fs
from .._base.text import size
from .._git import Repo
from .._workspace import Workspace
from . import places, singles, usage
from .versions import LARGE

SLIGHT = 1 << 16
# What is left free on a disk: this much, or a tenth of a small one.
_MARGIN = 1 << 30
# For so many seconds, no room is made again for what did not fit.
PATIENCE = 60
_IN_VAIN = "no-room"


def for_large(most: int) -> int:
    return most * 3 // 4


def kept_back(most: int, sizes: Iterable[int]) -> int:
    """How much of a limit these files have to leave free."""
    return most // 16 if max(sizes, default=0) > SLIGHT else 0


class Room:
    """Files are offered to it smallest first."""

    def __init__(self, workspace: Workspace, private: Repo) -> None:
        self.workspace, self.private, self.settings = workspace, private, workspace.settings
        self.used = usage.estimate(private)
        self.taken = self.taken_by_large = 0
        self.reason = ""  # why the first was refused

    @property
    def free(self) -> int:
        """For what is not offered file by file."""
        settings = self.settings
        return max(min(settings.max_store - self.used, settings.max_total - self._used_by_all, self._on_disk), 0)

    def has(self, total: int) -> bool:
        """Is so much `free`? A little is told without measuring."""
        return total <= (self.settings.max_store - self.used if total <= SLIGHT else self.free)

    def take(self, wanted: int) -> bool:
        """Count a file, if it fits."""
        if refusal := self.refusal(wanted):
            self.reason = self.reason or f"{refusal}; see `git guard status`"
            return False
        self.taken += wanted
        self.taken_by_large += wanted if wanted > LARGE else 0
        return True

    def refused(self, sizes: Iterable[int]) -> list[int]:
        """Offer all of these, and return those that do not fit."""
        return [each for each in sorted(sizes) if not self.take(each)]

    def is_worth_making(self, sizes: Iterable[int]) -> bool:
        """Is room lacking for some of these, and has making it not just been tried in vain?"""
        refused, note = self.refused(sizes), places.own(self.private, _IN_VAIN)
        return bool(refused) and not (abs(fs.age(note)) < PATIENCE and fs.read_json(note).get("sizes") == refused)

    def note_if_lacking(self, sizes: Iterable[int]) -> None:
        if refused := self.refused(sizes):
            fs.write_json(places.own(self.private, _IN_VAIN), {"sizes": refused})

    def refusal(self, wanted: int) -> str:
        """Why a file would not fit. So little as most calls store is not held against other stores and the disk."""
        settings, total = self.settings, self.taken + wanted
        limits = [("guard.maxStore", settings.max_store, self.used)]
        if total > SLIGHT:
            limits.append(("guard.maxTotal", settings.max_total, self._used_by_all))
        for name, most, used in limits:
            if total > (free := most - kept_back(most, [wanted]) - used):
                return f"there is room for {size(max(free, 0))} under {name} ({size(most)})"
            if wanted > LARGE and self._large(name, used + total) + self.taken_by_large + wanted > for_large(most):
                return f"large files may take only three quarters of {name} ({size(most)})"
        if total > SLIGHT and total > self._on_disk:
            return "the disk is nearly full"
        return ""

    def _large(self, limit: str, in_all: int) -> int:
        """The other stores are not searched while even all that they have would fit."""
        may_matter = limit == "guard.maxTotal" and in_all > for_large(self.settings.max_total)
        return self._large_here + (self._large_elsewhere if may_matter else 0)

    @cached_property
    def _large_here(self) -> int:
        return singles.total(singles.around(self.private, self.workspace.repo))

    @cached_property
    def _large_elsewhere(self) -> int:
        return sum(singles.total(singles.around(each)) for each in places.every_store() if each != self.private)

    @cached_property
    def _used_by_all(self) -> int:
        return self.used + sum(usage.estimate(each) for each in places.every_store() if each != self.private)

    @cached_property
    def _on_disk(self) -> int:
        """Inside the margin, a little of what is left may still be taken."""
        from shutil import disk_usage

        disks = (disk_usage(store.common_dir) for store in (self.private, self.workspace.repo) if store)
        return min(max(disk.free - min(_MARGIN, disk.total // 10), disk.free // 64) for disk in disks)
