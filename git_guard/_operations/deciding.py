"""What the person decides about hunks: keeping them, rejecting them, and telling the agent why."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .. import _secrets
from .._base.errors import GuardError
from .._base.request import Caller, Request
from .._base.text import printable, some
from .._following import tidings
from .._restore.steps import reject as rejections
from .._review import kept
from .._review.hunks import File
from .._review.kept import Keeping, Part
from .._review.reading import Memory
from .._review.selecting import Named, Selected, select
from .._secrets.messages import shortened
from .._store import auditlog
from .._store.snapshots import Snapshot
from . import finding, lagging, operation, reviewing
from .putback import Choices, InTheWay, PutBack, running, telling
from .putback.steps import asked_in
from .sandboxed import ReadOnly

MAX_COMMENT = 4_000


class Kept(NamedTuple):
    selected: Selected
    id: str  # by which it can be taken back; empty if nothing was recorded


class Comment(NamedTuple):
    """What was left for the agents, by which it can be withdrawn."""

    id: str
    callers: Sequence[Caller]
    text: str


class Rejected(NamedTuple):
    selected: Selected
    done: PutBack
    comment: Comment | None = None


def _checked(text: str) -> str:
    if len(text) > MAX_COMMENT:
        raise GuardError(f"a comment can have at most {MAX_COMMENT:,} characters, and this one has {len(text):,}")
    return printable(_secrets.mask(text.replace("\r\n", "\n").strip()), keep="\n\t")


def _prepare(request: Request, memory: Memory) -> None:
    """Most of the work is done before the lock is taken, for which hooks wait."""
    if memory.line:
        return
    workspace, chain = reviewing.located(request)
    if chain:
        with chain:
            reviewing.read(workspace, chain, memory)


@operation
def keep(
    request: Request, named: Named | None, why: str = "", dry_run: bool = False, memory: Memory | None = None
) -> Kept:
    """With no hunks named, all are kept. No file changes."""
    why, memory = _checked(why), memory or Memory()
    _prepare(request, memory)
    with finding.timeline(request) as timeline:
        review = reviewing.read(timeline.workspace, timeline.chain, memory, is_current=True)
        selected = Selected(review.files) if named is None else select(review.files, named)
        is_all = len(selected.hunks) == sum(len(file.hunks) for file in review.files) and not selected.shared
        if dry_run or not (selected.files or review.checkouts):
            return Kept(selected, "")
        newest, start = review.line[-1], review.line[0].time
        parts = {kept.key_of(file.path, file.new): _part(file) for file in selected.files}
        its = {hunk.id: hunk for hunk in selected.hunks}
        whole = (file for file in review.files if all(its.get(hunk.id) == hunk for hunk in file.hunks))
        parts |= {kept.key_of(file.path, file.new): kept.WHOLE for file in whole}
        keeping = Keeping(os.urandom(4).hex(), newest.id, newest.time, parts, is_all)
        kept.write(timeline.chain, [*(each for each in kept.read(timeline.chain) if each.time >= start), keeping])
        auditlog.record(timeline.private, "keep", auditlog.origin_of(request), hunks=len(selected.hunks), sync=False)
    if why:
        _tell(keeping.id, timeline.workspace.root, selected.steps, f"kept your changes to {_names(selected)}", why)
    return Kept(selected, keeping.id)


def _part(file: File) -> Part:
    spans = tuple((block.new.start, block.new.stop) for hunk in file.hunks for block in hunk.blocks)
    return Part(spans, tuple(fact for hunk in file.hunks for fact in hunk.facts))


@operation
def unkeep(request: Request, id: str) -> None:
    """Put what was kept up for review again."""
    with finding.timeline(request) as timeline:
        kept.write(timeline.chain, [each for each in kept.read(timeline.chain) if each.id != id])


@operation
def reject(
    request: Request, named: Named, why: str = "", dry_run: bool = False, memory: Memory | None = None
) -> Rejected:
    """It is a `guard` step, which `redo` takes back."""
    here, why, memory, how = finding.workspace(request), _checked(why), memory or Memory(), Choices(dry_run=dry_run)
    lagging.wait_for_ends(request, here)
    _prepare(request, memory)
    with running.locked(request, [here], how) as timelines:
        timeline = timelines[here]
        review = reviewing.read(timeline.workspace, timeline.chain, memory, is_current=True)
        selected = select(review.files, named)
        plan = rejections.plan(timeline, selected, review.tracks, asked_in(request, timeline.workspace))
        shares = [running.Share(timeline.workspace, timeline, lambda _: plan)]
        try:
            done = running.run(request, PutBack("reject", dry_run), shares, how, request.summary)
        except InTheWay:
            names = some([plan.name(conflict.name) for conflict in plan.in_the_way])
            raise GuardError(
                f"nothing was changed, because something else is now at {names}",
                "move that aside first, or if an agent made it, reject it too",
            ) from None
    running.tidy(shares, done)
    if why and isinstance(timeline, ReadOnly):
        request.warn("the message is passed on to nobody, because the store is read-only")
        return Rejected(selected, done)
    if not (why and done.step):
        return Rejected(selected, done)
    callers = _tell(done.step, plan.root, selected.steps, f"rejected changes of yours to {_names(selected)}", why)
    return Rejected(selected, done, Comment(done.step, callers, why))


@operation
def comment(request: Request, steps: Sequence[Snapshot], place: str, quote: str, text: str) -> Comment:
    """The agents that made these steps hear it at their next prompt or call."""
    if not (text := _checked(text)):
        raise GuardError("the comment is empty")
    id, place = os.urandom(4).hex(), f"{place} (`{shortened(quote, 100)}`)" if quote else place
    if not (callers := _tell(id, reviewing.located(request)[0].root, steps, f"looked at {place}", text)):
        raise GuardError("no agent that could be told has made this change")
    return Comment(id, callers, text)


@operation
def withdraw(_: Request, left: Comment) -> None:
    if not all(tidings.is_waiting(caller.session, left.id) for caller in left.callers):
        raise GuardError("the agent has already heard that comment")
    for caller in left.callers:
        tidings.withdraw(caller.session, [left.id])


def _names(selected: Selected) -> str:
    return some([file.path for file in selected.files], tidings.MOST_FILES)


def _tell(id: str, root: str, steps: Iterable[Snapshot], did: str, text: str) -> list[Caller]:
    callers = {step.caller.session: step.caller for step in steps if telling.can_be_told(step.caller)}
    for session in callers:
        tidings.leave(session, tidings.comment(id, root, f"{printable(_secrets.mask(did))}, and says: {text}"), ())
    return list(callers.values())
