"""Finding what has changed on disk since the ledger was written. Files are not read here."""

import os
import stat
import time
from collections.abc import Iterable
from itertools import islice

from .._base import deadline, fspaths
from .._store.validity import is_git_name
from .._store.versions import GAPS, Hold, Version
from .._workspace import Workspace
from .coverage import MAX_IGNORED_FILE, Coverage, Found
from .ledger import CTIME, HOLD, INODE, MODE, OID, OWNER, SIZE, Known, Ledger, stamp, stamp_of, version_of

_KINDS = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
# Files that are left out for these reasons are looked at each time, since they may come to be covered.
_WATCHED = ("large", "unreadable", "postponed", "dropped")


class Scan:
    """Brings the ledger up to date, apart from the files that it leaves in `unread`."""

    def __init__(self, workspace: Workspace, ledger: Ledger, coverage: Coverage, now: int) -> None:
        self.workspace, self.ledger, self.coverage, self.now = workspace, ledger, coverage, now
        self.root = os.path.join(workspace.root, "")
        self.old: dict[str, Version | None] = {}  # what was at each path that has been touched
        self.worktrees = set(ledger.worktrees)  # as they were
        self.unread: dict[str, os.stat_result] = {}
        self._new: dict[str, os.stat_result] = {}  # not yet judged
        self._revealed: dict[str, Hold] = {}  # folders that were not covered until now
        # A home folder may itself be a worktree, and a snapshot must not hold the store that it goes to.
        stores = (fspaths.state_dir(), fspaths.data_dir(), *([workspace.repo.common_dir] if workspace.repo else ()))
        self._ours = {fspaths.relative(folder, workspace.root) for folder in stores}
        self.repositories: set[str] = set()  # those that are new inside the workspace, as prefixes

    @property
    def age(self) -> float:
        """Seconds since the snapshot began."""
        return (time.time_ns() - self.now) / 10**9

    def folders(self) -> None:
        """Making, removing or renaming anything changes its folder's ctime."""
        deadline.check()
        root, now, stamps = self.root, self.now, self.ledger.stamps
        changed = [prefix for prefix, old in stamps.items() if stamp_of(root + prefix[:-1], now) != old or not old[0]]
        if "" in changed or "" not in stamps:
            self._list("")
        for prefix in sorted(filter(None, changed)):
            if prefix in stamps:  # or else a folder above it has gone
                self._examine(prefix[:-1])

    def files(self, suspects: Iterable[str], staged: Iterable[str]) -> None:
        """`staged` have come into the index, so they are covered wherever they are."""
        for path in sorted({*suspects, *self.ledger.watched}):
            if known := self.ledger.get(path):
                self._examine(path)
                if known[OID]:
                    self.ledger.watched.add(path)
        again = {each for path in staged for each in (path, *fspaths.parents(path))}
        repo, settings = self.workspace.repo, self.workspace.settings
        excludes = repo and stamp_of(os.path.join(repo.common_dir, "info", "exclude"), 0)
        rules = (settings.regenerable, settings.include, settings.max_file, settings.max_size, excludes)
        if rules != self.ledger.rules or any(p.endswith(".gitignore") for p in (*self.old, *self.unread, *self._new)):
            again.update(path for path, _ in self.ledger.everything(("regenerable", "large")))
        self.ledger.rules = rules
        for path in sorted(again | self.coverage.wanted):
            if (known := self.ledger.get(path)) and known[HOLD] in GAPS and known[HOLD] != "dropped":
                self._examine(path, again=True)
        self._admit()
        self._in_crowded_folders()

    def note(self, path: str, info: os.stat_result, oid: str = "", hold: Hold = "", size: int | None = None) -> None:
        """Enter what is at a path."""
        is_folder, size = stat.S_ISDIR(info.st_mode), info.st_size if size is None else size
        ctime = 0 if hold == "postponed" or size != info.st_size else stamp(info, self.now)
        owner = (info.st_uid, info.st_gid)
        if is_folder:
            self._put(path, (info.st_mode, "", 0, 0, hold, 0, 0, owner, ()))
        else:
            links = (info.st_ino, info.st_nlink) if info.st_nlink > 1 else ()
            self._put(path, (info.st_mode, oid, size, info.st_mtime_ns, hold, ctime, info.st_ino, owner, links))
        if not is_folder and (oid or hold in _WATCHED):
            self.ledger.watched.add(path)

    def _put(self, path: str, known: Known | None) -> None:
        was = self.ledger.get(path)
        if was != known:
            if was and known and not was[OWNER:] and was[INODE] == known[INODE]:  # it is still the same file
                was = (*was[:OWNER], *known[OWNER:])
            if path not in self.old:
                hidden = self._revealed.get(path[: path.rfind("/") + 1])
                self.old[path] = Version(known[MODE], hold=hidden) if hidden and known and not was else version_of(was)
            self.ledger.put(path, known)

    def forget(self, path: str) -> None:
        if (known := self.ledger.get(path)) and stat.S_ISDIR(known[MODE]):
            inside = self.ledger.everything(below=path + "/") if known[HOLD] else ()
            pending = [path, *(name for name, _ in inside)]
            for each in pending:  # grows as it goes
                pending += [f"{each}/{name}" for name in self.ledger.folder(each + "/")]
                self.ledger.restamp(each + "/", None)
                self.ledger.worktrees.discard(each + "/")
        else:
            pending = [path]
        for each in pending:
            self._put(each, None)
            self.ledger.watched.discard(each)

    def _examine(self, path: str, again: bool = False) -> None:
        known = self.ledger.get(path)
        try:
            info = os.lstat(self.root + path)
        except (FileNotFoundError, NotADirectoryError):
            self.forget(path)
            return
        except OSError:  # what cannot be seen is taken to be as it was
            return
        if known and stat.S_IFMT(known[MODE]) != stat.S_IFMT(info.st_mode):
            self.forget(path)
            known = None
        if stat.S_IFMT(info.st_mode) not in _KINDS or ("/" not in path and is_git_name(path)) or path in self._ours:
            self._put(path, (info.st_mode, "", 0, 0, "special", 0, 0))
        elif known is None or again or (stat.S_ISDIR(info.st_mode) and known[HOLD]):
            self._new[path] = info
        elif stat.S_ISDIR(info.st_mode):
            self.note(path, info)
            self._list(path + "/")
        elif not known[CTIME] or (known[CTIME], known[INODE], known[SIZE]) != (
            stamp(info, self.now),
            info.st_ino,
            info.st_size,
        ):
            is_small = info.st_size <= min(MAX_IGNORED_FILE, self.workspace.settings.max_file)
            (self.unread if is_small else self._new)[path] = info

    def _list(self, prefix: str, most: int | None = None) -> int | None:
        """Examine what is new in a folder and forget what has gone. Returns how many entries it has."""
        deadline.check()
        self.ledger.restamp(prefix, stamp_of(self.root + prefix[:-1], self.now))
        try:
            with os.scandir(self.root + prefix) as listing:
                names = {entry.name: entry for entry in islice(listing, None if most is None else most + 1)}
        except (FileNotFoundError, NotADirectoryError):
            names = {}
        except OSError:
            return None
        if not prefix:  # all that is in a bare repository's own folder is git's
            names = {name: entry for name, entry in names.items() if name != ".git" and "." not in self._ours}
        known = self.ledger.folder(prefix)
        if ".git" in names and ".git" not in known:
            repo, own = self.coverage.meet_repository(prefix, self.ledger.store.object_format), self.workspace.repo
            if repo and own and repo.common_dir == own.common_dir:
                self.ledger.worktrees.add(prefix)
            else:
                self.repositories.add(prefix)
        if most is not None and len(names) > most:
            return len(names)
        for name in known.keys() - names.keys():
            self.forget(prefix + name)
        # Nothing else looks at what is not covered, so here is where one kind is seen to have replaced another.
        gaps = ((name, was) for name, was in known.items() if was[HOLD] in GAPS)
        changed = [name for name, was in gaps if _kind(names[name]) != stat.S_IFMT(was[MODE])]
        for name in (*(names.keys() - known.keys()), *changed):
            self._examine(prefix + name)
        return len(names)

    def _admit(self) -> None:
        """Level by level, so that git is asked about many paths at once and shallow ones come first."""
        while self._new:
            found: list[Found] = sorted(self._new.items())
            self._new = {}
            gaps = self.coverage.judge(found)
            for path, info in found:
                if path in gaps:
                    self.note(path, info, hold=gaps[path])
                elif stat.S_ISDIR(info.st_mode):
                    self._enter(path, info)
                else:
                    self.unread[path] = info

    def _enter(self, path: str, info: os.stat_result) -> None:
        known, most = self.ledger.get(path), self.coverage.allowance(path)
        if hidden := known[HOLD] if known else self._revealed.get(path[: path.rfind("/") + 1]):
            self._revealed[path + "/"] = hidden
        entries = self._list(path + "/", most)
        if entries is None or (most is not None and entries > most):
            self.note(path, info, hold="unreadable" if entries is None else "crowded")
        else:
            self.note(path, info)
            if most is not None:
                self.coverage.spend(path, entries)

    def _in_crowded_folders(self) -> None:
        """A file that a tool names is covered although its folder is not."""
        for path in self.coverage.wanted - self.unread.keys():
            if self.ledger.get(path) is None:
                above = next(filter(None, map(self.ledger.get, fspaths.parents(path))), None)
                if above and above[HOLD] == "crowded" and not os.path.isdir(self.root + path):
                    self._revealed[path[: path.rfind("/") + 1]] = "crowded"
                    self._examine(path)
        self._admit()


def _kind(entry: os.DirEntry[str]) -> int:
    """As `_KINDS` has it, without a call to the system; 0 for anything else."""
    return stat.S_IFLNK if entry.is_symlink() else stat.S_IFDIR if entry.is_dir() else stat.S_IFREG * entry.is_file()
