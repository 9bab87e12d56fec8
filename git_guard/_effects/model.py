"""The effects that an invocation can have. An invocation with none is provably read-only."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .._base.request import Code
from .._store.loss import Discard

# How the command singles a path out. It is picked by name if the command spells out this one path.
PickedBy = Literal["name", "wildcard", "git clean", "other"]
# What lies behind a code, where that calls for other advice than the code's own.
Cause = Literal[
    "unreadable", "foreign", "step", "forced", "restore", "rewind", "variable", "history", "commit", "push", None
]
# What a call may change besides that which it is known to. "products" are what tests and builds leave behind.
Rest = Literal["nothing", "products", "anything"]
# Git changes its own "state" (the index, refs and stashes), or also the files that follow the index.
GitUse = Literal["", "state", "checkout"]


class Delete(NamedTuple):
    """A path that would be deleted. It need not exist."""

    path: str
    recursive: bool = False
    guess: bool = False  # part of a bound on the real targets: it is saved, but protection ignores it
    picked_by: PickedBy = "other"
    after_cd: bool = False
    after_write: bool = False
    by_guard: bool = False  # `git guard rm` is what deletes it
    is_move: bool = False  # it is moved to the temp folder, where nothing keeps it


class Overwrite(NamedTuple):
    """A path that would lose its content, or with `guess`, one that is saved in case it does."""

    path: str
    recursive: bool = False
    guess: bool = False
    picked_by: PickedBy = "other"
    companion: str | None = None  # it is only worth saving if that other path is
    is_edit: bool = False  # the new content is made from the old


class Write(NamedTuple):
    """A path that would be created, appended to or otherwise changed without loss."""

    path: str
    moved_from: str | None = None
    links_to: str | None = None
    text: str | None = None  # what is written, where the command spells it out
    appends: bool = False


class Watch(NamedTuple):
    """A path that may be destroyed, which is too unsure to judge. It is copied, and reported only if it then is.

    A folder that is not `recursive` is only a place where a program works: its repository gets a snapshot.
    """

    path: str
    recursive: bool = False
    targeted: bool = False  # code that was read destroys it; otherwise an unknown program is merely given its name
    is_clone: bool = False  # a repository with work of its own in a regenerable folder, where no snapshot looks


class Hazard(NamedTuple):
    """Something that cannot be made safe by saving. `policy` has a verdict for each code."""

    code: Code
    subject: str  # completes "This command ..."
    cause: Cause = None  # where the code leaves the advice open


class Opaque:
    """The invocation may change more than its other effects show. A snapshot covers it.

    What is known of that tells whose a change is. It changes the `trees`, with all below them, and is given the
    `named` files. It sets the keys in `config`. Beyond those it may change the `rest`.
    """

    def __init__(
        self,
        rest: Rest = "anything",
        *,
        trees: Sequence[str] = (),
        named: Sequence[str] = (),
        git: GitUse = "",
        config: Sequence[str] = (),
    ) -> None:
        self.rest, self.trees, self.named, self.git, self.config = rest, trees, named, git, config


class TakeBack(NamedTuple):
    """An `undo`, `redo`, `rewind`, `restore`, `review --reject` or `commit`, as the command line gives it."""

    verb: str
    cwd: str
    words: tuple[str, ...] = ()  # its operands, up to any `--`
    paths: tuple[str, ...] = ()  # those after it
    last: bool = False
    turn: bool = False
    session: str | None = None
    force: bool = False
    to: str | None = None
    after: bool = False
    doubt: str = ""  # why it cannot be checked; completes "runs `git guard undo` ..."


class GuardUse(NamedTuple):
    """One of the guard's own commands, which saves whatever it displaces."""

    takes_back: TakeBack | None = None


Destroy = Delete | Overwrite
Effect = Destroy | Write | Watch | Discard | Hazard | Opaque | GuardUse
Place = Literal["workspace", "outside", "temp", "regenerable"]
# special: a FIFO, socket or device, which holds no data; marker: an empty file
Kind = Literal["nothing", "special", "marker", "file", "folder"]


class Finding:
    """What is at a path that would be destroyed."""

    def __init__(self, effect: Destroy, place: Place, kind: Kind) -> None:
        self.effect, self.place, self.kind = effect, place, kind
        self.is_loss = kind in ("marker", "file", "folder")


def verb_for(effect: Destroy) -> str:
    """What a command is said to do to the path."""
    if not isinstance(effect, Delete):
        return "overwrites"
    return "moves to the temp folder, and so in effect deletes," if effect.is_move else "deletes"


def at_risk(path: str) -> Overwrite:
    return Overwrite(path, recursive=True, guess=True)


def undeterminable(subject: str, cause: Cause = None) -> Hazard:
    return Hazard("BLOCK_UNDETERMINABLE_EFFECT", subject, cause)


def tampering(subject: str) -> Hazard:
    return Hazard("BLOCK_GUARD_TAMPER", subject)


def external(subject: str) -> Hazard:
    return Hazard("EXTERNAL_DATA", subject)
