"""Taking a forgotten file's text out of the commands and prompts that quote it, as `echo KEY=... >.env` does."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from .._base.request import Caller
from .._following import calls, prompts
from .._git import Repo
from .._store import auditlog, marks
from .._store.objects import Damaged, Reader

_BLANK = "********"  # shorter lines are not looked for
_MAX_FILE, _MAX_LINES = 1 << 20, 2_000


def _quotable(line: str) -> list[str]:
    """The line, what follows its first key, and each value in it."""
    values = re.findall(r"""[=:][ \t]*("[^"]*"|'[^']*'|[^\s,;&@}]+)""", line)
    return [line, *re.split("[=:]", line, maxsplit=1)[1:], *values]


class Quotes:
    def __init__(self, reader: Reader, blobs: Iterable[str]) -> None:
        texts = []
        for oid in blobs:
            with suppress(Damaged):
                if reader.info(oid)[1] <= _MAX_FILE:
                    texts.append(reader.read(oid))
        lines = (line for text in sorted(texts, key=len) for line in text.decode(errors="replace").splitlines())
        pieces = (piece.strip(" \t\ufeff\"',;") for line in lines for piece in _quotable(line))
        wanted = islice(dict.fromkeys(piece for piece in pieces if len(piece) >= len(_BLANK)), _MAX_LINES)
        self._pattern = re.compile("|".join(map(re.escape, sorted(wanted, key=len, reverse=True))) or "(?!)")

    def are_in(self, text: str) -> bool:
        return bool(self._pattern.search(text))

    def blanked(self, text: str) -> str:
        return self._pattern.sub(_BLANK, text)

    def caller(self, old: Caller) -> Caller:
        command, prompt, description = map(self.blanked, (old.command, old.prompt, old.description))
        return old._replace(command=command, prompt=prompt, description=description)

    def blank_notes(self, private: Repo) -> None:
        """In all that is kept outside git's objects."""
        auditlog.reword(private, self.blanked)
        prompts.reword(lambda each: self.blanked(each.text))
        for txid in marks.marked(private, "purged"):
            note = marks.read(private, "purged", txid)
            if self.are_in(text := str(note.get("command", ""))):
                marks.write(private, "purged", txid, {**note, "command": self.blanked(text)})
        for call in calls.every(private):
            caller = self.caller(call.caller)
            if caller != call.caller:
                calls.write(call._replace(caller=caller))
