"""The traces that a hook call leaves for `doctor`. Failing to leave one never matters to the call."""

import json
import os
from contextlib import suppress

from .._base import fs, fspaths
from .._base.request import Request
from .host import Host

# `doctor --live` names a dialect that starts like this. No such dialect exists, so the call is refused.
LIVE_DIALECT = "doctor-live-"
_MOST_UNKNOWN, _LONGEST_NAME = 100, 80


def fired_folder() -> str:
    """Holds a file for each host, whose mtime is that of its last tool call. The bridge touches them too.

    Another program that has called a host's hook has the file HOST.TITLE.
    """
    return os.path.join(fspaths.state_dir(), "fired")


def note_fired(hooked: Host, caller: Host) -> None:
    name = hooked.name if caller.title == hooked.title else f"{hooked.name}.{caller.title}"
    path = os.path.join(fired_folder(), name)
    with suppress(OSError):
        try:
            os.utime(path)
        except FileNotFoundError:
            prepare()
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))


def prepare() -> None:
    os.makedirs(fspaths.state_dir(), mode=0o700, exist_ok=True)
    os.makedirs(fired_folder(), exist_ok=True)


def last_fired(host: str) -> float | None:
    try:
        return os.stat(os.path.join(fired_folder(), host)).st_mtime
    except OSError:
        return None


def other_callers(host: str) -> dict[str, float]:
    """The titles of the other programs that have called this host's hook, with the time of the last call."""
    names = (name for name in fs.listing(fired_folder()) if name.startswith(f"{host}."))
    return {name.partition(".")[2]: when for name in names if (when := last_fired(name))}


def forget_others(host: str) -> None:
    """A release that is being installed may know the programs and the tools that an earlier one did not."""
    with suppress(OSError):
        fs.remove(_unknown_path(host))
        for title in other_callers(host):
            fs.remove(os.path.join(fired_folder(), f"{host}.{title}"))


def _unknown_path(host: str) -> str:
    return os.path.join(fspaths.state_dir(), "unknown", host)


def unknown_tools(host: str) -> dict[str, str]:
    """The tools that this host's hook has seen and not understood, each with the program that called it."""
    return {tool: str(caller) for tool, caller in fs.read_json(_unknown_path(host)).items()}


def note_unknown(host: str, tool: str, caller: str) -> None:
    """Only the newest are kept."""
    seen, name = unknown_tools(host), tool[:_LONGEST_NAME]
    if name not in seen:
        with suppress(OSError):
            fs.write_json(_unknown_path(host), dict([*seen.items(), (name, caller)][-_MOST_UNKNOWN:]))


def live_path(dialect: str) -> str:
    return os.path.join(fspaths.state_dir(), os.path.basename(dialect) + ".jsonl")


def digest(command: str) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(command.strip())).hexdigest()


def note_live(event: str, request: Request, code: str) -> None:
    """Record a call that `doctor --live` provoked."""
    dialect = request.env.get("AGENT_GUARD_DIALECT", "")
    if dialect.startswith(LIVE_DIALECT):
        call = {"event": event, "tool": request.tool, "directory": os.path.realpath(request.cwd)}
        with suppress(OSError), open(live_path(dialect), "a", encoding="utf-8") as file:
            print(json.dumps({**call, "command": digest(request.summary), "code": code}), file=file)
