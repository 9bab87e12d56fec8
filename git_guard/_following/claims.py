"""Whose change is it? Every change is recorded as `outside`, and a call claims its own when it is known to end."""

from collections.abc import Iterator

from .._base import fspaths
from .._store.snapshots import Delta, Snapshot
from .._timeline.splitting import split
from .._timeline.timeline import Timeline
from .pending import Pending


def claimed(line: list[Snapshot], call: Pending, timeline: Timeline, overlaps: bool) -> list[Snapshot]:
    """`line` is all that has been recorded since the call began, oldest first."""
    overlaps = overlaps or any(each.by == "agent" for each in line)

    def own(step: Snapshot) -> Snapshot:
        txid = call.saves.txid or (step.txid if step.by == "outside" else "")
        return step._replace(
            by="agent", caller=call.caller, txid=txid, named=bool(call.intent.paths), overlapped=overlaps
        )

    def each_piece() -> Iterator[Snapshot]:
        for step in line:
            if step.by == "guard" and call.intent.uses_guard and not step.caller.session:
                its = {"tool": step.caller.tool, "command": step.caller.command, "call": step.caller.call}
                yield step._replace(caller=call.caller._replace(**{key: text for key, text in its.items() if text}))
            elif (
                step.by == "agent" and step.caller.host == "run" and call.intent.uses_guard and not step.caller.session
            ):
                yield own(step)._replace(txid=step.txid or call.saves.txid, overlapped=False)  # its `git guard run`
            elif step.by is None or step.by == "guard":
                yield step
            elif not call.intent.paths:
                yield own(step) if step.by == "outside" else step._replace(overlapped=True)
            else:
                step = step._replace(overlapped=step.by == "agent")
                yield from (
                    split(step, _named(step.delta, call.intent.paths), own, timeline) if not step.named else [step]
                )

    return list(each_piece())


def _named(delta: Delta, paths: tuple[str, ...]) -> Delta:
    """A file tool owns the paths that it names, and the folders made or removed for them."""
    folders = fspaths.all_parents(paths)
    its = {path: pair for path, pair in delta.files.items() if path in paths or (path in folders and None in pair)}
    return Delta() if its.keys().isdisjoint(paths) else Delta(its)
