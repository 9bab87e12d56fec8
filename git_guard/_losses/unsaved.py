"""What snapshots leave out for being over a budget. Its loss cannot be undone, but is at least reported."""

from collections.abc import Iterable

from .._base import fspaths
from .._effects.model import Watch
from .._following.calls import Pending
from .._timeline.gaps import OVER_BUDGET
from .._timeline.ledger import HOLD, Ledger
from .._timeline.timeline import Timeline


def without_saved(names: Iterable[str], timeline: Timeline, call: Pending) -> list[str]:
    """Those that the call's transaction does not have, that it did not move, and that it has not been told of."""
    from .._timeline.contents import saved_files

    files = saved_files(timeline, txid).keys() if (txid := call.txid or call.shared) else set()
    folders, told = fspaths.all_parents(files), {name for _, its, *_ in call.losses for name in its}
    elsewhere = {fspaths.relative(path, call.root) for path in (*call.saved, *call.moves)}
    known = {*files, *folders, *told, *elsewhere}
    return [n for n in names if n.rstrip("/") not in known and elsewhere.isdisjoint(fspaths.parents(n))]


def uncovered(watches: Iterable[Watch], ledger: Ledger, root: str) -> list[Watch]:
    """The parts of these that the newest snapshot does not cover."""
    found = []
    for watch in watches if ledger.gaps else ():
        name = fspaths.relative(watch.path, root)
        nearest = next(filter(None, map(ledger.get, (name, *fspaths.parents(name)))), None)
        if nearest and nearest[HOLD] in OVER_BUDGET:
            found.append(watch)
        elif watch.recursive or (name != "." and ledger.get(name + "/.git")):
            below = [path for path, _ in ledger.everything(OVER_BUDGET, name + "/")]
            inside = (watch._replace(path=fspaths.absolute(path, root)) for path in below)
            found += inside if watch.recursive else [watch] * any("/.git/" not in path for path in below)
    return found
