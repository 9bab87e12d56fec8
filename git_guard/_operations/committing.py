"""Committing only some steps' changes, on HEAD: `commit`. No file of the workspace is written."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import _git
from .._base import fs
from .._base.errors import GuardError
from .._base.request import Request
from .._base.text import one_line, printable, some
from .._git import Repo
from .._reach.choosing import Selection
from .._restore.apply.checks import sandbox_hint
from .._store import auditlog, locks
from .._store.snapshots import Snapshot
from .._workspace import gitstatus
from .._workspace.gitstatus import Blob
from . import finding, operation
from .gathering import Files, Prepared, hashed, prepare

# It is given git's arguments and what to add to its environment, and returns git's exit status.
Launch = Callable[[list[str], Mapping[str, str]], int]


class Committed(NamedTuple):
    prepared: Prepared
    commit: str | None  # None after a dry run
    message: str


@operation
def commit(request: Request, selection: Selection, message: str | None, dry_run: bool, launch: Launch) -> Committed:
    """With no `message`, the editor is opened on a draft. No lock is held while git runs."""
    prepared = prepare(request, finding.workspace(request), selection)
    text = _draft(prepared.steps) if message is None else message
    if dry_run:
        return Committed(prepared, None, text)
    repo = prepared.repo
    if not os.access(repo.git_dir, os.W_OK):
        hint = sandbox_hint(auditlog.origin_of(request))
        raise GuardError(f"nothing was committed, because {repo.git_dir} is not writable", hint)
    with locks.scratch(repo) as folder, prepared.contents.chain:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        with suppress(FileNotFoundError):  # a copy knows which files are unchanged
            shutil.copy2(os.path.join(repo.git_dir, "index"), env["GIT_INDEX_FILE"])
        start = ("--reset", prepared.head) if prepared.head else ("--empty",)
        _git.git(
            repo, "-c", "core.splitIndex=false", "read-tree", "--no-recurse-submodules", *start, env=env, locks=True
        )
        blobs = dict(_blobs(prepared, prepared.files))
        _stage(repo, blobs.items(), env)
        fs.write_whole(draft := os.path.join(folder, "message"), os.fsencode(text))
        if (_git.resolve(repo, "HEAD") or "") != prepared.head:
            raise GuardError("nothing was committed, because HEAD has just moved", "run this again")
        editing = ["--edit", "--cleanup=scissors"] if message is None else []
        if launch(["-C", repo.root, "commit", "--file", draft, *editing], env):
            raise GuardError("nothing was committed, because `git commit` failed")
        made = _git.resolve(repo, "HEAD") or ""
        _update_index(prepared, blobs, made)
    return Committed(prepared, made, _git.git(repo, "log", "-1", "--format=%B", made).decode(errors="replace").strip())


def _draft(chosen: Sequence[Snapshot]) -> str:
    """The first prompt gives the subject. Steps with no prompt are named by what they did."""
    texts = dict.fromkeys(step.caller.prompt or step.caller.description or step.caller.command for step in chosen)
    paragraphs = [printable(text, keep="\n\t") for text in texts if text] or ["Commit an agent's work"]
    subject = one_line(paragraphs[0].partition("\n")[0], 72)
    return "\n\n".join((subject, *(paragraphs[1:] if subject == paragraphs[0] else paragraphs))) + "\n"


def _blobs(prepared: Prepared, files: Files) -> Iterator[tuple[str, Blob | None]]:
    """Each goes through git's filters. Those that have none are written all at once."""
    repo, contents = prepared.repo, prepared.contents
    names = [path for path, version in files.items() if version and not version.is_link]
    answers = _git.records(repo, "check-attr", "-z", "--stdin", "--all", stdin=names)
    converts = any(_git.lines(repo, "config", "--get", "core.autocrlf", ok=(0, 1)))
    filtered = set(names if converts else answers[::3])
    trusts_modes = _git.lines(repo, "config", "--bool", "core.fileMode", ok=(0, 1)) != ["false"]
    with fs.scratch_folder() as folder:
        plain: dict[str, str] = {}
        for path, version in files.items():
            if version and path not in filtered:
                fs.write_whole(plain.setdefault(path, os.path.join(folder, str(len(plain)))), contents.data(version))
        written = _git.lines(repo, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=plain.values())
    oids = dict(zip(plain, written, strict=True))
    for path, version in files.items():
        if version is None:
            yield path, None
            continue
        mode = version.git_mode
        if not (trusts_modes or version.is_link):
            mode = prepared.before[path].mode if path in prepared.before else 0o100644
        yield path, Blob(mode, oids.get(path) or hashed(repo, path, contents.data(version), "-w"))


def _stage(repo: Repo, blobs: Iterable[tuple[str, Blob | None]], env: Mapping[str, str] | None = None) -> None:
    ordered = sorted(blobs, key=lambda pair: pair[1] is not None)
    records = (f"{blob.mode:o} {blob.oid}\t{p}" if blob else f"0 {repo.no_object}\t{p}" for p, blob in ordered)
    _git.git(repo, "update-index", "-z", "--index-info", stdin=_git.terminated(records), env=env, locks=True)


def _update_index(prepared: Prepared, blobs: Mapping[str, Blob | None], made: str) -> None:
    """What was staged stays staged, and the commit does not show as staged backwards. A hook may have added to it."""
    repo = prepared.repo
    if prepared.head:
        changed = gitstatus.differing(repo, prepared.head, made)
    else:
        changed = dict(gitstatus.tree_entries(repo, made, list(prepared.files)))
    before = gitstatus.tree_entries(repo, prepared.head, list(changed)) if prepared.head else {}
    index = gitstatus.index_entries(repo, list(changed))
    merged = {path: new for path, new in prepared.staged.items() if path in changed}
    untouched = {p: new for p, new in changed.items() if p not in merged and index.get(p, {}).get(0) == before.get(p)}
    if altered := [path for path, blob in changed.items() if blobs.get(path, False) != blob]:
        prepared.warnings.append(f"a hook has changed what was committed of {some(altered)}; `git show` shows it")
    try:
        _stage(repo, [*untouched.items(), *_blobs(prepared, merged)])
        _git.git(repo, "update-index", "-q", "--refresh", ok=(0, 1), locks=True)
    except GuardError as error:
        prepared.warnings.append(f"the commit is made, but the index is as before ({error}); `git reset` mends that")
