"""History follows a repository that has been renamed or moved. Its private store is named after its place."""

import os
from collections.abc import Callable
from contextlib import suppress

from .. import _workspace
from .._base import fs, fspaths
from .._following import calls
from .._git import Repo
from .._store import locks, places
from .._store.chain import every_chain
from .._store.objects import alternates, write_alternates
from .._timeline import folders
from .._workspace import Ahead, Workspace

Translate = Callable[[str], str]


def find(folder: str, ahead: Ahead = lambda _: None) -> Workspace:
    """The workspace around a folder, with its private store where that is looked for."""
    workspace = folders.widened(_workspace.find(folder, ahead))
    if workspace.repo and (tie := places.tie_of(workspace.repo.common_dir)).common_dir != workspace.repo.common_dir:
        moved = workspace if tie.token else _predecessor(workspace)
        everyones = Repo("", fspaths.state_dir(), fspaths.state_dir(), "")
        if moved and moved.repo:
            with suppress(OSError), locks.held(everyones, "moving"):  # a sandbox may not let us write
                _follow(moved, moved.repo)
    return workspace


def _predecessor(workspace: Workspace) -> Workspace | None:
    """The repository that was in this new one's place, if it has only been renamed."""
    token, above = places.tie_of(places.private_path(workspace)).token, os.path.dirname(places.main_folder(workspace))
    for folder in (os.path.join(above, name) for name in (fs.listing(above) if token else ())):
        if places.tie_of(os.path.join(folder, ".git")).token == token:
            return _workspace.find(folder)
    return None


def _follow(workspace: Workspace, repo: Repo) -> None:
    tie, path = places.tie_of(repo.common_dir), places.private_path(workspace)
    if tie.common_dir in ("", repo.common_dir) or places.tie_of(path).token == tie.token:
        return
    ours = (store for store in places.every_store() if places.tie_of(store.git_dir).token == tie.token)
    old, new = next(ours, None) or places.named(tie.store), Repo("", path, path, repo.object_format)
    is_copy = places.tie_of(tie.common_dir).token == tie.token and os.path.realpath(tie.common_dir) != repo.common_dir
    if is_copy or old is None or old == new or old.object_format != new.object_format:
        fs.remove(places.tie_path(repo.common_dir))
        return
    was, now = places.folder_of(old), places.main_folder(workspace)

    def translate(place: str) -> str:
        if fspaths.within(place, old.git_dir):
            return fspaths.moved(place, old.git_dir, path)
        if fspaths.within(place, tie.common_dir):
            return fspaths.moved(place, tie.common_dir, repo.common_dir)
        return fspaths.moved(place, was, now)

    with locks.held(old, "collect"):
        _set_aside(new)
        # The git directory may have left its folder behind, or a new project may have used the store.
        if places.inode_above(tie.common_dir) == tie.inode or places.tie_of(old.git_dir).token != tie.token:
            _copy(old, new)
        else:
            os.rename(old.git_dir, path)
            _move_calls(old, translate)
        _repoint(new, translate)
        fs.remove(places.own(new, "last-seen"))
        places.tie(repo, new, tie.token)


def _set_aside(store: Repo) -> None:
    """That of an earlier project in this place stays in `log --all` until it is collected."""
    if os.path.isdir(store.git_dir):
        label, _, ending = store.git_dir.rsplit("-", 2)
        aside, folder = f"{label}-{os.urandom(8).hex()}-{ending}", places.folder_of(store)
        os.rename(store.git_dir, aside)

        def translate(place: str) -> str:
            return fspaths.moved(fspaths.moved(place, store.git_dir, aside), folder, f"{folder} (replaced)")

        _repoint(store._replace(git_dir=aside, common_dir=aside), translate)


def _copy(old: Repo, new: Repo) -> None:
    import shutil

    def copy(source: str, target: str) -> None:
        with suppress(OSError):
            if source.endswith((".pack", ".idx")):  # these never change
                os.link(source, target)
                return
        shutil.copy2(source, target)

    draft = f"{new.git_dir}.{os.urandom(4).hex()}.tmp"
    try:
        shutil.copytree(old.git_dir, draft, copy_function=copy, ignore=shutil.ignore_patterns("tmp", "*.tmp"))
        os.rename(draft, new.git_dir)
    finally:
        fs.remove_tree(draft)


def _repoint(private: Repo, translate: Translate) -> None:
    for store in (*(chain.store for chain in every_chain(private)), private):
        if store != private:
            write_alternates(store, list(map(translate, alternates(store))))
        places.describe(store.git_dir, translate(places.folder_of(store)))


def _move_calls(old: Repo, translate: Translate) -> None:
    for call in calls.every(old):
        repo = call.workspace.repo and _moved(translate, call.workspace.repo)
        workspace = call.workspace._replace(root=translate(call.root), repo=repo)
        calls.write(call._replace(workspace=workspace, private=_moved(translate, old)))


def _moved(translate: Translate, repo: Repo) -> Repo:
    return Repo(repo.root and translate(repo.root), translate(repo.git_dir), translate(repo.common_dir), *repo[3:])
