"""Checks of what is read from a store. It may be damaged, or come from a stranger's bundle."""

import os
import re
from collections.abc import Iterable
from itertools import filterfalse


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def check_path(path: str, may_be_absolute: bool = False) -> None:
    os.fsencode(path)
    absolute = may_be_absolute and os.path.isabs(path)
    names = (os.path.splitdrive(path)[1][1:] if absolute else path).replace(os.sep, "/").split("/")
    safe = "\0" not in path and not {"", ".", ".."}.intersection(names)
    require(safe and (absolute or not (is_git_name(names[0]) or os.path.splitdrive(path)[0])), f"unsafe path {path!r}")


def check_paths(paths: Iterable[str], may_be_absolute: bool = False) -> None:
    """Most paths are plainly safe, and one match shows it."""
    for path in filterfalse(re.compile(r"(?:[\w+-][ \w.+-]*/)*[\w+-][ \w.+-]*", re.ASCII).fullmatch, paths):
        check_path(path, may_be_absolute)


def is_git_name(name: str) -> bool:
    """Could some file system take this name for `.git`?"""
    return not {".git", "git~1"}.isdisjoint(folded_names(name))


def folded_names(name: str) -> list[str]:
    """What HFS+ and NTFS could make of a name."""
    if not name.isascii():
        name = re.sub("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]", "", name)
    return [piece.partition(":")[0].rstrip(". ") for piece in name.lower().split("\\")]


def check_ref(name: str) -> None:
    require(re.fullmatch(r"HEAD|refs/(?!agent-guard/|.*\.\.)[^\0-\x20\x7f]+", name), f"unsafe ref {name!r}")


def check_oids(oids: list[str]) -> None:
    require({*map(len, oids)} <= {40, 64} and not "".join(oids).strip("0123456789abcdef"), "bad object id")


def check_owners(owners: Iterable[tuple[int, ...]]) -> None:
    for owner in set(owners) - {()}:
        require(len(owner) == 2 and all(type(number) is int and 0 <= number < 1 << 32 for number in owner), "bad owner")
