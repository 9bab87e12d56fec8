"""Going through all that has happened to one file, to find how it differs from its base."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .._base.errors import Damaged
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import lines, turns
from .._timeline.lines import Block
from . import checkouts, committed, flags, sides
from .account import Account, Edit, Fact
from .contents import Contents, NotText
from .kept import Keeping, key_of
from .sides import Mark
from .tracks import Change, Commit, Track

Keepings = Sequence[tuple[int, Keeping]]  # in order, each with the number of the snapshot that it followed


class Weakening(NamedTuple):
    """An agent took out a test or an assertion that an agent had written, so no hunk shows it as removed."""

    authors: set[str]  # that step, those that had written the lines, and their prompts
    checks: Counter[bytes]
    before: flags.Strength


class State(NamedTuple):
    path: str
    version: Version | None
    texts: Sequence[bytes]  # its lines


class Difference(NamedTuple):
    base: State
    current: State
    blocks: Mapping[Block, Sequence[Mark]]
    setters: Mapping[Fact, Snapshot]  # who gave the file its name and its mode
    is_text: bool = True
    weakenings: Sequence[Weakening] = ()


def difference(track: Track, keepings: Keepings, contents: Contents) -> Difference:
    """The track begins with an agent's change."""
    try:
        if len(track.events) == 1 and not (keepings or track.changes[0].incoming):
            return _of_one_change(track, contents)
        return _replayed(track, keepings, contents, is_whole=False)
    except (NotText, Damaged):
        return _replayed(track, keepings, contents, is_whole=True)


def _of_one_change(track: Track, contents: Contents) -> Difference:
    """It needs no account, which would take too long for the thousands of files that one command can change."""
    step, old, new = track.changes[0].step, contents.text(track.first), contents.text(track.version)
    blocks = {block: [(step, number) for number in (*block.old, *block.new)] for block in lines.blocks(old, new)}
    base = State(track.first_path, track.first, lines.split(old))
    current = State(track.path, track.version, lines.split(new))
    return Difference(base, current, blocks, {"path": step, "mode": step})


def _replayed(track: Track, keepings: Keepings, contents: Contents, is_whole: bool) -> Difference:
    account = Account(track, contents, is_whole)
    first, has_tests = account.data, not is_whole and any(map(flags.has_tests, track.names))
    weakenings: list[Weakening] = []
    for event in sorted([*track.events, *keepings], key=lambda event: event[0]):
        if isinstance(event, Change):
            for change in [event] if is_whole else parts_of(event, account, contents):
                before, is_owed = account.data, change.is_an_agents
                edits = account.take(change, is_owed)
                if has_tests and is_owed:
                    weakenings += _weakening(change.step, edits, before)
        elif isinstance(event, Commit):
            committed.take(account, event.file, contents.chain)
        elif part := event[1].files.get(key_of(account.current.path, account.version)):
            account.keep(list(filter(part.has, account.blocks())), part.facts)

    blocks = {block: account.marks(block) for block in account.blocks()}
    base, current = account.base, account.current
    old, data = None, sides.joined(base.lines)
    if base.mode and is_whole:
        old = account.versions[data]._replace(mode=base.mode)
    elif base.mode:
        old = track.first._replace(mode=base.mode) if track.first and data == first else contents.make(base.mode, data)
    setters = {fact: step for (fact, value), step in account.setters.items() if value == getattr(current, fact)}
    states = State(base.path, old, lines.split(data)), State(current.path, account.version, lines.split(account.data))
    return Difference(*states, blocks, setters, not is_whole, weakenings)


def parts_of(change: Change, account: Account, contents: Contents) -> list[Change]:
    """What the call has taken from existing commits, if anything, and then the rest."""
    if not (change.incoming and change.version and account.version):
        return [change]
    data = checkouts.with_only_theirs(
        change.incoming, account.data, contents.text(change.version), contents.chain.reader
    )
    theirs = contents.make(account.version.mode, data)
    return [change._replace(path=account.current.path, version=theirs, way="checkout"), change]


def _weakening(step: Snapshot, edits: Sequence[Edit], before: bytes) -> Iterator[Weakening]:
    removed = [line for edit in edits for line in edit.removed]
    written = [line for line in removed if line.born]
    if not (checks := flags.checks(line.text for line in written)):
        return
    added = flags.strength(line.text for edit in edits for line in edit.added)
    if added.is_below(flags.strength(line.text for line in removed)):
        authors = ids_of([step, *(line.born[0] for line in written if line.born)])
        yield Weakening(authors, checks, flags.strength(lines.split(before)))


def ids_of(steps: Sequence[Snapshot]) -> set[str]:
    """With those of their prompts."""
    return {id for step in steps for id in (step.id, turns.id_of(step.caller)) if id}
