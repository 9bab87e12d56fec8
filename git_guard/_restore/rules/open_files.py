"""A file that a program has open for writing is never replaced or removed: what it wrote next would be lost."""

import os
from collections.abc import Container

from ..._base.text import some
from ..._store.versions import same
from ..plan import Left, Move, Plan
from . import logs, processes
from .intent import Intent


def leave_open_files(plan: Plan, intent: Intent, but: Container[str]) -> None:
    """The rest goes back all the same, so such a file is no conflict either."""
    paths = [path for path, write in plan.writes.items() if write.action in ("replace", "remove")]
    paths += [conflict.name for conflict in plan.conflicts if conflict.kind == "file"]
    writers = processes.writers(path for path in dict.fromkeys(paths) if path not in but)
    if not writers:
        return
    for path in list(writers):
        if _rename_back(plan, path):
            del writers[path]
    quiet = logs.among(writers, intent)
    new: dict[str, list[str]] = {}
    for path, writer in writers.items():
        is_new = _is_new(path, plan, intent)
        if path in quiet:
            if not is_new:
                plan.warnings.append(f"the log {plan.name(path)} is left as it is, because {writer} is writing to it")
        elif is_new:
            new.setdefault(writer, []).append(plan.name(path))
        else:
            way_on = f"when that has stopped, `{intent.asked.again}` puts it back"
            plan.not_restored.append(Left(f"{writer} {processes.HAS_IT}", path, way_on, can_retry=True))
    for writer, names in new.items():
        plan.warnings.append(f"left in place, because {writer} {processes.HAS_IT}: {some(names, 20)}")
    plan.drop(writers)


def _rename_back(plan: Plan, path: str) -> bool:
    """A file that was only renamed can have its old name back while it is open, and goes on being written there.

    Windows does not allow even that.
    """
    write = plan.writes.get(path)
    origin = plan.writes.get(write.needs) if write and write.new is None else None
    if not (write and write.old and origin and origin.new and origin.old is None):
        return False
    if os.name == "nt" or not same(write.old, origin.new):
        plan.drop([path, origin.path])
        state = "is in use" if os.name == "nt" else "has changed and is open for writing"
        why = f"it is now {plan.name(path)}, which {state}"
        plan.not_restored.append(Left(why, origin.path, "run this again when that has stopped", can_retry=True))
        return True
    del plan.writes[path], plan.writes[origin.path]
    plan.moves.append(Move(path, origin.path))
    return True


def _is_new(path: str, plan: Plan, intent: Intent) -> bool:
    if path in plan.writes:
        return plan.writes[path].new is None
    earlier = intent.earlier([path])
    return earlier is not None and not earlier.versions
