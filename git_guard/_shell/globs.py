"""Expanding wildcards against the file system, within bounds."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from .._base import deadline, fs
from .._base.errors import GuardError

MAX_VISITS = 500_000

_CLASSES = {
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:alnum:]": "a-zA-Z0-9",
    "[:upper:]": "A-Z",
    "[:lower:]": "a-z",
    "[:xdigit:]": "0-9a-fA-F",
    "[:space:]": " \t\n",
    "[:blank:]": " \t",
    "[:punct:]": '#-/:-@^-`{-~!"',
    "[^": "[!",
}


class TooWide(GuardError):
    """A search passed its limit."""


def escape(text: str) -> str:
    """A pattern that matches only `text`."""
    return text.replace("[", "[[]").replace("*", "[*]").replace("?", "[?]")


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "]" in text.partition("[")[2][1:]


def from_posix(pattern: str) -> str:
    """A POSIX pattern in fnmatch's spelling."""
    if "[" in pattern:
        for name, members in _CLASSES.items():
            pattern = pattern.replace(name, members)
    return pattern


class Walk:
    """Lists folders, and gives up once too many names have been seen."""

    def __init__(self, most: int | None = None) -> None:
        self.visits, self.most = 0, most or MAX_VISITS

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        deadline.check()
        try:
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except (OSError, ValueError):
            return []
        self.visits += len(entries) + 1
        if self.visits > self.most:
            raise TooWide(f"finding the targets means searching over {self.most:,} paths")
        return entries


def expand(
    pattern: str, cwd: str, *, hidden: bool = False, ignore_case: bool = False, most: int | None = None
) -> list[str]:
    """The matches of `pattern`, spelled as it is: relative to `cwd`, or absolute.

    `**` reaches into subfolders, as in zsh; for bash that errs towards more. Wildcards match a
    leading dot only if `hidden`.
    """
    walk = Walk(most)

    def matching(prefix: str, part: str) -> Iterator[os.DirEntry[str]]:
        for entry in walk.entries(os.path.join(cwd, prefix)):
            name, wanted = (entry.name.lower(), part.lower()) if ignore_case else (entry.name, part)
            if (hidden or part.startswith(".") or not name.startswith(".")) and fnmatchcase(name, wanted):
                yield entry

    *folders, last = pattern.split("/")
    prefixes = [""]
    for part in folders:
        if part == "**":
            for prefix in prefixes:  # grows as it goes
                below = (e for e in matching(prefix, "*") if fs.is_folder_entry(e))
                prefixes += [f"{prefix}{entry.name}/" for entry in below]
        elif has_wildcard(part):
            prefixes = [f"{p}{entry.name}/" for p in prefixes for entry in matching(p, part)]
        else:
            prefixes = [f"{prefix}{part}/" for prefix in prefixes]
    if has_wildcard(last):
        return [prefix + entry.name for prefix in prefixes for entry in matching(prefix, last)]
    return [p + last for p in prefixes if p + last and os.path.lexists(os.path.join(cwd, p + last))]
