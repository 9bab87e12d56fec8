"""The line that the person gets at the end of a turn."""

from .._base.text import count, some
from .._following import prompts
from .._following.prompts import Prompt
from .._reach import choosing
from .._store.snapshots import net_config
from .._timeline import turns
from .._timeline.timeline import locate
from .._workspace import Workspace

# Counting the lines of more files would keep the person waiting.
_MAX_COUNTED = 1_000


def line_for(prompt: Prompt, here: Workspace) -> str:
    """Empty if the turn has changed nothing, or nothing more since its last stop."""
    chosen = choosing.of_turn(here, prompt.caller)
    newest = max(chosen.steps, key=lambda step: step.time, default=None)
    if newest is None or newest.id == prompt.summed_up:
        return ""
    prompts.note(prompt._replace(summed_up=newest.id))
    what = _changes(chosen)
    id = turns.id_of(newest.caller)
    ways = f"`git guard review` shows it, and `git guard undo {id}` takes it back."
    return what and f"prompt {id} changed {what}. {ways}"


def _changes(chosen: choosing.Chosen) -> str:
    from .._timeline.diffing import differ_for, plain
    from .comparing import counted, runs_of

    changes = []
    for workspace, steps in chosen.picks:
        runs, located = runs_of(steps), locate(workspace)
        if located and sum(map(len, runs)) <= _MAX_COUNTED:
            with located[1] as chain, differ_for(chain) as differ:
                changes += counted(differ, runs)
        else:
            changes += {change.path: change for run in runs for change in plain(run)}.values()
    files = [change for change in changes if not change.folder]
    outside = {name for step in chosen.steps for name in step.elsewhere if not name.endswith("/")}
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    parts = []
    if files or outside:
        parts.append(count(len(files) + len(outside), "file") + (f", +{added} -{removed}" if added or removed else ""))
    elif changes:
        parts.append(count(len(changes), "folder"))
    if any(step.delta.changes_git for step in chosen.steps):
        parts.append("git's state")
    if keys := list(net_config(chosen.steps)):
        parts.append(f"the config ({some(keys)})")
    return ", and ".join(parts)
