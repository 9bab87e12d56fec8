"""What is known of a call that has been let through, and whose effects are still to be looked at."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from .._base.request import Caller
from .._git import Repo
from .._store.chain import Chain
from .._workspace import Workspace
from .footprint import Footprint
from .moves import Expected

# running: its end has not been reported. It is taken to be over when its agent makes another call, or stops.
# task:    it goes on in the background, whatever its agent does next, and the host knows when it ends.
# job:     the same, but it is a shell's job, of which the host knows nothing.
# settled: it was taken to be over, and has been looked at. It is kept only in case its end is reported after all.
State = Literal["running", "task", "job", "settled"]
# Why a loss may not be the call's doing: it runs in the "background", it only "builds", or it is "unable" to.
Doubt = Literal["", "background", "builds", "unable"]
# The path of a note, with the device and the inode of its folder.
Mailbox = tuple[str, int, int]


class Intent(NamedTuple):
    """What was read in the call."""

    paths: tuple[str, ...]  # that a file tool names; a command has none
    uses_guard: bool
    moves: Mapping[str, str]  # what the command line moves, and where to
    may_move: tuple[Expected, ...]
    footprint: Footprint
    edits: tuple[str, ...] = ()  # the files that it was taken to merely edit, so that their save was not announced
    runs_skill: bool = False
    part_of: str = ""  # as in `Request`
    pushes: bool = False
    asked: str = ""  # the code of the ASK that a person must approve before it runs
    mailboxes: tuple[Mailbox, ...] = ()  # where a guard command in it can leave a note, if a sandbox holds it


class Saves(NamedTuple):
    """The transactions that concern it."""

    since: str  # an id. Transactions from this one on were made after the call began.
    txid: str = ""  # its own, in this workspace
    only_deletes: bool = False  # so how it leaves what was saved for it needs no looking into
    shared_txid: str = ""  # if it reaches beyond one snapshot: the id that its transaction has, or will, everywhere
    elsewhere: tuple[str, ...] = ()  # paths that another workspace's transaction has, with all below them


class Outside(NamedTuple):
    """The files that it may destroy where no snapshot covers them."""

    copies: tuple[str, ...] = ()  # the names of their sets of copies
    uncopied: tuple[tuple[str, int, int], ...] = ()  # paths that were too much to copy, with `copies.measure`
    changed: tuple[str, ...] = ()  # those that its transaction has

    @property
    def is_watched(self) -> bool:
        return bool(self.copies or self.uncopied)


class Recovered(NamedTuple):
    """Work that a call destroyed, and the transaction that now has it."""

    txid: str  # empty if it could not be saved
    names: list[str]  # none if all of it was the session's own
    where: str = ""  # the workspace, if that is not the one that the call was made in
    doubt: Doubt = ""
    step: str = ""  # without a transaction: the step that has the earlier content, where the new is not covered


class Pending(NamedTuple):
    """One call in one workspace."""

    name: str  # the path of its record, until it is settled
    state: State
    caller: Caller
    workspace: Workspace  # as it was when the call began
    identity: tuple[int, ...]  # of the repository, by which it is known to be still the same
    private: Repo
    intent: Intent
    saves: Saves
    snapshot: str = ""  # the id of the one before the call, if one was taken
    outside: Outside = Outside()
    family: tuple[str, ...] = ()  # if it reaches beyond that snapshot: its `name` in each workspace, its own first
    # What it has yet to be told:
    announcement: str = ""
    losses: tuple[Recovered, ...] = ()

    @property
    def path(self) -> str:
        """The bridge tells from a record's name alone whether it is settled."""
        return self.name + ".settled" if self.state == "settled" else self.name

    @property
    def in_background(self) -> bool:
        return self.state in ("task", "job")

    @property
    def root(self) -> str:
        return self.workspace.root

    @property
    def chain(self) -> Chain:
        return Chain(self.private, self.workspace.worktree)

    @property
    def origin(self) -> Caller:
        """The caller as a transaction records it."""
        caller = self.caller
        return Caller(caller.host, caller.session, caller.agent, command=caller.command, directory=caller.directory)


class Over:
    """Whose calls are taken to be over, because that agent makes another or has stopped."""

    def __init__(self, session: str, agent: str = "", *, is_stop: bool = False, is_in_skill: bool = False) -> None:
        self.session, self.agent, self.is_stop, self.is_in_skill = session, agent, is_stop, is_in_skill

    def covers(self, call: Pending) -> bool:
        """A skill's commands run side by side, inside the skill's own call."""
        goes_on = self.is_in_skill and (call.intent.runs_skill or call.intent.part_of)
        return call.caller.is_of(self.session, self.agent) and not goes_on

    def hears_of(self, call: Pending) -> bool:
        """At a stop, nobody can be told anything."""
        return self.covers(call) and not self.is_stop
