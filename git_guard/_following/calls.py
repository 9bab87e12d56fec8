"""Calls that have been let through, and whose effects are still to be looked at."""

import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from .._base import fs, fspaths
from .._base.request import Background, Caller, Request
from .._base.text import some
from .._git import Repo
from .._store import marks, places
from .._store.chain import Chain
from .._workspace.settings import Settings
from .moves import Expected

# After this long with no event from the host, a call is taken to be over.
PATIENCE = 600
# And after this long with no word of it, so is a command that runs in the background.
BACKGROUND_PATIENCE = 3600
_KEPT_SETTLED = 32


class Pending(NamedTuple):
    call: Caller
    started: str  # an id, for comparing with those of transactions
    root: str
    repo: Repo | None
    private: Repo
    txid: str | None
    moves: dict[str, str]  # what the command line moves, and where to
    announcement: str = ""
    snapshot: str = ""  # the id of the one before the call
    caller: Caller = Caller()
    paths: tuple[str, ...] = ()  # that a file tool names
    uses_guard: bool = False
    settings: Settings = Settings()
    identity: tuple[int, ...] = ()  # of the repository, by which it is known to be still the same
    losses: tuple[tuple[Any, ...], ...] = ()  # each a `Recovered` that the call has not yet been told of
    only_deletes: bool = False  # so how it leaves what was saved for it needs no looking into
    background: Background = ""  # it may still be running, whatever its session goes on to do
    # The rest is for a call that reaches beyond one snapshot.
    shared: str = ""  # the id of its transaction, which is the same in every workspace
    family: tuple[str, ...] = ()  # its record for each workspace, first that of the one it was made in
    saved: tuple[str, ...] = ()  # paths that another workspace's transaction has, with all below them
    copies: tuple[str, ...] = ()  # see `copies`
    uncopied: tuple[tuple[str, int, int], ...] = ()  # paths that were too much to copy; see `copies.measure`
    may_move: tuple[Expected, ...] = ()
    changed: tuple[str, ...] = ()  # the files that its transaction has, and no timeline

    @property
    def chain(self) -> Chain:
        return Chain(self.private, self.repo.worktree if self.repo else "")


class Over:
    """Whose calls are taken to be over, because that agent makes another or has stopped."""

    def __init__(self, session: str, agent: str = "", *, is_stop: bool = False) -> None:
        self.session, self.agent, self.is_stop = session, agent, is_stop

    def covers(self, call: Pending) -> bool:
        return call.call.is_of(self.session, self.agent)

    def hears_of(self, call: Pending) -> bool:
        """At a stop, nobody can be told anything."""
        return self.covers(call) and not self.is_stop


class Recovered(NamedTuple):
    """Work that a call destroyed, and the transaction that now has it."""

    txid: str  # empty if it could not be saved
    names: list[str]
    where: str = ""  # the workspace, if that is not the one that the call was made in
    doubtful: bool = False  # it happened between calls, while a command may have been running in the background


def news(culprit: str, losses: Iterable[Recovered]) -> list[str]:
    """A note for each transaction."""
    grouped: dict[str, list[str]] = {}
    doubted = set()
    for txid, names, where, doubtful in losses:
        doubted.update([txid] * doubtful)
        grouped.setdefault(txid, []).extend(_located(name, where) for name in names)
    notes = []
    for txid, names in grouped.items():
        what = some(names, 5)
        who = "a background command, or else the user," if txid in doubted else culprit
        notes.append(
            f"{who} destroyed {what}. That is saved as {txid}; `git guard undo {txid}` brings it back."
            if txid
            else f"{who} changed or destroyed {what}. That was over a limit and is NOT saved: tell the user."
        )
    return notes


def untold(call: Pending) -> list[Recovered]:
    """The losses that a call has yet to hear of. One that has been undone meanwhile is no news."""
    losses = (Recovered(*each) for each in call.losses)
    return [loss for loss in losses if not (loss.txid and marks.has(call.private, "restored", loss.txid))]


def _located(name: str, where: str) -> str:
    """A name with a blank may be no path, as "commits of main" is none."""
    return name if not where else f"{name} in {where}" if " " in name else f"{where}/{name}"


def _folder(private: Repo | None) -> str:
    """One folder serves all repositories, since a call may end in another folder than it began in."""
    in_state = private is None or fspaths.within(private.git_dir, fspaths.state_dir())
    return os.path.join(fspaths.state_dir(), "calls") if in_state or not private else places.own(private, "calls")


def identity_of(repo: Repo | None) -> tuple[int, ...]:
    """It changes if the repository is removed, made anew or set up differently."""
    with suppress(OSError):
        if repo:
            link = os.lstat(repo.git_dir if repo.bare else os.path.join(repo.root, ".git"))
            config = os.lstat(os.path.join(repo.common_dir, "config"))
            vital = (repo.git_dir + "/HEAD", repo.common_dir + "/refs", repo.common_dir + "/objects")
            return link.st_ino, config.st_ctime_ns, *map(os.path.exists, vital)
    return ()


def digest(value: object) -> str:
    data = ascii(value).encode()
    return f"{len(data):x}-{zlib.crc32(data):x}-{zlib.adler32(data):x}"


def _digest(request: Request) -> str:
    return digest((request.session, request.call_id, request.summary))


def path_for(request: Request, private: Repo, root: str) -> str:
    """The name ends in words from the payload, by which the bridge tells this call's event from those of others."""

    def longest(text: str, number: int) -> list[str]:
        words = sorted(re.findall(r"[A-Za-z0-9_-]+", text[:2000])[: -1 if len(text) > 2000 else None], key=len)
        return [word[-40:] for word in words if word not in ("settled", "tmp")][-number:]

    words = (*longest(request.session, 1), *longest(request.call_id or request.command or request.tool, 3))
    return os.path.join(_folder(private), ".".join((f"{_digest(request)}_{digest(root)}", *words)))


def records_of(request: Request, private: Repo | None = None) -> list[str]:
    """The records of this call, settled or not."""
    folder, start = _folder(private), _digest(request)
    names = [name for name in fs.listing(folder) if re.split("[._]", name)[0] == start and not name.endswith(".tmp")]
    # Where a host gives no id, the same call may be open in two workspaces.
    here = tuple(f"{start}_{digest(root)}" for root in (request.cwd, *fspaths.parents(request.cwd)))
    return [os.path.join(folder, name) for name in sorted(names, key=lambda name: not name.startswith(here))]


def remember(path: str, pending: Pending) -> None:
    fs.write_json(path, pending._asdict())
    fs.remove(path + ".settled")


def read(path: str) -> Pending | None:
    with suppress(TypeError):
        pending = Pending(**(fields := fs.read_json(path)))
        repo = Repo(*pending.repo) if pending.repo else None
        values: list[Any] = [tuple(each) if isinstance(each, list) else each for each in fields.get("settings", ())]
        settings = Settings(*values)
        pending = pending._replace(call=Caller(*pending.call), repo=repo, private=Repo(*pending.private))
        return pending._replace(caller=Caller(*pending.caller), paths=tuple(pending.paths), settings=settings)
    return None


def unsaid(path: str, txid: str | None) -> list[str]:
    """What another hook has kept for the end of this same call, less any word of a save that `txid` replaces."""
    if (call := read(path) or read(path + ".settled")) is None:
        return []
    return [line for line in call.announcement.splitlines() if call.txid in (None, txid) or str(call.txid) not in line]


def waiting(private: Repo | None) -> Iterator[tuple[str, Pending]]:
    """A store's calls that have had no event after the tool. Those already looked at are left out."""
    return every(private, but=(".settled", ".tmp"))


def every(private: Repo | None, but: tuple[str, ...] = (".tmp",)) -> Iterator[tuple[str, Pending]]:
    """A record that cannot be read, such as another release's, is passed over, and removed once its call is over."""
    folder = _folder(private)
    for name in fs.listing(folder):
        if name.endswith(but):
            continue
        path = os.path.join(folder, name)
        pending = read(path)
        if pending is None:
            _remove_if_stale(path)
        elif private in (None, pending.private):
            yield path, pending


def _remove_if_stale(path: str) -> None:
    with suppress(OSError):
        if time.time() - os.lstat(path).st_mtime > PATIENCE:
            os.unlink(path)


def stores_of(session: str) -> list[Repo]:
    return list({pending.private for _, pending in waiting(None) if pending.call.session == session})


def note_tasks(session: str, are_running: bool) -> None:
    """The host says whether the session has tasks in the background. News of one that has ended is kept."""
    for path, call in waiting(None):
        if call.background == "task" and call.call.session == session:
            if are_running:
                remember(path, call)
            elif call.losses:
                remember(path, call._replace(snapshot="", copies=(), uncopied=()))
            else:
                set_aside(path)


def set_aside(path: str) -> None:
    """Keep a call that has been looked at, because it may still be running and its event may yet come."""
    with suppress(OSError):
        os.replace(path, path + ".settled")
    folder = os.path.dirname(path)
    settled = [os.path.join(folder, name) for name in fs.listing(folder) if name.endswith((".settled", ".tmp"))]
    for old in sorted(settled, key=fs.age)[_KEPT_SETTLED:]:
        fs.remove(old)
