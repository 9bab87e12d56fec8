"""Turning destroyed work into a transaction."""

import stat
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial

from .._base import fspaths
from .._base.text import count
from .._git import Repo, short
from .._store import auditlog, locks, marks, places, privacy, sheltering, stateprivacy
from .._store.catalog import Catalog, Transaction
from .._store.gitstate import operation_entry, ref_with_tags
from .._store.loss import OPERATION_REFS
from .._store.manifest import Entry, GitState, Manifest
from .._store.objects import Reader, borrowing, deepen, missing_from
from .._store.privacy import Rules
from .._store.searching import Search
from .._store.versions import Indexed, Version
from .._store.writer import Draft, Writer, sync_refs
from .._timeline.ledger import GitLook
from .._workspace import Workspace
from . import comparison
from .comparison import Destroyed
from .present import Present
from .step import Step
from .suspect import CODE, Suspect


def save_losses(step: Step, suspect: Suspect, spared: Callable[[Collection[str]], set[str]]) -> tuple[str, list[str]]:
    """Returns the transaction's id and the names of what was destroyed, or neither. `spared` picks what is no loss."""
    workspace, private = step.timeline.workspace, step.timeline.private
    with Catalog(workspace, [private]) as catalog:
        if step.removed_repository:
            present, destroyed = None, comparison.without_repository(step)
        else:
            present = Present(step, catalog)
            destroyed = comparison.destroyed(present, suspect.moves, spared)
        all_names = _names(destroyed, workspace)
        if not all_names:
            return "", []
        with locks.held(private, "recover", lent=True):  # two agents may have seen the same loss
            destroyed = _not_yet_saved(destroyed, suspect, catalog)
            names = _names(destroyed, workspace)
            if names:
                if present:
                    destroyed = _not_yet_saved(comparison.with_companions(destroyed, present), suspect, catalog)
                destroyed = destroyed._replace(files=comparison.with_side_files(destroyed.files, step))
                earlier = suspect.txid or suspect.shared_txid
                txid = _write(destroyed, step, suspect, catalog.load(earlier) if earlier else None)
            elif step.taken.is_resumed and (made := _made_already(suspect, catalog)):
                sync_refs(made.stores)
                txid, names = made.txid, all_names
            else:
                return "", []
    auditlog.record(private, "recover", suspect.origin, code=CODE, txid=txid, paths=names[:50])
    return txid, names


def shelter_abandoned(workspace: Workspace, before: GitLook, now: GitLook) -> None:
    """An amended commit is no loss, but an earlier transaction may now be all that keeps a secret of it alive."""
    looks = [(workspace.repo, before, now)]
    for prefix, inner in now.repositories.items():
        if inner.stamps and prefix in before.repositories:
            looks.append((inner.repo(workspace.root, prefix), before.repositories[prefix].git, inner.git))
    for repo, old, new in looks:
        left = {old.head, *old.refs.values()} - {"", new.head, *new.refs.values()}
        if repo and left:
            sheltering.after_abandoning(workspace, repo, left)


def _made_already(suspect: Suspect, catalog: Catalog) -> Transaction | None:
    """By a hook that was killed before it could say so."""
    for each in catalog.since(suspect.started):
        if (each.manifest.kind, each.manifest.call) == ("recovered", suspect.origin):
            return each
    return None


def _names(destroyed: Destroyed, workspace: Workspace) -> list[str]:
    git = destroyed.git
    names = [entry.path for entry in destroyed.files if entry.is_stored]
    nested = [*dict.fromkeys(name.partition("/.git/")[0] for name in names if "/.git/" in name)]
    nested += [module.path for module in git.modules]
    names = [*(f"the repository in {folder}/" for folder in nested), *(name for name in names if "/.git/" not in name)]
    if git.rebuilds:
        return ["the repository (.git)", *names]
    if git.operation:
        return ["the merge or rebase in progress", *names]
    named = set(names)
    names += [f"staged changes to {path}" for path in git.to_stage if path not in named][:50]
    places = [("", git), *((f" in {fspaths.relative(r.root, workspace.root)}", s) for r, s in destroyed.inner.items())]
    for place, state in places:
        names += [f"commits of {short(ref.name)}{place}" for ref in state.refs]
        if state.stashes:
            names.append(count(len(state.stashes), "stash", "stashes") + place)
    return names


def _staged_as(path: str, entry: Indexed | None) -> object:
    return path, entry.stages if entry and not entry.is_intended else ()


def _not_yet_saved(destroyed: Destroyed, suspect: Suspect, catalog: Catalog) -> Destroyed:
    """Leave out what a transaction has saved since the call began: its own, or another agent's."""
    saved: set[object] = set()
    elsewhere = set(suspect.exempt)
    for transaction in catalog.since(suspect.started):
        for part in transaction.parts:
            git = part.manifest.git or GitState()
            saved.update((fspaths.absolute(e.path, part.root or ""), e.oid) for e in part.manifest.files)
            saved.update(_staged_as(*item) for item in git.to_stage.items())
            saved.update((*(ref.oid for ref in git.refs), *(stash.oid for stash in git.stashes)))
            saved.update(("module", module.path) for module in git.modules)
            if git.worktree and part.root and part.root != catalog.workspace.root:
                elsewhere.add(part.root)
            if git.switches:
                saved.add(git.head)
            if git.rebuilds:
                saved.add("rebuilds")
            if git.operation:
                saved.add("operation")

    def unsaved(git: GitState) -> GitState:
        refs = tuple(ref for ref in git.refs if ref.oid not in saved)
        if "operation" in saved:
            git = git._replace(operation=(), keeps=(), switches=False)
        return git._replace(
            rebuilds=False,
            checks_out=git.checks_out and bool(refs or git.operation),
            indexed={
                path: entry
                for path, entry in git.indexed.items()
                if (path in kept if path in git.staying else _staged_as(path, entry) not in saved)
            },
            staying=git.staying & kept,
            refs=refs,
            stashes=tuple(stash for stash in git.stashes if stash.oid not in saved),
            modules=tuple(module for module in git.modules if ("module", module.path) not in saved),
        )

    root = catalog.workspace.root
    files = [e for e in destroyed.files if (fspaths.absolute(e.path, root), e.oid) not in saved]
    if elsewhere:
        paths = ((entry, fspaths.absolute(entry.path, root)) for entry in files)
        files = [entry for entry, path in paths if elsewhere.isdisjoint((path, *fspaths.parents(path)))]
    if destroyed.git.rebuilds and "rebuilds" not in saved:
        return Destroyed(files, destroyed.git)
    kept = {entry.path for entry in files}
    inner = ((repo, unsaved(git)) for repo, git in destroyed.inner.items() if repo.root not in elsewhere)
    return Destroyed(files, unsaved(destroyed.git), {repo: git for repo, git in inner if git.refs or git.stashes})


def _write(destroyed: Destroyed, step: Step, suspect: Suspect, earlier: Transaction | None) -> str:
    """One call makes one transaction, so if the call has one already, this adds to it."""
    workspace, private, held = step.timeline.workspace, step.timeline.private, step.timeline.chain.reader
    git, repo = destroyed.git, None if destroyed.git.rebuilds else workspace.repo
    with marks.new_id(private, workspace.repo) as fresh, ExitStack() as stack:
        amended = earlier if earlier and earlier.parts else None
        txid = amended.txid if amended else suspect.shared_txid or fresh
        targets = tuple(entry.path for entry in destroyed.files if entry.is_stored)[:200]
        where = fspaths.tilde(workspace.root), step.timeline.chain.worktree
        template = Manifest(txid, "recovered", int(time.time()), CODE, suspect.origin, *where, targets)
        writer = Writer(workspace, private, template, stack)
        if amended:
            writer.amend(amended, targets, destroyed.inner)
        search, rules = Search(), _rules(repo, step) if repo else None
        commits = [*(ref.oid for ref in git.refs), *(stash.oid for stash in git.stashes)]
        if git.rebuilds or git.indexed or git.operation or git.modules or git.info or commits:
            draft = _draft_for(git, rules, writer, held, search) if rules else writer.draft(private)
            as_refs = (each for each in step.before.refs.items() if git.operation and each[0] in OPERATION_REFS)
            for name, oid in as_refs:
                entry = operation_entry(name, oid, partial(draft.pack.add, "blob"))
                git = git._replace(operation=(*git.operation, entry), keeps=(*git.keeps, oid))
            add_state(draft, git, held)
        for inner, state in destroyed.inner.items():
            with Reader(inner) as reader:
                add_state(_draft_for(state, Rules(inner, workspace.settings), writer, reader, search), state, held)
        entries = {entry.path: entry for entry in destroyed.files}
        secret = set(entries)
        if rules and not writer.has_private_state(rules.repo):
            secret = privacy.private_among(entries, rules, privacy.stored_in(held), search)
        shares: dict[Repo, list[Entry]] = {}
        for entry in destroyed.files:
            shares.setdefault(repo if repo and entry.path not in secret else private, []).append(entry)
        for store, share in shares.items():
            writer.expect(writer.draft(store), share)
            add_files(writer.draft(store), share, held)
        for draft in writer.drafts.values():
            if not places.is_private(draft.store):
                kept_out = secret.intersection(targets)
                named = tuple(name for name in draft.manifest.targets if name not in kept_out)
                draft.manifest = draft.manifest._replace(targets=named)
        writer.commit()
    if amended:
        for store in amended.stores:
            marks.clear(store, "restored", txid)
    return txid


def _rules(repo: Repo, step: Step) -> Rules:
    """As they were before the step. One that has changed what git ignores everywhere counts as a changed .gitignore."""
    before = {path: old for path, (old, _) in step.changes.items()}
    if _ignoring(step.taken.before) != _ignoring(step.timeline.ledger.git):
        before[".gitignore"] = Version(stat.S_IFREG)
    return Rules(repo, step.timeline.workspace.settings, before)


def _ignoring(look: GitLook) -> list[tuple[str, str]]:
    return [each for each in (*look.info, *look.config) if each[0] in ("info/exclude", "core.excludesfile")]


def _draft_for(git: GitState, rules: Rules, writer: Writer, held: Reader, search: Search) -> Draft:
    """The part that is to hold a worktree's git state. Commits that git has pruned are only in the private store."""
    repo, live = rules.repo, stateprivacy.live_tips(rules.repo)
    if missing_from(repo, git.tips):
        draft = writer.private_draft(repo, live)
        if repo.object_format == writer.private.object_format:
            draft.lender = writer.stack.enter_context(borrowing([repo, writer.private]))
            deepen(draft.lender)
        return draft
    is_private = writer.has_private_state(repo)
    if is_private or stateprivacy.is_private(git, rules, held, search, live, {}):
        return writer.private_draft(repo, live)
    return writer.draft(repo)


def add_files(draft: Draft, entries: list[Entry], held: Reader) -> None:
    for entry in entries:
        if entry.is_stored and not draft.pack.has(entry.oid):
            held.copy(entry.oid, draft.pack)
    draft.files += entries


def add_state(draft: Draft, git: GitState, held: Reader) -> None:
    missing = set()
    for path, oid in git.staged_blobs:
        if held.has(oid):
            draft.pack.add("blob", held.read(oid))
        elif not (oid in draft.pack.known or draft.reader.has(oid)):
            missing.add(path)
    index = {path: entry for path, entry in git.indexed.items() if path not in missing}
    for oid in (oid for module in git.modules for _, oid in module.git.staged_blobs):
        if held.has(oid) and held.info(oid)[0] == "blob":
            draft.pack.add("blob", held.read(oid))
    for file in (file for file in git.operation if file.is_stored and file.oid not in draft.pack.known):
        draft.pack.add("blob", held.read(file.oid))
    git = _with_tags(git._replace(indexed=index, staying=git.staying - missing), draft, is_whole=git.rebuilds)
    draft.manifest = draft.manifest._replace(git=draft.manifest.git.joined(git) if draft.manifest.git else git)


def _with_tags(git: GitState, draft: Draft, is_whole: bool) -> GitState:
    """`is_whole` is for a repository that has to be made again."""
    with Reader(draft.lender or draft.store) as reader:
        keep = partial(draft.pack.add, "blob")
        peeled = [ref_with_tags(ref.name, ref.oid, ref.after, reader, keep) for ref in git.refs]
    keeps = [*git.keeps, *(target for ref, target in peeled if ref.tags)]
    if is_whole and git.head:
        keeps.append(git.head)
    modules = tuple(module._replace(git=_with_tags(module.git, draft, is_whole=True)) for module in git.modules)
    return git._replace(refs=tuple(ref for ref, _ in peeled), keeps=tuple(keeps), modules=modules)
