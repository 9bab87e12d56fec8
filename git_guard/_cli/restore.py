"""`git guard undo`, `git guard restore` and `git guard rewind`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import typer

from .._base.errors import GuardError
from .._base.text import count, one_line, shell_word
from .._operations import putback, reports
from .._operations.putback import Choices, InTheWay, PutBack
from .._store.snapshots import is_id
from . import choosing, conflicts, context, meter, output, plantext
from .output import DryRunOption, JsonOption, QuietOption
from .selecting import LastOption, SessionOption, TurnOption, selection

_MOST_ERRORS = 30


def undo(
    txid: Annotated[
        str | None,
        typer.Argument(metavar="[TXID|STEP]", help="Without one: the newest transaction.", show_default=False),
    ] = None,
    paths: context.PathsArgument = None,
    last: LastOption = False,
    turn: TurnOption = False,
    session: SessionOption = None,
    force: Annotated[
        bool, typer.Option("--force", "-f", help="Where later work conflicts, save it and put the old version back.")
    ] = False,
    dry_run: DryRunOption = False,
    quiet: QuietOption = False,
    as_json: JsonOption = False,
) -> None:
    """Bring back destroyed work, or take back steps. Later work stays. With paths, only those files are taken back."""
    chosen, wanted = selection(txid, paths, last, turn, session)
    request, how = context.request(), Choices(force, dry_run)
    if chosen and (is_id(chosen.step) or not chosen.step):
        try:
            done = _shown(partial(putback.undo_steps, request, chosen, wanted, how), quiet, as_json)
        except InTheWay as conflict:
            raise conflicts.of_steps(conflict.planned, chosen, wanted) from None
        _end(done)
    elif paths:
        raise typer.BadParameter(
            f"'{one_line(txid or '', 60)}' is not a step; `git guard restore` takes a transaction's paths"
        )
    else:
        _put_back_saved(partial(putback.undo, request, txid, how), (), None, quiet, as_json)


def restore(
    target: Annotated[
        str,
        typer.Argument(
            metavar="TXID|STEP|NAME", help="A step, a saved name, or an id, the start of one, or its last four digits."
        ),
    ],
    paths: context.PathsArgument = None,
    to: Annotated[str | None, typer.Option("--to", metavar="DIR", help="Put the files here instead.")] = None,
    after: Annotated[bool, typer.Option("--after", help="As the step left them, and not as it found them.")] = False,
    force: Annotated[
        bool, typer.Option("--force", "-f", help="Overwrite files that differ, saving them first.")
    ] = False,
    dry_run: DryRunOption = False,
    quiet: QuietOption = False,
    as_json: JsonOption = False,
) -> None:
    """Put back saved work, or files as they were at a step or a save. With --to and no path, that is all of them."""
    work = partial(putback.restore, context.request(), target, after, paths or (), to, Choices(force, dry_run))
    _put_back_saved(work, paths or (), to, quiet, as_json)


def rewind(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[STEP|NAME|WHEN]",
            help="A step, a saved name, an age such as 10m, or an ISO 8601 time. Without one, choose from a list.",
            show_default=False,
        ),
    ] = None,
    dry_run: DryRunOption = False,
    quiet: QuietOption = False,
    as_json: JsonOption = False,
) -> None:
    """Go back to before a step, to a save, or to a time. What came later stays on the timeline."""
    request = context.request()
    if target is None:
        if as_json or not choosing.is_possible():
            raise GuardError(
                "name a step, a save or a time to rewind to",
                "`git guard timeline` lists the steps and saves; a time is an age such as 10m, or ISO 8601",
                "at a terminal, and without --json, `git guard rewind` offers a list",
            )
        if (target := choosing.target(request)) is None:
            print("Nothing was changed.")
            return
        request = request._replace(command=f"{request.command} {shell_word(target)}")
    _end(_shown(partial(putback.rewind, request, target, Choices(dry_run=dry_run)), quiet, as_json))


def _put_back_saved(
    work: Callable[[], PutBack], paths: Sequence[str], to: str | None, quiet: bool, as_json: bool
) -> None:
    try:
        done = _shown(work, quiet, as_json)
    except InTheWay as conflict:
        raise conflicts.of_saved(conflict.planned, paths, to, "nothing was restored, because this") from None
    if done.in_the_way:
        outcome = f"the rest {'would be' if done.dry_run else 'was'} restored, but this stays, because it"
        raise conflicts.of_saved(done, paths, to, outcome)
    _end(done)


def _shown(work: Callable[[], PutBack], quiet: bool, as_json: bool) -> PutBack:
    """Nothing is printed until the work has ended, since a slow reader must not keep the timeline locked."""
    with meter.showing("Restoring", unless=quiet or as_json):
        done = work()
    if as_json:
        output.print_json(reports.put_back(done))
    else:
        if not quiet:
            _print(done)
        for warning in done.warnings:
            output.warning(warning)
        if done.newer_steps and not quiet:
            output.hint("an agent has changed more than that; `git guard undo --last` takes back its newest step")
    not_restored = done.not_restored
    for text in not_restored[:_MOST_ERRORS]:
        output.error(text)
    if len(not_restored) > _MOST_ERRORS:
        output.error(
            f"{count(len(not_restored) - _MOST_ERRORS, 'more thing')} did not come back; `--json` lists them all"
        )
    return done


def _print(done: PutBack) -> None:
    for plan, step, displaced in [share for share in done.shares if not share.plan.is_empty] or done.shares[:1]:
        print("\n".join(plantext.lines(done, plan)), flush=True)
        if displaced:
            print(f"What this replaced is saved as {displaced}.", flush=True)
        is_saved_work = done.verb == "restore" or done.transaction is not None
        if (
            step
            and not plan.is_empty
            and (not is_saved_work or any(w.old and w.is_on_timeline for w in plan.writes.values()))
        ):
            print(f"`git guard undo {step}` takes this back.", flush=True)


def _end(done: PutBack) -> None:
    if any(left.is_fault and left.path for plan in done.plans for left in plan.not_restored):
        output.hint("once that is put right, the same command does what is left")
    if done.verb == "undo" and not done.dry_run and any(plan.is_whole and plan.can_retry for plan in done.plans):
        output.hint("until that is back, this does not count as undone; what is older can be undone by its id")
    if done.not_restored:
        raise typer.Exit(1)
