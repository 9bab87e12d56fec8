"""From the words of PowerShell and cmd to real paths, and from those to effects."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from ..._base import fspaths
from ..._base.text import one_line
from ..._shell import globs, winpaths
from ..._shell.invocations import UNKNOWN, Invocation, Word
from .. import targets
from ..line import Line
from ..model import Delete, Effect, Opaque, external, undeterminable
from ..targets import Target

_SINK = r"(?i)(?:\\\\\.\\)?(?:nul|con|prn|aux|conout\$):?"
_DISK = r"(?i)[\\/]{2}[.?][\\/](?:physicaldrive\d+|[a-z]:|harddisk.*)"
_NOT_FILES = r"(?i)(?:env|variable|alias|function|hk\w+|cert|wsman|registry:):"


def filled(word: Word, line: Line) -> dict[str, bool]:
    """Each text that a word could have, and whether it is only a guess."""
    lines = line.listing(word.source, windows=True) if word.source and not word.known else None
    if lines is None:
        return {word.text: False}
    return {word.text.replace(UNKNOWN, text.rstrip("\r")): guess for text, guess in lines.items()}


def located(text: str, inv: Invocation) -> str | None:
    """The absolute path, or None for what is no file."""
    if not text or "\0" in text or re.fullmatch(_SINK, text):
        return None
    if inv.dialect == "cmd":
        return winpaths.locate(text, inv.cwd)
    if re.match(_NOT_FILES, text):
        return None
    return winpaths.locate(winpaths.from_powershell(text) or UNKNOWN, inv.cwd)


def cmd_pattern(text: str) -> str:
    """cmd has no `[...]`, and to it a name without a dot has an empty extension."""
    return re.sub(r"\*\.\*?$", "*", text.replace("[", "[[]"))


def wildcard(text: str, inv: Invocation) -> str | None:
    """The fnmatch pattern for a name or a path, if it has wildcards."""
    if inv.dialect == "cmd":
        return cmd_pattern(text) if "*" in text or "?" in text else None
    pattern = re.sub(r"`([*?\[\]])", lambda match: globs.escape(match[1]), text)
    return re.sub(r"\*\*+", "*", pattern) if globs.has_wildcard(text) else None


def is_like(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def expand(word: Word, inv: Invocation, line: Line, *, literal: bool = False) -> list[Target] | None:
    """The paths that a word could name, or None if nothing bounds them."""
    found: list[Target] = []
    for text, guess in filled(word, line).items():
        path = located(text, inv)
        if path is None:
            continue
        after_cd = inv.moved and not winpaths.is_absolute(text)
        target = Target(path, guess, word.known and not word.globbed, word.globbed, after_cd)
        if UNKNOWN in path:
            bound = targets.expand(Word(path, globbed=word.globbed or "*" in path), inv, line)
            if bound is None:
                return None
            found += [each._replace(after_cd=after_cd) for each in bound]
        elif literal or not wildcard(text, inv) or (word.source and os.path.lexists(path)):
            found.append(target)
        else:
            # On Linux `rm [id].js` is the program, and removes the file of that very name.
            found += [target] * os.path.lexists(path)
            matches = _matches(path, inv, line) or [path] * (not os.path.lexists(path))
            found += [target._replace(path=match, named=False, wildcard=True) for match in matches]
    return found


def _matches(path: str, inv: Invocation, line: Line) -> list[str]:
    # Brackets in the name of the current folder are not part of the pattern.
    base = next(p for p in (inv.cwd, *fspaths.parents(inv.cwd), *fspaths.parents(path)[-1:]) if fspaths.within(path, p))
    name = fspaths.relative(path, base)
    pattern = wildcard(name, inv) or name
    matches = [os.path.join(base, m) for m in globs.expand(pattern, base, hidden=True, ignore_case=True)]
    whole = os.path.join(globs.escape(base), pattern)
    depth = whole.count(os.sep)
    written = (each for each in line.past.written if each.count(os.sep) == depth and is_like(each, [whole]))
    return list(dict.fromkeys(map(os.path.normpath, (*matches, *written))))


def landmark(path: str) -> bool:
    """Is this a folder whose whole contents must not go?"""
    return bool(winpaths.protected(path)) or fspaths.within(fspaths.home(), fspaths.real(path))


def emptied(word: Word, inv: Invocation) -> Iterator[Effect]:
    """`~\\*` is the home folder in all but name."""
    folder, name = os.path.split(located(word.text, inv) or "")
    if name and not name.strip("*.") and UNKNOWN not in folder and landmark(folder):
        yield Delete(fspaths.real(folder), recursive=True)


def unbounded(word: Word) -> Effect:
    name = targets.shown(word)
    where = f"{name} in a folder that is" if word.known else f"{name}, which is"
    return undeterminable(f"deletes {where} only known at run time")


def may_be(target: Target, word: Word) -> bool:
    """A bound on a partly unknown path goes by its start. Does the target also end as the word does?"""
    ending = word.text.rpartition(UNKNOWN)[2].replace("\\", "/").lower()
    return word.known or bool(word.source) or target.path.replace(os.sep, "/").lower().endswith(ending)


def change(words: Iterable[Word], inv: Invocation, line: Line, *, literal: bool, append: bool) -> Iterator[Effect]:
    """The effects of writing to files. One that is unknown is left to the snapshots."""
    for word in words:
        if re.fullmatch(_DISK, word.text):
            yield external(f"writes to the raw device {one_line(word.text, 80)}")
            continue
        found = expand(word, inv, line, literal=literal)
        if found is None or not word.known:
            yield Opaque()
        for target in found or ():
            if append:
                yield from targets.write([Word(target.path)], inv, line)
            elif may_be(target, word):
                yield from targets.overwrite_target(target, line)
