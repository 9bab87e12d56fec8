"""The private store's copies of unpushed commits: finishing them, and letting go of those that nothing names."""

import os
from collections.abc import Collection, Sequence
from contextlib import ExitStack

from .. import _checkpoints, _git
from .._base import fs
from .._git import GitError, Repo
from .._store import holdings, lfs, locks, singles
from .._store.catalog import Catalog
from .._store.chain import Chain, every_chain
from .._store.layout import HISTORY, TRANSACTIONS
from .._store.objects import Damaged, update_refs
from .._timeline import snapshot, unpushed
from .._timeline.timeline import Timeline, every_timeline, opened
from .._workspace import Workspace

_AT_ONCE = 200  # object ids on one command line


def finish(workspace: Workspace, private: Repo) -> None:
    """Copy what a hook had no time for."""
    if workspace.repo is None:
        return
    for its, chain in every_timeline(workspace, [private]):
        if (ledger := Timeline(its, chain).ledger).history_unfinished:
            unpushed.keep_all(its, private, ledger.git, snapshot.UNHURRIED)  # the long part, while hooks go on
            with opened(its, chain) as timeline:
                if timeline.ledger.tip:
                    snapshot.keep_history(timeline, snapshot.UNHURRIED)


def trim(workspace: Workspace, private: Repo, known: Sequence[tuple[Workspace, Chain]] = ()) -> bool:
    """Remove the refs of commits that nothing names, and say if there were any. A damaged timeline may name any.

    The `known` timelines need not be read again.
    """
    if not (held := _git.refs(private, HISTORY)):
        return False
    with Catalog(workspace, [private]) as catalog, ExitStack() as stack:
        needed = _checkpoints.commits_in_use(catalog)
        chains = {chain.store: chain for _, chain in known}
        timelines = [(its, chains.get(new.store, new)) for its, new in every_timeline(workspace, [private])]
        tips = [stack.enter_context(chain).tip() for _, chain in timelines]
        try:
            for (_, chain), tip in zip(timelines, tips, strict=True):
                needed.update(holdings.commits(chain, holdings.line_of(chain, tip)))
            if needed.issuperset(held.values()):
                return False
            for (its, chain), tip in zip(timelines, tips, strict=True):
                needed.update(stack.enter_context(opened(its, chain)).ledger.git.tips)
                needed.update(holdings.commits(chain, holdings.line_of(chain, chain.tip(), tip)))
        except (Damaged, GitError):
            return False
        stack.enter_context(locks.held(private, "history"))
        if len(every_chain(private)) != len(timelines):  # a new one may rely on any of them
            return False
        if stale := [name for name, oid in held.items() if oid not in needed]:
            # A commit may have been kept only by one of these.
            below = needed.intersection(_git.lines(private, "rev-list", "--stdin", stdin=stale)) - {*held.values()}
            update_refs(private, *(f"update {HISTORY}{oid} {oid}" for oid in below), *(f"delete {n}" for n in stale))
    return bool(stale)


def forget(workspace: Workspace, private: Repo, blobs: Collection[str]) -> bool:
    """Remove the copies of commits that have these blobs. Returns whether some stay, because they are in use."""
    with locks.held(private, "history"):
        held = _git.refs(private, HISTORY)
        found = holdings.reached(private, *held).keys() & blobs
        if not found or workspace.repo is None:  # then these copies are all that is left of the repository
            return bool(found)
        tips = {tip for each in every_timeline(workspace, [private]) for tip in Timeline(*each).ledger.git.tips}
        in_use = holdings.reached(private, *tips.intersection(held.values())).keys() & found
        dead = sorted(found - in_use)
        for start in range(0, len(dead), _AT_ONCE):
            search = (f"--find-object={oid}" for oid in dead[start : start + _AT_ONCE])
            query = ("log", "--root", "-m", "--no-patch", "--format=%H", f"--glob={HISTORY}", *search)
            for commit in set(_git.lines(private, *query)):
                names = _git.refs(private, f"--contains={commit}", HISTORY)
                update_refs(private, *(f"delete {name}" for name in names))
    return bool(in_use)


def reclaim(private: Repo) -> None:
    """The private store is ours alone, so what no ref reaches can go at once."""
    singles.remove_unused(private)
    with locks.held(private, "history"):
        apart = [f"--keep-pack={single.name}.pack" for single in singles.in_store(private)]
        _git.git(private, "-c", "repack.writeBitmaps=false", "repack", "-adqn", *apart, locks=True)
        lfs.trim(private)
        if not _git.refs(private, HISTORY, TRANSACTIONS):
            for store in (private, *(chain.store for chain in every_chain(private))):
                fs.remove(os.path.join(store.git_dir, "shallow"))
