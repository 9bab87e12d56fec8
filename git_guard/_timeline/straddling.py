"""An `outside` step has all that happened between two snapshots. This finds the part that came after a given time."""

import stat

from .. import _git
from .._base import fspaths
from .._git import Repo
from .._store.snapshots import Delta, Snapshot
from .._store.versions import Indexed, Version
from .._workspace import gitstatus
from .._workspace.gitstatus import GITLINK, Blob
from . import dating
from .timeline import Timeline

_MAX_REFLOG = 1_000

Files = dict[str, tuple[Version | None, Version | None]]


def cut(timeline: Timeline, then: Snapshot, step: Snapshot, moment: int, with_git: bool) -> tuple[Snapshot, Snapshot]:
    """Returns `then` with what was checked out at that moment, and the step without what had been done by then.

    A step that has lost something is no longer the recorded one, and so has no `commit`.
    """

    def is_later(name: str) -> bool:
        return dating.date_of(step, name) > moment

    delta, repo = step.delta, timeline.workspace.repo
    kept = {path for path in delta.files if not is_later(path)}
    kept |= {folder for folder in fspaths.all_parents(kept) if folder in delta.files and not delta.files[folder][0]}
    later = delta._replace(files={path: pair for path, pair in delta.files.items() if path not in kept})
    later = later._replace(config={key: pair for key, pair in delta.config.items() if is_later(dating.of_key(key))})
    if with_git and repo and delta.changes_git and not step.removes_repository:
        refs = {name: (_value_at(repo, name, *pair, then, moment), pair[1]) for name, pair in delta.refs.items()}
        later = later._replace(
            refs={name: pair for name, pair in refs.items() if is_later(dating.of_ref(name)) and pair[0] != pair[1]},
            indexed=delta.indexed if is_later(dating.INDEX) else {},
            stashes=delta.stashes if is_later(dating.STASHES) else ((), ()),
            operation={path: pair for path, pair in delta.operation.items() if is_later(dating.of_ref(path))},
        )
        was, then = then, _checked_out(then, step, later)
        if was.head and then.head and was.head != then.head:
            later = _on_commit(later, gitstatus.differing(repo, was.head, then.head), step, timeline, repo)
    if later == delta:
        return then, step
    return then, step._replace(delta=later, by="outside" if later.is_step else None, commit="")


def _value_at(repo: Repo, name: str, old: str | None, new: str | None, then: Snapshot, moment: int) -> str | None:
    """A ref may have moved several times, and its reflog says when."""
    if not (name.startswith("refs/heads/") and new):
        return old
    query = ("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd", f"-{_MAX_REFLOG}")
    for line in _git.lines(repo, *query, name, "--", ok=(0, 128)):
        oid, seconds = line.partition(" ")[0], int(line.rpartition("{")[2].rstrip("}"))
        if seconds * 1000 <= moment:
            return oid if seconds >= then.time // 1000 else old
    return old


def _checked_out(then: Snapshot, step: Snapshot, later: Delta) -> Snapshot:
    if "HEAD" not in later.refs:
        branch, head = step.branch, step.head
    else:
        branch, head = then.branch, then.head
    if branch in later.refs:
        head = later.refs[branch][0] or ""
    elif branch in step.delta.refs:
        head = step.delta.refs[branch][1] or ""
    return then._replace(branch=branch, head=head)


def _on_commit(
    later: Delta, committed: dict[str, Blob | None], step: Snapshot, timeline: Timeline, repo: Repo
) -> Delta:
    """What had been committed by then and changed again afterwards goes back to that commit, which alone has it."""
    files: Files = dict(later.files)
    indexed = dict(later.indexed)
    converted = gitstatus.filters(repo, committed)
    for path, blob in committed.items():
        if path in indexed or path not in step.delta.indexed:
            indexed[path] = blob and Indexed(((0, blob.mode, blob.oid),)), indexed.get(path, (None, None))[1]
        if path in step.delta.files and path not in files:
            continue
        old, new = files.get(path, (None, None))
        if path in converted or (blob and blob.mode == GITLINK) or (blob and new and blob.oid == new.oid):
            files.pop(path, None)  # the file as it is now is the nearest that is known
        else:
            files[path] = blob and _version_of(blob, new or old, timeline), new
    return later._replace(files=files, indexed=indexed)


def _version_of(blob: Blob, like: Version | None, timeline: Timeline) -> Version:
    usual = stat.S_IFLNK | 0o777 if stat.S_ISLNK(blob.mode) else blob.mode
    mode = like.mode if like and not like.is_folder and like.git_mode == blob.mode else usual
    return Version(mode, blob.oid, timeline.chain.reader.info(blob.oid)[1], hold="borrowed")
