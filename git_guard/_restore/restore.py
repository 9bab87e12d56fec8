"""Carrying out a restore: saving what it displaces, then the files, then git's state."""

import errno
import os
from contextlib import ExitStack, suppress
from typing import NamedTuple

from .. import _git
from .._base import fspaths
from .._base.errors import GuardError, cause
from .._base.request import Caller
from .._base.text import count, shell_word, some
from .._git import GitError, Repo
from .._store import auditlog, marks, places
from .._store.catalog import Catalog, Transaction
from .._store.loss import OPERATION_REFS, Discard, Fate, Loss, is_reftable
from .._store.objects import update_refs
from .._store.save import save
from .._workspace import gitstatus
from . import gitrestore, linking, rebuilding, unfinished
from .gitplan import GitPlan, repository_at
from .plan import Item, Plan
from .rebuilding import Rebuilt, Source
from .unpack import Unpacker

DISPLACED = "DISPLACED_BY_RESTORE"


class Restoration(NamedTuple):
    transaction: Transaction
    plan: Plan
    warnings: list[str]
    left_out: list[str]  # what did not come back, each with a way on. The plan's conflicts did not either.
    displaced: str | None = None  # the transaction with what it replaced
    newer_steps: bool = False  # an agent has changed more since, which a bare `undo` may have been meant for


def displaced_by(plan: Plan) -> Loss:
    paths: dict[str, Fate] = {item.path: "overwritten" for item in plan.items if item.action in ("replace", "remove")}
    paths |= {item.obstacle: "overwritten" for item in plan.items if item.obstacle}
    discards = []
    for git in plan.git:
        refs: dict[str, str | None] = {move.name: move.new for move in git.moves if move.old}
        other = _in_its_place(git)
        wiped = [name for name, change in gitstatus.read(other).changes.items() if change.staged] if other else []
        repo = git.repo or other
        if repo and (wiped or refs or git.head or git.displaces_staged or (paths and git.index_entries)):
            staged = tuple(dict.fromkeys((*git.index_entries, *wiped)))
            follows = bool(git.part.manifest.git and git.part.manifest.git.checks_out)
            discards.append(Discard(repo, (), staged, refs, switches=bool(git.head), checks_out=follows))
    return Loss(paths, tuple(discards))


def _in_its_place(git: GitPlan) -> Repo | None:
    """A repository that someone else has made where the saved one was, and whose index is to be made anew."""
    manifest = git.part.manifest
    assert manifest.git
    if unfinished.at(git.root) == manifest.txid:
        return None
    if git.repo is None:
        return repository_at(git.root)
    moves_back = manifest.git.head in (move.new for move in git.moves)
    return git.repo if manifest.git.rebuilds and not manifest.worktree and moves_back else None


def apply(catalog: Catalog, transaction: Transaction, plan: Plan, origin: Caller) -> Restoration:
    workspace, txid, warnings, left_out = catalog.workspace, transaction.txid, [], []
    again = f"git -C {shell_word(fspaths.untilde(origin.directory))} {origin.command.removeprefix('git ')}"
    outside = f"if this is a sandbox, run `{again}` outside it"
    for git in plan.git:
        if git.repo and git.changes_something and not os.access(git.repo.git_dir, os.W_OK):
            raise GuardError(f"{git.repo.git_dir} is not writable, so nothing was restored", outside)
    loss, displaced = displaced_by(plan), None
    if loss.paths or loss.discards:
        try:
            saved = save(workspace, loss, origin, DISPLACED, kind="displaced")
        except (OSError, GitError) as error:
            hints = [] if getattr(error, "errno", None) == errno.ENOSPC else [outside]
            raise GuardError(
                f"cannot save what this would overwrite, so nothing was restored: {cause(error)}", *hints
            ) from None
        displaced = saved.txid

    with ExitStack() as stack:
        unpacker = Unpacker(catalog, stack)
        unpacker.write(plan.items)
        for git in plan.git:
            done = _git_state(git, catalog, unpacker)
            warnings += done.warnings
            left_out += done.left_out
    if workspace.repo and plan.whole and not any(part.foreign for part in transaction.parts):
        restored = {item.path for item in plan.items if item.action == "create"}
        linking.submodules(workspace.repo, restored)
        info = [each for git in plan.git if git.part.manifest.git for each in git.part.manifest.git.info]
        warnings += linking.worktrees(workspace.repo, info, restored)
    complete = not (unpacker.failures or transaction.damage or left_out or plan.conflicts)
    try:
        private = places.private_store(workspace)
        auditlog.record(private, "restore", origin, txid=txid, displaced=displaced, complete=complete)
    except OSError as error:
        warnings.append(f"the audit log could not be written: {cause(error)}")
    if plan.whole and complete and not transaction.is_checkpoint and not _mark_restored(transaction, catalog):
        warnings.append(f"{txid} could not be marked as restored; {outside}")
    if unpacker.failures:
        hints = [*left_out, *([f"what was displaced is saved as {displaced}"] if displaced else [])]
        failed = count(len(unpacker.failures), "file")
        raise GuardError(f"{failed} could not be restored, and the rest was: {some(unpacker.failures)}", *hints)
    return Restoration(transaction, plan, [*plan.warnings, *warnings], [*plan.left_out, *left_out], displaced)


def _git_state(git: GitPlan, catalog: Catalog, unpacker: Unpacker) -> Rebuilt:
    part, state, reader = git.part, git.part.manifest.git, catalog.reader(git.part.store)
    assert state
    source = Source(reader, next(iter(catalog.privates), part.store), part.foreign)
    absent = {e.path for e in part.manifest.files if e.type == "absent"}
    replaces = _in_its_place(git) is not None
    if git.repo:
        repo, done = git.repo, Rebuilt([], gitrestore.apply(git, git.repo, reader))
        if state.rebuilds and not part.manifest.worktree:  # another has taken its place
            rebuilding.init(git.root, state, source)
            if state.head in (move.new for move in git.moves) and state.head == _git.resolve(repo, "HEAD"):
                done = rebuilding.fill(repo, state, source, absent, replaces)
    elif part.manifest.worktree and git.root == part.root:
        return Rebuilt([f"{git.root} was a linked worktree; `git worktree repair` in the main one links it again"], [])
    else:
        repo = rebuilding.init(git.root, state, source)
        done = rebuilding.fill(repo, state, source, absent, replaces)
    if state.rebuilds and not part.foreign and git.root == part.root:
        done.warnings.extend(linking.worktrees(repo, state.info, None))
    inner = rebuilding.modules(repo, git.modules, source)
    as_refs = [entry for entry in git.operation if entry.path in OPERATION_REFS and is_reftable(repo)]
    update_refs(repo, *(f"update {entry.path} {reader.read(entry.oid).decode().strip()}" for entry in as_refs))
    files = (entry for entry in git.operation if entry not in as_refs)
    unpacker.write([Item("create", fspaths.absolute(e.path, repo.git_dir), e, part, repo.git_dir) for e in files])
    if not (done.left_out or inner.left_out):
        unfinished.clear(git.root, part.manifest.txid)
    elif git.repo is None:
        unfinished.note(git.root, part.manifest.txid)
    return Rebuilt(done.warnings + inner.warnings, done.left_out + inner.left_out)


def _mark_restored(transaction: Transaction, catalog: Catalog) -> bool:
    marked = False
    for store in {*transaction.stores, *catalog.privates}:
        with suppress(OSError):
            marks.put(store, "restored", transaction.txid)
            marked = True
    return marked
