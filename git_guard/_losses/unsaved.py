"""What snapshots leave out for being over a budget. Its loss cannot be undone, but is at least reported."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._base import fspaths
from .._effects.model import Watch
from .._timeline.gaps import OVER_BUDGET
from .._timeline.ledger import HOLD, Ledger
from .._timeline.timeline import Timeline

if TYPE_CHECKING:
    from .suspect import Suspect


def without_saved(names: Iterable[str], timeline: Timeline, suspect: "Suspect", told: Iterable[str]) -> list[str]:
    """Those that the call's transaction does not have, that it did not move, and that it has not been `told` of."""
    from .._timeline.contents import saved_files

    txid = suspect.txid or suspect.shared_txid
    files = set(saved_files(timeline, txid)) if txid else set()
    elsewhere = {fspaths.relative(path, timeline.workspace.root) for path in (*suspect.exempt, *suspect.moves)}
    known = {*files, *fspaths.all_parents(files), *told, *elsewhere}
    return [n for n in names if n.rstrip("/") not in known and elsewhere.isdisjoint(fspaths.parents(n))]


def uncovered(watches: Iterable[Watch], ledger: Ledger, root: str) -> list[Watch]:
    """The parts of these that the newest snapshot does not cover."""
    if not ledger.gaps:
        return []
    found = []
    for watch in watches:
        name = fspaths.relative(watch.path, root)
        nearest = next(filter(None, map(ledger.get, (name, *fspaths.parents(name)))), None)
        if nearest and nearest[HOLD] in OVER_BUDGET:
            found.append(watch)
        elif watch.recursive:
            for path, _ in ledger.everything(OVER_BUDGET, name + "/"):
                found.append(watch._replace(path=fspaths.absolute(path, root)))
        elif name != "." and ledger.get(name + "/.git"):
            gaps = ledger.everything(OVER_BUDGET, name + "/")
            if any("/.git/" not in path for path, _ in gaps):
                found.append(watch)
    return found
