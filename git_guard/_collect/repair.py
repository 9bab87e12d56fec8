"""Making a damaged timeline whole again, with all of it that can still be read.

A damaged version becomes a gap, and the next snapshot holds the file again if it is still on disk. A damaged commit or
record loses its step, and an `outside` step joins its neighbours. Trees, pack indexes and HEAD are made again.
"""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from .. import _git
from .._base import fs
from .._git import GitError
from .._store import holdings
from .._store.chain import REPAIR, Chain, read
from .._store.objects import TREE, Damaged
from .._store.pack import new_pack, pack_path
from .._store.packed import ids_in
from .._store.snapshots import Snapshot, unused_id
from .._store.versions import Version
from .._timeline import soundness
from .._timeline.joining import bridged
from .._timeline.ledger import Ledger
from .._timeline.timeline import opened
from .._workspace import Workspace
from . import forget, timelines
from .repack import repack


class Repaired(NamedTuple):
    steps: int  # that it still has
    breaks: int  # places where snapshots were lost
    versions: int  # of files, which became gaps


def repair(workspace: Workspace, chain: Chain) -> Repaired | None:
    """Returns None if nothing was wrong with it. The caller holds the lock of collection."""
    with opened(workspace, chain) as timeline:
        had_bad_files = _mend_files(chain)
        line, error = soundness.readable(chain, chain.tip())
        if error and error.hints != (REPAIR,):  # a later release wrote it
            raise error
        found = [each for each in soundness.problems(chain, line, timeline.ledger) if not each.borrowed]
        if not (error or found or had_bad_files):
            return None
        line, breaks = _salvaged(chain, line, is_cut=bool(error))
        if not line:
            timelines.remove(chain)
            return Repaired(0, 1, 0)
        if line[-1].id != timeline.ledger.id:  # the next look compares the workspace with the new tip
            timeline.ledger = Ledger(chain.store)
        with new_pack(chain.store) as pack:
            timeline.replace([Snapshot("", 0)], line, pack)
        line = holdings.line_of(chain, chain.tip())
        bad = {each.oid for each in soundness.problems(chain, line, timeline.ledger) if each.oid}

        def is_bad(_: str, version: Version) -> bool:
            return version.oid in bad

        forget.erase(timeline, line, is_bad, on_disk="postponed")
    repack(workspace, chain, is_bad, anew=True)
    return Repaired(sum(1 for each in line if each.by), breaks, len(bad))


def _mend_files(chain: Chain) -> bool:
    """Git opens no repository with a garbled HEAD, and can do nothing with a pack whose index is cut short."""
    store, mended = chain.store, False
    if chain.tip() == chain.no_commit:
        chain.move(chain.no_commit)
    for name in fs.listing(pack_path(store, "")):
        try:
            if name.endswith(".idx"):
                ids_in(store, name[:-4])
        except Damaged:
            mended = fs.remove(pack_path(store, name))
            with suppress(GitError):
                _git.git(store, "index-pack", pack_path(store, name[:-4] + ".pack"))
    return mended


def _salvaged(chain: Chain, line: list[Snapshot], is_cut: bool) -> tuple[list[Snapshot], int]:
    """Join the line to the older stretches that are still in the packs."""
    stretches, others = [line], _commits_in_packs(chain) if is_cut else []
    while is_cut:
        seen = {each.id for stretch in stretches for each in stretch}
        until = next((stretch[0].time for stretch in stretches if stretch), float("inf"))
        if not (others := [each for each in others if each.id not in seen and each.time <= until]):
            break
        # A commit that a call has since claimed is still there as it was, as `outside`.
        parents = {each.parent for each in others}
        newest = max(others, key=lambda each: (each.time, each.commit not in parents, each.by != "outside"))
        older, error = soundness.readable(chain, newest.commit)
        stretches.insert(0, [each for each in older if each.id not in seen])
        is_cut = bool(error)

    whole: list[Snapshot] = []
    for stretch in filter(None, (_with_whole_trees(chain, each) for each in stretches)):
        if stretch[0].parent:
            before = _state_before(chain, stretch[0], {each.id for part in stretches for each in part})
            whole.append(bridged(chain.store, whole, stretch, before)._replace(seam=True) if whole else before)
        whole += stretch
    return whole, len(stretches) - 1 + is_cut


def _with_whole_trees(chain: Chain, stretch: list[Snapshot]) -> list[Snapshot]:
    """A tree that cannot be read is made again from the one before it. With none before, its snapshot is lost."""

    @cache
    def is_whole(tree: str) -> bool:
        with suppress(Damaged, ValueError):
            return all(is_whole(entry.oid) for entry in chain.reader.tree(tree).values() if entry.mode == TREE)
        return False

    found: list[Snapshot] = []
    for each in stretch:
        if is_whole(each.tree):
            found.append(each)
        elif found:
            amends = {path: new for path, (_, new) in each.delta.files.items()}
            found.append(each._replace(tree=_tree(chain, found[-1]._replace(amends=amends))))
    return found


def _state_before(chain: Chain, snapshot: Snapshot, taken: set[str]) -> Snapshot:
    """What a record tells of the lost snapshot before it."""
    refs, amends = snapshot.delta.refs, {path: old for path, (old, _) in snapshot.delta.files.items()}
    head = (refs["HEAD"][0] or "") if "HEAD" in refs else snapshot.branch or snapshot.head
    branch = head if head.startswith("refs/") else ""
    if branch:
        head = (refs[branch][0] or "") if branch in refs else snapshot.head if branch == snapshot.branch else ""
    tree = _tree(chain, snapshot._replace(amends=amends))
    return Snapshot(unused_id(taken), snapshot.time, head=head, branch=branch, imported=snapshot.imported, tree=tree)


def _tree(chain: Chain, snapshot: Snapshot) -> str:
    with new_pack(chain.store) as pack:
        _, tree = chain.write(pack, "", [snapshot])
        with pack.installed():
            return tree


def _commits_in_packs(chain: Chain) -> list[Snapshot]:
    found = []
    for oid in holdings.own(chain):
        with suppress(Damaged):
            if chain.reader.info(oid)[0] == "commit":
                found.append(read(chain.reader, oid))
    return found
