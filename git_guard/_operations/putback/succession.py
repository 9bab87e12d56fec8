"""A timeline outlives its repository, so it may also have the work of an earlier project that was at the same path.

An undo that is given no id must not write that work, with its ignored files, into the project that is there now.
"""

from contextlib import suppress
from itertools import pairwise, takewhile

from ..._base.errors import Damaged, GuardError
from ..._reach.choosing import Chosen
from ..._store import marks
from ..._store.catalog import Transaction
from ..._store.objects import missing_from
from ..._store.snapshots import Snapshot
from ..._timeline.timeline import locate
from ..._workspace import Workspace


def require_steps_of_this_project(here: Workspace, chosen: Chosen) -> None:
    for workspace, steps in chosen.picks:
        if workspace == here:
            _require(here, steps[0].time, steps[0].id)


def require_save_of_this_project(here: Workspace, transaction: Transaction) -> None:
    if not transaction.rebuilds:
        _require(here, marks.moment_of(transaction.txid) * 1000, transaction.txid)


def _require(here: Workspace, time: float, id: str) -> None:
    with suppress(Damaged):  # which must not keep saved work from coming back
        if step := _replacement_since(here, time):
            raise GuardError(
                f"nothing was changed, because {id} is from before the repository here was replaced or rewritten",
                f"that happened in step {step.id}, so the earlier work may be another project's",
                f"`git guard show {id}` shows it, and `git guard undo {id}` takes it back all the same",
            )


def _replacement_since(here: Workspace, time: float) -> Snapshot | None:
    """A step that is no agent's, in which HEAD left a commit that the repository does not have."""
    if here.repo is None or not (located := locate(here)):
        return None
    with located[1] as chain:
        pairs = takewhile(lambda pair: pair[0].time > time, pairwise(chain.newest_first()))
        left = {before.head: step for step, before in pairs if step.by == "outside" and before.head != step.head}
    gone = missing_from(here.repo, filter(None, left))
    return left[gone[0]] if gone else None
