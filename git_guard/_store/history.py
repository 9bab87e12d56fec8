"""Copying the user's commits to a private store, which is shallow where they meet a remote's."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .. import _git
from .._base.errors import GuardError
from .._git import Repo
from . import usage
from .objects import LIST_OBJECTS, add_shallow, copied, missing_from, shallow, to_be_copied


@contextmanager
def lent(source: Repo, private: Repo, tips: Collection[str], pushed: Collection[str]) -> Iterator[None]:
    """Give the store what it lacks of the `tips`, and keep that from collection while the caller writes its ref.

    `pushed` are the commits that the remotes' branches name. The caller holds the store's lock `history`.
    """
    tips = set(tips).difference(missing_from(source, tips))
    span = [*tips, *(f"^{oid}" for oid in pushed)]
    commits = _git.lines(source, "rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=span)
    objects = _git.lines(source, *LIST_OBJECTS, stdin=span)
    boundary = {line[1:] for line in commits if line.startswith("-")}
    edge = missing_from(private, boundary | tips.difference(line.partition(" ")[0] for line in objects))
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


def pushed_in(repo: Repo | None) -> list[str]:
    return list(_git.refs(repo, "refs/remotes").values()) if repo else []
