"""One state of a file, and one of an index entry. Transactions, snapshots and plans all use these."""

import os
import stat
from typing import Literal, NamedTuple

# A file of more bytes is large: it has a pack of its own, and a budget.
LARGE = 5 << 20
# What an agent has made is bulk from this size on: it is stored once, and may give way to its successors.
BULKY = 1 << 20
# The object is in the user's repository: the file's own bytes, those with LF for CRLF, or its LFS pointer.
BORROWED = ("borrowed", "crlf", "lfs")
# Why something is not covered. People are told of these reasons, and not of the other two.
TOLD = ("large", "crowded", "unreadable", "postponed", "dropped")
GAPS = (*TOLD, "regenerable", "special")
# Only a transaction has "committed": the file was as git checks that blob out, with its filters.
Hold = Literal[
    "", "borrowed", "crlf", "lfs", "committed",
    "regenerable", "special", "large", "crowded", "unreadable", "postponed", "dropped",
]  # fmt: skip
Flag = Literal["", "intent-to-add", "skip-worktree", "assume-unchanged"]


class Version(NamedTuple):
    """A file, symlink or folder as it was at one moment."""

    mode: int  # as lstat gives it
    oid: str = ""
    size: int = 0
    mtime: int = 0  # nanoseconds. A change of this alone is no change.
    hold: Hold = ""  # empty if the store has the bytes itself
    owner: tuple[int, ...] = ()  # uid and gid, if they are known
    links: tuple[int, ...] = ()  # the inode and the number of its names, if it has several

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def permissions(self) -> int:
        return stat.S_IMODE(self.mode)

    @property
    def content(self) -> tuple[int, str, Hold]:
        """Equal for the same bytes in the same kind of file. A converted file does not have the bytes of its id."""
        return stat.S_IFMT(self.mode), self.oid, self.hold if self.hold in ("crlf", "lfs") else ""

    @property
    def git_mode(self) -> int:
        return 0o120000 if stat.S_ISLNK(self.mode) else 0o100755 if self.mode & 0o100 else 0o100644


NEW_FOLDER = Version(stat.S_IFDIR | 0o755)


def on_disk(info: os.stat_result, oid: str = "", hold: Hold = "") -> Version:
    """The version that `lstat` has just seen."""
    owner = (info.st_uid, info.st_gid)
    if stat.S_ISDIR(info.st_mode):
        return Version(info.st_mode, "", 0, info.st_mtime_ns, hold, owner)
    links = (info.st_ino, info.st_nlink) if info.st_nlink > 1 else ()
    return Version(info.st_mode, oid, info.st_size, info.st_mtime_ns, hold, owner, links)


def is_gap(version: Version | None) -> bool:
    return version is not None and version.hold in GAPS


def is_built_over(old: Version | None, now: Version | None) -> bool:
    """Has a folder of build output taken the name of a file that is held?"""
    return bool(old and old.oid and now and now.is_folder and now.hold == "regenerable")


def same(one: Version | None, other: Version | None) -> bool:
    return one is other if one is None or other is None else (one.mode, one.content) == (other.mode, other.content)


def differs(old: Version | None, new: Version | None) -> bool:
    """Is there something to record? Coming to be covered counts, and so does ceasing to be."""
    return not same(old, new) or is_gap(old) != is_gap(new)


class Indexed(NamedTuple):
    """What the index has for one path."""

    stages: tuple[tuple[int, int, str], ...]  # stage, mode and id. A transaction keeps none for `git add -N`.
    flag: Flag = ""

    @property
    def is_intended(self) -> bool:
        return self.flag == "intent-to-add"
