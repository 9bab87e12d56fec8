"""Making room in a full store, for a save or a snapshot that is waiting for it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from .._base import deadline
from .._base.errors import GuardError, OverBudget
from .._store import places
from .._store.room import PATIENCE, Room
from .._timeline.timeline import NoRoom
from .._workspace import Workspace

_Result = TypeVar("_Result")


def make_room(workspace: Workspace, sizes: Sequence[int]) -> None:
    """Collect so that files of these sizes fit. If that fails, the caller finds the store full."""
    from . import freeing

    private = places.private_store(workspace)
    with suppress(GuardError, OSError):
        if Room(workspace, private).is_worth_making(sizes):
            try:
                with deadline.within((deadline.remaining() or float(PATIENCE)) / 2):
                    freeing.free(workspace, private, sorted(sizes))
            except OverBudget:
                freeing.in_background(workspace, sizes)
            Room(workspace, private).note_if_lacking(sizes)


def with_room(look: Callable[[bool], _Result]) -> _Result:
    """`look` is told whether it may raise NoRoom. Room is made without the timeline's lock."""
    try:
        return look(True)
    except NoRoom as full:
        make_room(full.workspace, full.sizes)
    return look(False)
