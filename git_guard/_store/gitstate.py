"""Capturing the git state that a discard would throw away."""

import os
import stat
from collections.abc import Callable, Mapping

from .. import _git
from .._base import fspaths
from .._workspace import gitstatus
from .._workspace.gitstatus import GITLINK, Blob
from . import capture
from .loss import OPERATION_FILES, Discard, operation_refs
from .manifest import Entry, GitState, Ref, Stash
from .objects import Reader
from .pack import object_id
from .versions import Indexed, Version

Keep = Callable[[bytes], str]  # stores a blob, and returns its id


def indexed_as(stages: Mapping[int, Blob]) -> Indexed | None:
    return Indexed(tuple((stage, *blob) for stage, blob in sorted(stages.items()))) if stages else None


def committed_entries(blobs: Mapping[str, Blob]) -> list[Entry]:
    files = ((name, blob) for name, blob in blobs.items() if blob.mode != GITLINK)
    return [Entry(name, Version(blob.mode, blob.oid, hold="committed"), tracked=True) for name, blob in files]


def ref_with_tags(name: str, oid: str, after: str, reader: Reader, keep: Keep) -> tuple[Ref, str]:
    """A ref's record, and the object that it names once its tag objects are peeled off."""
    tags, target = [], oid
    while reader.has(target) and reader.info(target)[0] == "tag":
        text = reader.read(target)
        tags.append(keep(text))
        target = text.split(None, 2)[1].decode()
    return Ref(name, oid, after, tuple(tags)), target


def capture_state(discard: Discard, reader: Reader) -> tuple[GitState, dict[str, bytes]]:
    """The state, and by their ids the blobs that it names and git lacks: tags, and the files of a merge or rebase."""
    repo, texts = discard.repo, dict[str, bytes]()

    def keep(text: bytes) -> str:
        oid = object_id(repo.object_format, "blob", text)
        texts[oid] = text
        return oid

    head = _git.resolve(repo, "HEAD^{commit}") or ""
    keeps, refs = list(discard.keeps), []
    tips = _git.refs(repo, *gitstatus.few([name for name in discard.refs if name != "HEAD"])) if discard.refs else {}
    for name, after in discard.refs.items():
        if oid := head if name == "HEAD" else tips.get(name):
            ref, target = ref_with_tags(name, oid, after or "", reader, keep)
            refs.append(ref)
            if ref.tags:
                keeps.append(target)

    listed = _git.stashes(repo) if discard.stashes else []
    stashes = (Stash(oid, message, n) for n, (oid, message) in enumerate(listed) if oid in discard.stashes)
    operation = _operation(repo.git_dir, keep) if discard.ends_operation else []
    for entry in operation:
        keeps += capture.commits_named_by(entry._replace(path=os.path.join(repo.git_dir, entry.path)), len(head))
    as_refs = operation_refs(repo) if discard.ends_operation else {}
    operation += [operation_entry(name, oid, keep) for name, oid in as_refs.items()]
    keeps += as_refs.values()
    indexed = _index(discard)
    state = GitState(
        head,
        _git.head_ref(repo) or "",
        discard.switches,
        discard.checks_out,
        indexed=indexed,
        staying=frozenset(indexed.keys() - set(discard.staged)),
        refs=tuple(refs),
        stashes=tuple(stashes),
        operation=tuple(operation),
        keeps=tuple(dict.fromkeys(keeps)),
    )
    return state, texts


def operation_entry(name: str, oid: str, keep: Keep) -> Entry:
    """One of `OPERATION_REFS`, as the file that it is in other repositories."""
    return Entry(name, Version(stat.S_IFREG | 0o644, keep(f"{oid}\n".encode()), len(oid) + 1))


def _index(discard: Discard) -> dict[str, Indexed | None]:
    paths = list(dict.fromkeys((*discard.files, *discard.staged)))
    entries, staged = gitstatus.index_entries(discard.repo, paths), set(discard.staged)
    empty = object_id(discard.repo.object_format, "blob", b"")
    intended: list[str] = []
    if any(blob.oid == empty for path in paths for blob in entries.get(path, {}).values()):
        intended = [path for path, change in gitstatus.read(discard.repo).changes.items() if change.intended]
    indexed = {path: indexed_as(entries.get(path, {})) for path in paths if path in entries or path in staged}
    return indexed | {path: Indexed((), "intent-to-add") for path in intended if path in indexed}


def _operation(git_dir: str, keep: Keep) -> list[Entry]:
    found = (capture.describe(*item) for name in OPERATION_FILES for item in capture.walk(os.path.join(git_dir, name)))
    entries = []
    for entry in filter(None, found):
        if entry.is_stored:
            text = capture.content(entry)
            entry = entry.with_content(keep(text), len(text))
        entries.append(entry._replace(path=fspaths.relative(entry.path, git_dir)))
    return entries
