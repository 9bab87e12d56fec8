"""Writing a plain folder's store anew, because `git init` has given the folder another hash function.

Steps, prompts and transactions keep their ids. Commits cannot be carried over, so a store that has any is kept too.
"""

import os
import shutil
from contextlib import ExitStack
from functools import partial

from .. import _workspace
from .._base import fs
from .._following import calls
from .._following.pending import Outside
from .._git import Repo
from .._store import auditlog, holdings, identity, layout, locks, marks, measuring, places, singles, usage
from .._store.catalog import Catalog
from .._store.chain import Chain, every_chain
from .._store.objects import TREE, Reader, tree_text, update_refs
from .._store.pack import CHUNK, Pack, hasher, new_pack
from .._store.snapshots import Changes, Delta, Snapshot
from .._store.versions import Version
from .._timeline.ledger import CTIME, OID, GitLook, Ledger, version_of
from .._timeline.timeline import Timeline, opened
from .._workspace import Workspace
from .._workspace.gitstatus import Blob
from . import relocating

# Of a store's own notes, those that are about its objects or about work under way.
_LEFT_BEHIND = shutil.ignore_patterns("packs", "tmp", "copies", "ledger", "ending", "tie-*", "*.mutex", "*.tmp")
# Of a ledger's fields, those that name no object.
_UNCHANGED = (
    "id",
    "last_id",
    "time",
    "rules",
    "gaps",
    "said",
    "dropped",
    "checkpoint",
    "checkpoint_for",
    "crowds",
    "waiting",
)


class _Copier:
    """Copies objects to a pack of the other format."""

    def __init__(self, reader: Reader, pack: Pack) -> None:
        self.reader, self.pack = reader, pack
        self.new_ids: dict[str, str] = {}

    def blob(self, oid: str) -> str:
        """Empty if it was borrowed from a repository that has gone."""
        if oid not in self.new_ids:
            if not self.reader.has(oid):
                self.new_ids[oid] = ""
            elif (size := self.reader.info(oid)[1]) > 4 * CHUNK:
                self.new_ids[oid] = self.pack.add_stream(
                    size, self.reader.chunks(oid), partial(self._identify, oid, size)
                )
            else:
                self.new_ids[oid] = self.pack.add("blob", self.reader.read(oid))
        return self.new_ids[oid]

    def _identify(self, oid: str, size: int) -> str:
        digest = hasher(self.pack.store.object_format, "blob", size)
        for chunk in self.reader.chunks(oid):
            digest.update(chunk)
        return digest.hexdigest()

    def tree(self, oid: str) -> str:
        if oid not in self.new_ids:
            entries = {}
            for name, (mode, old) in self.reader.tree(oid).items():
                if new := self.tree(old) if mode == TREE else self.blob(old):
                    entries[name] = Blob(mode, new)
            self.new_ids[oid] = self.pack.add("tree", tree_text(entries))
        return self.new_ids[oid]

    def version(self, old: Version | None) -> Version | None:
        if old is None or not old.oid:
            return old
        if oid := self.blob(old.oid):
            return old._replace(oid=oid, hold="" if old.hold == "borrowed" else old.hold)
        return old._replace(oid="", hold="unreadable")

    def changes(self, old: Changes[Version]) -> Changes[Version]:
        return {path: (self.version(before), self.version(after)) for path, (before, after) in old.items()}

    def snapshot(self, old: Snapshot) -> Snapshot:
        delta = Delta(self.changes(old.delta.files), self.changes(old.delta.inner))
        by = None if old.delta.changes_git and not delta.is_step else old.by
        return old._replace(by=by, delta=delta, head="", branch="", ours=(), seam=False, tree=self.tree(old.tree))


def rehash(old: Repo, object_format: str) -> None:
    """The new store is made aside, so that one which is cut short changes nothing."""
    folder = places.folder_of(old)
    workspace, new = _workspace.plain(folder), places.store_for(folder, object_format)
    with locks.held(old, "collect"), ExitStack() as stack:
        scratch = os.path.join(stack.enter_context(locks.scratch(old)), "store.git")
        draft = new._replace(git_dir=scratch, common_dir=scratch)
        places.create(draft, folder)
        _copy_notes(old, draft)
        new_ids: dict[str, str] = {}
        is_whole = not any(chain.worktree for chain in every_chain(old))
        if (chain := Chain(old, "")).tip():
            is_whole &= _copy_timeline(stack.enter_context(opened(workspace, chain)), Chain(draft, ""), new_ids)
        is_whole &= _copy_transactions(workspace, old, draft, os.path.basename(new.git_dir), new_ids)
        usage.record(draft, measuring.measure_all([draft]))
        os.rename(draft.git_dir, new.git_dir)
        fs.sync_folder(os.path.dirname(new.git_dir))
    for call in calls.every(old):
        calls.write(call._replace(private=new, outside=Outside(changed=call.outside.changed)))
    if known := identity.noted(new.git_dir):
        identity.note(new.git_dir, known)
    identity.forget(old.git_dir)
    if is_whole:
        os.rename(old.git_dir, aside := f"{old.git_dir}.{os.urandom(4).hex()}.tmp")
        fs.remove_tree(aside)
    else:
        relocating.set_aside(old)


def _copy_notes(old: Repo, new: Repo) -> None:
    if os.path.exists(auditlog.path(old)):
        shutil.copy2(auditlog.path(old), auditlog.path(new))
    for name in ("agent-guard", "restricted"):
        if os.path.isdir(source := os.path.join(old.git_dir, name)):
            shutil.copytree(source, os.path.join(new.git_dir, name), ignore=_LEFT_BEHIND, dirs_exist_ok=True)


def _copy_timeline(timeline: Timeline, chain: Chain, new_ids: dict[str, str]) -> bool:
    """Returns whether that was all of it."""
    line = holdings.line_of(timeline.chain, timeline.chain.tip())
    chain.create(timeline.workspace.root)
    _copy_notes(timeline.chain.store, chain.store)
    with chain, new_pack(chain.store) as pack, ExitStack() as stack:
        singles.keep_apart(pack, chain.private, None, stack)
        copier, ledger = _Copier(timeline.chain.reader, pack), Ledger(chain.store)
        ledger.tip, ledger.tree = chain.write(pack, "", map(copier.snapshot, line))
        _copy_ledger(timeline.ledger, ledger, copier)
        with pack.installed():
            chain.move(ledger.tip)
        if timeline.ledger.tip:
            ledger.save()
    new_ids.update(copier.new_ids)
    return not any(each.head or each.delta.changes_git for each in line)


def _copy_ledger(old: Ledger, new: Ledger, copier: _Copier) -> None:
    """The index through which git checks the files is left behind, so the next snapshot checks each itself."""
    for name in _UNCHANGED:
        setattr(new, name, getattr(old, name))
    new.git, new.watched = GitLook(inner=old.git.inner), set(old.watched)
    for path, known in old.everything():
        if known[OID] and (version := copier.version(version_of(known))):
            new.put(path, (version.mode, version.oid, version.size, version.mtime, version.hold, *known[CTIME:]))
            new.watched.add(path)
        else:
            new.put(path, known)
    for prefix, stamp in old.stamps.items():
        new.restamp(prefix, stamp)
    new.large = {path: list(filter(None, map(copier.new_ids.get, oids))) for path, oids in old.large.items()}


def _copy_transactions(workspace: Workspace, old: Repo, new: Repo, name: str, new_ids: dict[str, str]) -> bool:
    """Returns whether that was all of them. `name` is the one that the new store is to have."""
    with Catalog(workspace, [old]) as catalog, new_pack(new) as pack, Reader(new) as reader, ExitStack() as stack:
        singles.keep_apart(pack, new, None, stack)
        copier, refs, is_whole = _Copier(catalog.reader(old), pack), [], not catalog.ids(layout.CHECKPOINTS)
        for transaction in catalog.transactions():
            manifests = [part.manifest for part in transaction.parts if part.store == old]
            if transaction.damage or len(manifests) != 1 or manifests[0].git or manifests[0].in_repository:
                is_whole = False
                continue
            files = tuple(entry._replace(version=copier.version(entry.version)) for entry in manifests[0].files)
            if any(entry.version and entry.version.hold for entry in files):
                is_whole = False
                continue
            commit = layout.write(pack, reader, manifests[0]._replace(files=files, private=name))
            refs.append(f"create {layout.TRANSACTIONS}{transaction.txid} {commit}")
        with pack.installed():
            update_refs(new, *refs)
    new_ids.update(copier.new_ids)
    for txid in marks.marked(new, "outcome"):
        left = marks.read(new, "outcome", txid)
        left["files"] = {path: new_ids.get(oid, oid) for path, oid in left.get("files", {}).items()}
        marks.write(new, "outcome", txid, left)
    return is_whole
