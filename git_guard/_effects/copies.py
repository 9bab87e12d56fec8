"""Programs that put files somewhere else, over whatever is there."""

import os
import sys
from collections.abc import Iterator

from .._base import fs
from .._shell import globs
from .._shell.invocations import UNKNOWN, Invocation, Word
from . import named, scratch, targets
from .line import Line
from .model import Effect, Opaque, Overwrite, Write
from .options import Options, parse
from .targets import Target

Placements = Iterator[tuple[Target | None, Target]]  # each source, or None if it is unknown, with its new path
_COMMON = "target-directory|t= no-target-directory|T suffix|S= backup? b no-clobber|n force|f"


def _placements(options: Options, inv: Invocation, line: Line) -> Placements:
    sources, folder = list(options.operands), options.value("target-directory")
    if not folder and len(sources) < 2:
        return
    last = folder or sources.pop()
    found = [targets.expand_if_quick(word, inv, line) for word in sources]
    places = targets.expand_if_quick(last, inv, line) or []
    if last.pattern and last.known and not folder:  # the shell makes several words of it
        found, places = [*found, places[:-1]], places[-1:]
    if last.source and any(word.source is last.source for word in sources):  # `mv {} {}.bak`
        yield from ((None, place) for place in places)
        return
    candidates: list[Target | None] = [target for each in found for target in each or ()]
    if None in found:
        candidates.append(None)
    for place in places:
        if place.guess and not last.source and not place.path.endswith(last.text.rpartition(UNKNOWN)[2]):
            continue
        real = targets.resolve(place.path, line)
        is_folder = os.path.isdir(place.path) or place.path.endswith("/") or real in line.past.written_below
        into = not options.has("no-target-directory") and (bool(folder) or is_folder)
        made_earlier = not os.path.lexists(place.path) and real in line.past.written
        for source in candidates:
            if (into or made_earlier) and source:
                name = source.path if options.has("parents") else os.path.basename(source.path.rstrip("/"))
                inside = os.path.join(place.path, os.path.relpath(name, inv.cwd) if os.sep in name else name)
                yield source, place._replace(path=inside, guess=place.guess or source.guess)
            if not into:
                yield source, place


def _backup(options: Options, place: Target, line: Line) -> Iterator[Effect]:
    if options.has("backup", "b", "suffix") and os.path.lexists(place.path):
        ending = "".join(options.texts("suffix")[-1:]) or "~"
        yield from targets.overwrite_target(place._replace(path=place.path + ending), line, follow=False)


def _only_at(places: list[str], options: Options, inv: Invocation) -> Opaque:
    """A backup may get a numbered name."""
    return targets.only_at(places, inv) if places and not options.has("backup", "b", "suffix") else Opaque()


def _sources_and_destination(options: Options) -> tuple[list[Word], Word | None]:
    sources, last = list(options.operands), options.value("target-directory")
    if sources and not last:
        last = sources.pop()
    return sources, last


def _fed_by_unknown(options: Options, inv: Invocation, line: Line) -> list[str]:
    """The destinations of a move, if any of its sources is only known at run time."""
    sources, last = _sources_and_destination(options)
    if not last or all(word.known for word in sources):
        return []
    return [
        targets.resolve(place.path.rstrip("/") or "/", line) for place in targets.expand_if_quick(last, inv, line) or ()
    ]


def mv(inv: Invocation, line: Line) -> Iterator[Effect]:
    sources, last = _sources_and_destination(parse(inv.args, _COMMON))
    if last and not last.text.startswith(UNKNOWN):
        found = (target for word in sources for target in targets.expand_if_quick(word, inv, line) or ())
        yield from scratch.thrown_away(found, os.path.join(inv.cwd, last.text), line)
    yield from rename(inv, line)


def rename(inv: Invocation, line: Line) -> Iterator[Effect]:
    """What `mv` does wherever it moves things to."""
    options = parse(inv.args, _COMMON)
    line.past.moved_from_unknown += _fed_by_unknown(options, inv, line)
    places = []
    for source, place in _placements(options, inv, line):
        moved = targets.resolve(source.path.rstrip("/") or "/", line) if source else None
        destination = targets.resolve(place.path, line)
        places.append(destination)
        is_thrown_away = "/dev/null" in (place.path, destination)
        if source and is_thrown_away:
            yield from targets.delete_target(source, line, recursive=True)
        if is_thrown_away or destination == moved:
            continue
        if not options.has("no-clobber") or options.has("force"):
            yield from _backup(options, place, line)
            yield from targets.overwrite_target(place, line, follow=False)
            if moved and os.path.isfile(destination) and os.path.isfile(moved):
                yield Overwrite(moved, guess=True, companion=destination)  # so that undo puts both back
        if moved:
            yield Write(destination, moved_from=moved)
    yield _only_at(places, options, inv)


def collisions(source: str, destination: str, walk: globs.Walk) -> Iterator[str]:
    """The paths below `destination` that copying the folder `source` onto it would replace."""
    pending = [(source, destination)]
    while pending:
        source, destination = pending.pop()
        for entry in walk.entries(source):
            there = os.path.join(destination, entry.name)
            if fs.is_folder_entry(entry) and os.path.isdir(there):
                pending.append((entry.path, there))
            elif os.path.lexists(there):
                yield there


def replace(place: Target, line: Line) -> Iterator[Effect]:
    """Overwrite a file that, if it is a symlink, may be either followed or replaced."""
    yield from targets.overwrite_target(place, line)
    if fs.is_link(place.path) and not place.path.startswith("/dev/"):
        yield from targets.overwrite_target(place._replace(guess=True), line, follow=False)


def cp(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, f"{_COMMON} parents recursive|archive|r|R|a")
    walk, places = globs.Walk(), []
    for source, place in _placements(options, inv, line):
        places.append(targets.resolve(place.path, line))
        if options.has("no-clobber"):
            if not os.path.lexists(place.path):
                yield Write(targets.resolve(place.path, line))
            continue
        if source and os.path.isdir(place.path):
            # BSD cp copies the contents of `folder/`, where GNU cp copies the folder.
            bsd = source.path.endswith("/") and not options.has("no-target-directory")
            for path in collisions(source.path, place.path, walk) if options.has("recursive") else ():
                yield from replace(place._replace(path=path, named=False), line)
        else:
            bsd = bool(source and source.path.endswith("/") and options.has("recursive"))
            yield from _backup(options, place, line)
            yield from replace(place, line)
        if bsd and source and sys.platform != "linux":
            places.append(os.path.dirname(places[-1]))
            for path in collisions(source.path, os.path.dirname(place.path), walk):
                yield from replace(Target(path, guess=True), line)
    yield _only_at(places, options, inv)


def ditto(inv: Invocation, line: Line) -> Iterator[Effect]:
    """The `ditto` of macOS merges a folder's contents into the destination, or makes or unpacks an archive."""
    options = parse(inv.args, "c x arch= bom= zlibCompressionLevel= keepBinariesList= keepBinariesPattern= outBom=")
    *sources, last = options.operands or [Word("")]
    if not sources or (options.has("c") and last.text == "-"):
        yield Opaque("nothing")
    elif options.has("c"):
        yield from targets.overwrite([last], inv, line)
    elif options.has("x"):
        yield from named.arguments(inv.running([inv.argv[0], last]), line)
        yield Opaque()
    else:
        yield from _merge(sources, last, inv, line)


def _merge(sources: list[Word], last: Word, inv: Invocation, line: Line) -> Iterator[Effect]:
    found = [source for word in sources for source in targets.expand_if_quick(word, inv, line) or ()]
    walk, places = globs.Walk(), targets.expand_if_quick(last, inv, line) or []
    if last.pattern and last.known:  # the shell makes several words of it
        found, places = [*found, *places[:-1]], places[-1:]
    for place in places:
        if not os.path.isdir(place.path):
            yield from replace(place, line)
            continue
        for source in found:
            inside = os.path.join(place.path, os.path.basename(source.path))
            for path in collisions(source.path, place.path, walk) if os.path.isdir(source.path) else [inside]:
                yield from replace(place._replace(path=path, named=False), line)
    yield targets.only_at([targets.resolve(place.path, line, follow=True) for place in places], inv)


def install(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, f"{_COMMON} directory|d mode|m= owner|o= group|g= strip-program= strip B=")
    for _, place in () if options.has("directory") else _placements(options, inv, line):
        yield from _backup(options, place, line)
        yield from targets.overwrite_target(place, line, follow=False)
    yield Opaque()


def ln(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, f"no-dereference|h symbolic|s {_COMMON.replace('no-clobber|n', 'n')}")
    if len(options.operands) == 1 and not options.has("target-directory"):
        options.operands.append(Word("."))
    name = os.path.join(inv.cwd, options.operands[-1].text) if options.operands else ""
    if options.has("no-dereference", "n") and fs.is_link(name):
        options.given["no-target-directory"] = []
    places = []
    for source, place in _placements(options, inv, line):
        if options.has("force", "backup", "b"):
            yield from _backup(options, place, line)
            yield from targets.overwrite_target(place, line, follow=False)
        link = targets.resolve(place.path, line)
        places.append(link)
        if source and options.has("symbolic") and (options.has("force") or not os.path.lexists(link)):
            spelled = source.path.removeprefix(os.path.join(inv.cwd, ""))
            absolute = any(word.text == source.path for word in options.operands)
            yield Write(link, links_to=source.path if absolute else os.path.join(os.path.dirname(link), spelled))
    yield _only_at(places, options, inv)
