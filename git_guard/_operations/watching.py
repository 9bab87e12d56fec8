"""All that the review page shows of a repository's worktrees. Like `reviewing`, it takes no lock and makes no step."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import _git
from .._base import fs, fspaths
from .._base.errors import GuardError
from .._base.request import Caller, Request
from .._following import prompts, tidings
from .._git import Repo
from .._reach import worktrees
from .._review import kept, reading
from .._review.contents import Contents
from .._review.hunks import File
from .._review.reading import Memory, Review
from .._store import auditlog, places
from .._store.chain import Chain
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import lines, steps, turns
from .._timeline.diffing import PathChange, differ_for
from .._workspace import Workspace
from . import comparing, deeds, operation, reviewing
from .deeds import Deed
from .reviewing import Shown
from .screening import Patch, Screen

Pair = tuple[Version | None, Version | None]


class Board(NamedTuple):
    """One worktree."""

    workspace: Workspace
    private: Repo | None  # None while it has no timeline
    line: Sequence[Snapshot] = ()  # oldest first
    undone: frozenset[str] = frozenset()
    review: Review | None = None  # None too if the worktree has been removed

    @property
    def files(self) -> list[File]:
        return self.review.files if self.review else []

    def chain(self) -> Chain:
        assert self.private
        return Chain(self.private, self.workspace.worktree)


class Overview(NamedTuple):
    boards: dict[str, Board]  # by git's name for each worktree; this one's comes first
    deeds: dict[turns.Key, list[Deed]]
    asked: list[tuple[Caller, str]]  # recent prompts, each with its workspace's top
    stamps: dict[str, fs.Stamp]  # of all files that this was read from


class Changed(NamedTuple):
    """What some steps did to one file."""

    change: PathChange
    pairs: Mapping[str, Pair]  # with the path that it was renamed from

    @property
    def old(self) -> Version | None:
        return self.pairs[self.change.source or self.change.path][0]

    @property
    def new(self) -> Version | None:
        return self.pairs[self.change.path][1]


def stamps_of(paths: Iterable[str]) -> dict[str, fs.Stamp]:
    return {path: fs.stamp(path) for path in paths}


@operation
def overview(request: Request, memories: dict[str, Memory]) -> Overview:
    if not os.path.isdir(request.cwd):
        raise GuardError(
            f"the workspace {fspaths.tilde(request.cwd)} is gone", "`git guard log --all` lists what is saved"
        )
    here, own = reviewing.located(request)
    stamps = stamps_of([here.root, tidings.folder(), prompts.folder(), places.private_path(here)])
    stamps |= stamps_of(os.path.join(prompts.folder(), name) for name in fs.listing(prompts.folder()))
    stamps |= stamps_of([os.path.join(places.private_path(here), "timelines")])
    stamps |= stamps_of(os.path.join(each.store.git_dir, "HEAD") for each in [own or _chain_to_come(here)])
    boards = {here.worktree: Board(here, None)}
    for workspace, chain in [*([(here, own)] if own else []), *worktrees.others(here)]:
        with chain:
            try:
                boards[chain.worktree] = _board(workspace, chain, memories, stamps)
            except (GuardError, OSError):
                if chain is own:
                    raise
    found: dict[turns.Key, list[Deed]] = {}
    for private in places.private_stores(here):
        stamps |= stamps_of([auditlog.path(private)])
        found |= deeds.by_prompt(private)
    roots = {board.workspace.root for board in boards.values()}
    return Overview(boards, found, [(each.caller, each.root) for each in prompts.every() if each.root in roots], stamps)


def _chain_to_come(here: Workspace) -> Chain:
    path = places.private_path(here)
    return Chain(Repo("", path, path, "sha1"), here.worktree)


def _board(workspace: Workspace, chain: Chain, memories: dict[str, Memory], stamps: dict[str, fs.Stamp]) -> Board:
    memory, review = memories.setdefault(chain.worktree, Memory()), None
    stamps |= stamps_of([os.path.join(chain.store.git_dir, "HEAD"), kept.path_of(chain), workspace.root])
    if workspace.repo and workspace.repo.worktree != chain.worktree:
        opened = _opened(workspace, chain.worktree)
        is_there, workspace = opened is not None, opened or _as_removed(workspace, chain.worktree)
    else:
        is_there = True
    if is_there:
        if workspace.repo:
            stamps |= stamps_of(os.path.join(workspace.repo.git_dir, name) for name in ("HEAD", "logs/HEAD", "index"))
        stamps |= stamps_of(os.path.join(workspace.root, path) for path in memory.watched)
        review = reviewing.read(workspace, chain, memory)
        paths = (os.path.join(workspace.root, path) for path in memory.watched)
        stamps |= stamps_of(path for path in paths if path not in stamps)
    line = review.line if review else reading.line_of(chain, memory)
    undone = frozenset(step.id for step, is_undone in steps.with_state(reversed(line)) if is_undone)
    return Board(workspace, chain.private, line, undone, review)


def _opened(workspace: Workspace, name: str) -> Workspace | None:
    with suppress(GuardError):
        if (repo := _git.worktree_at(workspace.root)) and repo.worktree == name:
            return workspace.at(repo)
    return None


def _as_removed(workspace: Workspace, name: str) -> Workspace:
    assert workspace.repo
    common = workspace.repo.common_dir
    git_dir = os.path.join(common, "worktrees", name) if name else common
    return workspace._replace(repo=workspace.repo._replace(root=workspace.root, git_dir=git_dir))


def screen_of(board: Board, reveal: bool = False) -> Screen:
    return Screen(board.workspace.root, board.workspace.settings.private, reveal)


@operation
def hunks(_: Request, board: Board, files: Sequence[File], reveal: bool) -> list[Shown]:
    with board.chain() as chain:
        return list(reviewing.shown(screen_of(board, reveal), chain, files))


@operation
def changes(_: Request, board: Board, its: Sequence[Snapshot]) -> list[Changed]:
    """`its` are newest first. A file is there more than once if others changed it in between."""
    found = []
    with board.chain() as chain, differ_for(chain) as differ:
        for run in comparing.runs_of(its):
            for change in differ.changes(run):
                found.append(Changed(change, {path: run[path] for path in (change.source, change.path) if path}))
    return sorted(found, key=lambda each: each.change.path)


@operation
def counted(_: Request, board: Board, some: Sequence[Changed]) -> list[Changed]:
    """With the numbers of their lines."""
    with board.chain() as chain, differ_for(chain) as differ:
        found = (differ.changes(each.pairs, lines=True) if _is_small(each) else [] for each in some)
        return [each._replace(change=its[0]) if len(its) == 1 else each for each, its in zip(some, found, strict=True)]


def _is_small(changed: Changed) -> bool:
    return all(side.size <= lines.MAX_TEXT for side in (changed.old, changed.new) if side)


@operation
def patches(
    _: Request, board: Board, its: Sequence[Snapshot], some: Sequence[Changed], reveal: bool
) -> list[list[Patch]]:
    screen = screen_of(board, reveal)
    with board.chain() as chain, differ_for(chain) as differ:
        aliases = screen.aliases(differ, its)
        return [list(screen.screened(differ.patch(each.pairs), aliases)) if _is_small(each) else [] for each in some]


@operation
def content(_: Request, board: Board, version: Version, made: Mapping[str, bytes]) -> bytes:
    with board.chain() as chain:
        contents = Contents(chain)
        contents.made |= made
        return contents.data(version)
