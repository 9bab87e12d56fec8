"""Noticing that a worktree has gone, or that a new one has taken its name. Every hook and command checks this.

A token in the worktree's git directory tells it from a later one. Its timeline has a note of that token.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from .. import _workspace
from .._base import deadline, fs, fspaths
from .._base.errors import GuardError
from .._base.request import OUTSIDE, Caller
from .._git import Repo, git_dir_of
from .._store import locks, marks, places, tokens
from .._store.chain import Chain, every_chain
from .._timeline.timeline import opened
from .._workspace import Workspace
from . import calls
from .pending import Pending

# How long a hook spends on this. What is not saved by then is left to the next hook or command.
SECONDS = 4
# Ends the name of a timeline whose worktree's name has been taken. Git allows none in such a name.
_RETIRED = "~"
_NOBODY = Caller(OUTSIDE)


class Swept(NamedTuple):
    root: str
    txid: str

    @property
    def news(self) -> str:
        return f"the worktree {fspaths.tilde(self.root)} has gone; `git guard restore {self.txid}` brings it back"


class _Seen(NamedTuple):
    """What was last known of a timeline's worktree."""

    token: str = ""
    place: str = ""  # from the main folder, so that it holds when both are moved
    is_gone: bool = False
    txid: str = ""  # with the work that went


def notice(workspace: Workspace, culprit: Caller = _NOBODY) -> list[Swept]:
    """Save the work of each worktree that has gone since the last check. The caller holds no timeline's lock."""
    if workspace.repo is None:
        return []
    found = []
    for private in places.private_stores(workspace):
        chains = [chain for chain in every_chain(private) if chain.worktree]
        for chain in (*chains, *_newcomers(workspace, private, chains)):
            with suppress(GuardError, OSError):  # a sandbox may not let us write
                if not _is_as_seen(workspace, chain):
                    with locks.held(private, "worktrees"):
                        found += _catch_up(workspace, chain, culprit)
    return found


def notice_briefly(workspace: Workspace, culprit: Caller = _NOBODY) -> list[Swept]:
    with deadline.within(SECONDS):
        return notice(workspace, culprit)


def under(call: Pending, culprit: Caller = _NOBODY) -> list[Swept] | None:
    """Like `notice`, if the worktree that a call was made in has gone. There is then nothing left to look at."""
    if not call.workspace.worktree or os.path.lexists(call.root) or not (main := places.repo_of(call.private)):
        return None
    found = notice(_workspace.of(main), culprit)
    return found if _seen(call.chain).is_gone else None


def _newcomers(workspace: Workspace, private: Repo, known: list[Chain]) -> Iterator[Chain]:
    """An empty timeline for this worktree, and for each in the main folder, whose timeline has its files."""
    assert workspace.repo
    names = set(fs.listing(os.path.join(workspace.repo.common_dir, "worktrees")))
    for name in sorted(names - {chain.worktree for chain in known}):
        root = places.worktree_root(workspace.repo, name)
        is_wanted = root and (name == workspace.worktree or fspaths.within(root, places.folder_of(private)))
        if root and is_wanted and workspace.settings.takes_snapshots:
            with suppress(OSError):
                (chain := Chain(private, name)).create(root)
                yield chain


def _seen(chain: Chain) -> _Seen:
    fields = fs.read_json(places.own(chain.store, "worktree"))
    return _Seen(**{name: fields[name] for name in _Seen._fields if name in fields})


def _note(chain: Chain, seen: _Seen) -> None:
    fs.write_json(places.own(chain.store, "worktree"), seen._asdict())


def _git_dir(workspace: Workspace, chain: Chain) -> str:
    assert workspace.repo
    return os.path.join(workspace.repo.common_dir, "worktrees", chain.worktree)


def _last_root(chain: Chain, seen: _Seen) -> str:
    return (
        fspaths.absolute(seen.place, places.folder_of(chain.private)) if seen.place else places.folder_of(chain.store)
    )


def _is_as_seen(workspace: Workspace, chain: Chain) -> bool:
    seen, git_dir = _seen(chain), _git_dir(workspace, chain)
    if seen.is_gone:
        return not (os.path.isdir(git_dir) and _root_now(workspace, chain, seen))
    is_there = seen.place and os.path.isdir(git_dir) and _is_at(_last_root(chain, seen), chain.worktree)
    return bool(is_there) and tokens.read(git_dir) == seen.token


def _is_at(root: str, name: str) -> bool:
    try:
        with open(os.path.join(root, ".git"), "rb") as file:
            return os.fsdecode(file.read(4096)).rstrip().endswith(f"/worktrees/{name}")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return False


def _root_now(workspace: Workspace, chain: Chain, seen: _Seen) -> str | None:
    """Git does not know where a worktree is that was moved with `mv`."""

    def candidates() -> Iterator[str]:
        assert workspace.repo
        yield from filter(None, [places.worktree_root(workspace.repo, chain.worktree)])
        yield (last := _last_root(chain, seen))
        yield places.folder_of(chain.store)
        if not seen.is_gone:
            siblings = (os.path.join(os.path.dirname(last), name) for name in fs.listing(os.path.dirname(last)))
            # Another repository may have a worktree of the same name.
            yield from (each for each in siblings if os.access(each, os.X_OK) and git_dir_of(each) == git_dir)

    git_dir = _git_dir(workspace, chain)
    return next((root for root in candidates() if _is_at(root, chain.worktree)), None)


def _catch_up(workspace: Workspace, chain: Chain, culprit: Caller) -> list[Swept]:
    if not os.path.isdir(chain.store.git_dir):  # another hook has retired it
        return []
    seen, git_dir = _seen(chain), _git_dir(workspace, chain)
    root = _root_now(workspace, chain, seen) if os.path.isdir(git_dir) else None
    if root is None:
        is_locked = os.path.exists(os.path.join(git_dir, "locked"))  # which is how git is told of a portable disk
        return [] if seen.is_gone or is_locked else _save(workspace, chain, seen, culprit)

    token = tokens.read(git_dir)
    is_known = token != "" and token in (seen.token, seen.txid, tokens.RELINKED)
    if not is_known and (seen.token or seen.is_gone):
        retired = _retire(workspace, chain, seen)
        return [] if seen.is_gone else _save(workspace, retired, seen, culprit)
    if seen.txid and token == seen.token:  # it was only out of reach
        marks.put(chain.private, "restored", seen.txid)
    if token in ("", tokens.RELINKED):
        tokens.write(git_dir, os.urandom(8).hex())
    places.describe(chain.store.git_dir, root)
    _note(chain, _Seen(tokens.read(git_dir), _place_of(root, chain.private)))
    return []


def _place_of(root: str, private: Repo) -> str:
    with suppress(ValueError):  # it is on another drive
        return os.path.relpath(root, places.folder_of(private))
    return root


def _retire(workspace: Workspace, chain: Chain, seen: _Seen) -> Chain:
    """The new worktree starts a timeline of its own."""
    retired, root = Chain(chain.private, chain.worktree + _RETIRED + os.urandom(4).hex()), _last_root(chain, seen)
    with opened(workspace, chain):
        os.rename(chain.store.git_dir, retired.store.git_dir)
    places.describe(retired.store.git_dir, f"{root} (replaced)")
    _settle_calls(chain)
    return retired


def _save(workspace: Workspace, chain: Chain, seen: _Seen, culprit: Caller) -> list[Swept]:
    from .swept_work import save

    root = _last_root(chain, seen)
    with opened(workspace._replace(root=root), chain) as timeline:
        txid = save(workspace, timeline, chain.worktree.partition(_RETIRED)[0], culprit)
        _note(chain, seen._replace(is_gone=True, txid=txid))
    if not os.path.lexists(root):
        _settle_calls(chain)
    return [Swept(root, txid)] if txid else []


def _settle_calls(chain: Chain) -> None:
    for call in calls.waiting(chain.private):
        if call.workspace.worktree == chain.worktree:
            calls.mark_settled(call)
