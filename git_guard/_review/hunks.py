"""Going through all that has happened to one file, to find its hunks."""

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from .. import _secrets
from .._base.errors import Damaged
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import lines, turns
from .._timeline.lines import Block, cut
from . import committed, flags, sides
from .account import Account, Edit, Fact
from .contents import Contents, NotText
from .flags import Flag
from .kept import Keeping, key_of
from .tracks import Change, Commit, Track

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
    new_checks: Counter[bytes]  # the tests and assertions that it has gained

    @property
    def added(self) -> int:
        return sum(len(block.new) for hunk in self.hunks for block in hunk.blocks) if self.is_text else 0

    @property
    def removed(self) -> int:
        return sum(len(block.old) for hunk in self.hunks for block in hunk.blocks) if self.is_text else 0


class _Weakening(NamedTuple):
    """An agent took out a test or an assertion that an agent had written, so no hunk shows it as removed."""

    authors: set[str]  # that step, those that had written the lines, and their prompts
    checks: Counter[bytes]
    before: flags.Strength


def of_track(track: Track, keepings: Sequence[tuple[int, Keeping]], contents: Contents) -> File | None:
    """`keepings` are in order, each with the number of the snapshot that it followed."""
    track = track.since(lambda change: change.is_an_agents)
    try:
        return _file(track, keepings, contents, is_whole=False)
    except (NotText, Damaged):
        return _file(track, keepings, contents, is_whole=True)


def _file(track: Track, keepings: Sequence[tuple[int, Keeping]], contents: Contents, is_whole: bool) -> File | None:
    account, names = Account(track, contents, is_whole), {track.first_path, *(each.path for each in track.changes)}
    first, has_tests = account.data, not is_whole and any(map(flags.has_tests, names))
    weakenings: list[_Weakening] = []
    for event in sorted([*track.events, *keepings], key=lambda event: event[0]):
        if isinstance(event, Change):
            before = account.data
            edits = account.take(event, event.is_an_agents)
            if has_tests and event.is_an_agents:
                weakenings += _weakening(event.step, edits, before)
        elif isinstance(event, Commit):
            committed.take(account, event.file, contents.chain.reader)
        elif part := event[1].files.get(key_of(account.current.path, account.version.oid if account.version else "")):
            within = [b for b in account.blocks() if any(a <= b.new.start and b.new.stop <= z for a, z in part.spans)]
            account.keep(within, part.facts)
    latest = next(change.step for change in reversed(track.changes) if change.is_an_agents)
    hunks = list(_hunks(account, track.first_path, latest))
    if not hunks:
        return None

    base, added = account.base, [line.text for b in account.blocks() for line in cut(account.current.lines, b.new)]
    old = None
    if base.mode and is_whole:
        old = account.versions[base.lines[0].text]._replace(mode=base.mode)
    elif base.mode and track.first and sides.joined(base.lines) == first:
        old = track.first._replace(mode=base.mode)
    elif base.mode:
        old = contents.make(base.mode, sides.joined(base.lines))
    made = {each.oid: contents.made[each.oid] for each in (old, account.version) if each and each.oid in contents.made}
    hunks = [_flagged(hunk, account, has_tests, weakenings) for hunk in hunks]
    path, gained = account.current.path, flags.checks(added if flags.has_tests(account.current.path) else ())
    return File(path, base.path, old, account.version, not is_whole, hunks, made, frozenset(names), gained)


def _hunks(account: Account, name: str, latest: Snapshot) -> Iterator[Hunk]:
    blocks, base, current = account.blocks(), account.base, account.current

    def hunk(kind: Kind, its: Sequence[Block] = (), fact: Fact | None = None) -> Hunk:
        marks = {block: account.marks(block) for block in its}
        setter = [(account.setters.get((fact, getattr(current, fact)), latest), 0)] if fact else []
        every = [*setter, *(mark for found in marks.values() for mark in found)] or [(latest, its[0].old.start)]
        sizes = [(len(block.old), len(block.new)) for block in its]
        identity = ascii((name, kind, sizes, [(step.id, number) for step, number in every]))
        steps = {block: _steps(found) or [latest] for block, found in marks.items()}
        return Hunk(hashlib.sha256(identity.encode()).hexdigest()[:8], kind, steps, _steps(every))

    if not (base.mode and current.mode):
        if base.mode or current.mode:
            yield hunk("added" if current.mode else "deleted", blocks, "mode")
        return
    if base.path != current.path:
        yield hunk("renamed", fact="path")
    if base.mode != current.mode and stat.S_IFMT(base.mode) == stat.S_IFMT(current.mode):
        yield hunk("mode", fact="mode")
    for group in lines.grouped(blocks):
        yield hunk("replaced" if account.is_whole else "lines", group)


def _steps(marks: Sequence[sides.Mark]) -> list[Snapshot]:
    return sorted({step.id: step for step, _ in marks if step.id}.values(), key=lambda step: step.time)


def _weakening(step: Snapshot, edits: Sequence[Edit], before: bytes) -> Iterator[_Weakening]:
    removed = [line for edit in edits for line in edit.removed]
    written = [line for line in removed if line.born]
    if not (checks := flags.checks(line.text for line in written)):
        return
    added = flags.strength(line.text for edit in edits for line in edit.added)
    if added.is_below(flags.strength(line.text for line in removed)):
        authors = _ids_of([step, *(line.born[0] for line in written if line.born)])
        yield _Weakening(authors, checks, flags.strength(lines.split(before)))


def _ids_of(steps: Sequence[Snapshot]) -> set[str]:
    return {id for step in steps for id in (step.id, turns.id_of(step.caller)) if id}


def _flagged(hunk: Hunk, account: Account, has_tests: bool, weakenings: Sequence[_Weakening]) -> Hunk:
    base, current = account.base, account.current
    removed = [line.text for block in hunk.blocks for line in cut(base.lines, block.old)]
    added = [line.text for block in hunk.blocks for line in cut(current.lines, block.new)]
    found, lost = {*flags.of_path(base.path), *flags.of_path(current.path)}, None
    if not account.is_whole and _secrets.has_credential(os.fsdecode(b"".join(added))):
        found.add("secret")
    if has_tests and hunk.kind == "renamed":
        if not flags.has_tests(current.path) and flags.checks(line.text for line in base.lines):
            found.add("test-weakened")
    elif has_tests:
        before, after = flags.strength(removed), flags.strength(added)
        if after.skips > before.skips or any(_persists(each, hunk, account) for each in weakenings):
            found.add("test-weakened")
        elif after.is_below(before):
            lost = flags.checks(removed) - flags.checks(added)
    return hunk._replace(flags=frozenset(found), lost_checks=lost)


def _persists(weakening: _Weakening, hunk: Hunk, account: Account) -> bool:
    if weakening.authors.isdisjoint(_ids_of(hunk.steps)):
        return False
    texts = lines.split(account.data)
    return bool(weakening.checks - flags.checks(texts)) and flags.strength(texts).is_below(weakening.before)
