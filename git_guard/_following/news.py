"""Telling a call what it destroyed."""

from collections.abc import Iterable

from .._base.text import shell_word, some
from .._store import marks
from .pending import Doubt, Pending, Recovered

_WHO: dict[Doubt, str] = {
    "": "{}",
    "background": "a background command, or else the user,",
    "builds": "{}, or else the user,",
    "unable": "while {} was open, the user or another program",
}


def untold(call: Pending) -> list[Recovered]:
    """The losses that a call has yet to hear of. One that has been undone meanwhile is no news."""
    return [loss for loss in call.losses if not (loss.txid and marks.has(call.private, "restored", loss.txid))]


def notes(culprit: str, losses: Iterable[Recovered]) -> list[str]:
    """One for each transaction."""
    grouped: dict[str, list[str]] = {}
    doubts: dict[str, Doubt] = {}
    said = []
    for loss in (loss for loss in losses if loss.names):
        if loss.step:
            said.append(_of_spoiled(culprit, loss))
            continue
        grouped.setdefault(loss.txid, []).extend(_located(name, loss.where) for name in loss.names)
        doubts[loss.txid] = doubts.get(loss.txid) or loss.doubt
    for txid, names in grouped.items():
        what, who = some(names, 5), _WHO[doubts[txid]].format(culprit)
        if not txid:
            said.append(f"{who} changed or destroyed {what}. That was over a limit and is NOT saved: tell the user.")
        elif doubts[txid] == "unable":
            said.append(f"{who} destroyed {what}. That is saved as {txid}; leave it so unless the user asks.")
        else:
            said.append(f"{who} destroyed {what}. That is saved as {txid}; `git guard undo {txid}` brings it back.")
    return said


def _of_spoiled(culprit: str, loss: Recovered) -> str:
    what, who = some([_located(name, loss.where) for name in loss.names], 5), _WHO[loss.doubt].format(culprit)
    paths = " ".join(map(shell_word, loss.names)) if len(loss.names) <= 10 else "PATH..."
    return (
        f"{who} changed {what}. The new content is over a limit or in use, and is NOT saved, so an undo may leave"
        f" it: tell the user. `git guard restore --force {loss.step} -- {paths}` brings back the old content."
    )


def _located(name: str, where: str) -> str:
    if not where:
        return name
    if " " in name:  # it may be no path, as "commits of main" is none
        return f"{name} in {where}"
    return f"{where}/{name}"
