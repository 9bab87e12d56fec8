"""Programs that delete, overwrite or create the files that they name."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from .._base import fs, fspaths
from .._shell import globs
from .._shell.invocations import Invocation, Word
from . import targets
from .line import Line
from .model import Effect, Opaque, Overwrite, Watch, Write, tampering
from .options import may_match_an_option, parse

PERL_OPTIONS = "i? e|E= I= M? m? F? x? C? d? D? r?"
_MAX_VISITS = 5000  # for one wildcard
# A command or a flag `w` or `e`, or what looks like one.
_SED_WRITES_OR_RUNS = r"(?<![A-Za-z_])[gpiIM]*[wWe][gpiIM0-9]*(?![A-Za-z_/])"


def as_glob(word: Word) -> Word:
    """A word for a program that expands wildcards itself, quoted or not."""
    return word._replace(pattern=word.text) if not word.pattern and globs.has_wildcard(word.text) else word


def rm(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, "recursive|r|R")
    return targets.delete(options.operands, inv, line, options.has("recursive"))


def unlink(inv: Invocation, line: Line) -> Iterator[Effect]:
    return targets.delete(parse(inv.args).operands, inv, line)


def rmdir(inv: Invocation, line: Line) -> Iterator[Effect]:
    """It removes only empty folders, so nothing is lost; with `/s` it is meant for cmd."""
    if {word.text.lower().replace("//", "/") for word in inv.args} & {"/s", "/s/q", "/q/s", "-recurse"}:
        yield from line.run(inv.running([Word("rd"), *inv.args]))
    options = parse(inv.args, "parents|p")
    folders = [each.path for each in targets.write(options.operands, inv, line) if isinstance(each, Write)]
    yield Opaque() if options.has("parents") else targets.only_at(folders, inv)


def rimraf(inv: Invocation, line: Line) -> Iterator[Effect]:
    yield from targets.delete(map(as_glob, parse(inv.args).operands), inv, line, recursive=True)
    yield Opaque()


def shred(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, "iterations|n= size|s= random-source= remove? u")
    if options.has("remove", "u") or not all(word.known for word in options.operands):
        yield from targets.delete(options.operands, inv, line)
    yield from targets.overwrite(options.operands, inv, line)


def tee(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, "append|a")
    return targets.output(options.operands, inv.running([Word("cat")]), line, options.has("append"))


def dd(inv: Invocation, line: Line) -> Iterator[Effect]:
    outputs = [w._replace(text=w.text[3:], pattern=None) for w in inv.args if w.text.startswith("of=")]
    yield from targets.overwrite(outputs, inv, line)
    yield Opaque()


def truncate(inv: Invocation, line: Line) -> Iterator[Effect]:
    return targets.overwrite(parse(inv.args, "size|s= reference|r=").operands, inv, line)


def _edit_in_place(files: list[Word], suffix: str, inv: Invocation, line: Line) -> Iterator[Effect]:
    """The editor renames a new file over the name, or on request follows a symlink; both are saved."""
    for word in files:
        for target in targets.expand(word, inv, line) or ():
            if os.path.lexists(target.path) or targets.resolve(target.path, line) in line.past.written:
                edits = list(targets.overwrite_target(target, line, follow=False))
                if fs.is_link(target.path):
                    edits += targets.overwrite_target(target._replace(guess=True), line)
                yield from (each._replace(is_edit=True) if isinstance(each, Overwrite) else each for each in edits)
                if suffix:
                    yield from targets.overwrite_target(target._replace(path=target.path + suffix), line, False)


def sed(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, "in-place|i|I? expression|e= file|f= line-length|l=")
    suffix = options.value("in-place")
    if suffix:
        operands, ending = options.operands, suffix.text
        if not ending and len(operands) > 1 and operands[0].text[:1] in ("", "."):  # BSD: `-i ''`, `-i .bak`
            ending = operands[0].text
        # The script is no file, so it drops out with the other operands that do not exist.
        scripted = options.has("expression", "file")
        yield from _edit_in_place(operands if scripted else operands[1:], ending, inv, line)
    scripts = options.texts("expression") or [word.text for word in options.operands[: 2 if suffix else 1]]
    does_more = options.has("file") or any(re.search(_SED_WRITES_OR_RUNS, script) for script in scripts)
    yield Opaque() if does_more else targets.only_at((), inv)


def perl(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, PERL_OPTIONS, permute=False)
    if suffix := options.value("i"):
        files = options.operands if options.has("e") else options.operands[1:]
        yield from _edit_in_place(files, suffix.text, inv, line)
    yield Opaque()


def _with_options_from_wildcards(inv: Invocation) -> list[Word]:
    """The arguments, where a file that is named like `-oFILE` becomes that option if a wildcard matches it."""
    args: list[Word] = []
    for word in inv.args:
        matches = []
        if word.pattern and may_match_an_option(word):
            with suppress(globs.TooWide):
                matches = globs.expand(word.pattern, inv.cwd, most=_MAX_VISITS)
        args += map(Word, matches) if any(match.startswith("-") for match in matches) else [word]
    return args


def output_option(inv: Invocation, line: Line) -> Iterator[Effect]:
    from .external import external_data, web

    spec = {"sort": "output|o= k= t= S= T=", "curl": web.CURL, "wget": web.WGET}[inv.program]
    args = _with_options_from_wildcards(inv) if inv.program == "sort" else inv.args
    outputs = parse(args, spec).given.get("output", [])
    yield from targets.overwrite([word for word in outputs if word.text != "-"], inv, line)
    yield from external_data(inv, line)


def create(inv: Invocation, line: Line) -> Iterator[Effect]:
    operands = parse(inv.args, "date|d= reference|r= t= mode|m=").operands
    return targets.created(targets.write(operands, inv, line))


def chmod(inv: Invocation, line: Line) -> Iterator[Effect]:
    """Nothing is lost, but it can switch the guard's own files off."""
    paths = [each.path for each in targets.write(parse(inv.args).operands, inv, line) if isinstance(each, Write)]
    for path in paths:
        if what := line.installation.part_at(path):
            yield tampering(f"changes the permissions of {what}")
        elif not fspaths.within(path, line.workspace.root):
            yield Watch(path)
    yield targets.only_at(paths, inv)
