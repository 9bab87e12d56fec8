"""Reading the timeline: finding steps by id, name or time, and knowing which have been undone."""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime
from datetime import time as time_of_day
from typing import NamedTuple

from .._base import fs
from .._base.errors import GuardError
from .._base.text import one_line, some, utc
from .._store import places
from .._store.chain import Chain
from .._store.marks import ID
from .._store.snapshots import Snapshot, is_id
from . import labels
from .timeline import Timeline

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_LISTS = "`git guard timeline` lists the steps"


class Selection(NamedTuple):
    """Some steps. Exactly one field is set."""

    step: str = ""
    last: bool = False
    turn: bool = False
    session: str | None = None


def with_state(snapshots: Iterable[Snapshot], assumed: Collection[str] = ()) -> Iterator[tuple[Snapshot, bool]]:
    """Newest first, each with whether it is undone. What an undone undo took back is live again."""
    undone = set(assumed)
    for snapshot in snapshots:
        yield snapshot, snapshot.id in undone
        if snapshot.id not in undone or not snapshot.by:  # one that is no step stands for collected undos
            undone.update(snapshot.undoes)


def find(chain: Chain, text: str) -> tuple[Snapshot, bool]:
    return find_all(chain, [text])[0]


def find_all(chain: Chain, ids: Sequence[str]) -> list[tuple[Snapshot, bool]]:
    """Each step with whether it is undone, in one walk that ends at the oldest of them."""
    found: dict[str, tuple[Snapshot, bool]] = {}
    if missing := set(filter(is_id, ids)):
        for snapshot, undone in with_state(chain.newest_first()):
            if snapshot.id in missing and snapshot.by:
                found[snapshot.id] = snapshot, undone
                missing.remove(snapshot.id)
                if not missing:
                    break
    for text in ids:
        if text not in found:
            raise GuardError(f"unknown step '{one_line(text, 60)}'", _LISTS)
    return [found[text] for text in ids]


def is_of(snapshot: Snapshot, session: str) -> bool:
    """A session is named by its id, or by the start of it as `timeline` shows it."""
    return snapshot.caller.session == session or (len(session) >= 8 and shown(snapshot.caller.session) == session)


def shown(session: str) -> str:
    return session.removeprefix("session")[:8].strip("-_") or session


def select(
    chain: Chain, selection: Selection, undone_too: bool = False, assumed: Collection[str] = ()
) -> list[Snapshot]:
    """Newest first. Steps that are undone, `assumed` to be, or imported are passed over, unless one is named."""
    if selection.step:
        return [find(chain, selection.step)[0]]
    states = with_state(chain.newest_first(), assumed)
    live = (each for each, undone in states if each.by == "agent" and (undone_too or not (undone or each.imported)))
    if (session := selection.session) is not None:
        found = [each for each in live if is_of(each, session)]
        found = [each for each in found if each.caller.session == session] or found
        if len(sessions := sorted({each.caller.session for each in found})) > 1:
            raise GuardError(f"the session '{one_line(session, 60)}' is ambiguous", f"it could be {some(sessions)}")
        if not found:
            has_some = any(is_of(each, session) for each in chain.newest_first() if each.by)
            left = " that are not undone" if has_some else ""
            raise GuardError(f"session '{one_line(session, 60)}' has no steps here{left}", _LISTS)
        return found
    if (newest := next(live, None)) is None:
        has_imported = any(each.imported for each in chain.newest_first())
        by_id = ["imported steps are undone by their ids"] if has_imported else []
        raise GuardError("no agent's step is left here that is not undone", *by_id, _LISTS)
    caller = newest.caller
    if selection.turn and not caller.turn:
        raise GuardError(
            f"{one_line(caller.host, 40)} has not reported any prompt, so its turns are not known",
            f"`--last` takes one step, and `--session {one_line(shown(caller.session), 40)}` the whole session",
        )
    # A call is recorded in several steps if the workspace was looked at while it ran.
    found, passed, are_mixed = [newest], [], False
    for each in live:
        if each.caller.session != caller.session:
            passed.append(each)
        elif each.caller.turn == caller.turn if selection.turn else each.caller.call == caller.call:
            found.append(each)
            are_mixed = any(other.caller.turn for other in passed)
        elif not each.overlapped and (not selection.turn or not each.caller.agent):
            break
    if selection.turn and are_mixed:
        return _newest_turn(chain, [*found, *passed, *live])
    return found


def _newest_turn(chain: Chain, live: list[Snapshot]) -> list[Snapshot]:
    """Where sessions take turns, the newest prompt is the one whose first step came last."""
    steps = [each for each in chain.newest_first() if each.by == "agent" and each.caller.turn]
    turns, ids = {each.id: (each.caller.session, each.caller.turn) for each in steps}, {each.id for each in live}
    began = {turn: age for age, turn in enumerate(turns.values())}
    newest = min((turns[id] for id in ids & turns.keys()), key=began.__getitem__)
    return [each for each in steps if each.id in ids and turns[each.id] == newest]


def parse_when(text: str) -> float | None:
    """Seconds since 1970, from ISO 8601 or an age. Git's own parser would read a mistyped name as "now"."""
    if age := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])", text):
        return time.time() - float(age[1]) * _UNITS[age[2]]
    try:
        if re.match(r"[0-9]{2}:[0-9]{2}", text):
            return datetime.combine(date.today(), time_of_day.fromisoformat(text)).timestamp()
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def when(text: str) -> float:
    if (seconds := parse_when(text)) is None:
        raise GuardError(f"'{one_line(text, 60)}' is not a time", "give an age such as 10m, or 2026-12-25T14:30")
    return seconds


def names(chain: Chain) -> dict[str, str]:
    """What `save` has named: the id of each snapshot."""
    return {name: str(id) for name, id in fs.read_json(places.own(chain.store, "names")).items()}


def write_names(chain: Chain, named: dict[str, str]) -> None:
    path = places.own(chain.store, "names")
    fs.write_json(path, named, sync=True)
    fs.sync_folder(os.path.dirname(path))


def check_name(name: str) -> None:
    if not name or len(name) > 100 or not name.isprintable() or name != name.strip() or name.startswith("-"):
        raise GuardError(
            f"'{one_line(name, 60)}' cannot be a name", "give up to 100 printable characters, with no - first"
        )
    if is_id(name) or re.fullmatch(ID, name) or parse_when(name) is not None:
        raise GuardError(f"the name '{name}' could be taken for an id or a time", "choose another")


def after(timeline: Timeline, target: str) -> tuple[Snapshot, list[Snapshot]]:
    """The snapshot that a step came after, or that a name or a time means, and those since, newest first."""
    known = names(timeline.chain)
    named = known.get(target)
    is_txid = bool(re.fullmatch(ID, target))  # or a label, which looks the same
    seconds = None if named or is_txid or is_id(target) else parse_when(target)
    newer: list[Snapshot] = []
    if named or is_txid or is_id(target) or seconds is not None:
        for snapshot in timeline.chain.newest_first():
            following = newer[-1] if newer else Snapshot("", 0)
            label = labels.before(following) if newer else labels.newest(timeline.ledger)
            is_before = target == label or (following.by and target == following.id)
            is_before = is_before or (is_txid and following.by != "guard" and target == following.txid)
            if snapshot.id == named or is_before or (seconds is not None and snapshot.time <= seconds * 1000):
                return snapshot, newer
            newer.append(snapshot)
    if seconds is not None and newer:
        raise GuardError(f"'{target}' is before the timeline's start, {utc(newer[-1].time / 1000)}", _LISTS)
    saved = [f"the names here are {some(sorted(known), 10)}"] if known else []
    raise GuardError(
        f"'{one_line(target, 60)}' is not a step, a name or a time",
        *saved,
        _LISTS + "; a time is an age such as 10m, or ISO 8601",
    )
