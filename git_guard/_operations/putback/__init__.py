"""Putting work back: `undo`, `redo`, `rewind` and `restore`.

`calls`, `steps`, `by_hunk` and `transactions` choose what is meant and have it planned. `running` carries plans out.
"""

from collections.abc import Sequence

from ..._base.errors import GuardError
from ..._base.request import Request
from ..._base.text import one_line
from .. import finding, operation
from .calls import undo_newest
from .result import Choices, InTheWay, PutBack
from .steps import restore_files, rewind, undo_steps
from .transactions import restore_saved, undo_saved

__all__ = [
    "Choices",
    "InTheWay",
    "PutBack",
    "restore",
    "restore_saved",
    "rewind",
    "undo_newest",
    "undo_saved",
    "undo_steps",
]


@operation
def restore(request: Request, target: str, after: bool, paths: Sequence[str], to: str | None, how: Choices) -> PutBack:
    """Put back files from a step, a prompt, a saved name, a transaction or a checkpoint, whichever the target is."""
    if finding.is_on_timeline(request, target):
        return restore_files(request, target, after, paths, to, how)
    if after:
        raise GuardError(
            f"--after needs a step, and '{one_line(target, 60)}' is not one", "`git guard timeline` lists the steps"
        )
    return restore_saved(request, target, paths, to, how)
