"""How files were at an earlier snapshot, found by taking the newer snapshots' changes back from the ledger."""

import stat
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from .._base import fspaths, volumes
from .._following import calls
from .._store.catalog import Transaction
from .._store.snapshots import Snapshot, left_uncovered
from .._store.versions import TOLD, Version, is_gap
from .._timeline.ledger import version_of
from .._timeline.timeline import Timeline
from .disk import Wanted
from .plan import Source

_DESPITE_THE_CLOCK = 16


def since(timeline: Timeline, step: Snapshot) -> list[Snapshot]:
    """All snapshots after a step, and the step itself, newest first."""
    return [*takewhile(lambda each: each.id != step.id, timeline.chain.newest_first()), step]


def steps_of(timeline: Timeline, transaction: Transaction) -> list[Snapshot]:
    """Those of the call that it was saved for, newest first. A loss that was noticed is saved after its step."""
    earliest = (transaction.manifest.time - calls.PATIENCE) * 1000
    snapshots = timeline.chain.newest_first()
    recent = (*islice(snapshots, _DESPITE_THE_CLOCK), *takewhile(lambda each: each.time >= earliest, snapshots))
    return [step for step in recent if step.txid == transaction.txid and step.by != "guard"]


def source_for(timeline: Timeline, newer: Sequence[Snapshot]) -> Source:
    """The state before these snapshots is foreign if it, or any of them, came from a bundle."""
    before = islice(timeline.chain.newest_first(newer[-1].parent if newer else None), 1)
    return Source(timeline.chain.store, any(each.imported for each in (*newer, *before)))


def files_before(timeline: Timeline, newer: Sequence[Snapshot], tops: Sequence[str] = (".",)) -> dict[str, Version]:
    """What was at and below these names. `newer` is newest first. What was there but is not held is a gap."""
    prefixes = tuple("" if top == "." else top + "/" for top in tops)
    found: dict[str, Version | None] = {top: timeline.ledger.version(top) for top in tops}
    for prefix in prefixes:
        found |= {path: version_of(known) for path, known in timeline.ledger.everything(below=prefix)}
    keys = tuple(map(volumes.folded, prefixes)) if volumes.ignores_case(timeline.workspace.root) else ()

    def is_asked_for(path: str) -> bool:
        return (path + "/").startswith(prefixes) or bool(keys and volumes.folded(path + "/").startswith(keys))

    recorded: dict[str, Version | None] = {}
    for snapshot in newer:
        for changes in (snapshot.delta.files, snapshot.delta.inner):
            recorded |= {path: old for path, (old, _) in changes.items() if is_asked_for(path)}
    for name, is_harmless in left_uncovered(reversed(newer)).items():
        path = name.rstrip("/")
        if is_asked_for(path) and path not in recorded:
            if not is_harmless:
                found[path] = Version(stat.S_IFDIR if name.endswith("/") else stat.S_IFREG, hold="large")
            elif is_gap(found.get(path)):
                del found[path]
    return {path: version for path, version in (found | recorded).items() if version}


def whole_before(
    timeline: Timeline, newer: Sequence[Snapshot], paths: Sequence[str], to: str | None = None
) -> list[Wanted] | None:
    """The versions at and below absolute paths, which are in `to` if that is given. None unless all are held."""
    base = to or timeline.workspace.root
    if not all(fspaths.within(path, base) for path in paths):
        return None
    files = files_before(timeline, newer, [fspaths.relative(path, base) for path in paths])
    if any(version.hold in TOLD for version in files.values()):
        return None
    return list(as_wanted(files, base, source_for(timeline, newer)))


def as_wanted(files: dict[str, Version], base: str, source: Source) -> Iterator[Wanted]:
    for name, version in sorted(files.items()):
        if not is_gap(version):
            yield Wanted(fspaths.absolute(name, base), base, version, source)
