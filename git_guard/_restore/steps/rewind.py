"""Planning to go back to the state at a snapshot: all of it, or some files, here or in another folder."""

from collections.abc import Sequence

from ..._base import fspaths
from ..._base.errors import GuardError
from ..._base.text import count, some, utc
from ..._store.snapshots import Snapshot, composed
from ..._store.versions import TOLD, is_built_over, is_gap
from ..._timeline.bridging import is_untouched
from ..._timeline.timeline import Timeline
from .. import config, later_work, past, rules
from ..disk import Disk, has_content, needs_chmod
from ..plan import Conflict, Left, Plan
from ..rules.intent import Asked, Earlier, Intent
from . import beyond, moves, refs, spellings
from .draft import Draft


def plan_files(
    timeline: Timeline, newer: Sequence[Snapshot], asked: Asked, target: Sequence[str], own: Sequence[Snapshot] = ()
) -> Plan:
    """Bring files back as they were before the `newer` snapshots, and remove none.

    `target` is how that moment was typed. If it is the one before a step, that step is `own`, and is no later work.
    """
    root = timeline.workspace.root
    base, others = asked.to or root, tuple(timeline.ledger.worktrees)
    every = {
        name: each for name, each in past.files_before(timeline, newer).items() if not (name + "/").startswith(others)
    }
    asked = asked.among([fspaths.absolute(name, root) for name in every] if asked.paths else ())
    files = {name: version for name, version in every.items() if asked.selects(fspaths.absolute(name, root))}
    names = [fspaths.absolute(name, root) for name, version in files.items() if version.hold != "regenerable"]
    made, disk = Plan(root, is_whole=False), Disk(timeline)
    if unmatched := [made.name(path) for path in asked.paths if not any(fspaths.selects(path, n) for n in names)]:
        raise GuardError(
            f"the timeline has no {some(sorted(unmatched))} from that moment",
            "`git guard timeline -- PATH` lists the steps that changed a path",
        )
    for name, version in files.items():
        if version.hold in TOLD:
            made.not_restored.append(Left("the timeline does not hold it", fspaths.absolute(name, base)))
    for wanted in past.as_wanted(files, base, past.source_for(timeline, newer)):
        now, obstacle = disk.now(wanted), disk.obstacle(wanted)
        if has_content(now, wanted.version):
            if needs_chmod(now, wanted.version):
                disk.write(made, wanted, now)
            continue
        if (now or obstacle) and obstacle not in made.writes:
            made.conflicts.append(Conflict("file", obstacle or wanted.path, overridden=asked.force))
        if asked.force or not (now or obstacle):
            disk.write(made, wanted, now)
    made.conflicts = list(dict.fromkeys(made.conflicts))

    def earlier(paths: list[str]) -> Earlier | None:
        versions = past.whole_before(timeline, newer, paths, asked.to)
        return None if versions is None else Earlier(versions)

    def command_for(path: str) -> str:
        return asked.command("restore", "--force", *target, path=fspaths.moved(path, base, root))

    rules.enforce(made, Intent(timeline.workspace, timeline, asked, earlier, command_for))
    later_work.name_steps(made, timeline, newer, own)
    made.conflicts = [conflict for conflict in made.conflicts if conflict.later or not conflict.overridden]
    return made


def plan(timeline: Timeline, target: Snapshot, newer: Sequence[Snapshot], asked: Asked) -> Plan:
    """`newer` are all the snapshots since the target, newest first."""
    draft = Draft(timeline, (each for each in newer if each.by), past.source_for(timeline, newer), True)
    since = newer[::-1]
    draft.note_not_covered(since)
    for path, (old, _) in composed(snapshot.delta.files for snapshot in since).items():
        now = timeline.ledger.version(path)
        if not (is_gap(old) or is_gap(now)):
            draft.files[path] = old
        elif is_built_over(old, now):
            draft.block(path)
        elif not is_untouched(old, now):
            held_nothing = old is None or old.hold == "special" or (old.hold == "crowded" and not old.mtime)
            draft.leave(path, now if is_gap(now) else old, is_harmless=held_nothing)
    draft.take_back_nested(composed(snapshot.delta.inner for snapshot in since), careful=False)
    # What was not covered only for a while in between goes back like all else.
    gaps = timeline.ledger.gaps
    draft.left = {
        path: each for path, each in draft.left.items() if path.rstrip("/") not in draft.files or path in gaps
    }
    if newer:
        draft.left = {path: True for path, hold in gaps.items() if hold == "crowded"} | draft.left

    if rough := [snapshot for snapshot in since if snapshot.rough]:
        draft.warnings.append(
            f"what changed just before {utc(rough[0].time / 1000)} in modes, empty folders and git's state is not"
            " known, and stays: the timeline had only its files to compare with"
        )
    draft.config |= config.as_rewound(draft.plan, draft.config_now, since)
    if seams := [number for number, snapshot in enumerate(since) if snapshot.seam]:
        draft.warnings.append("git's state goes back only as far as it is known: the timeline has a break in between")
        target, since = since[seams[-1]], since[seams[-1] + 1 :]
    _git_state(draft, target, since)
    saved = beyond.of_rewind(draft, newer)
    moves.take_back(draft, newer, asked)
    spellings.settle(draft, overwrites=True)
    made = draft.finish(overwrites=True)
    refs.tell_of_pushed_commits(draft)

    def earlier(paths: list[str]) -> Earlier | None:
        versions = past.whole_before(timeline, newer, paths)
        return saved(paths) if versions is None else Earlier(versions)

    rules.enforce(
        made, Intent(timeline.workspace, timeline, asked._replace(force=True), earlier, lambda _: asked.again)
    )
    made.conflicts.clear()  # all later work goes, and that is what was asked for
    _tell_of_outside_work(draft)
    return made


def _git_state(draft: Draft, target: Snapshot, since: Sequence[Snapshot]) -> None:
    draft.indexed |= {path: old for path, (old, _) in composed(each.delta.indexed for each in since).items()}
    draft.operation |= {path: old for path, (old, _) in composed(each.delta.operation for each in since).items()}
    _stashes(draft, since)
    refs.rewind(draft, target, since)


def _stashes(draft: Draft, since: Sequence[Snapshot]) -> None:
    """A person's stash of work that no snapshot saw stays, since bringing files back does not make it needless."""
    unseen = set()
    for snapshot in reversed(since):
        old, new = snapshot.delta.stashes
        if old or new:
            draft.take_back_stashes(old, new)
        if snapshot.by == "outside" and not (snapshot.delta.files or snapshot.delta.indexed):
            unseen |= {*new} - {*old}
    if kept := [stash for stash in draft.stashes_now if stash in unseen and stash not in draft.stashes]:
        draft.stashes = (*kept, *draft.stashes)
        draft.warnings.append(f"kept, because outside work stashed it: {some([text for _, text in kept], 20)}")


def _tell_of_outside_work(draft: Draft) -> None:
    outside = [step for step in draft.steps if step.by == "outside"]
    written = {path for path in draft.files if draft.whole_path(path) in draft.plan.writes}
    versions = {path: pair for step in outside for path, pair in step.delta.files.items() if path in written}
    names = sorted(path for path, pair in versions.items() if any(side and side.oid for side in pair))
    keys = {key for change in draft.plan.git for key in change.config}
    in_git = any(
        {*step.delta.refs} & {*draft.refs}
        or {*step.delta.config} & keys
        or {*step.delta.indexed} & {*draft.indexed}
        or ({*step.delta.stashes[0]} ^ {*step.delta.stashes[1]}) & ({*draft.stashes} ^ {*draft.stashes_now})
        for step in outside
    )
    if names or in_git:
        what = f"{count(len(names), 'file')}: {some(names, 5)}" if names else "git's state"
        draft.warnings.append(f"this takes back {count(len(outside), 'step')} of outside work, in {what}")
