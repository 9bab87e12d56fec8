"""Which new files and folders a snapshot takes, within its budgets."""

import os
import stat
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cached_property

from .. import _git
from .._base import fspaths
from .._git import GitError, Repo
from .._store.versions import TOLD, Hold, Version
from .._workspace import Workspace, artifacts, gitstatus
from . import gitlook
from .ledger import CTIME, HOLD, Ledger

# Past these a file counts as large. In a plain folder, every file is judged as an ignored one is.
MAX_FILE = 32 << 20
MAX_IGNORED_FILE = 5 << 20
# Smaller files are limited only by their number.
_SLIGHT = 1 << 16
# How many one snapshot adds.
MAX_FILES = 10_000
MAX_IGNORED_FILES = 2_000

Found = tuple[str, os.stat_result]


def explain(path: str, hold: Hold) -> str:
    reasons = {
        "large": "a large log" if path.endswith(".log") else "over guard.maxFile, or too many are large",
        "crowded": "too many files",
        "unreadable": "not readable",
        "postponed": "too much for one snapshot or for the store, or a server was writing beside it",
        "dropped": "dropped, until it changes",
    }
    return f"{path}: {reasons.get(hold, hold)}"


def name_of(path: str, version: Version) -> str:
    """How something that is not covered is named. Files that crowd a folder are named together."""
    if version.is_folder:
        return path + "/"
    return path[: path.rfind("/") + 1] + "*" if version.hold == "crowded" else path


def gaps_of(ledger: Ledger, but: Container[str] = ()) -> dict[str, Hold]:
    """What people are told of. `but` are files that are about to be read."""
    gaps = ((path, known) for path, known in ledger.everything(TOLD) if path not in but or known[HOLD] == "postponed")
    return {name_of(path, Version(*known[:CTIME])): known[HOLD] for path, known in gaps}


def not_covered(ledger: Ledger) -> list[str]:
    return [*(explain(path, hold) for path, hold in ledger.gaps.items()), *filter(None, [ledger.history])][-200:]


class Coverage:
    def __init__(self, workspace: Workspace, ledger: Ledger, wanted: Iterable[str], known: Iterable[str]) -> None:
        """`wanted` are paths that a tool writes, and `known` those that the guard has. Neither kind is counted."""
        self.root, self.extra = os.path.join(workspace.root, ""), workspace.settings.regenerable
        self.repo = workspace.repo if workspace.repo and not workspace.repo.bare else None
        self.workspace, self.ledger = workspace, ledger
        self.wanted, self._free = set(wanted), _with_folders(known)
        self.large: set[str] = set()  # the large files that are to be covered
        included = (fspaths.relative(path, workspace.root) for path in workspace.included)
        self._included = tuple(name + "/" for name in included if name != "." and not os.path.isabs(name))
        self.lenders: dict[str, Repo] = {}  # by prefix: submodules and worktrees, whose objects are elsewhere
        self._room = {False: MAX_FILES, True: MAX_IGNORED_FILES}  # by whether they are of little worth
        self._paid: set[str] = set()  # folders whose entries were counted when they were listed
        self._lesser: set[str] = set()
        self._artifacts = {"": False}

    @cached_property
    def tracked(self) -> set[str]:
        """Tracked files, and the folders that hold them."""
        return _with_folders(gitlook.tracked(self.ledger, self.ledger.git))

    @cached_property
    def _bytes(self) -> int:
        """The room for new files that git does not have. What is on disk can never be collected from a full store."""
        settings, held = self.workspace.settings, filter(None, map(self.ledger.version, self.ledger.large))
        return min(settings.max_size, settings.max_store // 4) - sum(each.size for each in held if each.oid)

    def meet_repository(self, prefix: str, object_format: str) -> Repo | None:
        """A nested clone's objects go when its folder does, so it lends none."""
        with suppress(GitError):
            if not os.path.isdir(f"{self.root}{prefix}.git") and (repo := _git.worktree_at(self.root + prefix)):
                self.tracked.update(_with_folders(prefix + name for name in _git.records(repo, "ls-files", "-z")))
                if repo.object_format == object_format:
                    self.lenders[prefix] = repo
                return repo
        return None

    def judge(self, found: list[Found]) -> dict[str, Hold]:
        """Why those that are left out are."""
        gaps: dict[str, Hold] = {}
        untracked = [(path, info) for path, info in found if path not in self.tracked]
        ignored = self._ignored(untracked)
        groups: dict[tuple[str, str, bool], list[str]] = {}
        spared = self._spared(untracked, ignored)
        for path, info in sorted(found, key=lambda item: item[1].st_size):
            if path not in spared and not stat.S_ISDIR(info.st_mode) and not self._has_room(path, info, ignored):
                gaps[path] = "large"
        for path, info in untracked:
            folder, slash, name = path.rpartition("/")
            is_folder, in_git = stat.S_ISDIR(info.st_mode), "/.git/" in path + "/"
            if path in spared:
                gaps[path] = "regenerable"
            if path in gaps:
                continue
            lesser = in_git or path in ignored or self._is_in_artifact(path, is_folder)
            if lesser := lesser and not self._is_included(path):
                self._lesser.add(path)
            if folder + slash not in self._paid and not (is_folder or path in self.wanted or path in self._free):
                groups.setdefault((folder, name.rpartition(".")[2] if "." in name else "", lesser), []).append(path)
        # The most numerous of a kind in a folder are the ones to leave out.
        for (_, _, lesser), group in sorted(groups.items(), key=lambda item: len(item[1])):
            if len(group) > self._room[lesser]:
                gaps |= dict.fromkeys(group, "crowded")
            else:
                self._room[lesser] -= len(group)
        return gaps

    def _spared(self, untracked: list[Found], ignored: set[str]) -> set[str]:
        """Those that can be made again."""
        kinds = ((path, stat.S_ISDIR(info.st_mode)) for path, info in untracked if "/.git/" not in path + "/")
        found = {path: is_folder for path, is_folder in kinds if self._is_in_artifact(path, is_folder)}
        found = {path: found[path] for path in found if path not in self._free and not self._is_included(path)}
        if self.repo:
            return found.keys() & ignored
        sure = {path for path in found if artifacts.is_surely_artifact(self.root, path, found[path], self.extra)}
        by_nested = artifacts.regenerable((self.root + path for path in found.keys() - sure), self.workspace)
        return sure | {path[len(self.root) :] for path in by_nested}

    def _has_room(self, path: str, info: os.stat_result, ignored: set[str]) -> bool:
        """A tracked file always has, since it may be borrowed."""
        size, is_lesser = info.st_size, path in ignored or (self.repo is None and "/.git/" not in path)
        most = self.workspace.settings.max_file
        is_large = size > (MAX_IGNORED_FILE if is_lesser else MAX_FILE)
        # A log that is being written would be copied around every call.
        fits = (size <= most and not (is_large and path.endswith(".log"))) if is_large or is_lesser else True
        is_counted = (is_large or self.repo is None) and size > _SLIGHT
        if fits and is_counted and path not in self._free and path not in self.tracked:
            was = self.ledger.version(path)
            more = size - (was.size if was and was.oid and path in self.ledger.large else 0)
            if fits := more <= self._bytes or bool(was and was.oid and not is_large):
                self._bytes -= more
        if fits and is_large:
            self.large.add(path)
        return fits or path in self.tracked

    def _is_included(self, path: str) -> bool:
        """Is it in a folder of `guard.include`, or on the way to one?"""
        return any((path + "/").startswith(each) or each.startswith(path + "/") for each in self._included)

    def allowance(self, folder: str) -> int | None:
        """How many entries a new folder may have; None for any number."""
        if folder in self.tracked or folder in self._free:
            return None
        if folder in self.wanted:  # the agent works in it
            return MAX_FILES
        return self._room[True] // 2 if folder in self._lesser else self._room[False]

    def spend(self, folder: str, entries: int) -> None:
        self._room[folder in self._lesser] -= entries
        self._paid.add(folder + "/")

    def _ignored(self, found: list[Found]) -> set[str]:
        """Many tools put a `.gitignore` in their cache that ignores all of it, itself included."""
        paths = [path for path, _ in found]
        inner = (f"{path}/.gitignore" for path, info in found if stat.S_ISDIR(info.st_mode))
        own_rules = {rules: rules.rpartition("/")[0] for rules in inner if os.path.lexists(self.root + rules)}
        if not (paths and self.repo):
            return set()
        return {own_rules.get(name, name) for name in gitstatus.ignored(self.repo, (*paths, *own_rules))}

    def _is_in_artifact(self, path: str, is_folder: bool) -> bool:
        if is_folder:
            return self._in_artifact(path)
        return self._in_artifact(path.rpartition("/")[0]) or self._is_artifact(path, False)

    def _is_artifact(self, path: str, is_folder: bool) -> bool:
        return artifacts.is_artifact(self.root, path, is_folder, self.extra)

    def _in_artifact(self, folder: str) -> bool:
        if folder not in self._artifacts:
            self._artifacts[folder] = self._in_artifact(folder.rpartition("/")[0]) or self._is_artifact(folder, True)
        return self._artifacts[folder]


def _with_folders(paths: Iterable[str]) -> set[str]:
    found = set(paths)
    level = found
    while level := {path.rpartition("/")[0] for path in level} - found:
        found |= level
    return found
