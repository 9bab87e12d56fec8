"""Following credentials through a command line's pipes, substitutions, variables and files."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from .._base import deadline, fspaths
from .._effects.line import Line
from .._effects.readonly import is_reader
from .._secrets.names import is_credential_folder
from .._shell.invocations import PIPE, UNKNOWN, Invocation, Word
from . import packers, paths, printers, programs, variables
from .exclusions import Exclusions
from .paths import STDIN
from .search import Search
from .secret import Secret

if TYPE_CHECKING:
    from .._effects.git.command import GitCommand

_SCREEN = ("/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
_INPUT = ("-", "/dev/stdin", "/dev/fd/0")


class Flow:
    """Each invocation is given to `follow` in turn. Folders are searched only in a line that `is_outgoing`."""

    def __init__(self, line: Line, is_outgoing: bool) -> None:
        self.line, self.search, self.is_outgoing = line, Search(line), is_outgoing
        self.on_screen: list[Secret] = []  # written to the terminal by its name
        self.filled: dict[str, list[Secret]] = {}  # the files that the line has put one in
        self.packed: list[Secret] = []  # put in files whose names are not known
        self.gone: set[str] = set()  # the files that the line has deleted or put back by now
        self.git_commands: list[GitCommand] = []  # those so far
        self._loaded: list[Secret] = []  # the files that have become variables
        # By each invocation's id, with the invocation to keep that in use.
        self._printed: dict[int, tuple[Invocation, list[Secret]]] = {}

    def follow(self, inv: Invocation) -> None:
        deadline.check()
        printed = self.printed(inv)
        self._fill([each.target for each in inv.redirects if each.is_stdout][-1:], inv, printed)
        if packing := packers.packing(inv, self.line):
            self._pack(packing, inv)
        if inv.program in ("source", "."):
            self._loaded += self.in_files(inv.args[:1], inv)
        elif inv.argv and (inv.program == "export" or not inv.argv[0].known):  # `export $(cat .env)`, `eval` of it
            self._loaded += self.in_words(inv.argv)

    def reaching_caller(self, invocations: Iterable[Invocation]) -> list[Secret]:
        shown = (inv for inv in invocations if not (inv.captured or inv.doubtful))
        return _distinct(secret for inv in shown for secret in self._passed_on(inv))

    def _passed_on(self, inv: Invocation) -> list[Secret]:
        return [] if any(redirect.is_stdout for redirect in inv.redirects) else self.printed(inv)

    def printed(self, inv: Invocation) -> list[Secret]:
        if id(inv) not in self._printed:
            self._printed[id(inv)] = inv, _distinct(self._print(inv))
        return self._printed[id(inv)][1]

    def _print(self, inv: Invocation) -> Iterable[Secret]:
        started = [each for each in programs.started_by(inv, self.line) if each.argv]
        if started or not inv.argv:
            return self.reaching_caller(started)
        if inv.program in programs.ECHOES:
            return self._echoed(inv)
        if inv.program in programs.LIST_VARIABLES:
            return variables.listed_by(inv, self._loaded)
        if reading := printers.reading(inv):
            return self._read(reading, inv)
        if inv.program in programs.GIT:
            from . import history

            return history.shown_by(inv, self.search)
        if (packing := packers.packing(inv, self.line)) and packing.prints:
            return (each._replace(text=None) for each in self._taken(packing, inv))
        return self._given_to_unknown(inv) if self.is_outgoing and not packing else ()

    def _read(self, reading: printers.Reading, inv: Invocation) -> Iterator[Secret]:
        found = self.in_files(reading.files, inv, Exclusions() if reading.recursive else None, is_read=True)
        if self.is_outgoing and (inv.captured or inv.redirects):  # a token in any other file counts only if it is sent
            shown = {secret.path for secret in found}
            files = (word for word in reading.files if word.known and word.text not in (*_INPUT, PIPE))
            found += [each._replace(is_legible=False) for each in self.in_files(files, inv) if each.path not in shown]
        yield from filter(None, (secret.through(reading.edit) for secret in found))
        yield from (secret._replace(text=None) for secret in self.in_words(reading.texts) if not secret.is_one_value)

    def _echoed(self, inv: Invocation) -> Iterator[Secret]:
        for word in inv.args:
            for secret in self.in_words([word]):
                yield secret._replace(text=secret.text and word.text.replace(UNKNOWN, secret.text))

    def _given_to_unknown(self, inv: Invocation) -> Iterator[Secret]:
        """It may well print what it is given, in some form. That counts only if its output is sent."""
        if inv.captured and not is_reader(inv.program) and inv.program not in programs.SENDERS:
            pairs = pairwise(inv.argv)
            files = [word for before, word in pairs if not before.text.startswith("--") and word.known]
            texts = [secret for secret in self.in_words(inv.args) if not secret.is_one_value]
            for secret in (*self.in_files([*files, STDIN], inv, is_read=True), *texts):
                yield secret._replace(text=None, is_legible=False)

    def written(self, path: str) -> str:
        """The text that the line itself puts in a file, as far as that is known."""
        return "".join(write.text or "" for write in self.line.past.written.get(path, ()))

    def in_words(self, words: Iterable[Word]) -> list[Secret]:
        return _distinct(secret for word in words for source in word.sources for secret in self._passed_on(source))

    def in_files(
        self, files: Iterable[Word], inv: Invocation, below: Exclusions | None = None, is_read: bool = False
    ) -> list[Secret]:
        """Those in files or the input, and with `below` in folders. A file that `is_read` may only be shown."""
        found: list[Secret] = []
        for word in files:
            if word.text in _INPUT:
                found += self.in_words(filter(None, [inv.stdin]))
            elif word.text == PIPE:
                found += self.in_words([word])
            elif word.text.startswith("/proc/") and word.text.endswith("/environ"):
                found += variables.everything(self._loaded)
            else:
                for path in paths.named(word, inv, self.line, searches=self.is_outgoing and not is_read):
                    found += self._at(path, path.removeprefix(os.path.join(inv.cwd, "")), below, is_read)
        return _distinct(found)

    def _at(self, path: str, given: str, below: Exclusions | None, is_read: bool) -> Iterator[Secret]:
        if below and below.leave_out(given) and not os.path.isdir(path):
            return
        real = fspaths.real(path) if self.filled or below else path
        for place, secrets in self.filled.items():
            is_inside = (
                below and fspaths.within(place, real) and not below.leave_out(given, fspaths.relative(place, real))
            )
            if place == real or is_inside:
                yield from secrets
        is_outgoing = self.is_outgoing and not is_read
        if not os.path.isdir(path):
            yield from filter(None, [self.search.in_file(path, is_outgoing)])
        elif below and (is_outgoing or is_credential_folder(real) or is_credential_folder(path)):
            yield from self.search.in_folder(path, partial(below.leave_out, given))

    def _taken(self, packing: packers.Packing, inv: Invocation) -> list[Secret]:
        return self.in_files(packing.files, inv._replace(cwd=packing.folder or inv.cwd), packing.exclusions)

    def _pack(self, packing: packers.Packing, inv: Invocation) -> None:
        if packing.into is None:
            self.packed += self._taken(packing, inv)
        elif packing.is_copy:
            for word in packing.files:
                self._copy(word, packing, inv)
        else:
            self._fill(packing.into, inv, [each._replace(text=None) for each in self._taken(packing, inv)])

    def _copy(self, word: Word, packing: packers.Packing, inv: Invocation) -> None:
        """A copy in a folder keeps its name, by which it may be left out later."""
        for secret in self._taken(packing._replace(files=[word]), inv):
            for place in packing.into or ():
                is_folder = place.text.endswith("/") or os.path.isdir(os.path.join(inv.cwd, place.text))
                inside = place._replace(text=os.path.join(place.text, os.path.basename(secret.path)))
                self._fill([inside if is_folder else place], inv, [secret])

    def _fill(self, files: Iterable[Word], inv: Invocation, secrets: list[Secret]) -> None:
        """What was there may stay, since this branch may not be the one that runs."""
        for word in map(paths.with_variables, files) if secrets else ():
            path = word.text if word.text.startswith("/dev/") else os.path.join(inv.cwd, word.text)
            if path in _SCREEN:
                self.on_screen += secrets
            elif UNKNOWN in path or "\0" in path:
                self.packed += secrets
            elif not path.startswith("/dev/") or path.startswith("/dev/shm/"):
                self.filled.setdefault(fspaths.real(path), []).extend(secrets)


def _distinct(secrets: Iterable[Secret]) -> list[Secret]:
    return list(dict.fromkeys(secrets))
