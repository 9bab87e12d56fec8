"""What every dialect turns text into: the programs that could run, with their words and folders."""

import re
from collections.abc import Mapping, Sequence, Sized
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .._base import deadline
from .._base.errors import GuardError

# Stands in a word for text that is only known at run time. It is a Unicode noncharacter,
# so it survives being parsed again inside `sh -c` or `eval`.
UNKNOWN = "\ufdd0"

# What `<(...)` expands to. Its source has the text that would be read from it as its stdin.
PIPE = "/dev/fd/63"

MAX_NESTING = 40
MAX_INVOCATIONS = 20_000
_MAX_SOURCES = 64  # for one word, which a script may append to thousands of times


class Unreadable(GuardError):
    """The text does not parse cleanly."""


class TooComplex(GuardError):
    """The text is past a stated limit of nesting or expansion."""


if TYPE_CHECKING:
    Source: TypeAlias = "Invocation | None"
else:  # a quoted annotation in a NamedTuple starts Python's compiler, which costs the hook a millisecond
    Source = object


class Sources(tuple["Invocation", ...]):
    """Invocations that are compared by their texts alone. Comparing their own sources too takes exponential time."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sources) and len(self) == len(other) and self._texts() == other._texts()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return len(self)

    def _texts(self) -> list[list[str]]:
        return [[word.text for word in inv.argv] for inv in self]


_NO_SOURCES = Sources()


class Word(NamedTuple):
    text: str  # after quote removal and expansion
    pattern: str | None = None  # if it has live wildcards: an fnmatch pattern, `/` between names
    source: Source = None  # the invocation whose output lines fill the word's one UNKNOWN
    globbed: bool = False  # it is one match of a wildcard, such as a loop's variable
    mixed: Sources = _NO_SOURCES  # where it has no one `source`: the invocations whose output is somewhere in it
    splits: bool = False  # what is unknown in it is not quoted, so the shell may make several words of it

    @property
    def known(self) -> bool:
        return UNKNOWN not in self.text

    @property
    def sources(self) -> Sequence["Invocation"]:
        return (self.source,) if self.source else self.mixed


class Redirect(NamedTuple):
    """Output sent to a file."""

    target: Word
    append: bool = False
    is_stdout: bool = True


class Invocation(NamedTuple):
    argv: tuple[Word, ...]  # empty for a bare redirection
    cwd: str  # absolute; may hold UNKNOWN
    dialect: str = "bash"
    redirects: tuple[Redirect, ...] = ()
    stdin: Word | None = None  # a here-document's text, or an unknown word whose source is the producer
    env: Mapping[str, Word] = MappingProxyType({})  # variables that the line itself passes to the program
    moved: bool = False  # an earlier invocation really changed folder
    doubtful: bool = False  # only an unlikely outcome leads here, so save for it but do not judge it
    action: int | None = None  # of `find`: stand for the paths that reach this primary, and not for its output
    user: str = ""  # whom `sudo` or the like runs it as
    captured: bool = False  # its output goes to a pipe, a substitution or a group's file, and not to its caller

    @property
    def program(self) -> str:
        """The name that rules are looked up by: no folder, no `.exe`, lower case."""
        if not self.argv:
            return ""
        name = self.argv[0].text.replace("\\", "/").rpartition("/")[2]
        return name.lower().removesuffix(".exe")

    @property
    def args(self) -> tuple[Word, ...]:
        return self.argv[1:]

    def running(self, argv: Sequence[Word]) -> "Invocation":
        """The invocation that a wrapper such as `sudo` starts. Where the output goes stays with the wrapper."""
        return self._replace(argv=tuple(argv), redirects=(), captured=False)


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise TooComplex(f"it is nested more than {MAX_NESTING} levels deep")


def check_room(found: Sized) -> None:
    """Is there time and room for one more invocation?"""
    deadline.check()
    if len(found) >= MAX_INVOCATIONS:
        raise TooComplex(f"it has more than {MAX_INVOCATIONS:,} steps")


def joined(words: Sequence[Word], between: str = " ") -> Word:
    """The words as one, as `eval` makes a script of them."""
    sources = [word.source for word in words if not word.known]
    text = between.join(word.text for word in words)
    return Word(text, source=sources[0]) if len(sources) == 1 and sources[0] else Word(text, mixed=sources_of(words))


def sources_of(words: Sequence[Word]) -> Sources:
    """The first invocations whose output is in one of the words, each once."""
    found = {id(source): source for word in words for source in word.sources}
    return Sources(list(found.values())[:_MAX_SOURCES])


def hides_a_command(text: str) -> bool:
    """Would a shell run something if it took this text for a number or a variable's name, as it does for `a[$(x)]`?"""
    return ("$(" in text or "`" in text) and bool(re.search(r"\w(?:\[|\+?=\()[^]\n]{0,200}(?:\$\(|`)", text))


def path_in_url(text: str) -> str:
    """The file that `sqlite:///x`, `sqlite:////abs/x`, `jdbc:sqlite:x` or `file:x` names, or else nothing."""
    scheme, _, rest = text.removeprefix("jdbc:").partition("?")[0].partition(":")
    if scheme == "file":
        return rest.removeprefix("//")
    return rest.removeprefix("///") if scheme.partition("+")[0] in ("sqlite", "sqlite3", "duckdb") else ""


def output_of(inv: Invocation) -> Word:
    return Word(UNKNOWN, source=inv)


def inherited(name: str) -> Word:
    """A variable that the script has from its environment. It is unknown, and remembers its name."""
    return Word(UNKNOWN, mixed=Sources([Invocation((Word("printenv"), Word(name)), UNKNOWN)]))
