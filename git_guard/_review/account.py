"""One file as it is, and as it would be without the changes that are still owed a review. That is its base.

An owed change alters only the file. Anyone else's alters the base too, and so is context. Keeping a hunk copies it
into the base, and rejecting it copies the base into the file. What is up for review is how the two differ.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import lines
from .._timeline.lines import Block, cut
from . import sides
from .contents import Contents
from .sides import Line
from .tracks import Change, Track

# What a file has besides its lines. A mode of 0 means that it does not exist.
Fact = Literal["path", "mode"]
FACTS: tuple[Fact, ...] = ("path", "mode")


class Side(NamedTuple):
    path: str
    mode: int
    lines: list[Line]


class Edit(NamedTuple):
    """One block of a change."""

    at: int  # where it begins, in the version before
    removed: Sequence[Line]
    added: Sequence[Line]


class _Earlier(NamedTuple):
    base: Side
    current: Side
    was_undone: bool  # so whoever types the same again is its author


class Account:
    def __init__(self, track: Track, contents: Contents, is_whole: bool) -> None:
        """A file that `is_whole` is not text, and each of its versions stands as a single line."""
        self._contents, self.is_whole = contents, is_whole
        self.versions: dict[bytes, Version] = {}  # for which those lines stand
        self.version, self.data = track.first, self.read(track.first)
        self.base = self.current = _side(track.first_path, track.first, list(map(Line, lines.split(self.data))))
        self.setters: dict[tuple[Fact, object], Snapshot] = {}  # the owed steps that gave the facts these values
        self._latest = Snapshot("", 0)  # of the owed steps
        self._is_netted = True
        self._removed: dict[bytes, Line] = {}  # the last line of each text that has gone
        states = [_state_of(track.first_path, track.first), *(_state_of(c.path, c.version) for c in track.changes)]
        self._recurring = {state for state, times in Counter(states).items() if times > 1}
        self._states: dict[object, _Earlier] = {}  # as they last were, at those versions

    def read(self, version: Version | None) -> bytes:
        if not (version and self.is_whole):
            return self._contents.text(version)
        self.versions[text := f"{version.content}\n".encode()] = version
        return text

    def rebase(self, version: Version | None) -> None:
        """Start from another base, before any change is taken."""
        data = self.read(version)
        self.base = _side(self.base.path, version, list(map(Line, lines.split(data))))
        shared = sides.sharing(self.base.lines, self.current.lines, lines.blocks(data, self.data))
        self.current = self.current._replace(lines=shared)

    def blocks(self) -> list[Block]:
        self._net(())
        return sides.differences(self.base.lines, self.current.lines)

    def returns(self, change: Change) -> bool:
        """Does the change make the file just what it was at some earlier time?"""
        earlier = self._states.get(_state_of(change.path, change.version))
        return earlier is not None and change.way != "rejection" and not (change.way == "edit" and earlier.was_undone)

    def take(self, change: Change, is_owed: bool, may_return: bool = True) -> list[Edit]:
        if not is_owed:
            self._net(())
        if self._recurring and (state := _state_of(self.current.path, self.version)) in self._recurring:
            self._states[state] = _Earlier(self.base, self.current, change.step.by == "guard")
        before, data = self.current, self.read(change.version)
        if may_return and not is_owed and self.returns(change):
            self.version, self.data = change.version, data
            self._removed.update((line.text, line) for line in before.lines if line.born or line.died)
            self._return_to(*self._states[_state_of(change.path, change.version)][:2])
            return []
        edits = self._edit(change, data, is_owed)
        changed = [fact for fact in FACTS if getattr(before, fact) != getattr(self.current, fact)]
        if is_owed:
            self._latest, self._is_netted = change.step, self.base.lines is before.lines
            self.setters |= {(fact, getattr(self.current, fact)): change.step for fact in changed}
        else:
            self._follow(change, before, edits, changed)
        return edits

    def _edit(self, change: Change, data: bytes, is_owed: bool) -> list[Edit]:
        """Alter only the file. A line that comes back is still its first author's."""
        step, texts, old = change.step, lines.split(data), self.current.lines
        new: list[Line] = []
        edits, position = [], 0
        for block in lines.blocks(self.data, data):
            removed = cut(old, block.old)
            added = [Line(texts[number], (step, number) if is_owed else None) for number in block.new]
            if change.way != "edit":
                for line in added:
                    line.born = (line.text in self._removed and self._removed[line.text].born) or line.born
            elif removed and added and removed[-1].text == added[0].text.removesuffix(b"\n").removesuffix(b"\r"):
                added[0].born = added[0].born or removed[-1].born  # the last line has only been given an end
            if is_owed:
                for number, line in zip(block.old, removed, strict=True):
                    line.died = step, number
            new += old[position : block.old.start]
            new += added
            position = block.old.stop
            edits.append(Edit(block.old.start, removed, added))
        self._removed.update((line.text, line) for edit in edits for line in edit.removed)
        new += old[position:]
        self.version, self.data, self.current = change.version, data, _side(change.path, change.version, new)
        return edits

    def _return_to(self, base: Side, current: Side) -> None:
        """All is as it was when the file last had this content, apart from what has been kept since."""
        self.base, self.current, self._is_netted = base, current, False
        facts = [fact for fact in FACTS if (fact, getattr(current, fact)) not in self.setters]
        self.keep([block for block in self.blocks() if not self.marks(block)], facts)

    def marks(self, block: Block) -> list[sides.Mark]:
        died = (line.died for line in cut(self.base.lines, block.old))
        born = (line.born for line in cut(self.current.lines, block.new))
        return list(filter(None, (*died, *born)))

    def _follow(self, change: Change, before: Side, edits: Sequence[Edit], changed: Sequence[Fact]) -> None:
        """Make the base follow a change that is not owed, except where that only puts owed work back or away."""
        is_new_work = change.step.by != "guard"
        facts = [fact for fact in changed if is_new_work or (fact, getattr(self.current, fact)) not in self.setters]
        if "mode" in facts and not (before.mode and self.current.mode):  # it has made the file, or deleted it
            for line in self.current.lines:
                line.born = None
            self.base = self.current
            return
        if "mode" in facts and not self.base.mode:  # the file is still an agent's, whatever its mode
            self.setters["mode", self.current.mode] = self.setters.get(("mode", before.mode), self._latest)
            facts.remove("mode")
        self.keep([], facts)
        owed = [change.way != "edit" and (not is_new_work or _is_owed_work(edit)) for edit in edits]
        if self.base.lines == before.lines and not any(owed):
            self._into_base([line for edit in edits for line in edit.added], self.current.lines)
            return
        places, forms = self._places(before.lines, edits)
        self._is_netted = False
        self._net([line for edit in edits for line in (*edit.removed, *edit.added)])
        if change.way == "rejection":
            return
        present = set(self.current.lines)
        coming: dict[Line, int] = {}
        going: set[Line] = set()
        for edit, place, is_owed in zip(edits, places, owed, strict=True):
            stays_owed = {line for line in edit.added if line.born and (is_owed or change.way == "edit")}
            added = [line for line in edit.added if line in present and line not in stays_owed]
            follows_its_line = bool(stays_owed) and not is_owed and edit.removed[-1] in forms
            coming |= dict.fromkeys(added, place + follows_its_line)
            going.update(line for line in edit.removed if not (is_owed and line.died))
            if (added or not is_owed) and not stays_owed:
                going.update(forms[line] for line in edit.removed if line in forms)
        self._into_base(coming, self._base_with(coming, going))

    def _places(self, before: Sequence[Line], edits: Sequence[Edit]) -> tuple[list[int], dict[Line, Line]]:
        """Where in the base each edit belongs, and the base's form of the owed lines around the edits."""
        base = self.base.lines
        numbers = {line: number for number, line in enumerate(base)}
        forms: dict[Line, Line] = {}
        starts = [edit.at for edit in edits]
        for block in sides.differences(base, before):
            edit = edits[bisect_right(starts, block.new.stop) - 1] if edits else None
            if edit and edit.at <= block.new.stop and edit.at + len(edit.removed) >= block.new.start:
                forms |= sides.earlier_forms(base, before, block)

        def number_of(line: Line) -> int | None:
            return numbers.get(forms.get(line, line))

        def place(edit: Edit) -> int:
            following = before[edit.at + len(edit.removed) :][:1]
            if replaced := [number for line in edit.removed if (number := number_of(line)) is not None]:
                return replaced[0]
            if edit.at and before[edit.at - 1] not in numbers and all(line in numbers for line in following):
                return numbers[following[0]] if following else len(base)
            preceding = (number_of(before[number]) for number in reversed(range(edit.at)))
            return next((number + 1 for number in preceding if number is not None), 0)

        return list(map(place, edits)), forms

    def _base_with(self, coming: Mapping[Line, int], going: Collection[Line]) -> list[Line]:
        base, result, position = self.base.lines, list[Line](), 0
        for block in sides.differences(base, self.current.lines):
            result += base[position : block.old.start]
            position = block.old.start
            for line in (line for line in cut(self.current.lines, block.new) if line in coming):
                place = min(max(coming[line], position), block.old.stop)
                result += (each for each in base[position:place] if each not in going)
                result.append(line)
                position = place
            result += (each for each in base[position : block.old.stop] if each not in going)
            position = block.old.stop
        return [*result, *base[position:]]

    def _into_base(self, accepted: Iterable[Line], base: Sequence[Line]) -> None:
        """A file that an agent made is in the base once any line is. Only its last line may lack an end."""
        for line in accepted:
            line.born = None
        base = list(base)
        for number, line in enumerate(base[:-1]):
            if not line.text.endswith(b"\n"):
                base[number] = Line(line.text + (b"\r\n" if b"\r\n" in self.data else b"\n"))
                base[number].died, self._is_netted = line.died, False
        self.base = self.base._replace(lines=base, mode=self.base.mode or (self.current.mode if base else 0))

    def _net(self, just_changed: Iterable[Line]) -> None:
        """This may choose another of two lines that look alike as the changed one, which then needs a mark."""
        if self._is_netted:
            return
        base, was, self._is_netted = self.base.lines, self.current.lines, True
        now = sides.netted(base, was)
        self.current = self.current._replace(lines=now)
        if now != was:
            for line in set(was).intersection(base).difference(now, just_changed):
                line.died = self._latest, -len(line.text)
            for line in set(now).difference(was, base):
                line.born = self._latest, -len(line.text)

    def keep(self, blocks: Sequence[Block], facts: Iterable[Fact]) -> None:
        self.replace({block: cut(self.current.lines, block.new) for block in blocks})
        for fact in facts:
            self.setters.pop((fact, getattr(self.current, fact)), None)
            self.base = self.base._replace(**{fact: getattr(self.current, fact)})
        if not self.base.mode:
            self.base = self.base._replace(lines=[], path=self.current.path)

    def replace(self, parts: Mapping[Block, Sequence[Line]]) -> None:
        """Give the base other lines in these blocks. What they have in common with the file is no longer owed."""
        if not parts:
            return
        base = list(self.base.lines)
        for block in sorted(parts, key=lambda block: block.old.start, reverse=True):
            for line in cut(base, block.old):
                line.died = None
            base[block.old.start : block.old.stop] = parts[block]
        self._into_base((line for its in parts.values() for line in its), base)

    def last_removed(self, text: bytes) -> Line | None:
        return self._removed.get(text)


def _is_owed_work(edit: Edit) -> bool:
    """A merge or a stash may bring back a block that was up for review. Blank lines and braces alone prove nothing."""
    has_words = any(re.search(rb"\w", line.text) for line in (*edit.removed, *edit.added))
    return has_words and all(line.died for line in edit.removed) and all(line.born for line in edit.added)


def _side(path: str, version: Version | None, its: list[Line]) -> Side:
    return Side(path, version.mode if version else 0, its)


def _state_of(path: str, version: Version | None) -> object:
    return path, version and (version.mode, version.content)
