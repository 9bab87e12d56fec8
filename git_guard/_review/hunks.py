"""How a file differs from its base, as the hunks that a person keeps or rejects."""

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from .. import _secrets
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import lines
from .._timeline.lines import Block, cut
from . import flags, replay, settled
from .account import Fact
from .contents import Contents
from .flags import Flag
from .replay import Difference, Keepings, Weakening
from .sides import Mark
from .tracks import Track

Kind = Literal["lines", "added", "deleted", "replaced", "renamed", "mode"]
_FACTS: dict[Kind, tuple[Fact, ...]] = dict.fromkeys(("added", "deleted"), ("path", "mode"))
_FACTS |= {"renamed": ("path",), "mode": ("mode",)}


class Hunk(NamedTuple):
    id: str
    kind: Kind
    blocks: Mapping[Block, Sequence[Snapshot]]  # each with the steps that made it
    steps: Sequence[Snapshot]  # oldest first
    flags: frozenset[Flag] = frozenset()
    # If it weakens a test only by what it removes, the lines of that. They may have been moved to another hunk.
    lost_checks: Counter[bytes] | None = None

    @property
    def facts(self) -> tuple[Fact, ...]:
        return _FACTS.get(self.kind, ())


class File(NamedTuple):
    """A file with changes that are up for review."""

    path: str
    source: str  # its name without them
    old: Version | None
    new: Version | None
    is_text: bool
    hunks: Sequence[Hunk]
    made: Mapping[str, bytes]  # the content of either side, if the timeline does not have it
    names: frozenset[str]  # all that it has had
    new_checks: Sequence[Counter[bytes]]  # the tests and assertions that each block adds

    def _count(self, side: int) -> int:
        return sum(len(block[side]) for hunk in self.hunks for block in hunk.blocks) if self.is_text else 0

    @property
    def removed(self) -> int:
        return self._count(0)

    @property
    def added(self) -> int:
        return self._count(1)


def of_track(track: Track, keepings: Keepings, contents: Contents) -> File | None:
    name, names = track.first_path, track.names
    track = settled.without_its_start(track, keepings)
    if not track.events:
        return None
    found = replay.difference(track, [each for each in keepings if each[0] >= track.events[0].number], contents)
    latest = next(change.step for change in reversed(track.changes) if change.is_an_agents)
    base, current = found.base, found.current
    has_tests = found.is_text and any(map(flags.has_tests, names))
    hunks = [_flagged(hunk, found, has_tests) for hunk in _hunks(found, name, latest)]
    if not hunks:
        return None
    versions = filter(None, (base.version, current.version))
    made = {each.oid: contents.made[each.oid] for each in versions if each.oid in contents.made}
    gained = []
    if has_tests and flags.has_tests(current.path):
        gained = [flags.checks(cut(current.texts, block.new)) for block in found.blocks]
    return File(current.path, base.path, base.version, current.version, found.is_text, hunks, made, names, gained)


def _hunks(found: Difference, name: str, latest: Snapshot) -> Iterator[Hunk]:
    """An id is made of where each line came from, so it outlives edits around it and says nothing of the content."""
    old, new = found.base.version, found.current.version

    def hunk(kind: Kind, its: Sequence[Block] = (), fact: Fact | None = None) -> Hunk:
        setter = [(found.setters.get(fact, latest), 0)] if fact else []
        marks = [*setter, *(mark for block in its for mark in found.blocks[block])] or [(latest, its[0].old.start)]
        sizes = [(len(block.old), len(block.new)) for block in its]
        identity = ascii((name, kind, sizes, [(step.id, number) for step, number in marks]))
        steps = {block: _steps(found.blocks[block]) or [latest] for block in its}
        return Hunk(hashlib.sha256(identity.encode()).hexdigest()[:8], kind, steps, _steps(marks) or [latest])

    if not (old and new):
        if old or new:
            yield hunk("added" if new else "deleted", list(found.blocks), "mode")
        return
    if found.base.path != found.current.path:
        yield hunk("renamed", fact="path")
    if old.mode != new.mode and stat.S_IFMT(old.mode) == stat.S_IFMT(new.mode):
        yield hunk("mode", fact="mode")
    for group in lines.grouped(found.blocks):
        yield hunk("lines" if found.is_text else "replaced", group)


def _steps(marks: Sequence[Mark]) -> list[Snapshot]:
    return sorted({step.id: step for step, _ in marks if step.id}.values(), key=lambda step: step.time)


def _flagged(hunk: Hunk, found: Difference, has_tests: bool) -> Hunk:
    base, current = found.base, found.current
    removed = [text for block in hunk.blocks for text in cut(base.texts, block.old)]
    added = [text for block in hunk.blocks for text in cut(current.texts, block.new)]
    its, lost = {flag for path in {base.path, current.path} for flag in flags.of_path(path)}, None
    if found.is_text and _secrets.has_credential(os.fsdecode(b"".join(added))):
        its.add("secret")
    if has_tests and hunk.kind == "renamed":
        if not flags.has_tests(current.path) and flags.checks(base.texts):
            its.add("test-weakened")
    elif has_tests:
        before, after = flags.strength(removed), flags.strength(added)
        if after.skips > before.skips or any(_persists(each, hunk, current.texts) for each in found.weakenings):
            its.add("test-weakened")
        elif after.is_below(before):
            lost = flags.checks(removed) - flags.checks(added)
    return hunk._replace(flags=frozenset(its), lost_checks=lost)


def _persists(weakening: Weakening, hunk: Hunk, texts: Sequence[bytes]) -> bool:
    if weakening.authors.isdisjoint(replay.ids_of(hunk.steps)):
        return False
    return bool(weakening.checks - flags.checks(texts)) and flags.strength(texts).is_below(weakening.before)
