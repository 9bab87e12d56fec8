"""Reading the timeline, and naming a point on it: `timeline`, `show`, `diff` and `save`."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import count, islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from .._base import fspaths
from .._base.errors import GuardError
from .._base.request import Request
from .._base.text import one_line, shell_word, some
from .._following import settle
from .._reach import across, neighbours
from .._store import auditlog, marks
from .._store.catalog import is_called
from .._store.chain import Chain
from .._store.objects import Damaged
from .._store.snapshots import Changes, Snapshot, is_id
from .._store.versions import Version, is_gap, same
from .._timeline import borrowing, steps
from .._timeline.coverage import not_covered
from .._timeline.steps import Selection
from .._timeline.timeline import Timeline
from . import finding, operation, streaming

if TYPE_CHECKING:
    from .._timeline.diffing import Differ, PathChange

_TRIES = 3

Run = dict[str, tuple[Version | None, Version | None]]


class Query(NamedTuple):
    paths: Sequence[str] = ()
    session: str | None = None
    since: str | None = None
    limit: int | None = None
    text: str | None = None  # only steps that changed how often it occurs
    lines: bool = False  # count them
    patch: bool = False


class Step(NamedTuple):
    snapshot: Snapshot
    changes: "list[PathChange]"
    undone: bool = False
    pinned: bool = False
    names: Sequence[str] = ()  # that `save` gave to the state which it left
    patch: Sequence[bytes] = ()


class Diff(NamedTuple):
    steps: list[Snapshot]
    changes: "list[PathChange]"
    patch: list[bytes]
    warnings: list[str]


class Saved(NamedTuple):
    name: str
    snapshot: str
    not_covered: list[str]


@streaming
def timeline(request: Request, query: Query) -> Iterator[Step]:
    """Newest first. A name that belongs to no step comes with a snapshot that is none."""
    from .._timeline.diffing import differ_for

    since = None if query.since is None else steps.when(query.since)
    chain, root = finding.chain_to_read(request)
    tip = chain.tip()
    wanted, named = finding.absolute(query.paths, request.cwd), steps.names(chain)
    is_filtered = bool(wanted) or query.session is not None or query.text is not None

    def matching() -> Iterator[tuple[Step, Changes[Version]]]:
        for snapshot, undone in steps.with_state(chain.newest_first(tip)):
            if since is not None and snapshot.time < since * 1000:
                return
            names = [name for name, id in named.items() if id == snapshot.id]
            if not snapshot.by and names and not is_filtered:
                yield Step(snapshot, [], names=names), {}
            if not snapshot.by or (query.session is not None and not steps.is_of(snapshot, query.session)):
                continue
            changes = _within(snapshot.delta.files, wanted, root)
            if query.text is not None:
                changes = {path: pair for path, pair in changes.items() if _changes_count(chain, pair, query.text)}
            if changes or not (wanted or query.text is not None):
                yield Step(snapshot, [], undone, marks.has(chain.private, "pinned", snapshot.id), names), changes

    with chain, differ_for(chain) as differ:
        left = query.limit
        for step, changes in matching():
            if left == 0:
                return
            left = left and left - bool(step.snapshot.by)
            compared = changes if query.text is not None else step.snapshot.delta.files
            yield _described(differ, step, compared, changes, query)


def _described(differ: "Differ", step: Step, compared: Changes[Version], shown: Changes[Version], query: Query) -> Step:
    """More may be compared than is shown, so that a rename is found from either of its paths."""
    listed = [each for each in differ.changes(compared, query.lines) if each.path in shown or each.source in shown]
    return step._replace(changes=listed, patch=list(differ.patch(shown)) if query.patch else ())


@operation
def show(request: Request, id: str, paths: Sequence[str] = (), patch: bool = False) -> Step:
    from .._timeline.diffing import differ_for

    here = finding.workspace(request)
    picks = [pick for pick in across.select(here, Selection(id)) if pick.steps[0].id == id]
    chain, root = finding.chain_to_read(request, picks[0].workspace if picks else here)
    with chain, differ_for(chain) as differ:
        snapshot, undone = steps.find(chain, id)
        names = [name for name, named in steps.names(chain).items() if named == id]
        step, files = Step(snapshot, [], undone, marks.has(chain.private, "pinned", id), names), snapshot.delta.files
        shown = _within(files, finding.absolute(paths, request.cwd), root)
        return _described(differ, step, files, shown, Query(lines=True, patch=patch))


@operation
def first_of_turn(request: Request, step: Snapshot) -> str:
    """The oldest step that the same prompt led to."""
    first, caller = step, step.caller
    if found := finding.existing_timeline(request):
        with found[1] as chain:
            for each in chain.newest_first():
                if each.by != "agent" or each.caller.session != caller.session:
                    continue
                if each.caller.turn == caller.turn:
                    first = each
                elif each.time < first.time and not (each.overlapped or each.caller.agent):
                    break
    return first.id


def _within(changes: Changes[Version], wanted: Sequence[str], root: str) -> Changes[Version]:
    if not wanted:
        return changes
    return {
        p: pair
        for p, pair in changes.items()
        if any(fspaths.selects(each, fspaths.absolute(p, root)) for each in wanted)
    }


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
def diff(request: Request, selection: Selection, paths: Sequence[str] = (), patch: bool = True) -> Diff:
    """Only those steps' changes. Where others' work lies between them, each run of them has patches of its own."""
    from .._timeline.diffing import comparable, differ_for

    here = finding.workspace(request)
    picks = _with_files(across.select(here, selection), selection.step)
    chain, root = finding.chain_to_read(request, picks[0].workspace if picks else here)
    elsewhere = [f"these changes are in {fspaths.tilde(root)}"] if picks and picks[0].workspace != here else []
    elsewhere += [f"more changed in {fspaths.tilde(w.root)}; see `git guard diff {its[0].id}`" for w, its in picks[1:]]
    with chain, differ_for(chain) as differ:
        chosen = picks[0].steps if picks else _to_compare(request, chain, selection)
        wanted = finding.absolute(paths, request.cwd)
        runs: list[Run] = []
        for step in reversed(chosen):
            for path, pair in _within(step.delta.covered, wanted, root).items():
                _add_to_run(runs, path, pair)
        wholes = [{p: pair for p, pair in run.items() if not same(*pair)} for run in runs]
        left_out = [path for whole in wholes for path in whole.keys() - comparable(whole).keys()]
        left_out += [path for step in chosen for path in step.not_covered if not wanted]
        not_shown = [f"not shown, being too large or not covered: {some(left_out, 10)}"] if left_out else []
        return Diff(
            chosen,
            [change for whole in wholes for change in differ.changes(whole, lines=not patch)],
            [text for whole in wholes for text in differ.patch(whole)] if patch else [],
            elsewhere + not_shown,
        )


def _with_files(picks: list[across.Pick], id: str) -> list[across.Pick]:
    """The one to show comes first. A step that only names other workspaces has nothing to show."""
    shown = [pick for pick in picks if any(step.delta.is_step for step in pick.steps)] or picks
    return sorted(shown, key=lambda pick: pick.steps[0].id != id)


def _to_compare(request: Request, chain: Chain, selection: Selection) -> list[Snapshot]:
    """A name stands for the steps since, and a transaction for the step that it was saved for."""
    text = selection.step
    if named := steps.names(chain).get(text):
        return _since(chain, named)
    if re.fullmatch("[0-9a-f-]{4,}", text):
        found = [each for each in chain.newest_first() if each.by and each.by != "guard" and is_called(each.txid, text)]
        if len({each.txid for each in found}) == 1:
            return found
        catalog, transaction = finding.saved(finding.workspace(request), text)
        with catalog:
            raise GuardError(
                f"{transaction.txid} belongs to no step here",
                f"`git guard show --patch {transaction.txid}` compares it with the present",
            )
    _refuse_path(request, text)
    return steps.select(chain, selection, undone_too=True)


def _since(chain: Chain, id: str) -> list[Snapshot]:
    return [each for each in takewhile(lambda each: each.id != id, chain.newest_first()) if each.by]


def _refuse_path(request: Request, text: str) -> None:
    if text and not is_id(text) and os.path.lexists(os.path.join(request.cwd, text)):
        raise GuardError(
            f"'{one_line(text, 60)}' is a path, and a step must come first",
            f"`git guard timeline -- {shell_word(text)}` lists the steps that changed it",
        )


def require_an_id(request: Request, text: str) -> None:
    """Raise, with the commands that may have been meant, if a saved name or a path was given in place of an id."""
    if finding.is_on_timeline(request, text):
        word = shell_word(text)
        raise GuardError(
            f"'{text}' is a saved name, not a step or a transaction",
            f"`git guard diff {word}` shows what has changed since, and `git guard rewind {word}` takes it all back",
            f"`git guard restore --force {word} PATH` brings back only that",
        )
    if not re.fullmatch("[0-9a-f-]*", text):
        _refuse_path(request, text)


def _add_to_run(runs: list[Run], path: str, pair: tuple[Version | None, Version | None]) -> None:
    """A file's change joins its previous one if it starts where that ended, and otherwise goes in the next run."""
    last = max((number for number, run in enumerate(runs) if path in run), default=None)
    number = 0 if last is None else last + (not same(runs[last][path][1], pair[0]))
    if number == len(runs):
        runs.append({})
    runs[number][path] = runs[number].get(path, pair)[0], pair[1]


@operation
def save(request: Request, name: str | None, force: bool = False, dry_run: bool = False) -> Saved:
    """Take a snapshot now, and name it."""
    if name is not None:
        steps.check_name(name)
    here = finding.workspace(request)
    parts = [] if dry_run else list(neighbours.parts_of(here))
    with finding.timelines(request, [here, *parts], begins=True) as timelines:
        for each in timelines.values():
            _look_until_whole(each)
        own = timelines[here]
        named, newest = steps.names(own.chain), own.ledger.id
        name = name or next(name for name in (f"save-{number}" for number in count(1)) if name not in named)
        if named.get(name, newest) != newest and not force:
            raise GuardError(f"the name '{name}' is taken", "`--force` moves it to the present")
        if dry_run:
            return Saved(name, newest, not_covered(own.ledger))
        steps.write_names(own.chain, {**named, name: newest})
        auditlog.record(own.private, "save", auditlog.origin_of(request), step=newest)
        if here.repo is None and here.root != os.path.realpath(request.cwd):
            request.warn(f"this is a save of all of {fspaths.tilde(here.root)}, the workspace that this folder is in")
        for its in (timelines[part] for part in parts):
            steps.write_names(its.chain, {**steps.names(its.chain), across.name_there(name, here): its.ledger.id})
        return Saved(name, newest, not_covered(own.ledger))


def _look_until_whole(timeline: Timeline) -> None:
    """A server's folder is left out of a snapshot if it changes while it is copied. A quiet moment may follow."""
    for _ in range(_TRIES):
        if "postponed" not in timeline.ledger.gaps.values():
            return
        settle.look(timeline)


@operation
def ids(request: Request, most: int = 200) -> list[str]:
    """The names and the newest steps, for completion. The present is not looked at, and no lock is waited for."""
    if (found := finding.existing_timeline(request)) is None:
        return []
    with found[1] as chain:
        return [*steps.names(chain), *islice((each.id for each in chain.newest_first() if each.by), most)]


@operation
def sessions(request: Request, most: int = 1_000) -> list[str]:
    """Those of the newest snapshots, in the same way."""
    if (found := finding.existing_timeline(request)) is None:
        return []
    with found[1] as chain:
        newest = islice(chain.newest_first(), most)
        return list(dict.fromkeys(each.caller.session for each in newest if each.by == "agent" and each.caller.session))
