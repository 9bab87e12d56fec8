"""`git guard pin`, `unpin` and `drop`."""

from typing import Annotated

import typer

from .._base.text import count, printable, some
from .._operations import dropping, keeping
from .._secrets.messages import shortened
from .._store.snapshots import is_id
from . import context, forgetting, output, steptext
from .output import DryRunOption

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A prompt, a step or a save.")]


def pin(txid: IdArgument) -> None:
    """Keep a prompt, a step or a save, however old it gets."""
    output.say(f"Pinned {keeping.pin(context.request(), txid)}.")


def unpin(txid: IdArgument) -> None:
    """Remove a pin, so that `git guard gc` can delete that work."""
    output.say(f"Unpinned {keeping.pin(context.request(), txid, pinned=False)}.")


def drop(
    txid: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]", help="A prompt, a step, a save, or a name from `git guard save`.", show_default=False
        ),
    ] = None,
    checkpoints: Annotated[
        bool, typer.Option("--checkpoints", help="Also erase the same file contents from the whole timeline.")
    ] = False,
    paths: Annotated[
        list[str] | None,
        typer.Option(
            "--path", metavar="PATH", help="Erase this file or folder from every step and save. You can repeat it."
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete every step and save of this project.")] = False,
    force: Annotated[bool, typer.Option("--force", "-f", help="Do not ask before dropping steps.")] = False,
    dry_run: DryRunOption = False,
) -> int:
    """Delete saved work for good, such as a copy of a secret.

    Your own files stay as they are. What you drop can no longer be undone or restored.
    """
    if [txid is not None, bool(paths), everything].count(True) != 1:
        raise typer.BadParameter("give one of an ID, --path and --all; each path needs a --path of its own")
    if checkpoints and txid is None:
        raise typer.BadParameter("--checkpoints goes with an ID")
    if txid is not None and dry_run:
        _foresee(txid, checkpoints, "Would drop")
        return 0
    if txid is not None:
        if is_id(txid) and context.at_terminal() and not (force or _is_confirmed(txid, checkpoints)):
            output.say("Nothing was dropped.")
            return 1
        _drop_one(txid, checkpoints)
        return 0
    return forgetting.drop_paths(paths, dry_run) if paths else forgetting.drop_all(dry_run)


def _foresee(id: str, checkpoints: bool, verb: str) -> None:
    found = dropping.foresee(context.request(), id, checkpoints)
    also = ", and forget its files' content on the whole timeline" if checkpoints else ""
    output.say(printable(f"{verb} {found.what}{also}."))
    for step in found.steps:
        output.say(f"  {step.id}  {shortened(steptext.call_of(step) or some(list(step.delta.files)), 70)}")
    if found.steps:
        output.say("Your files stay as they are, and that can then no longer be undone.")
    if found.transactions:
        output.say(f"The same files are also in {some(found.transactions, 10)}.")


def _is_confirmed(id: str, checkpoints: bool) -> bool:
    _foresee(id, checkpoints, "This will drop")
    return context.confirm("Drop it?")


def _drop_one(txid: str, checkpoints: bool) -> None:
    if not checkpoints and dropping.drop_name(context.request(), txid):
        output.say(f"Removed the name {printable(txid)}. What it named stays on the timeline until it is old.")
        return
    dropped = dropping.drop(context.request(), txid, checkpoints)
    holders = {"step": dropped.steps, "checkpoint": dropped.checkpoints}
    if checkpoints:
        where = " and ".join(count(len(ids), noun) for noun, ids in holders.items() if ids or noun == "step")
        output.say(f"Dropped {dropped.id}, and forgot its files' content in {where}.")
    else:
        output.say(f"Dropped {dropped.id}.")
    output.say("To get rid of a secret for good:")
    if dropped.transactions:
        output.say(f"  - drop the other saves with the same files: {some(dropped.transactions, 10)}")
    if dropped.is_still_held:
        where = "; ".join(f"{noun}{'s' * (len(ids) > 1)} {some(ids, 5)}" for noun, ids in holders.items() if ids)
        output.say(f"  - forget the same files on the timeline{f' ({where})' if where else ''}:")
        output.say(f"    git guard drop --checkpoints {dropped.id}")
    if dropped.in_commits:
        output.say("  - commits that no remote has hold the same files, and so do the guard's copies of them.")
        output.say(f"    Rewrite them, and then repeat: git guard drop --checkpoints {dropped.id}")
    forgetting.last_advice(dropped.repositories)
