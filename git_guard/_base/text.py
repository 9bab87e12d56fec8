"""Turning users' text and numbers into something safe and short to print."""

import time
import zlib
from collections.abc import Sequence

_NAMED = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def _escape(char: str) -> str:
    code = ord(char)
    if 0xDC80 <= code <= 0xDCFF:  # a byte that was not UTF-8
        return f"\\x{code - 0xDC00:02x}"
    return _NAMED.get(char) or (f"\\x{code:02x}" if code < 0x80 else ascii(char)[1:-1])


def printable(text: str, keep: str = "") -> str:
    """Escape whatever could move a terminal's cursor or reorder its text, except characters in `keep`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else _escape(char) for char in text)


def one_line(text: str, width: int) -> str:
    """`text` on one printable line of at most `width` characters."""
    line = printable(" ".join(text[: width * 4].split()))
    return line if len(line) <= width and len(text) <= width * 4 else line[: width - 3] + "..."


def shell_word(text: str) -> str:
    """`text` as one word that a person can paste into bash or zsh."""
    if text and all(char.isalnum() or char in "@%+=:,./-_" for char in text):
        return text
    if text.isprintable():
        return "'" + text.replace("'", "'\\''") + "'"
    return "$'" + printable(text.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def digest(value: object) -> str:
    """It has only a few dozen others to differ from, and hashlib would cost every hook the loading of OpenSSL."""
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(one_line(name, 120) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def size(number: float) -> str:
    if number < 1024:
        return count(int(number), "byte")
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        number /= 1024
        if number < 1024 or unit == "TiB":
            break
    return f"{number:.1f} {unit}"


def utc(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def ago(seconds: float) -> str:
    """A past time as git words it: "5 minutes ago"."""
    age = max(0, time.time() - seconds)
    for unit, length, limit in (
        ("second", 1, 90),
        ("minute", 60, 90),
        ("hour", 3600, 36),
        ("day", 86400, 14),
        ("week", 7 * 86400, 10),
        ("month", 30 * 86400, 24),
    ):
        if age < length * limit:
            return f"{count(round(age / length), unit)} ago"
    return f"{count(round(age / (365 * 86400)), 'year')} ago"
