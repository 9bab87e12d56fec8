"""Putting back one worktree's git state, in a repository that may first have to be made again."""

import os

from ... import _git
from ..._base import fs, fspaths
from ..._base.errors import GuardError
from ..._base.text import shell_word
from ..._git import Repo, short
from ..._store import capture, lfs
from ..._store.loss import OPERATION_REFS, is_reftable
from ..._store.objects import missing_from, update_refs
from ..._store.pack import new_pack
from ..._store.versions import on_disk
from ..._timeline.timeline import Timeline
from .. import unfinished
from ..plan import AGAIN, GitChange, Left, Plan, Write
from ..repositories import is_to_be_made
from . import configwriting, gitwriting, linking, rebuilding
from .contents import Contents
from .files import Writer
from .rebuilding import Supply


def put_back(change: GitChange, plan: Plan, writer: Writer, private: Repo, reason: str) -> None:
    contents, rebuild = writer.contents, change.rebuild
    supply = Supply(contents.reader(change.source.store), private, change.source.foreign, change.after_fetch)
    repo = rebuilding.init(change.root, rebuild.state, supply) if rebuild else change.repo
    assert repo
    if change.config:
        plan.not_restored += configwriting.write(repo, {key: new for key, (_, new) in change.config.items()}, private)
    _bring_objects(change, repo, contents, supply)
    left_out = _index_and_refs(change, repo, reason)
    if rebuild and rebuild.fills and (change.repo is None or rebuild.state.head == _git.resolve(repo, "HEAD")):
        filled = rebuilding.fill(repo, rebuild.state, supply, rebuild.absent, rebuild.replaces)
        plan.warnings += filled.warnings
        left_out = filled.left_out
    if rebuild and rebuild.links_worktrees:
        plan.warnings += linking.worktrees(repo, rebuild.state.info, None)
    inner = rebuilding.modules(repo, [module for module in change.modules if is_to_be_made(repo, module)], supply)
    plan.warnings += inner.warnings
    left_out += inner.left_out
    _operation(change, repo, writer)

    plan.not_restored += (Left(text, can_retry=change.after_fetch == AGAIN) for text in left_out)
    if left_out:
        plan.unfinished.update(step.txid for step in plan.steps)
    if change.txid and not left_out:
        unfinished.clear(change.root, change.txid)
    elif change.txid and change.repo is None:
        unfinished.note(change.root, change.txid)


def make_empty(plan: Plan, timeline: Timeline, needed: str) -> GuardError:
    """A fetch needs a repository with its remotes. Returns the error that says how to go on."""
    change = next(change for change in plan.git if change.head)
    assert change.rebuild
    repo = rebuilding.init(change.root, change.rebuild.state, Supply(timeline.chain.reader, timeline.private))
    if change.head.startswith("refs/"):
        gitwriting.set_head(repo, change.head, "git-guard: rebuild")
    return GuardError(
        f"only an empty repository was made again, because this needs what a remote has: {needed}",
        f"run `git -C {shell_word(change.root)} fetch --all`, and then this again",
    )


def _bring_objects(change: GitChange, repo: Repo, contents: Contents, supply: Supply) -> None:
    """The user's `git gc` may have pruned what only the guard still has."""
    named = {*gitwriting.objects_named(change), *change.keeps}
    for name, (_, version) in change.operation.items():
        if version and version.oid and name.endswith(capture.NAMING_COMMITS):
            text = b"".join(contents.chunks(version, change.source.store))
            named.update(capture.ids_in(text, len(version.oid)))
    if merged := named & contents.merged.keys():
        with new_pack(repo) as pack:
            for oid in merged:
                pack.add("blob", contents.merged[oid])
            with pack.installed():
                pass
    gitwriting.bring_objects(repo, supply.reader, named, change.tags)
    lfs.give_back(supply.private, repo, named)


def _index_and_refs(change: GitChange, repo: Repo, reason: str) -> list[str]:
    """Returns what is left out, because its commits are not here."""
    commits = [new for _, new in change.refs.values() if new] + [oid for oid, _ in change.new_stashes]
    lost = set(missing_from(repo, commits))
    if change.keeps_flags:
        gitwriting.restore_index(repo, change.indexed)
    else:
        gitwriting.write_index(repo, change.indexed)
        gitwriting.set_flags(repo, change.indexed)
    gitwriting.move_refs(repo, {name: pair for name, pair in change.refs.items() if pair[1] not in lost}, reason)
    if change.head:
        gitwriting.set_head(repo, change.head, reason)
    listed, wanted = change.stashes
    gitwriting.change_stashes(repo, listed, tuple(stash for stash in wanted if stash[0] not in lost))
    names = [short(name) for name, (_, new) in change.refs.items() if new in lost]
    names += [f"the stash '{message}'" for oid, message in change.new_stashes if oid in lost]
    return gitwriting.not_here(names, repo, change.after_fetch)


def _operation(change: GitChange, repo: Repo, writer: Writer) -> None:
    """The files of a merge or rebase. A reftable repository keeps some of them as refs."""
    writes = []
    for name, (_, new) in change.operation.items():
        path = fspaths.absolute(name, repo.git_dir)
        if new and name in OPERATION_REFS and is_reftable(repo):
            oid = b"".join(writer.contents.chunks(new, change.source.store)).decode().strip()
            update_refs(repo, f"update {name} {oid}")
        elif os.path.lexists(path):
            writes.append(Write(path, repo.git_dir, on_disk(fs.lstat(path)), new, change.source))
        elif new:
            writes.append(Write(path, repo.git_dir, None, new, change.source))
    if writes:
        writer.write(writes)
