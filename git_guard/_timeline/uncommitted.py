"""Telling which of a snapshot's files and index entries git could not give back, and how a transaction lists them."""

from collections.abc import Callable, Collection, Mapping

from .._base import fspaths
from .._store.chain import Chain
from .._store.manifest import Entry
from .._store.versions import Indexed, Version
from .._workspace import gitstatus
from .._workspace.gitstatus import Blob
from .ledger import GitLook


def entry_of(path: str, version: Version, tracked: bool = False) -> Entry:
    if version.hold in ("crlf", "lfs"):
        return Entry(path, Version(version.git_mode, version.oid, hold="committed"), tracked=True)
    mtime = version.mtime if abs(version.mtime) < 1 << 63 else 0  # a disk can hold dates that a manifest cannot
    return Entry(path, version._replace(mtime=mtime, hold=""), tracked=tracked)


def committed_files(
    chain: Chain, look: GitLook, index: Mapping[str, Indexed | None], paths: Collection[str] | None = None
) -> dict[str, Blob]:
    """The files of the commit that was checked out: all of them, or at least those at `paths`."""
    if not look.head:
        return {}
    if chain.reader.has(f"{look.head}^{{tree}}"):
        return gitstatus.tree_entries(chain.store, look.head, ["."] if paths is None else list(paths))
    # The commit is gone, but the index was nearly the same.
    files = {path: Blob(*entry.stages[0][1:]) for path, entry in index.items() if entry and path not in look.staged}
    return files | {path: Blob(mode, oid) for path, (mode, oid, _, _) in look.staged.items() if mode}


def is_staged(indexed: Indexed | None, committed: Blob | None) -> bool:
    """Does the index differ from the commit?"""
    if indexed is None or committed is None:
        return indexed is not None or committed is not None
    return indexed.stages != ((0, *committed),)


def index_entry_of(indexed: Indexed | None) -> Indexed | None:
    """A transaction keeps only the flag of `git add -N`, and only the stages of any other entry."""
    if indexed is None:
        return None
    return Indexed((), indexed.flag) if indexed.is_intended else Indexed(indexed.stages)


def is_expected_on_disk(indexed: Indexed | None, committed: Blob | None) -> bool:
    """If so, the file's absence is an uncommitted change."""
    if indexed is None:
        return committed is not None
    return indexed.flag != "skip-worktree"


def is_in_nested_repository(path: str, version_of: Callable[[str], Version | None]) -> bool:
    return any(version_of(folder + "/.git") for folder in fspaths.parents(path))
