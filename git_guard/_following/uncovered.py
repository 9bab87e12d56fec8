"""The latest turns in which a call ran with no snapshot before it, so that an undo of such a turn can say so."""

from contextlib import suppress

from .._base import fs
from .._base.request import Caller
from .._base.text import digest
from .._git import Repo
from .._store import places
from .._timeline import turns

_MOST = 100


def _turns(private: Repo) -> list[str]:
    return list(fs.read_json(places.own(private, "uncovered")).get("turns", ()))


def note(private: Repo, caller: Caller) -> None:
    if not during(private, caller):
        with suppress(OSError):
            latest = [*_turns(private), digest(turns.key_of(caller))][-_MOST:]
            fs.write_json(places.own(private, "uncovered"), {"turns": latest})


def during(private: Repo, prompt: Caller) -> bool:
    return digest(turns.key_of(prompt)) in _turns(private)
