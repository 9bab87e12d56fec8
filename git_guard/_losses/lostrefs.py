"""Which of the commits, tags and stashes from before a call have been lost."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .. import _git
from .._git import Repo
from .._store.manifest import Ref, Stash
from .._workspace import gitstatus
from .edits import mostly_kept
from .present import Present, text_of

_MAX_STASHED_FILES = 50


class _Commit(NamedTuple):
    tree: str
    stamp: str  # the author and the time, which amending and rebasing keep
    paths: set[str]


def _log(repo: Repo, span: Sequence[str]) -> list[_Commit]:
    query = ("log", "--stdin", "--max-count=1000", "--no-renames", "--name-only", "--format=%x00%T %at %ae")
    commits = []
    for record in "\n".join(_git.lines(repo, *query, stdin=span)).split("\0")[1:]:
        header, *paths = record.split("\n")
        tree, _, stamp = header.partition(" ")
        commits.append(_Commit(tree, stamp, set(filter(None, paths))))
    return commits


def _tips(present: Present) -> set[str]:
    return set(filter(None, (present.head, *present.refs.values())))


def lost_refs(present: Present) -> list[Ref]:
    was, tips = present.was, _tips(present)
    refs = [*was.refs, Ref("HEAD", was.head)] if was.head and not was.branch else was.refs
    return [ref for ref in refs if ref.oid not in tips and _is_lost(ref.oid, tips, present)]


def _is_lost(tip: str, tips: set[str], present: Present) -> bool:
    """Amending, rebasing and squashing drop commits too, but their work goes on in new ones."""
    if tip in present.pruned or present.reader.info(tip)[0] != "commit":
        return True
    dropped = _log(present.repo, [tip, *(f"^{oid}" for oid in tips)])
    if not dropped:
        return False
    made = _log(present.repo, present.new_commits)
    if dropped[0].tree in {commit.tree for commit in made}:
        return False
    unmatched = Counter(commit.stamp for commit in dropped if commit.paths) - Counter(commit.stamp for commit in made)
    touched = {path for commit in made for path in commit.paths}
    return bool(unmatched) or not made or any(not commit.paths <= touched for commit in dropped)


def rewound_refs(present: Present) -> list[Ref]:
    """The refs that were deleted or moved backwards, whether or not a commit was lost by it."""
    rewound = []
    for ref in present.was.refs:
        now = present.refs.get(ref.name, "")
        moved = now != ref.oid and ref.oid not in present.pruned
        if moved and (not now or not _git.lines(present.repo, "rev-list", "-1", now, f"^{ref.oid}")):
            rewound.append(ref)
    return rewound


def lost_stashes(present: Present) -> list[Stash]:
    kept = {*present.stashes, *_tips(present)}
    return [stash for stash in present.was.stashes if stash.oid not in kept and not _was_applied(stash, present)]


def _was_applied(stash: Stash, present: Present) -> bool:
    """A stash that was popped is gone from the list too, but its changes are in the worktree."""
    if stash.oid in present.pruned:
        return False
    parents = present.reader.commit(stash.oid).parents
    raw = _git.records(present.repo, "diff-tree", "-r", "-z", "--no-renames", "--diff-filter=AM", parents[0], stash.oid)
    changes = [(name, *fields.split()[2:4]) for fields, name in zip(raw[::2], raw[1::2], strict=True)]
    for untracked in parents[2:3]:
        changes += [
            (name, "0", blob.oid) for name, blob in gitstatus.tree_entries(present.repo, untracked, ["."]).items()
        ]
    for name, before, after in changes[:_MAX_STASHED_FILES]:
        now = present.file(present.prefix + name)
        if now is None or now.oid == before:
            return False
        base = present.blob(before) if before.strip("0") else b""
        if now.oid != after and not mostly_kept(present.blob(after), text_of(now), base):
            return False
    return True
