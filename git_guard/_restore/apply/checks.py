"""What would stop a plan halfway is looked for before anything is written."""

import os
import stat
from contextlib import suppress

from ..._base import fs, fspaths
from ..._base.errors import GuardError
from ..._base.request import Caller
from ..._base.text import shell_word, some
from ..._store.objects import missing_from
from ..._store.versions import Version
from ..._timeline import borrowing, gitlook
from ..._timeline.timeline import Timeline
from ..plan import GitChange, Plan
from . import configwriting
from .gitwriting import objects_named


def check(plan: Plan, timeline: Timeline | None, caller: Caller, dry_run: bool) -> None:
    """Raise if the plan could not be carried out to its end."""
    if timeline and (gone := _gone(plan, timeline)):
        _require_a_remote(plan, timeline, some(gone, 20), dry_run)
    on_timeline = (path for path, write in plan.writes.items() if write.is_on_timeline and not write.in_place)
    for folder in sorted({os.path.dirname(path) for path in on_timeline}):
        if _is_closed(folder):
            raise GuardError(f"{folder} is not writable, so nothing was changed")
    for change in plan.git:
        if change.repo and change.changes_something:
            _check_repository(change, caller)
        elif change.repo is None and not change.txid and timeline and timeline.chain.worktree:
            raise GuardError(f"{change.root} is no longer a linked worktree", "`git guard undo` brings its files back")


def sandbox_hint(caller: Caller) -> str:
    again = f"git -C {shell_word(fspaths.untilde(caller.directory))} {caller.command.removeprefix('git ')}"
    return f"if this is a sandbox, run `{again}` outside it"


def _check_repository(change: GitChange, caller: Caller) -> None:
    repo = change.repo
    assert repo
    if not os.access(repo.git_dir, os.W_OK):
        raise GuardError(f"{repo.git_dir} is not writable, so nothing was changed", sandbox_hint(caller))
    locks = [os.path.join(repo.git_dir, name + ".lock") for name in ("index", "HEAD")]
    locks += [os.path.join(repo.common_dir, name + ".lock") for name in change.refs]
    if change.config and (held := configwriting.is_locked(repo)):
        locks.append(held)
    for lock in locks:
        if os.path.exists(lock):
            raise GuardError(f"nothing was changed, because another git command holds {lock}", "try again after it")


def _is_closed(folder: str) -> bool:
    """Is it a folder that we can neither write in, nor open up by changing its mode?"""
    with suppress(OSError):
        info = fs.lstat(folder)
        if stat.S_ISDIR(info.st_mode) and not os.access(folder, os.W_OK | os.X_OK):
            return info.st_mode & stat.S_IRWXU == stat.S_IRWXU or info.st_uid != os.geteuid()
    return False


def _gone(plan: Plan, timeline: Timeline) -> list[str]:
    """What the timeline only borrowed, and can no longer read."""
    chain = timeline.chain
    changes = [change for change in plan.git if not change.txid]
    writes = (write for write in plan.writes.values() if write.is_on_timeline and write.source.store == chain.store)

    def is_gone(version: Version | None) -> bool:
        if version is None or not version.oid or version.oid in plan.merged:
            return False
        return not borrowing.is_available(chain, version)

    gone = [plan.name(write.path) for write in writes if is_gone(write.new)]
    gone += [name for change in changes for name, (_, new) in change.operation.items() if is_gone(new)]
    named = {oid: name for change in changes for oid, name in objects_named(change).items() if oid not in plan.merged}
    return gone + [named[oid] for oid in missing_from(chain.store, named)]


def needed_from_a_remote(plan: Plan, timeline: Timeline) -> str:
    """For a plan that has passed `check`: what has to be fetched first, into a repository that is gone."""
    return "" if timeline.workspace.repo else some(_gone(plan, timeline), 20)


def _require_a_remote(plan: Plan, timeline: Timeline, gone: str, dry_run: bool) -> None:
    """Raise, unless the plan brings back a repository that could fetch what is gone."""
    if timeline.workspace.repo or timeline.chain.worktree:
        raise GuardError(
            f"nothing was changed, because the repository no longer has what this needs: {gone}",
            "the timeline borrows what a remote has; `git fetch` or `git lfs fetch` may bring it back",
        )
    message = f"nothing was changed, because this needs what went with the repository: {gone}"
    config = gitlook.as_state(timeline.ledger.git).config
    if not any(key.startswith("remote.") and key.endswith(".url") for key, _ in config):
        raise GuardError(message, "no remote is known that may have it")
    if not any(change.head for change in plan.git):
        removal = next((step for step in timeline.chain.newest_first() if step.removes_repository), None)
        hints = [f"`git guard undo {removal.id}` brings the repository back first"] if removal else []
        raise GuardError(message, *hints)
    if dry_run:
        raise GuardError(message, "without `--dry-run`, this makes the repository again, for `git fetch` to fill")
