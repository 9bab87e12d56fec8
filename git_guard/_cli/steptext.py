"""Steps as lines of text, for `timeline`, `diff`, `show` and the list that `rewind` offers."""

import os
import re
import shutil
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

from .._base import fspaths
from .._base.request import Caller
from .._base.text import count, printable, some
from .._operations.browsing import Step, Turn
from .._operations.screening import Patch
from .._secrets.messages import shortened
from .._store.configkeys import Values
from .._store.snapshots import Changes, Snapshot, net_config
from .._timeline import steps, turns
from . import configtext
from .output import Paint, Screened

if TYPE_CHECKING:
    from .._timeline.diffing import PathChange

INDENT = " " * 7
_LEFT = len("kqzmw  14:02  outside  ")
_NARROWEST = 50
_AUTHOR_COLORS = {"agent": "green", "outside": "blue", "guard": "cyan"}
_LINE_COLORS = {"+": "green", "-": "red", "@": "cyan"}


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
    line = shortened(text, width)
    while cells(line) > width:
        line = line.removesuffix("...")[:-1] + "..."
    return line


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def terminal_width() -> int:
    """Where nothing says how wide the output may be, little is cut."""
    is_known = sys.stdout.isatty() or os.environ.get("COLUMNS")
    return min(shutil.get_terminal_size().columns, 160) if is_known else 160


def rows(found: Iterator[Step], width: int, paint: Paint, ahead: int = 40) -> Iterator[Row]:
    """Newest first. The columns are measured over `ahead` steps at a time, and the files are given room first."""
    turn, day = (("", ""), ""), time.strftime("%Y-%m-%d")
    room, files_column, counts_column = max(width, _NARROWEST) - _LEFT, 0, 0
    while batch := list(islice(found, ahead)):
        files, counts = (
            [_files(step, room * 2 // 5) for step in batch],
            [_counts(step.changes, paint) for step in batch],
        )
        files_column, counts_column = max(files_column, *map(cells, files)), max(counts_column, *map(cells, counts))
        for step, names, lines in zip(batch, files, counts, strict=True):
            snapshot, when = step.snapshot, time.localtime(step.snapshot.time // 1000)
            if day != (day := time.strftime("%Y-%m-%d", when)):
                yield Row("day", paint(day, "bold"), step)
            for name in step.names:
                yield Row("name", INDENT + paint(f"saved as {printable(name)}", "yellow"), step, name)
            if snapshot.by == "agent" and turn != (turn := (turns.key_of(snapshot.caller), step.worktree)):
                yield Row("prompt", _prompt_row(step, width, paint), step)
            if snapshot.by:
                start = f"{_pad(names, files_column)}  {_pad(lines, counts_column)}"
                author = paint(f"{snapshot.by:<7}", _AUTHOR_COLORS[snapshot.by])
                what = _title_and_labels(step, room - cells(start) - 2, paint)
                fields = (paint(snapshot.id, "yellow"), time.strftime("%H:%M", when), author, start, what)
                yield Row("step", "  ".join(fields).rstrip(), step)


def _prompt_row(step: Step, width: int, paint: Paint) -> str:
    caller = step.snapshot.caller
    where = f" in {fit(fspaths.tilde(step.worktree), 60)}" if step.worktree else ""
    text = heading(caller, width - len(INDENT) - cells(where)) + where
    return f"{paint(turns.id_of(caller), 'yellow') or ' ' * 5}  {paint(text, 'bold')}"


def _title_and_labels(step: Step, room: int, paint: Paint) -> str:
    flags = [*labels(step), *(["partly covered"] if step.snapshot.not_covered else [])]
    if step.snapshot.delta.config:
        flags.append("config")
    end = "".join(f" ({flag})" for flag in flags)
    text = title(step.snapshot) or (f'commit "{step.subject}"' if step.subject else "")
    if step.worktree and step.snapshot.by != "agent":
        text += f" in {fspaths.tilde(step.worktree)}"
    text = fit(text, room - cells(end)) if room - cells(end) > 6 else ""
    return ((paint(text, "dim") if step.undone else text) + paint(end, "red")).strip()


def prompt_rows(found: Iterator[Turn], width: int, paint: Paint, ahead: int = 40) -> Iterator[tuple[str, Turn | None]]:
    """One line for each prompt, and one where the day changes."""
    day = time.strftime("%Y-%m-%d")
    while batch := list(islice(found, ahead)):
        ends = [_amount_of(turn, paint) for turn in batch]
        agents = [steps.who(turn.prompt) for turn in batch]
        room = max(width - len("kqzmw  14:02  ") - max(map(cells, agents)) - max(map(cells, ends)) - 4, 16)
        texts = [f'"{fit(turn.prompt.prompt, room - 2)}"' if turn.prompt.prompt else "" for turn in batch]
        for turn, agent, text, end in zip(batch, agents, texts, ends, strict=True):
            when = time.localtime(turn.time // 1000)
            if day != (day := time.strftime("%Y-%m-%d", when)):
                yield paint(day, "bold"), None
            fields = (_pad(agent, max(map(cells, agents))), _pad(text, max(map(cells, texts))), end)
            yield "  ".join((paint(turns.id_of(turn.prompt), "yellow"), time.strftime("%H:%M", when), *fields)), turn


def _amount_of(turn: Turn, paint: Paint) -> str:
    if not turn.steps:
        return paint("no changes", "dim")
    files = count(sum(not change.folder for change in turn.changes), "file")
    amount = f"{count(len(turn.steps), 'step'):<7}  {files} {_counts(turn.changes, paint)}".rstrip()
    if net_config([step.snapshot for step in turn.steps]):
        amount += ", config"
    return amount + paint(" (undone)" if turn.undone else "", "red")


def heading(caller: Caller, width: int) -> str:
    """Whose turn it is, and what they were asked."""
    agent = steps.who(caller)
    return f'{agent}: "{fit(caller.prompt, max(width - cells(agent) - 4, 20))}"' if caller.prompt else agent


def title(step: Snapshot) -> str:
    """What was done, in the words of whoever did it."""
    caller = step.caller
    if step.by == "guard":
        typed = caller.command.removeprefix("git guard ")
        ids = step.undoes[-1:] if caller.tool == "rewind" else step.undoes
        return typed if all(id in typed for id in ids) else f"{typed} ({some(ids)})"
    if step.named or caller.command == caller.tool:
        return caller.tool
    return caller.description or f"$ {caller.command}"


def call_of(step: Snapshot) -> str:
    """The same where the files are not shown beside it, and with the command itself."""
    if step.named:
        files = [path for path, pair in step.delta.files.items() if any(side and side.oid for side in pair)]
        return f"{step.caller.tool} {some(files)}"
    return title(step._replace(caller=step.caller._replace(description="")))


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


def _counts(changes: Sequence["PathChange"], paint: Paint) -> str:
    return _amounts(sum(each.added for each in changes), sum(each.removed for each in changes), paint)


def _files(step: Step, room: int) -> str:
    """What a step changed, as fully as there is room for."""
    files = [change.path for change in step.changes if not change.folder]
    names = files or [change.path + "/" for change in step.changes] or list(step.snapshot.not_covered)
    names += step.snapshot.elsewhere
    if not names:
        return fit(_git_state(step.snapshot), room)
    short = [name if name.endswith("/") else name.rpartition("/")[2] for name in names]
    more = f" and {len(names) - 1:,} more" if names[1:] else ""
    wordings = [", ".join(names), ", ".join(short), names[0] + more, short[0] + more]
    fitting = (printable(text) for text in wordings if len(text) <= room and cells(printable(text)) <= room)
    return next(fitting, count(len(names), "file") if more else fit(short[0], room))


def _git_state(step: Snapshot) -> str:
    delta = step.delta
    names = [name.split("/", 2)[-1] for name in delta.refs if name == "HEAD" or name.startswith("refs/")]
    if any(delta.stashes):
        names.append("stash")
    names += delta.config
    return some(names, 2) or ("index" if delta.indexed else "merge or rebase" if delta.operation else "")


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
    yield from config_lines(delta.config)


def config_lines(changes: Changes[Values]) -> Iterator[str]:
    return (f"config    {clause}" for clause in configtext.clauses(changes))


def patch_lines(patches: Iterable[Patch], paint: Paint) -> Iterator[str]:
    for patch in patches:
        in_header = True
        for line in os.fsdecode(patch.data).split("\n")[:-1]:
            in_header = in_header and not line.startswith("@@")
            text, style = printable(line, keep="\t"), "bold" if in_header else _LINE_COLORS.get(line[:1])
            yield Screened(paint(text, style) if style else text)
