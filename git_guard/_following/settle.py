"""Looking at the present: around a call, at the end of a turn, and before a person's command."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from .. import _git, _workspace
from .._base import fs, fspaths
from .._base.errors import GuardError, OverBudget
from .._base.request import Background
from .._base.text import some
from .._effects.model import Watch
from .._git import Repo
from .._losses import unsaved
from .._losses.suspect import Suspect
from .._store import marks
from .._store.chain import Chain
from .._store.snapshots import Snapshot
from .._timeline import nested, snapshot
from .._timeline.coverage import not_covered
from .._timeline.snapshot import Taken
from .._timeline.statindex import Search
from .._timeline.timeline import UNFINISHED, Pause, Timeline, opened, pause_of
from .._workspace import Workspace
from . import calls, moves, resuming
from .calls import Over, Pending, Recovered

SECONDS = 4
_FIRST_PAUSE, _LONGEST_PAUSE = 60, 3600


class Looked(NamedTuple):
    """What a call is told."""

    losses: list[Recovered]
    notes: list[str]
    snapshot: str = ""  # the id of the newest, if one was taken
    wrote: bool = False
    unfinished: bool = False  # there is history left for a collection to copy
    surplus: bool = False  # old versions of large files are due to go
    uncovered: Sequence[Watch] = ()  # of those that were asked about
    has_step: bool = False  # the call that has ended made one


def before_call(
    workspace: Workspace,
    chain: Chain,
    call: Pending,
    search: Search | None,
    watches: Sequence[Watch],
    asks_for_room: bool,
) -> Looked:
    """An agent's own calls are taken to be over by its next one. Another agent's may still be running."""
    if pause_of(chain).until > time.time():
        return Looked([], [])
    with opened(workspace, chain, 2 * SECONDS, asks_for_room) as timeline:
        ledger, tip, seconds = timeline.ledger, chain.tip(), min(SECONDS, workspace.settings.timeout)
        # A plain folder may be too large to cover whole, and then the part where the agent works comes first.
        at = fspaths.relative(fspaths.untilde(call.call.directory), workspace.root)
        wanted = call.paths + (() if workspace.repo or os.path.isabs(at) else (at, *fspaths.parents(at)))
        try:
            over = Over(call.call.session, call.call.agent)
            losses = look(timeline, seconds, wanted, over=over, txid=call.txid or "", search=search)
        except OverBudget:
            return Looked([], _pause(timeline, seconds))
        fs.remove(timeline.note_path("pause"))
        if not ledger.checkpoint:
            ledger.checkpoint, ledger.checkpoint_for = marks.id_at(time.time()), call.caller._replace(prompt="")
        news = [item for item in not_covered(ledger) if item not in ledger.said]
        ledger.said = [*ledger.said, *news][-1000:]
        ledger.save()
        notes = [f"the timeline does not cover {some(news)}; see `git guard status`"] if news else []
        uncovered = unsaved.uncovered(watches, ledger, workspace.root)
        return Looked(
            losses, notes, ledger.id, chain.tip() != tip, ledger.history_unfinished, ledger.surplus, uncovered
        )


def _pause(timeline: Timeline, seconds: float) -> list[str]:
    last = pause_of(timeline.chain).seconds
    pause = min(last * 2 or _FIRST_PAUSE, _LONGEST_PAUSE)
    fs.write_json(timeline.note_path("pause"), vars(Pause(pause, time.time() + pause)))
    return [] if last else [f"a snapshot takes over {seconds:g} s here, so they are paused; see `git guard status`"]


def after_call(
    path: str, call: Pending, search: Search, background: Background, others: Sequence[str], asks_for_room: bool
) -> tuple[Workspace, Looked]:
    """The host says that the call is over. Its record stays, for `close` or because it goes on in the `background`.

    `others` are the other workspaces that it has changed.
    """
    is_same = call.identity and tuple(call.identity) == calls.identity_of(call.repo)
    workspace = Workspace(call.root, call.repo, call.settings) if is_same else workspace_of(call)
    looked = Looked([], [])
    call = _settle_copies(path, call, workspace, final=not background)
    # If this fails the record stays, and the next look goes over the call again for what it destroyed.
    if call.snapshot:
        with opened(workspace, call.chain, 2 * SECONDS, asks_for_room) as timeline:
            tip = timeline.chain.tip()
            call = calls.read(path) or call  # whoever held the lock may have added to it
            losses = look(timeline, 2 * SECONDS, call.paths, ending=(path, call), search=search)
            every = (*(Recovered(*each) for each in call.losses), *losses)
            missed = [name for loss in every if not loss.txid for name in loss.names]
            moved = [move for move in moves.happened(call.may_move, call.root) if move[0]]
            if moved:
                shown = {move for each in timeline.since(call.snapshot) for move in each.moves}
                moved = [move for move in moved if move not in shown]
            if missed or others or call.changed or moved:
                from . import elsewhere

                elsewhere.note(timeline, call, (*call.changed, *others), missed, moved)
            looked = Looked(losses, [], wrote=timeline.chain.tip() != tip, surplus=timeline.ledger.surplus)
            since = timeline.since(call.snapshot) if call.family else ()
            looked = looked._replace(has_step=any(each.caller.call == call.caller.call for each in since))
    looked = looked._replace(losses=[*calls.untold(call), *looked.losses])
    if background:
        calls.remember(
            path.removesuffix(".settled"), call._replace(background=background, announcement="", losses=(), changed=())
        )
        resuming.forget(call)
    if txid := next((loss.txid for loss in looked.losses if loss.txid), None if call.only_deletes else call.txid):
        from .._store import outcome

        outcome.note(txid, call.private, workspace, final=not background)
    return workspace, looked


def close(path: str, call: Pending) -> None:
    """Last of all, so that a hook that is killed sooner can be run again."""
    fs.remove(path)
    resuming.forget(call)


def _settle_copies(path: str, call: Pending, workspace: Workspace | None, final: bool) -> Pending:
    """What was lost is added to the call's record."""
    if not (call.copies or call.uncopied):
        return call
    from . import copies

    found, changed = copies.settle(call, workspace or workspace_of(call), final)
    settled = (
        call._replace(losses=(*call.losses, *found), changed=(*call.changed, *changed)) if found or changed else call
    )
    settled = settled._replace(copies=(), uncopied=()) if final else settled
    if settled != call:
        calls.remember(path, settled)
    if final:
        copies.release(call)
    return settled


def unreported(privates: list[Repo], over: Over | None = None, but: str | None = None) -> list[Recovered]:
    """Look at the calls whose end has not been reported, or at those that are `over`.

    The workspace `but` is about to be looked at anyway. A sandbox may not let us write, and then we do without.
    """
    losses, seen = [], {but}
    waiting = dict(each for private in privates for each in calls.waiting(private))
    related = {path for call in waiting.values() for path in call.family} - waiting.keys()
    for path, call in (waiting | {path: its for path in sorted(related) if (its := calls.read(path))}).items():
        is_due = over is None or over.covers(call) or fs.age(path) > calls.PATIENCE
        with suppress(GuardError, OSError):
            call = _settle_copies(path, call, None, final=False) if is_due else call
            if not call.snapshot:
                if call.losses and over and over.hears_of(call):
                    losses += calls.untold(call)
                    calls.remember(path, call := call._replace(losses=()))
                _set_aside_if_over(path, call, over)
            elif call.root not in seen and is_due:
                seen.add(call.root)
                with opened(workspace_of(call), call.chain, patience=2 * SECONDS) as timeline:
                    losses += look(timeline, snapshot.UNHURRIED if over is None else SECONDS, over=over)
    return losses


def workspace_of(call: Pending) -> Workspace:
    """The call's workspace as it is now, which may be without its repository."""
    if _git.nearest(call.root) == call.root:
        found = _workspace.find(call.root)
        if found.fault:
            raise found.fault
        if found.repo and (found.root, found.repo.object_format) == (call.root, call.private.object_format):
            return found
    return _workspace.plain(call.root)


def look(
    timeline: Timeline,
    seconds: float = snapshot.UNHURRIED,
    wanted: tuple[str, ...] = (),
    *,
    ending: tuple[str, Pending] | None = None,
    over: Over | None = None,
    txid: str = "",
    search: Search | None = None,
) -> list[Recovered]:
    """Take a snapshot, and save what open calls have destroyed.

    Returns the losses of the call that is `ending`, or of those that are `over`.
    """
    root, path = timeline.workspace.root, ending[0] if ending else ""
    others = {p: call for p, call in calls.waiting(timeline.private) if call.root == root and p != path}
    if os.path.exists(timeline.note_path(UNFINISHED)):
        from .._timeline.ownsteps import finish_interrupted

        finish_interrupted(timeline)
    newest = timeline.ledger.id

    def attribute(line: list[Snapshot]) -> list[Snapshot]:
        moved = [
            move
            for call in (*others.values(), *(ending[1:] if ending else ()))
            for move in moves.happened(call.may_move, root)
        ]
        line = [each if each.commit else moves.shown_by(each, moved) for each in line]
        if not (ending and ending[1].snapshot and line):
            return line
        from .claims import claimed

        overlaps = any(fs.age(each) <= calls.PATIENCE for each in others)
        return claimed(line, ending[1], timeline, overlaps)

    since = ending[1].snapshot if ending else ""
    taken = (ending and resuming.noted(ending[1], timeline)) or snapshot.take(
        timeline,
        seconds=seconds,
        wanted=wanted,
        txid=txid,
        search=search,
        since=since,
        attribute=attribute,
        foretell=partial(resuming.note, ending[1]) if ending else lambda _: None,
    )
    newest = since if taken.is_resumed else newest
    losses = _losses(timeline, taken, dict([ending]) if ending else {}, others, newest)
    if taken.unsaved and (culprits := [path] if ending else [p for p, c in others.items() if c.snapshot]):
        culprit = ending[1] if ending else others[culprits[0]]
        known = [name for _, its, *_ in culprit.losses for name in its]
        names = unsaved.without_saved(taken.unsaved, timeline, _suspect(culprit), known)
        losses.setdefault(culprits[0], []).extend([Recovered("", names)] if names else [])
    told = losses.pop(path, [])
    for each, call in others.items():
        found = [loss._replace(doubtful=bool(call.background)) for loss in losses.get(each, [])]
        call = call._replace(losses=(*call.losses, *found)) if found else call
        # What a background command destroys at different times is undone separately.
        if (found := [loss for loss in found if loss.txid]) and not call.background:
            call = call._replace(txid=found[-1].txid, only_deletes=False)
        if call.losses and over and over.hears_of(call) and ending is None:
            told += calls.untold(call)
            call = call._replace(losses=())
        if call != others[each]:
            calls.remember(each, call)
        if found and not others[each].txid:
            from .._store import outcome

            outcome.note(found[-1].txid, call.private, timeline.workspace, final=False)
        _set_aside_if_over(each, call, over, timeline.workspace)
    return told


def _losses(
    timeline: Timeline, taken: Taken, ending: dict[str, Pending], others: dict[str, Pending], newest: str
) -> dict[str, list[Recovered]]:
    """By the path of each call's record. An `outside` step is laid to an open call, if there is one."""
    losses: dict[str, list[Recovered]] = {}
    steps = taken.new
    if not any(step.by or step.delta.inner for step in steps):  # a submodule's refs move without any
        steps = [Snapshot("", 0)] if any(nested.changed(taken.before, timeline.ledger.git)) else []
    if not (steps and (ending or others)):
        return losses
    from .._losses import noticing

    suspects = sorted(others.items(), key=lambda item: (bool(item[1].paths), bool(item[1].background), item[1].started))
    marked: dict[str, Snapshot] = {}
    for step in steps:
        is_own = step.by == "agent" or not (step.by or suspects)
        for path, call in list(ending.items() if is_own else (item for item in suspects if item[1].snapshot))[:1]:
            outputs = _outputs(timeline, step, call) if call.background and not is_own else ()
            if found := noticing.in_step(timeline, step, taken, _suspect(call, outputs)):
                losses.setdefault(path, []).append(Recovered(found.txid, found.names))
                marked[step.id] = step._replace(txid=found.txid, announced=found.overwritten)
    if marked:
        old = timeline.since(newest)
        new = [
            step._replace(txid=m.txid, announced=m.announced) if (m := marked.get(step.id)) else step for step in old
        ]
        timeline.replace(old, new)
    return losses


def _suspect(call: Pending, outputs: Sequence[str] = ()) -> Suspect:
    exempt = (*call.saved, *outputs)
    return Suspect(call.call, call.started, call.txid or "", call.shared, bool(call.paths), call.moves, exempt)


def _outputs(timeline: Timeline, step: Snapshot, call: Pending) -> list[str]:
    """The files that a background command rewrites yet again, as a watcher does. The first time was announced."""
    rewritten = {path for path, (old, new) in step.delta.files.items() if old and new}
    known: set[str] = set()
    for earlier in timeline.since(call.snapshot) if rewritten else ():
        if earlier.named or earlier.by == "guard":  # someone has put it right
            known -= earlier.delta.files.keys()
        else:
            known.update(earlier.announced)
    return [fspaths.absolute(path, call.root) for path in rewritten & known]


def _set_aside_if_over(path: str, call: Pending, over: Over | None, workspace: Workspace | None = None) -> None:
    is_over = over is not None and over.covers(call)
    if (is_over or call.background) and call.txid and not call.only_deletes:
        from .._store import outcome

        outcome.note(call.txid, call.private, workspace or workspace_of(call), final=False)
    if call.background and (call.snapshot or call.copies or call.losses):
        is_over = fs.age(path) > calls.BACKGROUND_PATIENCE
    elif fs.age(path) > calls.PATIENCE:
        is_over = True
    if is_over:
        calls.set_aside(path)
