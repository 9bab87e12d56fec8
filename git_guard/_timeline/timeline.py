"""One workspace's timeline, open for writing."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice, takewhile

from .. import _workspace
from .._base import deadline, fs
from .._base.errors import OverBudget
from .._git import Repo
from .._store import locks, places, usage
from .._store.chain import Chain, every_chain
from .._store.pack import Pack, new_pack
from .._store.snapshots import Snapshot, next_id
from .._workspace import Workspace
from .ledger import Ledger

# How far back a call's steps are looked for.
_LONGEST_CALL = 1_000
# How many seconds a command waits for a timeline that another has locked.
PATIENCE = 20
# The note of an undo or a rewind that is under way.
UNFINISHED = "unfinished"


class NoRoom(Exception):
    """The store is too full for a snapshot. Nothing has been recorded."""

    def __init__(self, workspace: Workspace, sizes: Sequence[int]) -> None:
        self.workspace, self.sizes = workspace, sizes


class Timeline:
    def __init__(self, workspace: Workspace, chain: Chain, asks_for_room: bool = False) -> None:
        """With `asks_for_room`, a snapshot raises NoRoom where it would leave files out."""
        self.workspace, self.chain, self.private = workspace, chain, chain.private
        self.ledger, self.asks_for_room = Ledger(chain.store), asks_for_room
        self.ledger.load(chain.tip())
        self.defers_history = False  # to a collection, which copies it without this timeline's lock

    def note_path(self, name: str) -> str:
        return places.own(self.chain.store, name)

    def new_id(self) -> str:
        self.ledger.last_id = next_id(self.ledger.last_id)
        return self.ledger.last_id

    def since(self, start: str) -> list[Snapshot]:
        """The snapshots after one, oldest first; none if it is not found."""
        if not start or start == self.ledger.id:
            return []
        newer = list(takewhile(lambda each: each.id != start, islice(self.chain.newest_first(), _LONGEST_CALL)))
        return newer[::-1] if newer and newer[-1].parent and len(newer) < _LONGEST_CALL else []

    @contextmanager
    def pack(self) -> Iterator[Pack]:
        with new_pack(self.chain.store, self.chain.holds) as pack:
            yield pack

    def replace(self, old: Sequence[Snapshot], new: Sequence[Snapshot], pack: Pack | None = None) -> None:
        """Put `new` in place of the newest snapshots, both oldest first. The pack is synced before the tip moves."""
        if pack is None:
            with self.pack() as pack:
                return self.replace(old, new, pack)
        chain, ledger = self.chain, self.ledger
        kept = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
        parent = old[kept].parent if kept < len(old) else chain.tip()
        if new[kept:]:
            primed = ledger.tip == chain.tip() or not old
            tip, tree = chain.write(pack, parent, new[kept:])
            if primed:
                ledger.tip, ledger.tree, ledger.id, ledger.time = tip, tree, new[-1].id, new[-1].time
        with pack.installed(), ledger.saving():
            if new[kept:]:
                chain.move(tip)
        if not pack.is_empty:
            chain.packs_changed()
            usage.add(self.private, pack.size)
        return None


def locate(workspace: Workspace) -> tuple[Workspace, Chain] | None:
    """The timeline that exists for a folder, and its workspace. It outlives the repository."""
    for private in places.private_stores(workspace):
        chain = Chain(private, workspace.worktree)
        if chain.tip():
            return workspace if workspace.repo else _workspace.plain(places.folder_of(private)), chain
    return None


def own_chain(workspace: Workspace) -> Chain | None:
    """Like `locate`, but the timeline of a plain folder above does not count."""
    located = locate(workspace)
    return located[1] if located and located[0].root == workspace.root else None


def every_timeline(workspace: Workspace, privates: Sequence[Repo]) -> list[tuple[Workspace, Chain]]:
    """The timelines of all worktrees, each with `workspace` moved to its own top."""

    def root(chain: Chain) -> str:
        found = places.worktree_root(workspace.repo, chain.worktree) if workspace.repo else None
        return found or places.folder_of(chain.store)

    return [(workspace._replace(root=root(chain)), chain) for private in privates for chain in every_chain(private)]


@contextmanager
def locked(chain: Chain, patience: float | None = None, only_reads: bool = False) -> Iterator[None]:
    """Hooks wait for this lock, so it must not be held while a person is waited for."""
    with ExitStack() as stack, chain:
        try:
            with deadline.within(patience or PATIENCE):
                stack.enter_context(locks.held(chain.private, chain.lock, only_reads=only_reads))
        except OverBudget:
            raise OverBudget(
                "another `git guard` command has the timeline locked", "try again when it has ended"
            ) from None
        yield


@contextmanager
def opened(
    workspace: Workspace, chain: Chain, patience: float | None = None, asks_for_room: bool = False
) -> Iterator[Timeline]:
    with locked(chain, patience):
        if not os.path.isdir(chain.store.git_dir):
            chain.create(workspace.root)
        chain.packs_changed()
        yield Timeline(workspace, chain, asks_for_room)


class Pause:
    """Snapshots were too slow, and hooks take none for a while."""

    def __init__(self, seconds: float = 0, until: float = 0) -> None:
        self.seconds, self.until = seconds, until if until - seconds <= time.time() else 0  # the clock may be set back


def pause_of(chain: Chain) -> Pause:
    return Pause(**fs.read_json(places.own(chain.store, "pause")))
