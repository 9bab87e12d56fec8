"""The first to go from a full store: versions of a file that is rewritten again and again, or rotated.

A file's first version stays, since that is what a person may have made, and so do its newest.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._base import fspaths
from .._store import holdings
from .._store.catalog import Catalog
from .._store.room import SLIGHT
from .._store.snapshots import Snapshot
from .._store.versions import BULKY, LARGE
from .._timeline.timeline import opened
from . import forget, worth
from .kept import in_use, kept_of
from .timelines import Survey


def versions(survey: Survey, wanted: int) -> dict[str, int]:
    """Enough of them to free `wanted` bytes, the least missed first, each with its size on disk."""
    by_path: dict[str, dict[str, None]] = {}
    sizes: dict[str, int] = {}
    for path, pair in (item for each in survey.line for item in each.delta.files.items()):
        for side in (side for side in pair if side and side.oid):
            by_path.setdefault(path, {})[side.oid] = None
            sizes[side.oid] = side.size
    staying = {oid for oids in map(list, by_path.values()) for oid in (oids[0], *oids[-2:])}
    staying = staying.union(*survey.only_copies.values()) - rotated(survey.line)
    staying.update(in_use(survey.timeline, survey.line, survey.kept))
    worths = worth.by_version(survey.line)
    own = [oid for oid in sizes if oid in worths and oid not in staying and survey.chain.holds(oid)]
    own.sort(key=lambda oid: (worths[oid], sizes[oid] <= LARGE))
    going = {}
    for oid, size in holdings.disk_sizes(survey.chain.store, own).items():
        if wanted > 0 and size >= SLIGHT:
            going[oid] = size
            wanted -= size
    return going


def thin(survey: Survey, oids: set[str]) -> int:
    """Turn them into gaps, and say how many. The caller holds the lock of collection, and frees the space."""
    with opened(survey.workspace, survey.chain) as timeline:
        line = holdings.line_of(survey.chain, survey.chain.tip())
        going = oids - in_use(timeline, line, kept_of(timeline, line))
        forget.erase(timeline, line, lambda _, version: version.oid in going)
    return len(going)


class _Made(NamedTuple):
    path: str
    size: int
    session: str


def _made_by_agents(line: Sequence[Snapshot]) -> dict[str, _Made]:
    """The content that came as a new file in an agent's step, and from nowhere else."""
    made, seen = dict[str, _Made](), set[str]()
    for step in line:
        seen.update(old.oid for old, _ in step.delta.files.values() if old)
        for path, (old, new) in step.delta.files.items():
            if step.by == "agent" and not (old or step.moves) and new and new.oid and new.oid not in seen:
                made[new.oid] = _Made(path, new.size, step.caller.session)
    return made


def rotated(line: Sequence[Snapshot]) -> set[str]:
    """The bulk that a session has made in a numbered series and deleted again, but the last two of the series."""
    made, series = _made_by_agents(line), dict[str, list[str]]()
    for oid, (path, size, _) in made.items():
        if size > BULKY and (pattern := re.sub("[0-9]+", "/0/", path)) != path:
            series.setdefault(pattern, []).append(oid)
    gone = ((old.oid, step) for step in line for old, new in step.delta.files.values() if old and not new)
    by_their_makers = {oid for oid, step in gone if oid in made and step.caller.session == made[oid].session}
    return {oid for oids in series.values() for oid in oids[:-2]} & by_their_makers


def transactions(catalog: Catalog, surveys: Sequence[Survey]) -> list[str]:
    """Oldest first: those of which every file is saved both in an earlier and in a later one, or has been rotated.

    Small files that an agent made may go with a rotated one, since the timeline still has them.
    """
    large = {oid for survey in surveys for oid in rotated(survey.line)}
    small = {oid for each in surveys for oid, made in _made_by_agents(each.line).items() if made.size <= BULKY}
    are_rotated = set()
    saved: dict[str, set[str]] = {}
    others = set()
    for each in catalog.transactions():
        files = [(part, entry) for part in each.parts for entry in part.manifest.files if entry.is_stored]
        saved[each.txid] = {fspaths.absolute(entry.path, part.root or "") for part, entry in files}
        if each.damage or not saved[each.txid] or any(part.manifest.git or part.foreign for part in each.parts):
            others.add(each.txid)
        elif (oids := {entry.oid for _, entry in files}) & large and not oids - large - small:
            are_rotated.add(each.txid)
    for order in (saved, reversed(saved)):
        seen: set[str] = set()
        for txid in order:
            others.update([] if saved[txid] <= seen else [txid])
            seen |= saved[txid]
    return [txid for txid in reversed(saved) if txid not in others or txid in are_rotated]
