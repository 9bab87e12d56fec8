"""Checking what a program passes, and making a request of it."""

import os
from collections.abc import Sequence

from .. import _hosts
from .._base.request import Request
from .._base.text import printable
from .._operations import calling
from .._secrets.messages import shortened
from .._shell import DIALECTS
from .errors import BadArgument

Path = str | os.PathLike[str]
Command = str | Sequence[Path]


def bad(name: str, expected: str, value: object) -> BadArgument:
    return BadArgument(f"{name} must be {expected}, not {shortened(repr(value), 80)}")


def text(name: str, value: object, *, empty: bool = False) -> str:
    if not isinstance(value, str) or not (value or empty):
        raise bad(name, "a string" if empty else "a string that is not empty", value)
    try:
        is_text = b"\0" not in os.fsencode(value)
    except UnicodeError:
        is_text = False
    if not is_text:
        raise bad(name, "free of NULs and lone surrogates", value)
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise bad(name, "True or False", value)
    return value


def words(name: str, values: object, *, empty: bool = False) -> list[str]:
    if isinstance(values, str | bytes) or not isinstance(values, Sequence):
        raise bad(name, "a list of strings or paths", values)
    return [text(f"an item of {name}", _unwrapped(value), empty=empty) for value in values]


def _unwrapped(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def request(cwd: Path | None, command: str | None = None) -> Request:
    """The folder and the environment are read once, so that a later change to the process's does not reach the call."""
    given = os.curdir if cwd is None else text("cwd", _unwrapped(cwd))
    try:
        folder = os.path.realpath(given)
    except OSError:
        raise BadArgument("the current folder no longer exists") from None
    if not os.path.isdir(folder):
        raise BadArgument(
            f"cwd {'is not a folder' if os.path.exists(folder) else 'does not exist'}: {printable(given)}"
        )
    return _hosts.request(folder, os.environ.copy(), command)._replace(host="python")


def call(command: Command, cwd: Path | None, session: str, dialect: str) -> Request:
    if text("dialect", dialect) not in DIALECTS:
        raise bad("dialect", f"one of {', '.join(DIALECTS)}", dialect)
    made = request(cwd)._replace(session=text("session", session, empty=True), dialect=dialect)
    if isinstance(command, str):
        return made._replace(command=text("command", command, empty=True))
    if not command or not isinstance(command, Sequence) or isinstance(command, bytes):
        raise bad("command", "a line of shell, or a list of a program and its arguments", command)
    return calling.of_words(made, words("command", command, empty=True))
