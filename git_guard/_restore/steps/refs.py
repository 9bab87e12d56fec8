"""Where an undo or a rewind puts HEAD, the branches and the tags. It changes nothing."""

from collections.abc import Sequence

from ... import _git
from ..._base import fspaths
from ..._base.text import count, some
from ..._git import short
from ..._store import chain as chains
from ..._store.objects import missing_from
from ..._store.snapshots import Snapshot, composed
from .draft import Draft


def undo(draft: Draft, step: Snapshot) -> None:
    """A ref that has moved since is a clash. If that is overridden, its newer commits get a branch of their own."""
    refs = step.delta.refs
    if all(draft.ref(name) == old for name, (old, _) in refs.items()):
        return
    head, repo = draft.ref("HEAD") or "", draft.timeline.workspace.repo
    rebased = _git.being_rebased(repo.git_dir) if repo and not (step.delta.operation or draft.operation) else None
    # The step's files and index entries belong with the commit that it left checked out.
    if "HEAD" in refs or (step.branch in refs and (step.delta.files or step.delta.indexed)):
        is_made_again = not (step.branch or step.head or draft.head)  # and has nothing checked out
        if head != (step.branch or step.head) and not is_made_again:
            draft.clash("ref", "HEAD")
            _rescue(draft, "HEAD", "" if head.startswith("refs/") else head, step)
        elif head not in refs and draft.head != step.head:
            draft.clash("ref", head)
    for name, (old, new) in refs.items():
        if name == "HEAD" or (now := draft.ref(name)) == old:
            continue
        checked_out_since = name == head and "HEAD" not in refs and name != step.branch
        if now != new or checked_out_since or name in (*draft.elsewhere, rebased):
            draft.clash("ref", name)
        if name in draft.elsewhere:
            draft.warnings.append(f"{short(name)} stays where it is, because another worktree has it checked out")
        elif name == rebased:
            draft.warnings.append(f"{short(name)} stays where it is, because it is being rebased")
        elif checked_out_since and old is None:
            draft.warnings.append(f"{short(name)} stays, because it is checked out")
        else:
            _rescue(draft, name, now if now and now != new else "", step)
            draft.refs[name] = old
    for name in _drop_those_without_a_place(draft):
        draft.clash("ref", name)
    if "HEAD" in refs:
        was = chains.read(draft.timeline.chain.reader, step.parent)
        if was.branch and was.branch not in draft.elsewhere and (draft.ref(was.branch) or "") != was.head:
            draft.clash("ref", was.branch)
        _return_head(draft, was)


def _rescue(draft: Draft, name: str, oid: str, step: Snapshot) -> None:
    if oid and (name == "HEAD" or name.startswith("refs/")):
        kind = "refs/tags/" if name.startswith("refs/tags/") else "refs/heads/"
        rescue = f"{short(name).replace('/', '-')}-before-{step.id}"
        while draft.ref(kind + rescue) not in (None, oid):
            rescue += "-again"
        draft.refs[kind + rescue] = oid
        draft.warnings.append(f"what {short(name)} had gained since is kept as {rescue}")


def rewind(draft: Draft, target: Snapshot, since: Sequence[Snapshot]) -> None:
    """`since` is oldest first. The target's own branch goes back whoever moved it, and others as far as steps did."""
    left = []
    for name, (old, _) in composed(each.delta.refs for each in since).items():
        if name == "HEAD" or draft.ref(name) == old:
            continue
        moves = [(each.moved_by_us(name), *each.delta.refs[name]) for each in since if name in each.delta.refs]
        # A move that no step has was made in another worktree.
        found_at = [*(before for _, before, _ in moves[1:]), draft.ref(name)]
        is_ours = [after for _, _, after in moves] == found_at and name not in draft.elsewhere
        by_us = [number for number, (ours, _, _) in enumerate(moves) if ours]
        if is_ours and (name == target.branch or not name.startswith("refs/")):
            draft.refs[name] = old
        elif is_ours and by_us and by_us[0] + len(by_us) == len(moves):
            draft.refs[name] = moves[by_us[0]][1]
        if draft.ref(name) != old:
            left.append(short(name))
    _drop_those_without_a_place(draft)
    _return_head(draft, target)
    if left:
        draft.warnings.append(f"not moved back, because outside work or another worktree moved it: {some(left, 20)}")


def _drop_those_without_a_place(draft: Draft) -> list[str]:
    """Git cannot have both `a` and `a/b`. Returns the refs that are in the way."""
    made = [name for name, new in draft.refs.items() if new and name not in draft.refs_now]
    staying = {name for name in draft.refs_now if draft.ref(name)} if made else set()
    below = {folder: name for name in staying for folder in fspaths.parents(name)}
    obstacles = []
    for name in made:
        if obstacle := below.get(name) or next((each for each in fspaths.parents(name) if each in staying), None):
            oid = draft.refs.pop(name) or ""
            draft.warnings.append(f"{short(name)} was at {oid[:12]}, and {short(obstacle)} is now in its way")
            obstacles.append(obstacle)
    return obstacles


def _return_head(draft: Draft, was: Snapshot) -> None:
    """Put HEAD where a snapshot has it, or detach it at that commit if its branch cannot be had."""
    elsewhere = was.branch in draft.elsewhere and was.branch != draft.refs_now.get("HEAD")
    if was.branch and was.head and (elsewhere or draft.ref(was.branch) != was.head):
        why = "another worktree has it checked out" if elsewhere else "it has moved since"
        draft.warnings.append(f"HEAD is detached at {was.head[:12]}, and not on {short(was.branch)}: {why}")
        draft.refs["HEAD"] = was.head
    elif was.branch or was.head:
        draft.refs["HEAD"] = was.branch or was.head


def tell_of_pushed_commits(draft: Draft) -> None:
    repo = draft.timeline.workspace.repo
    branches = ((name, new, draft.refs_now.get(name)) for name, new in draft.refs.items())
    moves = [(name, new, now) for name, new, now in branches if new and now and name.startswith("refs/heads/")]
    if repo is None or not moves or not (pushed := [f"^{oid}" for oid in _git.refs(repo, "refs/remotes").values()]):
        return
    for name, new, now in moves:
        store = draft.timeline.chain.store if missing_from(repo, [new]) else repo
        query = ("rev-list", "--count", "--ignore-missing", "--stdin")
        lost, unpushed = (int(_git.lines(store, *query, stdin=[now, f"^{new}", *more])[0]) for more in ([], pushed))
        if lost > unpushed:
            behind = count(lost - unpushed, "commit")
            draft.warnings.append(f"{short(name)} falls {behind} behind what was pushed; the remote stays as it is")
