"""`undo -p`. It is two operations, so that no timeline is locked while a person makes up their mind."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ..._base.errors import GuardError
from ..._base.request import Request
from ..._base.text import some
from ..._reach.choosing import Chosen, Selection
from ..._restore.plan import Plan
from ..._restore.steps import by_hunk
from ..._restore.steps.hunks import Hunk
from ..._timeline import lines
from ..._timeline.diffing import FilePatch, differ_for
from ..._timeline.timeline import Timeline
from ..._workspace import Workspace
from .. import comparing, finding, lagging, operation
from ..screening import Patch, Screen
from ..targets import Part, parts_of_undo
from . import calls, running
from .result import Choices, PutBack
from .running import Share
from .steps import asked_in, still_to_undo, this_one_first


class Question(NamedTuple):
    workspace: Workspace
    screen: Screen
    hunk: Hunk
    of_file: Patch | None  # the screened patch of the file's whole change, if it has one

    def split(self) -> list["Question"]:
        return [self._replace(hunk=part) for part in self.hunk.split()]

    def patch(self) -> Patch | None:
        """What may be shown of it, from the `@@` line on."""
        if self.hunk.kind == "mode":
            return None
        if self.hunk.kind != "lines":
            return self.of_file and _without_header(self.of_file)
        path, (old, new) = self.hunk.path, self.hunk.texts
        data = lines.hunk(lines.split(old), lines.split(new), self.hunk.blocks)
        is_credential_file = self.of_file and self.of_file.withheld == "credential-file"
        return next(self.screen.screened([FilePatch(path, path, data, old, new)], [path] if is_credential_file else []))


def _without_header(patch: Patch) -> Patch | None:
    _, start, rest = patch.data.partition(b"\n@@ -")
    return patch._replace(data=start[1:] + rest) if start else None


class Offer(NamedTuple):
    here: Workspace
    selection: Selection
    chosen: Chosen
    parts: list[Part]
    questions: list[Question]


@operation
def offer(request: Request, selection: Selection, paths: Sequence[str]) -> Offer:
    """The hunks of the steps that are still there to take back. An empty selection means the newest call."""
    here = finding.workspace(request)
    lagging.wait_for_ends(request, here)
    chosen = _newest_call(request) if selection == Selection() else finding.chosen(request, here, selection)
    parts = parts_of_undo(chosen, finding.absolute(paths, request.cwd))
    questions: list[Question] = []
    with running.locked(request, (part.workspace for part in parts), Choices(dry_run=True)) as timelines:
        for part in sorted(parts, key=lambda part: part.workspace != here):
            questions += _questions(request, timelines[part.workspace], part)
    if not questions:
        ids = [step.id for step in chosen.steps]
        raise GuardError(
            f"no hunk of {some(ids)} is left to take back", f"`git guard show {ids[0]}` shows what that step changed"
        )
    return Offer(here, selection, chosen, parts, questions)


def _newest_call(request: Request) -> Chosen:
    with finding.catalog(request) as catalog:
        chosen, saved = calls.newest(request, catalog)
    if chosen is None:
        assert saved
        raise GuardError(
            f"the newest call has no step here, and so no hunks; what it destroyed is saved as {saved[1].txid}",
            "`git guard undo` brings that back whole, and `git guard undo -p --last` asks about the newest step",
        )
    return chosen


def _questions(request: Request, timeline: Timeline, part: Part) -> list[Question]:
    workspace, runs = timeline.workspace, comparing.runs_of(part.steps)
    screen = Screen(workspace.root, workspace.settings.private)
    patches: dict[tuple[int, str], Patch] = {}
    with differ_for(timeline.chain) as differ:
        found = by_hunk.offered(timeline, differ, part.steps, runs, asked_in(request, workspace, part.paths))
        for number, run in enumerate(runs):
            changes = {name: run[name] for hunk in found if hunk.run == number for name in hunk.names}
            patches |= {(number, each.path): each for each in screen.patches(differ, [changes], part.steps)}
    return [Question(part.workspace, screen, hunk, patches.get((hunk.run, hunk.path))) for hunk in found]


@operation
def undo(request: Request, offered: Offer, picked: Sequence[Question], how: Choices) -> PutBack:
    """Take back what was picked, out of the files as they are by now."""
    is_all = _size(picked) == _size(offered.questions) and not any(part.paths for part in offered.parts)

    def plan(timeline: Timeline, part: Part, _: bool) -> Plan:
        chosen = [each.hunk for each in picked if each.workspace == part.workspace]
        asked = asked_in(request, timeline.workspace)._replace(merge=how.merge)
        return by_hunk.plan(timeline, part.steps, chosen, asked, is_all)

    with running.locked(request, (part.workspace for part in offered.parts), how) as timelines:
        shares = []
        for part in still_to_undo(offered.parts, timelines, offered.selection):
            timeline = timelines[part.workspace]
            shares.append(Share(timeline.workspace, timeline, partial(plan, timeline, part)))
        asked = PutBack("undo", how.dry_run, prompts=offered.chosen.prompts)
        done = running.run(request, asked, shares, how, request.summary)
    running.tidy(shares, done)
    return this_one_first(done, offered.here)


def _size(questions: Sequence[Question]) -> int:
    """It stays the same when a hunk is split."""
    return sum(len(each.hunk.split()) for each in questions)
