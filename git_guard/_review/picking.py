"""Laying some steps' changes of a file over another version of it, such as HEAD's, and nobody else's changes."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from .. import _git
from .._base.errors import Damaged
from .._store.snapshots import Snapshot
from .._store.versions import Version, same
from .._timeline import lines
from .._timeline.lines import cut
from . import blame, replay, sides
from .account import Account, Edit
from .contents import Contents, NotText
from .sides import Line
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
    """What has been taken back since is left out. `base` is under the name that the first step found."""
    its = track.since(lambda change: is_among(ids, change))
    first_path = its.first_path
    if not same(base, its.first) and _has_been_committed(base, its, contents):
        last = max((each.number for each in its.changes if is_same_to_git(each.version, base)), default=0)
        if last and not (its := its.since(lambda change: change.number > last and is_among(ids, change))).events:
            return Picked(first_path, base)
    if same(base, its.first) and all(is_among(ids, each) and not each.incoming for each in its.changes):
        return Picked(its.path, its.version)
    try:
        return _Picking(track, Account(its, contents, is_whole=False), ids, contents).onto(base, its)
    except (NotText, Damaged):
        return _Picking(track, Account(its, contents, is_whole=True), ids, contents).onto(base, its)


def _has_been_committed(base: Version | None, its: Track, contents: Contents) -> bool:
    """Has HEAD got another version of the file since the first of the changes?"""
    head = its.changes[0].step.head
    return bool(base) and (
        not head or _git.resolve(contents.chain.store, f"{head}:{its.first_path}") != (base and base.oid)
    )


def is_same_to_git(one: Version | None, other: Version | None) -> bool:
    return bool(one and other and (one.content, one.git_mode) == (other.content, other.git_mode))


class _Picking:
    """The account is kept the other way round: the chosen changes go into its base, and all others are owed."""

    def __init__(self, track: Track, account: Account, ids: Collection[str], contents: Contents) -> None:
        self.track, self.account, self.ids, self.contents = track, account, ids, contents
        self.had: set[bytes] = set()  # the lines of the version that it starts from
        self.added: set[Line] = set()
        self.removed: set[bytes] = set()
        self.resting: dict[bytes, tuple[Change, range]] = {}  # the lines that build on others' work, and where that is

    def onto(self, base: Version | None, its: Track) -> Picked:
        account = self.account
        account.rebase(base)
        start = sides.joined(account.base.lines)
        self.had = set(lines.split(start))
        for change in self._joined(its.changes):
            for part in [change] if account.is_whole else replay.parts_of(change, account, self.contents):
                if is_among(self.ids, part):
                    self._take_chosen(part, base)
                else:
                    self._take_other(part)
        path, mode, result = account.base
        if not mode:
            return Picked(path, None)
        if account.is_whole:
            return Picked(path, account.versions[sides.joined(result)]._replace(mode=mode))
        if needed := next((self.resting[line.text] for line in result if line.text in self.resting), None):
            raise DoesNotApply(path, self._authors(*needed))
        return Picked(path, self.contents.make(mode, self._without_others(start, sides.joined(result))))

    def _joined(self, changes: Sequence[Change]) -> Iterator[Change]:
        """Chosen changes that follow each other are one, so what they stash and pop, or delete and write, stays out."""
        for is_chosen, run in groupby(changes, key=lambda change: is_among(self.ids, change) and not change.incoming):
            its = list(run)
            yield from [its[-1]._replace(number=its[0].number)] if is_chosen else its

    def _take_chosen(self, change: Change, base: Version | None) -> None:
        account = self.account
        if change.path == account.current.path and same(change.version, account.version):
            return
        differs, before, in_base = bool(account.blocks()), account.current, set(account.base.lines)
        lacks_the_file = before.mode and not account.base.mode
        if change.version and (lacks_the_file or (account.is_whole and differs and not same(base, change.version))):
            raise DoesNotApply(change.path, self._makers(change))
        for edit in account.take(change._replace(way="edit"), is_owed=False, may_return=False):
            place = next((self.resting[line.text] for line in edit.removed if line.text in self.resting), None)
            if not place and (span := _others_lines(edit, before.lines, in_base)):
                place = change, span
            if place:
                self.resting |= {line.text: place for line in edit.added if line.text not in self.had}
            self.added.update(edit.added)
            self.removed.update(line.text for line in edit.removed)

    def _take_other(self, change: Change) -> None:
        """A later prompt's edit stays uncommitted. What the person, an undo or git has taken back is left out."""
        account, change = self.account, change._replace(way="return") if change.way == "rejection" else change
        if change.step.by == "agent" and change.way == "edit":
            account.take(change, is_owed=True)
        elif change.step.by == "guard" or account.returns(change):
            account.take(change, is_owed=False)
        else:
            if account.version and change.version and not account.is_whole:
                back = self.contents.make(account.version.mode, self._taken_back(self.contents.text(change.version)))
                part = change._replace(path=account.current.path, version=back, way="edit")
                account.take(part, is_owed=False, may_return=False)
            account.take(change, is_owed=True)

    def _taken_back(self, data: bytes) -> bytes:
        """The file with just those blocks of a change that delete chosen lines, or put earlier ones in their place."""
        self.account.blocks()
        current, texts, others = self.account.current.lines, lines.split(data), []
        for block in lines.blocks(self.account.data, data):
            new = set(cut(texts, block.new))
            concerns_them = not (self.added.isdisjoint(cut(current, block.old)) and self.removed.isdisjoint(new))
            if not (concerns_them and new <= self.had | self.removed):
                others.append(block)
        return lines.reverted(lines.split(self.account.data), texts, others)

    def _without_others(self, start: bytes, data: bytes) -> bytes:
        """An undo in between may have taken back other work too."""
        old, new, added = lines.split(start), lines.split(data), {line.text for line in self.added}
        blocks = lines.blocks(start, data)
        others = (b for b in blocks if added.isdisjoint(cut(new, b.new)) and self.removed.isdisjoint(cut(old, b.old)))
        return lines.reverted(old, new, others)

    def _makers(self, change: Change) -> list[Snapshot]:
        """The step that made the file, or else that left it as the change found it."""
        earlier = [each.step for each in self.track.changes if each.number < change.number and each.step.by]
        others = [step for step in earlier if step.id not in self.ids]
        return others[:1] if self.track.first is None else others[-1:]

    def _authors(self, change: Change, span: range) -> list[Snapshot]:
        earlier = [each for each in self.track.changes if each.number < change.number]
        found = cut(blame.authors(self.track, earlier, self.contents), span)
        return list({step.id: step for step in found if step and step.id not in self.ids}.values())


def _others_lines(edit: Edit, before: Sequence[Line], in_base: set[Line]) -> range | None:
    """The lines that an edit replaces, or comes between, if they are someone else's."""
    if edit.removed:
        return None if in_base.issuperset(edit.removed) else range(edit.at, edit.at + len(edit.removed))
    span = range(edit.at - 1, edit.at + 1)
    return span if 0 < edit.at < len(before) and in_base.isdisjoint(cut(before, span)) else None
