"""rsync overwrites like cp, and with `--delete` removes what the source lacks."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from .._base import fs
from .._shell import globs
from .._shell.invocations import UNKNOWN, Invocation, Word
from . import targets
from .copies import collisions
from .line import Line
from .model import Delete, Effect, Opaque, at_risk, external, undeterminable
from .options import Options, parse
from .targets import Target

RSYNC_OPTIONS = """
    dry-run|n list-only ignore-existing remove-source-files|remove-sent-files relative|R force delete-excluded
    delete|del|delete-before|delete-during|delete-delay|delete-after|delete-missing-args
    exclude= include= filter|f= exclude-from= include-from= files-from= rsh|e= rsync-path= chmod= chown=
    backup backup-dir= suffix= link-dest= compare-dest= copy-dest= partial partial-dir= temp-dir|T= log-file=
    port= bwlimit= timeout= max-size= min-size= max-delete= password-file= out-format= info= B= M= F
"""


def is_remote(word: Word) -> bool:
    return bool(re.match(r"[^/]{2,}:|rsync://", word.text))


def rsync(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, RSYNC_OPTIONS)
    unsettled = line.past.unsettled
    yield Opaque()
    if options.has("dry-run", "list-only") or len(options.operands) < 2:
        return
    *sources, destination = options.operands
    deletes = options.has("delete", "delete-excluded")
    for word in sources if options.has("remove-source-files") else ():
        found = None if is_remote(word) else targets.expand(word, inv, line)
        yield from (at_risk(targets.resolve(target.path, line)) for target in found or ())
    if is_remote(destination):
        if deletes:
            yield external(f"deletes files on another machine ({targets.shown(destination)})")
        return
    places = targets.expand(destination, inv, line)
    if places is None and deletes:
        yield undeterminable(f"deletes in {targets.shown(destination)}, which is only known at run time")
    for place in places or ():
        for word in sources:
            found = None if is_remote(word) else targets.expand(word, inv, line)
            for source in found or [Target(word.text.rpartition(":")[2], guess=True)]:
                yield from _transfer(source, place, options, unsettled, line)


def _transfer(source: Target, place: Target, options: Options, unsettled: bool, line: Line) -> Iterator[Effect]:
    there = place.path
    if os.path.isdir(there) and not source.path.endswith(("/", "/.")) and UNKNOWN not in source.path:
        there = os.path.join(there, os.path.basename(source.path))
    if not os.path.isdir(there):
        if not options.has("ignore-existing"):
            yield from targets.overwrite_target(place._replace(path=there), line, follow=False)
        return

    walk = globs.Walk()
    deletes = options.has("delete", "delete-excluded")
    filtered = options.has("include", "filter", "exclude-from", "include-from", "files-from", "relative", "F")
    # Where the source cannot be compared with, anything in the destination may go.
    blind = source.guess or options.has("delete-excluded", "relative") or (unsettled and deletes)
    excluded = [] if options.has("include", "filter", "include-from", "delete-excluded") else options.texts("exclude")

    def spared(path: str) -> bool:
        names = os.path.relpath(path, there).split(os.sep)
        anchored = (fnmatchcase(names[0], pattern.strip("/")) for pattern in excluded)
        return any(anchored) or any(fnmatchcase(name, p.rstrip("/")) for name in names for p in excluded)

    if blind:
        for entry in walk.entries(there):
            if not spared(entry.path) and ((deletes and source.guess) or entry.name != ".git"):
                path = targets.resolve(entry.path, line)
                yield Delete(path, recursive=True, guess=True) if deletes and source.guess else at_risk(path)
    if source.guess:
        return
    for path in () if options.has("ignore-existing") else collisions(source.path, there, walk):
        if not spared(path):
            yield from targets.overwrite_target(Target(path, guess=filtered), line, follow=False)
    for path in _extraneous(source.path, there, walk) if deletes and os.path.isdir(source.path) else ():
        if not spared(path):
            yield from targets.delete_target(Target(path, filtered, after_cd=place.after_cd), line, True)


def _extraneous(source: str, destination: str, walk: globs.Walk) -> Iterator[str]:
    pending = [(source, destination)]
    while pending:
        source, destination = pending.pop()
        for entry in walk.entries(destination):
            original = os.path.join(source, entry.name)
            is_folder = fs.is_folder_entry(entry)
            if is_folder and fs.is_real_folder(original):
                pending.append((original, entry.path))
            elif is_folder or not os.path.lexists(original):
                yield entry.path
