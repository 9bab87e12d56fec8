"""What some steps have changed, taken together: `diff`."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from .._base import fspaths
from .._base.errors import GuardError
from .._base.request import Request
from .._base.text import one_line, some
from .._reach import worktrees
from .._reach.choosing import Chosen, Pick, Selection
from .._store import configkeys
from .._store.catalog import is_called
from .._store.chain import Chain
from .._store.configkeys import Values
from .._store.snapshots import Changes, Snapshot, composed, is_id, left_uncovered, net_config
from .._store.versions import Version, same
from .._timeline import steps
from .._timeline.bridging import bridged
from .._workspace import Workspace
from . import finding, operation
from .screening import Patch, Screen

if TYPE_CHECKING:
    from .._timeline.diffing import Differ, PathChange

Run = dict[str, tuple[Version | None, Version | None]]


class Diff(NamedTuple):
    steps: list[Snapshot]
    changes: "list[PathChange]"
    patch: list[Patch]
    warnings: list[str]
    config: Changes[Values]


class Found(NamedTuple):
    """Steps to read, and the timeline that has them."""

    chain: Chain
    root: str
    chosen: Chosen  # what is in this timeline comes first


@operation
def diff(
    request: Request, selection: Selection, paths: Sequence[str] = (), patch: bool = True, reveal: bool = False
) -> Diff:
    """Only those steps' changes. Where others' work lies between them, each run of them has patches of its own."""
    from .._timeline.diffing import comparable, differ_for

    here, wanted = finding.workspace(request), wanted_paths(paths, request.cwd)
    if all(map(is_id, selection.ids)):
        chain, root, chosen = steps_to_read(request, here, selection)
        runs, config = runs_of(chosen.picks[0].steps, wanted, root), net_config(chosen.picks[0].steps)
    else:
        chain, root = finding.chain_to_read(request, here)
        with chain:
            found, runs, config = _of_names_or_transactions(request, chain, selection, wanted, root)
        chosen = Chosen([Pick(here, found)])
    (there, its), *others = chosen.picks
    notes = [f"these changes are in {fspaths.tilde(root)}"] if there != here else []
    notes += (f"more changed in {fspaths.tilde(w.root)}; see `git guard diff {more[0].id}`" for w, more in others)
    left_out = [path for run in runs for path in run.keys() - comparable(run).keys()]
    if not wanted:
        left_out += left_uncovered(reversed(bridged(its, its)))
    if left_out:
        notes.append(f"not shown, being too large or not covered: {some(left_out, 10)}")
    with chain, differ_for(chain) as differ:
        changes = [change for run in runs for change in differ.changes(run, lines=not patch)]
        patches = Screen(root, there.settings.private, reveal).patches(differ, runs, its) if patch else []
    return Diff(its, changes, patches, notes, config if not wanted or names_config(wanted, root) else {})


def steps_to_read(request: Request, here: Workspace, selection: Selection) -> Found:
    """They may be undone, or in another worktree. A step that only names other workspaces has nothing to show."""
    try:
        chosen = finding.chosen(request, here, selection, undone_too=True)
    except GuardError:
        if len(selection.ids) != 1 or not (elsewhere := worktrees.having(here, selection.ids[0])):
            raise
        there, chain = elsewhere
        with chain:
            found = steps.called(chain, selection.ids[0])
        prompts = [found[0].caller] if found[0].id != selection.ids[0] else []
        return Found(chain, there.root, Chosen([Pick(there, found)], prompts))
    shown = [pick for pick in chosen.picks if any(step.delta.is_step for step in pick.steps)] or chosen.picks
    shown.sort(key=lambda pick: not any(step.id in selection.ids for step in pick.steps))
    return Found(*finding.chain_to_read(request, shown[0].workspace), chosen._replace(picks=shown))


def wanted_paths(paths: Sequence[str], cwd: str) -> list[str]:
    return fspaths.literal_first(finding.absolute(paths, cwd), ())


def names_config(wanted: Sequence[str], root: str) -> bool:
    return fspaths.absolute(configkeys.FILE, root) in wanted


def within(changes: Changes[Version], wanted: Sequence[str], root: str) -> Changes[Version]:
    if not wanted:
        return changes
    return {
        name: pair
        for name, pair in changes.items()
        if any(fspaths.selects(each, fspaths.absolute(name, root)) for each in wanted)
    }


def runs_of(newest_first: Sequence[Snapshot], wanted: Sequence[str] = (), root: str = "") -> list[Run]:
    """A file's change joins its previous one if it starts where that ended, and otherwise goes in the next run."""
    runs: list[Run] = []
    for step in reversed(bridged(newest_first, newest_first)):
        for path, pair in within(step.delta.covered, wanted, root).items():
            last = max((number for number, run in enumerate(runs) if path in run), default=None)
            number = 0 if last is None else last + (not same(runs[last][path][1], pair[0]))
            if number == len(runs):
                runs.append({})
            runs[number][path] = runs[number].get(path, pair)[0], pair[1]
    return [{path: pair for path, pair in run.items() if not same(*pair)} for run in runs]


def counted(differ: "Differ", runs: Iterable[Run]) -> "list[PathChange]":
    """One change for each path, with the lines of all its runs."""
    found: dict[str, PathChange] = {}
    for change in (change for run in runs for change in differ.changes(run, lines=True)):
        first = found.setdefault(change.path, change._replace(added=0, removed=0))
        found[change.path] = first._replace(added=first.added + change.added, removed=first.removed + change.removed)
    return sorted(found.values())


def _of_names_or_transactions(
    request: Request, chain: Chain, selection: Selection, wanted: Sequence[str], root: str
) -> tuple[list[Snapshot], list[Run], Changes[Values]]:
    """A name stands for the steps since, two for those in between, and a transaction for the step of its call."""
    named, texts = steps.names(chain), selection.ids
    if len(texts) <= 2 and all(text in named for text in texts) and not selection.turn:
        older, newer = (_since(chain, named[text]) for text in (texts[0], texts[-1]))
        older, newer = (older, newer) if len(texts) == 2 else (older, [])
        between = older[len(newer) :] or newer[len(older) :]
        whole = within(composed(step.delta.covered for step in reversed(between)), wanted, root)
        config = net_config(between)
        if len(older) < len(newer):
            whole = {path: (new, old) for path, (old, new) in whole.items()}
            config = {key: (new, old) for key, (old, new) in config.items()}
        return between, [{path: pair for path, pair in whole.items() if not same(*pair)}], config
    if name := next((text for text in texts if text in named), None):
        raise GuardError(f"the saved name '{name}' can only be compared with one other name, or with the present")
    ids = {step.id for text in texts for step in _steps_of(request, chain, text)}
    found = [step for step in chain.newest_first() if step.id in ids]
    return found, runs_of(found, wanted, root), net_config(found)


def _since(chain: Chain, id: str) -> list[Snapshot]:
    return [each for each in takewhile(lambda each: each.id != id, chain.newest_first()) if each.by]


def _steps_of(request: Request, chain: Chain, text: str) -> list[Snapshot]:
    if is_id(text):
        return steps.called(chain, text)
    if not re.fullmatch("[0-9a-f-]{4,}", text):
        finding.refuse_a_path(request, text)
        names = steps.hint_at(steps.names(chain))
        raise GuardError(f"unknown step, prompt or name '{one_line(text, 60)}'", *names, steps.LISTS)
    found = [each for each in chain.newest_first() if each.by and each.by != "guard" and is_called(each.txid, text)]
    if len({each.txid for each in found}) == 1:
        return found
    catalog, transaction = finding.saved(finding.workspace(request), text)
    with catalog:
        raise GuardError(
            f"{transaction.txid} belongs to no step here",
            f"`git guard show --patch {transaction.txid}` compares it with the present",
        )
