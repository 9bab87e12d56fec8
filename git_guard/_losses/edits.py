"""Telling an edit from a replacement, by how much of a file's wording is left.

Words are compared and not lines, so that reformatting, which changes every line, counts as an edit.
"""

import re
from collections import Counter

from .._store import databases

# Only so much of the start of a file is compared.
SAMPLE = 1 << 20
_PROBES, _PROBE = 64, 24


def is_edit(old: bytes, new: bytes, sizes: tuple[int, int], *, may_be_copy: bool = False) -> bool:
    """Was a file edited, and not replaced? The texts may be only its start, so `sizes` has the old and the new size.

    Another file that was copied over it is no edit, however alike their wording, unless they have a line in common.
    """
    old_size, new_size = sizes
    if old_size > SAMPLE and new_size < old_size // 2:
        return False
    if new.startswith(old):
        return True
    if may_be_copy and not _shares_a_line(old, new):
        return False
    return mostly_kept(old, new)


def _words(data: bytes) -> Counter[bytes]:
    data = data[:SAMPLE]
    words = re.findall(rb"[A-Za-z]+|[\x80-\xff]{1,6}", data)
    # Numbers change in ordinary edits, so they only count in a file that is mostly numbers.
    numbers = re.findall(rb"[0-9]+", data) if len(data) > 64 and sum(map(len, words)) < len(data) // 4 else []
    return Counter(words + numbers)


def _weight(words: Counter[bytes]) -> int:
    return sum(len(word) * times for word, times in words.items())


def _share(part: Counter[bytes], whole: Counter[bytes]) -> float:
    return _weight(part & whole) / _weight(whole) if whole else 1


def mostly_kept(old: bytes, new: bytes, base: bytes = b"") -> bool:
    """Is at least half of what `old` adds to `base` also in `new`?"""
    if not new.strip():
        return not old.strip()
    # Rows that go from a large database need not show in its start. Its old versions are not kept for long.
    if (used := databases.bytes_in_use(old)) > SAMPLE and databases.bytes_in_use(new) < 0.9 * used:
        return False
    if b"\0" in old[:8000] and len(old) > 2 * _PROBES * _PROBE and not _shares_stretches(old[:SAMPLE], new[:SAMPLE]):
        return False
    common = _words(base)
    ours, theirs = _words(old) - common, _words(new) - common
    # With no line left, a much longer text may have the same words by chance.
    return _share(theirs, ours) >= 0.5 and (_shares_a_line(old, new) or _share(ours, theirs) >= 0.25)


def _shares_stretches(old: bytes, new: bytes) -> bool:
    """Any two compressed files have the same short "words", but no longer stretch in common."""
    starts = range(0, len(old) - _PROBE, len(old) // _PROBES)
    return 2 * sum(old[start : start + _PROBE] in new for start in starts) >= len(starts)


def lines_of(data: bytes) -> set[bytes]:
    return {line.strip() for line in data[:SAMPLE].splitlines()} - {b""}


def _shares_a_line(old: bytes, new: bytes) -> bool:
    return not lines_of(old).isdisjoint(lines_of(new))
