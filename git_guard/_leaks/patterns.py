"""The regular expressions of grep, sed and awk, as Python's."""

import re
import warnings
from functools import lru_cache
from itertools import pairwise

from .._shell import globs

# Python's matching can take very long, so only plain patterns are run, and only on lines of an ordinary length.
MAX_LINE = 4096
_MAX_REPEATS = 3
_MAX_LENGTH = 1000

_PIECE = r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|."
_SPECIAL_IF_EXTENDED = "(){}|+?"


@lru_cache(maxsize=64)
def compiled(
    pattern: str, extended: bool, ignores_case: bool = False, edges: tuple[str, str] = ("", "")
) -> re.Pattern[str] | None:
    """None if it is too involved, or may not mean the same to Python."""
    pieces = [_piece(each, extended) for each in re.findall(_PIECE, pattern[:_MAX_LENGTH])]
    branches = " ".join(pieces).split(" | ") if "(" not in pieces else [" ".join(pieces)]
    repeats = max(sum(piece in ("*", "+") for piece in branch.split(" ")) for branch in branches)
    repeats_a_group = any(one == ")" and other in ("*", "+", "{") for one, other in pairwise(pieces))
    if len(pattern) > _MAX_LENGTH or repeats > _MAX_REPEATS or repeats_a_group:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(f"{edges[0]}(?:{''.join(pieces)}){edges[1]}", re.IGNORECASE if ignores_case else 0)
    except (re.error, OverflowError):
        return None


def _piece(piece: str, extended: bool) -> str:
    if piece.startswith("[") and piece[1:]:
        members = globs.from_posix(piece[1:-1].removeprefix("^"))
        return f"[{'^' if piece[1] == '^' else ''}{members}]"
    if piece in ("\\<", "\\>"):
        return r"\b"
    if not extended and piece[-1] in _SPECIAL_IF_EXTENDED:
        return piece[1] if piece[1:] else "\\" + piece
    return piece
