"""Scanning files and pipes of any size and encoding, so that they can be written back byte for byte."""

import codecs
import io
import os
import select
import stat
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from .._base import fs
from .._base.errors import GuardError
from . import Finding, contents, everyvalue, find, merged, redact, replace
from .decoding import encoding_of
from .names import is_credential_name

BLOCK = 1 << 21
MARGIN = 1 << 16  # how far a rule may need to look before or after a secret

_WRITER_WAIT = 1.0


class Place(NamedTuple):
    line: int
    column: int
    rule: str


def walk(folder: str, failed: Callable[[OSError], None]) -> Iterator[str]:
    """The regular files below a folder. Links are not followed and `.git` is left out."""
    for parent, folders, names in os.walk(folder, onerror=failed):
        folders[:] = sorted(name for name in folders if name != ".git")
        paths = (os.path.join(parent, name) for name in sorted(names) if name != ".git")
        yield from (path for path in paths if os.path.isfile(path) and not fs.is_link(path))


def open_file(path: str) -> BinaryIO:
    mode = os.stat(path).st_mode
    if stat.S_ISREG(mode) or path in (os.devnull, "/dev/stdin"):
        return open(path, "rb")
    if not stat.S_ISFIFO(mode):
        raise GuardError("not a file, a folder or a pipe")
    # A plain open would wait for ever on a pipe that nobody writes to.
    pipe = io.BufferedReader(io.FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK)))
    ready = select.select([pipe], [], [], _WRITER_WAIT)[0]
    os.set_blocking(pipe.fileno(), True)
    if not ready and not pipe.peek(1):
        pipe.close()
        raise GuardError("nothing was written to this pipe")
    return pipe


def credential_name(path: str) -> str | None:
    """The path, or else the one that its links lead to, if that is a credential file's."""
    return next(filter(is_credential_name, (os.path.abspath(path), os.path.realpath(path))), None)


class Source:
    """An open file, read once: for its `places` or as `cleaned` bytes. With a `credential_name`, every value goes."""

    def __init__(self, file: BinaryIO, credential_name: str | None = None) -> None:
        self._file, self._credential_name = file, credential_name
        head = self._read(BLOCK)
        self._first_byte = head[:1]
        self._mark, self.encoding = encoding_of(head)
        self._errors = "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"
        self._decoder = codecs.getincrementaldecoder(self.encoding)(self._errors)
        self._first = self._decode(head[len(self._mark) :])

    def _decode(self, data: bytes) -> str:
        try:
            return self._decoder.decode(data)
        except UnicodeDecodeError:
            raise GuardError(f"starts as {self.encoding.upper()} text but does not go on as such") from None

    def _read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._ended = len(data) < size
        return data

    def _find(self, text: str) -> list[Finding]:
        if not self._credential_name:
            return find(text)
        return merged([*find(text), *contents.findings_in(self._credential_name, text, self._first_byte)])

    def _pieces(self) -> Iterator[tuple[str, list[Finding]]]:
        """The text piece by piece, with its findings. Each is searched with a margin on both sides."""
        window, start = self._first, 0
        while True:
            findings = [(max(a, start), b, rule) for a, b, rule in self._find(window) if b > start]
            cut = len(window)
            if not self._ended:
                limit = max(start, cut - MARGIN)
                cut = window.rfind("\n", max(start, limit - MARGIN), limit) + 1 or limit
                cut = next((a for a, b, _ in findings if a < cut < b), cut)
            yield window[start:cut], [(a - start, b - start, rule) for a, b, rule in findings if a < cut]
            if self._ended:
                return
            window, start = window[max(0, cut - MARGIN) :], min(cut, MARGIN)
            window += self._decode(self._read(max(BLOCK, len(window))))

    def places(self) -> Iterator[Place]:
        """Lines and columns count from 1, and columns count characters."""
        newline = "\n" if "\n" in self._first or "\r" not in self._first else "\r"
        line, column = 1, 1
        for text, findings in self._pieces():
            position = 0
            for start, _, rule in (*findings, (len(text), 0, "")):
                if breaks := text.count(newline, position, start):
                    line, column = line + breaks, start - text.rfind(newline, position, start)
                else:
                    column += start - position
                position = start
                if rule:
                    yield Place(line, column, rule)

    def cleaned_text(self) -> Iterator[str]:
        if self._credential_name:
            yield everyvalue.masked(self._first + self._decode(self._file.read()), self._credential_name)
            return
        for text, findings in self._pieces():
            yield redact(replace(text, findings)) if findings else text

    def cleaned(self) -> Iterator[bytes]:
        yield self._mark
        yield from (text.encode(self.encoding, self._errors) for text in self.cleaned_text())
        if not self._credential_name:
            yield self._decoder.getstate()[0]  # the file ended inside a character
