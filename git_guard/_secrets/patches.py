"""Masking the credentials in a patch. The file's two sides are searched, since a hunk may start inside one."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from . import Finding, credentials, mask, replace
from .decoding import encoding_of, text_of

# The rules read a few megabytes a second. So lines further than this from all that a patch shows are passed over,
_REACH = 20
# unless the file has something that can make a secret of a line from further away.
_FAR_REACHING = ("PRIVATE KEY", "Private-Lines", "curl", "\\\n", "\\\r\n")

_HEADING = re.compile(r"(@@ -(\d+)\S* \+(\d+)\S* @@) ?(.*)")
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
        is_masked = any(line.old in old or line.new in new for line in self._lines if not line.is_heading)
        return "\n".join(_masked(line, old, new) for line in self._lines), is_masked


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
    kept, done = [""] * len(lines), 0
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


def _masked(line: Line, old: ByLine, new: ByLine) -> str:
    in_old = old.get(line.old, []) if line.old is not None else []
    in_new = new.get(line.new, []) if line.new is not None else []
    findings = in_old or in_new
    if not findings:
        return line.start + line.text
    if line.is_heading:  # its quotation is cut short, and `git apply` does without it
        return line.start
    if in_old and in_new and in_old != in_new:
        findings = [(min(in_old[0][0], in_new[0][0]), max(in_old[-1][1], in_new[-1][1]), in_new[0][2])]
    return line.start + mask(replace(line.text, findings))


def readable(data: bytes) -> str:
    """What can be searched of a file that git does not take for text: UTF-16 and UTF-32, or the strings in it."""
    strings = (found.replace(b"\0", b"").decode() for pattern in _STRINGS for found in pattern.findall(data))
    if encoding_of(data)[1] == "utf-8":
        return "\n".join(strings)
    return "\n".join((text_of(data), *strings))
