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
    states = {track.first.oid if track.first else "": found}
    removed: dict[bytes, Author] = {}
    for change in changes:
        old, data = data, _text(change.version, contents)
        old_texts, texts, before = lines.split(old), lines.split(data), found
        author, found = change.step if change.step.by else None, list(found)
        brings_back = change.way != "edit" or change.step.delta.changes_git
        blocks = lines.blocks(old, data)
        for block in reversed(blocks):
            new = [removed.get(texts[number], author) if brings_back else author for number in block.new]
            found[block.old.start : block.old.stop] = new
        removed |= {old_texts[number]: before[number] for block in blocks for number in block.old}
        found = states.setdefault(change.version.oid if change.version else "", found)
    return found


def _text(version: Version | None, contents: Contents) -> bytes:
    try:
        return contents.text(version)
    except NotText:
        return b""
