"""A workspace's timeline as it is stored: a bare repository inside the private store, with one line of commits.

Its HEAD is the newest snapshot. It reads the user's objects through alternates, which is why it is a repository
of its own: the private store must stay whole when they are gone.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Self

from .._base import fs
from .._base.text import one_line, printable
from .._git import Repo
from .._workspace.gitstatus import Blob
from . import format2, places
from .objects import GUARD, Damaged, Reader, borrow_from, write_commit, write_tree
from .pack import Pack, linked
from .packed import Packs, ids_in
from .snapshots import NONE, Snapshot
from .validity import folded_names
from .versions import Version, is_gap

REPAIR = "`git guard gc --repair` keeps all of the timeline that can still be read"
_HEADER = "guard"
_MAX_DEPTH = 200
_RECENT = 16
_SUBJECTS = {"outside": "(changed outside an agent's call)", None: "(no step) a change in what is covered or held"}
_START = "(no step) the workspace when the timeline began"
_LARGE_RECORD = 1 << 16
# Choosing a step, planning its undo and marking it each go over the newest steps, and each opens the chain anew.
_large_record = lru_cache(maxsize=_RECENT)(format2.loads)


def every_chain(private: Repo) -> list["Chain"]:
    names = [name[:-4] for name in fs.listing(os.path.join(private.git_dir, "timelines")) if name.endswith(".git")]
    return [Chain(private, name.partition("-")[2]) for name in names]


def fits_a_tree(path: str, version: Version) -> bool:
    """Can a tree have this file, and still pass `git fsck --strict`?"""
    if version.is_folder or is_gap(version) or path.count("/") > _MAX_DEPTH:
        return False
    if path.isascii() and ".git" not in (lowered := path.lower()) and "~" not in path and ".mailmap" not in lowered:
        return True
    *folders, last = path.split("/")
    for name in (*folders, last):
        for folded in folded_names(name):
            special = folded in (".gitmodules", ".gitattributes", ".gitignore", ".mailmap")
            shortened = folded.startswith(("gi", "ma", "~")) and "~" in folded[:8]
            if folded == ".git" or shortened or (special and not (name is last and stat.S_ISREG(version.mode))):
                return False
    return True


class Chain:
    def __init__(self, private: Repo, worktree: str) -> None:
        self.private, self.worktree = private, worktree
        name = f"worktree-{worktree}" if worktree else "main"
        self.lock, path = f"timeline-{name}", os.path.join(private.git_dir, "timelines", name + ".git")
        self.store = Repo("", path, path, private.object_format)
        self.reader = Reader(self.store)
        self._packs = Packs(self.store)
        self._held: set[str] = set()
        self._recent: dict[str, Snapshot] = {}  # one command may go over the newest several times

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.reader.close()
        self._packs.forget()

    def create(self, root: str) -> None:
        # Records name objects that no tree does, so git must never prune here.
        # A lender's commit graph has the parents that are cut off where this repository is shallow.
        places.create(self.store, root, "\tpreciousObjects = true\n[core]\n\tcommitGraph = false\n")

    def borrow(self, repos: Iterable[Repo]) -> None:
        if borrow_from(self.store, [self.private, *repos]):
            self.reader.close()

    def tip(self) -> str:
        """The newest commit; empty if there is none yet."""
        with suppress(FileNotFoundError), open(os.path.join(self.store.git_dir, "HEAD"), "rb") as file:
            if re.fullmatch(b"[0-9a-f]{40,64}", text := file.read().strip()):
                return text.decode()
            return "" if text.startswith(b"ref:") else self.no_commit
        return ""

    @property
    def no_commit(self) -> str:
        """Stands for a tip that is garbled."""
        return "1" * len(self.store.no_object)

    def move(self, tip: str) -> None:
        fs.write_whole(os.path.join(self.store.git_dir, "HEAD"), f"{tip}\n".encode(), sync=True)

    def newest_first(self, tip: str | None = None) -> Iterator[Snapshot]:
        commit = self.tip() if tip is None else tip
        while commit:
            snapshot = self._recent.get(commit) or read(self.reader, commit)
            if len(self._recent) < _RECENT:
                self._recent[commit] = snapshot
            yield snapshot
            commit = snapshot.parent

    def remember(self, line: Iterable[Snapshot]) -> None:
        """For one who will go over all of these again."""
        self._recent.update((snapshot.commit, snapshot) for snapshot in line)

    def write(self, pack: Pack, parent: str, line: Iterable[Snapshot]) -> tuple[str, str]:
        """Add commits for these snapshots, oldest first, and return the last with its tree."""
        tree = ""
        for snapshot in line:
            amends = snapshot.amends.items()
            blobs = {path: Blob(v.git_mode, v.oid) if v and fits_a_tree(path, v) else None for path, v in amends}
            tree = snapshot.tree
            if blobs or not tree:
                tree = write_tree(pack, blobs, (self.reader, tree) if tree else None)
            record = f"{_HEADER} {format2.dumps(snapshot)}"
            message = _message(snapshot) if parent or snapshot.by else _START
            seconds = snapshot.time // 1000
            author = _author(snapshot)
            commit = write_commit(pack, tree, filter(None, [parent]), message, seconds, record, author)
            if len(self._recent) < _RECENT:
                self._recent[commit] = _as_stored(snapshot, commit, parent, tree, author)
            parent = commit
        return parent, tree

    def holds(self, oid: str) -> bool:
        """Is the object in the chain's own packs? Git would also look where it borrows."""
        if oid not in self._held and self._packs.hold(oid):
            self._held.add(oid)
        return oid in self._held

    def adopt(self, store: Repo, name: str) -> None:
        """Link a synced pack of another store into the chain, where it takes no time or room."""
        with linked(store, name, self.store):
            self._held.update(ids_in(self.store, name))
        self._packs.forget()

    def packs_changed(self) -> None:
        self._held.clear()
        self._packs.forget()


def read(reader: Reader, commit: str) -> Snapshot:
    try:
        lines = reader.read(commit).partition(b"\n\n")[0].split(b"\n")
        fields = {key.decode(errors="replace"): value for key, _, value in (line.partition(b" ") for line in lines)}
        record = fields.get(_HEADER, b"")
        snapshot = _large_record(record) if len(record) > _LARGE_RECORD else format2.loads(record)
    except Damaged as error:
        raise Damaged(f"the timeline is damaged at commit {commit[:12]}: {error}", *error.hints or [REPAIR]) from None
    parent, tree, author = (fields.get(key, b"").decode(errors="replace") for key in ("parent", "tree", "author"))
    return _as_stored(snapshot, commit, parent, tree, author)


def _as_stored(snapshot: Snapshot, commit: str, parent: str, tree: str, author: str) -> Snapshot:
    """With all that its commit has besides the record."""
    name, _, rest = author.partition(" <")
    person = (name, rest.partition(">")[0]) if _is_the_persons(snapshot) else ("", "")
    return snapshot._replace(commit=commit, parent=parent, tree=tree, person=person, amends=NONE)


def _is_the_persons(snapshot: Snapshot) -> bool:
    return snapshot.by == "outside" or (snapshot.by == "guard" and not snapshot.caller.session)


def _author(snapshot: Snapshot) -> str:
    if _is_the_persons(snapshot):
        name, email = map(_fit_for_an_author, snapshot.person)
        return f"{name or 'user'} <{email or 'user@localhost'}>"
    if snapshot.by:
        host = _fit_for_an_author(snapshot.caller.host) or "agent"
        return f"{host} <{host}@localhost>"
    return GUARD


def _fit_for_an_author(text: str) -> str:
    """`git fsck` allows no angle brackets, line breaks or NULs there."""
    return one_line(text.replace("<", " ").replace(">", " "), 200)


def _message(snapshot: Snapshot) -> str:
    caller = snapshot.caller
    lines = [one_line(caller.command, 200) or _SUBJECTS.get(snapshot.by, "(no command)"), ""]
    if "\n" in caller.command:
        lines += [*("    " + printable(line) for line in caller.command.split("\n")[:20]), ""]
    if snapshot.by and caller.prompt:
        lines += ["For the prompt:", *("    " + printable(line) for line in caller.prompt.split("\n")), ""]
    trailers = {"Step": snapshot.id, "By": snapshot.by, "Session": caller.session, "Prompt": caller.prompt}
    lines += [f"Guard-{key}: {one_line(value, 400)}" for key, value in trailers.items() if value and snapshot.by]
    return "\n".join(lines).rstrip()
