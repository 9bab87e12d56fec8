"""Which files a session has made, or alone has edited. Losing those is routine, and is saved without a word.

It is a memo beside the timeline, so that a hook need not read the steps.
"""

from collections.abc import Collection, Mapping, Sequence

from .._base import fs, fspaths
from .._base.text import digest
from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline.timeline import Timeline

_MOST, _DIGITS = 1_000, 10


def _read(timeline: Timeline) -> dict[str, str]:
    """By session and path: the content that the session found, which is empty for a new file, and that it left."""
    return fs.read_json(timeline.note_path("own-work"))


def _found(memo: dict[str, str], session: str, path: str, version: Version | None) -> str | None:
    """What the session found there, if `version` is what it left."""
    found, _, left = str(memo.get(digest((session, path)), "")).partition(">")
    return found if version and left and left == version.oid[:_DIGITS] else None


def note(timeline: Timeline, session: str, steps: Sequence[Snapshot]) -> None:
    """`steps` are those of one call, oldest first."""
    steps = [step for step in steps if step.delta.files and not step.overlapped]
    if not steps:
        return
    memo = _read(timeline)
    for step in steps:
        changes = step.delta.covered
        sources = {old.oid: path for path, (old, new) in changes.items() if old and old.size and not new}
        arrivals = {target for _, target in step.moves}
        for path, (old, new) in list(changes.items())[:_MOST]:
            if not (new and new.oid):
                continue
            if old:
                found = _found(memo, session, path, old)
                found = old.oid[:_DIGITS] if found is None else found
            elif new.oid in sources:  # it has only been renamed
                found = _found(memo, session, sources[new.oid], new)
            else:
                is_brought = step.delta.changes_git or not arrivals.isdisjoint((path, *fspaths.parents(path)))
                found = None if is_brought else ""
            key = digest((session, path))
            memo.pop(key, None)
            if found is not None:
                memo[key] = f"{found}>{new.oid[:_DIGITS]}"
    fs.write_json(timeline.note_path("own-work"), dict(list(memo.items())[-_MOST:]))


def lost_in(step: Snapshot, names: Collection[str], timeline: Timeline, session: str) -> set[str]:
    """Those of the files that a step destroyed which the session had made."""
    memo, changes = _read(timeline) if names else {}, step.delta.files
    return {name for name in names if name in changes and _found(memo, session, name, changes[name][0]) == ""}


def has_made(timeline: Timeline, session: str, names: Collection[str]) -> bool:
    """Are these, with all that is below them, the session's own files as it left them?"""
    memo, ledger = _read(timeline) if names else {}, timeline.ledger

    def is_own(name: str) -> bool:
        version = ledger.version(name)
        if version and version.is_folder and not version.hold:
            return all(is_own(f"{name}/{each}") for each in ledger.folder(name + "/"))
        return bool(version and version.hold == "regenerable") or _found(memo, session, name, version) == ""

    return all(map(is_own, names))


def alone_has_edited(timeline: Timeline, session: str, blobs: Mapping[str, str]) -> bool:
    """Is all that differs in these files from their blobs the session's doing?"""
    memo, ledger = _read(timeline) if blobs else {}, timeline.ledger
    return all(_found(memo, session, name, ledger.version(name)) in ("", oid[:_DIGITS]) for name, oid in blobs.items())
