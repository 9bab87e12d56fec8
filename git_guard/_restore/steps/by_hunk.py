"""Planning to take back only some hunks of some steps. Git's own state stays as it is."""

import os
from collections.abc import Iterable, Sequence
from functools import cache

from ..._base import fspaths
from ..._store.snapshots import Changes, Snapshot
from ..._store.versions import Version
from ..._timeline.bridging import bridged
from ..._timeline.diffing import Differ
from ..._timeline.timeline import Timeline
from .. import later_work, merging, past, rules
from ..plan import Left, Plan
from ..rules import logs
from ..rules.intent import Asked, Intent
from . import files, hunks, markers, moves, spellings, undo
from .draft import Draft
from .hunks import Hunk


def _start(timeline: Timeline, steps: Sequence[Snapshot]) -> tuple[Draft, list[Snapshot], files.Arrivals]:
    newer = past.since(timeline, steps[-1])
    draft = Draft(timeline, steps, past.source_for(timeline, newer), force=False)
    return draft, newer, cache(lambda: merging.arrivals(newer[:-1]))


def offered(
    timeline: Timeline, differ: Differ, steps: Sequence[Snapshot], runs: Sequence[Changes[Version]], asked: Asked
) -> list[Hunk]:
    """By path and line. The `runs` are the steps' changes, oldest first. A newer hunk is in no older one's way."""
    draft, _, arrivals = _start(timeline, steps)
    changed = undo.changed_by(steps, draft.root)
    asked = asked.among(changed)
    undo.require_a_change(draft, asked.paths, changed)
    found: list[Hunk] = []
    for number in reversed(range(len(runs))):
        its: list[Hunk] = []
        for change in differ.changes(runs[number]):
            if any(asked.selects(draft.whole_path(name)) for name in (change.path, change.source) if name):
                its += hunks.of_change(draft, number, runs[number], change, arrivals)
        found += its
        if number:
            _take_back_what_merges(draft, its, arrivals)
    grown = _grown_logs(found, undo.intent_of(timeline, steps, asked))
    found = [hunk for hunk in found if draft.whole_path(hunk.path) not in grown]
    return sorted(found, key=lambda hunk: (os.fsencode(hunk.path), hunk.line))


def _grown_logs(found: Iterable[Hunk], intent: Intent) -> set[str]:
    """An undo leaves those without a word."""
    if intent.workspace.repo is None:
        return set()
    grown = (hunk.path for hunk in found if hunk.kind == "lines" and hunk.texts[1].startswith(hunk.texts[0]))
    return logs.among((fspaths.absolute(name, intent.workspace.root) for name in grown), intent)


def _by_file(chosen: Iterable[Hunk]) -> list[list[Hunk]]:
    """The hunks of each file and run, the newest run first."""
    groups: dict[tuple[int, str], list[Hunk]] = {}
    for hunk in sorted(chosen, key=lambda hunk: -hunk.run):
        groups.setdefault((hunk.run, hunk.path), []).append(hunk)
    return list(groups.values())


def _take_back_what_merges(draft: Draft, chosen: Iterable[Hunk], arrivals: files.Arrivals) -> list[Hunk]:
    """Returns the hunks that later work is in the way of."""

    def conflict(some: Sequence[Hunk]) -> bool:
        return hunks.state_of(draft, some, arrivals) == "conflicts"

    left = []
    for group in _by_file(chosen):
        taken = group
        if conflict(group):
            taken = [hunk for hunk in group if not conflict([hunk])]
            if taken and conflict(taken):
                taken = []
            left += [hunk for hunk in group if hunk not in taken]
        if taken:
            files.take_back(draft, hunks.changes_of(draft, taken), arrivals)
    return left


def _take_back_with_markers(draft: Draft, chosen: Iterable[Hunk], arrivals: files.Arrivals) -> None:
    draft.favour = "now"
    taken = [hunks.changes_of(draft, group) for group in _by_file(chosen)]
    for changes in taken:
        files.take_back(draft, changes, arrivals)
    markers.write(draft, taken, arrivals)


def plan(timeline: Timeline, steps: Sequence[Snapshot], chosen: Sequence[Hunk], asked: Asked, is_all: bool) -> Plan:
    """`is_all` says that every hunk of the steps is chosen or is back already."""
    draft, newer, arrivals = _start(timeline, steps)
    has_more = any(map(_has_more_than_files, bridged(steps, steps)))
    draft.plan.is_whole = is_all and not has_more
    if not chosen:
        return draft.plan
    if is_all and has_more:
        command = " ".join(("git guard undo", *(step.id for step in steps)))
        draft.warnings.append(f"what is in no hunk stays, such as git's own state; `{command}` takes that back too")
    left = []
    if asked.merge:
        _take_back_with_markers(draft, chosen, arrivals)
    else:
        left = _take_back_what_merges(draft, chosen, arrivals)
    if came_or_went := [hunk for hunk in chosen if hunk.kind not in ("lines", "mode") and hunk not in left]:
        moves.take_back(draft, steps, _only(asked, came_or_went, draft))
    spellings.settle(draft, overwrites=False)
    made = draft.finish(overwrites=False)
    rules.enforce(made, undo.intent_of(timeline, steps, _only(asked, chosen, draft)))
    later_work.name_steps(made, timeline, newer, steps)
    markers.leave_the_rest(made, asked)
    made.not_restored += (_as_left(draft, hunk, asked) for hunk in left)
    return made


def _only(asked: Asked, chosen: Iterable[Hunk], draft: Draft) -> Asked:
    """As if their files had been named."""
    paths = dict.fromkeys(draft.whole_path(name) for hunk in chosen for name in hunk.names)
    return asked._replace(paths=list(paths)).among(paths)


def _has_more_than_files(step: Snapshot) -> bool:
    delta = step.delta
    in_git = (delta.indexed, delta.refs, delta.operation, delta.config, delta.inner, any(delta.stashes))
    not_held = any(name not in step.harmless for name in step.not_covered)
    outside = any(not name.endswith("/") for name in step.elsewhere)
    moved_across = any(os.path.isabs(end) for move in step.moves for end in move)
    return any(in_git) or not_held or outside or moved_across


def _as_left(draft: Draft, hunk: Hunk, asked: Asked) -> Left:
    path = draft.whole_path(hunk.path)
    name = draft.plan.name(path)
    what = f"the hunk at line {hunk.line} of {name}" if hunk.blocks else name
    command = asked.command("undo", "-p", "--merge", *draft.plan.ids_changing(path), path=path)
    why = f"{what} is not put back, because later work conflicts with it"
    return Left(why, way_on=f"`{command}` writes conflict markers in a text file", can_retry=True)
