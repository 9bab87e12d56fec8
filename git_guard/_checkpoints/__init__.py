"""Checkpoints: the state before a call, presented as a transaction.

There are two sources. Releases before the timeline stored each one, in format 1. Now one is only a label on a
snapshot, and its manifest is worked out when it is asked for.
"""

import heapq
from collections.abc import Iterator

from .._store.catalog import Catalog, Transaction, is_called
from .._store.chain import Chain
from .._store.layout import CHECKPOINTS
from .._timeline.timeline import Timeline, every_timeline
from .._workspace import Workspace
from .states import states


def newest_first(catalog: Catalog) -> Iterator[Transaction]:
    """Those of every worktree's timeline, and the stored ones."""
    labelled = (_labelled(*each) for each in every_timeline(catalog.workspace, catalog.privates))
    return heapq.merge(*labelled, catalog.transactions(CHECKPOINTS), key=lambda each: each.txid, reverse=True)


def _labelled(workspace: Workspace, chain: Chain) -> Iterator[Transaction]:
    with chain:
        for state, following in states(Timeline(workspace, chain)):
            if following.checkpoint:
                yield state.transaction(following.checkpoint, following.checkpoint_for)


def on_timelines(catalog: Catalog, text: str) -> list[Transaction]:
    """Those that an id may mean, each with all that has changed since. `Catalog.matching` finds the stored ones."""
    found = []
    for workspace, chain in every_timeline(catalog.workspace, catalog.privates):
        with chain:
            for state, following in states(Timeline(workspace, chain)):
                if is_called(following.checkpoint, text):
                    found.append(state.transaction(following.checkpoint, following.checkpoint_for, state.changed))
                if text and text == following.checkpoint:
                    break
    return found


def commits_in_use(catalog: Catalog) -> set[str]:
    """A stored checkpoint does not reach the commits that it names, so the private store's copies have to stay."""
    oids: set[str] = set()
    for each in catalog.transactions(CHECKPOINTS):
        if git := each.manifest.git:
            oids.update((git.head, *(ref.oid for ref in git.refs), *(stash.oid for stash in git.stashes)))
    return oids
