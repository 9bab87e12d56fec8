"""The little that is done on the hook's path to keep the stores quick and bounded."""

import os
import subprocess
import sys
from contextlib import suppress

from .. import _git
from .._base import deadline, environment, fs, fspaths
from .._base.errors import GuardError, OverBudget
from .._git import Repo
from .._store import locks, places, usage
from .._store.chain import Chain
from .._store.layout import OUR_REFS
from .._workspace import Workspace
from .._workspace.settings import DAY, Settings
from . import absence
from .rollup import roll_up

# Git starts a full gc of its own at 50 packs, and every pack slows it down.
MAX_PACKS = 16
# Even a store that is too full is collected no more often than once in so many seconds.
_URGENT = 600


def after_writing(
    workspace: Workspace, private: Repo, chain: Chain | None = None, urgent: bool = False, surplus: bool = False
) -> None:
    """Best effort: the work is saved whether or not this succeeds."""
    if chain and surplus:
        _thin(workspace, chain)
    with suppress(GuardError, OSError), deadline.within(2):
        absence.remember(workspace, private)
        for store in filter(None, (workspace.repo, private)):
            if len(fs.listing(places.own(store, "packs"))) >= MAX_PACKS:
                with locks.held(private, "collect", wait=False) as free:
                    if free:
                        roll_up(store)
                        pack_refs(store, 100)
        if chain and len(fs.listing(places.own(chain.store, "packs"))) >= MAX_PACKS:
            with locks.held(private, chain.lock, wait=False) as free:
                if free:
                    # A step's pack has both sides of a change, and neither as a delta.
                    roll_up(chain.store, "--no-reuse-delta")
        if _all_are_due(workspace.settings):
            fs.touch(all_collected_marker())
            collect_in_background(workspace.root, "--all")
        elif _collection_is_due(workspace, private, urgent):
            fs.touch(collected_marker(private))
            collect_in_background(workspace.root)


def _thin(workspace: Workspace, chain: Chain) -> None:
    """Old versions of large files go at once. Where the timeline is too long for that, a collection does it."""
    from . import large

    with suppress(GuardError, OSError), locks.held(chain.private, "collect", wait=False) as free:
        try:
            with deadline.within(2):
                if free:
                    large.thin(workspace, chain)
        except OverBudget:
            collect_in_background(workspace.root)


def pack_refs(store: Repo, threshold: int = 1) -> None:
    if sum(len(fs.listing(os.path.join(store.common_dir, prefix))) for prefix in OUR_REFS) >= threshold:
        _git.git(store, "pack-refs", "--all", locks=True)


def collected_marker(private: Repo) -> str:
    return places.own(private, "collected")


def all_collected_marker() -> str:
    return os.path.join(fspaths.state_dir(), "collected")


def schedule_marker() -> str:
    """A note of the scheduler and command that `schedule start` set up."""
    return os.path.join(fspaths.state_dir(), "schedule.json")


def is_scheduled() -> bool:
    return os.path.exists(schedule_marker())


def _collection_is_due(workspace: Workspace, private: Repo, urgent: bool) -> bool:
    since = abs(fs.age(collected_marker(private)))
    if urgent or usage.estimate(private) > workspace.settings.max_store:
        return since > _URGENT
    return _is_time(min(since, _age_of(private)))


def _all_are_due(settings: Settings) -> bool:
    """Nobody else would collect the store of a project that has been deleted, or is no longer worked in."""
    since = fs.age(all_collected_marker())
    if not -_URGENT < since < float("inf"):  # there has been none yet, or the clock has been set back
        fs.touch(all_collected_marker())
        since = max(map(_age_of, places.every_store()), default=0)
    if _is_time(since):
        return True
    note = os.path.join(fspaths.state_dir(), "added-up")
    if abs(fs.age(note)) < _URGENT and fs.read_json(note).get("most") == settings.max_total:
        return False
    fs.write_json(note, {"most": settings.max_total})
    return usage.of_machine() > settings.max_total


def _age_of(private: Repo) -> float:
    return fs.age(os.path.join(private.git_dir, "description"))


def _is_time(since: float) -> bool:
    return since > 7 * DAY or (since > DAY and not is_scheduled())  # a scheduler may be set up and still never run


def collect_in_background(folder: str, *options: str) -> None:
    in_background(folder, "gc", "--quiet", *options)


def in_background(folder: str, *arguments: str) -> None:
    subprocess.Popen(
        [sys.executable, "-I", fspaths.launcher(), *arguments],
        cwd=folder,
        env=environment.current(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
