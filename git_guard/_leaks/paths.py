"""From a word to the files that it names."""

from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise

from .._base import environment, fspaths
from .._effects import targets
from .._effects.line import Line
from .._secrets.names import is_credential_folder, is_credential_name
from .._shell import globs
from .._shell.invocations import MAX_NESTING, UNKNOWN, Invocation, Word

STDIN = Word("-")
_USUAL = (".env", "id_rsa")


def named(word: Word, inv: Invocation, line: Line, searches: bool) -> list[str]:
    """Unless it `searches`, a tree is gone through only for a word that asks for a credential by its name."""
    word = with_variables(word)
    if "\0" in word.text:
        return []
    if not (searches or asks_for_a_credential(word)):
        if not word.known:
            return []
        word = word._replace(pattern=word.pattern and word.pattern.replace("**", "*"))
    with suppress(globs.TooWide):
        if inv.dialect == "bash":
            found = targets.expand(word, inv, line)
        else:
            from .._effects.windows import paths

            found = paths.expand(word, inv, line)
        return [each.path for each in found or () if not each.deep or asks_for_a_credential(word)]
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


def asks_for_a_credential(word: Word, depth: int = 0) -> bool:
    """As `find . -name '.env*'` and `~/.ssh/$key` do. The bridge goes by the same."""
    text = word.text.replace("*", "").replace(UNKNOWN, "").strip()
    if is_credential_name(text) or is_credential_folder(text.rstrip("/")):
        return True
    if len(text) > 2 and any(fnmatchcase(name, word.text) for name in _USUAL):
        return True
    if not word.source or depth > MAX_NESTING:
        return False
    given = (*word.source.args, *filter(None, [word.source.stdin]))
    if word.source.program in ("find", "gfind"):
        given = given[: next((n for n, each in enumerate(given) if each.text.startswith(("-exec", "-ok"))), None)]
    return any(asks_for_a_credential(each, depth + 1) for each in given)


def as_file(text: str, like: Word) -> Word:
    """The part of an argument that names a file, as in `@FILE`."""
    return like._replace(text=fspaths.untilde(text) if text.startswith("~/") else text, pattern=None)


def matching(filters: list[str], folders: list[Word]) -> list[Word]:
    """The files that `grep --include` or `rg --glob` picks below the folders, if it asks for a credential."""
    patterns = [each for text in filters if not text.startswith("!") for each in _alternatives(text)]
    patterns = [each for each in patterns if asks_for_a_credential(Word(each))]
    patterns += [each[1:] if each.startswith("*.") else "." + each for each in patterns if each.startswith("*")]
    pairs = ((folder.text, each) for folder in folders or [Word(".")] for each in patterns)
    return [Word(each, f"{globs.escape(folder)}/**/{each}") for folder, each in pairs]


def _alternatives(text: str) -> list[str]:
    before, _, rest = text.partition("{")
    inside, _, after = rest.partition("}")
    return [before + each + after for each in inside.split(",")]


def values_by_option(inv: Invocation) -> dict[str, Word]:
    """For a program whose options are whole words, each with its value after it."""
    return {before.text: word for before, word in pairwise(inv.args)}
