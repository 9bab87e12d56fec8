"""Taking changes to files back out of a draft, around what has been done to them since."""

from collections.abc import Callable, Mapping

from ..._store.snapshots import Changes
from ..._store.versions import Version, is_built_over, is_gap, same
from ..merging import Favour, Sides
from .draft import Draft

Arrivals = Callable[[], list[str]]


def take_back(draft: Draft, changes: Changes[Version], arrivals: Arrivals) -> None:
    sides = {path: (old, new, draft.file(path)) for path, (old, new) in changes.items()}
    _made_and_renamed(draft, sides, arrivals)
    troubled = []
    for path, (old, new, now) in sides.items():
        if is_gap(now):
            draft.clash("file", path)
            draft.leave(path, now, is_harmless=old is None)
            if is_built_over(old, now):
                draft.block(path)
        elif same(now, new) or (now is None and old and new and old.is_folder != new.is_folder):
            draft.files[path] = old
        elif all(side is None or side.is_folder for side in (old, new, now)):
            if old is None:
                draft.files[path] = None
        elif not same(now, old):
            troubled.append(path)
    merged, conflicts = merge(draft, sides, troubled, arrivals, draft.file, draft.favour)
    for path in sorted(conflicts.intersection(troubled) or conflicts.intersection(sides)):
        if draft.clash("file", path):
            draft.files[path] = sides[path][0]
    draft.files |= merged


def merge(
    draft: Draft,
    sides: Mapping[str, Sides],
    troubled: list[str],
    arrivals: Arrivals,
    now: Callable[[str], Version | None],
    favour: Favour | None = None,
) -> tuple[dict[str, Version | None], set[str]]:
    """Merge the paths that have changed since, with any that they may have been renamed from or to."""
    involved = {path: sides[path] for path in troubled}
    if any(None in each for each in involved.values()):
        involved |= {path: each for path, each in sides.items() if None in each[:2]}
        involved |= {path: (None, None, now(path)) for path in arrivals() if path not in sides}
    return draft.merger.merge(involved, favour) if involved else ({}, set())


def _made_and_renamed(draft: Draft, sides: Mapping[str, Sides], arrivals: Arrivals) -> None:
    """A file that the step made is not gone for having another name now. Whoever renamed it may want it."""
    vanished = {path: new for path, (old, new, now) in sides.items() if new and new.size and not (old or now)}
    if not vanished:
        return
    later = (path for path in arrivals() if path not in sides)
    if found := {path: now for path in later if (now := draft.file(path)) and now.oid}:
        for path in draft.merger.renames(vanished, found).values():
            if draft.clash("file", path):
                draft.files[path] = None
