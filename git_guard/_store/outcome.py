"""How a command left what was saved for it, so that `undo` can tell its doing from later edits."""

from typing import NamedTuple

from .. import _git
from .._base import fs, fspaths
from .._git import Repo
from .._workspace import Workspace
from . import capture, marks
from .catalog import Catalog, Transaction
from .manifest import Entry


class Outcome(NamedTuple):
    files: dict[str, str]  # the fingerprint of each path where something was left
    refs: dict[str, dict[str, str | None]]  # for each worktree's top, where its refs were left
    is_final: bool = False  # the host had reported the command's end


def read(catalog: Catalog, transaction: Transaction) -> Outcome | None:
    stored = next(filter(None, (marks.read(store, "outcome", transaction.txid) for store in catalog.privates)), None)
    if not stored:
        return None
    files, refs = stored.get("files", {}), stored.get("refs", {})
    for old, new in {(fspaths.untilde(part.manifest.root), part.root) for part in transaction.parts if part.root}:
        if old != new:
            files, refs = ({fspaths.moved(path, old, new): each[path] for path in each} for each in (files, refs))
    return Outcome(files, refs, bool(stored.get("is_final")))


def note(txid: str, private: Repo, workspace: Workspace, final: bool) -> None:
    """Record how the saved paths stand.

    Refs are recorded only from the host's own event after the tool, since any later they may
    include a person's commits.
    """
    with Catalog(workspace, [private]) as catalog:
        transaction = catalog.load(txid)
    if transaction is None or transaction.manifest.leaves == "absent":
        return
    files, refs, saved_at = {}, {}, transaction.manifest.time
    for part in transaction.parts:
        if part.root:
            for entry in part.manifest.files:
                path = fspaths.absolute(entry.path, part.root)
                if now := fingerprint(path, entry, saved_at, part.store.object_format):
                    files[path] = now
        git = part.manifest.git
        if final and git and part.root and _git.nearest(part.root) == part.root:
            names = {ref.name for ref in git.refs}
            refs[part.root] = {name: _git.resolve(part.root, name) for name in (*sorted(names)[:100], "HEAD")}
    marks.write(private, "outcome", txid, Outcome(files, refs, final)._asdict())


def fingerprint(path: str, saved: Entry, saved_at: int, object_format: str) -> str | None:
    """What tells one version of a file from another: its id, or for a large one its size and mtime."""
    try:
        info = fs.lstat(path)
    except OSError:
        return None
    was = saved.version
    if was and was.oid and info.st_ctime < saved_at - 1 and (info.st_size, info.st_mtime_ns) == (was.size, was.mtime):
        return was.oid
    now = capture.current(path, object_format)
    return "folder" if now is None else now.oid or (f"{now.size}-{info.st_mtime_ns}" if now.size else "unreadable")
