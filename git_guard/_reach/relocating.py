"""Giving a private store the name of another folder, and bringing the paths in it up to date."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import count

from .. import _git
from .._base import fs, fspaths
from .._following import calls
from .._git import Repo
from .._store import identity, layout, locks, marks, places
from .._store.chain import Chain, every_chain
from .._store.objects import alternates, update_refs, write_alternates

Translate = Callable[[str], str]


def alone() -> AbstractContextManager[bool]:
    """Held by whoever moves a store."""
    return locks.held(places.everyones(), "moving")


def move(old: Repo, folder: str) -> Repo:
    """The store becomes that of a folder which has none."""
    new, translate = _destination(old, folder)
    with locks.held(old, "collect"):
        os.rename(old.git_dir, new.git_dir)
        repoint(new, translate)
        move_calls(old, new, translate)
        if known := identity.noted(new.git_dir):
            identity.note(new.git_dir, identity.Note(known.identity))
    return new


def split(old: Repo, folder: str, until: float) -> Repo:
    """A folder which has no store gets a copy of this one, without what was recorded after that time."""
    new, translate = _destination(old, folder)
    with locks.held(old, "collect"):
        copy(old, new)
    identity.forget(new.git_dir)
    repoint(new, translate)
    with Chain(new, "") as chain:
        if last := next((each for each in chain.newest_first() if each.time <= until * 1000), None):
            chain.move(last.commit)
        else:
            fs.remove_tree(chain.store.git_dir)
    first_later = layout.TRANSACTIONS + marks.id_at(until)
    update_refs(new, *(f"delete {ref}" for ref in _git.refs(new, layout.TRANSACTIONS) if ref > first_later))
    return new


def _destination(old: Repo, folder: str) -> tuple[Repo, Translate]:
    was, new = places.folder_of(old), places.store_for(folder, old.object_format)

    def translate(place: str) -> str:
        if fspaths.within(place, old.git_dir):
            return fspaths.moved(place, old.git_dir, new.git_dir)
        return fspaths.moved(place, was, folder)

    return new, translate


def set_aside(store: Repo) -> None:
    """That of an earlier project in this place stays in `log --all`, and what it restores goes beside the new one."""
    if os.path.isdir(store.git_dir):
        was = places.folder_of(store)
        names = (f"{was} (replaced {number})" if number > 1 else f"{was} (replaced)" for number in count(1))
        move(store, next(name for name in names if not (os.path.lexists(name) or places.stores_at(name))))


def copy(old: Repo, new: Repo) -> None:
    import shutil

    def link_or_copy(source: str, target: str) -> None:
        with suppress(OSError):
            if source.endswith((".pack", ".idx")):  # these never change
                os.link(source, target)
                return
        shutil.copy2(source, target)

    draft = f"{new.git_dir}.{os.urandom(4).hex()}.tmp"
    try:
        shutil.copytree(old.git_dir, draft, copy_function=link_or_copy, ignore=shutil.ignore_patterns("tmp", "*.tmp"))
        os.rename(draft, new.git_dir)
    finally:
        fs.remove_tree(draft)


def repoint(private: Repo, translate: Translate) -> None:
    for store in (*(chain.store for chain in every_chain(private)), private):
        if store != private:
            write_alternates(store, list(map(translate, alternates(store))))
        places.describe(store.git_dir, translate(places.folder_of(store)))


def move_calls(old: Repo, new: Repo, translate: Translate) -> None:
    for call in calls.every(old):
        repo = call.workspace.repo and _moved(translate, call.workspace.repo)
        workspace = call.workspace._replace(root=translate(call.root), repo=repo)
        calls.write(call._replace(workspace=workspace, private=new))


def _moved(translate: Translate, repo: Repo) -> Repo:
    return Repo(repo.root and translate(repo.root), translate(repo.git_dir), translate(repo.common_dir), *repo[3:])
