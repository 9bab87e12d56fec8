"""An agent may take back its own steps. Each `undo`, `rewind` or `restore` of its is planned before the call."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from .. import _policy
from .._base import fspaths
from .._base.errors import GuardError
from .._base.request import Request, Verdict
from .._base.text import count, one_line, some
from .._effects.model import TakeBack
from .._following import settle
from .._git import short
from .._reach import moving
from .._restore import past
from .._restore.plan import Plan
from .._restore.rules.intent import Asked
from .._restore.steps import rewind, undo
from .._store import restriction
from .._store.snapshots import Snapshot, is_id
from .._timeline import authorship, gitlook, steps
from .._timeline.authorship import Blamed, Item
from .._timeline.steps import Selection
from .._timeline.timeline import Timeline, locate, opened
from .._workspace import Workspace
from . import finding
from .targets import moment_of, moments_in, parts_of_undo, with_its_parts

IsOwn = Callable[[Snapshot], bool]

_ANYTHING = object()


def refusal(request: Request, here: Workspace, commands: Sequence[TakeBack]) -> Verdict | None:
    """Why these commands of one line may not run, if there is a reason. A check that fails raises."""
    is_agent = bool(request.session) or request.host != "cli"
    undone: set[str] = set()  # by the line's earlier commands, which makes `--last` go further back
    for command in commands:
        there = here if command.doubt else moving.find(command.cwd) if os.path.isdir(command.cwd) else None
        places = (place for place in (here, there) if place)
        if command.verb == "rewind" and any(restriction.is_restricted(place, request.session) for place in places):
            return _policy.verdict("BLOCK_RESTRICTED_MODE", "rewinds the workspace", cause="rewind")
        if is_agent and command.doubt:
            subject = f"runs `git guard {command.verb}` {command.doubt}, so whose work it takes back cannot be checked"
            return _policy.verdict("BLOCK_UNDETERMINABLE_EFFECT", subject, cause="step")
        if is_agent and there and (blamed := _in_the_way(request, there, command, undone)):
            return _verdict(request, command, blamed)
    return None


def _is_own(step: Snapshot, request: Request) -> bool:
    """A subagent's steps are its parent's too. Where a host names no session, all its calls count as one."""
    caller = step.caller
    same_session = caller.session == request.session and bool(caller.session or caller.host == request.host)
    return step.by in ("agent", "guard") and same_session and request.agent[:200] in ("", caller.agent)


@contextmanager
def _unless_it_cannot_run() -> Iterator[None]:
    """The command will report an unknown step itself. Faults and time-outs are of other types, and go on up."""
    try:
        yield
    except GuardError as error:
        if type(error) is not GuardError:
            raise


@contextmanager
def _looked_at(workspace: Workspace) -> Iterator[Timeline | None]:
    """Its timeline with the present on it, if it has one."""
    if (located := locate(workspace)) and located[0].settings.takes_snapshots:
        with opened(*located) as timeline:
            settle.look(timeline)
            yield timeline
    else:
        yield None


def _in_the_way(request: Request, here: Workspace, command: TakeBack, undone: set[str]) -> list[Blamed]:
    blamed: list[Blamed] = []
    is_own, wanted = partial(_is_own, request=request), finding.absolute(command.paths, command.cwd)
    if command.verb == "rewind":
        return _of_rewind(request, here, command, is_own, undone)
    if command.verb == "restore":
        with _looked_at(here) as timeline, _unless_it_cannot_run():
            if timeline:
                blamed = _of_restore(timeline, command, is_own)
        return blamed
    selection = Selection(command.target, command.last, command.turn, command.session)
    for assumed in dict.fromkeys((frozenset(), frozenset(undone))):  # the earlier commands may or may not run
        for there, picked, paths in parts_of_undo(here, selection, wanted, assumed):
            with _looked_at(there) as timeline, _unless_it_cannot_run():
                if timeline:
                    chosen = picked or steps.select(timeline.chain, selection, assumed=assumed)
                    blamed += _of_undo(timeline, command._replace(paths=tuple(paths)), chosen, is_own)
                    undone.update(step.id for step in chosen if not command.paths)
    return blamed


def _of_undo(timeline: Timeline, command: TakeBack, chosen: list[Snapshot], is_own: IsOwn) -> list[Blamed]:
    if theirs := [Blamed(("file", ""), step) for step in chosen if not is_own(step)]:
        return theirs
    if not command.force:  # it merges around later work, or else changes nothing
        return []
    root = timeline.workspace.root
    plan = undo.plan(timeline, chosen, Asked(command.cwd, True, finding.absolute(command.paths, command.cwd)))
    conflicts = {
        (each.kind, "" if each.kind == "operation" else fspaths.relative(each.name, root)) for each in plan.conflicts
    }
    overridden: dict[Item, object] = {("ref", name): _ANYTHING for kind, name in conflicts if kind == "ref"}
    for kind, name in _written(plan):
        if any((kind, each) in conflicts for each in (name, *fspaths.parents(name), "")):
            overridden[kind, name] = _ANYTHING
    since = past.since(timeline, chosen[-1])[::-1]
    return authorship.others(since, overridden, is_own, gitlook.refs(timeline.ledger.git), {step.id for step in chosen})


def _of_rewind(request: Request, here: Workspace, command: TakeBack, is_own: IsOwn, undone: set[str]) -> list[Blamed]:
    if not ((located := locate(here)) and located[0].settings.takes_snapshots):
        return []
    blamed: list[Blamed] = []
    _, *parts = with_its_parts(here)
    with finding.timelines(request, (here, *parts)) as timelines, _unless_it_cannot_run():
        timeline = timelines[here]
        own = (timeline, *steps.after(timeline, command.target))
        for its, then, newer in (own, *moments_in([timelines[part] for part in parts], timeline, command.target)):
            plan = rewind.plan(its, then, newer, Asked(command.cwd))
            undone.update(step.id for step in plan.steps)
            blamed += authorship.others(newer[::-1], _written(plan), is_own, gitlook.refs(its.ledger.git))
    return blamed


def _of_restore(timeline: Timeline, command: TakeBack, is_own: IsOwn) -> list[Blamed]:
    """Into another folder it is harmless, unless it is forced over the workspace's own files."""
    paths = finding.absolute(command.paths, command.cwd)
    to = None if command.to is None else os.path.realpath(os.path.join(command.cwd, command.to))
    is_on_timeline = is_id(command.target) or command.target in steps.names(timeline.chain)
    if not (is_on_timeline and (paths or to)):
        return []
    newer = moment_of(timeline, command.target, command.after)[1]
    plan = rewind.plan_files(timeline, newer, Asked(command.cwd, command.force, paths, to), [command.target])
    if plan.in_the_way:
        return []
    if to:
        plan.writes = {path: write for path, write in plan.writes.items() if write.old}
    return authorship.others(newer[::-1], _written(plan), is_own, gitlook.refs(timeline.ledger.git))


def _written(plan: Plan) -> dict[Item, object]:
    """All that it would change in its workspace. Only a ref may be left where someone else had put it."""
    paths = [*plan.writes, *(end for move in plan.moves for end in move)]
    names = sorted(fspaths.relative(path, plan.root) for path in paths if fspaths.within(path, plan.root))
    written: dict[Item, object] = {("file", name): _ANYTHING for name in names}
    for change in plan.git:
        if change.root == plan.root and not change.txid:
            listed, wanted = change.stashes
            written |= {("index", path): _ANYTHING for path in change.indexed}
            written |= {("ref", name): new for name, (_, new) in change.refs.items()}
            if change.head:
                written["ref", "HEAD"] = change.head
            written |= {("operation", path): _ANYTHING for path in change.operation}
            written |= {("stash", oid): _ANYTHING for oid in {oid for oid, _ in listed} ^ {oid for oid, _ in wanted}}
    return written


def _verdict(request: Request, command: TakeBack, blamed: list[Blamed]) -> Verdict:
    first = blamed[0].snapshot
    items = [item for item, snapshot in blamed if snapshot == first and item[1]]
    what = f"changes to {some(list(dict.fromkeys(map(_name, items))))}" if items else "a step"
    step = f" (step {first.id})" if first and first.by else ""
    subject = f"would take back {what} made {_author(first, request)}{step}"
    if more := {snapshot and snapshot.id for _, snapshot in blamed if snapshot != first}:
        subject += f", and others' work in {count(len(more), 'more step')}"
    paths = list(dict.fromkeys(name for (kind, name), _ in blamed if kind == "file" and name))
    if command.verb == "undo" and items:
        return _policy.verdict("BLOCK_OTHER_SESSION", subject, paths, "forced")
    return _policy.verdict("BLOCK_OTHER_SESSION", subject, paths, "restore" if command.verb == "restore" else "others")


def _name(item: Item) -> str:
    kind, name = item
    names = {"index": f"{name} (staged)", "ref": short(name), "stash": f"the stash {name[:7]}"}
    return "the merge or rebase" if kind == "operation" else names.get(kind, name)


def _author(snapshot: Snapshot | None, request: Request) -> str:
    if snapshot is None:
        return "in another worktree"
    caller = snapshot.caller
    if snapshot.by in (None, "outside"):
        return "outside any agent's call, probably by the user"
    if snapshot.by == "guard" and not caller.session:
        return f"by the user's `{one_line(caller.command, 60)}`"
    if caller.session == request.session and caller.session:
        return f"by another subagent, {one_line(caller.agent, 40)}" if caller.agent else "by the parent agent"
    return f"by another session, {one_line(f'{caller.host} {steps.shown(caller.session)}', 60)}"
