"""Telling a call what it destroyed."""

from collections.abc import Iterable

from .._base.text import some
from .._store import marks
from .pending import Pending, Recovered


def untold(call: Pending) -> list[Recovered]:
    """The losses that a call has yet to hear of. One that has been undone meanwhile is no news."""
    return [loss for loss in call.losses if not (loss.txid and marks.has(call.private, "restored", loss.txid))]


def notes(culprit: str, losses: Iterable[Recovered]) -> list[str]:
    """One for each transaction."""
    grouped: dict[str, list[str]] = {}
    doubted = set()
    for loss in losses:
        grouped.setdefault(loss.txid, []).extend(_located(name, loss.where) for name in loss.names)
        if loss.doubtful:
            doubted.add(loss.txid)
    said = []
    for txid, names in grouped.items():
        what = some(names, 5)
        who = "a background command, or else the user," if txid in doubted else culprit
        if txid:
            said.append(f"{who} destroyed {what}. That is saved as {txid}; `git guard undo {txid}` brings it back.")
        else:
            said.append(f"{who} changed or destroyed {what}. That was over a limit and is NOT saved: tell the user.")
    return said


def _located(name: str, where: str) -> str:
    if not where:
        return name
    if " " in name:  # it may be no path, as "commits of main" is none
        return f"{name} in {where}"
    return f"{where}/{name}"
