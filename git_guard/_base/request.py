"""What goes into the pipeline, and what comes out."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

MAX_PAYLOAD = 32 << 20
# The host in a transaction of work that no call destroyed.
OUTSIDE = "outside"
# What a skill's command is `part_of` if the person has started that skill, so that no call surrounds it.
BY_THE_PERSON = "a prompt"

Decision = Literal["ALLOW", "RELOCATE", "SNAPSHOT", "ASK", "BLOCK"]
# Why a decision was reached. `_policy.RULES` has the decision and the advice for each.
Code = Literal[
    "BLOCK_DIALECT_UNKNOWN", "BLOCK_PROTECTED_PATH", "BLOCK_GUARD_TAMPER", "BLOCK_FORCE_PUSH", "BLOCK_HISTORY_PURGE",
    "BLOCK_UNDETERMINABLE_EFFECT", "BLOCK_RESTRICTED_MODE", "BLOCK_WILDCARD", "BLOCK_OTHER_SESSION",
    "COMPENSATION_FAILED", "SECRET_EMISSION", "SECRET_EXPOSURE", "OTHER_SESSION", "TOO_LARGE", "EXTERNAL_DATA",
    "FORCE_WITH_LEASE", "OUT_OF_WORKSPACE", "COMPOUND_CWD_DELETE", "COMPOUND_CREATE_DELETE", "SNAPSHOT_GIT_STASH",
    "SNAPSHOT_REFS", "RELOCATE_VIA_CLEAN_ENUMERATE", "RELOCATE_TREE", "RELOCATE_PATHS",
    "RELOCATE_NARROW", "ALLOW_REGENERABLE", "ALLOW_TEMP", "ALLOW_NOOP",
]  # fmt: skip
# How a command runs on after its call: as a task that the host knows of, or as a shell's job that it does not.
Background = Literal["", "task", "job"]


class FileWrite(NamedTuple):
    """One change that a host's file-writing tool is about to make."""

    path: str  # absolute
    text: str = ""  # what is written; empty for a delete
    replaces: str | None = None  # the passage that `text` replaces; None for the whole file


class Request(NamedTuple):
    """One call, of a shell command, a file-writing tool or the guard itself, with all it takes from its caller."""

    cwd: str  # absolute
    env: Mapping[str, str]
    hook_files: Callable[[str], list[str]]  # the hosts' settings, given a workspace; `_hosts.request` supplies it
    command: str | None = None
    dialect: str = "bash"
    writes: tuple[FileWrite, ...] = ()
    strings: tuple[str, ...] | None = None  # those in the input of a tool that is not known
    tool: str = ""
    description: str = ""
    label: str = ""  # how logs show a tool's call, where `command` only stands for what it does
    host: str = "cli"
    session: str = ""
    agent: str = ""  # a subagent's id
    turn: str = ""  # the host's id for the prompt that led to this call, if it has one
    call_id: str = ""  # the host's id for this call, if it has one
    part_of: str = ""  # the id of a skill's call that runs this command, and whose end is this one's too
    runs_skill: bool = False
    ran_since: float = 0  # after the tool: when it really started, by `time.time`, if the host says
    can_ask: bool = True  # False where an ASK ends as a refusal, so that nothing needs saving
    announces_after: bool = False  # only the event after the tool can tell the agent about a save
    background: Background = ""  # before the tool: it may do so, and then the call's end is not reported
    deadline: float | None = None  # by `time.monotonic`; guard.timeout may end the work sooner
    warn: Callable[[str], None] = lambda _: None  # hears what is no part of the answer

    @property
    def summary(self) -> str:
        """The call as logs show it."""
        if self.label or self.command is not None:
            return self.label or self.command or ""
        return " ".join((self.tool, *dict.fromkeys(write.path for write in self.writes)))


class Caller(NamedTuple):
    """A request as the stores and the audit log record it. The texts are already redacted."""

    host: str = ""
    session: str = ""
    agent: str = ""  # a subagent's id
    turn: str = ""
    prompt: str = ""
    tool: str = ""
    command: str = ""
    directory: str = ""
    call: str = ""  # the same for all steps of one call
    description: str = ""  # the agent's own words for what the call is to do
    turn_id: str = ""  # what people call the prompt
    asked: int = 0  # when the prompt was given, in milliseconds since 1970, if that is known
    began: int = 0  # likewise, when the call was first seen

    def is_of(self, session: str, agent: str) -> bool:
        """A subagent's calls are its parent's too."""
        return self.session == session[:200] and agent[:200] in ("", self.agent)


class Verdict(NamedTuple):
    decision: Decision
    code: Code
    explanation: str  # the reason and the safe next step; after a save, one line with the txid
    paths: tuple[str, ...] = ()
    txid: str | None = None
    notes: tuple[str, ...] = ()  # warnings, and news of work recovered from an earlier call
    reason: str = ""  # the explanation's first sentence, for a question to a person
    is_routine: bool = False  # what was saved is no real loss, so a hook does not announce it
