"""A log, which is an ignored `*.log`, is never a conflict. One that has only grown is left without a word."""

import os
from collections.abc import Container, Iterable
from contextlib import suppress

from ..._base import fspaths
from ..._store import capture
from ..._store.manifest import Entry
from ..._workspace import gitstatus
from ..disk import Wanted
from ..plan import Plan
from .intent import Intent


def among(paths: Iterable[str], intent: Intent) -> set[str]:
    """The logs. One that the person has named is a file like any other. A plain folder has no ignore rules."""
    root, repo = intent.workspace.root, intent.workspace.repo
    found = {path for path in paths if path.endswith(".log") and fspaths.within(path, root)}.difference(
        intent.asked.paths
    )
    if not (found and repo):
        return found
    names = [fspaths.relative(path, root) for path in found]
    ignored = gitstatus.ignored(repo, names) - gitstatus.index_entries(repo, names).keys()
    return {fspaths.absolute(name, root) for name in ignored}


def leave_logs(plan: Plan, intent: Intent, but: Container[str]) -> None:
    in_conflict = {conflict.name for conflict in plan.conflicts if conflict.kind == "file"}
    replaced = [path for path, write in plan.writes.items() if write.action == "replace"]
    not_held = [left.path for left in plan.not_restored]
    logs = among((path for path in (*in_conflict, *replaced, *not_held) if path not in but), intent)
    for left in [left for left in plan.not_restored if left.path in logs]:
        plan.not_restored.remove(left)
        if not os.path.lexists(left.path):
            plan.warnings.append(f"the log {plan.name(left.path)} is not brought back, because {left.why}")

    left_alone = []
    for path in sorted(logs & {*in_conflict, *replaced}):
        if path not in in_conflict and intent.workspace.repo is None:
            continue  # with no ignore rule to say so, it may be someone's own text
        if _has_only_grown(path, plan, intent):
            left_alone.append(path)
        elif path in in_conflict and not intent.asked.force:
            left_alone.append(path)
            way_on = f"`{intent.command_for(path)}` puts the old one back"
            plan.warnings.append(f"the log {plan.name(path)} has been written to since, and is left; {way_on}")
    plan.drop(left_alone)


def _has_only_grown(path: str, plan: Plan, intent: Intent) -> bool:
    """Does the file start with all that it is to have?"""
    write = plan.writes.get(path)
    if write and write.new and write.new.oid not in plan.merged:
        wanted = Wanted(path, write.base, write.new, write.source)
    elif (earlier := intent.earlier([path])) is None:
        return False
    elif not earlier.versions:
        return True
    else:
        wanted = earlier.versions[0]
    version = wanted.version
    with suppress(OSError):
        if version and os.path.isfile(path) and os.path.getsize(path) >= version.size:
            return capture.identify_start(Entry(path, version), wanted.source.store.object_format) == version.oid
    return False
