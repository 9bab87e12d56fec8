"""From a word to the files that it names, and from a tool's patterns to the files that it leaves out."""

import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from .._base import environment, fspaths
from .._effects import targets
from .._effects.line import Line
from .._secrets.names import is_credential_folder, is_credential_name
from .._shell import globs
from .._shell.invocations import MAX_NESTING, UNKNOWN, Invocation, Word


def named(word: Word, inv: Invocation, line: Line, searches: bool) -> list[str]:
    """Unless it `searches`, a tree is gone through only for a word that asks for a credential by its name."""
    word = with_variables(word)
    if "\0" in word.text:
        return []
    if not (searches or _asks_for_a_credential(word)):
        if not word.known:
            return []
        word = word._replace(pattern=word.pattern and word.pattern.replace("**", "*"))
    with suppress(globs.TooWide):
        if inv.dialect == "bash":
            found = targets.expand(word, inv, line)
        else:
            from .._effects.windows import paths

            found = paths.expand(word, inv, line)
        return [each.path for each in found or () if not each.deep or _asks_for_a_credential(word)]
    return []


def variable_of(source: Invocation) -> str | None:
    """See `invocations.inherited`."""
    return source.args[0].text if source.program == "printenv" and len(source.args) == 1 else None


def with_variables(word: Word) -> Word:
    """The word with the values that the environment has for it, if those are all that is unknown."""
    values = [environment.get(variable_of(source) or "") for source in word.sources]
    if not values or not all(values) or len(values) != word.text.count(UNKNOWN):
        return word
    text, pattern = word.text, word.pattern
    for value in values:
        text, pattern = text.replace(UNKNOWN, value, 1), pattern and pattern.replace(UNKNOWN, globs.escape(value), 1)
    return Word(text, pattern)


def _asks_for_a_credential(word: Word, depth: int = 0) -> bool:
    """As `find . -name '.env*'` and `~/.ssh/$key` do. The bridge goes by the same."""
    text = word.text.replace("*", "").replace(UNKNOWN, "").strip()
    if is_credential_name(text) or is_credential_folder(text.rstrip("/")):
        return True
    if not word.source or depth > MAX_NESTING:
        return False
    given = (*word.source.args, *filter(None, [word.source.stdin]))
    if word.source.program in ("find", "gfind"):
        given = given[: next((n for n, each in enumerate(given) if each.text.startswith(("-exec", "-ok"))), None)]
    return any(_asks_for_a_credential(each, depth + 1) for each in given)


def as_file(text: str, like: Word) -> Word:
    """The part of an argument that names a file, as in `@FILE`."""
    return like._replace(text=fspaths.untilde(text) if text.startswith("~/") else text, pattern=None)


class Exclusions:
    """The patterns of tar, rsync, zip, git and the like, read generously, since each has rules of its own."""

    def __init__(self, excluded: Sequence[str] = (), included: Sequence[str] = ()) -> None:
        self.excluded, self.included = list(excluded), list(included)

    def add_lines(self, text: str) -> None:
        """Those of a `.gitignore`, or of another file of patterns."""
        for each in map(str.strip, text.splitlines()):
            if each.startswith(("!", "+ ")):
                self.included.append(each[1:].strip())
            elif each and not each.startswith("#"):
                self.excluded.append(each.removeprefix("- "))

    def leave_out(self, path: str, top: str) -> bool:
        """`top` is the file or folder that the tool was given."""
        names = fspaths.relative(os.path.normpath(path), os.path.dirname(os.path.normpath(top))).split("/")
        runs = ["/".join(names[start:end]) for start in range(len(names)) for end in range(start + 1, len(names) + 1)]
        runs += ["/".join(names).rpartition("/")[0] + "/", os.path.normpath(path).lstrip("/")]
        is_included = any(_matches(pattern, runs) for pattern in self.included if not pattern.endswith("*/"))
        return not is_included and any(_matches(pattern, runs) for pattern in self.excluded)


def _matches(pattern: str, runs: list[str]) -> bool:
    bare = pattern.removeprefix("./").removeprefix("**/").removeprefix("*/").strip("/")
    return any(fnmatchcase(run, bare) for run in runs)
