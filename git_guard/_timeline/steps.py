"""Reading the timeline: finding steps by their ids, knowing which have been undone, and the names that `save` gave."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import takewhile

from .._base import fs
from .._base.errors import GuardError
from .._base.request import Caller
from .._base.text import one_line, some
from .._store import places
from .._store.chain import Chain
from .._store.snapshots import Snapshot, is_id
from . import turns

LISTS = "`git guard timeline` lists the steps and prompts"


def with_state(snapshots: Iterable[Snapshot], assumed: Collection[str] = ()) -> Iterator[tuple[Snapshot, bool]]:
    """Newest first, each with whether it is undone. What an undone undo took back is live again."""
    undone = set(assumed)
    for snapshot in snapshots:
        yield snapshot, snapshot.id in undone
        if snapshot.id not in undone or not snapshot.by:  # one that is no step stands for collected undos
            undone.update(snapshot.undoes)


def since(chain: Chain, time: int) -> Iterator[tuple[Snapshot, bool]]:
    """`with_state`, as far back as a time in milliseconds."""
    return with_state(takewhile(lambda each: each.time >= time, chain.newest_first()))


def unknown(text: str) -> GuardError:
    return GuardError(f"unknown step or prompt '{one_line(text, 60)}'", LISTS)


def called(chain: Chain, id: str) -> list[Snapshot]:
    """The step of this id, or all the steps of the prompt of this id, newest first."""
    found: list[Snapshot] = []
    for each in (each for each in chain.newest_first() if each.by):
        if each.id == id and not found:
            return [each]
        if each.by == "agent" and turns.id_of(each.caller) == id:
            found.append(each)
        elif found and each.time < turns.not_before(found[0].caller):
            break
    if not found:
        raise unknown(id)
    return found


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
            raise unknown(text)
    return [found[text] for text in ids]


def shown(session: str) -> str:
    return _plain(session)[:8].strip("-_") or session


def who(caller: Caller, width: int = 40) -> str:
    return one_line(f"{caller.host} {shown(caller.session)}", width)


def _plain(session: str) -> str:
    return session.removeprefix("session").lstrip("-_")


def session_called(text: str, sessions: Collection[str], is_whole_id: bool) -> str:
    """A session is named by its id, or by the start of that. If none fits, the text comes back.

    For a whole id, only the start that `timeline` shows will do as well.
    """
    if text in sessions or not text:
        return text
    fitting = sorted(each for each in sessions if each.startswith(text) or _plain(each).startswith(text))
    fitting = [each for each in fitting if shown(each) == text or not is_whole_id]
    if len(fitting) > 1:
        raise GuardError(f"the session '{one_line(text, 60)}' is ambiguous", f"it could be {some(fitting)}")
    return fitting[0] if fitting else text


def names(chain: Chain) -> dict[str, str]:
    """What `save` has named: the id of each snapshot."""
    return {name: str(id) for name, id in fs.read_json(places.own(chain.store, "names")).items()}


def hint_at(names: Collection[str]) -> list[str]:
    """For an error about a word that may be a mistyped name."""
    return [f"the names here are {some(sorted(names), 10)}"] if names else []


def write_names(chain: Chain, named: dict[str, str]) -> None:
    path = places.own(chain.store, "names")
    fs.write_json(path, named, sync=True)
    fs.sync_folder(os.path.dirname(path))
