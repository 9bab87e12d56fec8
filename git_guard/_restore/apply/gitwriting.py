"""Putting back the index, HEAD, refs and stashes."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from ... import _git
from ..._base import fs, fspaths
from ..._base.errors import GuardError
from ..._base.text import shell_word, some
from ..._git import GitError, Repo, terminated
from ..._store import locks
from ..._store.manifest import Stash
from ..._store.objects import Reader, copied, lacking, missing_from, update_refs
from ..._store.snapshots import Stashes
from ..._store.versions import Indexed
from ..._workspace import gitstatus
from .. import sparse
from ..plan import GitChange

_INTEND = ("--literal-pathspecs", "add", "-Nf", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")

RefMoves = Mapping[str, tuple[str | None, str | None]]  # where each ref is, and where it is to be


def objects_named(change: GitChange) -> dict[str, str]:
    """The objects that git's state is to name, and what names each."""
    named: dict[str, str] = {}
    for path, entry in change.indexed.items():
        if entry and entry.flag not in ("skip-worktree", "intent-to-add"):
            named |= {oid: f"{path} (staged)" for _, mode, oid in entry.stages if mode != gitstatus.GITLINK}
    named |= {new: name for name, (_, new) in change.refs.items() if new}
    if change.head and not change.head.startswith("refs/"):
        named[change.head] = "HEAD"
    return named | dict(change.new_stashes)


def not_here(names: Sequence[str], repo: Repo, then: str) -> list[str]:
    if not names:
        return []
    fetch = f"git -C {shell_word(repo.root)} fetch"
    text = f"the commits of {some(names, 10)} are not here; if a remote has them, run `{fetch}`"
    return [f"{text}, and then {then}" if then else text]


def bring_objects(repo: Repo, reader: Reader, tips: Iterable[str], tags: Iterable[str]) -> None:
    """Copy from the reader's store what the repository lacks of the `tips`. `tags` are blobs with a tag's text."""
    if reader.store.common_dir != repo.common_dir and (absent := missing_from(repo, tips)):
        with copied(reader.store, repo, lacking(reader.store, repo, absent)):
            pass
    for oid in tags:
        _git.git(repo, "hash-object", "-w", "-t", "tag", "--literally", "--stdin", stdin=reader.read(oid))


def move_refs(repo: Repo, moves: RefMoves, reason: str) -> None:
    """A branch that is deleted may be in the way of one that is made, as `a` is of `a/b`, so those go first."""
    deletions = [f"delete {name} {now}" for name, (now, new) in moves.items() if not new]
    updates = [f"update {name} {new} {now or repo.no_object}" for name, (now, new) in moves.items() if new]
    update_refs(repo, *deletions, reason=reason)
    update_refs(repo, *updates, reason=reason)
    _follow_rename(repo, moves)


def _follow_rename(repo: Repo, moves: RefMoves) -> None:
    """A branch that gets its old name back takes its upstream and other settings with it."""
    branches = {name: pair for name, pair in moves.items() if name.startswith("refs/heads/")}
    gone = [name for name, (_, new) in branches.items() if not new]
    made = [name for name, (now, _) in branches.items() if not now]
    if len(gone) == len(made) == 1 and branches[gone[0]][0] == branches[made[0]][1]:
        old, new = (f"branch.{name.removeprefix('refs/heads/')}" for name in (*gone, *made))
        if not _git.git(repo, "config", "--local", "--get", f"{new}.remote", ok=(0, 1)):
            _git.git(repo, "config", "--local", "--rename-section", old, new, ok=(0, 128), locks=True)


def set_head(repo: Repo, head: str, reason: str) -> None:
    """`head` is a branch's full name, or a commit."""
    if head.startswith("refs/"):
        _git.git(repo, "symbolic-ref", "-m", reason, "HEAD", head, locks=True)
    else:
        update_refs(repo, f"update HEAD {head}", reason=reason)


def restore_index(repo: Repo, entries: Mapping[str, Indexed | None]) -> None:
    """A manifest has no flags, so each entry keeps those that it has."""
    if not (plain := {path for path, entry in entries.items() if entry and entry.stages and not entry.stages[0][0]}):
        write_index(repo, entries)
        return
    listed = _git.records(repo, "--literal-pathspecs", "ls-files", "-vz", "--", *gitstatus.few(list(plain)))
    tags = {line[2:]: line[0] for line in listed if line[2:] in plain}
    write_index(repo, entries)
    set_flag(repo, "assume-unchanged", [name for name, tag in tags.items() if tag.islower()])
    set_flag(repo, "skip-worktree", [name for name, tag in tags.items() if tag in "Ss"])
    hide_what_is_outside(repo, plain)


def hide_what_is_outside(repo: Repo, names: Iterable[str]) -> None:
    absent = [name for name in names if not os.path.lexists(fspaths.absolute(name, repo.root))]
    set_flag(repo, "skip-worktree", sorted(sparse.outside(repo, absent)))


def set_flags(repo: Repo, entries: Mapping[str, Indexed | None]) -> None:
    for flag in ("skip-worktree", "assume-unchanged"):
        set_flag(repo, flag, [path for path, entry in entries.items() if entry and entry.flag == flag])


def set_flag(repo: Repo, flag: str, names: Sequence[str]) -> None:
    if names:
        _git.git(repo, "update-index", f"--{flag}", "-z", "--stdin", stdin=terminated(names), locks=True)


def write_index(repo: Repo, entries: Mapping[str, Indexed | None]) -> None:
    if not entries:
        return
    records = [f"0 {repo.no_object}\t{path}" for path in entries]
    intended = {}
    for path, entry in entries.items():
        if entry and not entry.is_intended:
            records += [f"{mode:o} {oid} {stage}\t{path}" for stage, mode, oid in entry.stages]
        elif entry and entry.stages:
            intended[path] = entry.stages[0][1]
        elif entry and os.path.lexists(file := fspaths.absolute(path, repo.root)):
            intended[path] = fs.lstat(file).st_mode
    try:
        _git.git(repo, "update-index", "-z", "--index-info", stdin=terminated(records), locks=True)
    except GitError as error:
        if "index.lock" not in str(error):
            raise
        raise GuardError(
            "the files are back, but not the index, because another git command holds index.lock",
            "run this again once that command has finished",
        ) from None
    _intend_to_add(repo, intended)
    _git.git(repo, "update-index", "-q", "--unmerged", "--refresh", ok=(0, 1, 128), locks=True)


def _intend_to_add(repo: Repo, modes: Mapping[str, int]) -> None:
    """`git add -N` takes an entry's mode from a file, which may be gone, so it is shown stand-ins."""
    if not modes:
        return
    with locks.scratch(repo) as folder:
        for name, mode in modes.items():
            os.makedirs(os.path.dirname(path := os.path.join(folder, name)), exist_ok=True)
            if stat.S_ISLNK(mode) and os.name != "nt":
                os.symlink(".", path)
            else:
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o700 if mode & 0o100 else 0o600))
        _git.git(repo._replace(root=folder), *_INTEND, stdin=terminated(list(modes)), locks=True)


def store_stashes(repo: Repo, stashes: Sequence[Stash]) -> None:
    """Git only adds on top, so newer stashes are added again above, and then their old places dropped."""
    if not stashes:
        return
    listed = _git.stashes(repo)
    wanted, pushed = list(listed), 0
    for stash in sorted(stashes, key=lambda stash: stash.position):
        place = min(max(stash.position, 0), len(wanted))
        wanted.insert(place, (stash.oid, stash.message))
        pushed = max(pushed, place) + 1
    for oid, message in reversed(wanted[:pushed]):
        _git.git(repo, "update-ref", "--create-reflog", "-m", message or "git-guard", "refs/stash", oid, locks=True)
    if len(_git.stashes(repo)) == len(listed) + pushed:
        for _ in range(pushed - len(stashes)):
            _git.git(repo, "reflog", "delete", "--rewrite", f"refs/stash@{{{pushed}}}", locks=True)


def change_stashes(repo: Repo, listed: Stashes, wanted: Stashes) -> None:
    """Only those that differ are touched, since the others may be another worktree's."""
    edits = [each for each in SequenceMatcher(None, listed, wanted, autojunk=False).get_opcodes() if each[0] != "equal"]
    for position in (number for _, start, end, _, _ in edits for number in range(start, end)):
        _drop_stash(repo, listed[position], depth=len(listed) - position)
    store_stashes(repo, [Stash(*wanted[n], n) for _, _, _, start, end in edits for n in range(start, end)])


def _drop_stash(repo: Repo, stash: tuple[str, str], depth: int) -> None:
    """All worktrees share the list, so it may have changed since the snapshot, and may even change right now."""
    listed = _git.stashes(repo)
    positions = [number for number, each in enumerate(listed) if each == stash]
    if positions:
        position = len(listed) - depth if len(listed) - depth in positions else positions[0]
        said = os.fsdecode(_git.git(repo, "stash", "drop", f"stash@{{{position}}}", locks=True))
        if (dropped := said.rpartition("(")[2].strip(")\n")) != stash[0]:
            store_stashes(repo, [Stash(dropped, dict(listed).get(dropped, ""), position)])
            _drop_stash(repo, stash, depth)
