"""Searching what is about to be saved for credentials, within a limit."""

from collections.abc import Callable, Collection

from .. import _secrets
from .._base import deadline
from .._secrets.contents import holds_credential
from .._secrets.decoding import text_of

# How much one save searches. What lies past either limit is taken to have a credential.
MAX_BYTES = 2 << 20
MAX_FILES = 2_000

# No search would find what these hold: gzip, zip, xz, bzip2, zstd and 7z.
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")


class Search:
    """The allowance of one save."""

    def __init__(self) -> None:
        self._bytes, self._files = MAX_BYTES, MAX_FILES

    def has_room(self, sizes: Collection[int]) -> bool:
        return len(sizes) <= self._files and sum(sizes) <= self._bytes

    def clears(self, size: int, read: Callable[[], bytes], credential_name: str = "") -> bool:
        """Was the content searched, and found to have no credential?"""
        if not self.has_room([size]):
            return False
        deadline.check()
        self._bytes, self._files = self._bytes - size, self._files - 1
        data = read()
        if data.startswith(_COMPRESSED):
            return False
        if credential_name and holds_credential(credential_name, data):
            return False
        if _secrets.has_credential(text_of(data)):
            return False
        # UTF-16 that was appended to other text, or lies in a binary file, reads as ASCII without its NULs.
        return b"\0" not in data or not _secrets.has_credential(data.replace(b"\0", b"").decode(errors="replace"))


def with_credentials(texts: Collection[str]) -> set[str]:
    """Those of many short texts, such as names, that have one."""
    if not _secrets.has_credential("\n".join(texts)):
        return set()
    return set(filter(_secrets.has_credential, texts))
