"""Saving what a plan would overwrite or remove, unless the timeline has it."""

import errno

from ..._base.errors import GuardError, cause
from ..._base.request import Caller
from ..._git import GitError
from ..._store import save as saving
from ..._store.loss import Fate, Loss
from ..._workspace import Workspace
from ..plan import Plan, Write
from .checks import sandbox_hint

DISPLACED = "DISPLACED_BY_RESTORE"


def save(plan: Plan, workspace: Workspace, caller: Caller) -> str | None:
    """Returns the id of the transaction, if one is needed."""
    paths: dict[str, Fate] = {path: "overwritten" for path, write in plan.writes.items() if _displaces(write)}
    discards = tuple(change.displaces for change in plan.git if change.displaces)
    if not (paths or discards):
        return None
    origin = caller._replace(tool="", call="")
    try:
        return saving.save(workspace, Loss(paths, discards), origin, DISPLACED, kind="displaced").txid
    except (OSError, GitError) as error:
        hints = [] if getattr(error, "errno", None) == errno.ENOSPC else [sandbox_hint(caller)]
        raise GuardError(
            f"cannot save what this would overwrite, so nothing was changed: {cause(error)}", *hints
        ) from None


def _displaces(write: Write) -> bool:
    """A folder is only removed once it is empty."""
    if write.old is None or write.is_on_timeline:
        return False
    return write.action == "replace" or (write.action == "remove" and not write.old.is_folder)
