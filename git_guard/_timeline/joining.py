"""Joining two stretches of snapshots, where only their trees tell what happened in between."""

from collections.abc import Sequence

from .._base import fspaths
from .._base.request import Caller
from .._git import Repo
from .._store import holdings
from .._store.snapshots import Delta, Snapshot, composed
from .._store.versions import NEW_FOLDER, Version, is_gap


def bridged(store: Repo, older: Sequence[Snapshot], newer: Sequence[Snapshot], was: Snapshot) -> Snapshot:
    """The state `was`, as an `outside` step that follows the last of `older`. `newer` are to follow it."""
    last = older[-1]
    before = _state(store, last, {path: new for path, (_, new) in composed(s.delta.files for s in older).items()})
    after = _state(store, was, {path: old for path, (old, _) in composed(s.delta.files for s in newer).items()})
    pairs = {path: (before.get(path), after.get(path)) for path in sorted({*before, *after})}
    delta = Delta({path: pair for path, pair in pairs.items() if _differ(*pair)})
    seam = (last.head, last.branch) != (was.head, was.branch)
    blank = Snapshot(was.id, was.time, "outside" if delta.is_step else None, Caller(), delta, was.head, was.branch)
    return blank._replace(tree=was.tree, seam=seam, rough=True, undoes=was.undoes)


def _state(store: Repo, snapshot: Snapshot, recorded: dict[str, Version | None]) -> dict[str, Version]:
    """Records know more than a tree does: permissions, gaps and empty folders."""
    files = holdings.files_of(store, snapshot.tree)
    folders = fspaths.all_parents(files) | fspaths.all_parents(recorded).difference(recorded, files)
    files |= dict.fromkeys(folders, NEW_FOLDER)
    for path, version in recorded.items():
        if version and version.oid == (files[path].oid if path in files else ""):
            files[path] = version
    return files


def _differ(old: Version | None, new: Version | None) -> bool:
    if old and new:
        return (old.oid, old.is_folder, old.oid and old.git_mode) != (new.oid, new.is_folder, new.oid and new.git_mode)
    return not is_gap(old or new)
