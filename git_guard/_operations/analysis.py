"""The reading half of the pipeline: request, invocations, effects, decision. It changes nothing."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from .. import _leaks, _policy
from .._base import environment, fspaths
from .._base.request import MAX_PAYLOAD, Request, Verdict
from .._base.text import one_line, size
from .._effects import protection
from .._effects.line import Line
from .._effects.model import (
    Delete,
    Destroy,
    Effect,
    GuardUse,
    Hazard,
    Opaque,
    Overwrite,
    TakeBack,
    Write,
    tampering,
    undeterminable,
)
from .._effects.survey import survey, with_clones
from .._effects.tracing import Traced, Tracer
from .._shell import DIALECTS
from .._shell.invocations import Invocation, Word
from .._store import restriction
from .._store.loss import Discard, Leaves, Loss
from .._timeline import folders
from .._workspace import Workspace

# A tool that is not known counts as a program that has no rule, whatever its own name is.
_UNKNOWN_PROGRAM = "unknown-tool"


class Analysis(NamedTuple):
    verdict: Verdict
    loss: Loss
    traces: list[Traced]
    request: Request
    workspace: Workspace
    is_careful_only: bool = False  # it is stopped, and would not be under `unattended`
    may_move: tuple[tuple[str, str], ...] = ()  # from and to, in scripts too; from is empty if it is not known
    clones: Sequence[str] = ()  # the repositories in regenerable folders that are part of the loss
    emptied: Sequence[str] = ()  # the folders in which a build tool may delete what is regenerable
    pushes: bool = False

    @property
    def effects(self) -> list[Effect]:
        return [effect for traced in self.traces for effect in traced.effects]

    @property
    def read_only(self) -> bool:
        return not self.effects

    @property
    def foreseen(self) -> bool:
        """Is everything that the command can change saved already, so that it can do without a snapshot?"""
        unforeseen = (
            isinstance(e, Opaque | Write | Hazard) or (isinstance(e, Destroy) and e.guess) for e in self.effects
        )
        return not any(unforeseen)

    @property
    def uses_guard(self) -> bool:
        return any(isinstance(effect, GuardUse) for effect in self.effects)

    @property
    def takes_back(self) -> list[TakeBack]:
        return [e.takes_back for e in self.effects if isinstance(e, GuardUse) and e.takes_back]

    @property
    def moves(self) -> dict[str, str]:
        return {e.moved_from: e.path for e in self.effects if isinstance(e, Write) and e.moved_from}

    @property
    def edits(self) -> set[str]:
        """The paths that are saved only because they are edited in place."""
        destroys = [effect for effect in self.effects if isinstance(effect, Destroy)]
        others = {each.path for each in destroys if not (isinstance(each, Overwrite) and each.is_edit)}
        return {each.path for each in destroys} - others

    @property
    def leaves(self) -> Leaves:
        """How the command leaves what it destroys, where that is certain."""
        if all(isinstance(effect, Delete) and not effect.guess for effect in self.effects):
            return "absent"
        acting = [traced for traced in self.traces if traced.effects]
        only_discards = all(
            traced.inv.program == "git" and any(isinstance(e, Discard) and e.files for e in traced.effects)
            for traced in acting
        )
        return "clean" if only_discards else ""


def analyse(request: Request, workspace: Workspace) -> Analysis:
    dialect = environment.get("AGENT_GUARD_DIALECT") or request.dialect
    caller = Invocation((), fspaths.real(request.cwd), dialect)
    line = Tracer(request, workspace)
    if dialect not in DIALECTS:
        subject = f"cannot be read, because its shell dialect, '{one_line(dialect, 40)}', is unknown"
        traces = [Traced(caller, [Hazard("BLOCK_DIALECT_UNKNOWN", subject)])]
    elif request.strings is not None:
        program = Invocation((Word(_UNKNOWN_PROGRAM), *map(Word, request.strings)), caller.cwd)
        traces = [Traced(program, list(line.run(program)))]
    elif request.command is None:
        traces = [Traced(caller, _file_tool(request, line))]
    elif len(line.text) > MAX_PAYLOAD:
        traces = [Traced(caller, [undeterminable(f"is longer than {size(MAX_PAYLOAD)}", "unreadable")])]
    else:
        traces = line.trace(caller)
    return judge(traces, request, line)


def judge(traces: list[Traced], request: Request, line: Line) -> Analysis:
    workspace = line.workspace
    effects = [effect for traced in traces for effect in traced.effects]
    findings, hazards = survey(effects, line)
    hazards += [effect for effect in effects if isinstance(effect, Hazard)]
    hazards += _leaks.hazards(traces, request, line)
    findings, clones, cut_short = with_clones(findings, workspace)
    discards = [effect for effect in effects if isinstance(effect, Discard)]
    restricted = bool(findings or hazards or discards) and restriction.is_restricted(workspace, request.session)
    verdict, loss = _policy.decide(findings, discards, hazards, workspace, restricted)
    notes = tuple(filter(None, [workspace.settings.gitguard_problem, *cut_short]))
    analysis = Analysis(
        verdict._replace(notes=notes),
        loss,
        traces,
        request,
        workspace,
        may_move=_may_move(effects, line),
        clones=clones,
        emptied=line.emptied,
        pushes=line.pushes,
    )
    if verdict.code in _policy.CAREFUL_ONLY:
        lenient = workspace._replace(settings=workspace.settings._replace(profile="unattended"))
        decision = _policy.decide(findings, discards, hazards, lenient, restricted)[0].decision
        return analysis._replace(is_careful_only=decision not in ("ASK", "BLOCK"))
    return analysis


def _may_move(effects: list[Effect], line: Line) -> tuple[tuple[str, str], ...]:
    writes = (effect for effect in (*effects, *line.past.moved_by_scripts) if isinstance(effect, Write))
    known = ((write.moved_from, write.path) for write in writes if write.moved_from)
    return (*known, *(("", place) for place in line.past.moved_from_unknown))


def _file_tool(request: Request, line: Line) -> list[Effect]:
    """A file tool's changes are left to the snapshots, unless they would do what no command may."""
    names = (os.path.split(write.path) for write in request.writes)
    links = [os.path.join(fspaths.real(folder), name) for folder, name in names]  # which it may replace or follow
    effects: list[Effect] = [Opaque("nothing", trees=[*links, *map(fspaths.real, links)])]
    for write in request.writes:
        path = fspaths.real(write.path)
        name = one_line(path, 120)
        if line.installation.is_weakened(path, write):
            effects.append(tampering(f"weakens the guard by writing to {name}"))
        elif write.replaces is None and os.path.isfile(path):
            if why := protection.protected(path, line.workspace, whole=False):
                effects.append(Hazard("BLOCK_PROTECTED_PATH", f"overwrites {name}, which is {why}"))
            elif not _has_snapshots(path, line.workspace):
                effects.append(Overwrite(path))
    return effects


def _has_snapshots(path: str, workspace: Workspace) -> bool:
    if workspace.fault:
        return False
    is_plain = workspace.settings.takes_snapshots and not folders.why_no_timeline(workspace)
    return bool(workspace.repo or is_plain) and fspaths.within(path, workspace.root)
