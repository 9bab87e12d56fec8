"""What an undo, a rewind or a restore does, as lines of text."""

import os
from collections.abc import Iterator

from .._base import fspaths
from .._base.text import ago, count, printable, some
from .._git import short
from .._operations.putback import PutBack
from .._restore.plan import GitChange, Plan, Write
from .._secrets.messages import shortened
from .._store.snapshots import Snapshot
from .._timeline import steps, turns
from . import configtext, context, steptext

_LISTED = 20
_DOING = {
    "undo": "Undoing",
    "redo": "Taking back",
    "rewind": "Rewinding",
    "restore": "Restoring",
    "reject": "Rejecting",
}


def lines(done: PutBack, plan: Plan) -> Iterator[str]:
    """For one workspace's plan. A dry run lists every path."""
    yield _heading(done, plan)
    if not (done.transaction or context.is_in(plan.root)):
        yield f"  in       {printable(fspaths.tilde(plan.root))}"
    body = []
    for move in plan.moves:
        source, target = (
            printable(fspaths.tilde(end)) if move.source == plan.root else context.shown(end) for end in move
        )
        body.append(f"move     {source} back to {target}")
    body += _files(plan, everything=done.dry_run)
    for change in plan.git:
        body += _git(change, plan)
    if not body:
        is_all = not (plan.warnings or plan.not_restored or plan.conflicts)
        body.append("nothing to change" if is_all else "nothing to change, apart from what is named below")
    yield from (f"  {line}" for line in body)


def _named(step: Snapshot) -> str:
    return f"{step.id} ({ago(step.time / 1000)}): {shortened(steptext.call_of(step) or 'outside work', 70)}"


def _heading(done: PutBack, plan: Plan) -> str:
    doing = f"Would {done.verb.replace('redo', 'take back')}" if done.dry_run else _DOING[done.verb]
    chosen, moment = plan.steps, done.moment
    if done.transaction and not chosen:
        manifest = done.transaction.manifest
        command = shortened(manifest.call.command or "outside work", 80)
        return f"{doing} {done.transaction.txid} ({ago(manifest.time)}): {command}"
    if moment:
        if moment.step:
            where = f"{'after' if moment.is_after else 'before'} {_named(chosen[-1] if chosen else moment.step)}"
        else:
            where = f"the save '{printable(moment.text)}'" if moment.is_name else f"'{printable(moment.text)}'"
        if done.verb == "restore":
            return f"{doing} from {where}"
        return f"{doing} {count(len(chosen), 'step')}, back to {where}" if chosen else f"No step has come after {where}"
    part = "" if plan.is_whole else "part of "
    if done.prompts:
        prompts = "; ".join(f"prompt {turns.id_of(each)} of {steptext.heading(each, 70)}" for each in done.prompts)
        return f"{doing} {part}{prompts}, {count(len(chosen), 'step')}"
    if len({step.caller.call or step.id for step in chosen}) == 1:
        return f"{doing} {part}{_named(chosen[0])}"
    if len({step.caller.session for step in chosen}) == 1 and chosen[0].caller.session:
        return f"{doing} {part}{count(len(chosen), 'step')} of {steps.who(chosen[0].caller)}"
    return f"{doing} {part}{count(len(chosen), 'step')}: {some([step.id for step in chosen], 10)}"


def _files(plan: Plan, everything: bool) -> Iterator[str]:
    """Every place that is written, though a large folder is named once."""
    parents = {os.path.dirname(path) for path in plan.writes}
    # Only a folder that comes or goes with its files goes without saying.
    writes = [w for path, w in sorted(plan.writes.items()) if path not in parents or w.action in ("chmod", "replace")]
    groups: dict[tuple[str, str], list[Write]] = {}
    marked = {conflict.name for conflict in plan.marked}
    for write in (write for write in writes if write.path not in marked):
        place = _place_of(write, is_listed=everything or len(writes) <= _LISTED)
        groups.setdefault((place, write.action), []).append(write)
    for (place, action), group in groups.items():
        verb = "restore" if action == "create" else action
        if len(group) > 1:
            yield f"{verb:<8} {count(len(group), 'file')} in {context.shown(place).rstrip('/')}/"
        else:
            yield f"{verb:<8} {context.shown(group[0].path)}{'/' if group[0].is_folder else ''}"
    for path in sorted(marked):
        yield f"conflict {context.shown(path)}"


def _place_of(write: Write, is_listed: bool) -> str:
    name = fspaths.relative(write.path, write.base)
    if "/.git/" in name:
        return fspaths.absolute(name.partition("/.git/")[0] + "/.git", write.base)
    if is_listed:
        return write.path
    if "/" not in name or os.path.dirname(write.base) == write.base:
        return os.path.dirname(write.path)
    return fspaths.absolute(name.partition("/")[0], write.base)


def _git(change: GitChange, plan: Plan) -> Iterator[str]:
    is_here = context.is_in(change.root)
    where = "" if is_here or (plan.steps and change.root == plan.root) else f" in {context.shown(change.root)}"
    if change.repo is None:
        what = "worktree" if change.rebuild and change.rebuild.state.worktree else "repository"
        yield f"rebuild  the {what} at {context.shown(change.root)}"
    if change.indexed:
        yield f"index    {count(len(change.indexed), 'path')}{where}"
    for name, (now, new) in change.refs.items():
        if name == "HEAD" or name.startswith("refs/"):
            verb = "delete" if new is None else "move" if now else "create"
            yield f"{verb:<8} {printable(name)}{f' to {new[:12]}' if new else ''}{where}"
    for module in change.modules:
        yield f"rebuild  the submodule {printable(module.path)}"
    if change.head:
        name = short(change.head) if change.head.startswith("refs/") else change.head[:12]
        yield f"switch   to {printable(name)}{where}"
    listed, wanted = change.stashes
    yield from (f"stash    {printable(message)}" for _, message in change.new_stashes)
    yield from (f"unstash  {printable(message)}" for oid, message in listed if (oid, message) not in wanted)
    for key, (was, values) in change.config.items():
        if values != was:
            what = (
                f"unset {printable(key)}" if values is None else f"set {printable(key)} to {configtext.shown(values)}"
            )
            yield f"config   {what}{where}"
    if change.operation:
        resumes = any(new for _, new in change.operation.values())
        yield f"{'resume' if resumes else 'end':<8} the merge or rebase{where}"
