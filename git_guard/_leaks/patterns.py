"""The regular expressions of grep, sed and awk, as Python's."""

import re
import warnings
from functools import lru_cache
from itertools import pairwise

from .._shell import globs

# Python's matching can take very long. This many steps, by the roughest estimate, take well under a second.
_MAX_STEPS = 500_000_000
_MAX_LENGTH = 1000

_PIECE = r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|."
_REPEATS = ("*", "+", "{")
_NARROW = (" ", r"\s", "[ \t]", "[ \t\n]")
_SPECIAL_IF_EXTENDED = "(){}|+?"


@lru_cache(maxsize=64)
def compiled(
    pattern: str, text: str, extended: bool, ignores_case: bool = False, edges: tuple[str, str] = ("", "")
) -> re.Pattern[str] | None:
    """None if it could take long on the lines of `text`, or may not mean the same to Python."""
    pieces = [_piece(each, extended) for each in re.findall(_PIECE, pattern[:_MAX_LENGTH])]
    if len(pattern) > _MAX_LENGTH or any(one == ")" and other in _REPEATS for one, other in pairwise(pieces)):
        return None
    if len(text) * max(map(len, text.split("\n"))) ** _choices(pieces) > _MAX_STEPS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(f"{edges[0]}(?:{''.join(pieces)}){edges[1]}", re.IGNORECASE if ignores_case else 0)
    except (re.error, OverflowError):
        return None


def _choices(pieces: list[str]) -> int:
    """How many places in a line one attempt may have to choose, besides where to start."""
    if "|" in pieces and "(" not in pieces:
        at = pieces.index("|")
        return max(_choices(pieces[:at]), _choices(pieces[at + 1 :]))
    wide = (one for one, other in pairwise(pieces) if other in _REPEATS and one not in _NARROW)
    return max(len(list(wide)) - (pieces[:1] == ["^"]) - (pieces[-2:] == [".", "*"]), 0)


def _piece(piece: str, extended: bool) -> str:
    if piece.startswith("[") and piece[1:]:
        members = globs.from_posix(piece[1:-1].removeprefix("^"))
        return f"[{'^' if piece[1] == '^' else ''}{members}]"
    if piece in ("\\<", "\\>"):
        return r"\b"
    if not extended and piece[-1] in _SPECIAL_IF_EXTENDED:
        return piece[1] if piece[1:] else "\\" + piece
    return piece
