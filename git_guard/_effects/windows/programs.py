"""Programs started from PowerShell or cmd: Windows' own, and those that the other rules know."""

import os
import re
from collections.abc import Iterator

from ..._base import fs
from ..._shell import globs, winpaths
from ..._shell.invocations import UNKNOWN, Invocation, Word
from .. import targets
from ..copies import collisions
from ..line import Line
from ..model import Delete, Destroy, Effect, Opaque, at_risk, external
from ..readonly import is_read_only
from ..targets import Target
from . import paths

_READERS = ("findstr", "where", "tasklist", "ipconfig", "systeminfo", "fc", "more", "netstat", "ver")
_ERASERS = {"format": "", "format.com": "", "diskpart": "", "vssadmin": "delete", "wbadmin": "delete"}
_TAKE_SCRIPTS = ("cmd", "powershell", "pwsh", "sh", "bash", "ssh")


def effects(inv: Invocation, line: Line) -> Iterator[Effect]:
    name, texts = inv.program, [word.text.lower() for word in inv.args]
    if name in _READERS and not winpaths.normalise(inv.argv[0].text).count("/"):
        return
    if name in _ERASERS and "/?" not in texts and _ERASERS[name] in ("", *texts):
        yield external("erases a disk, or its backups")
    elif name == "reg" and texts[:1] == ["delete"]:
        yield external("deletes from the registry")
    elif name == "forfiles":
        yield from _forfiles(inv, line)
    elif name == "wsl":
        yield from _wsl(inv, line)
    elif name in ("xcopy", "robocopy"):
        yield from (_xcopy if name == "xcopy" else _robocopy)(inv, line)
        yield Opaque()
    else:
        yield from line.program(as_native(inv, line))


def from_git_bash(inv: Invocation, line: Line) -> Iterator[Effect]:
    """There a switch is written `//MIR` or `-MIR`, since `/MIR` would be taken for a path."""
    texts = (re.sub(r"^(?://|-)(?=[\w+?-]+(?::|$))", "/", word.text) for word in inv.args)
    args = [word._replace(text=text) for word, text in zip(inv.args, texts, strict=True)]
    return effects(inv.running([inv.argv[0], *args])._replace(dialect="cmd"), line)


def as_native(inv: Invocation, line: Line) -> Invocation:
    """The invocation as the other rules expect it: with forward slashes, and with listed files spelled out."""
    program = Word(re.sub(r"(?i)\.(?:cmd|ps1)$", "", winpaths.normalise(inv.argv[0].text)))
    inv = inv.running([program, *inv.args])
    if inv.program in _TAKE_SCRIPTS or (is_read_only(inv._replace(stdin=None)) and inv.program != "find"):
        return inv._replace(dialect="bash")
    args = [each for word in inv.args for each in _native_words(word, inv, line)]
    stdin = inv.stdin
    if stdin and inv.program == "xargs":
        stdin = Word("\n".join(paths.filled(stdin, line)))
    return inv.running([program, *args])._replace(dialect="bash", stdin=stdin)


def _native_words(word: Word, inv: Invocation, line: Line) -> list[Word]:
    if word.source and inv.program in ("git", "mv", "cp", "rm", "rimraf", "unlink", "sed", "truncate"):
        return [_native_word(Word(text), inv) for text in paths.filled(word, line)]
    return [_native_word(word, inv)]


def _native_word(word: Word, inv: Invocation) -> Word:
    """A word that is surely a path gets the local spelling. Any other may be a message or a regex."""
    text = word.text
    if text.startswith("-") or "\n" in text or len(text) > 1024:
        return word
    if inv.dialect == "powershell" and re.match(r"~(?:[\\/]|$)", text):
        text = winpaths.from_powershell(text) or text
    path = winpaths.locate(text, inv.cwd)
    if re.match(r"[A-Za-z]:(?:[\\/]|$)|\\", text):
        text = path
    elif "\\" in text and (UNKNOWN in path or os.path.isdir(os.path.dirname(path))):
        text = winpaths.normalise(text)
    if text and os.path.lexists(path) and not os.path.lexists(os.path.join(inv.cwd, text)):
        text = path  # it differs in case
    # pwsh expands wildcards for a program on Linux, and most programs do so themselves on Windows.
    expands = inv.program not in ("git", "find") and globs.has_wildcard(text) and not os.path.lexists(path)
    return word._replace(text=text, pattern=text if expands else None)


def _forfiles(inv: Invocation, line: Line) -> Iterator[Effect]:
    """It runs a command for each match. Its test of dates is left out, which only adds matches."""
    texts = [word.text for word in inv.args]
    names = [text.lower().replace("-", "/") for text in texts]
    given = dict(zip(names, texts[1:], strict=False))
    pattern = f"{winpaths.locate(given.get('/p', '.'), inv.cwd)}/{given.get('/m', '*')}"
    search = Invocation(tuple(map(Word, ["for", *["/s"] * ("/s" in names), pattern])), inv.cwd, "cmd")
    command = re.sub("(?i)@(?:path|file|relpath)", UNKNOWN, given.get("/c", "").replace("0x22", '"'))
    yield from line.script(Word(command, source=search), inv.running([])._replace(dialect="cmd"))
    yield Opaque()


def _wsl(inv: Invocation, line: Line) -> Iterator[Effect]:
    words = list(inv.args)
    if any(word.text == "--unregister" for word in words):
        yield external("deletes a WSL distribution")
    while words and words[0].text.startswith("-"):
        del words[: 2 if words[0].text in ("-d", "--distribution", "-u", "--user", "--cd") else 1]
    script = " ".join(f'"{word.text}"' if " " in word.text else word.text for word in words)
    yield from line.script(Word(script), inv.running([])._replace(dialect="bash"))
    yield Opaque()


def _ends(inv: Invocation, line: Line) -> tuple[set[str], list[Word], list[tuple[Target, Target]] | None]:
    """A copying program's switches, its operands, and each source with each destination."""
    switches = {word.text.lower().partition(":")[0] for word in inv.args if _is_switch(word)}
    operands = [word for word in inv.args if not _is_switch(word)]
    sources, places = (paths.expand(word, inv, line) for word in [*operands, Word("."), Word(".")][:2])
    if places is None:
        return switches, operands, None
    unknown = [Target(UNKNOWN, guess=True)]
    return switches, operands, [(source, place) for source in sources or unknown for place in places]


def _is_switch(word: Word) -> bool:
    return bool(re.fullmatch(r"/[\w+-]+(?::.*)?", word.text)) and not os.path.isdir(word.text)


def _merge(source: Target, place: Target, line: Line, walk: globs.Walk, deep: bool) -> Iterator[Effect]:
    """Copy the contents of one folder onto another."""
    for path in collisions(source.path, place.path, walk):
        if deep or os.path.dirname(path) == place.path:
            yield from targets.overwrite_target(Target(path, guess=place.guess), line)


def _xcopy(inv: Invocation, line: Line) -> Iterator[Effect]:
    switches, operands, pairs = _ends(inv, line)
    deep, walk = bool(switches & {"/s", "/e"}), globs.Walk()
    for source, place in pairs or () if operands and not switches & {"/l", "/?"} else ():
        if os.path.isdir(source.path) and not source.wildcard:
            yield from _merge(source, place, line, walk, deep)
        elif not os.path.isdir(place.path):
            yield from targets.overwrite_target(place, line)
        elif deep and source.wildcard:  # the wildcard is tried in each subfolder
            yield from _merge(Target(os.path.dirname(source.path)), place._replace(guess=True), line, walk, True)
            return
        else:
            inside = os.path.join(place.path, os.path.basename(source.path))
            yield from targets.overwrite_target(place._replace(path=inside), line)


def _robocopy(inv: Invocation, line: Line) -> Iterator[Effect]:
    switches, operands, pairs = _ends(inv, line)
    if len(operands) < 2 or switches & {"/l", "/?"}:
        return
    purges, walk = bool(switches & {"/mir", "/purge"}), globs.Walk()
    spared, narrowed = _exclusions(inv), len(operands) - len(_exclusions(inv)) > 2
    if pairs is None and purges:
        yield paths.unbounded(operands[1])
    for source, place in pairs or ():
        deep = bool(switches & {"/s", "/e", "/mir"})
        found = list(_merge(source, place._replace(guess=narrowed), line, walk, deep))
        if purges and (paths.landmark(place.path) or winpaths.missing_drive(place.path)):
            yield Delete(place.path, recursive=True)
        elif purges:
            # An earlier invocation may change the source, and then anything in the destination may go.
            for path in _extraneous(source.path if not line.past.unsettled else UNKNOWN, place.path, spared, walk):
                unsure = narrowed or source.guess or os.path.lexists(source.path + path[len(place.path) :])
                found += targets.delete_target(Target(path, unsure, after_cd=place.after_cd), line, True)
        for effect in found:
            names = effect.path[len(place.path) :].split(os.sep) if isinstance(effect, Destroy) else []
            if not any(paths.is_like(name, spared) for name in names if name):
                yield effect
        if switches & {"/mov", "/move"} and not source.guess:
            yield at_risk(targets.resolve(source.path, line))


def _exclusions(inv: Invocation) -> list[str]:
    """The names after `/XD` and `/XF`."""
    names, listing = [], False
    for word in inv.args:
        if _is_switch(word):
            listing = word.text.lower() in ("/xd", "/xf")
        elif listing:
            names.append(word.text)
    return names


def _extraneous(source: str, destination: str, spared: list[str], walk: globs.Walk) -> Iterator[str]:
    for entry in walk.entries(destination):
        original = os.path.join(source, entry.name)
        if paths.is_like(entry.name, spared):
            continue
        if fs.is_folder_entry(entry) and os.path.isdir(original):
            yield from _extraneous(original, entry.path, spared, walk)
        elif fs.is_folder_entry(entry) or not os.path.isfile(original):
            yield entry.path
