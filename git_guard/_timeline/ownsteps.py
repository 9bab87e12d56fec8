"""The guard's own steps: recording an undo, a rewind or a restore, even one that is cut short."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .._base import fs, fspaths
from .._base.errors import GuardError
from .._base.request import Caller
from .._store import databases, places
from .._store.chain import Chain
from .._store.snapshots import NONE, Delta, Snapshot
from .._store.versions import Version
from .._workspace import Workspace
from . import dating, snapshot, splitting
from .timeline import UNFINISHED, Timeline, opened

_DIGITS = 8


class Doing(NamedTuple):
    """One of the guard's own steps, while it is under way."""

    caller: Caller
    again: str  # the command that finishes it
    files: Mapping[str, str] = NONE  # the paths that it is to change, each with its new id if that is known
    refs: Mapping[str, str | None] | None = None  # where it is to put them; None if it leaves git's state alone
    undoes: tuple[str, ...] = ()
    txid: str = ""
    moves: tuple[tuple[str, str], ...] = ()  # as a snapshot records them
    displaced: str = ""
    keys: tuple[str, ...] = ()  # of the config, that it is to change
    is_exact: bool = False  # it changes no other files than those that are named here


class Recording:
    """The work amends `doing` if it did less, and fills in `written`. `steps` are there once it has ended."""

    def __init__(self, doing: Doing) -> None:
        self.doing = doing
        self.written: Mapping[str, Version] = NONE
        self.steps: list[Snapshot] = []


class _Note(NamedTuple):
    """What the next look needs to know if this process is killed."""

    doing: Doing
    after: str  # the id of the snapshot before it
    step: str | None = None  # once what it did is recorded, the id of that; empty if it did nothing

    def write(self, path: str) -> None:
        files = {name: oid[:_DIGITS] for name, oid in self.doing.files.items()}
        fs.write_json(path, self._replace(doing=self.doing._replace(files=files, undoes=()))._asdict(), sync=True)


def _read(path: str) -> _Note | None:
    with suppress(TypeError, ValueError):
        note = _Note(**fs.read_json(path))
        doing = Doing(*note.doing)
        return note._replace(doing=doing._replace(caller=Caller(*doing.caller)))
    return None


@contextmanager
def recording(timeline: Timeline, doing: Doing) -> Iterator[Recording]:
    """Record what the enclosed work does to a workspace that has just been looked at."""
    path, work, was_at = timeline.note_path(UNFINISHED), Recording(doing), timeline.ledger.checked_out
    _Note(doing, timeline.ledger.id).write(path)
    try:
        yield work
    except BaseException:
        with suppress(GuardError, OSError):  # on a full disk, the next look does it
            finish_interrupted(timeline)
        raise
    doing = work.doing
    intended = doing._replace(files=dict.fromkeys((*doing.files, *work.written), ""))

    def pieces(step: Snapshot) -> list[tuple[bool, Snapshot]]:
        """The person, or a server of theirs, may write to another file at the same moment."""
        if not (step.by and doing.is_exact):
            return [(True, step)]
        unplanned = step.delta.files.keys() - planned(step.delta, intended)
        others = {name for name in unplanned if databases.main_of(name) not in intended.files}
        owners = {name: name not in others for name in splitting.parts_of(step)}
        return splitting.divide(step, owners, (False, True), timeline, lambda: was_at) or [(True, step)]

    def own(line: list[Snapshot]) -> list[Snapshot]:
        divided = [piece for step in line for piece in pieces(step)]
        line, theirs = [step for _, step in divided], {step.id for is_ours, step in divided if not is_ours}
        covered_differs = any(step.by for step in line if step.id not in theirs)
        if (doing.undoes or doing.moves or doing.txid) and not covered_differs:
            git, ledger = timeline.ledger.git, timeline.ledger
            tree, amends = (line[-1].tree, line[-1].amends) if line else (ledger.tree, NONE)
            blank = Snapshot(timeline.new_id(), time.time_ns() // 10**6, "guard", head=git.head, branch=git.branch)
            line = [*line, blank._replace(tree=tree, amends=amends, person=timeline.workspace.settings.person)]
        return [_as_own(step, doing) if step.by and step.id not in theirs else step for step in line]

    work.steps = _take(timeline, work.written, own)
    fs.remove(path)


def _as_own(step: Snapshot, doing: Doing) -> Snapshot:
    moves = tuple(dict.fromkeys((*doing.moves, *step.moves)))
    own = step._replace(by="guard", caller=doing.caller, time=time.time_ns() // 10**6, dates=NONE)
    return own._replace(undoes=doing.undoes, txid=doing.txid, moves=moves, displaced=doing.displaced)


def _take(
    timeline: Timeline, written: Mapping[str, Version], own: Callable[[list[Snapshot]], list[Snapshot]]
) -> list[Snapshot]:
    return [step for step in snapshot.take(timeline, known=written, attribute=own).new if step.by == "guard"]


def finish_interrupted(timeline: Timeline) -> None:
    """Record what an undo or a rewind did before it was cut short. What it had not planned is `outside` work."""
    path = timeline.note_path(UNFINISHED)
    if (note := _read(path)) is None or note.step is not None:
        return
    made = [step for step in timeline.since(note.after) if step.by == "guard"]
    if made and not made[0].interrupted:  # only the note was left to remove
        fs.remove(path)
        return
    was_at = timeline.ledger.checked_out

    def pieces(line: list[Snapshot]) -> list[Snapshot]:
        found = []
        for step in line:
            ours = planned(step.delta, note.doing) if step.by else set()
            owners = {name: name in ours for name in splitting.parts_of(step)}
            divided = splitting.divide(step, owners, (False, True), timeline, lambda: was_at) or [(False, step)]
            for is_ours, piece in divided:
                own = piece._replace(by="guard", caller=note.doing.caller, interrupted=True, dates=NONE)
                found.append(own if is_ours and piece.by else piece)
        return found

    made += _take(timeline, NONE, pieces)
    note._replace(step=made[0].id if made else "").write(path)


def planned(delta: Delta, doing: Doing) -> set[str]:
    """The parts of a change that are its doing.

    A folder may have been made or opened up on the way, and a file removed before its successor was in place.
    """
    moved = {end for move in doing.moves for end in move}
    folders = fspaths.all_parents((*doing.files, *moved))

    def is_ours(path: str, old: Version | None, new: Version | None) -> bool:
        if path in moved or (moved and not moved.isdisjoint(fspaths.parents(path))):
            return True
        if all(side is None or side.is_folder for side in (old, new)):
            return path in doing.files or path in folders
        return path in doing.files and (new is None or new.oid.startswith(doing.files[path]))

    parts = {splitting.INNER, *(path for path, pair in delta.files.items() if is_ours(path, *pair))}
    parts.update(map(dating.of_key, doing.keys))
    refs = doing.refs
    if refs is not None and all(refs.get(name, new) == new for name, (_, new) in delta.refs.items()):
        parts.add(splitting.GIT)
    return parts


def interruption(workspace: Workspace, chain: Chain) -> str | None:
    """What to tell a person, once, of an undo or a rewind that was cut short."""
    path = places.own(chain.store, UNFINISHED)
    if _read(path) is None:
        return None
    with opened(workspace, chain) as timeline:  # this waits for one that is only slow
        finish_interrupted(timeline)
        note = _read(path)
        fs.remove(path)
    if note is None:
        return None
    back = f", and `git guard rewind {note.step}` takes back what it did" if note.step else ""
    return f"`{note.doing.caller.command}` was interrupted; `{note.doing.again}` finishes it{back}"
