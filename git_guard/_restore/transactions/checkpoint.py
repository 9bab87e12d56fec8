"""What is particular to restoring a checkpoint: it has no files that were as committed, and it removes none."""

from collections.abc import Sequence

from ..._base import fspaths
from ..._base.text import some
from ..._store.catalog import Catalog, Part, Transaction
from ..._store.gitstate import committed_entries
from ..._store.manifest import Entry
from ..._workspace import gitstatus


def still_different(catalog: Catalog, checkpoint: Transaction) -> list[str]:
    """A checkpoint brings files back, but removes none, and one of format 1 has none that were as committed."""
    repo, manifest = catalog.workspace.repo, checkpoint.manifest
    if repo is None or manifest.git is None or checkpoint.parts[0].root != repo.root:
        return []
    status, head = gitstatus.read(repo), manifest.git.head
    names = [*status.untracked, *status.changes]
    if head and status.head and catalog.reader(repo).has(head):
        names += gitstatus.differing(repo, head, status.head)
    held = {entry.path for entry in manifest.files if entry.type != "absent"} | {*manifest.git.indexed}
    others = sorted(name for name in set(names) - held if not name.endswith("/"))
    way_on = "`git guard rewind` takes back everything"
    return [f"left as it is, although it has changed since: {some(others, 20)}; {way_on}"] if others else []


def committed(catalog: Catalog, part: Part, root: str, paths: Sequence[str]) -> list[Entry]:
    """A checkpoint leaves out the files that were as committed, but a person may ask for one."""
    repo, manifest = catalog.workspace.repo, part.manifest
    if manifest.kind != "checkpoint" or not (repo and manifest.git and manifest.git.head):
        return []
    if not catalog.reader(repo).has(manifest.git.head):
        return []
    held = {entry.path for entry in manifest.files}
    names = [fspaths.relative(path, root) for path in paths if fspaths.within(path, root)]
    return committed_entries(
        {n: b for n, b in gitstatus.tree_entries(repo, manifest.git.head, names).items() if n not in held}
    )
