"""Points on the timeline: the one before a step or a prompt, that of a saved name, and that of a time."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from datetime import time as time_of_day

from .._base.errors import GuardError
from .._base.text import one_line, utc
from .._store.marks import ID
from .._store.snapshots import Snapshot, is_id
from . import labels, steps, straddling
from .timeline import Timeline

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DAYS_AGO = {"today": 0, "yesterday": 1}
TIMES = "an age such as 10m, today, yesterday, or an ISO 8601 time"


def parse_when(text: str) -> float | None:
    """Seconds since 1970. A day means its start. Git's own parser would read a mistyped name as "now"."""
    if age := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])", text):
        return time.time() - float(age[1]) * _UNITS[age[2]]
    if re.fullmatch(ID, text):  # Python would read its last four digits as a time zone
        return None
    if text.lower() in _DAYS_AGO:
        return datetime.combine(date.today() - timedelta(_DAYS_AGO[text.lower()]), time_of_day()).timestamp()
    try:
        if re.match(r"[0-9]{2}:[0-9]{2}", text):
            return datetime.combine(date.today(), time_of_day.fromisoformat(text)).timestamp()
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def when(text: str) -> float:
    if (seconds := parse_when(text)) is None:
        raise GuardError(f"'{one_line(text, 60)}' is not a time", f"give {TIMES}, such as 2026-12-25T14:30")
    return seconds


def check_name(name: str) -> None:
    """A save may be called `today`, and that name then comes before the time."""
    if not name or len(name) > 100 or not name.isprintable() or name != name.strip() or name.startswith("-"):
        raise GuardError(
            f"'{one_line(name, 60)}' cannot be a name", "give up to 100 printable characters, with no - first"
        )
    if is_id(name) or re.fullmatch(ID, name) or (parse_when(name) is not None and name.lower() not in _DAYS_AGO):
        raise GuardError(f"the name '{name}' could be taken for an id or a time", "choose another")


def after(timeline: Timeline, target: str) -> tuple[Snapshot, list[Snapshot]]:
    """The snapshot that a step or a prompt came after, or a name or a time means, and those since, newest first."""
    known = steps.names(timeline.chain)
    named, first = known.get(target), steps.called(timeline.chain, target)[-1].id if is_id(target) else ""
    is_txid = bool(re.fullmatch(ID, target))  # or a label, which looks the same
    seconds = None if named or is_txid or first else parse_when(target)
    newer: list[Snapshot] = []
    if named or is_txid or first or seconds is not None:
        for snapshot in timeline.chain.newest_first():
            following = newer[-1] if newer else Snapshot("", 0)
            label = labels.before(following) if newer else labels.newest(timeline.ledger)
            is_before = target == label or (following.by and first == following.id)
            is_before = is_before or (is_txid and following.by != "guard" and target == following.txid)
            if snapshot.id == named or is_before:
                return snapshot, newer
            if seconds is not None and snapshot.time <= seconds * 1000:
                return at_time(timeline, snapshot, newer, seconds)
            newer.append(snapshot)
    if seconds is not None and newer:
        raise GuardError(f"'{target}' is before the timeline's start, {utc(newer[-1].time / 1000)}", steps.LISTS)
    raise GuardError(
        f"'{one_line(target, 60)}' is not a step, a prompt, a name or a time",
        *steps.hint_at(known),
        f"{steps.LISTS}; a time is {TIMES}",
    )


def at_time(
    timeline: Timeline, then: Snapshot, newer: Sequence[Snapshot], seconds: float
) -> tuple[Snapshot, list[Snapshot]]:
    """`then` is the last snapshot by that time. Of the `outside` work that was seen later, some may be older."""
    later: list[Snapshot] = []
    is_git_known = True
    for step in reversed(newer):
        if step.by == "outside":
            then, step = straddling.cut(timeline, then, step, int(seconds * 1000), with_git=is_git_known)
        is_git_known = is_git_known and not step.delta.changes_git
        later.append(step)
    return then, later[::-1]
