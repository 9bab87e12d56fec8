"""The other worktrees of a repository. Each has a timeline of its own, which commands here only point to."""

import os
from collections.abc import Iterator
from contextlib import suppress

from .._base import fspaths
from .._base.errors import GuardError
from .._base.request import Caller
from .._base.text import shell_word
from .._store import places
from .._store.chain import Chain
from .._timeline import steps, turns
from .._timeline.timeline import every_timeline
from .._workspace import Workspace


def others(here: Workspace) -> list[tuple[Workspace, Chain]]:
    """Those that have been removed too."""
    every = every_timeline(here, places.private_stores(here)) if here.repo else []
    return [(there, chain) for there, chain in every if chain.worktree != here.worktree and chain.tip()]


def having(here: Workspace, id: str) -> tuple[Workspace, Chain] | None:
    """The one that has the step or the prompt of this id."""
    for there, chain in others(here):
        with suppress(GuardError, OSError), chain:
            steps.called(chain, id)
            return there, chain
    return None


def elsewhere(id: str, there: Workspace) -> GuardError:
    where = f"{id} is in the worktree {fspaths.tilde(there.root)}"
    if os.path.isdir(there.root):
        return GuardError(where, f"run this there, with `git -C {shell_word(there.root)} guard ...`")
    return GuardError(f"{where}, which has been removed", f"`git guard diff {id}` prints its changes as a patch")


def reached_by(here: Workspace, prompt: Caller, called: str = "this prompt") -> Iterator[str]:
    """A line for each in which a prompt has steps that are not undone."""
    for there, chain in others(here):
        with suppress(GuardError, OSError), chain:
            recent = steps.since(chain, turns.not_before(prompt))
            live = (step for step, undone in recent if step.by == "agent" and not undone)
            if os.path.isdir(there.root) and any(turns.key_of(step.caller) == turns.key_of(prompt) for step in live):
                command = f"git -C {shell_word(there.root)} guard undo {turns.id_of(prompt)}"
                yield f"{called} has changed the worktree {fspaths.tilde(there.root)}; `{command}` takes that back"
