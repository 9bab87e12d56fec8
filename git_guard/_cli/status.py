"""`git guard status`."""

from collections.abc import Iterator
from datetime import datetime

from .._base import fspaths
from .._base.text import ago, count, one_line, printable, size, some
from .._operations.status import Overview, overview
from .._setup.installed import hosts_with_hook
from . import context, output
from .output import ColorOption, JsonOption, Paint


def status(as_json: JsonOption = False, color: ColorOption = None) -> None:
    """Show how this workspace is guarded, and what is not covered."""
    facts = overview(context.request(), hosts_with_hook)
    if as_json:
        newest = facts.next_undo and facts.next_undo._asdict()
        timeline = facts.timeline and facts.timeline._asdict()
        nested = {"next_undo": newest, "timeline": timeline, "interruptions": facts.interruptions._asdict()}
        output.print_json({**facts._asdict(), **nested})
    else:
        output.page(_lines(facts, output.painter(color)))


def _lines(facts: Overview, paint: Paint) -> Iterator[str]:
    def row(label: str, text: str, style: str = "") -> str:
        return f"{label + ':':<13}{paint(printable(text), style) if style else printable(text)}"

    yield row("Workspace", fspaths.tilde(facts.workspace) + ("" if facts.repository else " (no repository)"))
    if facts.hosts:
        yield row("Hooks", ", ".join(facts.hosts), "green")
    else:
        yield row("Hooks", "none, so nothing is guarded yet; run `git guard install`", "red")
    restricted = ["restricted mode"] if facts.mode == "restricted" else []
    restricted += [f"session {session} restricted" for session in facts.restricted_sessions]
    yield row("Profile", ", ".join((facts.profile, *restricted)))
    days, total, spared = facts.interruptions
    if total:
        of_them = f"; `unattended` would have spared {spared:,}" if facts.profile == "careful" else ""
        yield row("Interrupted", f"{count(total, 'call')} in the last {days} days{of_them}")
    pinned = f", {facts.pinned} pinned" if facts.pinned else ""
    yield row("Saved", count(facts.transactions, "transaction") + pinned)
    if newest := facts.next_undo:
        yield row(
            "Next undo",
            f"{newest.step or newest.txid}  {one_line(newest.command.replace(facts.workspace + '/', ''), 50)}",
        )
    if (span := facts.timeline) and span.damaged:
        yield row("Timeline", "damaged; `git guard verify` says more", "red")
    elif span:
        times = f" from {_local(span.oldest)} to {_local(span.newest)}" if span.oldest and span.newest else ""
        yield row("Timeline", f"{count(span.steps, 'step')}{times}, {size(span.bytes)}")
    if span and span.names:
        yield row("Names", some(span.names, 10))
    latest = f", the latest {ago(facts.checkpointed_at)}" if facts.checkpointed_at is not None else ""
    yield row("Checkpoints", f"{facts.checkpoints:,}{latest}")
    kept = f"kept for {facts.retention_days:g} days" if facts.retention_days is not None else "kept for good"
    collected = "on a schedule" if facts.scheduled else "now and then"
    yield row("Storage", f"{size(facts.bytes)} of {size(facts.max_store)}, {kept}, collected {collected}")
    if facts.private_store:
        yield row("Private", fspaths.tilde(facts.private_store))
    yield from (row("Note", note, "yellow") for note in facts.notes)
    yield "Covered:"
    yield from (f"  {printable(item)}" for item in facts.covered)
    if facts.not_covered:
        yield "Not covered:"
        yield from (f"  {paint(printable(item), 'yellow')}" for item in facts.not_covered)


def _local(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"
