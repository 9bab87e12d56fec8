"""A patch as rows to be shown: numbered, highlighted, and with the changes within each line marked."""

import os
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate, groupby, zip_longest
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from .._base.text import printable
from .._timeline import lines
from . import limits

_HEADING = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)")
_WORD = re.compile(r"\w+|\s+|.")
# The first that fits gives the class.
_STYLES = (
    (Token.Comment, "c"), (Token.Literal.String, "s"), (Token.Literal.Number, "m"), (Token.Keyword.Constant, "m"),
    (Token.Keyword, "k"), (Token.Operator.Word, "k"), (Token.Name.Function, "f"), (Token.Name.Class, "f"),
    (Token.Name.Decorator, "f"), (Token.Name.Builtin, "m"), (Token.Name.Tag, "t"), (Token.Name.Attribute, "m"),
    (Token.Generic.Heading, "f"), (Token.Generic.Subheading, "f"),
)  # fmt: skip
# Highlighting more characters of one hunk, or any longer line, would keep the reader waiting.
_MAX_HIGHLIGHTED, _MAX_HIGHLIGHTED_LINE = 100_000, 500
_MAX_PAIRED = 200
_ALIKE = 0.5

Piece = tuple[str, str]  # text, and its classes


class Row(NamedTuple):
    at: int  # its place, counted from the hunk's first change
    sign: str
    old: int | None
    new: int | None
    text: str
    ending: str = ""  # what is odd about its end
    pieces: Sequence[Piece] = ()


class Parsed(NamedTuple):
    hunks: list[list[Row]]
    notices: list[str]
    is_binary: bool


def parse(data: bytes, path: str) -> Parsed:
    hunks: list[list[Row]] = []
    notices, is_binary, old, new = [], False, 0, 0
    for line in os.fsdecode(data).split("\n")[:-1]:
        if heading := _HEADING.match(line):
            old, new = int(heading[1]), int(heading[3])
            if (heading[2], heading[4]) == ("0", "0"):
                notices.append(heading[5])
            else:
                hunks.append([])
        elif not hunks:
            is_binary = is_binary or line.startswith(("Binary files", "GIT binary patch"))
        elif line.startswith("\\"):
            hunks[-1][-1] = hunks[-1][-1]._replace(ending="no newline at the end")
        elif (sign := line[:1]) in (" ", "+", "-"):
            hunks[-1].append(
                Row(len(hunks[-1]), sign, None if sign == "+" else old, None if sign == "-" else new, line[1:])
            )
            old, new = old + (sign != "+"), new + (sign != "-")
    return Parsed([_decorated(_readable(rows), path) for rows in hunks], notices, is_binary)


def _readable(rows: list[Row]) -> list[Row]:
    """CRLF is pointed out only where the lines differ in that."""
    is_mixed = len({row.text.endswith("\r") for row in rows if not row.ending}) > 1
    found, first = [], next((row.at for row in rows if row.sign != " "), 0)
    for row in rows:
        text, ending = row.text.removesuffix("\r"), row.ending
        if len(text) > limits.LINE:
            text, ending = text[: limits.LINE], f"and {len(text) - limits.LINE:,} more characters"
        elif is_mixed and text != row.text:
            ending = "CRLF"
        found.append(row._replace(at=row.at - first, text=printable(text, keep="\t"), ending=ending))
    return found


@cache
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found(stripnl=False, ensurenl=True) if found else None


@cache
def _style(kind: _TokenType) -> str:
    return next((style for general, style in _STYLES if kind[: len(general)] == general), "")


def _styles(rows: Sequence[Row], lexer: Lexer | None) -> dict[int, str]:
    """For each row of one side, a letter or a space for each of its characters."""
    text = "".join(row.text + "\n" for row in rows)
    if not lexer or len(text) > _MAX_HIGHLIGHTED or any(len(row.text) > _MAX_HIGHLIGHTED_LINE for row in rows):
        return {}
    letters = "".join((_style(kind) or " ") * len(value) for kind, value in lexer.get_tokens(text))
    starts = accumulate((len(row.text) + 1 for row in rows), initial=0)
    return {row.at: letters[start : start + len(row.text)] for row, start in zip(rows, starts, strict=False)}


def _decorated(rows: list[Row], path: str) -> list[Row]:
    name = path.rpartition("/")[2]
    stem, extension = os.path.splitext(name)
    lexer = _lexer("file" + extension if extension and stem != "CMakeLists" else name)
    styles = _styles([row for row in rows if row.sign != "+"], lexer) if any(row.sign == "-" for row in rows) else {}
    styles |= _styles([row for row in rows if row.sign != "-"], lexer)
    changed: dict[int, set[int]] = {}
    for old, new in _blocks(rows):
        if len(old) + len(new) <= _MAX_PAIRED:
            for of, to in lines.edited([row.text for row in old], [row.text for row in new]):
                changed[old[of].at], changed[new[to].at] = _changed(old[of].text, new[to].text)
    return [row._replace(pieces=_pieces(row.text, styles.get(row.at, ""), changed.get(row.at, set()))) for row in rows]


def _blocks(rows: Sequence[Row]) -> Iterator[tuple[list[Row], list[Row]]]:
    for is_context, run in groupby(rows, key=lambda row: row.sign == " "):
        if not is_context:
            its = list(run)
            yield [row for row in its if row.sign == "-"], [row for row in its if row.sign == "+"]


def _changed(old: str, new: str) -> tuple[set[int], set[int]]:
    """The characters that differ, word by word. None do if the lines have little in common."""
    found: tuple[set[int], set[int]] = set(), set()
    if max(len(old), len(new)) > _MAX_HIGHLIGHTED_LINE:
        return found
    words = _WORD.findall(old), _WORD.findall(new)
    starts = [list(accumulate(map(len, side), initial=0)) for side in words]
    for tag, a, z, b, y in SequenceMatcher(None, *words, autojunk=False).get_opcodes():
        if tag != "equal":
            found[0].update(range(starts[0][a], starts[0][z]))
            found[1].update(range(starts[1][b], starts[1][y]))
    shorter, changed = min(zip((old, new), found, strict=True), key=lambda pair: len(pair[0]))
    return found if len(changed) <= _ALIKE * len(shorter.strip()) else (set(), set())


def _pieces(text: str, styles: str, changed: set[int]) -> list[Piece]:
    if not (changed or styles.strip()):
        return [(text, "")]
    pieces, start, styles = [], 0, styles.ljust(len(text))
    for (style, is_changed), run in groupby(range(len(text)), key=lambda at: (styles[at], at in changed)):
        stop = start + len(list(run))
        pieces.append((text[start:stop], f"{style}{' w' if is_changed else ''}".strip()))
        start = stop
    return pieces


def paired(rows: Sequence[Row]) -> Iterator[tuple[Row | None, Row | None]]:
    """Side by side. A line of context stands on both."""
    for is_context, run in groupby(rows, key=lambda row: row.sign == " "):
        its = list(run)
        if is_context:
            yield from zip(its, its, strict=True)
        else:
            yield from zip_longest((row for row in its if row.sign == "-"), (row for row in its if row.sign == "+"))
