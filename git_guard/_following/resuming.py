"""A hook may be killed after it has recorded a call's step, and before it has saved what that step destroyed.

The bridge then runs the hook again, which finds nothing new on disk. This note has what the first one saw.
"""

import marshal
from contextlib import suppress
from typing import Any

from .._base import fs
from .._store import places
from .._store.chain import Chain
from .._timeline.ledger import GitLook
from .._timeline.snapshot import Taken
from .._timeline.timeline import Timeline
from .pending import Pending


def _path(chain: Chain) -> str:
    return places.own(chain.store, "ending")


def note(call: Pending, taken: Taken) -> None:
    ids, before = [each.id for each in taken.new], tuple(taken.before)
    facts: tuple[Any, ...] = (
        call.caller.call,
        ids,
        before,
        dict(taken.clean),
        taken.unseen,
        dict(taken.unsaved),
        taken.spoiled,
    )
    fs.write_whole(_path(call.chain), marshal.dumps(facts))


def noted(call: Pending, timeline: Timeline) -> Taken | None:
    """It is of no use once the timeline has gone on."""
    with suppress(OSError, ValueError, EOFError, TypeError), open(_path(call.chain), "rb") as file:
        whose, ids, before, *facts = marshal.load(file)
        if whose == call.caller.call and ids[-1:] == [timeline.ledger.id]:
            new = [each for each in timeline.since(call.snapshot) if each.id in ids]
            return Taken(new, GitLook(*before), *facts)._replace(is_resumed=True)
    return None


def forget(call: Pending) -> None:
    fs.remove(_path(call.chain))
