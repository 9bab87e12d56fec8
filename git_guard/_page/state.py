"""What one run of the server knows. Whoever uses it holds its lock."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._base.errors import GuardError
from .._base.request import Request
from .._base.text import digest, one_line
from .._operations import watching
from .._operations.deciding import Comment
from .._operations.watching import Board, Changed, Overview
from .._review.reading import Memory
from .._store.snapshots import Snapshot


class Note(NamedTuple):
    """A comment, and where it is shown."""

    comment: Comment
    worktree: str
    hunk: str
    at: int
    place: str
    text: str


class Action(NamedTuple):
    label: str  # completes "Take back ..."
    take_back: Callable[[], object]


class State:
    def __init__(self, request: Request) -> None:
        self.request, self.lock = request, threading.Lock()
        self.memories: dict[str, Memory] = {}
        self.notes: list[Note] = []
        self.actions: list[Action] = []
        self._overview: Overview | None = None
        self._changes: tuple[object, list[Changed]] = None, []

    def stamps(self) -> object:
        """It changes whenever the page may have to. It is cheap, and needs no lock."""
        return watching.stamps_of(self._overview.stamps) if self._overview else None

    def pulse(self, stamps: object) -> str:
        return digest((stamps, [note.comment.id for note in self.notes], len(self.actions)))

    def overview(self) -> Overview:
        if self._overview is None or self.stamps() != self._overview.stamps:
            self._overview = watching.overview(self.request, self.memories)
        return self._overview

    def board(self, worktree: str | None) -> Board:
        """By default, that in which the server was started."""
        boards = self.overview().boards
        if worktree is not None and worktree not in boards:
            raise GuardError(f"there is no worktree '{one_line(worktree, 60)}' here")
        return boards[worktree] if worktree is not None else next(iter(boards.values()))

    def request_in(self, board: Board, command: str) -> Request:
        """As if the person had typed the command there."""
        if not os.path.isdir(board.workspace.root):
            raise GuardError("nothing was changed, because that worktree has been removed")
        return self.request._replace(cwd=board.workspace.root, command=f"git guard {command}")

    def changes(self, board: Board, steps: Sequence[Snapshot]) -> list[Changed]:
        if self._changes[0] != (key := [step.commit for step in steps]):
            self._changes = key, watching.changes(self.request, board, steps) if steps else []
        return self._changes[1]
