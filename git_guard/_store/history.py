"""Copying the user's commits to a private store, which is shallow where they meet a remote's."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from .. import _git
from .._base.errors import GuardError
from .._git import Repo
from . import usage
from .manifest import GitState
from .objects import LIST_OBJECTS, Reader, add_shallow, copied, missing_from, shallow, to_be_copied
from .pack import Pack


@contextmanager
def lent(source: Repo, private: Repo, tips: Collection[str], pushed: Collection[str]) -> Iterator[None]:
    """Give the store what it lacks of the `tips`, and keep that from collection while the caller writes its ref.

    `pushed` are the commits that the remotes' branches name. The caller holds the store's lock `history`.
    """
    objects, ends = _unpushed(source, tips, pushed)
    edge = missing_from(private, ends)
    if edge:
        objects += _git.lines(source, *LIST_OBJECTS, "--no-walk", stdin=edge)
        edge = _git.lines(source, "rev-list", "--no-walk", "--stdin", stdin=edge)
    if missing_from(private, [line[1:] for line in objects if line.startswith("?")]):
        raise GuardError("these commits belong in the private store, and this partial clone lacks their files")
    absent = to_be_copied(private, objects)
    add_shallow(private, sorted(absent.intersection((*edge, *shallow(source)))))
    with copied(source, private, [line for line in objects if line.partition(" ")[0] in absent]) as pack:
        usage.add_pack(private, private, pack)
        yield


def _unpushed(source: Repo, tips: Collection[str], pushed: Collection[str]) -> tuple[list[str], set[str]]:
    """The objects that no remote has, as `LIST_OBJECTS` gives them, and the pushed commits at which they end."""
    tips = set(tips).difference(missing_from(source, tips))
    span = [*tips, *(f"^{oid}" for oid in pushed)]
    commits = _git.lines(source, "rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=span)
    objects = _git.lines(source, *LIST_OBJECTS, stdin=span)
    boundary = {line[1:] for line in commits if line.startswith("-")}
    return objects, boundary | tips.difference(line.partition(" ")[0] for line in objects)


def fitted(git: GitState, source: Repo, repo: Repo, pack: Pack) -> GitState:
    """A partial clone may lack files of the state's commits, and then no store can have those as commits.

    What no remote has of them is then held as one blob, which is a pack. `source` sees the objects of `repo`.
    """
    if not repo.is_partial:
        return git
    objects, edge = _unpushed(source, git.tips, pushed_in(repo))
    below = _git.lines(source, *LIST_OBJECTS, "--no-walk", stdin=edge) if edge else []
    if not (git.packs or any(line.startswith("?") for line in (*objects, *below))):
        return git
    listing = os.fsencode("".join(f"{line}\n" for line in objects if not line.startswith("?")))
    packed = pack.add("blob", _git.git(source, "pack-objects", "-q", "--stdout", stdin=listing))
    return git._replace(packs=tuple(dict.fromkeys((*git.packs, packed))))


def unpack(packs: Iterable[str], reader: Reader, target: Repo) -> None:
    """Give a repository the objects of a state's `packs`."""
    for oid in packs:
        _git.git(target, "index-pack", "--stdin", stdin=reader.read(oid))


def pushed_in(repo: Repo | None) -> list[str]:
    return list(_git.refs(repo, "refs/remotes").values()) if repo else []
