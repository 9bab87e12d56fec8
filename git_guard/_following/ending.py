"""The snapshot after a call whose end has been reported."""

from collections.abc import Sequence

from .._base import fs
from .._base.request import Background
from .._timeline.statindex import Search
from .._timeline.timeline import Timeline, opened
from .._workspace import Workspace
from . import calls, moves, news, resuming, settle
from .pending import Pending, Recovered


class Ended:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace  # as it is now
        self.losses: list[Recovered] = []
        self.wrote = False
        self.surplus = False  # old versions of large files are due to go
        self.has_step = False  # only looked into for a call that reaches beyond one snapshot


def end(call: Pending, search: Search, background: Background, others: Sequence[str], asks_for_room: bool) -> Ended:
    """The call's record stays, for `close` or because it goes on in the `background`.

    `others` are the other workspaces that it has changed.
    """
    is_same = call.identity and call.identity == calls.identity_of(call.workspace.repo)
    workspace = call.workspace if is_same else settle.workspace_of(call)
    ended = Ended(workspace)
    call = settle.check_outside(call, workspace, final=not background)
    # If this fails the record stays, and the next look goes over the call again for what it destroyed.
    if call.snapshot:
        with opened(workspace, call.chain, 2 * settle.SECONDS, asks_for_room) as timeline:
            tip = timeline.chain.tip()
            call = calls.read(call.path) or call  # whoever held the lock may have added to it
            ended.losses = settle.look(timeline, 2 * settle.SECONDS, call.intent.paths, ending=call, search=search)
            _note_the_uncovered(timeline, call, ended.losses, others)
            ended.wrote, ended.surplus = timeline.chain.tip() != tip, timeline.ledger.surplus
            if call.family:
                ended.has_step = any(each.caller.call == call.caller.call for each in timeline.since(call.snapshot))
    ended.losses = [*news.untold(call), *ended.losses]
    if background:
        outside = call.outside._replace(changed=())
        calls.remember(call._replace(state=background, outside=outside, announcement="", losses=()))
        resuming.forget(call)

    txids = [loss.txid for loss in ended.losses if loss.txid]
    if call.saves.txid and not call.saves.only_deletes:
        txids.append(call.saves.txid)
    if txids:
        from .._store import outcome

        outcome.note(txids[0], call.private, workspace, final=not background)
    return ended


def _note_the_uncovered(timeline: Timeline, call: Pending, losses: Sequence[Recovered], others: Sequence[str]) -> None:
    """Put in the call's step what it did that the snapshots do not show."""
    changed = (*call.outside.changed, *others)
    unsaved = [name for loss in (*call.losses, *losses) if not loss.txid for name in loss.names]
    moved = moves.missing_from(timeline, call.snapshot, call.intent.may_move)
    if changed or unsaved or moved:
        from . import elsewhere

        elsewhere.note(timeline, call, changed, unsaved, moved)


def close(call: Pending) -> None:
    """Last of all, so that a hook that is killed sooner can be run again."""
    fs.remove(call.path)
    resuming.forget(call)
