"""What taking steps back would make of a workspace, as changes to how its newest snapshot has it."""

import os
import time
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from .. import _git
from .._base import fs, fspaths
from .._base.text import some
from .._store import chain as chains
from .._store import databases
from .._store.objects import Damaged
from .._store.snapshots import Changes, Snapshot, Stashes
from .._store.versions import NEW_FOLDER, Indexed, Version, is_gap, same
from .._timeline import borrowing, gitlook
from .._timeline.timeline import Timeline
from .._workspace.gitstatus import GITLINK


class Clash(NamedTuple):
    """Something that has changed since a step, in a way that taking the step back would lose."""

    kind: Literal["file", "index", "ref", "operation"]
    name: str


class Reversal:
    def __init__(self, timeline: Timeline, force: bool) -> None:
        self.timeline, self.ledger, self.force = timeline, timeline.ledger, force
        self.steps: list[Snapshot] = []  # newest first
        self.whole = True  # they are to count as undone
        self.files: dict[str, Version | None] = {}
        self.indexed: dict[str, Indexed | None] = {}
        self.refs: dict[str, str | None] = {}
        self.operation: dict[str, Version | None] = {}
        self.stashes = self.stashes_now = self.ledger.git.stashes
        self.elsewhere = set(self.ledger.git.elsewhere)
        self.made: dict[str, bytes] = {}  # the content that merges have produced
        self.clashes: dict[Clash, None] = {}  # with `force`, these are overridden
        self.outside: dict[str, str] = {}  # the action for each outside file, which transactions bring back
        self.left: dict[str, None] = {}  # paths that the timeline does not hold, and so leaves alone
        self.renewed: set[str] = set()  # files that are written anew even if they are the same
        self.warnings: list[str] = []
        self.left_out: list[str] = []  # what turned out not to come back
        self._replaced: dict[str, Version | None] = {}
        self.refs_now, self.operation_now = gitlook.refs(self.ledger.git), gitlook.operation(self.ledger.git)

    @cached_property
    def index_now(self) -> Mapping[str, Indexed]:
        return gitlook.index(self.ledger, self.ledger.git)

    def file(self, path: str) -> Version | None:
        return self.files[path] if path in self.files else self.ledger.version(path)

    def index_entry(self, path: str) -> Indexed | None:
        return self.indexed[path] if path in self.indexed else self.index_now.get(path)

    def ref(self, name: str) -> str | None:
        return self.refs[name] if name in self.refs else self.refs_now.get(name)

    @property
    def head(self) -> str:
        """The commit that would be checked out."""
        head = self.ref("HEAD") or ""
        return self.ref(head) or "" if head.startswith("refs/") else head

    @property
    def changes_git(self) -> bool:
        return bool(self.indexed or self.refs or self.operation) or self.stashes != self.stashes_now

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.changes_git)

    def actions(self) -> Iterator[tuple[str, Literal["create", "replace", "remove", "chmod"]]]:
        for path, new in sorted(self.files.items()):
            now = self._replaced[path]
            if now is None or new is None:
                yield path, "create" if new else "remove"
            else:
                yield path, "chmod" if now.content == new.content and path not in self.renewed else "replace"

    def clash(self, kind: Literal["file", "index", "ref", "operation"], name: str) -> bool:
        """Note a clash, and say whether to go on all the same."""
        self.clashes[Clash(kind, name)] = None
        return self.force

    def leave(self, path: str, version: Version | None) -> None:
        if version is None or version.hold != "regenerable":
            self.left[path + "/" * bool(version and version.is_folder)] = None

    def take_back_stashes(self, old: Stashes, new: Stashes) -> None:
        if {*old} & {*new} <= {*self.stashes} <= {*old, *new}:  # at most an undo that was cut short has touched them
            self.stashes = old
            return
        stashes = [stash for stash in self.stashes if stash in old or stash not in new]
        for depth, stash in enumerate(reversed(old)):
            if stash not in new and stash not in stashes:
                stashes.insert(max(len(stashes) - depth, 0), stash)
        self.stashes = tuple(stashes)

    def take_back_nested(self, inner: Changes[Version], careful: bool) -> None:
        """A nested repository's own files go or come back all together, or else are left: half of them is damage."""
        roots = {path.partition("/.git/")[0] + "/.git" for path in inner if "/.git/" in path}
        for root in sorted(roots | {path for path in inner if path.endswith("/.git")}):
            folder = root[:-4]
            whole = fspaths.tilde(fspaths.absolute(folder, self.timeline.workspace.root)) + "/"
            if any(above in inner or above + "/" in self.ledger.worktrees for above in fspaths.parents(root)):
                if root in inner and None in inner[root]:
                    self.warnings.append(f"{folder} is another worktree, which this one's timeline leaves as it is")
                continue
            its = {path: pair for path, pair in inner.items() if (path + "/").startswith(root + "/")}
            held = [root, *(path for path, _ in self.ledger.everything(below=root + "/"))]
            old, new = its.get(root, (NEW_FOLDER, NEW_FOLDER))
            is_whole = not any(path.startswith(root + "/") for path in self.left)
            if old and not new and not self.file(root) and not is_whole:
                self.warnings.append(
                    f"of the repository in {folder} only the files come back: its .git was not all held"
                )
                self.left = {path: None for path in self.left if not path.startswith(root + "/")}
            elif old and not new and not self.file(root):
                self.files |= {path: was for path, (was, _) in its.items() if was and not is_gap(was)}
            elif not old and self.file(root) and not any(is_gap(self.file(path)) for path in held):
                later = (path for path in held if not same(self.file(path), its.get(path, (None, None))[1]))
                if not (careful and any(path != root + "/index" for path in later)) or self.clash("file", root):
                    self.files |= dict.fromkeys(held)
            elif any(whole in step.elsewhere for step in self.steps):
                continue  # its own timeline has the step
            elif self.file(root) and any(path.endswith("/HEAD") or "refs" in path[len(root) :] for path in its):
                self.warnings.append(
                    f"the repository in {folder} keeps its own commits, branches and index as they are"
                )

    def finish(self, overwrites: bool) -> None:
        """Make the files fit together, and forget what is already so. With `overwrites`, obstacles are no clash."""
        for path in sorted(path for path, version in self.files.items() if version):
            if not self._has_place(path, overwrites):
                del self.files[path]
        for path in sorted(self.files, reverse=True):
            now, wanted = self.ledger.version(path), self.files[path]
            if now and now.is_folder and not (wanted and wanted.is_folder) and not self._can_go(path, overwrites):
                del self.files[path]
        self.files = {path: new for path, new in self.files.items() if not same(new, self.ledger.version(path))}
        self._keep_databases_whole()
        self._replaced = {path: self.ledger.version(path) for path in self.files}
        self.indexed = {path: new for path, new in self.indexed.items() if new != self.index_now.get(path)}
        self.refs = {name: new for name, new in self.refs.items() if new != self.refs_now.get(name)}
        self.operation = {p: new for p, new in self.operation.items() if not same(new, self.operation_now.get(p))}
        moved = (p for p, new in self.indexed.items() if new and new.stages[0][1] == GITLINK and p in self.index_now)
        if submodules := list(dict.fromkeys((*moved, *self._moved_submodules()))):
            self.warnings.append(
                f"the submodule {some(submodules)} keeps its own commits, branches and index as they are"
            )
        root = self.timeline.workspace.root
        there = [path for path in self.left if os.path.lexists(os.path.join(root, path.removesuffix("*")))]
        for what, paths in (("left as it is", there), ("not brought back", sorted(self.left.keys() - there))):
            if paths:
                self.warnings.append(f"{what}, because the timeline does not hold it: {some(paths, 20)}")

    def databases(self, changes: Changes[Version], also: Container[str] = ()) -> Iterator[list[str]]:
        """The files of each SQLite database that these changes touch. `also` are paths that were once there."""
        sizes = ((path, side.size) for path, pair in changes.items() for side in pair if side and not side.is_folder)
        for main in databases.possible(sizes):
            family = databases.family(main)
            if any(path in changes or path in also or self.ledger.get(path) for path in family[1:]):
                held = [side for side in changes.get(main, ()) if side and side.oid]
                with suppress(Damaged):
                    if databases.is_on_disk(os.path.join(self.timeline.workspace.root, main)) or any(
                        databases.starts_one(borrowing.chunks(self.timeline.chain, side)) for side in held
                    ):
                        yield family

    def _keep_databases_whole(self) -> None:
        """All of one is written anew, so that a program that still has it open cannot touch it. Or else none is."""
        changes = {path: (self.ledger.version(path), new) for path, new in self.files.items()}
        for family in self.databases(changes, self.left):
            vital = [path for path in family if not path.endswith(databases.SCRATCH)]
            if any(path in self.left or is_gap(self.ledger.version(path)) for path in vital):
                self.left[family[0]] = None
            elif not self.files.keys().isdisjoint(vital):
                self.files |= {path: version for path in family if (version := self.file(path)) and version.oid}
                self.renewed.update(family)
                continue
            for path in family:
                self.files.pop(path, None)

    def _moved_submodules(self) -> Iterator[str]:
        """Those whose files change, and whose HEAD has moved since the oldest step began. No snapshot has that."""
        folders = {above for folder in self._children for above in (folder, *fspaths.parents(folder))}
        for folder in sorted(folders) if self.steps else ():
            if (link := self.ledger.version(folder + "/.git")) and link.oid and self.file(folder + "/.git"):
                began = chains.read(self.timeline.chain.reader, self.steps[-1].parent).time / 1000
                inner = _git.worktree_at(os.path.join(self.timeline.workspace.root, folder))
                if inner and time.time() - fs.age(os.path.join(inner.git_dir, "logs", "HEAD")) > began:
                    yield folder

    def _has_place(self, path: str, overwrites: bool) -> bool:
        """Can each folder above be a real one? Those that are missing are made."""
        folder = path.rpartition("/")[0]
        above = self.file(folder) if folder else NEW_FOLDER
        if above and above.is_folder and not above.hold:
            return True
        for folder in reversed(fspaths.parents(path)):
            above = self.file(folder)
            if above and above.is_folder and above.hold:  # what is in it is not known
                free = self.ledger.get(path) or not os.path.lexists(os.path.join(self.timeline.workspace.root, path))
                if not free:
                    self.leave(path, None)
                return bool(free)
            if above and not above.is_folder and (not (overwrites or self.clash("file", folder)) or is_gap(above)):
                self.leave(path, None)
                return False
            if not (above and above.is_folder):
                now = self.ledger.version(folder)
                self.files[folder] = now if now and now.is_folder else NEW_FOLDER
        return True

    def _can_go(self, folder: str, overwrites: bool) -> bool:
        """A folder goes if nothing stays in it, or if a file needs its place and all that is in it is held."""
        staying = [name for name in self.ledger.folder(folder + "/") if self.file(f"{folder}/{name}")]
        is_refilled = any(map(self.files.get, self._children.get(folder, ())))
        if not (staying or is_refilled):
            return True
        if self.files[folder] is None or not (overwrites or self.clash("file", folder)):
            return False
        inside = [path for path, _ in self.ledger.everything(below=folder + "/")]
        if is_refilled or any(is_gap(self.ledger.version(path)) for path in inside):
            self.leave(folder + "/", None)
            return False
        self.files |= dict.fromkeys(inside)
        return True

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for path in self.files:
            children.setdefault(path.rpartition("/")[0], []).append(path)
        return children

    def note_not_covered(self, snapshots: Iterable[Snapshot]) -> None:
        self.left |= dict.fromkeys(path for snapshot in snapshots for path in snapshot.not_covered)
