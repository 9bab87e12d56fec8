"""The refs of submodules and nested repositories. They are in no step, but losing them is noticed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from .. import _git
from .._base import fspaths
from .._git import GitError, Repo
from .._workspace import Workspace, gitstatus
from . import gitlook
from .ledger import GitLook, Inner, Stamp, all_unchanged, stamp_of
from .setup import with_setup

_MAX_REPOSITORIES = 200


def look(workspace: Workspace, old: GitLook, met: Iterable[str], now: int) -> dict[str, tuple[Any, ...]]:
    """The next value of `GitLook.inner`. Git is asked only about those whose files show a change."""
    found, root = {}, workspace.root
    for prefix, was in sorted((dict.fromkeys(met, Inner()) | old.repositories).items())[:_MAX_REPOSITORIES]:
        is_module = bool(was.place) and os.path.exists(os.path.join(root, was.git_dir, "HEAD"))
        if workspace.repo and not (is_module or os.path.lexists(os.path.join(root, prefix, ".git"))):
            continue
        stamps = _stamps(os.path.join(root, was.git_dir), now) if was.stamps else ()
        if not all_unchanged(was.stamps, stamps):
            was = was._replace(stamps=())
            with suppress(GitError):
                repo = _git.worktree_at(os.path.join(root, prefix))
                repo = repo or (was.repo(root, prefix) if is_module else None)
                if repo and not repo.worktree and (is_module or repo.root != root):
                    was = _read(repo, workspace, was, now)
        found[prefix] = (*was[:-1], tuple(was.git))
    return found


def _read(repo: Repo, workspace: Workspace, was: Inner, now: int) -> Inner:
    stamps, outer = _stamps(repo.git_dir, now), workspace.repo
    git = with_setup(gitlook.of_refs(repo, _git.start(repo, *gitlook.LIST_REFS)), repo, was.git, now)
    place = fspaths.relative(repo.git_dir, outer.git_dir) if outer and outer.object_format == repo.object_format else ""
    git_dir = os.path.relpath(repo.git_dir, workspace.root)
    if not place.startswith("modules/"):
        return Inner(git_dir, repo.object_format, "", stamps, git)
    git = gitlook.with_staged(git, repo, "--ita-invisible-in-index", "--diff-filter=u")
    return Inner(git_dir, repo.object_format, place, stamps, git)


def _stamps(git_dir: str, now: int) -> tuple[Stamp, ...]:
    """Git replaces the file of a ref, which shows in its folder."""
    folders = (folder for top in ("heads", "tags") for folder, _, _ in os.walk(os.path.join(git_dir, "refs", top)))
    names = ("HEAD", "config", "index", "packed-refs", "refs", "logs/refs/stash", "reftable/tables.list")
    return tuple(stamp_of(path, now) for path in (*(os.path.join(git_dir, name) for name in names), *sorted(folders)))


def changed(before: GitLook, after: GitLook) -> Iterator[tuple[str, Inner, Inner | None]]:
    """Those whose refs have changed, as they were and are. None for one that has gone."""
    if before.inner == after.inner:
        return
    now = after.repositories
    for prefix, was in before.repositories.items():
        new = now[prefix] if prefix in now and now[prefix].stamps else None
        if was.stamps and (new is None or _refs(new.git) != _refs(was.git)):
            yield prefix, was, new


def _refs(look: GitLook) -> object:
    return look.head, look.refs, look.stashes


def submodules(workspace: Workspace, git: GitLook) -> Iterator[tuple[Repo, GitLook]]:
    """Those whose git directory is in the workspace's, and so goes with it."""
    present = ((prefix, each) for prefix, each in git.repositories.items() if each.place and each.stamps)
    return ((each.repo(workspace.root, prefix), each.git) for prefix, each in present)


def owner(prefixes: Iterable[str], path: str) -> str:
    """The innermost of these repositories that a path is in; empty if it is in none."""
    return max(filter(path.startswith, prefixes), key=len, default="")


def staged(root: str, git: GitLook, paths: Iterable[str]) -> dict[str, str]:
    """The blob of each path in the index of the inner repository that has it."""
    names: dict[str, list[str]] = {}
    if git.inner:
        for path in paths:
            if (prefix := owner(git.inner, path)) and "/.git/" not in path:
                names.setdefault(prefix, []).append(path[len(prefix) :])
    found: dict[str, str] = {}
    for prefix, inside in names.items():
        with suppress(GitError):
            entries = gitstatus.index_entries(git.repositories[prefix].repo(root, prefix), inside)
            found |= {prefix + name: stages[0].oid for name, stages in entries.items() if 0 in stages}
    return found
