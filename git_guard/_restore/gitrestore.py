"""Putting back the index, HEAD, refs and stashes."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence

from .. import _git
from .._base import fspaths
from .._base.errors import GuardError
from .._base.text import shell_word, some
from .._git import GitError, Repo, short, terminated
from .._store import locks
from .._store.manifest import GitState, Stash
from .._store.objects import Reader, copied, lacking, missing_from, update_refs
from .._store.versions import Indexed
from .._workspace import gitstatus
from . import sparse
from .gitplan import GitPlan, Move

AGAIN = "this again"
_INTEND = ("--literal-pathspecs", "add", "-Nf", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")


def apply(plan: GitPlan, repo: Repo, reader: Reader) -> list[str]:
    """Carry out a plan, and say what could not be done. `reader` reads the part's store."""
    state, reason = plan.part.manifest.git, f"git-guard: restore {plan.part.manifest.txid}"
    assert state
    bring_objects(state, repo, reader)
    lost = set(missing_from(repo, [*(move.new for move in plan.moves), *(stash.oid for stash in plan.stashes)]))
    restore_index(repo, plan.index_entries)
    move_refs(repo, [move for move in plan.moves if move.new not in lost], reason)
    if plan.head:
        set_head(repo, plan.head, reason)
    store_stashes(repo, [stash for stash in plan.stashes if stash.oid not in lost])
    names = [short(move.name) for move in plan.moves if move.new in lost]
    return not_here([*names, *(f"the stash '{stash.message}'" for stash in plan.stashes if stash.oid in lost)], repo)


def not_here(names: Sequence[str], repo: Repo, then: str = AGAIN) -> list[str]:
    way_on = f"if a remote has them, run `git -C {shell_word(repo.root)} fetch`" + (then and f", and then {then}")
    return [f"the commits of {some(names, 10)} are not here; {way_on}"] if names else []


def bring_objects(state: GitState, repo: Repo, reader: Reader) -> None:
    if reader.store.common_dir != repo.common_dir:
        tips = [state.head, *state.keeps, *(ref.oid for ref in state.refs), *(stash.oid for stash in state.stashes)]
        tips += [oid for _, oid in state.staged_blobs]
        if absent := missing_from(repo, filter(None, tips)):
            with copied(reader.store, repo, lacking(reader.store, repo, absent)):
                pass
    for oid in (oid for ref in state.refs for oid in ref.tags):
        _git.git(repo, "hash-object", "-w", "-t", "tag", "--literally", "--stdin", stdin=reader.read(oid))


def move_refs(repo: Repo, moves: Sequence[Move], reason: str) -> None:
    update_refs(repo, *(f"update {m.name} {m.new} {m.old or repo.no_object}" for m in moves), reason=reason)


def set_head(repo: Repo, head: str, reason: str) -> None:
    """`head` is a branch's full name, or a commit."""
    if head.startswith("refs/"):
        _git.git(repo, "symbolic-ref", "-m", reason, "HEAD", head, locks=True)
    else:
        update_refs(repo, f"update HEAD {head}", reason=reason)


def restore_index(repo: Repo, entries: Mapping[str, Indexed | None]) -> None:
    """A manifest has no flags, so each entry keeps those that it has."""
    if not (plain := {path for path, entry in entries.items() if entry and entry.stages and not entry.stages[0][0]}):
        return write_index(repo, entries)
    listed = _git.records(repo, "--literal-pathspecs", "ls-files", "-vz", "--", *gitstatus.few(list(plain)))
    tags = {line[2:]: line[0] for line in listed if line[2:] in plain}
    write_index(repo, entries)
    set_flag(repo, "assume-unchanged", [name for name, tag in tags.items() if tag.islower()])
    set_flag(repo, "skip-worktree", [name for name, tag in tags.items() if tag in "Ss"])
    return hide_what_is_outside(repo, plain)


def hide_what_is_outside(repo: Repo, names: Iterable[str]) -> None:
    absent = [name for name in names if not os.path.lexists(fspaths.absolute(name, repo.root))]
    set_flag(repo, "skip-worktree", sorted(sparse.outside(repo, absent)))


def set_flag(repo: Repo, flag: str, names: Sequence[str]) -> None:
    if names:
        _git.git(repo, "update-index", f"--{flag}", "-z", "--stdin", stdin=terminated(names), locks=True)


def write_index(repo: Repo, entries: Mapping[str, Indexed | None]) -> None:
    if not entries:
        return
    records = [f"0 {repo.no_object}\t{path}" for path in entries]
    records += [f"{mode:o} {oid} {stage}\t{path}" for path, e in entries.items() if e for stage, mode, oid in e.stages]
    intended = [
        p for p, e in entries.items() if e and e.is_intended and os.path.lexists(fspaths.absolute(p, repo.root))
    ]
    try:
        _git.git(repo, "update-index", "-z", "--index-info", stdin=terminated(records), locks=True)
    except GitError as error:
        if "index.lock" not in str(error):
            raise
        raise GuardError(
            "the files are back, but not the index, because another git command holds index.lock",
            "run this again once that command has finished",
        ) from None
    if intended:
        _git.git(repo, *_INTEND, stdin=terminated(intended), locks=True)
    _git.git(repo, "update-index", "-q", "--unmerged", "--refresh", ok=(0, 1, 128), locks=True)


def intend_to_add(repo: Repo, modes: Mapping[str, int]) -> None:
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
