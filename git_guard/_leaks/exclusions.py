"""Which files a tool leaves out of the folders that it is given."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal

from .._effects.line import Line
from .._shell.invocations import Invocation, Word

# What a tool matches its patterns with.
# git: any part of the path in the transfer, and with a leading slash its start. So does rsync.
# tar: any part of the path as it was given. zip: all of that. bucket: all of the path below the folder.
Style = Literal["git", "tar", "zip", "bucket"]


class Exclusions:
    def __init__(self, excluded: Sequence[str] = (), included: Sequence[str] = (), style: Style = "git") -> None:
        self.excluded, self.included, self.style = list(excluded), list(included), style

    def add_lines(self, text: str) -> None:
        """Those of a `.gitignore`, or of another file of patterns."""
        for each in map(str.strip, text.splitlines()):
            if each.startswith(("!", "+ ")):
                self.included.append(each[1:].strip())
            elif each and not each.startswith("#"):
                self.excluded.append(each.removeprefix("- "))

    def add_files(self, files: Sequence[Word], inv: Invocation, line: Line) -> None:
        for file in files:
            self.add_lines(line.text_of(file, inv) or "")

    def leave_out(self, given: str, below: str = "") -> bool:
        """`given` is a file or folder as the tool was given it, and `below` a path in that."""
        if not self.excluded:
            return False
        names = self._names(given, below)
        is_included = any(self._matches(each, names) for each in self.included if not each.endswith("*/"))
        return not is_included and any(self._matches(each, names) for each in self.excluded)

    def _names(self, given: str, below: str) -> list[str]:
        if self.style in ("tar", "zip"):
            path = os.path.join(given, below).strip("/")
            return (path if self.style == "tar" else os.path.normpath(path)).split("/")
        is_contents = bool(below) and (self.style == "bucket" or os.path.basename(given) in ("", ".", ".."))
        return os.path.join("" if is_contents else os.path.basename(given.rstrip("/")), below).strip("/").split("/")

    def _matches(self, pattern: str, names: list[str]) -> bool:
        if self.style in ("zip", "bucket"):
            return fnmatchcase("/".join(names), pattern.removeprefix("./").lstrip("/"))
        starts = range(1 if pattern.startswith("/") else len(names))
        runs = ("/".join(names[start:end]) for start in starts for end in range(start + 1, len(names) + 1))
        bare = pattern.removeprefix("**/").strip("/")
        return any(fnmatchcase(run, bare) for run in runs)
