"""Working out what a restore would do to the index, HEAD, refs and stashes. It changes nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from typing import NamedTuple

from ... import _git
from ..._base import fspaths, volumes
from ..._git import Repo, short
from ..._store.catalog import Catalog, Part
from ..._store.gitstate import committed_entries, indexed_as
from ..._store.history import unpack
from ..._store.loss import Discard, in_operation
from ..._store.manifest import Entry, GitState, Module, Ref, Stash
from ..._store.objects import Reader, borrowing, deepen, missing_from
from ..._store.outcome import Outcome
from ..._store.snapshots import NONE, Stashes
from ..._store.versions import Indexed
from ..._workspace import gitstatus
from ..._workspace.gitstatus import Blob, Status
from .. import sparse, unfinished
from ..plan import GitChange, Left, Plan, Rebuild, Source
from ..repositories import is_to_be_made, repository_at
from . import worktree


class RefMove(NamedTuple):
    name: str
    new: str
    old: str  # empty if the ref is to be created


class GitDraft(NamedTuple):
    """What is to become of one part's git state, and what that means for its files."""

    part: Part
    root: str
    repo: Repo | None  # None if it has to be made again
    indexed: Mapping[str, Indexed | None] = NONE
    moves: Sequence[RefMove] = ()
    head: str = ""  # the branch or the commit to switch to, if any
    stashes: Sequence[Stash] = ()
    operation: tuple[Entry, ...] = ()
    modules: Sequence[Module] = ()
    files: Sequence[Entry] = ()
    # The paths from here on are absolute.
    passed_over: Set[str] = frozenset()  # they only followed a HEAD that does not go back
    committed_since: Set[str] = frozenset()
    staged_since: Sequence[str] = ()
    displaces_staged: bool = False
    warnings: Sequence[str] = ()
    left_out: Sequence[str] = ()
    whole: GitChange | None = None  # for a worktree that has gone, in place of all that


def make(
    catalog: Catalog, part: Part, held: Mapping[str, Entry], left: Outcome | None, to: str | None
) -> GitDraft | None:
    """`held` has the files of all parts, by their whole paths."""
    state = part.manifest.git
    if state is None:
        return None
    root = part.root or catalog.workspace.root
    if part.makes_worktree and catalog.workspace.repo:
        if (place := worktree.place_for(part, root, to)) is None:
            return None
        whole, warnings = worktree.change(catalog.workspace.repo, part, place)
        return GitDraft(part, whole.root, None, warnings=warnings, whole=whole)
    repo = part.store if part.store.root == root else repository_at(root)
    if to and unfinished.at(to) == part.manifest.txid:
        is_in_use = (there := repository_at(to)) and _git.resolve(there, "HEAD")
        return _anew(part, state._replace(operation=()) if is_in_use else state, to)
    if repo is None and not part.store.root:
        return None if to and repository_at(to) else _anew(part, state, to or root)
    if to or repo is None:
        return None
    status = gitstatus.read(repo)
    rebuilds = state.rebuilds or unfinished.at(root) == part.manifest.txid
    if rebuilds and state.head and not status.head:  # it was made again while its commits were not to be had
        return _anew(part, state, root)
    with _seeing_both(repo, catalog.reader(part.store), state) as history:
        left_at = left.refs.get(root) if left else None
        return _in_place(GitDraft(part, root, repo), status, history, held, left_at)


@contextmanager
def _seeing_both(repo: Repo, reader: Reader, state: GitState) -> Iterator[Repo]:
    """Where commits can be compared. Git may have pruned those that a private part has."""
    store = reader.store
    if store.root or store.object_format != repo.object_format:
        yield repo
        return
    with borrowing([repo, store]) as view:
        deepen(view)
        unpack(state.packs, reader, view)
        yield view


def _in_place(
    draft: GitDraft, status: Status, history: Repo, held: Mapping[str, Entry], left_at: dict[str, str | None] | None
) -> GitDraft:
    """For a repository that is still there."""
    repo, root, part, state = draft.repo, draft.root, draft.part, draft.part.manifest.git
    assert repo and state
    draft = _head(_refs(draft, state, status, history, left_at), state, status, left_at)
    listed = {oid for oid, _ in _git.stashes(repo)} if state.stashes else ()
    draft = draft._replace(
        stashes=[stash for stash in state.stashes if stash.oid not in listed],
        modules=[module for module in state.modules if is_to_be_made(repo, module)],
    )
    moved = {move.name: move.new for move in draft.moves if move.old}
    head = state.head if draft.head else moved.get(status.branch or "HEAD", status.head)
    wanted = state.to_stage
    if head and status.head and head != status.head and state.checks_out and not missing_from(history, [head]):
        draft = draft._replace(
            files=_following_head(repo, history, status, head, volumes.Names(repo.root, held), wanted)
        )
    if head and state.head and head != state.head and not missing_from(history, [state.head]):
        draft = _beside_later_work(draft, history, state, head, held, is_known=bool(left_at))
    elif state.operation and not (in_operation(repo) or part.foreign):
        draft = draft._replace(operation=state.operation)
    entries = gitstatus.index_entries(repo, list(wanted))
    index = {name: entry for name, entry in wanted.items() if _differs(name, entry, entries.get(name, {}), status)}
    index = {name: entry for name, entry in index.items() if fspaths.absolute(name, root) not in draft.passed_over}
    staged = [name for name in index if name in status.changes and status.changes[name].staged]
    since = [fspaths.absolute(name, root) for name in staged if status.changes[name].stages]
    return draft._replace(indexed=index, displaces_staged=bool(staged), staged_since=since)


def add_to(plan: Plan, draft: GitDraft) -> None:
    part, manifest, state = draft.part, draft.part.manifest, draft.part.manifest.git
    assert state
    plan.warnings += draft.warnings
    if draft.whole:
        plan.git.append(draft.whole)
        return
    plan.not_restored += (Left(text, can_retry=True) for text in draft.left_out)
    if plan.is_whole and not part.foreign:
        plan.worktree_links += state.info
    if draft.repo is None and manifest.worktree and draft.root == part.root:
        plan.warnings.append(
            f"{draft.root} was a linked worktree; `git worktree repair` in the main one links it again"
        )
        return
    change = GitChange(
        draft.root,
        draft.repo,
        Source(part.store, part.foreign),
        indexed=draft.indexed,
        keeps_flags=True,
        refs={move.name: (move.old or None, move.new) for move in draft.moves},
        head=draft.head,
        stashes=_stashes(draft),
        operation={entry.path: (None, entry.version) for entry in draft.operation},
        rebuild=_rebuild(draft, state),
        modules=draft.modules,
        keeps=[*filter(None, [state.head]), *state.keeps],
        txid=manifest.txid,
        tags=[oid for ref in state.refs for oid in ref.tags],
        packs=state.packs,
        displaces=_displaced(draft, state, overwrites=any(write.old for write in plan.writes.values())),
    )
    plan.git.append(change)


def _stashes(draft: GitDraft) -> tuple[Stashes, Stashes]:
    if not (draft.repo and draft.stashes):
        return (), ()
    listed = _git.stashes(draft.repo)
    wanted = list(listed)
    for stash in sorted(draft.stashes, key=lambda stash: stash.position):
        wanted.insert(max(stash.position, 0), (stash.oid, stash.message))
    return tuple(listed), tuple(wanted)


def _rebuild(draft: GitDraft, state: GitState) -> Rebuild | None:
    part, manifest = draft.part, draft.part.manifest
    is_replaced = state.rebuilds and not manifest.worktree  # another has taken its place
    if draft.repo and not is_replaced:
        return None
    return Rebuild(
        state._replace(worktree=""),
        fills=draft.repo is None or state.head in (move.new for move in draft.moves),
        replaces=_in_its_place(draft, state) is not None,
        absent=frozenset(entry.path for entry in manifest.files if entry.version is None),
        links_worktrees=state.rebuilds and not part.foreign and draft.root == part.root,
    )


def _in_its_place(draft: GitDraft, state: GitState) -> Repo | None:
    """A repository that someone else has made where the saved one was, and whose index is to be made anew."""
    manifest = draft.part.manifest
    if unfinished.at(draft.root) == manifest.txid:
        return None
    if draft.repo is None:
        return repository_at(draft.root)
    moves_back = state.head in (move.new for move in draft.moves)
    return draft.repo if state.rebuilds and not manifest.worktree and moves_back else None


def _displaced(draft: GitDraft, state: GitState, overwrites: bool) -> Discard | None:
    refs: dict[str, str | None] = {move.name: move.new for move in draft.moves if move.old}
    other = _in_its_place(draft, state)
    wiped = [name for name, change in gitstatus.read(other).changes.items() if change.staged] if other else []
    repo = draft.repo or other
    if not (repo and (wiped or refs or draft.head or draft.displaces_staged or (overwrites and draft.indexed))):
        return None
    staged = tuple(dict.fromkeys((*draft.indexed, *wiped)))
    return Discard(repo, (), staged, refs, switches=bool(draft.head), checks_out=state.checks_out)


def _anew(part: Part, state: GitState, root: str) -> GitDraft:
    return GitDraft(part, root, None, operation=() if part.foreign else state.operation, modules=state.modules)


def _differs(name: str, entry: Indexed | None, stages: dict[int, Blob], status: Status) -> bool:
    if name in status.changes and status.changes[name].intended:
        return not (entry and entry.is_intended)
    return indexed_as(stages) != (entry and Indexed(entry.stages))


def _following_head(
    repo: Repo, history: Repo, status: Status, head: str, held: volumes.Names, wanted: dict[str, Indexed | None]
) -> list[Entry]:
    """The clean files that differ between the two commits and that no part has. Adds to `wanted`."""
    changes, files = gitstatus.differing(history, status.head or "", head), []
    indexed, outside = gitstatus.index_entries(repo, list(changes)), sparse.outside(repo, changes)
    for name, blob in changes.items():
        path = fspaths.absolute(name, repo.root)
        if name not in status.changes or not status.changes[name].staged:
            wanted.setdefault(name, indexed_as({0: blob} if blob else {}))
        is_clean = name in indexed if os.path.lexists(path) else name not in outside
        if is_clean and path not in held and name not in status.changes:
            files += committed_entries({name: blob}) if blob else [Entry(name, None, tracked=True)]
    return files


def _beside_later_work(
    draft: GitDraft, history: Repo, state: GitState, head: str, held: Mapping[str, Entry], is_known: bool
) -> GitDraft:
    """Another commit stays checked out. With `is_known`, the outcome tells which files have changed since."""
    root = draft.root
    if not is_known:
        query = ("log", "--format=", "--name-only", "--no-renames", "-z", "--max-count=1000", head, f"^{state.head}")
        draft = draft._replace(committed_since={fspaths.absolute(name, root) for name in _git.records(history, *query)})
    if state.operation:
        name = f"`git switch --detach {state.head[:12]}` and then this command"
        draft = draft._replace(left_out=[f"the merge or rebase is not resumed, since HEAD has moved on; {name} would"])
    if not (state.switches or any(ref.name in (state.branch, "HEAD") for ref in state.refs)):
        return draft
    committed = gitstatus.differing(history, head, state.head)
    clean = {fspaths.absolute(name, root): blob for name, blob in committed.items()}
    for name, entry in state.indexed.items():
        blob = committed.get(name)
        if (entry.stages if entry else ()) != (((0, *blob),) if blob else ()):
            clean.pop(fspaths.absolute(name, root), None)
    saved = volumes.Names(root, held)
    clean = {saved.spelling_of(path) or path: blob for path, blob in clean.items()}
    return draft._replace(passed_over={path for path, blob in clean.items() if _is_as(held.get(path), blob)})


def _is_as(entry: Entry | None, blob: Blob | None) -> bool:
    return entry is None or entry.type == "absent" or entry.blob == blob


def _refs(
    draft: GitDraft, state: GitState, status: Status, history: Repo, left: dict[str, str | None] | None
) -> GitDraft:
    """`left` is where the command left the refs, if that is known."""
    repo, manifest = draft.repo, draft.part.manifest
    assert repo
    moves: list[RefMove] = []
    warnings: list[str] = []
    switches = _was_switched(state, status) and _is_as_left(repo, state, status, left)
    tips = _git.refs(
        repo, "refs/heads", "refs/tags", "refs/notes", *(ref.name for ref in state.refs[:64] if ref.name != "HEAD")
    )
    elsewhere = _git.branches_elsewhere(repo, status.branch) if state.refs else set()
    rebased = None if state.operation else _git.being_rebased(repo.git_dir)
    for ref in state.refs:
        now = tips.get(ref.name, "") if ref.name != "HEAD" else "" if status.branch else status.head or ""
        if now == ref.oid or (ref.name == "HEAD" and switches) or (now and manifest.kind == "checkpoint"):
            continue
        clashes = any(name.startswith(ref.name + "/") or ref.name.startswith(name + "/") for name in tips)
        # Files would not follow a branch that the command did not have checked out.
        switched_to = ref.name == status.branch != state.branch and not (switches or repo.bare)
        is_in_use = ref.name in (*elsewhere, rebased) or (switched_to and not state.checks_out)
        after = "" if manifest.kind == "recovered" else ref.after  # releases noted where it was found, maybe much later
        if not now and ref.name != "HEAD" and not clashes:
            moves.append(RefMove(ref.name, ref.oid, ""))
        elif (
            now
            and not (is_in_use or ref.name.startswith("refs/remotes/"))
            and _may_move(repo, history, ref, now, after, left)
        ):
            moves.append(RefMove(ref.name, ref.oid, now))
        else:
            kind = "refs/tags/" if ref.name.startswith("refs/tags/") else "refs/heads/"
            rescue = f"{short(ref.name).replace('/', '-')}-before-{manifest.txid}"
            if kind + rescue not in tips:
                moves.append(RefMove(kind + rescue, ref.oid, ""))
            why = "is checked out in another worktree" if ref.name in elsewhere else "has moved on"
            why = "has been checked out since" if is_in_use and ref.name not in elsewhere else why
            why = "is being rebased" if ref.name == rebased else why
            way_on = ", which can be merged or cherry-picked" if kind == "refs/heads/" else ""
            warnings.append(f"{short(ref.name)} {why}, and stays where it is; what it named is now {rescue}{way_on}")
    return draft._replace(moves=moves, warnings=warnings)


def _was_switched(state: GitState, status: Status) -> bool:
    return state.switches and (status.branch or status.head) != (state.branch or state.head)


def _is_as_left(repo: Repo, state: GitState, status: Status, left: dict[str, str | None] | None) -> bool:
    if left:
        return left.get("HEAD") == status.head
    last = _last_move(repo, "HEAD")
    if last.startswith("checkout: "):
        return last.startswith(f"checkout: moving from {short(state.branch) or state.head} to ")
    return not last.startswith(("commit", "merge ", "pull", "cherry-pick", "revert", "am: "))


def _head(draft: GitDraft, state: GitState, status: Status, left: dict[str, str | None] | None) -> GitDraft:
    """Switch back, to the commit itself if its branch cannot be had."""
    repo, branch, name = draft.repo, state.branch, short(state.branch) or state.head[:12]
    assert repo
    if not _was_switched(state, status):
        return draft
    if not _is_as_left(repo, state, status, left):
        warning = f"HEAD stays where it is, because of commits or a switch made since; it was at {name}"
        return draft._replace(warnings=[*draft.warnings, warning])
    planned = {move.name: move.new for move in draft.moves}
    tip = planned.get(branch) or _git.resolve(repo, branch) or "" if branch else state.head
    is_taken = branch in _git.branches_elsewhere(repo, status.branch)
    if tip == state.head and not is_taken:
        return draft._replace(head=branch or state.head)
    why = "another worktree has it checked out" if is_taken else "it has moved since" if tip else "it has been deleted"
    if state.head in ("", planned.get(status.branch or "HEAD", status.head)):
        return draft._replace(warnings=[*draft.warnings, f"HEAD does not go back to {name}: {why}"])
    warning = (
        f"HEAD is detached at {state.head[:12]}, and not on {name}: {why}; `git switch -c NAME` makes a branch there"
    )
    return draft._replace(head=state.head, warnings=[*draft.warnings, warning])


def _may_move(repo: Repo, history: Repo, ref: Ref, now: str, after: str, left: dict[str, str | None] | None) -> bool:
    """A ref goes back only if it is where the command left it, or if no commit would lose it."""
    if now in (after, (left or {}).get(ref.name)) or _git.resolve(repo, f"{now}^{{commit}}") == after:
        return True
    has_both = all(_git.resolve(history, f"{oid}^{{commit}}") for oid in (ref.oid, now))
    if has_both and not _git.lines(history, "rev-list", "-1", now, f"^{ref.oid}"):
        return True
    was_reset = _last_move(repo, ref.name).startswith(("reset:", "branch: Reset"))
    return was_reset and _git.resolve(repo, f"{ref.name}@{{1}}") == ref.oid


def _last_move(repo: Repo, name: str) -> str:
    return "".join(_git.lines(repo, "log", "--walk-reflogs", "-1", "--format=%gs", name, "--", ok=(0, 128)))
