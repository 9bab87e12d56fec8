"""`git guard show`."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Annotated

import typer

from .._base.text import ago, count, printable, size, some, utc
from .._operations import browsing, listing, reports
from .._store.catalog import Transaction
from .._store.manifest import GitState
from .._store.snapshots import is_id
from . import context, output, steptext
from .log import STATE_COLORS
from .output import ColorOption, JsonOption, Paint


def show(
    txid: context.SavedArgument,
    paths: context.PathsArgument = None,
    patch: Annotated[
        bool, typer.Option("--patch", "-p", help="Show the step's patch, or what a restore would change.")
    ] = False,
    as_json: JsonOption = False,
    color: ColorOption = None,
) -> None:
    """Show a step, a transaction or a checkpoint."""
    request = context.request()
    if is_id(txid):
        step = browsing.show(request, txid, paths or (), patch and not as_json)
        if as_json:
            output.print_json(reports.step(step))
        else:
            output.page(_step(step, output.painter(color)))
        return
    shown = listing.show(request, txid, paths or ())
    if as_json:
        output.print_json({**reports.details(shown.transaction), "plain_git": shown.plain_git})
        return
    paint = output.painter(color)
    patches = _patches(listing.patches(request, shown.transaction, paths or ()), paint) if patch else iter(())
    output.page(chain(_header(shown.transaction, paint), _contents(shown, not paths, paint), patches))


def _step(step: browsing.Step, paint: Paint) -> Iterator[str]:
    snapshot, caller = step.snapshot, step.snapshot.caller
    yield paint(f"step {snapshot.id}", "yellow") + paint("".join(f" ({each})" for each in steptext.labels(step)), "red")
    who = {"": caller.host, "session ": caller.session, "subagent ": caller.agent, "tool ": caller.tool}
    details = [word + value for word, value in who.items() if value and snapshot.by == "agent"]
    fields = {
        "By": f"{snapshot.by}: {', '.join(details)}" if details else snapshot.by,
        "Date": f"{utc(snapshot.time / 1000)} ({ago(snapshot.time / 1000)})",
        "Folder": caller.directory,
        "Prompt": caller.prompt,
        "Undoes": some(snapshot.undoes, 20),
        "Txid": snapshot.txid,
        "Names": ", ".join(step.names),
    }
    for label, value in fields.items():
        for number, line in enumerate(value.split("\n") if value else ()):
            yield f"{'' if number else label + ':':<9}{printable(line)}"
    if caller.command:
        yield from ("", *(f"    {printable(line, keep=chr(9))}" for line in caller.command.split("\n")))
    yield ""
    yield from (f" {line}" for line in (*steptext.stat_lines(step.changes, paint), *steptext.git_lines(snapshot)))
    yield from (f" also changed: {printable(path)}" for path in snapshot.elsewhere)
    yield from (paint(f" not covered: {printable(path)}", "red") for path in snapshot.not_covered)
    yield ""
    if not step.undone:
        yield f"To take it back:     git guard undo {snapshot.id}"
    yield f"To go to before it:  git guard rewind {snapshot.id}"
    if step.patch:
        yield from ("", *steptext.patch_lines(step.patch, paint))


def _header(transaction: Transaction, paint: Paint) -> Iterator[str]:
    manifest, call = transaction.manifest, transaction.manifest.call
    if transaction.is_checkpoint:
        yield paint(f"checkpoint {transaction.txid}", "yellow")
    else:
        yield paint(f"transaction {transaction.txid}", "yellow")
        labels = (", pinned" if transaction.pinned else "") + (", partial" if transaction.partial else "")
        yield f"State:   {paint(transaction.state, STATE_COLORS[transaction.state])}{labels}"
        yield f"Code:    {printable(manifest.code)}"
    yield f"Date:    {utc(manifest.time)} ({ago(manifest.time)})"
    yield printable(f"Agent:   {call.host}, session {call.session}" if call.session else f"Agent:   {call.host}")
    yield printable(f"Folder:  {call.directory}")
    yield ""
    yield from (f"    {printable(line, keep=chr(9))}" for line in call.command.split("\n"))


def _contents(shown: listing.Shown, with_git: bool, paint: Paint) -> Iterator[str]:
    transaction = shown.transaction
    yield ""
    for part, files in zip(transaction.parts, shown.files, strict=True):
        git = part.manifest.git or GitState()
        note = paint("  (private store)", "dim") if part.is_private and not transaction.is_checkpoint else ""
        parents = {entry.path.rpartition("/")[0] for entry in part.manifest.files}
        for path, entry in files:
            if entry.version and (entry.is_stored or (entry.type == "dir" and entry.path not in parents)):
                amount = {"file": size(entry.size), "link": "symlink"}.get(entry.type, "folder")
                yield f" {entry.version.permissions:04o} {amount:>10}  {context.shown(path)}{note}"
        if not with_git:
            continue
        if staged := len(git.to_stage):
            yield f" index: the entries of {count(staged, 'path')}"
        refs = git.refs[:20] if transaction.is_checkpoint else git.refs
        yield from (f" {printable(ref.name)} at {ref.oid[:12]}" for ref in refs)
        yield from (f" stash {stash.oid[:12]}: {printable(stash.message)}" for stash in git.stashes)
        if git.operation:
            yield " the merge, rebase or cherry-pick that was under way"
    skipped = dict.fromkeys(item for part in transaction.parts for item in part.manifest.skipped)
    for problem in (*transaction.damage, *transaction.missing, *(f"not held: {item}" for item in skipped)):
        yield paint(f" {printable(problem)}", "red")

    yield ""
    yield f"To bring it back:  git guard restore {transaction.txid}"
    for number, line in enumerate(shown.plain_git):
        yield f"{'With plain git:' if not number else '':<19}{line}"


def _patches(patches: Iterator[tuple[list[str], Sequence[str]]], paint: Paint) -> Iterator[str]:
    yield ""
    for header, hunks in patches:
        yield from (paint(printable(line), "bold") for line in header)
        for line in hunks:
            text = printable(line, keep="\t")
            yield paint(text, style) if (style := steptext.LINE_COLORS.get(line[:1])) else text
