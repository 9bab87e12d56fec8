"""The files that a cmdlet, `dir` or `for` would find, for the invocations that take them from a pipe or a loop."""

import os
import re
from collections.abc import Callable, Iterator

from ..._base import fs, fspaths
from ..._shell import globs, winpaths
from ..._shell.cmd.words import SWITCH
from ..._shell.invocations import UNKNOWN, Invocation, Word
from ..._shell.powershell.parameters import read
from ..._shell.powershell.values import path_part
from .. import targets
from ..line import Line, Listing
from ..targets import Target
from . import paths
from .programs import as_native

Given = dict[str, list[Word]]


def lines_of(inv: Invocation, line: Line) -> Listing:
    lister = _LISTERS.get(inv.argv[0].text if inv.dialect == "powershell" else inv.program)
    return lister(inv, line) if lister else line.listing(as_native(inv, line))


def _existing(folder: str, depth: float, hidden: bool, walk: globs.Walk) -> Iterator[str]:
    """Windows hides `.git`, but no other name for its dot."""
    pending = [(folder, depth)]
    while pending:
        current, left = pending.pop()
        for entry in walk.entries(current):
            if hidden or entry.name != ".git":
                yield entry.path
                if left > 0 and fs.is_folder_entry(entry):
                    pending.append((entry.path, left - 1))


def below(folder: str, line: Line, depth: float, hidden: bool, walk: globs.Walk) -> Iterator[str]:
    """What is in a folder, down to `depth` more levels, with what earlier invocations would put there."""
    yield from _existing(folder, depth, hidden, walk)
    for write in line.past.written_below.get(folder, ()):
        path = write.path if depth else os.path.join(folder, fspaths.relative(write.path, folder).split("/")[0])
        if not os.path.lexists(path):
            yield path
        if depth and (source := write.moved_from):
            yield from (path + inner[len(source) :] for inner in _existing(source, depth, hidden, walk))


def selects(given: Given, *names: str) -> Callable[[str], bool]:
    """The test that `-Filter`, `-Include` or `-Exclude` puts on a path. An unknown one lets anything by."""
    filters, include, exclude = (given.get(n, []) * (n in names) for n in ("Filter", "Include", "Exclude"))
    needed = [[w.text.replace(UNKNOWN, "*") for w in words] for words in (filters, include) if words]
    if filters:  # the file system reads this one, as cmd would
        needed[0] = [paths.cmd_pattern(text) for text in needed[0]]
    spared = [word.text for word in exclude if word.known]

    def test(path: str) -> bool:
        name = os.path.basename(path)
        return all(paths.is_like(name, patterns) for patterns in needed) and not paths.is_like(name, spared)

    return test


def named(given: Given, inv: Invocation, line: Line) -> Iterator[tuple[Word, list[Target] | None]]:
    """Each word of `-Path` and `-LiteralPath`, with what it could name."""
    for key in ("Path", "LiteralPath"):
        for word in given.get(key, ()):
            yield word, paths.expand(word, inv, line, literal=key == "LiteralPath")


def sources(given: Given, inv: Invocation, line: Line) -> list[Target] | None:
    """All that the cmdlet's paths could name, or None if nothing bounds one of them."""
    found = [each for _, each in named(given, inv, line)]
    return None if None in found else [target for each in found for target in each or ()]


def _items(inv: Invocation, line: Line) -> Listing:
    found, test = sources(read(inv), inv, line), selects(read(inv), "Include", "Exclude")
    return None if found is None else {target.path: target.guess for target in found if test(target.path)}


def _children(inv: Invocation, line: Line) -> Listing:
    given = read(inv)
    if not given.keys() & {"Path", "LiteralPath"}:
        given["Path"] = [Word(".")]
    by_attribute = bool(given.keys() & {"Hidden", "Attributes", "ReadOnly", "System"})
    narrowed = by_attribute or given.keys() & {"Filter", "Include", "File"}
    included, filtered = selects(given, "Include", "Exclude"), selects(given, "Filter")
    listing: dict[str, bool] = {}
    for word, found in named(given, inv, line):
        if found is None:
            return None
        for target in found:
            whole = os.path.dirname(target.path) if re.search(r"(?:^|[\\/])\*$", word.text) else target.path
            if not narrowed and paths.landmark(whole):
                return {whole: False}  # it stands for all that it holds
            if winpaths.missing_drive(target.path):
                listing[os.path.join(target.path, "?")] = False
        for path, root, guess, inside in _candidates(word, found, given, inv, line):
            unwanted = os.path.lexists(path) and ("File" if os.path.isdir(path) else "Directory") in given
            # -Filter is sure to apply only to what a folder holds.
            if not unwanted and included(path) and (filtered(path) or not inside):
                name = os.path.relpath(path, root) if "Name" in given else path
                listing[name] = guess or by_attribute or not filtered(path)
    return listing


def _candidates(
    word: Word, found: list[Target], given: Given, inv: Invocation, line: Line
) -> Iterator[tuple[str, str, bool, bool]]:
    """Each path, the folder that it was found from, whether it is a guess, and whether that was listed."""
    limit = given["Depth"][0].text if "Depth" in given else "inf" if "Recurse" in given else "0"
    depth = float(limit if re.fullmatch("[0-9]{1,4}", limit) else "inf")
    hidden, walk = bool(given.keys() & {"Force", "Hidden", "Attributes"}), globs.Walk()
    for target in found:
        if target.wildcard and not hidden and os.path.basename(target.path) == ".git":
            continue
        is_folder = os.path.isdir(target.path) or target.path in line.past.written_below
        if target.wildcard or not is_folder:
            yield target.path, os.path.dirname(target.path), target.guess, word.text.endswith("*")
        if is_folder and (depth or not target.wildcard):
            yield from ((p, target.path, target.guess, True) for p in below(target.path, line, depth, hidden, walk))

    # With -Recurse, a last name that is no folder is looked for at every level.
    place = paths.located(word.text, inv) if word.known else None
    if depth and place and UNKNOWN not in place and not os.path.isdir(place):
        root, name = os.path.split(place)
        while globs.has_wildcard(root) and not os.path.isdir(root):
            root = os.path.dirname(root)
        for path in below(root, line, depth + 1, hidden, walk):
            if paths.is_like(os.path.basename(path), [name]):
                yield path, root, root != os.path.dirname(place), name == "*"


def _content(inv: Invocation, line: Line) -> Listing:
    given = {"Path": list(inv.args)} if inv.dialect == "cmd" else read(inv)
    if (found := sources(given, inv, line)) is None or not (given.get("Path") or given.get("LiteralPath")):
        return None
    return line.listing(Invocation((Word("cat"), *(Word(target.path) for target in found)), inv.cwd))


def _input(inv: Invocation, line: Line) -> Listing:
    lines = paths.filled(inv.stdin, line) if inv.stdin else {UNKNOWN: False}
    return None if any(UNKNOWN in text for text in lines) else lines


def _property(inv: Invocation, line: Line) -> Listing:
    lines = _input(inv, line)
    return lines and {path_part(text, inv.args[0].text) or "": guess for text, guess in lines.items()}


def _where(inv: Invocation, line: Line) -> Listing:
    lines = _input(inv, line)
    if lines is None:
        return None
    condition = [word.text for word in inv.args]
    # A landmark stands for all that it holds, of which the condition would pass only some.
    for folder in [text for text in lines if os.path.isabs(text) and paths.landmark(text)]:
        del lines[folder]
        lines |= dict.fromkeys(below(folder, line, 0, True, globs.Walk()), True) or {folder: True}
    answers = {text: _meets(text, iter(condition)) for text in lines}
    return {text: lines[text] or answer is None for text, answer in answers.items() if answer is not False}


def _meets(path: str, condition: Iterator[str]) -> bool | None:
    """Test a condition of `powershell.conditions`. None means perhaps."""
    operator = next(condition)
    if operator == "?":
        return None
    if operator == "-not":
        answer = _meets(path, condition)
        return None if answer is None else not answer
    if operator in ("-and", "-or"):
        answers, decisive = (_meets(path, condition), _meets(path, condition)), operator == "-or"
        return decisive if decisive in answers else None if None in answers else not decisive
    part, operand = next(condition), next(condition)
    if part == "psiscontainer":
        known = os.path.lexists(path) and operand in ("True", "False")
        return str(os.path.isdir(path)) == operand if known else None
    # A path has backslashes on Windows, and a file object may turn into either its path or its name.
    itself = [path, os.path.basename(path)][: 1 + os.path.isabs(path)]
    texts = itself if part == "self" else [path_part(path, part) or ""]
    found = {_compare(operator, spelling, operand) for text in texts for spelling in (text, text.replace("/", "\\"))}
    return found.pop() if len(found) == 1 else None


def _compare(operator: str, text: str, operand: str) -> bool | None:
    if operator == "-eq":
        return text.lower() == operand.lower()
    if operator == "-like":
        return None if "`" in operand else paths.is_like(text, [operand])
    # Only a pattern that means the same to Python and .NET, and cannot take long.
    if re.search(r"\(\?|\)[*+{]|\\[^\Wdwsb]|\[\[|-\[", operand) or len(re.findall("[*+{?]", operand)) > 3:
        return None
    try:
        return bool(re.search(operand, text, re.IGNORECASE))
    except (re.error, OverflowError, RecursionError):
        return None


def search(word: Word, inv: Invocation, line: Line, recursive: bool) -> list[Target] | None:
    """What a name or a wildcard finds for cmd. With `/s`, its last part is looked for at every level."""
    found = paths.expand(word, inv, line)
    if found is None or not recursive or not word.known or not (place := paths.located(word.text, inv)):
        return found
    folder, name = os.path.split(place)
    pattern = paths.wildcard(name, inv) or globs.escape(name)
    inside = below(folder, line, float("inf"), False, globs.Walk()) if found else ()
    matches = (path for path in inside if paths.is_like(os.path.basename(path), [pattern]))
    return list(dict.fromkeys([*found, *(found[0]._replace(path=path, named=False) for path in matches)]))


def _dir(inv: Invocation, line: Line) -> Listing:
    """`dir /b`, and the `for` that stands for a loop's wildcard."""
    switches = {word.text.lower().replace(":", "") for word in inv.args if is_switch(word)}
    if inv.program == "dir" and "/b" not in switches:
        return None
    listing = {}
    for word in [word for word in inv.args if not is_switch(word)] or [Word(".")]:
        if inv.program == "dir" and os.path.isdir(paths.located(word.text, inv) or ""):
            word = Word(word.text + "\\*")
        if word.text.rpartition("\\")[2] == "." and "/s" in switches:  # `for /r %d in (.)` visits each folder
            word, switches = Word(word.text[:-1] + "*"), {"/s", "/ad"}
            listing[os.path.dirname(paths.located(word.text, inv) or "")] = False
        found = search(word, inv, line, "/s" in switches)
        if found is None:
            return None
        for target in found:
            unwanted = "/a-d" if os.path.isdir(target.path) else "/ad"
            if (unwanted in switches and os.path.lexists(target.path)) or os.path.basename(target.path) == ".git":
                continue
            if "/s" in switches or (inv.program == "for" and winpaths.is_absolute(word.text)):
                listing[target.path] = target.guess
            else:
                start = inv.cwd if inv.program == "for" else os.path.dirname(target.path)
                listing[os.path.relpath(target.path, start)] = target.guess
    return listing


def is_switch(word: Word) -> bool:
    return bool(re.fullmatch(SWITCH, word.text))


_LISTERS: dict[str, Callable[[Invocation, Line], Listing]] = {
    **dict.fromkeys(("Get-Item", "Resolve-Path", "Convert-Path"), _items),
    **dict.fromkeys(("Select-Object", "select-object"), _property),
    **dict.fromkeys(("Get-Content", "type"), _content),
    **dict.fromkeys(("dir", "for"), _dir),
    "Get-ChildItem": _children,
    "Where-Object": _where,
    **dict.fromkeys(("findstr", "Select-String", "sls"), lambda inv, line: targets.guesses(_input(inv, line))),
}
