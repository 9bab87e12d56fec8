"""Writing the parts of a transaction in a safe order."""

import json
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from .._base import fs, fspaths
from .._git import Repo
from .._workspace import Workspace
from . import layout, locks, marks, places, privacy, reuse, singles, usage
from .manifest import Entry, GitState, Manifest
from .objects import Reader, update_refs
from .pack import Pack, new_pack, object_id

if TYPE_CHECKING:
    from .catalog import Transaction

# Within this long, a save may be a repeat for another hook of the same call. A host waits no longer for one.
_REPEAT_SECONDS = 90
_NOTED = 16


class Draft:
    """One part of a transaction while it is being written."""

    def __init__(self, store: Repo, repo: Repo | None, manifest: Manifest, pack: Pack, reader: Reader) -> None:
        self.store, self.manifest, self.pack, self.reader = store, manifest, pack, reader
        self.repo = repo  # the worktree that it is about
        self.files: list[Entry] = []
        self.replaces = ""  # the commit that this one amends
        self.more: list[str] = []
        self.committed_in = ""  # a commit that has some of the files, which were therefore not searched
        self.lender: Repo | None = None  # has the commits that a private part is to keep
        self.live: Collection[str] = ()  # with a lender: the commits that the user's own refs will name

    def keep(self, commits: tuple[str, ...]) -> None:
        kept = GitState(keeps=commits)
        self.manifest = self.manifest._replace(git=self.manifest.git.joined(kept) if self.manifest.git else kept)


class Writer:
    """The parts of one transaction. A worktree may have one in its repository, and one in its private store."""

    def __init__(self, workspace: Workspace, private: Repo, template: Manifest, stack: ExitStack) -> None:
        self.workspace, self.private, self.template, self.stack = workspace, private, template, stack
        self.drafts: dict[tuple[Repo, Repo | None], Draft] = {}

    def draft(self, store: Repo, repo: Repo | None = None) -> Draft:
        """Unless `repo` says otherwise, the part in a private store is about the workspace."""
        repo = (repo or self.workspace.repo) if places.is_private(store) else store
        if (store, repo) not in self.drafts:
            twin = next((d for d in self.drafts.values() if d.store.common_dir == store.common_dir), None)
            pack = twin.pack if twin else self.stack.enter_context(new_pack(store))
            singles.keep_apart(pack, self.private, self.workspace.repo, self.stack)
            manifest = self.template._replace(screened=not places.is_private(store))
            if repo and (store == repo or repo != self.workspace.repo):
                manifest = manifest._replace(root=fspaths.tilde(repo.root), worktree=repo.worktree)
            self.drafts[store, repo] = Draft(store, repo, manifest, pack, self.stack.enter_context(Reader(store)))
        return self.drafts[store, repo]

    def private_draft(self, repo: Repo, live: Collection[str] = ()) -> Draft:
        """The part for a worktree whose git state stays out of its repository. It is lent that one's commits."""
        own = self.workspace.repo
        is_own = own is not None and own.common_dir == repo.common_dir
        store = self.private if is_own else places.private_store(self.workspace.at(repo))
        draft = self.draft(store, repo)
        draft.lender, draft.live = draft.lender or repo, live or draft.live
        return draft

    def has_private_state(self, repo: Repo) -> bool:
        return any(d.repo == repo and d.manifest.git and places.is_private(d.store) for d in self.drafts.values())

    def expect(self, draft: Draft, files: Sequence[Entry]) -> None:
        """Say what a draft is about to get, so that it can do without what its store has."""
        is_much = sum(entry.size for entry in files) >= reuse.WORTHWHILE
        if is_much and self.stack.enter_context(reuse.relying(draft.store)):
            draft.pack.known.update(reuse.held(draft.store, len(files)))

    def amend(self, transaction: "Transaction", targets: tuple[str, ...], others: Iterable[Repo]) -> None:
        """Start from the parts that a transaction has in the workspace's two stores, and in those of other ones."""
        stores = [(store, self.workspace.repo) for store in (self.workspace.repo, self.private) if store]
        for repo in others:
            stores += ((store, repo) for store in (repo, *places.private_stores_of(repo, self.workspace)))
        amended = set()
        for store, about in stores:
            parts = [part for part in transaction.parts if part.store.common_dir == store.common_dir]
            if not parts or store.common_dir in amended:
                continue
            amended.add(store.common_dir)
            draft, first = self.draft(store, about), parts[0]
            draft.replaces = first.commit
            if first.manifest.worktree != draft.manifest.worktree:
                draft.more = [first.commit]
                continue
            draft.manifest = first.manifest._replace(leaves="", targets=(*first.manifest.targets, *targets))
            draft.files = list(first.manifest.files)
            draft.more = draft.reader.commit(first.commit).parents[-first.manifest.more :][: first.manifest.more]

    def commit(self) -> list[Manifest]:
        """Write every pack, and only then the refs."""
        self._borrow_commits()
        repo = self.workspace.repo
        ours = (self.private.common_dir, repo and repo.common_dir)
        others = {d.repo.common_dir: d.repo for d in self.drafts.values() if d.repo and d.store.common_dir not in ours}
        links = tuple((other.root, other.git_dir) for other in others.values())
        if links:
            self.draft(self.private)
        stores = {draft.store.common_dir for draft in self.drafts.values()}
        in_repository = ours[1] in stores or any(d.manifest.in_repository for d in self.drafts.values())
        private = os.path.basename(self.private.git_dir) if ours[0] in stores else ""

        tips: dict[str, tuple[Draft, str]] = {}
        replaced = {draft.store.common_dir: draft.replaces for draft in self.drafts.values() if draft.replaces}
        # A store's ref names the workspace's own part; parts for its other worktrees are parents of that.
        for draft in sorted(self.drafts.values(), key=lambda draft: draft.repo == repo):
            manifest = draft.manifest._replace(files=tuple(draft.files))
            if draft.store.common_dir in ours:
                manifest = manifest._replace(in_repository=in_repository, private=private or manifest.private)
            if (draft.store, draft.repo) == (self.private, repo):
                manifest = manifest._replace(links=tuple(dict.fromkeys((*manifest.links, *links))))
            if not places.is_private(draft.store):
                manifest = privacy.masked(manifest)
            earlier = tips.get(draft.store.common_dir)
            more = [*draft.more, *([earlier[1]] if earlier else [])]
            draft.manifest = manifest
            tips[draft.store.common_dir] = draft, layout.write(draft.pack, draft.reader, manifest, more)

        name = layout.TRANSACTIONS + self.template.txid
        for draft in self.drafts.values():
            if draft.committed_in:
                marks.note_commit(draft.store, self.template.txid, draft.committed_in)
        for draft, _ in tips.values():
            self.stack.enter_context(draft.pack.installed())
        for draft, commit in sorted(tips.values(), key=lambda tip: tip[0].store == self.private):
            old = replaced.get(draft.store.common_dir, draft.store.no_object)
            update_refs(draft.store, f"update {name} {commit} {old}")
            sync_refs([draft.store])
        usage.add(self.private, sum(draft.pack.size for draft, _ in tips.values()))
        return [draft.manifest for draft in self.drafts.values()]

    def _borrow_commits(self) -> None:
        borrowers = [draft for draft in self.drafts.values() if draft.lender and draft.manifest.git]
        for store in sorted({draft.store for draft in borrowers}):
            from . import history

            self.stack.enter_context(locks.held(store, "history"))
            for draft in (each for each in borrowers if each.store == store):
                assert draft.lender and draft.repo and draft.manifest.git
                git = history.fitted(draft.manifest.git, draft.lender, draft.repo, store, draft.live, draft.pack)
                draft.manifest = draft.manifest._replace(git=git)
                staged = [oid for _, oid in git.staged_blobs if oid not in draft.pack.known]
                tips = staged if git.packs else [*staged, *git.tips]
                pushed = history.pushed_in(draft.repo, draft.live)
                self.stack.enter_context(history.lent(draft.lender, store, tips, pushed))
                draft.reader.close()
                if anchors := history.anchors(git, draft.lender, draft.repo, draft.live):
                    self.draft(draft.repo).keep(anchors)

    def commit_once(self, call: str) -> list[Manifest]:
        """Commit, unless another hook that the same call has reached just has. Then the manifests are that one's.

        Some hosts give a call no id, and others use one again, so all that was captured must be the same too.
        """
        states = [(store.git_dir, draft.manifest.git) for (store, _), draft in self.drafts.items()]
        files = json.dumps([draft.files for draft in self.drafts.values()])  # much quicker than `ascii`
        digest = object_id("sha1", "blob", (ascii((call, self.template.targets, states)) + files).encode())
        slot = f"saved-{digest[0]}"  # unrelated saves seldom share one, and so seldom wait for each other
        note = places.own(self.private, slot)
        with locks.held(self.private, slot, lent=True):
            noted = _lines(note)
            txid = next((line.removeprefix(digest) for line in noted if line.startswith(digest)), "")
            is_recent = re.fullmatch(marks.ID, txid) and time.time() - marks.time_of(txid) <= _REPEAT_SECONDS
            if is_recent and (earlier := self.take_up(txid)):
                return earlier
            with suppress(OSError):  # beforehand, since the bridge runs a hook again if it is killed
                fs.write_in_place(note, "\n".join((digest + self.template.txid, *noted)[:_NOTED]).encode())
            return self.commit()

    def take_up(self, txid: str, fits: Callable[["Transaction"], bool] = lambda _: True) -> list[Manifest]:
        """The manifests of an earlier transaction that is to stand for this one. Empty if it cannot.

        It must still be as it was saved, and not yet restored.
        """
        from .catalog import Catalog

        with Catalog(self.workspace, [self.private]) as catalog:
            earlier = catalog.load(txid)
        if earlier is None or earlier.state != "RESTORABLE" or earlier.missing or earlier.damage:
            return []
        if any(part.manifest.dropped for part in earlier.parts) or not fits(earlier):
            return []
        sync_refs(earlier.stores)
        return [part.manifest for part in earlier.parts]


def sync_refs(stores: Iterable[Repo]) -> None:
    """Git syncs a ref's file, but not its folder. Whoever takes up the work of a killed hook does this again."""
    for store in stores:
        fs.sync_folder(os.path.join(store.common_dir, layout.TRANSACTIONS))


def _lines(path: str) -> list[str]:
    with suppress(OSError), open(path, "rb") as file:
        return file.read().decode(errors="replace").split()
    return []
