"""A step and its transaction count as taken back together, where that is true of both."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice, takewhile

from .._base import fspaths
from .._base.text import some
from .._following import calls
from .._git import short
from .._store import marks
from .._store.catalog import Catalog, Transaction
from .._store.snapshots import Snapshot
from .._store.versions import is_gap, same
from .._timeline import gitlook, steps
from .._timeline.timeline import Timeline
from .gitplan import is_to_be_made
from .plan import Plan

_DESPITE_THE_CLOCK = 16


def steps_undone_by(transaction: Transaction, plan: Plan, timeline: Timeline) -> tuple[str, ...]:
    """The transaction's steps of which nothing is left once it is restored. Others stay for `undo --last`."""
    ledger, refs = timeline.ledger, gitlook.refs(timeline.ledger.git)
    written = {fspaths.relative(item.path, timeline.workspace.root) for item in plan.items}
    moved = {move.name for git in plan.git for move in git.moves} | {"HEAD" for git in plan.git if git.head}

    def is_all_back(step: Snapshot) -> bool:
        files = (
            (path, old) for path, (old, new) in step.delta.covered.items() if (old and old.oid) or (new and new.oid)
        )
        refs_back = all(name in moved or refs.get(name) == old for name, (old, _) in step.delta.refs.items())
        rebuilds = any(git.repo is None for git in plan.git)
        return rebuilds or (
            refs_back and all(path in written or same(ledger.version(path), old) for path, old in files)
        )

    # A loss that was noticed afterwards is saved some time after its step.
    txid, earliest = transaction.txid, (transaction.manifest.time - calls.PATIENCE) * 1000
    snapshots = timeline.chain.newest_first()
    since = (*islice(snapshots, _DESPITE_THE_CLOCK), *takewhile(lambda each: each.time >= earliest, snapshots))
    return tuple(step.id for step in since if step.txid == txid and step.by != "guard" and is_all_back(step))


def mark_transactions(timeline: Timeline, newest: Snapshot, older: Iterable[Snapshot]) -> list[str]:
    """A transaction counts as restored while its step is undone, unless it has more than the step. Returns warnings."""
    affected, warnings = set(newest.undoes), []
    with Catalog(timeline.workspace, [timeline.private]) as catalog:
        for step, undone in steps.with_state(each for part in ([newest], older) for each in part):
            # A restore with no step of its own to undo stands for its transaction, the other way round.
            is_restore = step.by == "guard" and not step.undoes
            has_other = step.txid not in ("", newest.txid)  # a restore marks its own, if all of it came back
            if step.id in affected and has_other and not step.imported and (is_restore or step.by != "guard"):
                restored = undone != is_restore
                follows = bool(step.elsewhere) and newest.caller.tool == "undo"
                if restored and (rest := _beyond(step, catalog, timeline, follows)):
                    warnings.append(f"{some(rest)} is saved too; `git guard undo {step.txid}` brings it back")
                    restored = False
                for store in catalog.stores:
                    with suppress(OSError):
                        (marks.put if restored else marks.clear)(store, "restored", step.txid)
            if step.id in affected and not (affected := affected - {step.id} | {*step.undoes}):
                break
    return warnings


def _beyond(step: Snapshot, catalog: Catalog, timeline: Timeline, follows: bool) -> list[str]:
    """What a step's transaction holds that the timeline does not cover. An undo `follows` a step outside."""
    root, repo, transaction = timeline.workspace.root, timeline.workspace.repo, catalog.load(step.txid)
    parts = transaction.parts if transaction else ()
    missed = tuple(path.removesuffix("*") for path in step.not_covered)
    saved = (fspaths.absolute(e.path, part.root or root) for part in parts for e in part.manifest.files if e.is_stored)
    names = (fspaths.relative(path, root) for path in saved)
    files = [
        name
        for name in names
        if (not follows if os.path.isabs(name) else name.startswith(missed) or is_gap(timeline.ledger.version(name)))
    ]
    others = (fspaths.tilde(part.root) for part in parts if part.manifest.git and part.root and part.root != root)
    # A step leaves out the branch of another worktree.
    saved_refs = (
        ref.name for part in parts if part.root == root and part.manifest.git for ref in part.manifest.git.refs
    )
    gone = (name for name in saved_refs if name not in ("HEAD", *step.delta.refs, *timeline.ledger.git.refs))
    return [
        *map(fspaths.tilde, files),
        *(f"the branch {short(name)}" for name in gone if name.startswith("refs/heads/")),
        *(other for other in others if not (follows and other + "/" in step.elsewhere)),
        *(
            f"the repository of {module.path}"
            for part in parts
            for module in (part.manifest.git.modules if part.manifest.git else ())
            if repo and is_to_be_made(repo, module)
        ),
    ]
