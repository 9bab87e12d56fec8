"""Splitting a program's arguments into options and operands, as getopt_long and git do."""

from collections.abc import Sequence
from functools import cache

from .._shell import globs
from .._shell.invocations import UNKNOWN, Word


class Options:
    def __init__(self, given: dict[str, list[Word]], operands: list[Word], before_dashes: int | None) -> None:
        self.given = given  # by the first name in the spec; an option outside it keeps its dashes
        self.operands = operands
        self.before_dashes = before_dashes  # how many operands came before `--`

    def has(self, *names: str) -> bool:
        return any(name in self.given for name in names)

    def value(self, name: str) -> Word | None:
        return self.given[name][-1] if name in self.given else None

    def texts(self, name: str) -> list[str]:
        return [word.text for word in self.given.get(name, ())]

    @property
    def all_recognised(self) -> bool:
        return not any(name.startswith("-") for name in self.given)


def may_be_any_option(word: Word) -> bool:
    """It is unknown from its start, or splits into unknown words, or is a wildcard that may match an option."""
    return word.splits or word.text.lstrip("-").startswith(UNKNOWN) or may_match_an_option(word)


def may_match_an_option(word: Word) -> bool:
    """`*` matches a file that is named `-oFILE`. `src/*` cannot, and `--include=*.py` stays the option that it is."""
    if word.pattern is None or word.pattern.startswith(("[*]", "[?]", "[[]")):  # a quoted first character
        return False
    name, equals, _ = word.pattern.partition("=")
    if equals and name.startswith("--") and not globs.has_wildcard(name):
        return False
    return name.startswith(("*", "?", "[", "-"))


def without_dashes(args: Sequence[Word]) -> list[Word]:
    """For a spec that does not list every option with a value: a `--` may be such a value, and end nothing."""
    return [word for word in args if word.text != "--"]


@cache
def _table(spec: str) -> dict[str, tuple[str, str]]:
    table: dict[str, tuple[str, str]] = {}
    for entry in spec.split():
        names = entry.rstrip("=?").split("|")
        table |= dict.fromkeys(names, (names[0], entry[-1] if entry[-1] in "=?" else ""))
    return table


def _long(name: str, table: dict[str, tuple[str, str]]) -> tuple[str, str] | None:
    if len(name) > 1 and name in table:
        return table[name]
    return next((entry for known, entry in table.items() if len(known) > 1 and known.startswith(name)), None)


def parse(args: Sequence[Word], spec: str = "", *, permute: bool = True) -> Options:
    """Parse by a spec such as "force|f suffix|S= backup?".

    Each entry lists one option's names. `=` means that it takes a value, and `?` that it may have
    one attached. Long names may be abbreviated, and negated with `--no-`. Without `permute`, the
    first operand ends the options, as it does for a wrapper.
    """
    table = _table(spec)
    given: dict[str, list[Word]] = {}
    operands: list[Word] = []
    words = iter(args)

    def add(entry: tuple[str, str], word: Word, attached: str | None) -> None:
        name, takes = entry
        value = word._replace(text=attached or "", pattern=None)
        given.setdefault(name, []).append(next(words, value) if takes == "=" and attached is None else value)

    for word in words:
        text = word.text
        if text == "--":
            return Options(given, [*operands, *words], len(operands))
        if text.startswith("--"):
            name, equals, value = text[2:].partition("=")
            entry = _long(name, table)
            if not entry and name.startswith("no-") and (negated := _long(name[3:], table)):
                given.pop(negated[0], None)
            else:
                add(entry or (f"--{name}", ""), word, value if equals else None)
        elif text.startswith("-") and text != "-":
            for index, letter in enumerate(text[1:], 2):
                entry = table.get(letter, (f"-{letter}", ""))
                add(entry, word, (text[index:] or None) if entry[1] else None)
                if entry[1]:
                    break
        else:
            operands.append(word)
            if not permute:
                operands += words
    return Options(given, operands, None)
