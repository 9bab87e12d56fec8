"""Telling the files that a switch, a pull or a merge has brought from those that the same call has edited."""

from contextlib import suppress

from .._base.errors import GuardError
from .._store import lfs
from .._store.chain import Chain
from .._store.snapshots import Changes, Snapshot
from .._store.versions import Indexed, Version
from .._timeline import borrowing, lines
from .._workspace import gitstatus


def begins_a_merge(step: Snapshot) -> bool:
    return any(name == "MERGE_HEAD" and not old for name, (old, _) in step.delta.operation.items())


def files_of(chain: Chain, step: Snapshot, changes: Changes[Version]) -> set[str]:
    """Those that were as the index had them before the step, and are as HEAD has them after it.

    A merge that stopped at a conflict has its other files only in the index.
    """
    found = {}
    for path in changes.keys() & step.delta.indexed.keys():
        (old, new), (old_blob, new_blob) = changes[path], map(_blob_of, step.delta.indexed[path])
        if _is_checkout_of(chain, old, old_blob) and _is_checkout_of(chain, new, new_blob):
            found[path] = new_blob
    if begins_a_merge(step):
        return set(found)
    with suppress(GuardError):  # git may have pruned the commit
        tree = gitstatus.tree_entries(chain.store, step.head, sorted(found))
        return {path for path, blob in found.items() if blob == (tree[path].oid if path in tree else "")}
    return set()


def _blob_of(entry: Indexed | None) -> str:
    return entry.stages[0][2] if entry and not entry.stages[0][0] else ""


def _is_checkout_of(chain: Chain, version: Version | None, blob: str) -> bool:
    if not (version and blob) or version.oid == blob:
        return (version.oid if version else "") == blob
    with suppress(GuardError):
        if chain.reader.info(blob)[1] < lfs.MAX_POINTER and (pointer := lfs.pointed_to(chain.reader.read(blob))):
            return pointer[1] == version.size
        if version.size <= lines.MAX_TEXT:
            return borrowing.is_with_crlf(borrowing.content(chain, version), blob, chain.store.object_format)
    return False
