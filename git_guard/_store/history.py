"""Copying the user's commits to a private store, which is shallow where they meet a remote's."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from .. import _git
from .._base.errors import GuardError
from .._git import Repo
from . import usage
from .manifest import GitState
from .objects import LIST_OBJECTS, Reader, add_shallow, copied, missing_from, remove_shallow, shallow, to_be_copied
from .pack import Pack

# All the history of a repository up to this size is copied at little cost.
_SMALL = 16 << 20
# A pack is held in memory.
_LARGEST_PACK = 64 << 20


@contextmanager
def lent(source: Repo, private: Repo, tips: Collection[str], pushed: Collection[str]) -> Iterator[None]:
    """Give the store what it lacks of the `tips`, and keep that from collection while the caller writes its ref.

    `pushed` are the commits that the remotes' branches name. The caller holds the store's lock `history`.
    """
    objects, ends = _unpushed(source, tips, pushed)
    with_parents = set(objects).difference(shallow(source))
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
        remove_shallow(private, with_parents)  # they counted as pushed when they were first copied
        yield


def _unpushed(source: Repo, tips: Collection[str], pushed: Collection[str]) -> tuple[list[str], set[str]]:
    """The objects that no remote has, as `LIST_OBJECTS` gives them, and the pushed commits at which they end."""
    tips = set(tips).difference(missing_from(source, tips))
    objects = _git.lines(source, *LIST_OBJECTS, stdin=_span(tips, pushed))
    return objects, built_on(source, tips, pushed).difference(line.partition(" ")[0] for line in objects)


def _span(tips: Iterable[str], known: Iterable[str]) -> list[str]:
    return [*tips, *(f"^{oid}" for oid in known)]


def fitted(git: GitState, source: Repo, repo: Repo, private: Repo, live: Collection[str], pack: Pack) -> GitState:
    """A store can have commits only with all their files, which may be far too much, or not here in a partial clone.

    What the `live` commits do not reach is then held as one blob, which is a pack. `source` sees the objects of `repo`.
    """
    objects, edge = _unpushed(source, git.tips, pushed_in(repo, live) if repo.is_partial else live)
    if repo.is_partial:
        below = _git.lines(source, *LIST_OBJECTS, "--no-walk", stdin=edge) if edge else []
        fits = not any(line.startswith("?") for line in (*objects, *below))
    else:
        fits = not missing_from(private, edge) or _size(repo) <= _SMALL or _is_much(source, git.tips, live)
    if fits and not git.packs:
        return git
    listing = os.fsencode("".join(f"{line}\n" for line in objects if not line.startswith("?")))
    packed = pack.add("blob", _git.git(source, "pack-objects", "-q", "--stdout", stdin=listing))
    return git._replace(packs=tuple(dict.fromkeys((*git.packs, packed))))


def _size(repo: Repo) -> int:
    counts = dict(line.split(": ", 1) for line in _git.lines(repo, "count-objects", "-v"))
    return (int(counts["size"]) + int(counts["size-pack"])) << 10


def _is_much(source: Repo, tips: Collection[str], live: Collection[str]) -> bool:
    query = ("rev-list", "--objects", "--disk-usage", "--ignore-missing", "--stdin")
    return int(_git.lines(source, *query, stdin=_span(tips, live))[0]) > _LARGEST_PACK


def anchors(git: GitState, source: Repo, repo: Repo, live: Collection[str]) -> tuple[str, ...]:
    """The user's own commits that a private state builds on, and that the repository must therefore keep.

    The branch that has them now may be deleted, as one is after its merge. A main branch is not.
    """
    if not (bases := built_on(source, git.tips, live)):
        return ()
    refs = _git.refs(repo, "refs/heads", "refs/remotes")
    lasting = (oid for name, oid in refs.items() if _is_main(name) and oid in live)
    passing = _git.lines(source, "rev-list", "--ignore-missing", "--stdin", stdin=_span(bases, lasting))
    return tuple(sorted(bases.intersection(passing)))


def _is_main(ref: str) -> bool:
    return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1] in ("HEAD", "main", "master")


def built_on(source: Repo, tips: Collection[str], live: Collection[str]) -> set[str]:
    """The newest commits that both the tips and the live ones reach."""
    commits = _git.lines(source, "rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=_span(tips, live))
    return {line[1:] for line in commits if line.startswith("-")} | set(tips).difference(commits)


def unpack(packs: Iterable[str], reader: Reader, target: Repo) -> None:
    """Give a repository the objects of a state's `packs`."""
    for oid in packs:
        _git.git(target, "index-pack", "--stdin", stdin=reader.read(oid))


def pushed_in(repo: Repo | None, live: Collection[str] | None = None) -> list[str]:
    """With `live`, apart from the branches that are about to go."""
    tips = _git.refs(repo, "refs/remotes").values() if repo else ()
    return [oid for oid in tips if live is None or oid in live]
