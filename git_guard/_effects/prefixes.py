"""The command that a prefix such as `sudo`, `env` or `timeout` starts, with its folder, variables and user."""

import os
import re
import shlex
from collections.abc import Sequence

from .._base import fspaths
from .._shell.invocations import MAX_NESTING, UNKNOWN, Invocation, Word
from .options import Options, parse

_PLAIN = ("", 0)
# program: its options, and how many operands come before the command
PREFIXES = {
    "sudo": ("chdir|D= user|u= group|g= prompt|p= host|h= C= R= T= U= r= t= shell|login|s|i", 0),
    "doas": ("user|u= C=", 0),
    "env": ("chdir|C= unset|u= split-string|S= P= a=", 0),
    "exec": ("a=", 0),
    **dict.fromkeys(("timeout", "gtimeout"), ("signal|s= kill-after|k=", 1)),
    "nice": ("adjustment|n=", 0),
    "ionice": ("class|c= classdata|n=", 0),
    "time": ("format|f= output|o=", 0),
    "stdbuf": ("input|i= output|o= error|e=", 0),
    "caffeinate": ("t= w=", 0),
    "repeat": ("", 1),
    "arch": ("e= d=", 0),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "noglob", "nocorrect"), _PLAIN),
    **dict.fromkeys(("unbuffer", "chronic", "shx"), _PLAIN),
}
# The `arch` of macOS runs a command, and has options that are whole words after one dash.
_ARCHITECTURE = r"-(?:arm64e?|x86_64h?|i386|32|64)"


def in_folder(inv: Invocation, folder: Word) -> Invocation:
    """`inv`, started in another folder."""
    cwd = folder.text if folder.text.startswith(UNKNOWN) else os.path.join(inv.cwd, folder.text)
    return inv._replace(cwd=cwd if UNKNOWN in cwd else fspaths.real(cwd))


def split(text: str) -> list[Word] | None:
    """Words by their quotes alone, with nothing expanded. None if a quote is never closed."""
    try:
        return [*map(Word, shlex.split(text))]
    except ValueError:
        return None


def with_assignments(inv: Invocation, words: Sequence[Word]) -> Invocation:
    """The invocation for `NAME=value ... command`."""
    env, words = dict(inv.env), list(words)
    while words and re.match(r"\w+=|-$", words[0].text):
        name, _, value = words[0].text.partition("=")
        env[name] = words.pop(0)._replace(text=value, pattern=None)
    return inv.running(words)._replace(env=env)


def options_of(inv: Invocation) -> Options:
    words = list(inv.args)
    if inv.program == "arch":
        words = [Word("-d") if word.text == "-arch" else word for word in words]  # each takes a value
        words = [word for word in words if not re.fullmatch(_ARCHITECTURE, word.text)]
    return parse(words, PREFIXES.get(inv.program, _PLAIN)[0], permute=False)


def started_by(inv: Invocation, options: Options) -> Invocation:
    words = options.operands[PREFIXES.get(inv.program, _PLAIN)[1] :]
    for text in options.texts("split-string"):
        words = [*(split(text) or ()), *words]
    inner = with_assignments(inv, words)
    if folder := options.value("chdir"):
        inner = in_folder(inner, folder)
    if inv.program in ("sudo", "doas"):
        inner = inner._replace(user=(options.value("user") or Word("root")).text)
    return inner.running([Word("sh")]) if options.has("shell") and not words else inner


def without_prefixes(inv: Invocation) -> Invocation:
    """The command that `sudo`, `env` and the like start, or else `inv` itself."""
    for _ in range(MAX_NESTING):
        if inv.program not in PREFIXES:
            break
        inv = started_by(inv, options_of(inv))
    return inv
