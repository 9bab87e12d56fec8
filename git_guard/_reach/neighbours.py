"""The other workspaces that matter from here: those that calls reached, and those above or below a plain folder."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from .. import _git, _workspace
from .._base import fs, fspaths
from .._base.errors import GuardError
from .._base.request import Caller
from .._git import Repo
from .._store import places
from .._timeline import folders
from .._workspace import Workspace
from . import moving, plain

_MOST, _MAX_VISITS = 20, 200


def introduce(private: Repo, own: str, other: str) -> None:
    """Note that a call has joined the workspace `own` with another."""
    path = places.own(private, "reached")
    known = fs.read_json(path)
    if time.time() - known.get(own, {}).get(other, 0) > 3600:
        newest = sorted({**known.get(own, {}), other: time.time()}.items(), key=lambda item: item[1])[-_MOST:]
        fs.write_json(path, {**known, own: dict(newest)})


def note_visit(here: Workspace, private: Repo, started: str, session: str) -> None:
    """An agent that was started in another workspace has moved to this one. Worktrees keep their histories apart."""
    path = places.own(private, "visits")
    if session and session not in (visits := fs.read_json(path)):
        origin = moving.find(started)
        is_other = not (origin.fault or (origin.repo and here.repo and origin.repo.common_dir == here.repo.common_dir))
        if is_other:
            introduce(places.private_store(origin), origin.root, here.root)
            introduce(private, here.root, origin.root)
        fs.write_json(path, dict([*visits.items(), (session, origin.root if is_other else "")][-_MAX_VISITS:]))


def of(here: Workspace) -> Iterator[Workspace]:
    """One that git refuses to open is left out."""
    known = (fs.read_json(places.own(private, "reached")) for private in places.private_stores(here))
    roots = [root for each in known for root in each.get(here.root, ())]
    if _spans(here):
        below = (store for store in places.every_store() if fspaths.within(places.folder_of(store), here.root))
        roots += map(places.folder_of, sorted(below, key=_idle_for)[:_MOST])
    above = folders.known_around(Workspace(os.path.dirname(here.root), None, here.settings))
    if above and _git.nearest(above) is None:
        roots.append(above)
    for root in sorted(set(roots) - {here.root}):
        with suppress(GuardError):
            if not (there := at(root)).fault and os.path.isdir(places.private_path(there)):
                yield there


def included(here: Workspace, gone_too: bool = False) -> Iterator[Workspace]:
    """The folders of `guard.include` outside this workspace. One in another repository stands for all of that."""
    for folder in (each for each in here.included if os.path.isdir(each) or (gone_too and not os.path.lexists(each))):
        if fspaths.within(folder, here.root) and not folders.why_no_timeline(here):
            continue
        plain.follow(folder)
        top = _git.nearest(folder)
        there = moving.find(top) if top and not fspaths.too_wide(top) else _workspace.plain(folder)
        if not (there.fault or folders.why_no_timeline(there)):
            yield there


def parts_of(here: Workspace, gone_too: bool = False) -> list[Workspace]:
    """Those that a `save` and a `rewind` take along: included folders, and the repositories in a plain folder."""
    inner = [each for each in of(here) if each.repo and fspaths.within(each.root, here.root)] if _spans(here) else []
    return [*(e for e in inner if e.settings.takes_snapshots), *(e for e in included(here, gone_too) if e.repo is None)]


def at(root: str) -> Workspace:
    """The workspace that has its top here, or had."""
    plain.follow(root)
    return _workspace.find(root) if _git.nearest(root) == root else _workspace.plain(root)


def _idle_for(private: Repo) -> float:
    return min(fs.age(places.own(private, "usage")), fs.age(places.own(private, "last-id")))


def _spans(here: Workspace) -> bool:
    return here.repo is None and not fspaths.too_wide(here.root)


def concerning(here: Workspace, there: Workspace) -> Callable[[Caller, Iterable[str]], bool]:
    """The test of a call that is recorded `there`: was it made from here, or is any of the paths it changed here?"""
    visits = [fs.read_json(places.own(private, "visits")) for private in places.private_stores(there)]
    is_below, is_above = _spans(here) and fspaths.within(there.root, here.root), fspaths.within(here.root, there.root)

    def concerns(call: Caller, paths: Iterable[str]) -> bool:
        if is_below or any(each.get(call.session) == here.root for each in visits):
            return True
        touched = (fspaths.untilde(call.directory), *(fspaths.absolute(path, there.root) for path in paths))
        return any(fspaths.within(p, here.root) and (is_above or not fspaths.within(p, there.root)) for p in touched)

    return concerns
