"""Finding transactions and checkpoints, and putting their parts together."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import Any, Literal, NamedTuple, Self

from .. import _git, _workspace
from .._base import fs, fspaths
from .._base.errors import GuardError
from .._base.request import Caller
from .._base.text import one_line, some
from .._git import GitError, Repo
from .._workspace import Workspace
from . import format1, layout, marks, places
from .manifest import Manifest
from .marks import ID, time_of
from .objects import Damaged, Reader

State = Literal["RESTORABLE", "RESTORED", "PURGED"]
Warn = Callable[[str], None]  # hears of a workspace that cannot be opened


class Part(NamedTuple):
    store: Repo
    commit: str
    files_commit: str
    manifest: Manifest
    root: str | None  # where its relative paths belong today; None if that worktree is gone
    foreign: bool  # it was imported, so its absolute paths and its links mean nothing here

    @property
    def is_private(self) -> bool:
        return places.is_private(self.store)

    @property
    def makes_worktree(self) -> bool:
        """It is all of a worktree that has gone. A manifest from anywhere else is not trusted with a place."""
        return bool(self.manifest.git and self.manifest.git.worktree) and self.is_private and not self.foreign


class Transaction(NamedTuple):
    txid: str
    manifest: Manifest  # of its first part, or as much as is known if it has none
    parts: tuple[Part, ...] = ()
    state: State = "RESTORABLE"
    pinned: bool = False
    missing: tuple[str, ...] = ()  # parts that are gone
    damage: tuple[str, ...] = ()  # parts that cannot be read

    @property
    def is_checkpoint(self) -> bool:
        return self.manifest.kind == "checkpoint"

    @property
    def holdings(self) -> str:
        return layout.describe([part.manifest for part in self.parts]) if self.parts else ""

    @property
    def partial(self) -> bool:
        return bool(self.missing) or any(part.manifest.partial for part in self.parts)

    @property
    def rebuilds(self) -> bool:
        """Does it hold a repository that was itself destroyed?"""
        return any(part.manifest.git and part.manifest.git.rebuilds for part in self.parts)

    @property
    def stores(self) -> list[Repo]:
        return list({part.store.common_dir: part.store for part in self.parts}.values())


def is_called(txid: str, text: str) -> bool:
    return bool(text and txid) and (txid.startswith(text) or txid[-4:] == text)


class Catalog:
    """The saved work of one repository, or of one folder that has none."""

    def __init__(self, workspace: Workspace, privates: list[Repo] | None = None) -> None:
        self.workspace = workspace
        self.privates = places.private_stores(workspace) if privates is None else privates
        self.stores = [*filter(None, [workspace.repo]), *self.privates]
        self._readers: dict[str, Reader] = {}
        self._root = cache(places.worktree_root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the packs, which Windows could not replace or delete otherwise. It can still be read afterwards."""
        for reader in self._readers.values():
            reader.close()

    def reader(self, store: Repo) -> Reader:
        return self._readers.setdefault(store.common_dir, Reader(store))

    def ids(self, prefix: str = layout.TRANSACTIONS) -> list[str]:
        """Newest first."""
        stores = self.stores if prefix == layout.TRANSACTIONS else self.privates
        listings = [_git.start(store, "rev-parse", "--symbolic", f"--glob={prefix}") for store in stores]
        text = b"".join(map(_git.finish, listings)).decode(errors="replace")
        ids = set(re.findall(f"(?m)^{prefix}({ID})$", text))
        loose = {name for store in stores for name in fs.listing(os.path.join(store.common_dir, prefix))}
        ids.update(name for name in loose - ids if re.fullmatch(ID, name))  # git leaves damaged refs out
        return sorted(ids, reverse=True)

    def transactions(self, prefix: str = layout.TRANSACTIONS, purged: bool = False) -> Iterator[Transaction]:
        """Newest first, without those that a crash left half written."""
        gone = {txid for store in self.privates for txid in marks.marked(store, "purged")} if purged else ()
        for txid in sorted({*self.ids(prefix), *gone}, reverse=True) if gone else self.ids(prefix):
            if (found := self.load(txid, prefix)) and not self._is_half_written(found):
                yield found

    def everything(self) -> list[Transaction]:
        """All that has a ref: the transactions, and then the checkpoints of format 1."""
        return [each for prefix in layout.SAVED for each in self.transactions(prefix)]

    def since(self, txid: str) -> Iterator[Transaction]:
        """Like `transactions`, back to an id."""
        found = map(self.load, takewhile(txid.__le__, self.ids()))
        return (each for each in found if each and not self._is_half_written(each))

    def _is_half_written(self, found: Transaction) -> bool:
        return bool(found.missing) and any(marks.has(store, "unfinished", found.txid) for store in self.privates)

    def load(self, txid: str, prefix: str = layout.TRANSACTIONS) -> Transaction | None:
        parts: list[Part] = []
        damage: list[str] = []
        missing: list[str] = []
        seen: set[str] = set()

        def take(store: Repo | None, repo: Repo | None = self.workspace.repo) -> bool:
            if store is None or store.common_dir in seen:
                return store is not None
            if not self.reader(store).has(prefix + txid) and not self._is_broken(store, prefix + txid):
                return False
            seen.add(store.common_dir)
            try:
                parts.extend(self._parts(store, repo, prefix + txid, txid))
            except Damaged as error:
                damage.append(f"{error}, in {fspaths.tilde(store.common_dir)}")
            return True

        for store in self.stores:
            take(store)
        for part in parts:  # grows as it goes
            manifest = part.manifest
            lacks_private = manifest.private and not any(other.is_private for other in parts)
            if lacks_private and not (part.foreign or damage or take(places.named(manifest.private))):
                missing.append("its private part is not on this machine")
            repo = self.workspace.repo
            if manifest.in_repository and not (repo and repo.common_dir in seen) and part.is_private:
                missing.append("its part in the repository is gone")
            if part.is_private and not part.foreign:
                for root, git_dir in manifest.links:
                    linked = _linked(root, git_dir)
                    its = (linked, *places.private_stores_of(linked, self.workspace)) if linked else ()
                    if not [store for store in its if take(store, linked)]:
                        missing.append(f"its part in {fspaths.tilde(root)} is gone")

        if not seen:
            return self._tombstone(txid) if prefix == layout.TRANSACTIONS else None
        stores = [*self.stores, *(part.store for part in parts)]
        return Transaction(
            txid,
            parts[0].manifest if parts else Manifest(txid, "command", time_of(txid), "DAMAGED", Caller()),
            tuple(_without_what_has_moved(part, parts) for part in parts),
            "RESTORED" if any(marks.has(store, "restored", txid) for store in stores) else "RESTORABLE",
            any(marks.has(store, "pinned", txid) for store in stores),
            tuple(dict.fromkeys(missing)),
            tuple(damage),
        )

    @staticmethod
    def _is_broken(store: Repo, ref: str) -> bool:
        """A loose ref that names no object, which is damage and not absence."""
        return os.path.exists(os.path.join(store.common_dir, ref))

    def _parts(self, store: Repo, repo: Repo | None, name: str, txid: str, depth: int = 0) -> Iterator[Part]:
        """`repo` is the one that a private store belongs to."""
        reader = self.reader(store)
        commit = reader.resolve(name)
        manifest, files_commit, more = layout.read(reader, commit)
        if manifest.txid != txid or depth > 64:
            raise Damaged("its manifest belongs to another transaction")
        private, foreign = places.is_private(store), marks.has(store, "imported", txid)
        if not private and any(os.path.isabs(entry.path) for entry in manifest.files):
            raise Damaged("its manifest has an absolute path, which only a private store may")
        if foreign:
            root: str | None = self.workspace.root
        elif private and manifest.git and manifest.git.worktree:
            root = fspaths.absolute(fspaths.untilde(manifest.git.worktree), places.folder_of(store))
        elif not private or repo:
            root = self._root(repo if private else store, manifest.worktree)
        else:
            root = fspaths.untilde(manifest.root) if manifest.worktree else places.folder_of(store)
        if private and root and not foreign and root != (was := fspaths.untilde(manifest.root)):
            manifest = manifest._replace(
                files=tuple(entry._replace(path=fspaths.moved(entry.path, was, root)) for entry in manifest.files),
                links=tuple((fspaths.moved(a, was, root), fspaths.moved(b, was, root)) for a, b in manifest.links),
            )
        yield Part(store, commit, files_commit, manifest, root, foreign)
        for oid in more:
            yield from self._parts(store, repo, oid, txid, depth + 1)

    def _tombstone(self, txid: str) -> Transaction | None:
        for store in self.privates:
            if known := marks.read(store, "purged", txid):
                texts: dict[str, Any] = {name: str(known.get(name, "")) for name in format1.CALLER_KEYS}
                call = Caller(**texts)
                return Transaction(
                    txid, Manifest(txid, "command", time_of(txid), str(known.get("code")), call), state="PURGED"
                )
        return None

    def matching(self, text: str) -> list[Transaction]:
        """The transactions and checkpoints whose id starts with `text`, or ends in those four digits."""
        text = text.removeprefix("refs/").removeprefix("agent-guard/")
        for prefix in layout.SAVED:
            ids = [text] if re.fullmatch(ID, text) else self.ids(prefix)
            wanted = [txid for txid in ids if is_called(txid, text)]
            if found := [transaction for txid in wanted[:10] if (transaction := self.load(txid, prefix))]:
                return found
        return []


def _without_what_has_moved(part: Part, parts: list[Part]) -> Part:
    """A move to the private store that was cut short leaves git's state in both, and it must come back only once."""
    git = part.manifest.git
    states = (each.manifest.git for each in parts if each.is_private and each.root == part.root)
    if git and not part.is_private and any(state and state.joined(git) == state for state in states):
        return part._replace(manifest=part.manifest._replace(git=None))
    return part


def _linked(root: str, git_dir: str) -> Repo | None:
    with suppress(GitError):
        if (repo := _git.open_worktree(root)) and repo.git_dir == git_dir:
            return repo
    with suppress(GitError):
        return _git.open_worktree(root, f"--git-dir={git_dir}", f"--work-tree={root}")
    return None


def every_catalog(warn: Warn = lambda _: None) -> Iterator[Catalog]:
    """One for each private store on this machine, whether or not its repository is still there."""
    for store in places.every_store():
        folder = places.folder_of(store)
        try:
            repo = places.repo_of(store)
            workspace = _workspace.of(repo) if repo else _workspace.plain(folder)
        except GuardError as error:
            warn(f"{folder} is left out: {error}")
            continue
        yield Catalog(workspace, [store])


def find(
    workspace: Workspace, text: str, otherwise: Callable[[Catalog], list[Transaction]] = lambda _: []
) -> tuple[Catalog, Transaction]:
    """Look an id up in this workspace, and then in every other store. The caller closes the catalog."""

    def catalogs() -> Iterator[Catalog]:
        yield Catalog(workspace)
        if len(text) >= 15:  # a shorter prefix is too likely to name a stranger
            yield from every_catalog()

    for catalog in catalogs():
        with catalog:
            found = catalog.matching(text) or otherwise(catalog)
        if len(found) > 1:
            raise GuardError(f"the id '{text}' is ambiguous", f"it could be {some([each.txid for each in found], 5)}")
        if found and found[0].state == "PURGED":
            raise GuardError(
                f"the save {found[0].txid} has been purged",
                "`git guard log --audit` shows when and why, and `git guard timeline` may still have its step",
            )
        if found:
            return catalog, found[0]
    raise GuardError(
        f"unknown save or step '{one_line(text, 60)}'",
        "`git guard timeline` lists the steps",
        "`git guard log` lists the saves here, and `git guard log --all` those of every repository",
    )
