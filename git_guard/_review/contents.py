"""The bytes of files' versions: from the timeline, from the disk, or as the review has put them together."""

import stat
from contextlib import suppress

from .._base import fs
from .._store import capture
from .._store.chain import Chain
from .._store.pack import object_id
from .._store.versions import Version, on_disk
from .._timeline import borrowing, lines
from .._timeline.ledger import CTIME, OID, Ledger


class NotText(Exception):
    """The file cannot be divided into lines, and is only taken whole."""


class Contents:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.made: dict[str, bytes] = {}  # what the timeline does not have, by its id

    def data(self, version: Version | None) -> bytes:
        if version is None:
            return b""
        return self.made[version.oid] if version.oid in self.made else borrowing.content(self.chain, version)

    def text(self, version: Version | None) -> bytes:
        if version and (version.is_link or version.size > lines.MAX_TEXT):
            raise NotText
        if not lines.is_text(data := self.data(version)):
            raise NotText
        return data

    def make(self, mode: int, data: bytes) -> Version:
        version = Version(mode, object_id(self.chain.store.object_format, "blob", data), len(data))
        self.made[version.oid] = data
        return version

    def present(self, root: str, path: str, ledger: Ledger, last: Version | None) -> Version | None:
        """The file that is on disk now, which the newest snapshot has as `last`. Most need not be read."""
        whole, known = f"{root}/{path}", ledger.get(path)
        with suppress(OSError):
            info = fs.lstat(whole)
            if last and known and known[CTIME] == fs.changed_at(info) and known[OID] == last.oid:
                return last
            if not stat.S_ISDIR(info.st_mode) and (entry := capture.describe(whole, info)):
                if info.st_size > lines.MAX_TEXT:
                    return on_disk(info, capture.identify_start(entry, self.chain.store.object_format))
                data = capture.content(entry)
                if last and last.hold == "crlf" and data == self.data(last):
                    return last._replace(mode=info.st_mode)
                return self.make(info.st_mode, data)
        return None
