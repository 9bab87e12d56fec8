"""Saying what was left out of the patches that a command has printed."""

from collections.abc import Iterable, Iterator

from .._operations import screening
from .._operations.screening import Patch
from . import output


class Tally:
    """Patches are printed as they come, perhaps in a pager, and so the warnings wait for the end."""

    def __init__(self) -> None:
        self._withheld: list[Patch] = []

    def counting(self, patches: Iterable[Patch]) -> Iterator[Patch]:
        for patch in patches:
            if patch.withheld:
                self._withheld.append(patch._replace(data=b""))
            yield patch

    def warn(self) -> None:
        warn_of(self._withheld)


def warn_of(patches: Iterable[Patch]) -> None:
    for note in screening.notes(patches):
        output.warning(note)
