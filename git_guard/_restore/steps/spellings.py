"""Fitting a draft to a volume on which two spellings are one name.

The timeline has `notes.md` and `NOTES.md` as two paths. A file that is to come back under one of them, while the other
is on disk, is a change to that other file, and perhaps a change of its spelling.
"""

import os
from collections.abc import Callable

from ..._base import volumes
from ..._store.versions import is_gap, same
from ..plan import Move
from .draft import Draft


def settle(draft: Draft, overwrites: bool) -> None:
    """Give each file the name that its place has now, and plan to respell those that it takes over."""
    place_of = _places(draft)
    respelled = {place_of(name): name for name in draft.respelled}
    arriving = [path for path, version in draft.files.items() if version and not draft.now(path)]
    moved = {path: place for path in arriving if (place := place_of(path)) != path}
    origins = {}
    for path, place in moved.items():
        wanted, there = draft.files.pop(path), draft.file(place)
        if there and wanted and ((there.is_folder and wanted.is_folder) or same(there, wanted)):
            continue
        is_allowed = there is None or overwrites or draft.clash("file", place)
        if is_gap(there):
            draft.block(path)
        elif not is_allowed:
            draft.give_up(path)
        else:
            draft.files[place], respelled[place] = wanted, path
            draft.needs.pop(place, None)
            origins[draft.whole_path(path)] = draft.whole_path(place)
    draft.needs = {path: origins.get(origin, origin) for path, origin in draft.needs.items()}
    for place, name in respelled.items():
        source = draft.whole_path(place)
        target = os.path.join(os.path.dirname(source), os.path.basename(name))
        if source != target and draft.file(place):
            draft.plan.moves.append(Move(source, target))


def _places(draft: Draft) -> Callable[[str], str]:
    """A path's spelling on disk. Of those that are not there, the first that is asked for is taken."""
    found, first = {"": ""}, dict[str, str]()

    def place_of(path: str) -> str:
        if path not in found:
            above, _, name = path.rpartition("/")
            prefix = place_of(above) + "/" if above else ""
            if not draft.now(prefix + name) and (not prefix or draft.now(prefix[:-1])):
                name = volumes.listed_name(draft.whole_path(prefix), name)
            place = prefix + name
            twin = first.setdefault(volumes.folded(place), place)
            is_twin = twin != place and volumes.same(draft.whole_path(twin), draft.whole_path(place))
            found[path] = twin if is_twin else place
        return found[path]

    return place_of
