"""Laying some steps' changes of a file over another version of it, such as HEAD's, and nobody else's changes."""

from collections.abc import Collection
from typing import NamedTuple

from .._base.errors import Damaged
from .._store.snapshots import Snapshot
from .._store.versions import Version, same
from .._timeline import lines
from .._timeline.lines import cut
from . import blame, sides
from .account import Account
from .contents import Contents, NotText
from .tracks import Change, Track


class Picked(NamedTuple):
    path: str
    version: Version | None


class DoesNotApply(Exception):
    def __init__(self, path: str, steps: list[Snapshot]) -> None:
        """`steps` made what the changes build on, as far as the timeline knows."""
        self.path, self.steps = path, steps


def is_among(ids: Collection[str], change: Change) -> bool:
    return change.step.id in ids and change.way != "checkout"


def onto(base: Version | None, track: Track, ids: Collection[str], contents: Contents) -> Picked:
    """What has been undone or rejected since is left out. `base` is under the name that the first step found."""
    its = track.since(lambda change: is_among(ids, change))
    if same(base, its.first) and all(is_among(ids, change) for change in its.changes):
        return Picked(its.path, its.version)
    try:
        return _picked(base, track, Account(its, contents, is_whole=False), ids, contents)
    except (NotText, Damaged):
        return _picked(base, track, Account(its, contents, is_whole=True), ids, contents)


def _picked(base: Version | None, track: Track, account: Account, ids: Collection[str], contents: Contents) -> Picked:
    """The account is kept the other way round: the chosen changes go into its base, and all others are owed."""
    account.rebase(base)
    start = sides.joined(account.base.lines)
    had = set(lines.split(start))
    added, removed = set[bytes](), set[bytes]()
    resting: dict[bytes, tuple[Change, range]] = {}  # the lines that build on others' work, and where that was
    for change in track.since(lambda change: is_among(ids, change)).changes:
        if not is_among(ids, change):
            way = "return" if change.way == "rejection" else change.way
            account.take(change._replace(way=way), is_owed=change.step.by != "guard")
            continue
        account.blocks()
        before, in_base, is_missing = account.current, set(account.base.lines), not account.base.mode
        if is_missing and before.mode and change.version:
            raise DoesNotApply(change.path, _makers(track, change, ids))
        if account.is_whole and base and change.version and account.blocks() and not same(base, change.version):
            raise DoesNotApply(change.path, _makers(track, change, ids))
        for edit in account.take(change._replace(way="edit"), is_owed=False):
            span = range(edit.at, edit.at + len(edit.removed))
            under = edit.removed or before.lines[max(edit.at - 1, 0) : edit.at + 1]
            is_on_others = (
                not in_base.issuperset(under) if edit.removed else len(under) == 2 and in_base.isdisjoint(under)
            )
            source = next((resting[line.text] for line in edit.removed if line.text in resting), None)
            if is_on_others or source:
                place = source or (change, span or range(edit.at - 1, edit.at + 1))
                resting |= {line.text: place for line in edit.added if line.text not in had}
            added.update(line.text for line in edit.added)
            removed.update(line.text for line in edit.removed)

    result = account.base
    if not result.mode:
        return Picked(result.path, None)
    if account.is_whole:
        return Picked(result.path, account.versions[result.lines[0].text]._replace(mode=result.mode))
    data = sides.joined(result.lines)
    old, new = lines.split(start), lines.split(data)
    if needed := next((resting[text] for text in new if text in resting), None):
        raise DoesNotApply(result.path, _authors(track, *needed, ids, contents))
    # An undo in between may have taken back other work too.
    foreign = [
        block
        for block in lines.blocks(start, data)
        if added.isdisjoint(cut(new, block.new)) and removed.isdisjoint(cut(old, block.old))
    ]
    return Picked(result.path, contents.make(result.mode, lines.reverted(old, new, foreign)))


def _makers(track: Track, change: Change, ids: Collection[str]) -> list[Snapshot]:
    """The step that left the whole file as the change found it, or that made it."""
    earlier = [each for each in track.changes if each.number < change.number and each.step.by]
    others = [each.step for each in earlier if each.step.id not in ids]
    return others[:1] if track.first is None else others[-1:]


def _authors(track: Track, change: Change, span: range, ids: Collection[str], contents: Contents) -> list[Snapshot]:
    earlier = [each for each in track.changes if each.number < change.number]
    found = cut(blame.authors(track, earlier, contents), span)
    return list({step.id: step for step in found if step and step.id not in ids}.values())
