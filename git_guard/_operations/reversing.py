"""Taking steps back: `undo` of steps, and `rewind`."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from typing import NamedTuple

from .._base import fspaths
from .._base.errors import GuardError, cause
from .._base.request import Caller, Request
from .._base.text import shell_word, some
from .._collect import upkeep
from .._following import settle
from .._reach import across, neighbours
from .._restore import marking, outside, reverting, rewinding, undoing
from .._restore.reversal import Clash, Reversal
from .._store import auditlog
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import ownsteps, steps
from .._timeline.ownsteps import Doing
from .._timeline.steps import Selection
from .._timeline.timeline import Timeline, own_chain
from .._workspace import Workspace
from . import finding, operation


class Choices(NamedTuple):
    force: bool = False
    dry_run: bool = False


class Reversed(NamedTuple):
    reversal: Reversal
    step: str | None = None  # the new one, by which this can be taken back in turn
    displaced: str | None = None  # a transaction with the commits that it left, if the timeline could not hold them
    elsewhere: "tuple[Reversed, ...]" = ()  # the same in other workspaces

    @property
    def everywhere(self) -> "list[Reversed]":
        return [self, *self.elsewhere]


class Conflict(GuardError):
    def __init__(self, reversal: Reversal) -> None:
        self.reversal, self.clashes = reversal, list[Clash](reversal.clashes)
        super().__init__(
            f"nothing was changed, because this has changed since: {some([c.name for c in self.clashes], 10)}"
        )


# A workspace's share of the work, and what plans it. It is told whether to pass over conflicts.
Share = tuple[Timeline, Callable[[bool], Reversal]]


@operation
def undo(request: Request, selection: Selection, paths: Sequence[str], how: Choices) -> Reversed:
    """Take steps back, wherever they changed something, and keep later work. It is all or nothing."""
    here, wanted = finding.workspace(request), finding.absolute(paths, request.cwd)

    def plan(timeline: Timeline, picked: list[Snapshot], its_paths: Sequence[str], force: bool) -> Reversal:
        chosen = [steps.find(timeline.chain, step.id)[0] for step in picked] or steps.select(timeline.chain, selection)
        reversal = undoing.plan(timeline, chosen, its_paths, force)
        if selection.step == chosen[0].id and reversal.is_empty and steps.find(timeline.chain, selection.step)[1]:
            raise GuardError(f"step {selection.step} has been undone already", "`git guard timeline` shows by what")
        if reversal.clashes and not force:
            raise Conflict(reversal)
        return reversal

    with ExitStack() as stack:
        opened = cache(lambda there: stack.enter_context(finding.timeline(request, there)))
        found = shares(here, selection, wanted)
        every: list[Share] = [(opened(w), partial(plan, opened(w), its, its_paths)) for w, its, its_paths in found]
        done = _carry_all_out(request, here, every, "undo", request.summary, how)
        for each in done.everywhere:
            outside.take_back(each.reversal, wanted, auditlog.origin_of(request), how.force, how.dry_run)
    return _tidied(done)


def shares(
    here: Workspace, selection: Selection, paths: Sequence[str], assumed: Collection[str] = ()
) -> list[tuple[Workspace, list[Snapshot], Sequence[str]]]:
    """Each workspace's part of an undo. Where all of it is here, the steps are left to be selected."""
    picks = across.in_order(across.select(here, selection, assumed))
    found = [(*pick, [path for path in paths if _is_changed(path, pick)]) for pick in picks]
    return [each for each in found if each[2] or not paths] or [(here, [], paths)]


def _is_changed(path: str, pick: across.Pick) -> bool:
    names = (fspaths.absolute(name, pick.workspace.root) for step in pick.steps for name in step.delta.covered)
    return any(fspaths.selects(path, name) for name in names)


@operation
def rewind(request: Request, target: str, how: Choices) -> Reversed:
    """Make the workspace, with its parts, what it was before a step, at a `save`, or at a time."""

    def plan_here(_: bool) -> Reversal:
        reversal = rewinding.plan(timeline, *steps.after(timeline, target))
        reversal.warnings += _left_elsewhere(timeline.workspace, reversal.steps)
        return reversal

    with ExitStack() as stack:
        timeline = stack.enter_context(finding.timeline(request))
        newer = [each for each in steps.after(timeline, target)[1] if each.by]
        is_time = target not in steps.names(timeline.chain) and newer
        again = f"git guard rewind {newer[-1].id if is_time else shell_word(target)}"
        parts: list[Share] = [
            (moment[0], partial(_rewinding, moment)) for moment in parts_at(request, timeline, target, stack)
        ]
        done = _carry_all_out(request, timeline.workspace, [*parts, (timeline, plan_here)], "rewind", again, how)
    return _tidied(done)


def _rewinding(moment: tuple[Timeline, Snapshot, list[Snapshot]], _: bool) -> Reversal:
    return rewinding.plan(*moment)


def parts_at(
    request: Request, timeline: Timeline, target: str, stack: ExitStack
) -> Iterator[tuple[Timeline, Snapshot, list[Snapshot]]]:
    """The workspace's parts that have changed since a target, each with its state then and the snapshots since."""
    for there in neighbours.parts_of(timeline.workspace, gone_too=True):
        if own_chain(there):
            its = stack.enter_context(finding.timeline(request, there))
            if moment := across.same_moment(its.chain, timeline, target):
                yield its, *moment


def _left_elsewhere(here: Workspace, taken_back: list[Snapshot]) -> Iterator[str]:
    """Another repository has a history of its own, which a rewind here must not take back."""
    ids = {place: step.id for step in taken_back for place in step.elsewhere}
    for part in neighbours.parts_of(here, gone_too=True) if ids else ():
        ids.pop(fspaths.tilde(part.root) + "/", None)
    if ids:
        which = some(list(dict.fromkeys(ids.values())))
        yield f"what was changed in {some(list(ids))} stays; `git guard undo STEP` takes it back, for {which}"


def _carry_all_out(
    request: Request, here: Workspace, shares: list[Share], verb: str, again: str, how: Choices
) -> Reversed:
    """Nothing is written until all is planned, except that a workspace around another is planned after that is done."""
    planned: list[Reversal | None] = []
    for number, (timeline, plan) in enumerate(shares):
        waits = any(across.overlap(timeline.workspace, earlier.workspace) for earlier, _ in shares[:number])
        planned.append(None if waits and not how.dry_run else plan(how.force or waits))
    for each in filter(None, planned):
        reverting.check(each, how.dry_run)
    done, caller = list[Reversed](), Caller(tool=verb, call=os.urandom(4).hex())
    for (timeline, plan), reversal in zip(shares, planned, strict=True):
        if reversal is None:
            settle.look(timeline)
            try:
                reverting.check(reversal := plan(how.force), how.dry_run)
            except Conflict as conflict:
                names = some([clash.name for clash in conflict.clashes], 10)
                done[-1].reversal.left_out.append(f"the older steps stay, because later work conflicts in {names}")
                break
        done.append(_carry_out(request, reversal, caller, again, how))
    first, *others = sorted(done, key=lambda each: each.reversal.timeline.workspace.root != here.root)
    return first._replace(elsewhere=tuple(others))


def _tidied(done: Reversed) -> Reversed:
    for timeline in (each.reversal.timeline for each in done.everywhere if each.step):
        upkeep.after_writing(timeline.workspace, timeline.private, timeline.chain)
    return done


def _carry_out(request: Request, reversal: Reversal, caller: Caller, again: str, how: Choices) -> Reversed:
    verb = caller.tool
    if how.dry_run or (reversal.is_empty and not (verb == "undo" and reversal.whole)):
        return Reversed(reversal)
    undoes = tuple(step.id for step in reversal.steps) if reversal.whole else ()
    written: dict[str, Version] = {}
    files = {path: new.oid if new and not new.hold else "" for path, new in reversal.files.items()}
    doing = Doing(caller, again, files, reversal.refs if reversal.changes_git else None, undoes)
    origin = auditlog.origin_of(request)
    displaced = reverting.keep_commits(reversal, origin)
    with recorded(request, reversal.timeline, doing, written, reversal.warnings) as made:
        reverting.apply(reversal, written)
    step, ids = made[0].id if made else None, [step.id for step in reversal.steps[:200]]
    with suppress(OSError):
        auditlog.record(reversal.timeline.private, verb, origin, steps=ids, step=step, displaced=displaced)
    return Reversed(reversal, step, displaced)


@contextmanager
def recorded(
    request: Request, timeline: Timeline, doing: Doing, written: dict[str, Version], warnings: list[str]
) -> Iterator[list[Snapshot]]:
    """Make the enclosed work a step of the guard's. If it fails, what it did is recorded, and the error says so."""
    origin, before = auditlog.origin_of(request), timeline.chain.tip()
    caller = doing.caller._replace(
        host=origin.host, session=origin.session, command=origin.command, directory=origin.directory
    )
    try:
        with ownsteps.recording(timeline, doing._replace(caller=caller), written) as made:
            yield made
    except (GuardError, OSError) as error:
        hint = f"`{doing.again}` finishes it; the workspace as it was is on the timeline"
        raise GuardError(cause(error), *getattr(error, "hints", ()), *([] if doing.txid else [hint])) from None
    if made and doing.undoes:
        warnings += marking.mark_transactions(timeline, made[-1], timeline.chain.newest_first(before))
