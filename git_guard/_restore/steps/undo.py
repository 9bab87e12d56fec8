"""Planning to take steps back while later work stays, by a three-way merge. It changes nothing."""

import os
import stat
from collections.abc import Collection, Sequence
from functools import cache

from ..._base import fspaths
from ..._base.errors import GuardError
from ..._base.text import some
from ..._store import configkeys
from ..._store.snapshots import Changes, Snapshot, composed
from ..._store.versions import Indexed, Version, same
from ..._timeline.bridging import bridged
from ..._timeline.timeline import Timeline
from ..._workspace.gitstatus import GITLINK
from .. import later_work, merging, past, rules
from ..plan import Conflict, Plan
from ..rules.intent import Asked, Earlier, Intent
from . import beyond, files, markers, moves, refs, spellings
from .draft import Draft
from .files import Arrivals


def plan(timeline: Timeline, steps: Sequence[Snapshot], asked: Asked, others: Collection[str] = ()) -> Plan:
    """`steps` are newest first. `others` are the paths and workspaces that other plans of the same undo see to."""
    made = _plan(timeline, steps, asked, others, keeps_history=False)
    if asked.force or not (asked.merge and markers.can_go_on(made)):
        return made
    if in_history := _conflicts_in_history(made):
        made = _plan(timeline, steps, asked, others, keeps_history=True)
        made.conflicts += in_history
        made.warnings.append("git's branches, tags and index all stay as they are")
    markers.leave_the_rest(made, asked)
    return made


def _conflicts_in_history(made: Plan) -> list[Conflict]:
    """Those with which no part of the refs and the index can go back. One in a staged file concerns only that."""
    staged = {fspaths.absolute(name, made.root) for step in made.steps for name in step.delta.indexed}
    return [
        each for each in made.in_the_way if each.kind == "ref" or (each.kind == "index" and each.name not in staged)
    ]


def _plan(
    timeline: Timeline, steps: Sequence[Snapshot], asked: Asked, others: Collection[str], keeps_history: bool
) -> Plan:
    newer = bridged(past.since(timeline, steps[-1]), steps)
    whole = {each.id: each for each in newer}
    steps = [whole.get(step.id, step) for step in steps]
    draft = Draft(timeline, steps, past.source_for(timeline, newer), asked.force)
    draft.plan.is_whole = not asked.paths
    merges = asked.merge and not asked.force
    draft.favour = "now" if merges else None
    arrivals = cache(lambda: merging.arrivals(newer[:-1]))

    def staged_since() -> list[str]:
        return [path for each in newer[:-1] for path, (old, _) in each.delta.indexed.items() if not old]

    if asked.paths:
        changed = changed_by(steps, draft.root)
        asked = asked.among(changed)
        require_a_change(draft, asked.paths, changed)
    not_whole = _not_whole(steps)
    passed_over = _already_back(draft) | not_whole
    draft.note_not_covered(reversed(steps))
    draft.left |= dict.fromkeys(not_whole, False)
    taken = []
    for step in steps:
        if asked.paths:
            changes = _selected(draft, step, asked)
            if draft.whole_path(configkeys.FILE) in asked.paths:
                draft.take_back_config(step)
        else:
            draft.take_back_nested(step.delta.inner, careful=True)
            _git_state(draft, step, staged_since, keeps_history)
            changes = step.delta.covered
        taken.append({name: pair for name, pair in changes.items() if name not in passed_over})
        files.take_back(draft, taken[-1], arrivals)
    if merges:
        markers.write(draft, taken, arrivals)
    draft.left = {name: each for name, each in draft.left.items() if asked.selects(draft.whole_path(name))}
    _index_has_room(draft)
    saved = beyond.of_steps(draft, newer, asked, others)
    moves.take_back(draft, steps, asked)
    spellings.settle(draft, overwrites=False)
    made = draft.finish(overwrites=False)
    refs.tell_of_pushed_commits(draft)
    # A database that was made again may have the very same main file, and other rows in its side files.
    lost = {name for step in steps for name, (old, new) in step.delta.covered.items() if old and old.oid and not new}
    moved_back = tuple(move.target + os.sep for move in made.moves)
    unwritten = (path for path in map(draft.whole_path, lost) if path not in made.writes and asked.selects(path))
    as_before = [path for path in unwritten if not (path + os.sep).startswith(moved_back)]
    rules.enforce(made, intent_of(timeline, steps, asked, saved)._replace(look_as_before=as_before))
    later_work.name_steps(made, timeline, newer, steps)
    return made


def intent_of(timeline: Timeline, steps: Sequence[Snapshot], asked: Asked, saved: beyond.Saved | None = None) -> Intent:
    """For a plan that takes back these steps, or parts of them. They are newest first, and there is at least one."""

    def first_to_change(paths: list[str]) -> Snapshot:
        names = tuple(fspaths.relative(path, timeline.workspace.root) + "/" for path in paths)
        changing = (each for each in steps if any((path + "/").startswith(names) for path in each.delta.files))
        return [steps[-1], *changing][-1]

    def earlier(paths: list[str]) -> Earlier | None:
        versions = past.whole_before(timeline, past.since(timeline, first_to_change(paths)), paths)
        if versions is not None:
            return Earlier(versions)
        return saved(paths) if saved else None

    def command_for(path: str) -> str:
        step = first_to_change([path])
        is_held = past.whole_before(timeline, past.since(timeline, step), [path]) is not None
        txids = (each.txid for each in reversed(steps) if each.txid)
        return asked.command("restore", "--force", step.id if is_held else next(txids, step.id), path=path)

    return Intent(timeline.workspace, timeline, asked, earlier, command_for)


def changed_by(steps: Sequence[Snapshot], root: str) -> list[str]:
    """The absolute paths that an undo of these steps can be limited to."""
    names: list[str] = []
    for step in steps:
        names += (*step.delta.files, *step.not_covered, *(end for move in step.moves for end in move if end))
        names += (fspaths.untilde(name) for name in step.elsewhere if not name.endswith("/"))
        if step.delta.config:
            names.append(configkeys.FILE)
    return [fspaths.absolute(name, root) for name in names]


def require_a_change(draft: Draft, paths: Sequence[str], changed: Sequence[str]) -> None:
    unmatched = [path for path in paths if not any(fspaths.selects(path, each) for each in changed)]
    if unmatched:
        names, ids = sorted(map(draft.plan.name, unmatched)), [step.id for step in draft.steps]
        raise GuardError(
            f"{some(ids)} did not change {some(names)}", f"`git guard diff --stat {ids[0]}` lists its files"
        )


def _already_back(draft: Draft) -> set[str]:
    """The files that several of the steps changed, and that have since been put back to before them all."""
    if len(draft.steps) < 2:
        return set()
    whole = composed(step.delta.covered for step in reversed(draft.steps))
    return {
        name
        for name, (old, new) in whole.items()
        if old and old.oid and not same(old, new) and same(draft.now(name), old)
    }


def _not_whole(steps: Sequence[Snapshot]) -> set[str]:
    """The files of which a version has been collected. Undoing only the later steps would leave them half spoiled."""
    pairs = (item for step in steps for item in step.delta.files.items())
    return {path for path, (old, _) in pairs if old and old.hold == "dropped" and not old.mtime}


def _selected(draft: Draft, step: Snapshot, asked: Asked) -> Changes[Version]:
    """A file that the step renamed is chosen by its new name too, or it would be gone from both places."""
    changes = step.delta.covered
    chosen = {name: pair for name, pair in changes.items() if asked.selects(draft.whole_path(name))}
    made = {name: new for name, (old, new) in chosen.items() if new and new.oid and not (old and old.oid == new.oid)}
    gone = {name: old for name, (old, new) in changes.items() if old and old.oid and not new and name not in chosen}
    if made and gone:
        chosen |= {name: changes[name] for name in draft.merger.renames(gone, made)}
    return chosen


def _git_state(draft: Draft, step: Snapshot, staged_since: Arrivals, keeps_history: bool) -> None:
    delta = step.delta
    if not keeps_history:
        refs.undo(draft, step)
        _index(draft, delta.indexed, staged_since)
    draft.take_back_stashes(*delta.stashes)
    draft.take_back_config(step)
    _operation(draft, step)


def _operation(draft: Draft, step: Snapshot) -> None:
    """Its files only make sense together. If they have changed since, overriding that puts all of them back."""
    if not (changes := step.delta.operation):
        return
    now = {**draft.operation_now, **draft.operation}
    since = past.since(draft.timeline, step)
    before = {**draft.operation_now, **{p: old for each in since for p, (old, _) in each.delta.operation.items()}}
    after = {**before, **{path: new for path, (_, new) in changes.items()}}
    paths = {*now, *before}
    has_gone_on = not all(same(now.get(p), before.get(p)) or same(now.get(p), after.get(p)) for p in paths)
    if not has_gone_on or draft.clash("operation", "the merge or rebase"):
        draft.operation |= {path: before.get(path) for path in paths}


def _index(draft: Draft, changes: Changes[Indexed], arrivals: Arrivals) -> None:
    def version(entry: Indexed | None) -> Version | None:
        if entry and (entry.stages[0][0] or entry.stages[0][1] == GITLINK):
            return Version(stat.S_IFREG)  # nothing that can be merged
        return entry and Version(*entry.stages[0][1:])

    def version_now(path: str) -> Version | None:
        return version(draft.index_entry(path))

    sides = {path: (version(old), version(new), version_now(path)) for path, (old, new) in changes.items()}
    troubled = []
    for path, (old, new) in changes.items():
        now = draft.index_entry(path)
        # An undo that is cut short may leave an entry without its flag, or that of `git add -N` missing.
        lacks_flag = old and old.flag and now == (None if old.flag == "intent-to-add" else Indexed(old.stages))
        if now == new or (now and new and now.stages == new.stages) or lacks_flag:
            draft.indexed[path] = old
        elif now != old:
            troubled.append(path)
    merged, _ = files.merge(draft, sides, troubled, arrivals, version_now)
    for path, result in merged.items():
        if not same(result and Version(result.git_mode, result.oid), version_now(path)):
            draft.indexed[path] = result and Indexed(((0, result.git_mode, result.oid),))
    for path in troubled:
        if path not in merged and draft.clash("index", path):
            draft.indexed[path] = changes[path][0]


def _index_has_room(draft: Draft) -> None:
    """Git would drop a staged `a/b` without a word to make room for `a`, and the other way round."""
    made = {path for path, new in draft.indexed.items() if new and path not in draft.index_now}
    if not made:
        return
    folders = fspaths.all_parents(made)
    for path, entry in draft.index_now.items():
        is_in_the_way = path in folders or not made.isdisjoint(fspaths.parents(path))
        stays = path not in draft.indexed and not entry.stages[0][0]
        if is_in_the_way and stays and draft.clash("index", path):
            draft.indexed[path] = None
