"""Collecting a timeline's old steps. Hooks wait for its lock, so the long work is done without it."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from .._base import fs, fspaths
from .._base.request import Caller
from .._store import auditlog, holdings, measuring
from .._store.chain import Chain
from .._store.marks import time_of
from .._store.pack import new_pack
from .._timeline import labels
from .._timeline.ledger import OID
from .._timeline.timeline import Timeline, opened
from .._workspace import Workspace
from .._workspace.settings import DAY
from .folding import folded
from .kept import in_use, kept_of

MAX_STEPS = 20_000
YOUNG = DAY
Reason = Literal["age", "count", "size"]


class Collected(NamedTuple):
    id: str
    reason: Reason


class Survey:
    """A timeline as it was when collection looked at it.

    Snapshots are known by their positions. The one after the last stands for the timeline itself.
    """

    def __init__(self, workspace: Workspace, chain: Chain) -> None:
        self.workspace, self.chain, self.timeline = workspace, chain, Timeline(workspace, chain)
        self.line = holdings.line_of(chain, chain.tip())
        self.kept, self.whole = kept_of(self.timeline, self.line), len(self.line)
        self.size = measuring.of_timeline(chain)
        self.objects = holdings.reached(chain.store, self.line[-1].commit) if self.line else {}

    def age(self, position: int) -> float:
        if position < self.whole:
            return time.time() - (self.line[position].imported or self.line[position].time) / 1000
        label = labels.newest(self.timeline.ledger)
        used = time.time() - time_of(label) if label else float("inf")
        return min(used, *map(self.age, range(self.whole))) if self.line else fs.age(self.chain.store.git_dir)

    def candidates(self) -> Iterator[int]:
        """What may go, oldest first."""
        yield from (position for position in range(1, self.whole) if position not in self.kept.steps)
        if not self.kept.states:
            yield self.whole

    @cached_property
    def only_copies(self) -> dict[int, set[str]]:
        """The young snapshots that have a file's first version, or the last of one that is gone, with that content."""
        ledger, first, last = self.timeline.ledger, dict[str, tuple[int, str]](), dict[str, tuple[int, str]]()
        for position in (position for position in range(self.whole) if self.age(position) < YOUNG):
            changes = self.line[position].delta.files.items()
            replaced = {path: (position, old.oid) for path, (old, _) in changes if old and old.oid and not old.hold}
            first |= {path: replaced[path] for path in replaced.keys() - last.keys()}
            last |= replaced
        present, found = {known[OID] for _, known in ledger.everything()}, dict[int, set[str]]()
        gone = (last[path] for path in last if not ((now := ledger.version(path)) and now.oid))
        for position, oid in (*first.values(), *gone):
            if oid not in present:
                found.setdefault(position, set()).add(oid)
        return found

    def for_room(self) -> Iterator[int]:
        """What may go to make room, oldest first."""
        spared = {*self.only_copies, self.whole} if self.only_copies else ()
        return (position for position in self.candidates() if position not in spared)

    def overdue(self, max_age: float) -> dict[int, Reason]:
        excess, going = sum(1 for each in self.line if each.by) - MAX_STEPS, dict[int, Reason]()
        for position in self.candidates():
            is_old = self.age(position) > max_age
            if is_old or (excess > 0 and position < self.whole):
                going[position] = "age" if is_old else "count"
                excess -= position < self.whole and bool(self.line[position].by)
        return going

    def size_without(self, going: Iterable[int]) -> int:
        """An estimate, since what stays may be packed differently."""
        positions = set(going)
        if self.whole in positions:
            return 0
        return max(self.size - sum(self._weights[position] for position in {0, *positions}), 0)

    @cached_property
    def _weights(self) -> list[int]:
        """The bytes that each snapshot is the last to need, with the state before it. First, those that none needs."""
        store, line = self.chain.store, self.line
        sizes = holdings.disk_sizes(store, list(holdings.own(self.chain)))
        around = {state for position in self.only_copies for state in (max(position - 1, 0), position)}
        kept = self.kept._replace(steps={*self.kept.steps, *self.only_copies}, states=self.kept.states | around)
        staying = in_use(self.timeline, line, kept)
        commits, needs = {each.commit for each in line}, list[list[str]]()
        for oid in self.objects:
            if oid in commits:
                needs.append([])
            needs[-1].append(oid)
        weights = [0] * (self.whole + 1)
        for position, oids in zip(range(self.whole, 0, -1), needs, strict=True):
            if position < self.whole:
                oids += [version.oid for _, version in holdings.versions(line[position])]
            weights[position] = sum(sizes.pop(oid, 0) for oid in oids if oid not in staying)
        weights[0] = sum(size for oid, size in sizes.items() if oid not in staying)
        return weights

    def steps(self, going: Mapping[int, Reason]) -> list[Collected]:
        return [Collected(each.id, going[n]) for n, each in enumerate(self.line) if each.by and n in going]


def collect(survey: Survey, going: Mapping[int, Reason]) -> list[Collected]:
    """Returns the steps that went. The caller holds the lock of collection, and frees the space afterwards."""
    is_done = (survey.whole in going and _remove_if_unused(survey)) or _fold(survey, going)
    gone = survey.steps(going) if is_done else []
    origin = Caller(host="cli", directory=fspaths.tilde(survey.workspace.root))
    for reason in dict.fromkeys(each.reason for each in gone):
        ids = [each.id for each in gone if each.reason == reason]
        auditlog.record(survey.chain.private, "purge", origin, kind="steps", reason=reason, steps=ids[-200:])
    return gone


def _fold(survey: Survey, going: Mapping[int, Reason]) -> bool:
    chain, old = survey.chain, survey.line
    if not old or (new := folded(old, going, survey.kept)) == old:
        return False
    same = next(number for number, each in enumerate(new) if each != old[number])
    with new_pack(chain.store) as pack:
        base, _ = chain.write(pack, old[same].parent, new[same:-1])
        with pack.installed(), opened(survey.workspace, chain) as timeline:
            newer = holdings.line_of(chain, chain.tip(), old[-1].commit)
            if newer and newer[0].parent != old[-1].commit:  # a call has claimed the tip; the next collection will do
                return False
            timeline.replace([old[-1]._replace(parent=base), *newer], [new[-1]._replace(commit=""), *newer])
    return True


def _remove_if_unused(survey: Survey) -> bool:
    with opened(survey.workspace, survey.chain) as timeline:
        then = survey.line[-1].commit if survey.line else "", labels.newest(survey.timeline.ledger)
        if (survey.chain.tip(), labels.newest(timeline.ledger)) != then or kept_of(timeline, survey.line).states:
            return False
        remove(survey.chain)
    return True


def remove(chain: Chain) -> None:
    """Under its lock. It is renamed first, so that nobody sees half of it."""
    chain.reader.close()
    chain.packs_changed()
    os.rename(chain.store.git_dir, aside := f"{chain.store.git_dir}.{os.urandom(4).hex()}.gone")
    fs.remove_tree(aside)
