"""The files that an unknown program is given, and the folder that it works in. Any of them may be changed."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from .._base import deadline, fspaths
from .._base.errors import OverBudget
from .._shell import globs
from .._shell.invocations import UNKNOWN, Invocation, Word, path_in_url
from . import targets
from .line import Line
from .model import Opaque, Watch

MAX_PATHS = 1024  # that are looked at, on one command line
_MAX_VISITS = 5000  # for one wildcard
_MAX_SEARCH = 0.1  # seconds
_MAX_LENGTH = 1024
_MAX_WRAPPER_WORDS = 24
_COMMANDS = """rm unlink shred rimraf truncate tee dd sed mv cp rsync find xargs git sh bash zsh dash sudo env timeout
    python python3 node perl awk npx uv"""


def command_at(inv: Invocation) -> int | None:
    """Which argument starts a command that may destroy something, if the program is a wrapper."""
    names = (word.text[:64].partition(" ")[0].rpartition("bin/")[2] for word in inv.args[:_MAX_WRAPPER_WORDS])
    commands = _COMMANDS.split()
    return next((index for index, name in enumerate(names) if name in commands or is_script(name)), None)


def is_script(name: str) -> bool:
    return name.endswith(".sh") and "/" in name


def is_kernels(path: str) -> bool:
    return f"{path}/".startswith(("/dev/", "/proc/", "/sys/")) and not path.startswith("/dev/shm/")


def folder(inv: Invocation, line: Line) -> Iterator[Watch]:
    if inv.cwd != line.workspace.root:
        yield from _watch(inv.cwd, line)


def arguments(inv: Invocation, line: Line, is_to_change_them: bool = True) -> Iterator[Watch | Opaque]:
    settings = (value for name, value in inv.env.items() if name not in ("PATH", "HOME", "TMPDIR"))
    listing = [inv.stdin] if inv.stdin and not inv.stdin.known else []
    paths: list[str] = []
    for word in (*inv.args, *settings, *listing):
        if len(line.named) >= MAX_PATHS:
            break
        for name in _names(word, inv) if word.known else _listed(word, inv, line):
            if (path := os.path.join(inv.cwd, name)) not in line.named:
                paths.append(path)
                yield from _watch(path, line)
    if is_to_change_them:
        yield Opaque("nothing", named=[fspaths.real(path) for path in paths[:MAX_PATHS] if "\0" not in path])


def _names(word: Word, inv: Invocation) -> list[str]:
    """The paths that a word may stand for: itself, its matches, or the `x` in `--out=x`, `of=x`, `-Cx` or a URL."""
    text = word.text
    if not text or len(text) > _MAX_LENGTH or "\n" in text:
        return []
    if word.pattern and UNKNOWN not in os.path.join(inv.cwd, text):
        with suppress(globs.TooWide):
            if matches := globs.expand(word.pattern, inv.cwd, most=_MAX_VISITS):
                return matches
    value = text.partition("=")[2]
    names = [value or ("" if text.startswith("--") else text[2:])] if text.startswith("-") else [text, value]
    names += filter(None, map(path_in_url, names[-2:]))
    return [fspaths.untilde(name) if name.startswith("~/") else name for name in names if name]


def _listed(word: Word, inv: Invocation, line: Line) -> list[str]:
    """The paths that `find ~/Pictures` or the like would give it. The workspace is not searched for this."""
    source = word.source
    while source and source.program in ("awk", "sed") and source.stdin:  # which may make commands of the names
        word, source = source.stdin, source.stdin.source
    if not source or source.program not in ("find", "ls") or line.inside:
        return []
    if source.cwd != line.workspace.root or any(arg.text.startswith(("/", "..")) for arg in source.args):
        with suppress(globs.TooWide, OverBudget), deadline.within(_MAX_SEARCH):
            return [target.path for target in targets.expand(word, inv, line) or () if not target.deep]
    return []


def _watch(path: str, line: Line) -> Iterator[Watch]:
    if path in line.named or len(line.named) >= MAX_PATHS or UNKNOWN in path or is_kernels(path):
        return
    line.named.add(path)
    try:
        mode = os.stat(path).st_mode
    except (OSError, ValueError):
        return
    if (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) and not is_kernels(real := targets.resolve(path, line, follow=True)):
        yield Watch(real)
