"""What is up for review in one workspace. Reading it takes no lock, and adds nothing to the timeline."""

import os
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from .. import _git
from .._base import fspaths
from .._store.chain import Chain
from .._store.snapshots import Delta, Snapshot
from .._store.versions import is_gap, same
from .._timeline import steps
from .._timeline.ledger import Ledger
from .._workspace import Workspace, gitstatus
from . import flags, hunks, kept, settled
from .contents import Contents
from .hunks import File
from .kept import Keeping
from .tracks import Known, Pairs, Track, Tracks

# For more snapshots than this, it pays to ask git for them all at once.
_FEW = 20
_MOST_NEWCOMERS = 200


@dataclass
class Memory:
    """What one reading hands on to the next, which then costs in proportion to what has changed."""

    line: list[Snapshot] = field(default_factory=list)
    known: Known = field(default_factory=Known)
    tracks: Tracks | None = None
    files: dict[object, File | None] = field(default_factory=dict)
    watched: list[str] = field(default_factory=list)  # the files whose state on disk has a bearing


class Review(NamedTuple):
    line: Sequence[Snapshot]  # the whole timeline, oldest first
    files: list[File]  # by path
    checkouts: list[Snapshot]  # that agents have made since all was last kept
    ignored: set[str]  # of the files
    tracks: Tracks


def line_of(chain: Chain, memory: Memory) -> list[Snapshot]:
    """The whole timeline, oldest first."""
    numbers, newer = {each.commit: number for number, each in enumerate(memory.line)}, list[Snapshot]()
    commit = chain.tip()
    while commit and commit not in numbers:
        if len(newer) == _FEW:
            chain.reader.expect(_git.lines(chain.store, "rev-list", commit, ok=(0, 128)))
        newer.append(next(chain.newest_first(commit)))
        commit = newer[-1].parent
    memory.line = [*memory.line[: numbers.get(commit, -1) + 1], *reversed(newer)]
    return memory.line


def read(workspace: Workspace, chain: Chain, memory: Memory, is_current: bool = False) -> Review:
    """If the newest snapshot `is_current`, the disk is not looked at."""
    line, contents = line_of(chain, memory), Contents(chain)
    if not (memory.tracks and memory.tracks.catch_up(chain, line)):
        memory.tracks = Tracks(chain, workspace.repo, line, memory.known)
    tracks = memory.tracks
    if not is_current and (present := _present(workspace, line, tracks, contents)):
        if present.head != line[-1].head:  # the reflog must be read again
            tracks = Tracks(chain, workspace.repo, line, memory.known)
        tracks.add_present(present, contents.made)
        memory.tracks = None
    memory.watched = [path for path, track in tracks.by_path.items() if track.has_agents_work]
    keepings = _placed(kept.read(chain), line)
    by_name: dict[str, list[tuple[int, Keeping]]] = {}
    for number, keeping in keepings:
        for key in keeping.files:
            by_name.setdefault(key.partition("-")[0], []).append((number, keeping))

    work = {}
    for track in (each for each in tracks.every if each.has_agents_work):
        found = (each for name in (track.names if by_name else ()) for each in by_name.get(kept.digest_of(name), ()))
        its = sorted(found, key=lambda each: each[0])
        work[_identity(track), *(keeping.id for _, keeping in its)] = track, its
    unread = [settled.without_its_start(*each) for key, each in work.items() if key not in memory.files]
    chain.reader.expect(oid for track in unread for oid in _to_be_read(track, contents))
    memory.files = {k: memory.files[k] if k in memory.files else hunks.of_track(*v, contents) for k, v in work.items()}

    files = sorted(filter(None, memory.files.values()), key=lambda file: file.path)
    ignored = _ignored(workspace, [file.path for file in files])
    files = [file for file in files if not (file.path.endswith(".log") and file.path in ignored)]
    seen = max((number for number, keeping in keepings if keeping.is_all), default=0)
    checkouts = [step for number, step in tracks.checkouts if number > seen]
    if checkouts:
        undone = {step.id for step, is_undone in steps.with_state(reversed(line)) if is_undone}
        checkouts = [step for step in checkouts if step.id not in undone]
    return Review(line, _with_lost_checks_flagged(files), checkouts, ignored, tracks)


def _identity(track: Track) -> object:
    """A snapshot's commit stands for all before it. The present has none."""
    last = [(each.step.commit, each.path, each.version, each.way) for each in track.changes[-2:]]
    return track.first_path, len(track.events), *last


def _to_be_read(track: Track, contents: Contents) -> Iterator[str]:
    versions = (track.first, *(each.version for each in track.changes)) if track.events else ()
    return (each.oid for each in versions if each and each.oid not in contents.made and each.hold != "lfs")


def _placed(keepings: Sequence[Keeping], line: Sequence[Snapshot]) -> list[tuple[int, Keeping]]:
    numbers = {snapshot.id: number for number, snapshot in enumerate(line)} if keepings else {}

    def number_of(keeping: Keeping) -> int:
        if keeping.after in numbers:
            return numbers[keeping.after]
        return bisect_right(line, keeping.time, key=lambda snapshot: snapshot.time) - 1

    return [(number_of(keeping), keeping) for keeping in keepings]


def _present(workspace: Workspace, line: Sequence[Snapshot], tracks: Tracks, contents: Contents) -> Snapshot | None:
    """What has happened to the agents' files since the newest snapshot. Until a call claims it, it is the person's."""
    repo, root, ledger = workspace.repo, workspace.root, Ledger(contents.chain.store)
    ledger.load(line[-1].commit)
    pairs: Pairs = {}
    for path, track in tracks.by_path.items():
        if track.has_agents_work:
            now = contents.present(root, path, ledger, track.version)
            if not (now is track.version or same(now, track.version) or is_gap(now)):
                pairs[path] = track.version, now
    delta, head = Delta(pairs), line[-1].head
    if repo and os.path.isdir(repo.git_dir):
        head = _git.resolve(repo, "HEAD") or ""
        if pairs and (stashes := tuple(_git.stashes(repo))) != ledger.git.stashes:
            delta = delta._replace(stashes=(ledger.git.stashes, stashes))
        if any(new is None for _, new in pairs.values()):
            for path in islice(_newcomers(workspace, ledger), _MOST_NEWCOMERS):
                pairs.setdefault(path, (None, contents.present(root, path, ledger, None)))
    if not pairs and head == line[-1].head:
        return None
    return Snapshot("", time.time_ns() // 10**6, "outside", delta=delta, head=head, branch=line[-1].branch)


def _newcomers(workspace: Workspace, ledger: Ledger) -> Iterator[str]:
    """Among them is any file that the person has only just renamed."""
    assert workspace.repo
    for path in _git.records(workspace.repo, "ls-files", "-z", "--cached", "--others", "--exclude-standard"):
        if not ledger.get(path) and os.path.isfile(fspaths.absolute(path, workspace.root)):
            yield path


def _ignored(workspace: Workspace, paths: list[str]) -> set[str]:
    """A plain folder has no rules, and its logs count as ignored."""
    if not (paths and workspace.repo and os.path.isdir(workspace.repo.git_dir)):
        return {path for path in paths if path.endswith(".log")}
    matched = sorted(gitstatus.ignored(workspace.repo, paths))
    return set(matched).difference(gitstatus.index_entries(workspace.repo, matched))


def _with_lost_checks_flagged(files: list[File]) -> list[File]:
    """A test that has only been moved is not lost, and neither is an assertion that has gone into a helper."""
    gained, in_helpers = Counter[bytes](), Counter[bytes]()
    for checks in (each for file in files for each in file.new_checks):
        gained.update(checks)
        if not flags.strength(checks).tests:
            in_helpers.update(checks)

    def flagged(hunk: hunks.Hunk) -> hunks.Hunk:
        lost = hunk.lost_checks
        is_lost = lost and lost - (gained if flags.strength(lost).tests else in_helpers)
        return hunk._replace(flags=hunk.flags | {"test-weakened"}) if is_lost else hunk

    return [
        file._replace(hunks=list(map(flagged, file.hunks))) if any(each.lost_checks for each in file.hunks) else file
        for file in files
    ]
