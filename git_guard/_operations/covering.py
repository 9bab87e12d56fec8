"""The net under a call that may run: a snapshot of each workspace that it reaches, and copies of what none covers."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import islice

from .. import _git
from .._base import fspaths
from .._base.request import Verdict
from .._base.text import some
from .._collect.room import with_room
from .._effects.model import Destroy, Watch, Write
from .._following import calls, moves, settle
from .._following.calls import Pending
from .._following.prompts import caller_of
from .._store import marks, places
from .._store.auditlog import origin_of
from .._store.chain import Chain
from .._store.loss import Discard
from .._store.snapshots import MAX_NAMED
from .._timeline import folders
from .._timeline.statindex import Search
from .._workspace import Workspace
from . import warning
from .analysis import Analysis

# Besides its own and those of guard.include.
MAX_WORKSPACES = 4


def cover(analysis: Analysis, began: str, verdict: Verdict, notes: list[str], search: Search | None) -> None:
    """Look at what earlier calls did, cover this one, and remember it for the event after the tool."""
    request, here = analysis.request, analysis.workspace
    if here.fault and not analysis.foreseen:
        raise here.fault
    is_on = here.settings.takes_snapshots and not here.fault
    why = folders.why_no_timeline(here) if is_on else ""
    has_timeline = is_on and not why
    stores = [places.private_store(here)] if is_on or verdict.txid else places.private_stores(here)
    with warning(notes, "an earlier call could not be checked for lost work"):
        earlier = settle.unreported(
            stores, over=calls.Over(request.session, request.agent), but=here.root if has_timeline else None
        )
        notes += calls.news("an earlier call", earlier)
    if why and not analysis.foreseen:
        notes += folders.said_once(here, why)
    watches = [each for each in _watches(analysis, verdict) if is_on or each.targeted]
    if not (is_on or verdict.txid or watches):
        return

    net = _Net(analysis, began, verdict, notes, watches)
    try:
        if has_timeline:
            net.snapshot(here, search)
        paths = list(_paths(analysis))
        places_reached = [p for p in paths if not (has_timeline and fspaths.within(p, here.root))]
        if has_timeline and here.repo is None:  # its snapshot has no git state of the repositories in it
            inside = (*paths, *(watch.path for watch in watches if not _takes_a_repository(watch)))
            places_reached += filter(_git.nearest, dict.fromkeys(inside))
        if is_on and (started := folders.started_elsewhere(here)):
            from .._reach import neighbours

            neighbours.note_visit(here, net.own.private, started, net.own.call.session)
        if net.watches or (is_on and (places_reached or here.settings.include)):
            net.reach(places_reached if is_on else None)
    finally:
        net.remember()
    net.tidy()


def _watches(analysis: Analysis, verdict: Verdict) -> list[Watch]:
    """Without those that were saved beforehand."""
    found = [effect for effect in analysis.effects if isinstance(effect, Watch)]
    found += [Watch(os.path.realpath(write.path)) for write in analysis.request.writes]
    found += [Watch(path) for path in analysis.workspace.included if os.path.isfile(path)]
    saved = analysis.loss.paths if verdict.txid else {}
    return [w for w in dict.fromkeys(found) if not any(p in saved for p in (w.path, *fspaths.parents(w.path)))]


def _paths(analysis: Analysis) -> Iterator[str]:
    """Where the call's words say that it changes something."""
    for effect in analysis.effects:
        if isinstance(effect, Destroy | Write):
            yield os.path.dirname(effect.path)
        elif isinstance(effect, Discard):
            yield effect.repo.root
    yield from (os.path.dirname(os.path.realpath(write.path)) for write in analysis.request.writes)


class _Net:
    def __init__(self, analysis: Analysis, began: str, verdict: Verdict, notes: list[str], watches: list[Watch]):
        self.analysis, self.notes, self.watches = analysis, notes, watches  # those that nothing covers so far
        self.request, self.here = request, here = analysis.request, analysis.workspace
        origin, began = origin_of(request), min(began, verdict.txid or began)  # another hook may have saved for it
        self.own = Pending(origin, began, here.root, None, places.private_store(here), None, analysis.moves)
        self.own = self._record(here)._replace(
            txid=verdict.txid,
            announcement=verdict.explanation if verdict.txid and request.announces_after else "",
            caller=caller_of(request, origin, here.settings),
            uses_guard=analysis.uses_guard,
            may_move=moves.expected(analysis.may_move),
            only_deletes=analysis.leaves == "absent",
            changed=tuple(islice(_beyond(analysis), MAX_NAMED)) if verdict.txid else (),
            background="" if analysis.foreseen else request.background,
        )
        self.others: list[Pending] = []
        self.looks: dict[Workspace, tuple[Chain, settle.Looked]] = {}

    def _record(self, workspace: Workspace) -> Pending:
        named = (fspaths.relative(os.path.realpath(write.path), workspace.root) for write in self.request.writes)
        return self.own._replace(
            root=workspace.root,
            repo=workspace.repo,
            paths=tuple(named),
            settings=workspace.settings,
            identity=calls.identity_of(workspace.repo),
        )

    def snapshot(self, workspace: Workspace, search: Search | None = None) -> None:
        call = self.own
        if workspace != self.here:
            saved = tuple(self.analysis.loss.paths) if call.txid else ()
            call = self._record(workspace)._replace(private=places.private_store(workspace), saved=saved)
            call = call._replace(txid=None, announcement="", snapshot="", only_deletes=False, changed=())
        inside = [watch for watch in self.watches if _is_for(workspace, watch)]
        looked = with_room(partial(settle.before_call, workspace, call.chain, call, search, inside))
        self.looks[workspace] = call.chain, looked
        where = "" if workspace == self.here else f"in {fspaths.tilde(workspace.root)}, "
        self.notes += [*calls.news("an earlier call", looked.losses), *(where + note for note in looked.notes)]
        if looked.snapshot:
            self.watches = [watch for watch in self.watches if watch not in inside] + list(looked.uncovered)
        if workspace == self.here:
            self.own = call._replace(snapshot=looked.snapshot)
        elif looked.snapshot:
            self.others.append(call._replace(snapshot=looked.snapshot))
            if fspaths.within(workspace.root, self.here.root) and self.own.snapshot:
                self.own = self.own._replace(saved=(*self.own.saved, workspace.root))  # its losses are found there

    def reach(self, paths: list[str] | None) -> None:
        """Without `paths`, no snapshots are taken."""
        from .._following import copies
        from .._reach import neighbours
        from . import reaching

        here, private = self.here, self.own.private
        if paths is not None:
            watched = (watch.path for watch in self.watches if not _takes_a_repository(watch))
            reached = islice(reaching.workspaces(here, (*paths, *watched)), MAX_WORKSPACES)
            for there in (*neighbours.included(here), *reached):
                if there.root not in (here.root, *(each.root for each in self.looks)):
                    with warning(self.notes, f"no snapshot was taken of {fspaths.tilde(there.root)}"):
                        self.snapshot(there)
                        neighbours.introduce(private, here.root, there.root)
                        neighbours.introduce(self.looks[there][0].private, there.root, here.root)
        if self.watches:
            with warning(self.notes, f"no copy was kept of {some([fspaths.tilde(w.path) for w in self.watches])}"):
                made, uncopied = reaching.copy(here, private, self.watches)
                self.own = self.own._replace(copies=(*made,), uncopied=tuple((p, *copies.measure(p)) for p in uncopied))

    def remember(self) -> None:
        own = self.own
        unsaid = calls.unsaid(calls.path_for(self.request, own.private, own.root), own.txid)
        lines = dict.fromkeys((own.announcement, *unsaid, *(self.notes if self.request.announces_after else ())))
        own = own._replace(announcement="\n".join(filter(None, lines)))
        is_wide = bool(self.others or own.copies or own.uncopied)
        # How a plain delete leaves things is known already, so without a snapshot its end is of no interest.
        if not (is_wide or own.snapshot or own.announcement or (own.txid and not own.only_deletes)):
            return
        records = {calls.path_for(self.request, call.private, call.root): call for call in (own, *self.others)}
        shared = own.txid or ""
        if is_wide and not shared:
            with marks.new_id(own.private, own.repo) as shared:
                pass
        for path, call in records.items():
            calls.remember(path, call._replace(shared=shared, family=tuple(records)) if is_wide else call)

    def tidy(self) -> None:
        looks = {workspace: pair for workspace, pair in self.looks.items() if pair[1].wrote}
        if looks or self.own.txid:
            from .._collect import upkeep

            for workspace, (chain, looked) in looks.items():
                upkeep.after_writing(workspace, chain.private, chain, looked.unfinished, looked.surplus)
            if self.own.txid and self.here not in looks:
                upkeep.after_writing(self.here, self.own.private)


def _is_for(workspace: Workspace, watch: Watch) -> bool:
    """A snapshot could rebuild a repository that goes whole, but a copy of it is better."""
    return fspaths.within(watch.path, workspace.root) and not (watch.recursive and watch.path == workspace.root)


def _beyond(analysis: Analysis) -> Iterator[str]:
    """What is saved that this timeline does not have. A linked worktree in its folder is named as not covered."""
    root = analysis.workspace.root
    for path in analysis.loss.paths:
        if not fspaths.within(path, root):
            yield fspaths.tilde(path)
        elif path != root and _is_worktree(path):
            yield fspaths.relative(path, root) + "/"


def _is_worktree(path: str) -> bool:
    repo = os.path.isfile(os.path.join(path, ".git")) and _git.discover(path)
    return bool(repo and repo.worktree)


def _takes_a_repository(watch: Watch) -> bool:
    return watch.recursive and os.path.lexists(os.path.join(watch.path, ".git"))
