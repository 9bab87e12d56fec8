"""An agent whose work has been taken back is told, or it would go on from a false picture."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..._base.request import OUTSIDE, Caller
from ..._base.text import one_line, some
from ..._following import tidings
from ..._git import short
from ..._restore.plan import GitChange, Plan
from ..._store import auditlog
from ..._store.catalog import Transaction
from ..._store.snapshots import Snapshot
from ..._timeline import steps
from ..._timeline.timeline import Timeline

# These have no hook that could tell them.
_WITHOUT_HOOKS = ("cli", "run", "python", "mcp", OUTSIDE)
# How many records of the audit log are searched for one of the guard's steps.
_LOOK_BACK = 1_000


def can_be_told(caller: Caller) -> bool:
    return bool(caller.session) and caller.host not in _WITHOUT_HOOKS


def tell_the_agents(
    plan: Plan, step: str | None, doer: Caller, timeline: Timeline | None, transaction: Transaction | None
) -> None:
    if plan.is_empty:
        return
    overridden = [later for conflict in plan.conflicts if conflict.overridden for later in conflict.later]
    taken_back = [each.caller for each in (*plan.steps, *overridden) if each.by == "agent"]
    if transaction:
        taken_back.append(transaction.manifest.call)
    own_steps = [each for each in plan.steps if each.by == "guard"]
    brought_back = list(_behind(own_steps, timeline)) if timeline else []

    moved = (end for move in plan.moves for end in move)
    files = sorted(
        {*map(plan.name, moved), *(plan.name(path) for path, each in plan.writes.items() if not each.is_folder)}
    )
    git = [clause for change in plan.git for clause in _clauses(change)][: tidings.MOST_FILES]
    callers = [each for each in (*taken_back, *brought_back) if can_be_told(each)]
    for session in {each.session for each in callers}:
        is_redo = all(each.session != session for each in taken_back)
        agents = sorted({"", *(each.agent for each in callers if each.session == session)})
        command, first = one_line(doer.command, 100), files[: tidings.MOST_FILES]
        tiding = tidings.Tiding(step or "", command, plan.root, first, len(files), git, is_redo, agents)
        tidings.leave(session, tiding, [each.id for each in own_steps] if is_redo and plan.is_whole else ())


def _clauses(change: GitChange) -> Iterator[str]:
    for name, (_, new) in change.refs.items():
        yield f"set {short(name)} to {new[:12]}" if new else f"deleted {short(name)}"
    if change.head:
        yield f"checked out {short(change.head)}"
    if change.config:
        yield f"changed {some(list(change.config))} in the repository's config"
    if change._replace(config={}).changes_something and not (change.refs or change.head):
        yield "changed the index or the stashes"


def _behind(own_steps: Sequence[Snapshot], timeline: Timeline) -> Iterator[Caller]:
    """Whose work these steps of the guard's had taken back, or brought back."""
    while ids := [id for step in own_steps for id in step.undoes or _taken_back_in_part(step, timeline)]:
        found = [step for step, _ in steps.find_all(timeline.chain, ids)]
        yield from (step.caller for step in found if step.by == "agent")
        own_steps = [step for step in found if step.by == "guard"]


def _taken_back_in_part(step: Snapshot, timeline: Timeline) -> list[str]:
    """A step names only what it undoes whole. The audit log has the others."""
    records = islice(auditlog.newest_first(timeline.private), _LOOK_BACK)
    ids = next((each.get("steps") for each in records if each.get("step") == step.id), None)
    return [id for id in ids if isinstance(id, str)] if isinstance(ids, list) and step.caller.tool != "restore" else []
