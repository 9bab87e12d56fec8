"""A credential on its way through a command line."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from .._base.text import some
from .._secrets import mask

_SHORTEST_LINE_OF_A_KEY = 16
_HARMLESS_PART = 8  # so many characters are often shown, to tell which key it is


class Secret(NamedTuple):
    origin: str  # as a message names it: `.env`, `the variable TOKEN`
    path: str = ""  # of the file that it comes from, if any
    text: str | None = None  # all that is passed on with it; None once that cannot be followed
    values: tuple[str, ...] = ()  # the credentials in that text
    is_legible: bool = True  # False once it has been through a program that may not print it
    kind: Literal["file", "variable", "environment", "history"] = "file"

    @property
    def is_one_value(self) -> bool:
        """Is it what a program needs to log in, with nothing else of its file?"""
        text = (self.text or "").strip()
        return self.kind == "variable" or (bool(text) and "\n" not in text and not re.match(r"[\w ]+=[^=]", text))

    def through(self, edit: "Edit | None") -> "Secret | None":
        """What is left of it after a filter, if that is anything."""
        text = edit(self.text) if edit and self.text is not None else None
        if text is not None and not any(_shows(text, value) for value in self.values):
            return None
        return self._replace(text=text)


# What a filter makes of its input, or None if that cannot be said.
Edit = Callable[[str], str | None]


def parts_of(value: str) -> list[str]:
    """The lines of a key, without its armour, or else the whole value."""
    return [each for each in re.split(r"\s|\\[rn]", value) if len(each) >= _SHORTEST_LINE_OF_A_KEY] or [value]


def _shows(text: str, value: str) -> bool:
    """Is half of a part there?"""
    halves = ((part, max(len(part) // 2, _HARMLESS_PART + 1)) for part in parts_of(value))
    return any(part[:half] in text or part[-half:] in text for part, half in halves)


def origins(secrets: Iterable[Secret]) -> str:
    return some([mask(origin) for origin in dict.fromkeys(secret.origin for secret in secrets)])
