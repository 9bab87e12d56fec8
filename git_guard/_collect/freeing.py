"""What goes so that new files fit. A large file takes its room from other large files, as long as those have any."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate

from .._git import Repo
from .._store import places, singles, usage
from .._store.catalog import Catalog
from .._store.room import for_large, kept_back
from .._store.versions import LARGE
from .._workspace import Workspace
from . import collect, machine, upkeep
from .collect import Limits


def free(workspace: Workspace, private: Repo, sizes: list[int]) -> None:
    """`sizes` are in ascending order."""
    settings = workspace.settings
    small, large = [size for size in sizes if size <= LARGE], [size for size in sizes if size > LARGE]
    if large:
        here = singles.total(singles.around(private, workspace.repo))
        large = _share_out(large, for_large(settings.max_store) - here, lambda: [Catalog(workspace)])
    if large and usage.of_machine() + sum(large) > for_large(settings.max_total):
        everywhere = sum(singles.total(singles.around(each)) for each in places.every_store())
        large = _share_out(large, for_large(settings.max_total) - everywhere, machine.in_order)

    size = _to_keep(settings.max_store, [*small, *large])
    if 0 <= size < usage.estimate(private):
        with Catalog(workspace) as catalog:
            collect.collect(catalog, Limits(size=size, for_a_save=True))
    total = _to_keep(settings.max_total, [*small, *large])
    if 0 <= total < usage.of_machine():
        for catalog in machine.in_order():
            if (share := machine.share_of(catalog, total)) < machine.used(catalog):
                with catalog:
                    collect.collect(catalog, Limits(size=share))


def in_background(workspace: Workspace, sizes: Sequence[int]) -> None:
    size = _to_keep(workspace.settings.max_store, sizes)
    if size >= 0:
        upkeep.collect_in_background(workspace.root, f"--max-store={int(size * (1 - collect.SLACK))}")


def _to_keep(most: int, sizes: Sequence[int]) -> int:
    return most - kept_back(most) - sum(sizes)


def _share_out(sizes: list[int], room: int, among: Callable[[], list[Catalog]]) -> list[int]:
    """Let go of other large files, for as many of these as can be made to fit in their share. Returns those."""
    if sum(sizes) <= room:
        return sizes
    spare = {}
    for catalog in among():
        with catalog:
            spare[catalog] = collect.spare_large(catalog)
    most = room + sum(map(singles.total, spare.values()))
    fitting = sizes[: bisect_right(list(accumulate(sizes)), most)]
    for catalog, versions in spare.items():
        going = set()
        for version in versions:
            if fitting and sum(fitting) > room:
                going.add(version.oid)
                room += version.pack.st_size
        if going:
            with catalog:
                collect.let_go(catalog, going)
    return fitting
