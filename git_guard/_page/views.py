"""What the main part of the page shows: all that is up for review, or a prompt, or a step."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._base.errors import GuardError
from .._base.text import one_line
from .._operations import reviewing, watching
from .._operations.watching import Board, Changed
from .._review.flags import Flag
from .._review.hunks import File, Hunk
from .._review.selecting import part_of, prompts_of
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._workspace import lockfiles
from . import history, limits
from .history import Entry
from .state import State

_GENERATED = re.compile(
    r"""(^|/)(dist|vendor|third_party|generated|__generated__|__snapshots__)/
    | [._](min\.(js|css)|(js|css)\.map|snap|pb\.(go|cc|h)|pb2(_grpc)?\.pyi?|g\.dart|generated\.\w+|gen\.\w+)$""",
    re.VERBOSE,
)


class Place(NamedTuple):
    """What a request asks to see."""

    worktree: str | None = None
    id: str = ""  # of a prompt or a step
    everything: bool = False  # all of the prompt's changes, and not only what is up for review
    search: str = ""
    files: int = limits.FILES
    entries: int = limits.ENTRIES
    is_split: bool = False

    @classmethod
    def of(cls, given: Mapping[str, str]) -> "Place":
        def number(name: str, least: int) -> int:
            text = given.get(name, "")
            return max(int(text), least) if re.fullmatch("[0-9]{1,7}", text) else least

        more = number("files", limits.FILES), number("entries", limits.ENTRIES)
        search = given.get("q", "")[:200]
        return cls(given.get("w"), given.get("id", ""), "all" in given, search, *more, "split" in given)


class Card(NamedTuple):
    """One file."""

    key: str
    path: str
    source: str  # if it was renamed
    old: Version | None
    new: Version | None
    added: int
    removed: int
    file: File | None = None  # if it is up for review,
    changed: Changed | None = None  # and otherwise
    is_ignored: bool = False

    @property
    def hunks(self) -> Sequence[Hunk]:
        return self.file.hunks if self.file else ()

    @property
    def flags(self) -> list[Flag]:
        return reviewing.flags_of(self.hunks)

    @property
    def status(self) -> str:
        return "added" if not self.old else "deleted" if not self.new else "renamed" if self.source else ""

    @property
    def is_too_long(self) -> bool:
        return self.added + self.removed > limits.SHOWN_LINES

    @property
    def folded(self) -> str:
        """Why it starts so, if it does."""
        if lockfiles.is_lockfile(self.path):
            return "lockfile"
        if _GENERATED.search(self.path):
            return "generated"
        if self.is_ignored and not self.flags:
            return "ignored by git"
        return "long" if self.added + self.removed > limits.FOLDED_LINES else ""

    @property
    def revision(self) -> str:
        """It changes with what the card shows. It must not confirm a guess at the content."""
        versions = [side and (side.mode, side.oid[:6]) for side in (self.old, self.new)]
        return key_of((self.path, versions, [(hunk.id, len(hunk.blocks), sorted(hunk.flags)) for hunk in self.hunks]))


class View(NamedTuple):
    board: Board
    entries: list[Entry]
    entry: Entry | None  # the prompt, or that of the step
    step: Snapshot | None
    steps: Sequence[Snapshot]  # whose changes are shown, newest first; none for what is up for review
    is_review: bool
    cards: list[Card]

    @property
    def hunks(self) -> list[Hunk]:
        return [hunk for card in self.cards for hunk in card.hunks]

    @property
    def flags(self) -> list[tuple[Flag, int]]:
        counts = Counter(flag for hunk in self.hunks for flag in hunk.flags)
        return [(flag, counts[flag]) for flag in reviewing.flags_of(self.hunks)]

    def is_only_its(self, hunk: Hunk) -> bool:
        """Is this a prompt's view, and are all the lines that it shows of the hunk that prompt's?"""
        return self.entry is not None and prompts_of(hunk.steps) == [self.entry.id]

    @property
    def origins(self) -> list[Entry]:
        """The prompts that have something up for review here."""
        return [entry for entry in self.entries if entry.pending and entry.board is self.board]


def key_of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def view(state: State, place: Place) -> View:
    board, entries = state.board(place.worktree), history.entries(state.overview())
    entry, step = _find(entries, board, place.id) if place.id else (None, None)
    if entry is None or not (step or place.everything):
        return View(board, entries, entry, None, (), True, _up_for_review(board, place.id))
    steps = [step] if step else entry.steps[::-1]
    changes = [each for each in state.changes(board, steps) if not each.change.folder]
    changes[: place.files] = watching.counted(state.request, board, changes[: place.files]) if changes else []
    cards = [_of_history(each, (place.id, number)) for number, each in enumerate(changes)]
    return View(board, entries, entry, step, steps, False, cards)


def _find(entries: Sequence[Entry], board: Board, id: str) -> tuple[Entry, Snapshot | None]:
    for entry in (each for each in entries if each.board is board):
        if entry.prompt and entry.id == id:
            return entry, None
        if step := next((step for step in entry.steps if step.id == id), None):
            return entry, step
    raise GuardError(f"there is no prompt or step '{one_line(id, 40)}' here; it may have been collected")


def _up_for_review(board: Board, prompt: str) -> list[Card]:
    cards = []
    for file in board.files:
        if prompt:
            file = file._replace(
                hunks=[part_of(hunk, {prompt}) or hunk for hunk in file.hunks if prompt in prompts_of(hunk.steps)]
            )
        if file.hunks:
            source = file.source if file.source != file.path else ""
            is_ignored = bool(board.review and file.path in board.review.ignored)
            key = key_of((file.path, bool(file.new)))
            cards.append(
                Card(key, file.path, source, file.old, file.new, file.added, file.removed, file, None, is_ignored)
            )
    return cards


def _of_history(changed: Changed, place: object) -> Card:
    change = changed.change
    old, new = (side if side and side.oid else None for side in (changed.old, changed.new))
    return Card(key_of((place, change.path)), change.path, change.source, old, new, *change[4:6], changed=changed)
