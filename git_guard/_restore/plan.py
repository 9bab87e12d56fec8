"""Working out what a restore would do to files, and what stands in its way. It changes nothing."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal, NamedTuple

from .. import _git
from .._base import fspaths
from .._base.errors import GuardError
from .._base.text import some
from .._store import capture, databases, outcome
from .._store.catalog import Catalog, Part, Transaction
from .._store.gitstate import committed_entries
from .._store.manifest import Entry
from .._store.objects import Damaged, Reader, missing_from
from .._store.outcome import Outcome
from .._store.snapshots import is_id
from .._store.validity import is_git_name
from .._workspace import gitstatus
from . import gitplan
from .gitplan import GitPlan

# Which of the files that differ may be overwritten. "unedited" ones are as the command left them.
Overwritable = Literal["none", "unedited", "all"]


Action = Literal["create", "replace", "remove", "chmod"]


class Item(NamedTuple):
    action: Action
    path: str
    entry: Entry
    part: Part
    base: str  # no symlink below this folder is followed on the way to `path`
    obstacle: str | None = None  # a file or symlink that has replaced one of its folders


class Plan(NamedTuple):
    items: list[Item]
    git: list[GitPlan]
    conflicts: list[str]  # paths that have changed since, and are left as they are
    whole: bool  # it puts the whole transaction back in its own place
    warnings: list[str]
    left_out: list[str]  # what else cannot come back


def make(
    catalog: Catalog,
    transaction: Transaction,
    overwrite: Overwritable,
    paths: Sequence[str] = (),
    to: str | None = None,
) -> Plan:
    """`paths` and `to` are absolute. With either, git state stays as it is, unless its repository is gone."""
    plan = Plan([], [], [], not paths and not to, [*transaction.damage], [])
    (plan.warnings if paths else plan.left_out).extend(_never_held(transaction))
    if not to and (gone := next((part for part in transaction.parts if part.root is None), None)):
        raise GuardError(
            f"the worktree that {transaction.txid} was saved in, {gone.manifest.root}, is gone",
            f"`git guard restore {transaction.txid} --to DIR` puts its files somewhere else",
        )
    left, unmatched = outcome.read(catalog, transaction), set(paths)
    roots = [(part, part.root or catalog.workspace.root) for part in transaction.parts]
    if not paths and any(part.manifest.git for part in transaction.parts):
        held = {fspaths.absolute(e.path, root): e for part, root in roots for e in part.manifest.files}
        plan.git.extend(filter(None, (gitplan.make(catalog, part, held, left, to) for part, _ in roots)))
    removes = plan.whole and overwrite != "none" and not transaction.is_checkpoint
    for part, root in roots:
        entries = [*part.manifest.files, *(entry for git in plan.git if git.part is part for entry in git.files)]
        if paths:
            entries = _selected(entries + _committed(catalog, part, root, paths), root, paths, unmatched)
        planner = _Planner(part, root, to, overwrite, left, plan)
        for entry in planner.add_databases(entries, catalog.reader(part.store)):
            if entry.type != "absent" or removes:
                planner.add(entry)
    if to:
        plan.items[:] = _with_fetched(plan.items, transaction, to)
    plan.git[:] = [_around_conflicts(git, plan, overwrite) for git in plan.git]
    if not paths and (dropped := [name for part in transaction.parts for name in part.manifest.dropped]):
        plan.warnings.append(f"{some(dropped, 10)} does not come back, because it was dropped")
    if transaction.is_checkpoint and plan.whole:
        plan.warnings.extend(_still_different(catalog, transaction))
    if unmatched:
        names = sorted(fspaths.relative(path, catalog.workspace.root) for path in unmatched)
        if is_id(step := transaction.txid):
            raise GuardError(
                f"the timeline has no {some(names)} from before {step}",
                f"`git guard show {step}` lists what it changed",
            )
        raise GuardError(
            f"{transaction.txid} does not hold {some(names)}", f"`git guard show {transaction.txid}` lists its files"
        )
    return plan


def _with_fetched(items: list[Item], transaction: Transaction, to: str) -> Iterator[Item]:
    """What was borrowed from a repository that is gone is read from the one that it is being put in."""
    wanted = [item for item in items if item.entry.oid]
    absent = {
        oid
        for part in transaction.parts
        for oid in missing_from(part.store, {item.entry.oid for item in wanted if item.part is part})
    }

    @cache
    def part_in(top: str, number: int) -> Part:
        part, repo = transaction.parts[number], gitplan.repository_at(top)
        return part._replace(store=repo) if repo else part

    for item in items:
        top = _git.nearest(os.path.dirname(item.path)) if item.entry.oid in absent else None
        is_inside = top and fspaths.within(top, to)
        yield item._replace(part=part_in(top, transaction.parts.index(item.part))) if is_inside else item


def _never_held(transaction: Transaction) -> list[str]:
    reasons = dict.fromkeys(part.manifest.skipped[-1:] for part in transaction.parts if part.manifest.partial)
    partial = f"{transaction.txid} is partial: not everything that the command destroyed was saved"
    return [*transaction.missing, *(", because ".join((partial, *reason)) for reason in reasons)]


def _around_conflicts(git: GitPlan, plan: Plan, overwrite: Overwritable) -> GitPlan:
    """A path that has been committed since keeps its index entry too."""
    plan.warnings.extend(git.warnings)
    plan.left_out.extend(git.left_out)
    plan.conflicts.extend(git.staged_since if overwrite == "none" else ())
    if overwrite == "all" or not git.committed_since:
        return git
    paths = {fspaths.absolute(name, git.root): name for name in git.index_entries}
    plan.conflicts.extend(path for path in paths if path in git.committed_since and path not in plan.conflicts)
    return git._replace(
        index_entries={n: git.index_entries[n] for path, n in paths.items() if path not in git.committed_since}
    )


def _still_different(catalog: Catalog, checkpoint: Transaction) -> list[str]:
    """A checkpoint brings files back, but removes none, and one of format 1 has none that were as committed."""
    repo, manifest = catalog.workspace.repo, checkpoint.manifest
    if repo is None or manifest.git is None or checkpoint.parts[0].root != repo.root:
        return []
    status, head = gitstatus.read(repo), manifest.git.head
    names = [*status.untracked, *status.changes]
    if head and status.head and catalog.reader(repo).has(head):
        names += gitstatus.differing(repo, head, status.head)
    held = {entry.path for entry in manifest.files if entry.type != "absent"} | {*manifest.git.indexed}
    others = sorted(name for name in set(names) - held if not name.endswith("/"))
    way_on = "`git guard rewind` takes back everything"
    return [f"left as it is, although it has changed since: {some(others, 20)}; {way_on}"] if others else []


def has_work(catalog: Catalog, transaction: Transaction) -> bool:
    """Would undoing it do anything, or stop at something?"""
    for part in transaction.parts:  # the usual answer, without planning it all
        first = next((entry for entry in part.manifest.files if entry.is_stored), None)
        if first and part.root and not os.path.lexists(fspaths.absolute(first.path, part.root)):
            return True
    plan = make(catalog, transaction, "unedited")
    has_news = plan.conflicts or plan.warnings or transaction.missing
    return bool(plan.items or has_news or any(git.changes_something for git in plan.git))


def _selected(entries: Iterable[Entry], root: str, paths: Sequence[str], unmatched: set[str]) -> list[Entry]:
    files = [(fspaths.absolute(entry.path, root), entry) for entry in entries if entry.type != "absent"]
    chosen = set()
    for path, _ in files:
        if hits := [each for each in paths if fspaths.selects(each, path)]:
            unmatched.difference_update(hits)
            chosen.add(path)
    mains = (main for main in {databases.main_of(path) for path, _ in files if path.endswith(databases.SIDES)})
    chosen.update(path for main in mains for path in databases.family(main) if main in chosen)
    return [entry for path, entry in files if path in chosen]


def _committed(catalog: Catalog, part: Part, root: str, paths: Sequence[str]) -> list[Entry]:
    """A checkpoint leaves out the files that were as committed, but a person may ask for one."""
    repo, manifest = catalog.workspace.repo, part.manifest
    if manifest.kind != "checkpoint" or not (repo and manifest.git and manifest.git.head):
        return []
    if not catalog.reader(repo).has(manifest.git.head):
        return []
    held = {entry.path for entry in manifest.files}
    names = [fspaths.relative(path, root) for path in paths if fspaths.within(path, root)]
    return committed_entries(
        {n: b for n, b in gitstatus.tree_entries(repo, manifest.git.head, names).items() if n not in held}
    )


class _Planner:
    def __init__(
        self, part: Part, root: str, to: str | None, overwrite: Overwritable, left: Outcome | None, plan: Plan
    ) -> None:
        self.part, self.root, self.to, self.overwrite, self.left, self.plan = part, root, to, overwrite, left, plan
        self.state_of = cache(self._state_of)
        self.dirty = cache(self._dirty)
        self.replaced: set[str] = set()
        self.passed_over = {path for git in plan.git for path in git.passed_over}
        self.committed_since = {path for git in plan.git for path in git.committed_since}

    def add_databases(self, entries: list[Entry], reader: Reader) -> list[Entry]:
        """Plan each database with its side files, and return the other entries."""
        others = {entry.path: entry for entry in entries}
        for main in databases.possible((entry.path, entry.size) for entry in entries if entry.type == "file"):
            entry, names = others.get(main), databases.family(main)
            if entry is None or entry.type != "file":
                continue
            has_sides = not others.keys().isdisjoint(names[1:]) or databases.has_side_files(self._destination(entry)[0])
            with suppress(Damaged):
                if has_sides and databases.starts_one(reader.chunks(entry.oid)):
                    self._add_database([others.pop(name, Entry(name, None, fate=entry.fate)) for name in names])
        return list(others.values())

    def _add_database(self, family: list[Entry]) -> None:
        """All its files are written anew, so that a program that still has the old ones open cannot touch them."""
        places, plan = [self._destination(entry) for entry in family], self.plan
        items, conflicts = len(plan.items), len(plan.conflicts)
        for entry in (entry for entry in family if not entry.path.endswith(databases.SCRATCH)):
            self.add(entry)
        planned, plan.items[items:] = plan.items[items:], []
        if not planned or len(plan.conflicts) > conflicts:
            return
        for entry, (path, base) in zip(family, places, strict=True):
            if (exists := not planned[0].obstacle and os.path.lexists(path)) or entry.type != "absent":
                action: Action = "remove" if entry.type == "absent" else "replace" if exists else "create"
                plan.items.append(Item(action, path, entry, self.part, base, planned[0].obstacle))

    def add(self, entry: Entry) -> None:
        path, base = self._destination(entry)
        if path in self.passed_over:
            return
        exists, obstacle = self.state_of(os.path.dirname(path), base)
        info = os.lstat(path) if exists and os.path.lexists(path) else None
        if entry.type == "absent":
            if info and not stat.S_ISDIR(info.st_mode) and not self._stops(entry, path):
                self.plan.items.append(Item("remove", path, entry, self.part, base))
        elif info is None:
            if obstacle and self.overwrite != "all" and obstacle not in self.replaced:
                self.plan.conflicts.append(obstacle)
            else:
                self.plan.items.append(Item("create", path, entry, self.part, base, obstacle))
        elif not self._is_same(entry, path, info):
            if not self._stops(entry, path):
                self.plan.items.append(Item("replace", path, entry, self.part, base))
                self.replaced.add(path)
        elif entry.type == "file" and entry.fate != "guess" and entry.version and info.st_mode != entry.version.mode:
            self.plan.items.append(Item("chmod", path, entry, self.part, base))

    def _destination(self, entry: Entry) -> tuple[str, str]:
        if not os.path.isabs(entry.path):
            return fspaths.absolute(entry.path, self.to or self.root), self.to or self.root
        if self.to:
            names = os.path.splitdrive(entry.path)[1].lstrip("/\\")
            if is_git_name(names.replace(os.sep, "/").partition("/")[0]):
                raise GuardError(f"unsafe path {entry.path}")
            return fspaths.absolute(names, self.to), self.to
        if self.part.foreign:
            raise GuardError(
                f"this imported transaction holds {entry.path}, which is outside the workspace",
                "`--to DIR` puts its files in a folder that you choose",
            )
        return entry.path, fspaths.parents(entry.path)[-1]

    def _state_of(self, folder: str, base: str) -> tuple[bool, str | None]:
        """Whether a real folder is there, and if something else is in its way, that."""
        if len(folder) <= len(base):
            return os.path.isdir(base), None
        exists, obstacle = self.state_of(os.path.dirname(folder), base)
        if not exists or not os.path.lexists(folder):
            return False, obstacle
        return (False, folder) if os.path.islink(folder) or not os.path.isdir(folder) else (True, None)

    def _is_same(self, entry: Entry, path: str, info: os.stat_result) -> bool:
        now = capture.describe(path, info)
        if now is None or "dir" in (now.type, entry.type):
            return now is not None and now.type == entry.type
        if entry.type != "committed" and (now.type, now.size) != (entry.type, entry.size):
            return False
        return capture.identify(now, self.part.store.object_format) == entry.oid

    def _stops(self, entry: Entry, path: str) -> bool:
        """Whether to leave a file that differs. If that is a conflict, it is recorded."""
        if self.overwrite == "all" or (self.overwrite == "unedited" and not self._edited_since(entry, path)):
            return False
        # A guess that the command did not touch was never lost, and later edits to it are welcome.
        untouched = (self.left and self.left.files.get(path) == entry.oid) or self.part.manifest.leaves == "absent"
        if not (entry.fate == "guess" and untouched and self.plan.whole):
            self.plan.conflicts.append(path)
        return True

    def _edited_since(self, entry: Entry, path: str) -> bool:
        manifest = self.part.manifest
        if path in self.committed_since:
            return True
        if entry.tracked and not entry.is_stored:  # committed, or else it follows HEAD and is known to be clean
            return entry.path in self.dirty()
        if self.left:
            now = outcome.fingerprint(path, entry, manifest.time, self.part.store.object_format)
            return now != self.left.files.get(path)
        return manifest.leaves == "absent" or (manifest.leaves == "clean" and entry.path in self.dirty())

    def _dirty(self) -> set[str]:
        repo = gitplan.repository_at(self.root)
        changes = gitstatus.read(repo).changes if repo else {}
        return {name for name, change in changes.items() if change.unstaged and 0 in change.stages}
