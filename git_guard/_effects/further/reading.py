"""Running code that was read further through the rules, within limits, and keeping what it would destroy."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from ..._base import deadline, fspaths
from ..._base.errors import OverBudget
from ..._base.text import one_line
from ..._shell.globs import TooWide
from ..._shell.invocations import Invocation, TooComplex, Unreadable
from ..._store.loss import Discard
from .. import protection
from ..line import Line
from ..model import Destroy, Effect, Hazard, Opaque, Overwrite, Watch, Write, verb_for
from ..named import is_kernels
from ..survey import kind_of

MAX_DEPTH = 8
# For all the code that one command line leads to:
MAX_STEPS = 4000
MAX_SECONDS = 2.0

_MAX_MOVES = 64
_MAX_GUESSES_IN_SYSTEM_FOLDER = 8
_UNREADABLE = (Unreadable, TooComplex, TooWide, OSError, ValueError)  # the last two, for what cannot be a file's name

# Lists the invocations of some code, up to a given number.
Parser = Callable[[int], list[Invocation]]


def read(code: str, parse: Parser, line: Line) -> Iterator[Effect]:
    """What to save for `code`. Code that calls itself is read once."""
    if code in line.inside or len(line.inside) >= MAX_DEPTH:
        return
    if line.inside:  # the outermost reading sifts it all
        yield from _effects(code, parse, line)
        return
    found: list[Effect] = []
    started, past = time.monotonic(), line.past
    if line.seconds_read < MAX_SECONDS:
        line.past = past.copy()
        try:
            with deadline.within(MAX_SECONDS - line.seconds_read), suppress(OverBudget, RecursionError):
                for effect in _effects(code, parse, line):
                    found += _sifted(line.past.remember(effect), line)
        finally:
            line.past = past
            line.seconds_read += time.monotonic() - started
    deadline.check()
    yield from _without_sweeps(found)


def run(parse: Parser, line: Line) -> Iterator[Effect]:
    """The effects of more code, inside a reading."""
    if line.steps_read >= MAX_STEPS:
        return
    try:
        with deadline.within((deadline.remaining() or MAX_SECONDS) / 2):  # so that what was found can be looked at
            invocations = parse(MAX_STEPS - line.steps_read)
    except _UNREADABLE:
        return
    line.steps_read += len(invocations) + 1
    for inv in invocations:
        with suppress(*_UNREADABLE):
            yield from line.run(inv)


def _effects(code: str, parse: Parser, line: Line) -> Iterator[Effect]:
    line.inside.append(code)
    try:
        yield from run(parse, line)
    finally:
        line.inside.pop()


def _sifted(effect: Effect, line: Line) -> Iterator[Effect]:
    deadline.check()
    if isinstance(effect, Destroy):
        with suppress(*_UNREADABLE):
            yield from _destroyed(effect, line)
    elif isinstance(effect, Discard):
        yield Watch(effect.repo.root, targeted=True)
    elif isinstance(effect, Write):
        if effect.moved_from and len(line.past.moved_by_scripts) < _MAX_MOVES:
            line.past.moved_by_scripts.append(effect)
        yield Opaque("nothing", named=[effect.path])
    elif isinstance(effect, Hazard):
        if effect.code in ("BLOCK_PROTECTED_PATH", "BLOCK_FORCE_PUSH"):
            yield effect._replace(subject=f"runs code that {effect.subject}")
    elif isinstance(effect, Watch):
        yield effect


def _destroyed(effect: Destroy, line: Line) -> Iterator[Effect]:
    kind = kind_of(effect)
    if kind in ("nothing", "special") or (isinstance(effect, Overwrite) and effect.companion):  # that one only moves
        return
    path, whole = effect.path, kind == "folder"
    why = protection.protected(path, line.workspace, whole=whole)
    if why and not effect.guess:
        does = f"{verb_for(effect)} {one_line(fspaths.tilde(path), 120)}"
        yield Hazard("BLOCK_PROTECTED_PATH", f"runs code that {does}, which is {why}")
    elif (not whole or why in (None, protection.LISTED)) and not is_kernels(path):
        yield Watch(path, whole, targeted=True)


def _without_sweeps(found: list[Effect]) -> Iterator[Effect]:
    """Leave out what `rm -rf "$unset"/*` or `rm /usr/bin/$name` may reach: that would be copying the system."""
    distinct = list(dict.fromkeys(found))
    crowds = Counter(os.path.dirname(each.path) for each in distinct if isinstance(each, Watch) and each.targeted)
    home = fspaths.home()
    swept = {
        folder
        for folder, count in crowds.items()
        if folder != home and count > _MAX_GUESSES_IN_SYSTEM_FOLDER and fspaths.is_system_folder(folder)
    }
    for effect in distinct:
        parent = os.path.dirname(effect.path) if isinstance(effect, Watch) and effect.targeted else None
        if parent not in swept and not (parent == os.sep and isinstance(effect, Watch) and effect.recursive):
            yield effect
