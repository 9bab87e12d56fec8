"""Looking at what is up for review. This takes no lock, and makes no step."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from .. import _git, _secrets
from .._base import fspaths
from .._base.errors import GuardError
from .._base.request import Request
from .._reach import moving
from .._review import patching, reading
from .._review.contents import Contents
from .._review.flags import FLAGS, Flag
from .._review.hunks import File, Hunk
from .._review.reading import Memory, Review
from .._review.selecting import Named, select
from .._store.chain import Chain
from .._store.snapshots import Snapshot
from .._timeline import lines
from .._timeline.diffing import differ_for
from .._timeline.timeline import locate
from .._workspace import Workspace
from . import operation
from .screening import Patch, Screen

_HUNK_START = re.compile(rb"^(?=@@ -)", re.MULTILINE)


class Shown(NamedTuple):
    """A hunk with its patch, which is fit to be shown."""

    file: File
    hunk: Hunk
    patch: Patch


class Listing(NamedTuple):
    hunks: list[Shown]  # those with flags first
    checkouts: Sequence[Snapshot] = ()


def located(request: Request) -> tuple[Workspace, Chain | None]:
    """The workspace, and its timeline if it has one."""
    here = moving.find(request.cwd)
    if here.fault:
        raise GuardError(str(here.fault), "`git status` shows git's advice")
    if not here.settings.takes_snapshots:
        raise GuardError("the timeline is turned off here", "`git config guard.checkpoint true` turns it on")
    if (
        here.repo
        and "modules" in here.repo.git_dir.split(os.sep)
        and (outer := _git.enclosing(os.path.dirname(here.root)))
    ):
        request.warn(f"this is a submodule; what agents changed from {fspaths.tilde(outer)} is reviewed there")
    return locate(here) or (here, None)


@operation
def root_of(request: Request) -> str:
    return located(request)[0].root


def read(workspace: Workspace, chain: Chain, memory: Memory, is_current: bool = False) -> Review:
    """Files with flags come first. Any change to a credential file has one."""
    review = reading.read(workspace, chain, memory, is_current)
    screen = Screen(workspace.root, tuple(workspace.settings.private))

    def flagged(file: File) -> File:
        if not _is_credential_file(screen, file.path):
            return file
        return file._replace(hunks=[hunk._replace(flags=hunk.flags | {"secret"}) for hunk in file.hunks])

    files = sorted(map(flagged, review.files), key=lambda file: min(map(_rank, file.hunks)))
    return review._replace(files=files)


@lru_cache(maxsize=1 << 16)
def _is_credential_file(screen: Screen, path: str) -> bool:
    return screen.is_credential_file(path)


def flags_of(hunks: Sequence[Hunk]) -> list[Flag]:
    return [flag for flag in FLAGS if any(flag in hunk.flags for hunk in hunks)]


def _rank(hunk: Hunk) -> int:
    return min(map(FLAGS.index, hunk.flags)) if hunk.flags else len(FLAGS)


@operation
def listing(request: Request, ids: Sequence[str] = (), reveal: bool = False) -> Listing:
    """All hunks, or those of these ids."""
    workspace, chain = located(request)
    if chain is None:
        select([], Named(ids))
        return Listing([])
    with chain:
        review = read(workspace, chain, Memory())
        files = select(review.files, Named(ids)).files if ids else review.files
        found = shown(Screen(workspace.root, workspace.settings.private, reveal), chain, files)
        return Listing(sorted(found, key=lambda each: _rank(each.hunk)), [] if ids else review.checkouts)


@operation
def ids(request: Request) -> list[str]:
    """For completion."""
    workspace, chain = located(request)
    if chain is None:
        return []
    with chain:
        return [hunk.id for file in reading.read(workspace, chain, Memory()).files for hunk in file.hunks]


def shown(screen: Screen, chain: Chain, files: Sequence[File], context: int = lines.CONTEXT) -> Iterator[Shown]:
    """A file's hunks are searched for credentials together, since that means reading all of it."""
    steps = {step.id: step for file in files for hunk in file.hunks for step in hunk.steps}
    with differ_for(chain) as differ:
        aliases = screen.aliases(differ, steps.values())
    aliases.update(f.path for f in files if any(name in aliases or screen.is_credential_file(name) for name in f.names))
    batches = [(file, batch) for file in files for batch in _batches(file)]
    raw = (patching.patch(file, batch, Contents(chain), context) for file, batch in batches)
    for (file, batch), patch in zip(batches, screen.screened(raw, aliases), strict=True):
        patches = _divided(patch, len(batch)) if len(batch) > 1 else [patch]
        yield from (Shown(file, hunk, its) for hunk, its in zip(batch, patches, strict=True))


def _batches(file: File) -> Iterator[list[Hunk]]:
    yield from ([hunk] for hunk in file.hunks if hunk.kind != "lines")
    if of_lines := [hunk for hunk in file.hunks if hunk.kind == "lines"]:
        yield of_lines


def _divided(patch: Patch, number: int) -> list[Patch]:
    """Each hunk gets the header, and the notice if that concerns it."""
    header, *bodies = _HUNK_START.split(patch.data)
    if not patch.withheld and len(bodies) == number:
        return [patch._replace(data=header + body) for body in bodies]
    if patch.withheld != "masked":
        return [patch] * number
    notice, *bodies = bodies
    return [
        patch._replace(data=header + notice + body)
        if _secrets.MARKER in os.fsdecode(header + body)
        else Patch(patch.path, header + body)
        for body in bodies
    ]
