"""What a call is known to change, and so how good its claim to each change is."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from .._base import fs, fspaths, volumes
from .._base.text import digest
from .._effects.model import Delete, Destroy, Effect, GitUse, Hazard, Opaque, Rest, Watch, Write
from .._store import configkeys
from .._store.loss import Discard
from .._store.snapshots import Snapshot
from .._timeline import dating
from .._timeline.splitting import GIT, INNER, parts_of
from .._workspace import Workspace, artifacts, gitstatus, lockfiles

# How good a claim is: the call cannot have made the change, may have, was given that file, or is known to make it.
NONE, POSSIBLE, GIVEN, KNOWN = range(4)

_MAX_PATHS, _MAX_LINKED = 5_000, 100


class Footprint(NamedTuple):
    """All paths are absolute."""

    paths: tuple[str, ...] = ()
    trees: tuple[str, ...] = ()  # with all below them
    given: tuple[str, ...] = ()  # digests of the paths that an unknown program's arguments, passwords too, may name
    inodes: tuple[int, ...] = ()  # of the files that it writes, and that have other names too
    git: GitUse = ""
    rest: Rest = "anything"
    not_before: int = 0  # the host says that it had not begun by then, in milliseconds
    not_after: int = 0  # it had ended by then, if its snapshot was left to the background
    config: tuple[str, ...] = ()  # the keys that git sets, or how they begin


def of(effects: Sequence[Effect]) -> Footprint:
    paths, trees, given, config = list[str](), list[str](), list[str](), list[str]()
    rests, git = set[Rest](), set[GitUse]()
    for effect in effects:
        if isinstance(effect, Destroy) and effect.guess:
            given.append(effect.path)
            rests.add("anything" if effect.recursive or isinstance(effect, Delete) else "nothing")
        elif isinstance(effect, Destroy) or (isinstance(effect, Watch) and effect.targeted):
            (trees if effect.recursive else paths).append(effect.path)
        elif isinstance(effect, Write) and effect.moved_from:
            trees += effect.moved_from, effect.path
        elif isinstance(effect, Write):
            paths.append(effect.path)
        elif isinstance(effect, Discard):
            paths += (fspaths.absolute(name, effect.repo.root) for name in effect.files)
        elif isinstance(effect, Hazard):
            rests.add("anything")
        elif isinstance(effect, Opaque):
            trees += effect.trees
            given += effect.named
            config += effect.config
            rests.add(effect.rest)
            git.add(effect.git)
    if max(len(paths), len(trees)) > _MAX_PATHS:
        rests.add("anything")
    return Footprint(
        paths=_some(paths),
        trees=_some(trees),
        given=_some(list(map(digest, given))),
        inodes=_linked([*paths, *trees]),
        git="checkout" if "checkout" in git else "state" if "state" in git else "",
        rest="anything" if "anything" in rests else "products" if "products" in rests else "nothing",
        config=_some(config),
    )


def _some(paths: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(paths))[:_MAX_PATHS]


def _linked(paths: list[str]) -> tuple[int, ...]:
    inodes = []
    for path in paths[:_MAX_LINKED]:
        with suppress(OSError, ValueError):
            if (info := fs.lstat(path)).st_nlink > 1 and not os.path.isdir(path):
                inodes.append(info.st_ino)
    return tuple(inodes)


def claims(footprint: Footprint, step: Snapshot, workspace: Workspace, began: int) -> dict[str, int]:
    """For each part of a step that came while the call was open. It was first seen at the time `began`."""
    names, to_path = parts_of(step), _claim_to_path(footprint, workspace.root)
    found = {name: to_path(name) for name in names if name not in (GIT, INNER)}
    indexed = step.delta.indexed if footprint.git == "checkout" else {}
    checked_out = volumes.Names(workspace.root, (*indexed, *fspaths.all_parents(indexed)))
    for path, (old, new) in step.delta.files.items():
        is_linked = any(side and side.links[:1] and side.links[0] in footprint.inodes for side in (old, new))
        if is_linked or path in checked_out:
            found[path] = KNOWN
    if footprint.rest == "products":
        found |= dict.fromkeys(_edited_sources(step, [name for name in found if found[name] < GIVEN], workspace), NONE)
    if GIT in names:
        found[GIT] = _claim_to_git(footprint, step, workspace.root)
    for key in step.delta.config:
        found[dating.of_key(key)] = _claim_to_key(footprint, key, workspace)
    if INNER in names:
        found[INNER] = max(POSSIBLE if footprint.git else NONE, *map(to_path, step.delta.inner))
    return found | dict.fromkeys(out_of_its_time(step, footprint, began) & found.keys(), NONE)


def _claim_to_git(footprint: Footprint, step: Snapshot, root: str) -> int:
    """Tests and builds make no commits."""
    git_dir = os.path.join(root, ".git")
    is_by_hand = any(fspaths.within(path, git_dir) for path in (*footprint.paths, *footprint.trees))
    if footprint.git or is_by_hand or any(fspaths.within(git_dir, tree) for tree in footprint.trees):
        return KNOWN
    may_change_it = footprint.rest == "anything" or (footprint.rest == "products" and step.removes_repository)
    return POSSIBLE if may_change_it else NONE


def sets_key(footprint: Footprint, key: str) -> bool:
    lowered = key.lower()
    return any(lowered.startswith(each) if each[-1:] in ("", ".") else lowered == each for each in footprint.config)


def _claim_to_key(footprint: Footprint, key: str, workspace: Workspace) -> int:
    """To a test or a build, the config is like any other file that was there before."""
    if sets_key(footprint, key):
        return KNOWN
    path = configkeys.path_of(workspace.repo) if workspace.repo else os.path.join(workspace.root, ".git", "config")
    for name in {path, fspaths.real(path)}:
        if name in footprint.paths or any(fspaths.within(name, tree) for tree in footprint.trees):
            return KNOWN
        if digest(name) in footprint.given:
            return GIVEN
    return POSSIBLE if footprint.rest == "anything" else NONE


def _claim_to_path(footprint: Footprint, root: str) -> Callable[[str], int]:
    def names(paths: Sequence[str]) -> volumes.Names:
        return volumes.Names(root, (fspaths.relative(path, root) for path in paths))

    paths, trees, given = names(footprint.paths), names(footprint.trees), set(footprint.given)
    takes_all = any(fspaths.within(root, tree) for tree in footprint.trees)
    on_the_way = volumes.Names(root, fspaths.all_parents((*paths, *trees)))  # they may be made or removed for it

    def claim(name: str) -> int:
        path = name.removesuffix("*").removesuffix("/") if name not in paths else name
        if takes_all or path in paths or path in trees or path in on_the_way:
            return KNOWN
        if footprint.trees and any(folder in trees for folder in fspaths.parents(path)):
            return KNOWN
        if given and digest(fspaths.absolute(path, root)) in given:
            return GIVEN
        return NONE if footprint.rest == "nothing" else POSSIBLE

    return claim


def _edited_sources(step: Snapshot, names: list[str], workspace: Workspace) -> list[str]:
    """Those that were there already, still are, and are neither ignored nor lockfiles."""
    pairs = ((name, *step.delta.files[name]) for name in names if name in step.delta.files)
    edited = [name for name, old, new in pairs if old and new and not lockfiles.is_lockfile(name)]
    if not edited:
        return []
    if workspace.repo:
        ignored = gitstatus.ignored(workspace.repo, edited)
        ignored -= gitstatus.index_entries(workspace.repo, sorted(ignored)).keys() if ignored else set()
        return [name for name in edited if name not in ignored]
    root, extra = workspace.root, workspace.settings.regenerable
    return [
        name
        for name in edited
        if not any(artifacts.is_artifact(root, each, each != name, extra) for each in (name, *fspaths.parents(name)))
    ]


def out_of_its_time(step: Snapshot, footprint: Footprint, began: int) -> set[str]:
    """The parts that changed while the call was waiting for approval, or after its end.

    Even `git status` gives the index a new time.
    """
    if footprint.not_before <= began and not footprint.not_after:
        return set()
    dates = {name: dating.date_of(step, name) for name in parts_of(step)}
    if git := [name for name in dating.git_names(step) if name != dating.INDEX] or dating.git_names(step):
        dates[GIT] = max(dating.date_of(step, name) for name in git)
    end = footprint.not_after or float("inf")
    return {name for name, date in dates.items() if began <= date < footprint.not_before or date > end}
