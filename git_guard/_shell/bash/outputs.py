"""What a few programs print, where that follows from their words alone."""

import os
import re
from collections.abc import Callable

from ... import _git
from ..._base import fspaths
from ..invocations import UNKNOWN, Invocation, Sources, Word, output_of
from .words import unescape


def printed(inv: Invocation) -> Word:
    """The output of `inv`: known text, or an unknown word that remembers its source."""
    if inv.program == "cat" and not inv.args and inv.stdin:
        return inv.stdin
    rule = _RULES.get(inv.program)
    args = [word.text for word in inv.args]
    plain = all(word.pattern is None and word.source is None for word in inv.args)
    text = rule(args, inv) if rule and plain else None
    if text is None:
        return output_of(inv)
    output = Word(text, globbed=any(word.globbed for word in inv.args))
    return output._replace(mixed=Sources([inv])) if any(word.mixed for word in inv.args) else output


def _echo(args: list[str], _: Invocation) -> str:
    flags = ""
    while args and re.fullmatch("-[neE]+", args[0]):
        flags += args.pop(0)
    text = " ".join(args)
    return (unescape(text) if "e" in flags else text) + "\n" * ("n" not in flags)


def _printf(args: list[str], _: Invocation) -> str | None:
    if not args or args[0].startswith("-") or "%" in args[0].replace("%s", ""):
        return None
    first, *texts = unescape(args[0]).split("%s")
    values, output = args[1:], []
    for start in range(0, max(len(values), 1), len(texts)) if texts else [0]:
        batch = values[start : start + len(texts)] + [""] * len(texts)
        output += [first, *(value + text for value, text in zip(batch, texts, strict=False))]
    return "".join(output)


def _mktemp(args: list[str], inv: Invocation) -> str:
    folder, template = "", ""
    temp = inv.env["TMPDIR"].text if "TMPDIR" in inv.env else (fspaths.temp_dirs() or [UNKNOWN])[0]
    words = iter(args)
    for arg in words:
        if arg.startswith("--tmpdir"):
            folder = arg.partition("=")[2] or temp
        elif re.fullmatch("-[dqu]*p.*", arg):
            folder = arg.partition("p")[2] or next(words, "")
        elif re.fullmatch("-[dqu]*t[dqu]*", arg):
            folder = folder or temp
        elif not arg.startswith("-"):
            template = arg
    name = f"{template or 'tmp.'}{os.urandom(5).hex()}"
    return os.path.join(folder or ("" if template else temp), name)


def _seq(args: list[str], _: Invocation) -> str | None:
    if not 1 <= len(args) <= 2 or not all(arg.isascii() and arg.isdigit() and len(arg) < 4 for arg in args):
        return None
    return "\n".join(map(str, range(int(args[0]) if args[1:] else 1, int(args[-1]) + 1)))


def _git_folder(args: list[str], inv: Invocation) -> str | None:
    return _git.enclosing(inv.cwd) if args == ["rev-parse", "--show-toplevel"] and UNKNOWN not in inv.cwd else None


def _of_path(change: Callable[[str, Invocation], str], *flags: str) -> Callable[[list[str], Invocation], str | None]:
    """A rule for a program that takes one known path, after one of `flags` if there are any."""

    def rule(args: list[str], inv: Invocation) -> str | None:
        *options, path = [arg for arg in args if arg != "--"] or ["-"]
        fits = len(options) == 1 and options[0] in flags if flags else not options
        return change(path, inv) if fits and UNKNOWN not in path and not path.startswith("-") else None

    return rule


def _real(path: str, inv: Invocation) -> str:
    return os.path.realpath(os.path.join(inv.cwd, path)) if UNKNOWN not in inv.cwd else UNKNOWN


def _basename(args: list[str], _: Invocation) -> str | None:
    if not 1 <= len(args) <= 2 or args[0].startswith("-") or UNKNOWN in "".join(args):
        return None
    return os.path.basename(args[0].rstrip("/")).removesuffix("".join(args[1:]))


_RULES: dict[str, Callable[[list[str], Invocation], str | None]] = {
    "echo": _echo,
    "printf": _printf,
    "pwd": lambda _, inv: inv.cwd,
    "mktemp": _mktemp,
    "seq": _seq,
    "git": _git_folder,
    "basename": _basename,
    "dirname": _of_path(lambda path, _: os.path.dirname(path.rstrip("/") or path) or "."),
    "realpath": _of_path(_real),
    "readlink": _of_path(_real, "-f", "-e", "-m"),
    "which": _of_path(lambda name, _: name),
    "command": _of_path(lambda name, _: name, "-v"),
}
