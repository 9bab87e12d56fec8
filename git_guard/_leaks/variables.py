"""The credentials in the environment, with those that the line loads into it from files."""

import re
from collections.abc import Iterator, Sequence

from .._base import environment
from .._effects.options import parse
from .._effects.prefixes import options_of, started_by
from .._secrets import contents
from .._shell.invocations import Invocation
from .secret import Secret

_ASSIGNMENT = r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*("[^"]*"|'[^']*'|.*)"""


def listed_by(inv: Invocation, loaded: Sequence[Secret]) -> list[Secret]:
    """What `env`, `printenv`, `set`, `export` and their kin print."""
    options = parse(inv.args, "p f|F")
    names = [word.text for word in options.operands]
    if inv.program == "env":
        given = options_of(inv)
        prints_none = started_by(inv, given).argv or given.has("-i", "--ignore-environment", "--help", "--version")
        return [] if prints_none else everything(loaded)
    if inv.program.startswith("get-"):
        names = [word.text[4:].strip("\\/*").upper() for word in inv.args if word.text.lower().startswith("env:")]
        return everything(loaded) if "" in names else [each for name in names for each in one(name, loaded)]
    if inv.program == "set":
        return [] if inv.args else everything(loaded)
    if names and (inv.program == "printenv" or (options.has("p") and inv.program != "export")):
        return [each for name in names for each in one(name, loaded)]
    return [] if names or options.has("f") else everything(loaded)


def one(name: str, loaded: Sequence[Secret]) -> list[Secret]:
    origin = f"the variable {name}"
    found = ((value, _secrets_in(name, value)) for each, value in _variables(loaded) if each == name)
    return [Secret(origin, "", value, values, kind="variable") for value, values in found if values]


def everything(loaded: Sequence[Secret]) -> list[Secret]:
    variables = list(_variables(loaded))
    text = "".join(f"{name}={value}\n" for name, value in variables)
    found = ((name, _secrets_in(name, value)) for name, value in variables)
    # Several, so that a message names those that are left after a filter.
    return [Secret(f"the variable {name}", "", text, values, kind="environment") for name, values in found if values]


def _variables(loaded: Sequence[Secret]) -> Iterator[tuple[str, str]]:
    yield from environment.current().items()
    for secret in loaded:
        yield from ((name, value.strip().strip("\"'")) for name, value in re.findall(_ASSIGNMENT, secret.text or ""))


def _secrets_in(name: str, value: str) -> tuple[str, ...]:
    quoted = f'"{value}"' if " " in value else value
    return tuple(contents.secrets_of(".env", f"{name}={quoted}\n".encode(errors="replace")))
