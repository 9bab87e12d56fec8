"""What is in a file's card once it is open."""

import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._base.text import size
from .._operations import watching
from .._operations.screening import Patch
from .._review.hunks import Hunk
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import lines
from . import limits, rows
from .rows import Row
from .state import State
from .views import Card, View

_IMAGES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp", "avif": "avif", "bmp": "bmp"}
_IMAGES |= {"ico": "x-icon"}


class Part(NamedTuple):
    """A hunk as it is shown."""

    key: str
    hunk: Hunk | None  # if it is up for review
    steps: Sequence[Snapshot]
    notes: Sequence[str] = ()
    tables: Sequence[Sequence[Row]] = ()
    images: Sequence[str] = ()  # "old" and "new"


class Body(NamedTuple):
    parts: list[Part]
    is_masked: bool = False


def image_type(card: Card, version: Version | None) -> str:
    kind = _IMAGES.get(card.path.rpartition(".")[2].lower())
    return f"image/{kind}" if kind and version and not version.is_link and version.size <= limits.IMAGE else ""


def of_cards(state: State, view: View, cards: Sequence[Card], reveal: bool, is_wide: bool = False) -> dict[str, Body]:
    found = {card.key: _too_long(card) for card in cards if card.is_too_long}
    cards = [card for card in cards if not card.is_too_long]
    if view.is_review and cards:
        shown = watching.hunks(
            state.request,
            view.board,
            [card.file for card in cards if card.file],
            reveal,
            limits.CONTEXT if is_wide else lines.CONTEXT,
        )
        by_id = {each.hunk.id: each.patch for each in shown}
        for card in cards:
            parts = [_of_hunk(card, hunk, by_id[hunk.id]) for hunk in card.hunks]
            found[card.key] = Body(parts, _is_masked([by_id[hunk.id] for hunk in card.hunks]))
    elif cards:
        changes = [card.changed for card in cards if card.changed]
        every = watching.patches(state.request, view.board, view.steps, changes, reveal)
        for card, patches in zip(cards, every, strict=True):
            steps = [step for step in reversed(view.steps) if card.path in step.delta.files]
            found[card.key] = Body(list(_of_history(card, steps, patches)), _is_masked(patches))
    return found


def _is_masked(patches: Sequence[Patch]) -> bool:
    return any(patch.withheld for patch in patches)


def _too_long(card: Card) -> Body:
    command = "git guard review --list" if card.file else "git guard diff"
    note = f"More than {limits.SHOWN_LINES:,} lines changed, which is too many to show here. `{command}` prints them."
    return Body([Part(card.key, None, (), [note])])


def _of_hunk(card: Card, hunk: Hunk, patch: Patch) -> Part:
    if hunk.kind in ("renamed", "mode"):
        return Part(hunk.id, hunk, hunk.steps, [_renamed(card) if hunk.kind == "renamed" else _mode(card)])
    parsed = rows.parse(patch.data, card.path)
    return _with_content(Part(hunk.id, hunk, hunk.steps, tables=parsed.hunks), card, parsed, patch)


def _of_history(card: Card, steps: Sequence[Snapshot], patches: Sequence[Patch]) -> Iterator[Part]:
    old, new, notes = card.old, card.new, [_renamed(card)] if card.source else []
    if old and new and old.mode != new.mode and old.is_link == new.is_link:
        notes.append(_mode(card))
    if notes:
        yield Part(f"{card.key}-facts", None, steps, notes)
    if old and new and old.content == new.content:
        return
    for which, patch in enumerate(patches or [Patch(card.path, b"Binary files\n")]):
        parsed = rows.parse(patch.data, card.path)
        first, *others = [[table] for table in parsed.hunks] or [[]]
        yield _with_content(Part(f"{card.key}-{which}", None, steps, tables=first), card, parsed, patch)
        yield from (Part(f"{card.key}-{which}-{n}", None, steps, tables=each) for n, each in enumerate(others))


def _with_content(part: Part, card: Card, parsed: rows.Parsed, patch: Patch) -> Part:
    sides = {"old": card.old, "new": card.new}
    notes = [notice[0].upper() + notice[1:] + "." for notice in parsed.notices]
    if any(side and side.is_link for side in sides.values()):
        notes.append("A symlink. What is shown is where it leads.")
    if parsed.is_binary:
        is_large = any(side and side.size > lines.MAX_TEXT for side in sides.values())
        sizes = " to ".join(size(side.size) for side in sides.values() if side)
        notes.append(f"A {'large' if is_large else 'binary'} file, {'from ' if all(sides.values()) else ''}{sizes}.")
    elif not (parsed.hunks or notes):
        notes.append("An empty file.")
    images = [name for name, side in sides.items() if image_type(card, side) and not patch.withheld]
    return part._replace(notes=notes, images=images if parsed.is_binary else ())


def _renamed(card: Card) -> str:
    return f"Renamed from {card.source}"


def _mode(card: Card) -> str:
    assert card.old and card.new
    old, new = card.old.mode, card.new.mode
    what = "Made executable" if new & ~old & 0o100 else "No longer executable" if old & ~new & 0o100 else "Mode changed"
    return f"{what}: from {stat.filemode(old)[1:]} to {stat.filemode(new)[1:]}."
