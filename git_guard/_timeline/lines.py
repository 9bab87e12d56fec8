"""Files as lists of lines: where two versions differ, and those places as the hunks of a patch."""

import io
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

from .libgit2 import pygit2

CONTEXT = 3
# A larger file is only ever taken whole.
MAX_TEXT = 5 << 20

# So many bytes around an edit are compared too, for its block to be placed where it reads best.
_MARGIN = 256
# How alike a line must be to count as an edit of another, and how many lines ahead one is looked for.
_ALIKE, _REACH = 0.6, 30

_Item = TypeVar("_Item")
_OPTIONS = pygit2.enums.DiffOption.FORCE_TEXT | pygit2.enums.DiffOption.INDENT_HEURISTIC
_ESCAPES = {0x22: b'\\"', 0x5C: b"\\\\", 0x09: b"\\t", 0x0A: b"\\n"}


class Block(NamedTuple):
    """Lines of the old side, and those that stand in their place on the new side. Either may be none."""

    old: range  # lines count from 0
    new: range


def is_text(data: bytes) -> bool:
    return len(data) <= MAX_TEXT and b"\0" not in data


def split(data: bytes) -> list[bytes]:
    """Each line keeps its end. As in git, a carriage return alone ends none."""
    return io.BytesIO(data).readlines()


def blocks(old: bytes, new: bytes) -> list[Block]:
    """Most edits are small, so what the two have in common at either end is not handed to libgit2."""
    if old == new:
        return []
    shorter = min(len(old), len(new))
    start = old.rfind(b"\n", 0, max(_common(old, new, shorter, at_the_end=False) - _MARGIN, 0)) + 1
    tail = _common(old, new, shorter - start, at_the_end=True) - _MARGIN
    rest = len(old) - (old.find(b"\n", len(old) - tail) + 1 or len(old)) if tail > 0 else 0
    sides = old[start : len(old) - rest], new[start : len(new) - rest]
    patch, skipped = pygit2.Patch.create_from(*sides, flag=_OPTIONS, context_lines=0), old.count(b"\n", 0, start)
    return [
        Block(_span(each.old_start + skipped, each.old_lines), _span(each.new_start + skipped, each.new_lines))
        for each in patch.hunks
    ]


def _common(one: bytes, other: bytes, most: int, at_the_end: bool) -> int:
    """How many bytes they share at one end, to within a margin."""
    length, step = 0, 1 << most.bit_length()
    while (step := step // 2) >= _MARGIN // 2:
        here, there = (len(one) - length - step, len(other) - length - step) if at_the_end else (length, length)
        if length + step <= most and other.startswith(one[here : here + step], there):
            length += step
    return length


def _span(start: int, length: int) -> range:
    """A patch counts from 1, and names an empty span by the line before it."""
    return range(start - 1, start - 1 + length) if length else range(start, start)


def cut(items: Sequence[_Item], span: range) -> Sequence[_Item]:
    return items[span.start : span.stop]


def grouped(found: Iterable[Block]) -> list[list[Block]]:
    """Blocks whose context would touch make one hunk."""
    groups: list[list[Block]] = []
    for block in found:
        if groups and block.new.start - groups[-1][-1].new.stop <= 2 * CONTEXT:
            groups[-1].append(block)
        else:
            groups.append([block])
    return groups


def edited(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Which lines of a block have become which, in order."""
    if len(old) == len(new):
        return [(number, number) for number in range(len(old))]
    if len(old) > len(new):
        return [(of, to) for to, of in edited(new, old)]
    found, start, matcher = [], 0, SequenceMatcher(autojunk=False)
    for number, text in enumerate(old):
        matcher.set_seq2(text.strip()[:200])
        best, later = _ALIKE, None
        for candidate in range(start, min(start + _REACH, len(new))):
            matcher.set_seq1(new[candidate].strip()[:200])
            if matcher.real_quick_ratio() > best and matcher.quick_ratio() > best and matcher.ratio() > best:
                best, later = matcher.ratio(), candidate
        if later is not None:
            found.append((number, later))
            start = later + 1
    return found


def reverted(old: Sequence[bytes], new: Sequence[bytes], chosen: Iterable[Block]) -> bytes:
    """The new side, with these blocks as the old side has them."""
    result = list(new)
    for block in sorted(chosen, key=lambda block: block.new.start, reverse=True):
        result[block.new.start : block.new.stop] = cut(old, block.old)
    return b"".join(result)


def hunk(
    old: Sequence[bytes], new: Sequence[bytes], group: Sequence[Block], context: tuple[int, int] = (CONTEXT, CONTEXT)
) -> bytes:
    """One hunk of a patch, from its `@@` line on, with so many lines of `context` before and after it."""
    first, last = group[0], group[-1]
    before = min(context[0], first.old.start, first.new.start)
    after = min(context[1], len(old) - last.old.stop, len(new) - last.new.stop)
    spans = (
        range(first.old.start - before, last.old.stop + after),
        range(first.new.start - before, last.new.stop + after),
    )
    parts, position = [b"@@ -%s +%s @@\n" % tuple(map(_spelled, spans))], spans[1].start
    for block in group:
        parts += _signed(b" ", new[position : block.new.start])
        parts += _signed(b"-", cut(old, block.old))
        parts += _signed(b"+", cut(new, block.new))
        position = block.new.stop
    parts += _signed(b" ", new[position : spans[1].stop])
    return b"".join(parts)


def _spelled(span: range) -> bytes:
    return b"%d,%d" % (span.start + 1 if span else span.start, len(span))


def _signed(sign: bytes, texts: Iterable[bytes]) -> Iterator[bytes]:
    for text in texts:
        yield sign + text if text.endswith(b"\n") else sign + text + b"\n\\ No newline at end of file\n"


def quoted(name: bytes) -> bytes:
    """A file's name as the header of a patch has it."""
    escaped = b"".join(_ESCAPES.get(byte) or (b"%c" if 0x20 <= byte < 0x7F else b"\\%03o") % byte for byte in name)
    return name if escaped == name else b'"%s"' % escaped
