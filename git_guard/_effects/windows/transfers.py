"""Moving and copying, for both PowerShell's cmdlets and cmd's commands."""

import os
from collections.abc import Iterator

from ..._shell import globs, winpaths
from ..._shell.invocations import Invocation, Word
from .. import copies, scratch, targets
from ..copies import Placements
from ..line import Line
from ..model import Effect, Opaque, Overwrite, Write, at_risk
from ..targets import Target
from . import paths


def placements(sources: list[Target] | None, destination: Word, inv: Invocation, line: Line) -> Placements:
    for place in paths.expand(destination, inv, line) or ():
        if place.guess and not paths.may_be(place, destination):
            continue
        path = targets.resolve(place.path, line)
        into = os.path.isdir(path) or path in line.past.written_below
        # What an earlier invocation makes there may be a file or a folder.
        unsure = not os.path.lexists(path) and (path in line.past.written or destination.text.endswith(("/", "\\")))
        for source in sources or () if into or unsure else ():
            inside = os.path.join(place.path, os.path.basename(source.path))
            yield source, place._replace(path=winpaths.locate(inside, inv.cwd), guess=place.guess or source.guess)
        if not into:
            paired = destination.source is not None  # each source has a destination of its own
            yield from ((source, place) for source in (sources if sources and not paired else [None]))


def move(sources: list[Target] | None, to: Word, inv: Invocation, line: Line, force: bool) -> Iterator[Effect]:
    yield from scratch.thrown_away(sources or (), paths.located(to.text, inv) or "", line)
    taken: dict[str, str] = {}
    for source, place in placements(sources, to, inv, line):
        moved = targets.resolve(source.path, line) if source else None
        destination = targets.resolve(place.path, line)
        if moved == destination:
            continue
        if force:
            yield from targets.overwrite_target(place, line, follow=False)
            if moved and os.path.isfile(destination) and os.path.isfile(moved):
                yield Overwrite(moved, guess=True, companion=destination)  # so that undo puts both back
            elif moved and os.path.isdir(destination):  # pwsh merges the two, or replaces the folder
                yield at_risk(destination)
            if moved and (rival := taken.setdefault(destination, moved)) != moved:  # the later one wins
                yield from (at_risk(path) for path in (rival, moved))
        if moved:
            yield Write(destination, moved_from=moved)
    yield Opaque()


def copy(found: Placements, line: Line, recursive: bool) -> Iterator[Effect]:
    walk = globs.Walk()
    for source, place in found:
        if source and os.path.isdir(place.path):
            for path in copies.collisions(source.path, place.path, walk) if recursive else ():
                yield from copies.replace(place._replace(path=path, named=False), line)
        elif not source or source.path != place.path:
            yield from copies.replace(place, line)
    yield Opaque()


def rename(sources: list[Target] | None, names: list[Word], line: Line) -> Iterator[Effect]:
    """It never replaces a file, even with `-Force`."""
    for source in sources or ():
        for path in (winpaths.locate(name.text, os.path.dirname(source.path)) for name in names if name.known):
            yield Write(targets.resolve(path, line), moved_from=targets.resolve(source.path, line))
    yield Opaque()
