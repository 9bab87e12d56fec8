"""Which new files and folders a snapshot takes, within its budgets."""

import os
import stat
from collections.abc import Collection, Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from .. import _git
from .._base import fspaths, volumes
from .._git import GitError, Repo
from .._store.room import SLIGHT
from .._store.versions import LARGE, TOLD, Hold, Version
from .._workspace import Workspace, artifacts, gitstatus
from . import crowding, gitlook
from .ledger import CTIME, HOLD, Ledger

# A file that is not ignored is covered up to this size, even if guard.maxFile is less.
MAX_FILE = 32 << 20
_MAX_NAMED_APART = 20

Found = tuple[str, os.stat_result]


def explain(path: str, hold: Hold) -> str:
    reasons = {
        "large": "a large log" if path.endswith(".log") else "over guard.maxFile, or other files have used up the room",
        "crowded": "too many files",
        "unreadable": "not readable",
        "postponed": "no room in the store, too much for one snapshot, or a program was using it",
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
    """Many files of one folder that are left out for one reason are named together."""
    groups: dict[tuple[str, Hold], list[str]] = {}
    for path, hold in ledger.gaps.items():
        groups.setdefault((path[: path.rstrip("/").rfind("/") + 1], hold), []).append(path)
    lines: list[str] = []
    for (prefix, hold), paths in groups.items():
        names = paths if len(paths) <= _MAX_NAMED_APART else [f"much of {prefix or './'}"]
        lines += (explain(name, hold) for name in names)
    return [*lines, *filter(None, [ledger.history])][-200:]


class Coverage:
    def __init__(
        self,
        workspace: Workspace,
        ledger: Ledger,
        wanted: Iterable[str],
        known: Iterable[str],
        expected: Collection[str] = (),
    ) -> None:
        """`wanted` are paths that a tool writes, and `known` those that the guard has. Neither kind is counted.

        If one of the `expected` turns up, git is asked about all of them, and not about each level of folders in turn.
        """
        self.root, self.extra = os.path.join(workspace.root, ""), workspace.settings.regenerable
        self.repo = workspace.repo if workspace.repo and not workspace.repo.bare else None
        self.workspace, self.ledger = workspace, ledger
        self.wanted, self._free = {_as_on_disk(name, workspace.root) for name in wanted}, _with_folders(known)
        self.large: set[str] = set()  # the large files that are to be covered
        included = (fspaths.relative(path, workspace.root) for path in workspace.included)
        self._included = tuple(name + "/" for name in included if name != "." and not os.path.isabs(name))
        self.lenders: dict[str, Repo] = {}  # by prefix: submodules and worktrees, whose objects are elsewhere
        self._allowances = crowding.Allowances()
        self._paid: set[str] = set()  # folders whose entries were counted when they were listed
        self._tops: dict[str, str] = {}  # of the folders that are ignored, or of as little worth
        self._matched: set[str] = set()  # by ignore rules, or below a folder that is
        self._artifacts = {"": False}
        self._expected = expected
        self._answers: dict[str, bool] = {}  # whether the rules match each of the expected, once git has been asked

    @cached_property
    def tracked(self) -> set[str]:
        """Tracked files, and the folders that hold them."""
        return _with_folders(gitlook.tracked(self.ledger, self.ledger.git))

    @cached_property
    def _bytes(self) -> dict[bool, int]:
        """The room for new files that git does not have, by whether they are large.

        What is on disk can never be collected from a full store.
        """
        settings, held = self.workspace.settings, filter(None, map(self.ledger.version, self.ledger.large))
        most = min(settings.max_size, settings.max_store // 4)
        return {False: most, True: most - sum(each.size for each in held if each.oid)}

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
        groups: dict[tuple[str, str, str], list[str]] = {}
        in_artifacts = {path for path, info in untracked if self._is_in_artifact(path, stat.S_ISDIR(info.st_mode))}
        spared = self._spared([item for item in untracked if item[0] in in_artifacts], ignored)
        gaps |= dict.fromkeys(self._too_large(found, spared, ignored), "large")
        for path, info in untracked:
            folder, slash, name = path.rpartition("/")
            is_folder, in_git = stat.S_ISDIR(info.st_mode), "/.git/" in path + "/"
            if path in spared:
                gaps[path] = "regenerable"
            if path in gaps:
                continue
            is_lesser = in_git or path in ignored or path in in_artifacts
            top = ""
            if is_lesser and not self._is_included(path):
                top = self._tops.get(folder, path if is_folder else folder + "/")
            if is_folder and top:
                self._tops[path] = top
            elif not (is_folder or path in self.wanted or path in self._free):
                groups.setdefault((folder + slash, name.rpartition(".")[2] if "." in name else "", top), []).append(
                    path
                )
        # The most numerous of a kind in a folder are the ones to leave out.
        for (prefix, _, top), group in sorted(groups.items(), key=lambda item: len(item[1])):
            if len(group) > self._allowances.of_a_kind(top):
                gaps |= dict.fromkeys(group, "crowded")
            elif prefix not in self._paid and len(group) > self._allowances.left(top):
                gaps |= dict.fromkeys(group, "crowded")
                self.ledger.waiting.update(group)
            elif prefix not in self._paid:
                self._allowances.spend(top, len(group))
        return gaps

    def _spared(self, in_artifacts: list[Found], ignored: set[str]) -> set[str]:
        """Those that can be made again."""
        found = {path: stat.S_ISDIR(info.st_mode) for path, info in in_artifacts if "/.git/" not in path + "/"}
        named = {path for path in self.wanted if not found.get(path)}
        found = {p: found[p] for p in found.keys() - named - self._free if not self._is_included(p)}
        if self.repo:
            return found.keys() & ignored
        sure = {path for path in found if artifacts.is_surely_artifact(self.root, path, found[path], self.extra)}
        by_nested = artifacts.regenerable((self.root + path for path in found.keys() - sure), self.workspace)
        return sure | {path[len(self.root) :] for path in by_nested}

    def _too_large(self, found: list[Found], spared: set[str], ignored: set[str]) -> Iterator[str]:
        """The smallest files get room first."""
        always_fits = min(SLIGHT if self.repo is None else LARGE, self.workspace.settings.max_file)
        sizeable = (item for item in found if item[1].st_size > always_fits)
        for path, info in sorted(sizeable, key=lambda item: item[1].st_size):
            if path not in spared and not stat.S_ISDIR(info.st_mode) and not self._has_room(path, info, ignored):
                yield path

    def _has_room(self, path: str, info: os.stat_result, ignored: set[str]) -> bool:
        """A tracked file always has, since it may be borrowed."""
        size, is_lesser = info.st_size, path in ignored or (self.repo is None and "/.git/" not in path)
        most = self.workspace.settings.max_file
        is_large = size > (LARGE if is_lesser else MAX_FILE)
        # A log that is being written would be copied around every call.
        fits = (size <= most and not (is_large and path.endswith(".log"))) if is_large or is_lesser else True
        is_counted = (is_large or self.repo is None) and size > SLIGHT
        if fits and is_counted and path not in self._free and path not in self.tracked:
            was = self.ledger.version(path)
            more = size - (was.size if was and was.oid and path in self.ledger.large else 0)
            if fits := more <= self._bytes[is_large] or bool(was and was.oid and not is_large):
                self._bytes[is_large] -= more
        if fits and size > LARGE:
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
            return crowding.MAX_FILES
        return max(self._allowances.left(self._tops.get(folder, "")), 0)

    def spend(self, folder: str, entries: int) -> None:
        self._allowances.spend(self._tops.get(folder, ""), entries)
        self._paid.add(folder + "/")

    def refuse(self, folder: str, entries: int) -> None:
        """Note that a folder is left out for having too many entries.

        If other folders had merely used up the allowance, a later snapshot tries it again. A folder that has too many
        entries by itself is tried again only when it changes.
        """
        if entries <= self._allowances.whole(self._tops.get(folder, "")):
            self.ledger.waiting.add(folder)

    def to_try_again(self) -> set[str]:
        waiting, self.ledger.waiting = self.ledger.waiting, set()
        return waiting if waiting and self.ledger.count() - len(self.tracked) < crowding.MAX_FOR_RETRYING else set()

    def _ignored(self, found: list[Found]) -> set[str]:
        """Many tools put a `.gitignore` in their cache that ignores all of it, itself included."""
        self._matched.update(path for path, _ in found if path.rpartition("/")[0] in self._matched)
        unknown = [(path, info) for path, info in found if path not in self._matched]
        own_rules: dict[str, str] = {}
        if unknown and self.repo:
            inner = (f"{path}/.gitignore" for path, info in unknown if stat.S_ISDIR(info.st_mode))
            own_rules = {rules: rules.rpartition("/")[0] for rules in inner if os.path.lexists(self.root + rules)}
            self._matched.update(self._matched_by_rules(self.repo, [*(path for path, _ in unknown), *own_rules]))
        by_own_rules = (folder for rules, folder in own_rules.items() if rules in self._matched)
        return {*(path for path, _ in found if path in self._matched), *by_own_rules}

    def _matched_by_rules(self, repo: Repo, paths: list[str]) -> set[str]:
        if any(path in self._expected for path in paths):
            names = [name for name in self._expected if not os.path.isabs(name)]
            self._expected = ()  # git is asked about them only once
            with suppress(GitError):
                matched = gitstatus.ignored(repo, names, strict=True)
                self._answers = {name: name in matched for name in names}
        found = {path for path in paths if self._answers.get(path)}
        if unasked := [path for path in paths if path not in self._answers]:
            found |= gitstatus.ignored(repo, unasked)
        return found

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


def _as_on_disk(name: str, root: str) -> str:
    return fspaths.relative(volumes.spelled(fspaths.absolute(name, root)), root)


def _with_folders(paths: Iterable[str]) -> set[str]:
    found = set(paths)
    level = found
    while level := {path.rpartition("/")[0] for path in level} - found:
        found |= level
    return found
