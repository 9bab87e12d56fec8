"""A step and its transaction count as taken back together, where that is true of both."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from .._base import fspaths
from .._base.errors import GuardError
from .._base.text import some
from .._git import short
from .._store import configkeys, marks
from .._store.catalog import Catalog, Transaction
from .._store.snapshots import Snapshot
from .._store.versions import same
from .._timeline import configlook, gitlook, steps
from .._timeline.timeline import Timeline
from . import past
from .disk import Disk
from .plan import Plan
from .steps import beyond


def steps_undone_by(transaction: Transaction, plan: Plan, timeline: Timeline) -> tuple[str, ...]:
    """The transaction's steps of which nothing is left once it is restored. Others stay for `undo --last`."""
    ledger, refs = timeline.ledger, gitlook.refs(timeline.ledger.git)
    written = {fspaths.relative(path, timeline.workspace.root) for path in plan.writes}
    moved = {name for git in plan.git for name in git.refs}
    staged = {path for git in plan.git for path in git.indexed}
    keys = configlook.values_of(ledger.git.keys) | {
        key: new for git in plan.git for key, (_, new) in git.config.items()
    }
    if any(git.head for git in plan.git):
        moved.add("HEAD")
    sets_up = any(git.rebuild for git in plan.git) or configkeys.FILE in written

    def is_all_back(step: Snapshot) -> bool:
        files = {path: old for path, (old, _) in step.delta.covered.items()}
        files_are_back = all(path in written or same(ledger.version(path), old) for path, old in files.items())
        refs_are_back = all(name in moved or refs.get(name) == old for name, (old, _) in step.delta.refs.items())
        unstaged = {path: old for path, (old, _) in step.delta.indexed.items() if path not in staged}
        index = gitlook.index(ledger, ledger.git) if unstaged else {}
        index_is_back = all(index.get(path) == old for path, old in unstaged.items())
        stashed = {*step.delta.stashes[1]} - {*step.delta.stashes[0]}
        config_is_back = sets_up or all(keys.get(key) == old for key, (old, _) in step.delta.config.items())
        return files_are_back and refs_are_back and index_is_back and config_is_back and not stashed

    rebuilds = any(git.repo is None for git in plan.git)
    return tuple(step.id for step in past.steps_of(timeline, transaction) if rebuilds or is_all_back(step))


def mark_restored(catalog: Catalog, transaction: Transaction) -> bool:
    """Says whether any store could be written."""
    is_marked = False
    for store in {*transaction.stores, *catalog.privates}:
        with suppress(OSError):
            marks.put(store, "restored", transaction.txid)
            is_marked = True
    return is_marked


def follow_steps(timeline: Timeline, newest: Snapshot, unfinished: Collection[str]) -> list[str]:
    """Mark the transactions as `restored_after` says. Returns warnings."""
    restored, warnings = restored_after(timeline, newest, unfinished, timeline.chain.newest_first())
    with Catalog(timeline.workspace, [timeline.private]) as catalog:
        for txid, is_restored in restored.items():
            marks.set_restored(catalog.stores, txid, is_restored)
    return warnings


def restored_after(
    timeline: Timeline, newest: Snapshot, unfinished: Collection[str], newest_first: Iterable[Snapshot]
) -> tuple[dict[str, bool], list[str]]:
    """A transaction counts as restored while its step is undone, unless it has more to bring back.

    `newest` is a step of the guard's, and of the `unfinished` transactions it has said so. Returns warnings too.
    """
    affected, restored, warnings, newer = set(newest.undoes), {}, [], []
    with Catalog(timeline.workspace, [timeline.private]) as catalog:
        for step, undone in steps.with_state(newest_first):
            if not affected:
                break
            newer.append(step)
            if step.id not in affected:
                continue
            affected = affected - {step.id} | {*step.undoes}
            # A restore with no step of its own to undo stands for its transaction, the other way round.
            is_restore = step.by == "guard" and not step.undoes
            if step.txid in ("", newest.txid) or step.imported or (step.by == "guard" and not is_restore):
                continue
            is_restored = undone != is_restore and step.txid not in unfinished
            if is_restored and not is_restore and (rest := _still_to_restore(catalog, timeline, newer)):
                warnings.append(f"{some(rest)} is saved too; `git guard undo {step.txid}` brings it back")
                is_restored = False
            restored[step.txid] = is_restored
    return restored, list(dict.fromkeys(warnings))


def has_outside_loss(transaction: Transaction, timeline: Timeline) -> bool:
    """A test or a build is not credited with an edit, but a file that it may have ruined is in its transaction."""
    return any(step.by == "outside" for step in past.steps_of(timeline, transaction))


def _still_to_restore(catalog: Catalog, timeline: Timeline, newer: list[Snapshot]) -> list[str]:
    """What the transaction of the last of these snapshots holds beyond the timeline, and is not back."""
    step = newer[-1]
    if (transaction := catalog.load(step.txid)) is None:
        return []
    try:
        plan = beyond.plan_of(catalog, beyond.rest_of(transaction, step, timeline, newer), Disk(timeline))
    except GuardError:
        return ["more"]
    names = (
        ["what else went during that call"] if step.by == "agent" and has_outside_loss(transaction, timeline) else []
    )
    if plan is None:
        return names
    names += (plan.name(path) for path, write in plan.writes.items() if write.new and not write.is_folder)
    names += (plan.name(conflict.name) for conflict in plan.conflicts)
    for git in plan.git:
        if git.root != timeline.workspace.root and git.changes_something:
            names.append(fspaths.tilde(git.root))
        else:
            names += (f"the branch {short(name)}" for name in git.refs if name.startswith("refs/heads/"))
            names += (f"the repository of {module.path}" for module in git.modules)
    return names
