"""The start and the end of a turn."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial

from .._base import deadline
from .._base.errors import GuardError, OverBudget
from .._base.request import Request
from .._following import calls, prompts, settle, swept
from .._following.pending import Over
from .._reach import moving
from .._store import places
from .._store.chain import Chain
from .._timeline import folders
from .._timeline.statindex import Search
from .._timeline.timeline import Timeline, locate, opened, pause_of
from .._workspace import Workspace
from .._workspace.settings import Settings
from . import declined, guarding, operation

# A person is waiting, so a snapshot gets this many seconds. Then it is finished in the background.
_SECONDS = 2


@operation
def begin(request: Request, text: str) -> Settings:
    """Note a prompt for the steps that follow it, and take a snapshot. Returns the settings that apply there."""
    with ExitStack() as stack:
        search_in = cache(partial(guarding.early_search, stack))
        workspace = moving.find(request.cwd, lambda likely: search_in(likely.root, likely))
        if workspace.settings.takes_snapshots:
            _begin_in(workspace, request, text, search_in(workspace.root, workspace.repo))
    return workspace.settings


def _begin_in(workspace: Workspace, request: Request, text: str, search: Search | None) -> None:
    if prompts.is_newest(request):
        return
    turn_id = ""
    try:
        if not (workspace.repo or workspace.fault or folders.why_no_timeline(workspace)):
            places.private_store(workspace)  # so that it is known, should the first change be made in a subfolder
        over = Over(request.session, is_stop=True)
        with suppress(GuardError, OSError), _looked_at(workspace, over, request.warn, search) as timeline:
            if timeline:
                turn_id = timeline.new_id()
                timeline.ledger.save()
    finally:  # the turn starts now, since all that this snapshot has found came before it
        prompts.begin_turn(request, text, turn_id, workspace)


@operation
def go_on(request: Request) -> None:
    """For what a host sends by itself in the place of a prompt."""
    prompts.go_on(request)


@operation
def end(request: Request, *, has_tasks: bool | None = None, all_ended: bool = False, sums_up: bool = False) -> str:
    """Take a snapshot, so that the turn's last write is in one. If it `sums_up`, returns the line for the person.

    `has_tasks` is whether any command still runs in the background, if the host says. With `all_ended`, the
    stop stands in for the reports of the main agent's open calls, so that those own their changes.
    """
    over, workspace = Over(request.session, is_stop=True), moving.find(request.cwd)
    guarding.end_the_persons_skill(request)
    if all_ended:
        for call in calls.waiting(None):
            if over.covers(call) and not (call.in_background or call.caller.agent):
                guarding.end_call(call, request, [])
    with suppress(GuardError, OSError), _looked_at(workspace, over, request.warn):
        pass
    if has_tasks is not None:
        calls.note_tasks(request.session, has_tasks)
    if not (sums_up and workspace.settings.takes_snapshots and (prompt := prompts.behind(request))):
        return ""
    from .summing import line_for

    return line_for(prompt, workspace)


@contextmanager
def _looked_at(
    workspace: Workspace, over: Over, warn: Callable[[str], None], search: Search | None = None
) -> Iterator[Timeline | None]:
    """The session's calls that were never reported are settled too, wherever they were made."""
    for each in swept.notice_briefly(workspace):
        warn(each.news)
    stores, chain = calls.stores_of(over.session), _chain_to_look_at(workspace)
    declined.note(stores, over)
    settle.unreported(stores, over=over, but=workspace.root if chain else None)
    if chain is None:
        yield None
        return
    if pause_of(chain).until > time.time():
        _hand_over(workspace)
        yield None
        return
    with opened(workspace, chain, _SECONDS) as timeline:
        tip = chain.tip()
        try:
            with deadline.within(_SECONDS * 2 if tip else _SECONDS):
                settle.look(timeline, _SECONDS, over=over, search=search)
        except OverBudget:
            _hand_over(workspace)
            raise
        yield timeline
    if chain.tip() != tip:
        from .._collect import upkeep

        ledger = timeline.ledger
        upkeep.after_writing(workspace, chain.private, chain, ledger.history_unfinished, ledger.surplus)


def _hand_over(workspace: Workspace) -> None:
    from . import lagging

    lagging.hand_over(workspace)


def _chain_to_look_at(workspace: Workspace) -> Chain | None:
    """A plain folder gets its timeline only with an agent's first change, since a question must not copy it."""
    if workspace.fault or not workspace.settings.takes_snapshots:
        return None
    located = locate(workspace)
    if located and located[0].root == workspace.root:
        return located[1]
    return Chain(places.private_store(workspace), workspace.worktree) if workspace.repo else None
