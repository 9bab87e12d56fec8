"""Cutting the changes of some steps into hunks, and finding how each stands with what has been done since."""

import stat
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..._base import fspaths
from ..._store.snapshots import Changes
from ..._store.versions import Version, same
from ..._timeline import lines
from ..._timeline.diffing import PathChange
from ..._timeline.lines import Block
from . import files
from .draft import Draft

Kind = Literal["lines", "mode", "added", "deleted", "renamed", "modified"]
State = Literal["clean", "conflicts", "back"]


class Hunk(NamedTuple):
    """What is taken back all together or not at all. Only "lines" and "mode" are less than a file's whole change."""

    run: int  # where others' work lies between changes to a file, each run of them has hunks of its own
    path: str  # as git names it
    kind: Kind
    changes: Changes[Version]  # all of the file's, with its old name's and those of folders that came or went with it
    source: str = ""  # where it was renamed from
    texts: tuple[bytes, bytes] = (b"", b"")  # the old side and the new, for "lines"
    blocks: tuple[Block, ...] = ()
    conflicts: tuple[bool, ...] = (False,)  # for each block, or for the whole, whether later work is in its way
    line: int = 0  # about where it is in the file now, from 1

    @property
    def names(self) -> tuple[str, ...]:
        return (self.source, self.path) if self.source else (self.path,)

    def split(self) -> list["Hunk"]:
        """One for each of its blocks."""
        if not self.blocks:
            return [self]
        first = self.blocks[0].new.start
        return [
            self._replace(blocks=(block,), conflicts=(conflicts,), line=self.line + block.new.start - first)
            for block, conflicts in zip(self.blocks, self.conflicts, strict=True)
        ]


def of_change(
    draft: Draft, number: int, run: Changes[Version], change: PathChange, arrivals: files.Arrivals
) -> Iterator[Hunk]:
    """The hunks of one file in a run, without those that are back already."""
    whole = Hunk(number, change.path, change.change, _with_folders(run, change), change.source)
    old, new = run[change.path]
    if change.change == "modified" and old and new:
        before, after = draft.merger.text(old), draft.merger.text(new)
        if before is not None and after is not None:
            if old.mode != new.mode:
                yield from _unless_back(draft, whole._replace(kind="mode"), arrivals)
            yield from _of_text(draft, whole._replace(kind="lines", texts=(before, after)), arrivals)
            return
    yield from _unless_back(draft, whole, arrivals)


def _with_folders(run: Changes[Version], change: PathChange) -> Changes[Version]:
    names = [name for name in (change.source, change.path) if name]
    changes = {name: run[name] for name in names}
    for folder in fspaths.all_parents(names):
        pair = run.get(folder)
        if pair and None in pair and any(side and stat.S_ISDIR(side.mode) for side in pair):
            changes[folder] = pair
    return changes


def _unless_back(draft: Draft, hunk: Hunk, arrivals: files.Arrivals) -> Iterator[Hunk]:
    state = state_of(draft, [hunk], arrivals)
    if state != "back":
        yield hunk._replace(conflicts=(state == "conflicts",))


def _of_text(draft: Draft, whole: Hunk, arrivals: files.Arrivals) -> Iterator[Hunk]:
    before, after = whole.texts
    present = draft.merger.text(draft.file(whole.path))
    later = [] if present is None else lines.blocks(after, present)
    states: dict[Block, State] = {}
    for block in lines.blocks(before, after):
        if present is None or any(_is_near(block.new, each.old) for each in later):
            states[block] = state_of(draft, [whole._replace(blocks=(block,))], arrivals)
        else:
            states[block] = "clean"
    on_disk = draft.merger.text(draft.now(whole.path))
    moved = later if on_disk in (None, present) else lines.blocks(after, on_disk or b"")
    for group in lines.grouped(block for block, state in states.items() if state != "back"):
        start = group[0].new.start
        shift = sum(len(each.new) - len(each.old) for each in moved if each.old.stop <= start)
        conflicts = tuple(states[block] == "conflicts" for block in group)
        yield whole._replace(blocks=tuple(group), conflicts=conflicts, line=start + shift + 1)


def _is_near(one: range, other: range) -> bool:
    return one.start <= other.stop + lines.CONTEXT and other.start <= one.stop + lines.CONTEXT


def state_of(draft: Draft, hunks: Sequence[Hunk], arrivals: files.Arrivals) -> State:
    """What would come of taking back these hunks, which are of one file and run."""
    changes = changes_of(draft, hunks)
    if all(same(draft.file(path), new) for path, (_, new) in changes.items()):
        return "clean"
    trial = draft.trial()
    files.take_back(trial, changes, arrivals)
    if trial.has_clashes:
        return "conflicts"
    folders = changes.keys() - set(hunks[0].names)
    is_back = all(same(version, draft.file(path)) for path, version in trial.files.items() if path not in folders)
    return "back" if is_back else "clean"


def changes_of(draft: Draft, hunks: Sequence[Hunk]) -> Changes[Version]:
    """The changes as they would be if the steps had made only these hunks, of one file and run, and those last."""
    first = hunks[0]
    old, new = first.changes[first.path]
    if first.kind not in ("lines", "mode") or not (old and new):
        return first.changes
    version = new
    if of_lines := [hunk for hunk in hunks if hunk.kind == "lines"]:
        before, after = of_lines[0].texts
        blocks = (block for hunk in of_lines for block in hunk.blocks)
        data = lines.reverted(lines.split(before), lines.split(after), blocks)
        version = old if data == before else draft.merger.with_content(old, data)
    mode = old.mode if any(hunk.kind == "mode" for hunk in hunks) else new.mode
    return {first.path: (version._replace(mode=mode, links=old.links), new)}
