"""What a step's transaction holds and the timeline does not: outside files, gaps, a removed worktree, other refs."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence

from ..._base import fspaths
from ..._base.errors import GuardError
from ..._store import configkeys
from ..._store.catalog import Catalog, Part, Transaction
from ..._store.manifest import GitState
from ..._store.snapshots import Snapshot
from ..._store.versions import is_gap
from ..._timeline.timeline import Timeline
from ..disk import Disk
from ..plan import Left, Plan
from ..rules.intent import Asked, Earlier
from ..transactions import files
from .draft import Draft

# How paths were before the steps, by their transactions.
Saved = Callable[[list[str]], Earlier | None]


def of_steps(draft: Draft, newer: Sequence[Snapshot], asked: Asked, others: Collection[str]) -> Saved:
    """Add it all to the draft's plan. Each step finds a file as the next newer one's undo leaves it."""
    plan = draft.plan
    rests: list[Transaction] = []
    edited: dict[str, str] = {}  # each with the transaction that has it
    with Catalog(draft.timeline.workspace, [draft.timeline.private]) as catalog:
        for step in (step for step in draft.steps if not step.imported):
            txid = step.displaced if step.by == "guard" else step.txid
            transaction = catalog.load(txid) if txid else None
            is_new = not any(each.txid == txid for each in rests)
            if transaction and is_new and not _is_better_moved_back(transaction, step):
                rest = rest_of(transaction, step, draft.timeline, newer)
                rest = _limited(
                    rest,
                    lambda path: asked.selects(path) and path not in others,
                    with_git=not asked.paths and step.by != "guard",
                )
                rests.append(rest)
                paths = _paths(rest.parts)
                edited = {path: txid for path, txid in edited.items() if path not in paths}
                edited |= dict.fromkeys(_add(draft, catalog, rest, asked.force), txid)
            _tell_of_lost_copies(plan, step, transaction, asked)
    for path, txid in edited.items():
        way_on = f"`{asked.command('restore', '--force', txid, path=path)}` overwrites it, and saves it first"
        plan.not_restored.append(Left("it has changed since", path, way_on))
        plan.unfinished.add(txid)
    return _saved_in(rests[::-1], draft.timeline)


def of_rewind(draft: Draft, newer: Sequence[Snapshot]) -> Saved:
    """Add the files that the timeline did not hold, or that were moved in. The first step to change one has it."""
    rests, seen = [], set[str]()
    with Catalog(draft.timeline.workspace, [draft.timeline.private]) as catalog:
        for step in reversed(newer):
            names = [name for name in step.not_covered if name not in seen and name not in step.harmless]
            names += (source for source, _ in step.moves if os.path.isabs(source) and source not in seen)
            seen.update(step.not_covered, names)
            if names and step.txid and step.by != "guard" and (transaction := catalog.load(step.txid)):
                if _is_better_moved_back(transaction, step):
                    continue
                rests.append(_only_in(rest_of(transaction, step, draft.timeline, newer), names, draft.root))
                _add(draft, catalog, rests[-1], force=True)
    return _saved_in(rests, draft.timeline)


def _is_better_moved_back(transaction: Transaction, step: Snapshot) -> bool:
    """Does it hold only a part of what the step moved to the temp folder, while that is still there?"""
    still_there = {source for source, target in step.moves if os.path.isabs(target) and os.path.lexists(target)}
    return transaction.partial and still_there.issuperset(transaction.manifest.targets)


def _only_in(rest: Transaction, names: list[str], root: str) -> Transaction:
    """A removed worktree has a part in the git directory too, and may have lost its branch."""
    tops = [fspaths.absolute(name.removesuffix("*"), root) for name in names]
    links = (path for path in _paths(rest.parts) if os.path.basename(path) == ".git")
    has_worktree = any(fspaths.within(link, top) for link in links for top in tops)
    if has_worktree:
        tops.append(fspaths.absolute(".git/worktrees", root))

    def takes(path: str) -> bool:
        return path == root + os.sep or any(fspaths.within(path, top) for top in tops)

    return _limited(rest, takes, with_git=has_worktree)


def rest_of(transaction: Transaction, step: Snapshot, timeline: Timeline, newer: Sequence[Snapshot]) -> Transaction:
    """The transaction, without what the timeline knows as well. `newer` go back to the step at least."""
    root, ledger = timeline.workspace.root, timeline.ledger
    later = newer[: next(number for number, each in enumerate(newer) if each.id == step.id)]
    own = [each for each in newer if each.id == step.id or each.txid == transaction.txid]
    in_steps = {path for each in own for path in each.delta.covered}
    missed = tuple(path.removesuffix("*") for each in own for path in each.not_covered)
    # What was saved afterwards came from the timeline, and has no more of a nested repository than that.
    saved_before = _paths(part for part in transaction.parts if part.manifest.kind == "command")

    def is_beyond(path: str) -> bool:
        name, repo = fspaths.relative(path, root), timeline.workspace.repo
        if repo and path == configkeys.path_of(repo) and any(each.delta.config for each in own):
            return not any(each.delta.config for each in later)  # or else it goes back key by key
        if name == path or (name + "/").startswith((".git/", *missed)):
            return name not in in_steps
        if name in in_steps or name == ".":
            return False
        if any(name in each.delta.inner for each in own):
            is_gone = not os.path.lexists(
                os.path.join(root, name.partition("/.git/")[0].removesuffix("/.git"), ".git/HEAD")
            )
            return "/.git/" not in name + "/" or (is_gone and path in saved_before)
        before = next(
            (each.delta.files[name][0] for each in reversed(later) if name in each.delta.files), ledger.version(name)
        )
        return before is None or is_gap(before)

    rest = _limited(transaction, is_beyond, with_git=True)
    parts = [_with_git_beyond(part, [*own, *later], timeline) if part.root == root else part for part in rest.parts]
    return rest._replace(parts=tuple(parts))


def _with_git_beyond(part: Part, snapshots: list[Snapshot], timeline: Timeline) -> Part:
    """A step leaves out the branches and stashes of other worktrees, remote-tracking refs, and submodules' own."""
    git, now = part.manifest.git, timeline.ledger.git
    state = None
    if git and timeline.workspace.repo and not git.rebuilds:
        known = {"HEAD", *now.refs, *(name for each in snapshots for name in each.delta.refs)} - set(now.elsewhere)
        listed = {oid for each in snapshots for stashes in each.delta.stashes for oid, _ in stashes}
        refs = tuple(ref for ref in git.refs if ref.name not in known)
        stashes = tuple(stash for stash in git.stashes if stash.oid not in listed)
        if refs or stashes or git.modules or git.info:
            state = GitState(now.head, now.branch, refs=refs, stashes=stashes, keeps=git.keeps, info=git.info)
            state = state._replace(modules=git.modules)
    return part._replace(manifest=part.manifest._replace(git=state))


def _limited(transaction: Transaction, takes: Callable[[str], bool], with_git: bool) -> Transaction:
    parts = []
    for part in (part for part in transaction.parts if part.root):
        root = part.root or ""
        entries = tuple(entry for entry in part.manifest.files if takes(fspaths.absolute(entry.path, root)))
        git = part.manifest.git if with_git and takes(root + os.sep) else None
        parts.append(part._replace(manifest=part.manifest._replace(files=entries, git=git)))
    return transaction._replace(parts=tuple(parts), missing=())


def _paths(parts: Iterable[Part]) -> set[str]:
    return {fspaths.absolute(entry.path, part.root or "") for part in parts for entry in part.manifest.files}


def plan_of(catalog: Catalog, rest: Transaction, disk: Disk, force: bool = False) -> Plan | None:
    """None if it holds nothing."""
    if not any(part.manifest.files or part.manifest.git for part in rest.parts):
        return None
    return files.draft(catalog, rest, disk, "all" if force else "unedited")


def _add(draft: Draft, catalog: Catalog, rest: Transaction, force: bool) -> list[str]:
    """Returns the files that have been edited since, and stay."""
    plan = draft.plan
    try:
        its = plan_of(catalog, rest, Disk(draft.timeline, plan.writes), force)
    except GuardError as error:
        plan.not_restored.append(Left(str(error), way_on="; ".join(error.hints)))
        plan.unfinished.add(rest.txid)
        return []
    if its is None:
        return []
    names = {fspaths.relative(path, draft.root) for path in _paths(rest.parts)}
    plan.writes |= {
        path: each for path, each in its.writes.items() if fspaths.relative(path, draft.root) not in draft.files
    }
    plan.git += [git for git in its.git if git.changes_something]
    plan.worktree_links += its.worktree_links
    plan.warnings += its.warnings
    plan.not_restored += its.not_restored
    plan.conflicts += [conflict for conflict in its.conflicts if conflict.overridden]
    brought = names | {folder + ending for folder in fspaths.all_parents(names) | names for ending in ("/", "/*")}
    draft.left = {name: each for name, each in draft.left.items() if name not in brought}
    return [conflict.name for conflict in its.in_the_way]


def _tell_of_lost_copies(plan: Plan, step: Snapshot, transaction: Transaction | None, asked: Asked) -> None:
    outside = [fspaths.untilde(name) for name in step.elsewhere if not name.endswith("/")]
    if outside and not (transaction and transaction.parts and not transaction.missing):
        plan.not_restored += [Left("no copy of it is left", path) for path in outside if asked.selects(path)]


def _saved_in(oldest_first: list[Transaction], timeline: Timeline) -> Saved:
    def earlier(paths: list[str]) -> Earlier | None:
        found = (files.whole_in(each, paths, timeline.workspace.root) for each in oldest_first)
        return next((Earlier(versions) for versions in found if versions is not None), None)

    return earlier
