"""Freeing a timeline's space. Records name objects that no tree has, so git cannot tell what is needed."""

from collections.abc import Callable, Iterator, Mapping

from .._base import fs
from .._store import holdings, places, singles
from .._store.chain import Chain
from .._store.objects import copied
from .._store.pack import pack_path
from .._store.versions import Version
from .._timeline import gitlook
from .._timeline.ledger import CTIME, OID, Ledger
from .._timeline.timeline import Timeline, opened
from .._workspace import Workspace

Picks = Callable[[str, Version], bool]
_FEW_OBJECTS = 1_000


def in_ledger(ledger: Ledger) -> Iterator[tuple[str, Version]]:
    """The content that the next record may name as the old side of a change."""
    yield from ((path, Version(*known[:CTIME])) for path, known in ledger.everything() if known[OID])
    yield from ((".git/" + path, version) for path, version in gitlook.operation(ledger.git).items() if version.oid)
    for path, entry in gitlook.index(ledger, ledger.git).items():
        yield from ((path, blob) for blob in holdings.staged(entry))


def repack(workspace: Workspace, chain: Chain, forgotten: Picks = lambda *_: False, anew: bool = False) -> None:
    """Keep only those of its own objects that it needs. The caller holds the lock of collection.

    New packs are whole before any old one goes. Most is packed without the timeline's lock, and what hooks have
    come to need meanwhile is added under it. `anew` rewrites even the packs that have nothing to lose.
    """

    def of_ledger(timeline: Timeline) -> dict[str, str]:
        return {version.oid: "" for path, version in in_ledger(timeline.ledger) if not forgotten(path, version)}

    with opened(workspace, chain) as timeline:
        tip, packs, needed = chain.tip(), holdings.packs(chain), of_ledger(timeline)
    needed |= _of_snapshots(chain, tip)
    apart = {single.name for single in singles.in_store(chain.store)}
    small = [name for name, ids in packs.items() if len(ids) < _FEW_OBJECTS and name not in apart]
    going = {name for name, ids in packs.items() if anew or not _all_needed(ids, needed)}
    going.update(small if len(small) > 1 else ())
    merged = _pack(chain, needed, packs, going)

    with opened(workspace, chain) as timeline:
        needed, packs = of_ledger(timeline) | _of_snapshots(chain, chain.tip(), tip) | needed, holdings.packs(chain)
        going = {
            name for name, ids in packs.items() if name != merged and (name in going or not _all_needed(ids, needed))
        }
        rest = _pack(chain, needed, packs, going)
        chain.reader.close()
        staying = packs.keys() - going | {rest}
        # Git looks for a pack by its index, so that goes first.
        for file in sorted(fs.listing(pack_path(chain.store, "")), key=lambda file: not file.endswith(".idx")):
            if (name := file.partition(".")[0]) not in staying:
                fs.remove(pack_path(chain.store, file))
                fs.remove(places.own(chain.store, "packs", name))


def _of_snapshots(chain: Chain, tip: str, known: str = "") -> dict[str, str]:
    """Each object with a path, by which git finds others like it."""
    if not (line := holdings.line_of(chain, tip, known)):
        return {}
    recorded = {version.oid: "" for each in line for _, version in holdings.versions(each)}
    return recorded | holdings.reached(chain.store, tip, *([f"^{known}"] if known else []))


def _all_needed(ids: list[str], needed: Mapping[str, str]) -> bool:
    return all(oid in needed for oid in ids)


def _pack(chain: Chain, needed: Mapping[str, str], packs: Mapping[str, list[str]], going: set[str]) -> str:
    """Write a pack of what is needed from those that are going, and return its name."""
    staying = {oid for name, ids in packs.items() if name not in going for oid in ids}
    if not (wanted := {oid for name in going for oid in packs[name] if oid in needed} - staying):
        return ""
    with copied(chain.store, chain.store, (f"{oid} {path}" for oid, path in needed.items() if oid in wanted)) as name:
        return name
