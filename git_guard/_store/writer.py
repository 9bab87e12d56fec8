"""Writing the parts of a transaction in a safe order."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from .._base import fs, fspaths
from .._git import Repo
from .._workspace import Workspace
from . import layout, locks, marks, places, reuse, singles, usage
from .manifest import Entry, Manifest
from .objects import Reader, update_refs
from .pack import Pack, new_pack, object_id

if TYPE_CHECKING:
    from .catalog import Transaction

# Within this long, a save may be a repeat for another hook of the same call. A host waits no longer for one.
_REPEAT_SECONDS = 90
_NOTED = 16


class Draft:
    """One part of a transaction while it is being written."""

    def __init__(self, store: Repo, manifest: Manifest, pack: Pack, reader: Reader) -> None:
        self.store, self.manifest, self.pack, self.reader = store, manifest, pack, reader
        self.files: list[Entry] = []
        self.replaces = ""  # the commit that this one amends
        self.more: list[str] = []


class Writer:
    """The parts of one transaction, by the worktree or private store that each belongs to."""

    def __init__(self, workspace: Workspace, private: Repo, template: Manifest, stack: ExitStack) -> None:
        self.workspace, self.private, self.template, self.stack = workspace, private, template, stack
        self.drafts: dict[Repo, Draft] = {}

    def draft(self, store: Repo) -> Draft:
        if store not in self.drafts:
            twin = next((d for d in self.drafts.values() if d.store.common_dir == store.common_dir), None)
            pack = twin.pack if twin else self.stack.enter_context(new_pack(store))
            singles.keep_apart(pack, self.private, self.workspace.repo, self.stack)
            manifest = self.template
            if not places.is_private(store):
                manifest = manifest._replace(root=fspaths.tilde(store.root), worktree=store.worktree)
            self.drafts[store] = Draft(store, manifest, pack, self.stack.enter_context(Reader(store)))
        return self.drafts[store]

    def expect(self, draft: Draft, files: Sequence[Entry]) -> None:
        """Say what a draft is about to get, so that it can do without what its store has."""
        is_much = sum(entry.size for entry in files) >= reuse.WORTHWHILE
        if is_much and self.stack.enter_context(reuse.relying(draft.store)):
            draft.pack.known.update(reuse.held(draft.store, len(files)))

    def amend(self, transaction: "Transaction", targets: tuple[str, ...], others: Iterable[Repo]) -> None:
        """Start from the parts that a transaction has in the workspace's two stores, and in these other ones."""
        for store in filter(None, (self.workspace.repo, self.private, *others)):
            parts = [part for part in transaction.parts if part.store.common_dir == store.common_dir]
            if not parts:
                continue
            draft, first = self.draft(store), parts[0]
            draft.replaces = first.commit
            if first.manifest.worktree != draft.manifest.worktree:
                draft.more = [first.commit]
                continue
            draft.manifest = first.manifest._replace(leaves="", targets=(*first.manifest.targets, *targets))
            draft.files = list(first.manifest.files)
            draft.more = draft.reader.commit(first.commit).parents[-first.manifest.more :][: first.manifest.more]

    def commit(self) -> list[Manifest]:
        """Write every pack, and only then the refs."""
        repo = self.workspace.repo
        ours = (self.private.common_dir, repo and repo.common_dir)
        others = {store.common_dir: store for store in self.drafts if store.common_dir not in ours}
        links = tuple((store.root, store.git_dir) for store in others.values())
        if links:
            self.draft(self.private)
        stores = {store.common_dir for store in self.drafts}
        in_repository = ours[1] in stores or any(d.manifest.in_repository for d in self.drafts.values())
        private = os.path.basename(self.private.git_dir) if ours[0] in stores else ""

        tips: dict[str, tuple[Draft, str]] = {}
        # A store's ref names the workspace's own part; parts for its other worktrees are parents of that.
        for draft in sorted(self.drafts.values(), key=lambda draft: draft.store == repo):
            manifest = draft.manifest._replace(files=tuple(draft.files))
            if draft.store.common_dir in ours:
                manifest = manifest._replace(in_repository=in_repository, private=private or manifest.private)
            if draft.store == self.private:
                manifest = manifest._replace(links=tuple(dict.fromkeys((*manifest.links, *links))))
            earlier = tips.get(draft.store.common_dir)
            more = [*draft.more, *([earlier[1]] if earlier else [])]
            draft.manifest = manifest
            tips[draft.store.common_dir] = draft, layout.write(draft.pack, draft.reader, manifest, more)

        name = layout.TRANSACTIONS + self.template.txid
        for draft, _ in tips.values():
            self.stack.enter_context(draft.pack.installed())
        for draft, commit in sorted(tips.values(), key=lambda tip: tip[0].store == self.private):
            update_refs(draft.store, f"update {name} {commit} {draft.replaces or '0' * len(commit)}")
            sync_refs([draft.store])
        usage.add(self.private, sum(draft.pack.size for draft, _ in tips.values()))
        return [draft.manifest for draft in self.drafts.values()]

    def commit_once(self, call: str) -> list[Manifest]:
        """Commit, unless another hook that the same call has reached just has. Then the manifests are that one's.

        Some hosts give a call no id, and others use one again, so all that was captured must be the same too.
        """
        held = [(store.git_dir, draft.files, draft.manifest.git) for store, draft in self.drafts.items()]
        digest = object_id("sha1", "blob", ascii((call, self.template.targets, held)).encode())
        slot = f"saved-{digest[0]}"  # unrelated saves seldom share one, and so seldom wait for each other
        note = places.own(self.private, slot)
        with locks.held(self.private, slot, lent=True):
            noted = _lines(note)
            txid = next((line.removeprefix(digest) for line in noted if line.startswith(digest)), "")
            if txid and (earlier := self._repeated(txid)):
                return earlier
            with suppress(OSError):  # beforehand, since the bridge runs a hook again if it is killed
                fs.write_in_place(note, "\n".join((digest + self.template.txid, *noted)[:_NOTED]).encode())
            return self.commit()

    def _repeated(self, txid: str) -> list[Manifest]:
        """The manifests of a transaction, if it is recent, still whole and not restored."""
        if not re.fullmatch(marks.ID, txid) or time.time() - marks.time_of(txid) > _REPEAT_SECONDS:
            return []
        from .catalog import Catalog

        with Catalog(self.workspace, [self.private]) as catalog:
            earlier = catalog.load(txid)
        if earlier is None or earlier.state != "RESTORABLE" or earlier.missing or earlier.damage:
            return []
        sync_refs(earlier.stores)
        manifests = [part.manifest for part in earlier.parts]
        return [] if any(each.dropped for each in manifests) else manifests


def sync_refs(stores: Iterable[Repo]) -> None:
    """Git syncs a ref's file, but not its folder. Whoever takes up the work of a killed hook does this again."""
    for store in stores:
        fs.sync_folder(os.path.join(store.common_dir, layout.TRANSACTIONS))


def _lines(path: str) -> list[str]:
    with suppress(OSError), open(path, "rb") as file:
        return file.read().decode(errors="replace").split()
    return []
