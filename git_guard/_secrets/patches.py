"""Masking the credentials in a patch. The file's two sides are searched, since a hunk may start inside one."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from . import Finding, credentials, mask, replace
from .decoding import encoding_of, text_of
from .values import is_random

# The rules read a few megabytes a second. So lines further than this from all that a patch shows are passed over,
_REACH = 20
# unless they are continued with a backslash, or the file has something that makes a secret of lines far below it.
_FAR_REACHING = ("PRIVATE KEY", "Private-Lines", "curl ")

_HEADING = re.compile(r"(@@ -(\d+)\S* \+(\d+)\S* @@) ?(.*)")
_WORD = re.compile(r"[\w+/.~!@#$%^&*-]{8,}")
_STRINGS = (re.compile(rb"[\t\n\r -~]{8,}"), re.compile(rb"[\t\n\r -~](?:\0[\t\n\r -~]){7,}+"))

ByLine = Mapping[int, list[Finding]]  # lines count from 0, and each finding from the start of its line


class Line(NamedTuple):
    """One line of a patch's hunks."""

    start: str  # the sign, or a hunk's ranges
    text: str
    old: int | None = None  # which line of the old side the text is, or is the beginning of
    new: int | None = None

    @property
    def is_heading(self) -> bool:
        return self.start.startswith("@@")


class Hunks:
    """A text file's hunks. `searched` has what must be searched of its old and its new side."""

    def __init__(self, hunks: str, old: str, new: str) -> None:
        self._lines = list(_numbered(hunks, old.split("\n")))
        self.searched = (
            _around(old, [line.old for line in self._lines if line.old is not None]),
            _around(new, [line.new for line in self._lines if line.new is not None]),
        )

    def masked(self) -> tuple[str, bool]:
        """Each line keeps its sign, so a secret that has changed shows as changed. Also says if any has a marker."""
        old, new = map(by_line, self.searched)
        if not (old or new):
            return "\n".join(line.start + line.text for line in self._lines), False
        words = _secret_words(self.searched[0], old) | _secret_words(self.searched[1], new)
        found = [(line, _findings(line, old, new, words)) for line in self._lines]
        is_masked = any(findings for line, findings in found if not line.is_heading)
        return "\n".join(_masked(line, findings) for line, findings in found), is_masked


def _numbered(hunks: str, old_lines: Sequence[str]) -> Iterator[Line]:
    old = new = looked_to = 0
    named = None  # the line that the last heading quoted
    for line in hunks.split("\n"):
        sign, text = line[:1], line[1:]
        if heading := _HEADING.match(line):
            old, new, quoted = int(heading[2]) - 1, int(heading[3]) - 1, heading[4]
            named = next((n for n in reversed(range(looked_to, old)) if _is_quotable(old_lines[n])), named)
            looked_to = max(old, 0)
            yield Line(heading[1], line.removeprefix(heading[1]), named if quoted else None)
        elif sign == " ":
            yield Line(sign, text, old, new)
            old, new = old + 1, new + 1
        elif sign == "-":
            yield Line(sign, text, old=old)
            old += 1
        elif sign == "+":
            yield Line(sign, text, new=new)
            new += 1
        else:
            yield Line(sign, text)


def _is_quotable(line: str) -> bool:
    """As git chooses the line that it quotes after a hunk's ranges."""
    return bool(re.match(r"[A-Za-z_$]", line))


def _around(text: str, shown: Sequence[int]) -> str:
    """`text` with the lines emptied that cannot bear on those that are shown."""
    if not shown:
        return ""
    if any(cue in text for cue in _FAR_REACHING):
        return text
    lines = text.split("\n")
    kept, done = [line if line.endswith(("\\", "\\\r")) else "" for line in lines], 0
    for number in sorted(shown):
        start, done = max(number - _REACH, done), number + _REACH + 1
        kept[start:done] = lines[start:done]
    return "\n".join(kept)


def by_line(text: str) -> ByLine:
    """The credentials in each line. One that covers several lines has a piece in each."""
    findings = credentials(" " + text[1:] if text.startswith("\ufeff") else text)
    if not findings:
        return {}
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    found: dict[int, list[Finding]] = {}
    for start, end, rule in findings:
        for number in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            first = max(start - starts[number], 0)
            last = min(end - starts[number], len(lines[number].removesuffix("\r")))
            if first < last:
                found.setdefault(number, []).append((first, last, rule))
    return found


def _secret_words(text: str, found: ByLine) -> dict[str, str]:
    """With their rules. An edit may have parted a secret from the name or the header by which it was known."""
    lines = text.split("\n")
    pieces = ((lines[number][start:end], rule) for number, its in found.items() for start, end, rule in its)
    return {word: rule for piece, rule in pieces for word in _WORD.findall(piece) if is_random(word)}


def _findings(line: Line, old: ByLine, new: ByLine, words: Mapping[str, str]) -> list[Finding]:
    in_old = old.get(line.old, []) if line.old is not None else []
    in_new = new.get(line.new, []) if line.new is not None else []
    if in_old and in_new and in_old != in_new:
        return [(min(in_old[0][0], in_new[0][0]), max(in_old[-1][1], in_new[-1][1]), in_new[0][2])]
    return (
        in_old or in_new or [(*word.span(), words[word[0]]) for word in _WORD.finditer(line.text) if word[0] in words]
    )


def _masked(line: Line, findings: Sequence[Finding]) -> str:
    if not findings:
        return line.start + line.text
    if line.is_heading:  # its quotation is cut short, and `git apply` does without it
        return line.start
    return line.start + mask(replace(line.text, findings))


def readable(data: bytes) -> str:
    """What can be searched of a file that git does not take for text: UTF-16 and UTF-32, or the strings in it."""
    strings = (found.replace(b"\0", b"").decode() for pattern in _STRINGS for found in pattern.findall(data))
    if encoding_of(data)[1] == "utf-8":
        return "\n".join(strings)
    return "\n".join((text_of(data), *strings))
