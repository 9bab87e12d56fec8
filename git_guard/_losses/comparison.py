"""Comparing the state before a call with the present, to find work that was destroyed and not just moved on."""

import os
from collections.abc import Callable, Collection, Container, Mapping
from functools import cache
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from .. import _git
from .._base import fspaths
from .._git import Repo
from .._store import capture, databases
from .._store.gitstate import committed_entries, indexed_as
from .._store.manifest import Entry, GitState, Manifest, Module
from .._store.versions import NEW_FOLDER, Indexed
from .._timeline import gitlook, nested
from .._timeline.ledger import GitLook
from .._timeline.past import entry_of
from .._workspace import gitstatus
from .._workspace.gitstatus import Blob
from . import lostrefs
from .edits import SAMPLE, has_shrunk, lines_of, mostly_kept, shares_a_line
from .present import Aftermath, Present, text_of

_MAX_RENAME_CANDIDATES = 50
_MIN_RENAMED = 200  # bytes; below that, likeness means nothing


class Destroyed(NamedTuple):
    files: list[Entry]
    git: GitState
    inner: Mapping[Repo, GitState] = MappingProxyType({})  # in submodules and nested repositories


def without_repository(call: Aftermath) -> Destroyed:
    """With `.git` gone, so is everything that was in it."""
    old, root, held = call.old, call.timeline.workspace.root, call.timeline.chain.reader
    files = [entry for entry in old.files if entry.type == "absent"]
    for entry in (entry for entry in old.files if entry.is_stored and held.has(entry.oid)):
        now = capture.current(fspaths.absolute(entry.path, root), held.store.object_format)
        if now is None or (now.oid != entry.oid and not mostly_kept(held.start(entry.oid, SAMPLE), text_of(now))):
            files.append(entry._replace(fate="overwritten" if now else "deleted"))
    was = gitlook.as_state(call.before)
    git = (old.git or GitState())._replace(rebuilds=True, config=was.config, info=was.info, modules=was.modules)
    return Destroyed([*files, *_nested_git_folders(files)], _with_operation(git, call.before))


def _with_operation(git: GitState, before: GitLook) -> GitState:
    files = tuple(entry_of(path, version) for path, version in gitlook.operation(before).items())
    return git._replace(operation=files, keeps=before.operation_commits)


def destroyed(present: Present, moves: Mapping[str, str], spared: Callable[[Collection[str]], set[str]]) -> Destroyed:
    """`moves` are those that the command line shows, which may lead out of the workspace."""
    was, aborted = present.was, _was_aborted(present)
    changed = [e for name, e in present.stored.items() if (now := present.file(name)) is None or now.oid != e.oid]
    names = [*(entry.path for entry in changed), *was.indexed]
    committed = present.committed(names)
    lost = _lost_files([entry for entry in changed if not _was_moved(entry, present, moves)], committed, present)
    for name in spared(lost):
        del lost[name]
    if aborted:
        returned = (entry for entry in present.old.files if entry.type == "absent" and present.file(entry.path))
        lost |= {entry.path: entry for entry in (*changed, *returned) if entry.tracked or not entry.is_stored}
        lost |= {entry.path: entry for entry in _under_autostash(present)}
    index, entries = gitstatus.index_entries(present.repo, names), dict[str, Indexed | None]()
    for name, indexed in was.indexed.items():
        stages = index.get(name, {})
        if indexed and indexed.is_intended:
            differs = not stages
        else:
            differs = indexed_as(stages) != (indexed and Indexed(indexed.stages))
        if differs and (aborted or name in lost or _is_unstaged(name, indexed, committed.get(name), stages, present)):
            entries[name] = indexed
    staying = frozenset((lost.keys() & committed.keys()) - entries.keys())  # `git stash apply` knows them for tracked
    entries |= {name: indexed_as({0: committed[name]}) for name in sorted(staying)}
    git = _lost_refs(present)._replace(indexed=entries, staying=staying, modules=_lost_modules(present))
    git = git._replace(info=_worktree_links(present))
    if aborted:
        switches = (was.branch or was.head) != (present.branch or present.head)
        git = _with_operation(git, present.before)._replace(switches=switches, checks_out=True)
    changed_inside = (
        prefix for prefix, _, now in nested.changed(present.before, present.now) if prefix in present.inner
    )
    inner = {its.repo: _with_rewound(_lost_refs(its), its) for its in map(present.within, changed_inside)}
    files = [e._replace(fate="overwritten" if present.file(name) else "deleted") for name, e in lost.items()]
    return Destroyed(files, git, {repo: state for repo, state in inner.items() if state.refs or state.stashes})


def _was_aborted(present: Present) -> bool:
    """A merge or rebase that is finished leaves new commits, and one that is quit leaves the files as they are."""
    before, now = present.before, present.now
    if not before.operation or now.operation or (before.head, before.listing) == (now.head, now.listing):
        return False
    if now.branch and not before.branch:  # a rebase returns to its branch, and moves that unless it is aborted
        return before.refs.get(now.branch) == now.head
    return not _git.lines(present.repo, "rev-list", "-1", now.head, f"^{before.head}") if now.head else False


def _under_autostash(present: Present) -> list[Entry]:
    """The clean files onto which an abort has applied its autostash, which would keep git from going on."""
    has_one = any(name.lower().endswith("autostash") for name in (*present.before.operation, *present.before.refs))
    changes = present.changes.items() if has_one else ()
    clean = ((name, old) for name, (old, _) in changes if old and old.oid and name not in present.stored)
    return [entry_of(name, old, tracked=True) for name, old in clean if name in present.uncommitted]


def _worktree_links(present: Present) -> tuple[tuple[str, str], ...]:
    """What git knew of the worktrees in this one that have been removed."""
    gone = {fspaths.absolute(path, present.root) for path, (_, new) in present.changes.items() if new is None}
    admin = tuple(name.removesuffix("gitdir") for name, text in present.before.info if text.strip() in gone)
    return tuple((name, text) for name, text in present.before.info if name.startswith(admin))


def _lost_refs(present: Present) -> GitState:
    refs, stashes = tuple(lostrefs.lost_refs(present)), tuple(lostrefs.lost_stashes(present))
    return GitState(present.was.head, present.was.branch, refs=refs, stashes=stashes)


def _with_rewound(git: GitState, present: Present) -> GitState:
    if present.prefix and not (git.refs or git.stashes):
        return git
    refs = {ref.name: ref for ref in (*lostrefs.rewound_refs(present), *git.refs)}
    checks_out = git.branch == present.branch and (git.branch or "HEAD") in refs
    return git._replace(refs=tuple(refs.values()), checks_out=git.checks_out or checks_out)


def _lost_modules(present: Present) -> tuple[Module, ...]:
    gone = {prefix[:-1] for prefix, _, now in nested.changed(present.before, present.now) if now is None}
    modules = gitlook.as_state(present.before).modules if gone else ()
    return tuple(
        m for m in modules if m.path in gone and not os.path.isdir(os.path.join(present.repo.git_dir, m.place))
    )


def _lost_files(changed: list[Entry], committed: Mapping[str, Blob], present: Present) -> dict[str, Entry]:
    """Each is judged by the repository that it is in."""
    staged, lost = present.was.indexed, {}
    shares: dict[str, list[Entry]] = {}
    for entry in changed:
        shares.setdefault("" if "/.git/" in entry.path else nested.owner(present.inner, entry.path), []).append(entry)
    for prefix, share in shares.items():
        its = present.within(prefix)
        blobs = its.committed(entry.path for entry in share) if prefix else committed
        for entry in share:
            tracked = entry._replace(tracked=entry.tracked or entry.path in blobs)
            if _is_lost(tracked, blobs.get(entry.path), staged.get(entry.path), its):
                lost[entry.path] = entry
    for name in _renamed_and_edited([entry for name, entry in lost.items() if not present.file(name)], present):
        del lost[name]
    return {name: entry for name, entry in lost.items() if not _is_databases_own_doing(name, lost, present)}


def _is_databases_own_doing(name: str, lost: Container[str], present: Present) -> bool:
    """SQLite makes, empties and removes its side files. Only a log that went without being applied is a loss."""
    main = databases.main_of(name)
    if main == name or main in lost or not databases.is_on_disk(fspaths.absolute(main, present.root)):
        return False
    return (
        not (name.endswith("-wal") and present.stored[name].size) or main in present.changes or bool(present.file(name))
    )


def with_companions(lost: Destroyed, present: Present) -> Destroyed:
    """Add what went too, although git still has it: an undo should not leave it missing."""
    held = {entry.path for entry in present.old.files}
    gone = {
        name: old for name, (old, new) in present.changes.items() if old and old.oid and not new and name not in held
    }
    heads = {name: present.uncommitted[name].head for name in gone.keys() & present.uncommitted.keys()}
    committed = {name: blob for name, blob in heads.items() if blob and present.head == present.was.head}
    emptied = tuple(entry.path[:-4] for entry in lost.files if entry.path.endswith("/.git"))
    lent = [entry_of(name, old)._replace(fate="deleted") for name, old in gone.items() if name.startswith(emptied)]
    folders = [] if present.repo.root else _folders_gone(lost.files, present)
    named = {entry.path for entry in folders}
    git_folders = [entry for entry in _nested_git_folders(lost.files) if entry.path not in named]
    files = [*folders, *lost.files, *committed_entries(committed), *lent, *git_folders]
    return lost._replace(files=files, git=_with_rewound(lost.git, present))


def _folders_gone(files: list[Entry], present: Present) -> list[Entry]:
    """In a plain folder, those that held lost files come back with their modes."""
    above = sorted(fspaths.all_parents(entry.path for entry in files) & present.changes.keys())
    pairs = ((name, *present.changes[name]) for name in above)
    return [entry_of(name, old)._replace(fate="deleted") for name, old, new in pairs if old and not new]


def with_side_files(files: list[Entry], old: Manifest) -> list[Entry]:
    """A database is saved whole, whichever of its files were lost."""
    stored, have = {entry.path: entry for entry in old.files if entry.type == "file"}, {entry.path for entry in files}
    mains = databases.possible((entry.path, entry.size) for entry in files if entry.type == "file")
    names = (name for main in mains if main in stored for name in databases.family(main))
    return [*files, *(stored[name] for name in names if name in stored and name not in have)]


def _nested_git_folders(files: list[Entry]) -> list[Entry]:
    """A manifest of uncommitted files has no empty folders, but a repository is none without these two."""
    heads = (entry for entry in files if entry.path.endswith("/.git/HEAD"))
    return [Entry(head.path[:-4] + name, NEW_FOLDER) for head in heads for name in ("objects", "refs")]


def _was_moved(entry: Entry, present: Present, moves: Mapping[str, str]) -> bool:
    if not moves or present.file(entry.path):
        return False
    path = fspaths.absolute(entry.path, present.root)
    places = (place for place in (path, *fspaths.parents(path)) if place in moves)
    return any(os.path.lexists(moves[place] + path[len(place) :]) for place in places)


def _is_lost(entry: Entry, committed: Blob | None, staged: Indexed | None, present: Present) -> bool:
    name, now = entry.path, present.file(entry.path)
    if "/.git/" in name:  # a nested repository's own files come and go
        return not present.is_repository(name.partition("/.git/")[0])
    if entry.oid == (committed and committed.oid) or entry.oid in present.in_git or entry.oid in present.arrivals:
        return False

    old, stages = present.blob(entry.oid), staged.stages if staged else ()
    base = present.blob(committed.oid) if committed else b""
    if committed and len(old) == entry.size and old.replace(b"\r\n", b"\n") == base:
        return False
    earlier = {committed and committed.oid, *(oid for _, _, oid in stages)}
    if now:
        # An edit may rewrite the uncommitted lines too. But if the file is clean now, they were reverted.
        reverted = now.oid in earlier or (entry.tracked and name not in present.uncommitted)
        in_conflict = any(stage for stage, _, _ in stages)
        if (in_conflict or not reverted) and not has_shrunk(entry.size, now.size) and _is_edit(old, now, present):
            return False
    # It may have been edited, or had its line ends converted, on the way into a new commit or stash.
    return not any(mostly_kept(old, present.blob(oid), base) for oid in present.new_versions(name, earlier))


def _is_edit(old: bytes, now: Entry, present: Present) -> bool:
    """Another file copied over this one is no edit, however alike their wording."""
    new = text_of(now)
    is_copy = now.oid not in present.unseen or (
        now.oid and now.oid not in present.in_git and present.reader.has(now.oid)
    )
    return mostly_kept(old, new) and (shares_a_line(old, new) or not is_copy)


def _renamed_and_edited(deleted: list[Entry], present: Present) -> set[str]:
    """A new file stands for a deleted one of its own name, or for the only one that it is like."""

    def stem(name: str) -> str:
        return name.rpartition("/")[2].partition(".")[0]

    newcomers = (
        {name: file for name, file in present.arrivals.values() if name not in present.stored} if deleted else {}
    )
    by_stem: dict[str, list[str]] = {}
    for name in newcomers:
        by_stem.setdefault(stem(name), []).append(name)
    lines_in, alike = cache(lambda name: lines_of(text_of(newcomers[name]))), dict[str, list[str]]()
    for entry in deleted if newcomers else ():
        if entry.size >= _MIN_RENAMED and "/.git/" not in entry.path:
            names = dict.fromkeys(by_stem.get(stem(entry.path), ())) or newcomers
            similar = (name for name in names if entry.size <= 2 * newcomers[name].size <= 4 * entry.size)
            old = lines_of(present.blob(entry.oid))
            for name in islice(similar, _MAX_RENAME_CANDIDATES):
                if 2 * sum(map(len, old & lines_in(name))) >= sum(map(len, old)):
                    alike.setdefault(name, []).append(entry.path)
    namesakes = ([old for old in olds if stem(old) == stem(new)] or olds for new, olds in alike.items())
    return {olds[0] for olds in namesakes if len(olds) == 1}


def _is_unstaged(
    name: str, entry: Indexed | None, committed: Blob | None, stages: dict[int, Blob], present: Present
) -> bool:
    """Did the index entry go back to HEAD's, taking the only copy of something with it?"""
    if stages.get(0) not in (committed, None) or entry is None or entry.is_intended or len(entry.stages) != 1:
        return False
    oid, now, file = entry.stages[0][2], present.file(name), present.stored.get(name)
    # The file is not lost, so neither is what it was staged as, or a draft of what was then committed.
    if file and (file.oid == oid or present.new_versions(name, {oid})):
        return False
    return not ((now and now.oid == oid) or oid in present.in_git or oid in present.arrivals)
