"""Telling a command's ids from its paths. As in git, what follows `--` is a path whatever it looks like."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from .._base import fspaths
from .._base.errors import GuardError
from .._base.request import Request
from .._base.text import one_line, shell_word
from .._restore.steps.undo import changed_by
from .._store.marks import ID
from .._store.snapshots import is_id
from .._timeline import steps
from .._timeline.timeline import Timeline, locate
from .._workspace import Workspace
from . import finding, operation


class Operands(NamedTuple):
    ids: list[str]  # of steps, prompts and transactions, and saved names
    paths: list[str]


@operation
def read(request: Request, words: Sequence[str], paths: Sequence[str], first_is_id: bool) -> Operands:
    """`words` came before any `--`, and `paths` after it."""
    if len(words) <= first_is_id:
        return Operands(list(words), list(paths))
    return split(finding.workspace(request), request.cwd, words, paths, first_is_id)


def split(here: Workspace, cwd: str, words: Sequence[str], paths: Sequence[str], first_is_id: bool) -> Operands:
    found = Operands(list(words[:first_is_id]), [])
    located = locate(here)
    names = steps.names(located[1]) if located else {}
    for word in words[first_is_id:]:
        path = finding.absolute([word], cwd)[0]
        if word in names or re.fullmatch(ID, word) or is_id(word):
            is_known = not is_id(word) or _is_a_known_id(here, word)
            is_path = os.path.lexists(path) if word in names else not is_known and _is_a_known_path(here, path)
            (found.paths if is_path else found.ids).append(word)
        elif _is_a_known_path(here, path):
            found.paths.append(word)
        else:
            raise GuardError(
                f"'{one_line(word, 60)}' is neither an id, a saved name nor a path that the timeline knows",
                *steps.hint_at(names),
                f"to use it as a path all the same, write `-- {shell_word(word)}`",
            )
    return found._replace(paths=[*found.paths, *paths])


def _is_a_known_id(here: Workspace, id: str) -> bool:
    with suppress(GuardError):
        return bool(finding.steps_called(here, id))
    return False


def _is_a_known_path(here: Workspace, path: str) -> bool:
    """One outside the workspace may be on another timeline, which is not searched."""
    located = locate(here)
    if os.path.lexists(path) or not (located and fspaths.within(path, located[0].root)):
        return True
    root = located[0].root
    with located[1] as chain:
        changed = (each for step in chain.newest_first() for each in changed_by([step], root))
        held = (fspaths.absolute(name, root) for name, _ in Timeline(*located).ledger.everything())
        return any(fspaths.selects(path, each) for names in (changed, held) for each in names)
