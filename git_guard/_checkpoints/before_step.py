"""The state before a step, in the shape of a checkpoint."""

from collections.abc import Sequence

from .._base import fspaths
from .._store.catalog import Catalog, Transaction
from .._timeline.timeline import Timeline, every_timeline
from .states import State, states


def find(catalog: Catalog, id: str, paths: Sequence[str]) -> list[Transaction]:
    """A step of this worktree. The result has all files at `paths`, or else all that have changed since."""
    found = []
    for workspace, chain in every_timeline(catalog.workspace, catalog.privates):
        if chain.worktree == catalog.workspace.worktree:
            with chain:
                for state, step in states(Timeline(workspace, chain)):
                    if step.by and step.id == id:
                        also = _selected(state, paths) if paths else state.changed
                        found.append(state.transaction(id, step.caller, also))
                        break
    return found


def _selected(state: State, paths: Sequence[str]) -> list[str]:
    root = state.timeline.workspace.root
    return [
        name for name in state.all_paths() if any(fspaths.selects(path, fspaths.absolute(name, root)) for path in paths)
    ]
