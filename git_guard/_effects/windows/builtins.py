"""What cmd's own commands destroy."""

import os
import re
from collections.abc import Callable, Iterator

from ..._shell import winpaths
from ..._shell.invocations import Invocation, Word
from .. import targets
from ..line import Line
from ..model import Effect, Opaque
from . import listings, paths, programs, transfers
from .listings import is_switch

_READ_ONLY = (
    *("cd", "chdir", "pushd", "popd", "dir", "for", "type", "echo", "set", "setlocal", "endlocal", "cls"),
    *("exit", "goto", "pause", "title", "vol", "timeout", "chcp"),
)


def effects(inv: Invocation, line: Line) -> Iterator[Effect]:
    name = inv.argv[0].text.lower()
    switches = {word.text.lower() for word in inv.args if is_switch(word)}
    if name in _READ_ONLY or (name in _RULES and "/?" in switches):
        return
    if name in _RULES:
        yield from _RULES[name]([word for word in inv.args if not is_switch(word)], switches, inv, line)
    elif name == "start":
        yield from _start(inv, line)
    else:
        yield from programs.effects(inv, line)


def _delete(words: list[Word], switches: set[str], inv: Invocation, line: Line) -> Iterator[Effect]:
    """`del` removes files only. Given a folder, it removes the files in it."""
    for word in words:
        place = paths.located(word.text, inv) or ""
        whole = os.path.isdir(place) or bool(winpaths.protected(place))
        pattern = word._replace(text=word.text + "\\*") if whole and not word.text.endswith("*") else word
        if emptied := list(paths.emptied(pattern, inv)):
            yield from emptied
        elif whole and "/s" in switches and pattern is not word:  # it leaves only empty folders
            yield from _remove_folder([word], switches, inv, line)
        elif (found := listings.search(pattern, inv, line, "/s" in switches)) is None:
            yield paths.unbounded(word)
        else:
            for target in found:
                target = target._replace(wildcard=word.globbed) if pattern is not word else target
                # A folder that a loop supplies is emptied too.
                yield from targets.delete_target(target, line, recursive=not word.known)


def _remove_folder(words: list[Word], switches: set[str], inv: Invocation, line: Line) -> Iterator[Effect]:
    """Without `/s`, it removes only an empty folder."""
    if "/s" not in switches:
        yield Opaque()
        return
    for word in words:
        yield from paths.emptied(word, inv)
        if (found := paths.expand(word, inv, line)) is None:
            yield paths.unbounded(word)
        for target in found or ():
            yield from targets.delete_target(target, line, recursive=True)


def _transfer(words: list[Word], switches: set[str], inv: Invocation, line: Line) -> Iterator[Effect]:
    """Both overwrite without asking when a script runs them."""
    texts = [word for word in words if word.text.strip("+")]
    if not texts:
        return iter(())
    names = [w._replace(text=part) for w in texts for part in _parts(w, inv)]
    joins = len(names) > len(texts) or len(texts) < len(words)
    count = len(words) - 2 * sum(word.text == "+" for word in words)
    # Files joined with `+` go into the first, unless a destination follows.
    *sources, destination = names if count > 1 else [*names, names[0] if joins else Word(".")]
    found = [paths.expand(word, inv, line) for word in sources]
    files = [target for each in found for target in each or ()]
    if inv.program == "copy":
        inside = (paths.expand(Word(t.path + "/*"), inv, line) if os.path.isdir(t.path) else [t] for t in files)
        files = [target for each in inside for target in each or () if not os.path.isdir(target.path)]
    known = None if None in found or joins else files
    if inv.program == "move":
        return transfers.move(known, destination, inv, line, True)
    return transfers.copy(transfers.placements(known, destination, inv, line), line, False)


def _parts(word: Word, inv: Invocation) -> list[str]:
    joined = inv.program == "copy" and not os.path.lexists(paths.located(word.text, inv) or "")
    return [part for part in word.text.split("+") if part] if joined else [word.text]


def _rename(words: list[Word], switches: set[str], inv: Invocation, line: Line) -> Iterator[Effect]:
    known = len(words) == 2 and words[1].known
    return transfers.rename(paths.expand(words[0], inv, line) if known else None, words[1:], line)


def _make(words: list[Word], switches: set[str], inv: Invocation, line: Line) -> Iterator[Effect]:
    return targets.created(paths.change(words, inv, line, literal=True, append=True))


def _start(inv: Invocation, line: Line) -> Iterator[Effect]:
    """The quotes that mark a window's title are gone by now, so the command is tried with and without one."""
    words = list(inv.args)
    for _ in range(2):
        while words and re.fullmatch(r"/\w+|", words[0].text):
            if words.pop(0).text.lower() == "/d" and words:
                inv = inv._replace(cwd=winpaths.locate(words.pop(0).text, inv.cwd))
        if words:
            yield from line.run(inv.running(words))
            del words[0]
    yield Opaque()


_RULES: dict[str, Callable[[list[Word], set[str], Invocation, Line], Iterator[Effect]]] = {
    **dict.fromkeys(("del", "erase"), _delete),
    **dict.fromkeys(("rd", "rmdir"), _remove_folder),
    **dict.fromkeys(("move", "copy"), _transfer),
    **dict.fromkeys(("ren", "rename"), _rename),
    **dict.fromkeys(("md", "mkdir"), _make),
}
