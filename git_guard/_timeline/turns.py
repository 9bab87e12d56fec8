"""A turn runs from one prompt of the person to their next, in one session. Each of its steps has the prompt."""

import zlib

from .._base.request import Caller
from .._store.snapshots import next_id

# How many milliseconds the clock may be set back before a walk for a turn's or a call's steps ends too soon.
SLACK = 60_000

Key = tuple[str, str]


def key_of(caller: Caller) -> Key:
    return caller.session, caller.turn


def id_of(caller: Caller) -> str:
    """A prompt gets its id from a timeline, like a step. Where none was at hand, the id is derived from the host's."""
    if caller.turn_id or not caller.turn:
        return caller.turn_id
    return next_id(f"{zlib.crc32(ascii(key_of(caller)).encode()):x}")


def not_before(caller: Caller) -> int:
    """No step of its turn is older than this."""
    return caller.asked - SLACK
