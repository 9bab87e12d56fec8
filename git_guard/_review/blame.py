"""The step that wrote each line of a file."""

from collections.abc import Sequence

from .._store.snapshots import Snapshot
from .._store.versions import Version
from .._timeline import lines
from .contents import Contents, NotText
from .tracks import Change, Track

Author = Snapshot | None  # None for what is older than the timeline


def authors(track: Track, changes: Sequence[Change], contents: Contents) -> list[Author]:
    """After these of the track's changes. A line that comes back keeps its first author."""
    versions = filter(None, (track.first, *(change.version for change in changes)))
    contents.chain.reader.expect(version.oid for version in versions)
    data = _text(track.first, contents)
    found: list[Author] = [None] * len(lines.split(data))
    states: dict[str, tuple[list[Author], bool]] = {}  # the authors at each version, and whether that was undone
    removed: dict[bytes, Author] = {}
    last = track.first
    for change in changes:
        step, version = change.step, change.version
        if version is None:  # if the file is written anew, most of it may be as it was
            continue
        states[last.oid if last else ""] = found, step.by == "guard"
        old, data, last = data, _text(version, contents), version
        old_texts, texts, before, found = lines.split(old), lines.split(data), found, list(found)
        is_older = not step.by or (change.way != "edit" and "HEAD" in step.delta.refs and _is_committed(change))
        author, blocks = None if is_older else step, lines.blocks(old, data)
        for block in reversed(blocks):
            new = [author if change.way == "edit" else removed.get(texts[number], author) for number in block.new]
            found[block.old.start : block.old.stop] = new
        removed |= {old_texts[number]: before[number] for block in blocks for number in block.old}
        if version.oid in states and (change.way != "edit" or not (step.named or states[version.oid][1])):
            found = states[version.oid][0]
    return found


def _is_committed(change: Change) -> bool:
    """After a switch, lines that the timeline has never seen are older than it, unless the step wrote them itself."""
    entry = change.step.delta.indexed.get(change.path, (None, None))[1]
    moves_a_branch = any(name.startswith("refs/heads/") for name in change.step.delta.refs)
    return bool(entry and change.version and entry.stages[0][2] == change.version.oid) and not moves_a_branch


def _text(version: Version | None, contents: Contents) -> bytes:
    try:
        return contents.text(version)
    except NotText:
        return b""
