"""Each session's recent prompts, kept for the steps that follow them. A session may work in several workspaces."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .._base import fs, fspaths
from .._base.request import Caller, Request
from .._base.text import digest
from .._secrets.messages import redacted_start
from .._timeline.timeline import Timeline
from .._workspace import Workspace
from .._workspace.settings import Settings

MAX_PROMPT, MAX_DESCRIPTION = 400, 200
_MOST_KEPT = 50


class Prompt(NamedTuple):
    host: str
    session: str
    turn: str  # the host's id for it, or else one that is made up
    turn_id: str  # empty if no timeline has given it one
    text: str
    asked: int  # in milliseconds since 1970
    root: str  # of the workspace in which it was given
    also: tuple[str, ...] = ()  # the host's ids for what it has sent by itself during this turn
    summed_up: str = ""  # the newest step that the person has been told of, at a stop

    @property
    def caller(self) -> Caller:
        return Caller(self.host, self.session, turn=self.turn, prompt=self.text, turn_id=self.turn_id, asked=self.asked)


def folder() -> str:
    return os.path.join(fspaths.state_dir(), "prompts")


def _path(session: str) -> str:
    return os.path.join(folder(), digest(session[:200]))


def _lines(path: str) -> list[bytes]:
    with suppress(OSError), open(path, "rb") as file:
        return file.read().lstrip().splitlines()
    return []


def _parsed(lines: Iterable[bytes]) -> Iterator[Prompt]:
    for line in lines:
        with suppress(ValueError, TypeError):
            yield Prompt(*json.loads(line))


def _read(path: str) -> list[Prompt]:
    """A later line for the same turn replaces the earlier one."""
    return list({each.turn: each for each in _parsed(_lines(path))}.values())


def _encoded(prompts: Iterable[Prompt]) -> bytes:
    return "".join(f"\n{json.dumps(each)}" for each in prompts).encode()


def note(prompt: Prompt) -> None:
    """It is appended, since replacing a file makes the file system flush it while the person waits."""
    path = _path(prompt.session)
    if len(_lines(path)) > 2 * _MOST_KEPT:
        fs.write_whole(path, _encoded(_read(path)[-_MOST_KEPT:]))
    os.makedirs(fspaths.state_dir(), mode=0o700, exist_ok=True)
    os.makedirs(folder(), exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | fs.BINARY, 0o600), "wb") as file:
        file.write(_encoded([prompt]))


def of_session(session: str) -> list[Prompt]:
    """Oldest first."""
    return _read(_path(session))


def every() -> Iterator[Prompt]:
    for name in fs.listing(folder()):
        yield from _read(os.path.join(folder(), name))


def _kept(text: str, most: int) -> str:
    kept = redacted_start(text, most * 40).strip()
    return kept if len(kept) <= most else kept[: most - 3] + "..."


def is_newest(request: Request) -> bool:
    """Whether the prompt has come through another hook already."""
    return bool(request.turn) and any(each.turn == request.turn[:200] for each in of_session(request.session)[-1:])


def begin_turn(request: Request, text: str, turn_id: str, workspace: Workspace) -> None:
    text = _kept(text, MAX_PROMPT) if workspace.settings.prompts else ""
    now = time.time_ns()
    turn = request.turn[:200] or f"{now:x}"
    if not is_newest(request):
        note(Prompt(request.host, request.session[:200], turn, turn_id, text, now // 10**6 + 1, workspace.root))


def go_on(request: Request) -> None:
    """The host has sent something by itself, under an id of its own. What follows is still the newest turn's."""
    if request.turn and (earlier := of_session(request.session)):
        note(earlier[-1]._replace(also=(*earlier[-1].also, request.turn[:200])[-_MOST_KEPT:]))


def behind(request: Request) -> Prompt | None:
    """The prompt that has led to a call or a stop."""
    turn = request.turn[:200]
    recent = reversed(of_session(request.session) if request.session else [])
    return next((each for each in recent if turn in ("", each.turn, *each.also)), None)


def caller_of(request: Request, prompt: Prompt | None, origin: Caller, settings: Settings) -> Caller:
    caller = prompt.caller if prompt else Caller(turn=request.turn[:200])
    return caller._replace(
        host=origin.host,
        session=origin.session,
        agent=origin.agent,
        prompt=caller.prompt if settings.prompts else "",
        tool=request.tool[:200],
        command=origin.command,
        directory=origin.directory,
        call=os.urandom(4).hex(),
        description=_kept(request.description, MAX_DESCRIPTION) if request.description else "",
        began=time.time_ns() // 10**6,
    )


def reword(new_text: Callable[[Prompt], str]) -> None:
    """Change the texts that are kept, in every session."""
    for path in (os.path.join(folder(), name) for name in fs.listing(folder())):
        if old := _read(path):
            fs.write_whole(path, _encoded(each._replace(text=new_text(each)) for each in old))
        else:  # it is damaged, or an earlier release's
            fs.remove(path)


def forget(timeline: Timeline, caller: Caller) -> None:
    """Take a prompt out of all the steps that it led to, and out of those still to come."""
    reword(lambda each: "" if (each.session, each.text) == (caller.session, caller.prompt) else each.text)
    line = list(timeline.chain.newest_first())[::-1]
    without = (step._replace(caller=step.caller._replace(prompt="")) for step in line)
    timeline.replace(
        line, [new if old.caller.prompt == caller.prompt else old for old, new in zip(line, without, strict=True)]
    )
