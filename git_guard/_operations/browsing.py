"""Reading the timeline, step by step or prompt by prompt: `timeline` and `show`."""

import heapq
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from .._base import fspaths
from .._base.request import Caller, Request
from .._following import prompts as given
from .._reach import worktrees
from .._reach.choosing import Selection
from .._store import marks
from .._store.chain import Chain
from .._store.objects import Damaged
from .._store.snapshots import Changes, Snapshot
from .._store.versions import Version, is_gap
from .._timeline import borrowing, moments, steps, turns
from . import comparing, finding, operation, streaming
from .screening import Patch, Screen

if TYPE_CHECKING:
    from .._timeline.diffing import Differ, PathChange


class Query(NamedTuple):
    paths: Sequence[str] = ()
    session: str | None = None
    since: str | None = None
    limit: int | None = None
    text: str | None = None  # only steps that changed how often it occurs
    lines: bool = False  # count them
    patch: bool = False
    grep: str | None = None  # only steps whose prompt, command or description has it
    ids: Sequence[str] = ()  # only these steps, and those of these prompts
    everywhere: bool = False  # in every worktree
    is_whole_id: bool = False  # as in `Selection`
    reveal: bool = False  # the credentials in patches


class Step(NamedTuple):
    snapshot: Snapshot
    changes: "list[PathChange]"
    undone: bool = False
    pinned: bool = False
    names: Sequence[str] = ()  # that `save` gave to the state which it left
    patch: Sequence[Patch] = ()
    subject: str = ""  # of the commit that it made, if it is `outside` work
    worktree: str = ""  # the top of the one that it is in, if that is not this one


class Turn(NamedTuple):
    prompt: Caller
    steps: list[Step]  # newest first, and without their changes
    changes: "list[PathChange]"
    patch: Sequence[Patch] = ()

    @property
    def time(self) -> int:
        return self.prompt.asked or self.steps[-1].snapshot.time

    @property
    def undone(self) -> bool:
        return bool(self.steps) and all(step.undone for step in self.steps)


class _Source(NamedTuple):
    chain: Chain
    root: str
    worktree: str
    differ: "Differ"
    screen: Screen


class _Match(NamedTuple):
    source: _Source
    step: Step
    shown: Changes[Version]


def _sources(request: Request, query: Query, stack: ExitStack) -> list[_Source]:
    from .._timeline.diffing import differ_for

    here = finding.workspace(request)
    chain, root = finding.chain_to_read(request, here)
    found = [(chain, root, "")]
    for there, its in worktrees.others(here) if query.everywhere else []:
        if os.path.isdir(there.root):
            finding.try_to_look(request._replace(cwd=there.root))
        found.append((its, there.root, there.root))
    enter = stack.enter_context
    return [
        _Source(enter(its), top, worktree, enter(differ_for(its)), Screen(top, here.settings.private, query.reveal))
        for its, top, worktree in found
    ]


def _with_whole_names(request: Request, query: Query, sources: list[_Source]) -> Query:
    """Its session may be given by a start. Its ids must be known."""
    if query.session is not None:
        known = {step.caller.session for source in sources for step in source.chain.newest_first() if step.by}
        query = query._replace(session=steps.session_called(query.session, known, query.is_whole_id))
    if query.ids and not query.everywhere:
        finding.chosen(request, finding.workspace(request), Selection(tuple(query.ids)), undone_too=True)
    return query


def _is_wanted(caller: Caller, query: Query) -> bool:
    texts = (caller.prompt, caller.command, caller.description)
    is_found = query.grep is None or any(query.grep.casefold() in text.casefold() for text in texts)
    return is_found and query.session in (None, caller.session)


def _matching(request: Request, source: _Source, query: Query, since: int) -> Iterator[_Match]:
    chain, named = source.chain, steps.names(source.chain)
    wanted = comparing.wanted_paths(query.paths, request.cwd)
    if source.worktree:  # a path means the same file there
        here = finding.workspace(request).root
        wanted = [fspaths.moved(path, here, source.root) for path in wanted]
    is_filtered = bool(wanted or query.ids) or (query.session, query.text, query.grep) != (None, None, None)
    for snapshot, undone in steps.since(chain, since):
        names = [name for name, id in named.items() if id == snapshot.id]
        if not snapshot.by and names and not is_filtered:
            yield _Match(source, Step(snapshot, [], names=names), {})
        is_named = not query.ids or snapshot.id in query.ids or turns.id_of(snapshot.caller) in query.ids
        if not (snapshot.by and is_named and _is_wanted(snapshot.caller, query)):
            continue
        changes = comparing.within(snapshot.delta.files, wanted, source.root)
        if query.text is not None:
            changes = {path: pair for path, pair in changes.items() if _changes_count(chain, pair, query.text)}
        has_config = snapshot.delta.config and query.text is None and comparing.names_config(wanted, source.root)
        if changes or has_config or not (wanted or query.text is not None):
            is_pinned = marks.has(chain.private, "pinned", snapshot.id)
            yield _Match(source, Step(snapshot, [], undone, is_pinned, names, worktree=source.worktree), changes)


def _matches(request: Request, sources: list[_Source], query: Query, since: int) -> Iterator[_Match]:
    each = (_matching(request, source, query, since) for source in sources)
    return heapq.merge(*each, key=lambda match: match.step.snapshot.time, reverse=True)


def _start_of(query: Query) -> int:
    return 0 if query.since is None else int(moments.when(query.since) * 1000)


@streaming
def timeline(request: Request, query: Query) -> Iterator[Step]:
    """Newest first. A name that belongs to no step comes with a snapshot that is none."""
    since, left = _start_of(query), query.limit
    with ExitStack() as stack:
        sources = _sources(request, query, stack)
        for source, step, shown in _matches(request, sources, _with_whole_names(request, query, sources), since):
            if left == 0:
                return
            left = left and left - bool(step.snapshot.by)
            compared = shown if query.text is not None else step.snapshot.delta.files
            yield _described(source.differ, source.screen, step, compared, shown, query)


@streaming
def prompts(request: Request, query: Query) -> Iterator[Turn]:
    """Newest first: each that has a step which fits the query, with all its steps, and those that changed nothing."""
    since = _start_of(query)
    with ExitStack() as stack:
        sources = _sources(request, query, stack)
        query = _with_whole_names(request, query, sources)
        for source in sources:
            source.chain.remember(source.chain.newest_first())
        every: dict[turns.Key, list[_Match]] = {}
        for match in _matches(request, sources, Query(), 0):
            if match.step.snapshot.by == "agent" and match.step.snapshot.caller.turn:
                every.setdefault(turns.key_of(match.step.snapshot.caller), []).append(match)
        fitting = {turns.key_of(match.step.snapshot.caller) for match in _matches(request, sources, query, since)}
        found = [Turn(its[0].step.snapshot.caller, [m.step for m in its], []) for its in map(every.get, fitting) if its]
        found += (
            Turn(each, [], []) for each in _without_steps(sources, query, since) if turns.key_of(each) not in every
        )
        for turn in islice(sorted(found, key=lambda turn: turn.time, reverse=True), query.limit):
            matches = every.get(turns.key_of(turn.prompt), [])
            for source in sources:
                snapshots = [match.step.snapshot for match in matches if match.source is source]
                runs = comparing.runs_of(snapshots)
                patch = source.screen.patches(source.differ, runs, snapshots) if query.patch else []
                changes = comparing.counted(source.differ, runs)
                turn = turn._replace(changes=[*turn.changes, *changes], patch=[*turn.patch, *patch])
            yield turn


def _without_steps(sources: list[_Source], query: Query, since: int) -> Iterator[Caller]:
    """One from before the timeline's start may have had steps that have been collected."""
    if query.paths or query.ids or query.text is not None:
        return
    starts = {source.root: list(source.chain.newest_first())[-1].time - turns.SLACK for source in sources}
    for prompt in given.every():
        if (
            prompt.root in starts
            and prompt.asked >= max(since, starts[prompt.root])
            and _is_wanted(prompt.caller, query)
        ):
            yield prompt.caller


def _described(
    differ: "Differ", screen: Screen, step: Step, compared: Changes[Version], shown: Changes[Version], query: Query
) -> Step:
    """More may be compared than is shown, so that a rename is found from either of its paths."""
    listed = [each for each in differ.changes(compared, query.lines) if each.path in shown or each.source in shown]
    subject = _subject(differ.chain, step.snapshot)
    patch = screen.patches(differ, [shown], [step.snapshot]) if query.patch else []
    return step._replace(changes=listed, patch=patch, subject=subject)


def _subject(chain: Chain, step: Snapshot) -> str:
    """Of the commit that `outside` work left checked out, if that was made since the snapshot before."""
    _, new = step.delta.refs.get(step.branch or "HEAD", (None, None))
    if step.by != "outside" or new != step.head or not new:
        return ""
    with suppress(Damaged):
        headers, _, message = chain.reader.read(new).partition(b"\n\n")
        made_at = re.search(rb"(?m)^committer .* (\d+) \S+$", headers)
        before = next(chain.newest_first(step.parent)).time // 1000
        if made_at and int(made_at[1]) >= before - 1:
            return message.partition(b"\n")[0].decode(errors="replace")
    return ""


@operation
def show(
    request: Request, id: str, paths: Sequence[str] = (), patch: bool = False, reveal: bool = False
) -> Step | Turn:
    from .._timeline.diffing import differ_for

    here, wanted = finding.workspace(request), comparing.wanted_paths(paths, request.cwd)
    chain, root, chosen = comparing.steps_to_read(request, here, Selection((id,)))
    if not chosen.prompts and not any(step.id == id for step in chosen.picks[0].steps):
        chain, root = finding.chain_to_read(request, here)  # it only names what it changed elsewhere
    screen = Screen(root, chosen.picks[0].workspace.settings.private, reveal)
    with chain, differ_for(chain) as differ:
        named, found = steps.names(chain), []
        for snapshot, undone in steps.find_all(
            chain, [s.id for s in chosen.picks[0].steps] if chosen.prompts else [id]
        ):
            names = [name for name, its in named.items() if its == snapshot.id]
            step = Step(snapshot, [], undone, marks.has(chain.private, "pinned", snapshot.id), names)
            shown = comparing.within(snapshot.delta.files, wanted, root)
            query = Query(lines=True, patch=patch and not chosen.prompts)
            found.append(_described(differ, screen, step, snapshot.delta.files, shown, query))
        if not chosen.prompts:
            return found[0]
        runs = comparing.runs_of(chosen.picks[0].steps, wanted, root)
        patches = screen.patches(differ, runs, chosen.picks[0].steps) if patch else []
        return Turn(chosen.prompts[0], found, comparing.counted(differ, runs), patches)


def _changes_count(chain: Chain, pair: tuple[Version | None, Version | None], text: str) -> bool:
    from .._timeline.diffing import MAX_DIFFED

    if any(is_gap(side) or (side and side.size > MAX_DIFFED) for side in pair):
        return False
    try:
        old, new = (borrowing.content(chain, side) if side and side.oid else b"" for side in pair)
    except Damaged:
        return False
    needle = text.encode(errors="surrogateescape")
    return bool(needle) and old.count(needle) != new.count(needle)


@operation
def ids(request: Request, most: int = 200) -> list[str]:
    """The names, and the newest steps with their prompts, for completion. No snapshot is taken or waited for."""
    if (found := finding.existing_timeline(request)) is None:
        return []
    with found[1] as chain:
        newest = list(islice((each for each in chain.newest_first() if each.by), most))
        of_prompts = dict.fromkeys(turns.id_of(each.caller) for each in newest if each.caller.turn)
        return [*steps.names(chain), *(each.id for each in newest), *of_prompts]


@operation
def sessions(request: Request, most: int = 1_000) -> list[str]:
    """Those of the newest snapshots, in the same way."""
    if (found := finding.existing_timeline(request)) is None:
        return []
    with found[1] as chain:
        newest = islice(chain.newest_first(), most)
        return list(dict.fromkeys(each.caller.session for each in newest if each.by == "agent" and each.caller.session))
