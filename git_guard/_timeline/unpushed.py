"""Copies of the commits that no remote has, kept in the private store in case `.git` is destroyed.

The store is shallow where that history meets a remote's, so it never holds the whole of a large project.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from .. import _git
from .._base import deadline, fspaths
from .._base.errors import Damaged, OverBudget
from .._base.text import size
from .._git import GitError, Repo
from .._store import lfs, locks, usage
from .._store.layout import HISTORY
from .._store.objects import LIST_OBJECTS, Reader, add_shallow, copied, missing_from, shallow, to_be_copied, update_refs
from .._store.room import Room
from .._workspace import Workspace
from . import nested
from .ledger import GitLook

_WHAT = "commits that no remote has"


class Shortfall(NamedTuple):
    why: str = ""  # what is not covered and why, if anything
    unfinished: bool = False  # more time would close it


def keep_all(workspace: Workspace, private: Repo, git: GitLook, seconds: float) -> Shortfall:
    """For the repository and its submodules."""
    end, found = time.monotonic() + seconds, [keep(workspace, private, git.own_tips, seconds)]
    for repo, its in nested.submodules(workspace, git):
        why, unfinished = keep(workspace._replace(repo=repo), private, its.own_tips, end - time.monotonic())
        found.append(Shortfall(why and f"in {fspaths.relative(repo.root, workspace.root)}, {why}", unfinished))
    return Shortfall(next((each.why for each in found if each.why), ""), any(each.unfinished for each in found))


def keep(workspace: Workspace, private: Repo, tips: list[str], seconds: float) -> Shortfall:
    """Copy what the store lacks of these commits."""
    repo, settings = workspace.repo, workspace.settings
    assert repo
    try:
        with deadline.within(seconds), locks.held(private, "history"):
            held = set(_git.refs(private, HISTORY).values())
            wanted = [oid for oid in dict.fromkeys(tips) if oid not in held]
            wanted = [*{*wanted}.difference(missing_from(repo, wanted))]
            if not wanted:
                return Shortfall()
            remote = _git.refs(repo, "refs/remotes").values()
            span = [*wanted, *(f"^{oid}" for oid in (*remote, *held.difference(missing_from(repo, held))))]
            commits = _git.lines(repo, "rev-list", "--boundary", "--stdin", stdin=span)
            edge = missing_from(private, [line[1:] for line in commits if line.startswith("-")])
            objects = _git.lines(repo, *LIST_OBJECTS, stdin=span)
            unpushed = [line.partition(" ")[0] for line in objects] if lfs.is_used(repo) else []
            objects += _git.lines(repo, *LIST_OBJECTS, "--no-walk", stdin=edge) if edge else []
            if any(line.startswith("?") for line in objects):
                return Shortfall(f"{_WHAT}: this is a partial clone")
            absent = to_be_copied(private, objects)
            objects = [line for line in objects if line.partition(" ")[0] in absent]
            room = min(settings.max_size, Room(workspace, private).free)
            if _disk_size(repo, absent) > room:
                return Shortfall(f"{_WHAT}: larger than {size(settings.max_size)}, or than the room in the store")
            content = lfs.lacking(repo, private, lfs.named_by(repo, unpushed)) if unpushed else {}
            if sum(content.values()) > room:
                return Shortfall(f"{_WHAT}: their LFS files are larger than {size(max(room, 0))}")
            lfs.copy(repo, private, content)
            usage.add(private, sum(content.values()))
            add_shallow(private, [*edge, *absent.intersection(shallow(repo))])
            with copied(repo, private, objects) as pack:
                present = _whole(private, wanted)
                update_refs(private, *(f"update {HISTORY}{oid} {oid}" for oid in present))
                usage.add_pack(private, private, pack)
    except OverBudget:
        return Shortfall(f"{_WHAT}: still to be copied, which `git guard gc` does", unfinished=True)
    except (GitError, Damaged) as error:
        return Shortfall(f"{_WHAT}: {error}")
    return Shortfall()


def _whole(private: Repo, tips: list[str]) -> list[str]:
    """The tips that the store has, leaving out tags of commits that stayed with the remote."""
    with Reader(private) as reader:
        return [oid for oid in tips if reader.has(f"{oid}^{{}}") and reader.info(f"{oid}^{{}}")[0] == "commit"]


def _disk_size(store: Repo, oids: Iterable[str]) -> int:
    return sum(map(int, _git.lines(store, "cat-file", "--batch-check=%(objectsize:disk)", "--buffer", stdin=oids)))
