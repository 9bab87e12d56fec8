"""What the API returns: the command line's JSON as records. A field `from` is spelled `from_`."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from .._base.request import Decision
from .._secrets.messages import masked_json

_Record = TypeVar("_Record", "Verdict", "Call", "Step", "Restored")
_Judged = TypeVar("_Judged", "Verdict", "Call")


@dataclass(kw_only=True)
class Verdict:
    """The guard's decision on a command."""

    decision: Decision
    code: str
    explanation: str
    paths: list[str]
    txid: str | None
    notes: list[str]


@dataclass(kw_only=True)
class Call(Verdict):
    """A command that may run. When its block ends, the steps are filled in, and `txid` and `notes` may be added to."""

    step: str | None = None
    steps: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Change:
    """What a step did to a path, which counts from the top of the workspace."""

    path: str
    change: Literal["added", "modified", "deleted", "renamed", "mode"]
    from_: str | None


@dataclass(kw_only=True)
class RefChange:
    """How a step moved a ref. None means that it did not exist."""

    from_: str | None
    to: str | None


@dataclass(kw_only=True)
class ConfigChange:
    """How a step changed a config key's values. None means that it was not set, and [] that it had a credential."""

    from_: list[str | None] | None
    to: list[str | None] | None


@dataclass(kw_only=True)
class Step:
    """One change to the workspace, and who made it."""

    id: str
    time: str
    by: Literal["agent", "outside", "guard"]
    host: str | None
    session: str | None
    agent: str | None
    turn: str | None
    turn_id: str | None = None
    prompt: str | None
    tool: str | None
    command: str | None
    description: str | None = None
    subject: str | None = None
    worktree: str | None = None
    changes: list[Change]
    refs: dict[str, RefChange]
    index: list[str]
    config: dict[str, ConfigChange] = field(default_factory=dict)
    txid: str | None
    not_covered: list[str]
    elsewhere: list[str]
    undoes: list[str]
    undone: bool
    overlapped: bool
    interrupted: bool
    pinned: bool
    names: list[str]


@dataclass(kw_only=True)
class File:
    """What an undo or a rewind did to an absolute path."""

    path: str
    action: str


@dataclass(kw_only=True)
class Restored:
    """What an undo or a rewind did. All of it came back if `not_restored` is empty."""

    txid: str | None
    dry_run: bool
    files: list[File]
    index: list[str]
    refs: dict[str, str | None]
    stashes: list[str]
    config: dict[str, list[str | None] | None] = field(default_factory=dict)
    displaced: str | None
    warnings: list[str]
    not_restored: list[str]
    steps: list[str]
    step: str | None = None
    turn_ids: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)


def _make(kind: type[_Record], report: dict[str, Any], **nested: Any) -> _Record:
    """A key that the JSON gains becomes public here only once the record names it."""
    given = report | nested
    return kind(**{each.name: given[each.name] for each in fields(kind) if each.name in given})


def verdict(kind: type[_Judged], report: dict[str, Any]) -> _Judged:
    return _make(kind, masked_json(report))


def steps(reports: list[dict[str, Any]], reveal: bool) -> list[Step]:
    return list(map(_step, reports if reveal else masked_json(reports)))


def _step(report: dict[str, Any]) -> Step:
    changes = [Change(path=each["path"], change=each["change"], from_=each.get("from")) for each in report["changes"]]
    refs = {name: RefChange(from_=each["from"], to=each["to"]) for name, each in report["refs"].items()}
    config = {key: ConfigChange(from_=each["from"], to=each["to"]) for key, each in report["config"].items()}
    return _make(Step, report, changes=changes, refs=refs, config=config)


def restored(report: dict[str, Any]) -> Restored:
    report = masked_json(report)
    return _make(Restored, report, files=[File(path=each["path"], action=each["action"]) for each in report["files"]])
