"""From words to paths, and from paths to the three file effects: delete, overwrite and write."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from .._base import fspaths, volumes
from .._base.text import one_line
from .._shell import globs
from .._shell.invocations import PIPE, UNKNOWN, Invocation, Word
from .line import Line, Listing
from .model import (
    Delete,
    Destroy,
    Effect,
    Hazard,
    Opaque,
    Overwrite,
    PickedBy,
    Write,
    at_risk,
    external,
    undeterminable,
)

_RAW_DEVICE = r"/dev/(?:[shv]d[a-z]|xvd[a-z]|nvme\d|mmcblk\d|r?disk[\d/]|md\d|dm-\d|mapper/|loop\d|nbd\d)"
_SINKS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2", PIPE)


class Target(NamedTuple):
    path: str  # absolute, but as spelled: it may hold `..` and symlinks, or end in a slash
    guess: bool = False
    named: bool = False
    wildcard: bool = False
    after_cd: bool = False
    deep: bool = False  # the real target may be anywhere below it


def shown(word: Word) -> str:
    return one_line(word.text.replace(UNKNOWN, "<unknown>"), 120)


def expand(word: Word, inv: Invocation, line: Line) -> list[Target] | None:
    """The paths that a word could name, or None if nothing bounds them."""
    if not word.text or "\0" in word.text:
        return []
    if not word.known and word.source and (listing := line.listing(word.source)) is not None:
        found: list[Target] = []
        for name, guess in listing.items():
            filled = expand(Word(word.text.replace(UNKNOWN, name), globbed=word.globbed), inv, line)
            if filled is None:
                return None
            found += [target._replace(guess=target.guess or guess, named=False) for target in filled]
        return found

    path = word.text if word.text.startswith((UNKNOWN, "/dev/")) else os.path.join(inv.cwd, word.text)
    target = Target(path, wildcard=word.globbed, after_cd=inv.moved and not os.path.isabs(word.text))
    if UNKNOWN in path:
        return _bound(target._replace(guess=True, deep=True, wildcard=word.globbed or bool(word.pattern)), line)
    if word.pattern is None:
        return [target._replace(named=not word.globbed)]
    matches = [os.path.join(inv.cwd, match) for match in globs.expand(word.pattern, inv.cwd)]
    whole = fspaths.absolute(word.pattern, globs.escape(inv.cwd))
    matches += [written for written in line.past.written if fnmatchcase(written, whole)]
    return [target._replace(path=match, wildcard=True) for match in dict.fromkeys(matches) or [path]]


def expand_if_quick(word: Word, inv: Invocation, line: Line) -> list[Target] | None:
    """For what is not deleted: a search that is too wide leaves the word unknown, and is no cause to refuse."""
    try:
        return expand(word, inv, line)
    except globs.TooWide:
        return None


def spelled(words: Iterable[Word], inv: Invocation, line: Line) -> Listing:
    """The paths that words stand for, relative where the words are."""
    listing: dict[str, bool] = {}
    for word in words:
        found = expand(word, inv, line)
        if found is None:
            return None
        prefix = "" if os.path.isabs(word.text) else os.path.join(inv.cwd, "")
        listing |= {target.path.removeprefix(prefix): target.guess for target in found}
    return listing


def guesses(listing: Listing) -> Listing:
    return listing and dict.fromkeys(listing, True)


def _bound(target: Target, line: Line) -> list[Target] | None:
    """Everything that starts as a partly unknown path does."""
    known, _, rest = target.path.partition(UNKNOWN)
    folder, stem = os.path.split(known)
    if not folder or globs.has_wildcard(folder) or ".." in rest.split("/"):
        return None
    pattern = globs.escape(stem) + "*"
    if not stem.strip(".") and _is_too_broad(os.path.realpath(folder), line):
        ending = rest.partition("/")[0].rpartition(UNKNOWN)[2]
        if not ending.strip("*.?"):
            return None
        pattern += ending if target.wildcard else globs.escape(ending)
    matches = globs.expand(pattern, folder, hidden=True) or [stem + "?"]
    return [target._replace(path=os.path.join(folder, match)) for match in matches]


def _is_too_broad(folder: str, line: Line) -> bool:
    return any(fspaths.within(place, folder) for place in (line.workspace.root, fspaths.home(), *fspaths.temp_dirs()))


def resolve(path: str, line: Line, follow: bool = False) -> str:
    """The real path, as it is spelled on disk. The last symlink is followed only if asked, or after a final slash."""
    folder, name = os.path.split(path)
    follow = follow or name in ("", ".", "..")
    if follow:
        real = fspaths.real(path)
    else:
        folder = line.real_folder(folder)
        real = os.path.join(folder, volumes.listed_name(folder, name))
    for place in (real, *fspaths.parents(real))[not follow :] if line.past.written else ():
        for earlier in line.past.written.get(place, ()):
            if earlier.links_to:
                return fspaths.real(earlier.links_to + real[len(place) :])
    return real


def _moved_here(path: str, line: Line, depth: int = 0) -> Iterator[str]:
    """Where the files are now that earlier invocations would move to `path`, or into it."""
    sources = [earlier.moved_from for earlier in line.past.written_below.get(path, ())]
    for place in (path, *fspaths.parents(path)) if line.past.written else ():
        moves = (earlier.moved_from for earlier in line.past.written.get(place, ()))
        sources += [source + path[len(place) :] for source in moves if source]
    for move in line.past.moved_by_scripts:
        if move.moved_from and (fspaths.within(move.path, path) or fspaths.within(path, move.path)):
            sources.append(move.moved_from + path[len(move.path) :])
    for source in dict.fromkeys(filter(None, sources)):
        yield source
        if depth < 4:
            yield from _moved_here(source, line, depth + 1)


def delete_target(target: Target, line: Line, recursive: bool) -> Iterator[Destroy]:
    path = resolve(target.path, line)
    after_write = path in line.past.written or (recursive and path in line.past.written_below)
    picked_by: PickedBy = "wildcard" if target.wildcard else "name" if target.named else "other"
    yield Delete(path, recursive, target.guess, picked_by, target.after_cd, after_write)
    yield from map(at_risk, _moved_here(path, line))


def delete(words: Iterable[Word], inv: Invocation, line: Line, recursive: bool = False) -> Iterator[Effect]:
    """The effects of deleting what `words` name."""
    for word in words:
        if recursive and word.text[1:3] in (":/", ":\\"):  # a drive is protected whichever system judges it
            from .._shell import winpaths

            if why := winpaths.protected(winpaths.locate(word.text, inv.cwd)):
                yield Hazard("BLOCK_PROTECTED_PATH", f"deletes {shown(word)}, which is {why}")
        found = expand(word, inv, line)
        if found is None:
            where = f"in a folder that is only known at run time ({shown(word)})"
            what = where if word.known else f"{shown(word)}, which is only known at run time"
            yield undeterminable(f"deletes {what}")
            continue
        folder, name = os.path.split(fspaths.absolute(word.pattern or "", inv.cwd))
        if word.pattern and recursive and not name.strip("*.") and _is_home_or_root(folder):
            yield Delete(folder, recursive)  # `~/*` is the home folder in all but name
        for target in found:
            yield from delete_target(target, line, recursive or target.deep)


def _is_home_or_root(folder: str) -> bool:
    return volumes.same(folder, fspaths.home()) or os.path.dirname(folder) == folder


def _special(path: str) -> list[Effect] | None:
    """The effects of writing to a device or a kernel file; None for any other path."""
    if path in _SINKS:
        return []
    if not path.startswith(("/dev/", "/proc/", "/sys/")) or path.startswith("/dev/shm/"):
        return None
    return [external(f"writes to the raw device {one_line(path, 80)}") if re.match(_RAW_DEVICE, path) else Opaque()]


def overwrite_target(target: Target, line: Line, follow: bool = True) -> Iterator[Effect]:
    """Replace a file's content. Without `follow`, a symlink is itself replaced."""
    path = resolve(target.path, line, follow)
    for spelling in (posixpath.normpath(target.path), path):
        if (special := _special(spelling)) is not None:
            yield from special
            return
    yield Overwrite(path, guess=target.guess)
    yield from (Overwrite(source, guess=True) for source in _moved_here(path, line))
    yield Opaque() if target.guess else Write(path)


def overwrite(words: Iterable[Word], inv: Invocation, line: Line, follow: bool = True) -> Iterator[Effect]:
    """The effects of replacing the files that `words` name. One that is unknown is left to the snapshots."""
    for word in words:
        if word.text.startswith("/dev/") and re.match(_RAW_DEVICE, word.text):
            yield from _special(word.text.replace(UNKNOWN, "")) or ()
            continue
        found = expand_if_quick(word, inv, line)
        if not found:
            yield Opaque()
        for target in found or ():
            if word.known or word.source or target.path.endswith(word.text.rpartition(UNKNOWN)[2]):
                yield from overwrite_target(target, line, follow)
            else:
                yield Opaque()


def write(words: Iterable[Word], inv: Invocation, line: Line) -> Iterator[Effect]:
    """The effects of creating or appending to what `words` name."""
    for word in words:
        found = expand(word, inv, line) if word.known else None
        if not found or found[0].guess:
            yield Opaque()
            continue
        for target in found:
            special = _special(posixpath.normpath(target.path))
            yield from [Write(resolve(target.path, line, follow=True))] if special is None else special


def output(files: Iterable[Word], inv: Invocation, line: Line, append: bool) -> Iterator[Effect]:
    """The effects of sending what `inv` prints to files. The text is kept, since it may be run next."""
    for effect in (write if append else overwrite)(files, inv, line):
        if isinstance(effect, Write) and inv.dialect == "bash" and inv.program in ("cat", "echo", "printf"):
            from .._shell.bash.outputs import printed

            text = printed(inv).text
            effect = effect._replace(text=None if text == UNKNOWN else text, appends=append)
        yield effect


def created(writes: Iterable[Effect]) -> Iterator[Effect]:
    """Making a folder that is already there writes nothing."""
    return (Opaque("nothing") if isinstance(each, Write) and os.path.isdir(each.path) else each for each in writes)


def only_at(trees: Sequence[str], inv: Invocation) -> Opaque:
    """For a program that changes nothing but its other effects and these, provided that all its words are known."""
    is_spelled_out = UNKNOWN not in inv.cwd and all(word.known for word in inv.args)
    return Opaque("nothing" if is_spelled_out else "anything", trees=trees)
