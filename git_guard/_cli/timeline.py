"""`git guard timeline`, `diff` and `save`."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Annotated

import typer

from .._base.text import count, one_line, printable, shell_word, some
from .._operations import browsing, reports
from .._operations.browsing import Query, Step
from .._store.snapshots import is_id
from . import context, meter, output, selecting, steptext
from .context import PathsArgument
from .output import ColorOption, DryRunOption, JsonOption, Paint, QuietOption
from .selecting import LastOption, SessionOption, TurnOption

StatOption = Annotated[bool, typer.Option("--stat", help="List the files, with their lines added and removed.")]


def timeline(
    paths: PathsArgument = None,
    session: Annotated[str | None, typer.Option("--session", metavar="ID", help="Only this session's steps.")] = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="WHEN", help="Only since an age such as 10m, or an ISO 8601 time.")
    ] = None,
    max_count: Annotated[
        int | None, typer.Option("--max-count", "-n", min=0, metavar="COUNT", help="Show at most COUNT.")
    ] = None,
    text: Annotated[
        str | None, typer.Option("-S", metavar="TEXT", help="Only steps that changed how often TEXT occurs.")
    ] = None,
    stat: StatOption = False,
    patch: Annotated[bool, typer.Option("--patch", "-p", help="Show each step's patch.")] = False,
    as_json: JsonOption = False,
    color: ColorOption = None,
) -> None:
    """List every change as a step, under its prompt. The newest is first."""
    query = Query(paths or (), session, since, max_count, text, not as_json, patch and not as_json)
    found = browsing.timeline(context.request(), query)
    if as_json:
        output.print_json([reports.step(each) for each in found if each.snapshot.by])
    elif first := next(found, None):
        output.page(_lines(chain([first], found), query, stat, output.painter(color)))
    elif max_count != 0:
        output.hint(_why_none(query))


def _lines(found: Iterator[Step], query: Query, stat: bool, paint: Paint) -> Iterator[str]:
    width = min(shutil.get_terminal_size().columns, 160) if sys.stdout.isatty() else 160
    is_slow = query.patch or query.text is not None
    for row in steptext.rows(found, width, paint, ahead=1 if is_slow else 40):
        yield row.text
        if row.kind == "step" and stat:
            lines = (*steptext.stat_lines(row.step.changes, paint), *steptext.git_lines(row.step.snapshot))
            yield from (steptext.INDENT + line for line in lines)
        if row.kind == "step" and row.step.patch:
            yield from (*steptext.patch_lines(row.step.patch, paint), "")


def _why_none(query: Query) -> str:
    if step := next(filter(is_id, query.paths), None):
        return f"no step changed a path '{step}'; `git guard show {step}` shows the step of that id"
    conditions = {
        "of session '{}'": query.session,
        "since {}": query.since,
        "that changed {}": some(query.paths) or None,
        "that added or removed '{}'": query.text,
    }
    given = [words.format(one_line(value, 200)) for words, value in conditions.items() if value is not None]
    return f"there is no step {' '.join(given)}" if given else "no steps yet; each change will be one"


def diff(
    step: Annotated[
        str | None,
        typer.Argument(
            metavar="[STEP]", help="A step or its TXID, or a saved name for all that came after it.", show_default=False
        ),
    ] = None,
    paths: PathsArgument = None,
    last: LastOption = False,
    turn: TurnOption = False,
    session: SessionOption = None,
    stat: StatOption = False,
    color: ColorOption = None,
) -> None:
    """Print what steps changed, as a patch that `git apply` takes."""
    chosen, wanted = selecting.selection(step, paths, last, turn, session)
    if chosen is None:
        raise typer.BadParameter("name a step, or give --last, --turn or --session")
    found = browsing.diff(context.request(), chosen, wanted, patch=not stat)
    if stat:
        added, removed = sum(each.added for each in found.changes), sum(each.removed for each in found.changes)
        total = f"{count(len({each.path for each in found.changes}), 'path')} changed, +{added} -{removed}"
        output.page([*steptext.stat_lines(found.changes, output.painter(color)), total])
    elif sys.stdout.isatty() or color == "always":
        output.page(steptext.patch_lines(found.patch, output.painter(color)))
    else:  # the very bytes, as a patch needs them
        sys.stdout.buffer.writelines(found.patch)
    for warning in found.warnings:
        output.warning(warning)
    if not (found.patch or stat):
        output.hint(_why_no_patch(found, wanted))


def _why_no_patch(found: browsing.Diff, paths: Sequence[str]) -> str:
    if step := next(filter(is_id, paths), None):
        return f"no path '{step}' changed: diff takes one step, and then paths; --turn and --session take several"
    where = f" in {some(paths)}" if paths else ""
    if len(found.steps) == 1:
        return f"no file's content changed{where}; `git guard show {found.steps[0].id}` shows what did"
    if not found.steps:
        return "nothing has changed since"
    return f"no file's content differs{where} after {count(len(found.steps), 'step')}"


def save(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Without one: save-1, save-2 and so on.", show_default=False)
    ] = None,
    force: Annotated[bool, typer.Option("--force", "-f", help="Move the name if it is taken.")] = False,
    dry_run: DryRunOption = False,
    quiet: QuietOption = False,
    as_json: JsonOption = False,
) -> None:
    """Take a snapshot now, and name it for `rewind`. It is kept until you drop the name."""
    with meter.showing("Saving", unless=quiet or as_json):
        saved = browsing.save(context.request(), name, force, dry_run)
    warnings = [f"not covered: {some(saved.not_covered, 10)}"] if saved.not_covered else []
    if as_json:
        output.print_json({**reports.NOTHING_RESTORED, "name": saved.name, "dry_run": dry_run, "warnings": warnings})
        return
    if not quiet:
        word = printable(shell_word(saved.name))
        print(f"Would save as {word}." if dry_run else f"Saved as {word}; `git guard rewind {word}` comes back here.")
    for warning in warnings:
        output.warning(warning)
