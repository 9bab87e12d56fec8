"""Two versions of a file that share line objects, so that it is known which line is which, however many look alike."""

from collections.abc import Iterable, Sequence

from .._store.snapshots import Snapshot
from .._timeline import lines
from .._timeline.lines import Block, cut

# A step, and a line's number in the version that the step left or found.
Mark = tuple[Snapshot, int]
_Match = tuple[int, int]  # a line's number on each side


class Line:
    __slots__ = ("born", "died", "text")

    def __init__(self, text: bytes, born: Mark | None = None) -> None:
        """`born` and `died` say who added and who removed it, for as long as that is up for review."""
        self.text, self.born = text, born
        self.died: Mark | None = None


def joined(some: Iterable[Line]) -> bytes:
    return b"".join([line.text for line in some])


def differences(old: Sequence[Line], new: Sequence[Line]) -> list[Block]:
    """Where they do not share their lines."""
    return _between(_shared(old, new), len(old), len(new))


def _shared(old: Sequence[Line], new: Sequence[Line]) -> list[_Match]:
    places = {line: number for number, line in enumerate(old)}
    return [(places[line], number) for number, line in enumerate(new) if line in places]


def _between(matches: Iterable[_Match], old_length: int, new_length: int) -> list[Block]:
    found, old_start, new_start = [], 0, 0
    for old_stop, new_stop in (*matches, (old_length, new_length)):
        if old_start < old_stop or new_start < new_stop:
            found.append(Block(range(old_start, old_stop), range(new_start, new_stop)))
        old_start, new_start = old_stop + 1, new_stop + 1
    return found


def sharing(old: Sequence[Line], new: Sequence[Line], blocks: Iterable[Block]) -> list[Line]:
    """`new`, made of the old side's lines outside these blocks, and of none of them inside."""
    result: list[Line] = []
    position, olds = 0, set(old)
    for block in blocks:
        result += old[position : block.old.start]
        result += (Line(line.text) if line in olds else line for line in cut(new, block.new))
        position = block.old.stop
    return [*result, *old[position:]]


def netted(old: Sequence[Line], new: Sequence[Line]) -> list[Line]:
    """`new`, where a line that was removed and written again is the old one once more."""
    blocks = differences(old, new)
    if not _may_cancel(old, new, blocks):
        return list(new)
    result = list(new)
    for block in blocks:
        if _may_cancel(old, new, [block]):
            before, after = cut(old, block.old), cut(new, block.new)
            inner = lines.blocks(joined(before), joined(after))
            result[block.new.start : block.new.stop] = sharing(before, after, inner)
    blocks = differences(old, result)
    if _may_cancel(old, result, blocks) and _size(by_text := lines.blocks(joined(old), joined(result))) < _size(blocks):
        matches = _better(_shared(old, result), _shared(old, sharing(old, result, by_text)))
        return sharing(old, result, _between(matches, len(old), len(result)))
    return result


def _better(known: Sequence[_Match], other: Sequence[_Match]) -> list[_Match]:
    """The known matches, except in the stretches where the others are more. So hunks elsewhere stay as they are."""
    agreed = set(known).intersection(other)

    def stretches(matches: Sequence[_Match]) -> list[list[_Match]]:
        found: list[list[_Match]] = [[]]
        for match in matches:
            if match in agreed:
                found.append([])
            found[-1].append(match)
        return found

    return [match for pair in zip(stretches(known), stretches(other), strict=True) for match in max(pair, key=len)]


def _may_cancel(old: Sequence[Line], new: Sequence[Line], blocks: Sequence[Block]) -> bool:
    removed = {line.text for block in blocks for line in cut(old, block.old)}
    return any(line.text in removed for block in blocks for line in cut(new, block.new))


def _size(blocks: Iterable[Block]) -> int:
    return sum(len(block.old) + len(block.new) for block in blocks)


def earlier_forms(old: Sequence[Line], new: Sequence[Line], block: Block) -> dict[Line, Line]:
    """For each of a block's new lines that is an edit of one of its old lines, that line."""
    before, after = cut(old, block.old), cut(new, block.new)
    texts = ([line.text.decode(errors="replace") for line in side] for side in (before, after))
    return {after[to]: before[of] for of, to in lines.edited(*texts)}
