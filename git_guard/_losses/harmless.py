"""What is no real loss: the agent's own edits that it takes back, and outputs that every run rewrites."""

import os
from itertools import islice, takewhile

from .._base import fspaths
from .._store.snapshots import Snapshot
from .._store.versions import same
from .._timeline.timeline import Timeline
from .._workspace import artifacts
from .suspect import Suspect

_LOOK_BACK = 200


def among(lost: set[str], timeline: Timeline, step: Snapshot, suspect: Suspect) -> set[str]:
    session = suspect.origin.session
    harmless = set()
    reverted = {}  # for each file, the step that this one takes back
    for path, earlier in _earlier_steps(lost, timeline, step).items():
        new = step.delta.files[path][1]
        runs = list(takewhile(lambda each: each.by == "agent" and not each.named, earlier))
        if new is None:
            if runs and _made(runs[-1], path):
                harmless.add(path)
            continue

        own = list(takewhile(lambda each: each.by == "agent" and each.caller.session == session, earlier))
        goes_back = [same(each.delta.files[path][0], new) for each in own]
        is_output = any(path in each.announced for each in runs) or len(runs) > _LOOK_BACK // 4
        is_named = suspect.is_file_tool or os.path.basename(path) in suspect.origin.command
        if (is_output and not suspect.is_file_tool) or (any(goes_back) and is_named):
            harmless.add(path)
        elif goes_back and goes_back[0]:
            reverted[path] = own[0].id
        elif suspect.is_file_tool and own and _made(own[-1], path) and all(each.named for each in own):
            harmless.add(path)  # it rewrites a file that it wrote itself
    # A command that takes back one step is deliberate. One that wipes out several is more likely an accident.
    if len(set(reverted.values())) == 1 and lost <= harmless | reverted.keys():
        harmless.update(reverted)
    return harmless


def _earlier_steps(lost: set[str], timeline: Timeline, step: Snapshot) -> dict[str, list[Snapshot]]:
    """For each file that was overwritten or may be build output, the steps that changed it, newest first."""
    history: dict[str, list[Snapshot]] = {}
    for path in lost & step.delta.covered.keys():
        if step.delta.files[path][1] or _may_be_built(path, timeline):
            history[path] = []
    if history:
        for earlier in islice(timeline.chain.newest_first(), _LOOK_BACK):
            if earlier.id != step.id:
                for path in history.keys() & earlier.delta.files.keys():
                    history[path].append(earlier)
    return history


def _made(step: Snapshot, path: str) -> bool:
    return step.delta.files[path][0] is None


def _may_be_built(path: str, timeline: Timeline) -> bool:
    """In a plain folder, nothing but who made them tells the files in `dist` from a person's."""
    root, repo, settings, _ = timeline.workspace
    return not repo and any(
        artifacts.is_artifact(root, each, True, settings.regenerable) for each in fspaths.parents(path)
    )
