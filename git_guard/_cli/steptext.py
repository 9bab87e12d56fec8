"""Steps as lines of text, for `timeline`, `diff`, `show` and the list that `rewind` offers."""

import os
import re
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

from .._base.text import count, one_line, printable, some
from .._operations.browsing import Step
from .._store.snapshots import Snapshot
from .._timeline import steps
from .output import Paint

if TYPE_CHECKING:
    from .._timeline.diffing import PathChange

INDENT = " " * 7
_LEFT = len("kqzmw  14:02  outside  ")
_NARROWEST_TITLE, _READABLE_TITLE = 24, 40
_AUTHOR_COLORS = {"agent": "green", "outside": "blue", "guard": "cyan"}
LINE_COLORS = {"+": "green", "-": "red", "@": "cyan"}


class Row(NamedTuple):
    kind: Literal["day", "name", "prompt", "step"]
    text: str
    step: Step  # the one that follows, or that it shows
    name: str = ""


def cells(text: str) -> int:
    """How many columns of a terminal it takes."""
    text = re.sub(r"\x1b\[\d*m", "", text)
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))


def fit(text: str, width: int) -> str:
    """`text` on one printable line of at most `width` columns."""
    line = one_line(text, width)
    while cells(line) > width:
        line = line.removesuffix("...")[:-1] + "..."
    return line


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def rows(found: Iterator[Step], width: int, paint: Paint, ahead: int = 40) -> Iterator[Row]:
    """Newest first. The columns are measured over `ahead` steps at a time."""
    turn, today = ("", ""), time.strftime("%Y-%m-%d")
    day, column = today, 0
    while batch := list(islice(found, ahead)):
        for brief in (False, True):
            ends = [_summary(step, brief, paint) for step in batch]
            if (room := max(width - _LEFT - 2 - max(map(cells, ends)), _NARROWEST_TITLE)) >= _READABLE_TITLE:
                break
        titles = [fit(title(each.snapshot) or some([c.path for c in each.changes]), room) for each in batch]
        column = min(max(column, *map(cells, titles)), room)
        for step, what, end in zip(batch, titles, ends, strict=True):
            snapshot, when = step.snapshot, time.localtime(step.snapshot.time // 1000)
            if day != (day := time.strftime("%Y-%m-%d", when)):
                yield Row("day", paint(day, "bold"), step)
            for name in step.names:
                yield Row("name", INDENT + paint(f"saved as {printable(name)}", "yellow"), step, name)
            if snapshot.by == "agent" and turn != (turn := (snapshot.caller.session, snapshot.caller.turn)):
                yield Row("prompt", INDENT + paint(heading(snapshot, width - len(INDENT)), "bold"), step)
            if snapshot.by:
                author = paint(f"{snapshot.by:<7}", _AUTHOR_COLORS[snapshot.by])
                what = _pad(paint(what, "dim") if step.undone else what, column)
                fields = (paint(snapshot.id, "yellow"), time.strftime("%H:%M", when), author, what, end)
                yield Row("step", "  ".join(fields).rstrip(), step)


def heading(step: Snapshot, width: int) -> str:
    """Whose step it is, and what they were asked."""
    caller = step.caller
    who = one_line(f"{caller.host} {steps.shown(caller.session)}", 40)
    return f'{who}: "{fit(caller.prompt, max(width - cells(who) - 4, 20))}"' if caller.prompt else who


def title(step: Snapshot) -> str:
    """What was done, in the words of whoever did it."""
    caller = step.caller
    if step.by == "guard":
        typed = caller.command.removeprefix("git guard ")
        ids = step.undoes[-1:] if caller.tool == "rewind" else step.undoes
        return typed if all(id in typed for id in ids) else f"{typed} ({some(ids)})"
    if step.named:
        files = [path for path, pair in step.delta.files.items() if any(side and side.oid for side in pair)]
        return f"{caller.tool} {some(files)}"
    return f"$ {caller.command}" if caller.command else ""


def labels(step: Step) -> list[str]:
    snapshot = step.snapshot
    flags = {"undone": step.undone, "interrupted": snapshot.interrupted, "overlapped": snapshot.overlapped}
    flags |= {"imported": bool(snapshot.imported), "pinned": step.pinned}
    return [label for label, applies in flags.items() if applies]


def _amounts(added: int, removed: int, paint: Paint) -> str:
    amounts = []
    if added:
        amounts.append(paint(f"+{added}", "green"))
    if removed:
        amounts.append(paint(f"-{removed}", "red"))
    return " ".join(amounts)


def _summary(step: Step, brief: bool, paint: Paint) -> str:
    delta, files = step.snapshot.delta, [change for change in step.changes if not change.folder]
    amount = count(len(files), "file") if files else count(len(step.changes), "folder") if step.changes else ""
    lines = _amounts(sum(each.added for each in files), sum(each.removed for each in files), paint)
    git = [one_line(name.split("/", 2)[-1], 24) for name in delta.refs if name == "HEAD" or name.startswith("refs/")]
    if any(delta.stashes):
        git.append("stash")
    if not (git or (brief and amount)):
        git = ["index"] if delta.indexed else ["merge or rebase"] if delta.operation else []
    parts = (
        amount if brief else f"{amount:<8} {lines}".strip(),
        some(git, 2),
        one_line(some(step.snapshot.elsewhere, 1), 30) if step.snapshot.elsewhere else "",
        "partly covered" if step.snapshot.not_covered else "",
    )
    return ", ".join(filter(None, parts)) + paint("".join(f" ({label})" for label in labels(step)), "red")


def stat_lines(changes: Sequence["PathChange"], paint: Paint) -> Iterator[str]:
    names = [printable(f"{c.source} => {c.path}" if c.source else c.path + "/" * c.folder) for c in changes]
    width = min(max(map(cells, names), default=0), 60)
    for name, change in zip(names, changes, strict=True):
        amount = "binary" if change.binary else _amounts(change.added, change.removed, paint)
        yield f"{change.change:<8}  {_pad(name, width)}  {amount}".rstrip()


def git_lines(step: Snapshot) -> Iterator[str]:
    """What a step did besides changing files."""
    delta = step.delta

    def short(value: str) -> str:
        return printable(value.split("/", 2)[-1]) if "/" in value else value[:12]

    if delta.indexed:
        yield f"index     {some(sorted(delta.indexed), 5)}"
    for name, (old, new) in delta.refs.items():
        if name == "HEAD" or name.startswith("refs/"):
            verb = "moved" if old and new else "created" if new else "deleted"
            where = f"from {short(old)} to {short(new)}" if old and new else f"at {short(old or new or '')}"
            yield f"{verb:<8}  {printable(name)} {where}"
    before, after = delta.stashes
    yield from (f"stashed   {printable(text)}" for oid, text in after if (oid, text) not in before)
    yield from (f"unstashed {printable(text)}" for oid, text in before if (oid, text) not in after)
    if delta.operation:
        yield "changed   the state of a merge or rebase"


def patch_lines(patches: Iterable[bytes], paint: Paint) -> Iterator[str]:
    for patch in patches:
        in_header = True
        for line in os.fsdecode(patch).split("\n")[:-1]:
            in_header = in_header and not line.startswith("@@")
            text, style = printable(line, keep="\t"), "bold" if in_header else LINE_COLORS.get(line[:1])
            yield paint(text, style) if style else text
