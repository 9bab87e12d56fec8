"""From a manifest to the commits that hold it, and back."""

import os
from collections.abc import Sequence

from .._base.text import count, one_line, printable, some
from .._git import short
from .._workspace.gitstatus import Blob
from . import format1
from .manifest import Entry, GitState, Manifest
from .objects import TREE, Damaged, Reader, missing_from, write_commit, write_tree
from .pack import Pack
from .validity import folded_names
from .versions import Indexed

TRANSACTIONS = "refs/agent-guard/"
CHECKPOINTS = "refs/checkpoints/"
HISTORY = "refs/history/"
SAVED = (TRANSACTIONS, CHECKPOINTS)  # the refs that lead to a manifest
OUR_REFS = (*SAVED, HISTORY)

OURS = ".agent-guard"
MANIFEST = f"{OURS}/manifest.json"
_STASH_TRAILER = "Guard-Layout: stash"
_SUBJECTS = {"recovered": "recovered {} after", "checkpoint": "checkpoint of {} before"}
_MAX_MANIFEST = 1 << 30
_MAX_DEPTH = 200


def has_own_path(entry: Entry) -> bool:
    """Can a tree hold this file at its own path, and still pass `git fsck --strict`?"""
    path = entry.path
    if os.path.isabs(path) or path.count("/") > _MAX_DEPTH:
        return False
    lowered = path.lower()
    if (
        path.isascii()
        and ".git" not in lowered
        and "~" not in path
        and ".mailmap" not in lowered
        and OURS not in lowered
    ):
        return True
    *folders, last = path.split("/")
    if OURS in folded_names((folders or [last])[0]):
        return False
    for name in (*folders, last):
        for folded in folded_names(name):
            if folded in (".git", ".gitmodules") or (folded.startswith(("gi", "ma", "~")) and "~" in folded[:8]):
                return False
            # Git checks that these are plain files, and limits the length of attribute lines.
            plain = name is last and entry.type == "file" and (folded != ".gitattributes" or entry.size < 2048)
            if folded in (".gitattributes", ".gitignore", ".mailmap") and not plain:
                return False
    return True


def ref_of(manifest: Manifest) -> str:
    return (CHECKPOINTS if manifest.kind == "checkpoint" else TRANSACTIONS) + manifest.txid


def place_in_tree(entry: Entry) -> str:
    return entry.path if has_own_path(entry) else f"{OURS}/held/{entry.oid}"


def is_stash_shaped(manifest: Manifest) -> bool:
    return bool(manifest.kind != "checkpoint" and manifest.git and manifest.git.head and manifest.git.indexed)


def _holdings(manifest: Manifest) -> list[str]:
    """What a part holds, in a few words for each kind of thing."""
    git = manifest.git or GitState()
    files = [entry.path for entry in manifest.files if entry.is_stored]
    staged = [entry for entry in git.to_stage.values() if entry and entry.stages]
    things = [files[0] if len(files) == 1 else count(len(files), "file")] if files else []
    if staged and not files:
        things.append(count(len(staged), "index entry", "index entries"))
    if git.worktree:
        things = [f"the worktree {os.path.basename(git.worktree)}", *things]
    if manifest.kind != "checkpoint":
        names = [short(ref.name) for ref in git.refs]
        if names:
            things.append(f"{'tag' if git.refs[0].name.startswith('refs/tags/') else 'branch'} {some(names)}")
        if git.stashes:
            things.append(count(len(git.stashes), "stash", "stashes"))
    folders = sum(entry.type == "dir" for entry in manifest.files)
    return things or ([count(folders, "empty folder")] if folders else [])


def describe(manifests: Sequence[Manifest]) -> str:
    """What the parts hold, taken together."""
    files = tuple(entry for manifest in manifests for entry in manifest.files)
    states = [manifest for manifest in manifests if manifest.git] or manifests[:1]
    wholes = (manifest._replace(files=() if index else files) for index, manifest in enumerate(states))
    return " and ".join(thing for whole in wholes for thing in _holdings(whole)) or "the state"


def _message(manifest: Manifest) -> str:
    what = one_line(" and ".join(_holdings(manifest)) or "the state", 50)
    partly = "partly " if manifest.partial else ""
    subject = _SUBJECTS.get(manifest.kind, "saved {} before").format(what)
    lines = [
        f"git-guard: {partly}{subject} `{one_line(manifest.call.command, 60)}`",
        "",
        *("    " + printable(line) for line in manifest.call.command.split("\n")[:20]),
        "",
        f"To bring it back: git guard restore {manifest.txid}",
        "",
        f"Guard-Transaction: {manifest.txid}",
        f"Guard-Code: {manifest.code}",
        f"Guard-Host: {one_line(manifest.call.host, 40)}",
        f"Guard-Format: {format1.FORMAT}",
    ]
    return "\n".join(lines)


def write(pack: Pack, reader: Reader, manifest: Manifest, more: Sequence[str] = ()) -> str:
    """Write a part's trees and commits, once its blobs are written. Returns the commit for its ref."""
    manifest = manifest._replace(more=len(more))
    git = manifest.git or GitState()
    files = {MANIFEST: Blob(0o100644, pack.add("blob", format1.dumps(manifest)))}
    for entry in manifest.files:
        if entry.is_stored:
            place = place_in_tree(entry)
            files[place] = entry.blob if place == entry.path else Blob(0o100644, entry.oid)
    held = [*git.packs, *(entry.oid for entry in git.operation if entry.is_stored)]
    held += [oid for state in git.with_modules for ref in state.refs for oid in ref.tags]
    held += [oid for state in git.with_modules for _, oid in state.staged_blobs]
    absent = set(missing_from(pack.store, set(held) - pack.known))
    files |= {f"{OURS}/held/{oid}": Blob(0o100644, oid) for oid in held if oid not in absent}

    # A checkpoint's commits are in the user's repository, and the store's history refs keep copies.
    commits = []
    if manifest.kind != "checkpoint" and not git.packs:
        for oid in filter(reader.has, git.tips):
            kind = reader.info(oid)[0]
            if kind == "commit":
                commits.append(oid)
            else:
                files[f"{OURS}/held/{oid}"] = Blob(TREE if kind == "tree" else 0o100644, oid)

    tree, message = write_tree(pack, files), _message(manifest)
    if git.packs or not (is_stash_shaped(manifest) and reader.has(git.head)):
        return write_commit(pack, tree, (*commits, *more), message, manifest.time)
    files_commit = write_commit(pack, tree, (), f"git-guard: files and manifest of {manifest.txid}", manifest.time)
    work, parents = _stash(pack, reader, manifest, git)
    others = (oid for oid in commits if oid != git.head)
    return write_commit(
        pack, work, (*parents, files_commit, *others, *more), f"{message}\n{_STASH_TRAILER}", manifest.time
    )


def _stash(pack: Pack, reader: Reader, manifest: Manifest, git: GitState) -> tuple[str, list[str]]:
    """The tree and the first three parents of a commit that `git stash apply` accepts."""
    head_tree = reader.commit(git.head).tree
    on_disk = {entry.path: entry for entry in manifest.files}

    def tree(changes: dict[str, Blob | None]) -> str:
        return write_tree(pack, changes, (reader, head_tree)) if changes else head_tree

    def commit(of: str, parents: list[str], what: str) -> str:
        return write_commit(pack, of, parents, f"git-guard: {what} of {manifest.txid}", manifest.time)

    index = {path: _ours(entry) for path, entry in git.indexed.items()}
    worked = dict(index)
    for path, entry in git.indexed.items():
        file = on_disk.get(path)
        if entry and file and file.type != "dir" and has_own_path(file):
            worked[path] = None if file.type == "absent" else file.blob
    # Where staged changes stay, the stash is based on them, or applying it would conflict with them.
    staying = tree({path: index[path] for path in git.staying})
    base = git.head if staying == head_tree else commit(staying, [git.head], "remaining index")
    untracked: dict[str, Blob | None] = {
        file.path: file.blob
        for file in manifest.files
        if file.is_stored and file.fate == "deleted" and not file.tracked and has_own_path(file)
    }
    parents = [base, commit(tree(index), [base], "index"), commit(write_tree(pack, untracked), [], "untracked files")]
    return tree(worked), parents


def _ours(entry: Indexed | None) -> Blob | None:
    """The entry's blob; in a conflict, our side's."""
    stages = entry.stages if entry else ()
    return next((Blob(mode, oid) for stage, mode, oid in stages if stage in (0, 2)), None)


def read(reader: Reader, oid: str) -> tuple[Manifest, str, list[str]]:
    """A part's manifest, its files commit, and the commits of further parts."""
    commit = reader.commit(oid)
    stash_shaped = commit.message.rstrip("\n").endswith("\n" + _STASH_TRAILER) and len(commit.parents) > 3
    files_commit = commit.parents[3] if stash_shaped else oid
    name = f"{files_commit}:{MANIFEST}"
    if not reader.has(name) or reader.info(name)[1] > _MAX_MANIFEST:
        raise Damaged("its manifest is missing")
    manifest = format1.loads(reader.read(name))
    return manifest, files_commit, commit.parents[-manifest.more :] if manifest.more else []


def manifests(reader: Reader, oid: str) -> list[Manifest]:
    """Those of a part and of all further parts."""
    commits, found = [oid], []
    for commit in commits:  # grows as it goes
        manifest, _, more = read(reader, commit)
        found.append(manifest)
        commits += [each for each in more if each not in commits]
    return found
