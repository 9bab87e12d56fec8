"""Each session's newest prompt, kept for the steps that follow it. A session may work in several workspaces."""

import os
import time

from .._base import fs, fspaths
from .._base.request import Caller, Request
from .._timeline.timeline import Timeline
from .._workspace.settings import Settings
from .calls import digest

MAX_PROMPT = 400


def folder() -> str:
    return os.path.join(fspaths.state_dir(), "prompts")


def begin_turn(request: Request, text: str, settings: Settings) -> None:
    from .._secrets import redact

    # Redacting well past the cut keeps the start of a secret that straddles it from showing.
    kept = redact(text[: MAX_PROMPT * 40]).strip() if settings.prompts else ""
    kept = kept if len(kept) <= MAX_PROMPT else kept[: MAX_PROMPT - 3] + "..."
    os.makedirs(fspaths.state_dir(), mode=0o700, exist_ok=True)
    turn = request.turn or f"{time.time_ns():x}"
    fs.write_json(
        os.path.join(folder(), digest(request.session)),
        {"turn": turn[:200], "prompt": kept, "folder": os.path.realpath(request.cwd)},
    )


def caller_of(request: Request, origin: Caller, settings: Settings) -> Caller:
    newest = fs.read_json(os.path.join(folder(), digest(request.session))) if request.session else {}
    turn = request.turn[:200] or str(newest.get("turn", ""))
    prompt = str(newest.get("prompt", "")) if settings.prompts and turn == newest.get("turn") else ""
    return Caller(
        origin.host,
        origin.session,
        request.agent[:200],
        turn,
        prompt,
        request.tool,
        origin.command,
        origin.directory,
        os.urandom(4).hex(),
    )


def blank(session: str, only: str | None = None) -> None:
    """Forget the text of a session's newest prompt."""
    path = os.path.join(folder(), digest(session))
    if (newest := fs.read_json(path)) and only in (None, newest.get("prompt")):
        fs.write_json(path, {**newest, "prompt": ""})


def blank_in(roots: list[str]) -> None:
    """The same for every session whose newest prompt was given in one of these workspaces."""
    for path in (os.path.join(folder(), name) for name in fs.listing(folder())):
        if any(fspaths.within(str((newest := fs.read_json(path)).get("folder", "")), root) for root in roots):
            fs.write_json(path, {**newest, "prompt": ""})


def forget(timeline: Timeline, caller: Caller) -> None:
    """Take a prompt out of all the steps that it led to, and out of those still to come."""
    blank(caller.session, caller.prompt)
    line = list(timeline.chain.newest_first())[::-1]
    without = (step._replace(caller=step.caller._replace(prompt="")) for step in line)
    timeline.replace(
        line, [new if old.caller.prompt == caller.prompt else old for old, new in zip(line, without, strict=True)]
    )
