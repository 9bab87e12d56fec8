"""LFS content, which lies beside a repository's objects. The private store has that of commits that no remote has."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .. import _git
from .._base import deadline, fs
from .._git import Repo
from . import locks, places
from .objects import Reader

MAX_POINTER = 1024
_POINTER = re.compile(rb"oid sha256:([0-9a-f]{64})\nsize (\d+)\n")


def pointed_to(text: bytes) -> tuple[str, int] | None:
    """The name and the size of a pointer's content."""
    return (match[1].decode(), int(match[2])) if (match := _POINTER.search(text)) else None


def path_of(git_dir: str, name: str) -> str:
    return os.path.join(git_dir, "lfs", "objects", name[:2], name[2:4], name)


def held_by(store: Repo) -> dict[str, int]:
    """The names and sizes."""
    walk = os.walk(os.path.join(store.common_dir, "lfs", "objects"))
    found = {}
    for folder, name in ((folder, name) for folder, _, names in walk for name in names if len(name) == 64):
        with suppress(OSError):
            found[name] = os.path.getsize(os.path.join(folder, name))
    return found


def is_used(store: Repo) -> bool:
    return os.path.isdir(os.path.join(store.common_dir, "lfs", "objects"))


def named_by(store: Repo, oids: Iterable[str] | None = None) -> Iterator[str]:
    """What the pointers among these objects point to, or among all."""
    query = ("cat-file", "--batch-check", "--buffer", *(["--batch-all-objects"] if oids is None else []))
    answers = (line.split() for line in _git.lines(store, *query, stdin=oids or ()))
    small = [each[0] for each in answers if each[1] == "blob" and 100 < int(each[2]) < MAX_POINTER]
    with Reader(store) as reader:
        reader.expect(small)
        yield from (content[0] for oid in small if (content := pointed_to(reader.read(oid))))


def lacking(source: Repo, target: Repo, names: Iterable[str]) -> dict[str, int]:
    """Those that only the source has, with their sizes."""
    paths = {name: path_of(source.common_dir, name) for name in names}
    wanted = (name for name in paths if not os.path.exists(path_of(target.common_dir, name)))
    return {name: os.path.getsize(paths[name]) for name in wanted if os.path.isfile(paths[name])}


def copy(source: Repo, target: Repo, names: Iterable[str]) -> None:
    """LFS never changes a file, so where a hard link can be made, it will do."""
    for name in names:
        deadline.check()
        old, new = path_of(source.common_dir, name), path_of(target.common_dir, name)
        with locks.scratch(target) as folder:
            draft = os.path.join(folder, name)
            try:
                os.link(old, draft)
            except OSError:
                import shutil  # which a hook is otherwise spared

                shutil.copyfile(old, draft)
                with open(draft, "rb+") as file:
                    fs.sync_file(file.fileno())
            os.makedirs(os.path.dirname(new), exist_ok=True)
            os.replace(draft, new)
        for made in (new, os.path.dirname(new), os.path.dirname(os.path.dirname(new))):
            places.share(target, made)


def give_back(private: Repo, repo: Repo, commits: Iterable[str]) -> None:
    """Let a repository have what it lacks for these commits."""
    if absent := lacking(private, repo, held_by(private)):
        query = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
        oids = _git.lines(repo, *query, "--not", "--remotes", stdin=commits)
        copy(private, repo, absent.keys() & named_by(repo, oids))


def trim(private: Repo) -> None:
    """Remove what none of its objects points to."""
    held = held_by(private)
    if held:
        for name in held.keys() - named_by(private):
            fs.remove(path_of(private.git_dir, name))
