"""Hunks as the text of patches, with whatever secrets they have."""

import os
from collections.abc import Sequence

from .._base.errors import Damaged
from .._timeline import lines
from .._timeline.diffing import FilePatch
from .contents import Contents
from .hunks import File, Hunk


def patch(file: File, hunks: Sequence[Hunk], contents: Contents, context: int = lines.CONTEXT) -> FilePatch:
    """For one hunk, or for several of the kind `lines`. As `git apply` takes it, unless the file is binary."""
    kind, new_mode = hunks[0].kind, file.new.git_mode if file.new else 0
    source = file.source if kind in ("renamed", "deleted") else file.path
    path = file.source if kind == "deleted" else file.path
    a, b = _quoted("a/" + source), _quoted("b/" + path)
    header = [b"diff --git %s %s\n" % (a, b)]
    if kind == "renamed":
        header.append(b"rename from %s\nrename to %s\n" % (_quoted(source), _quoted(path)))
    elif kind == "mode" and file.old and file.new:
        header.append(b"old mode %o\nnew mode %o\n" % (file.old.mode, file.new.mode))
    elif kind == "added":
        header.append(b"new file mode %o\n" % new_mode)
    elif kind == "deleted" and file.old:
        header.append(b"deleted file mode %o\n" % file.old.git_mode)
    if kind in ("renamed", "mode") or not any(hunk.blocks for hunk in hunks):
        return FilePatch(path, file.source, b"".join(header))

    a, b = a if file.old else b"/dev/null", b if file.new else b"/dev/null"
    if (texts := _texts(file, contents)) is None:
        return FilePatch(path, file.source, b"".join((*header, b"Binary files %s and %s differ\n" % (a, b))))
    old, new = map(lines.split, texts)
    if file.is_text:
        body = [lines.hunk(old, new, list(hunk.blocks), _room(file, hunk, context)) for hunk in hunks]
    else:
        body = [lines.hunk(old, new, group) for group in lines.grouped(lines.blocks(*texts))]
    header.append(b"--- %s\n+++ %s\n" % tuple(name + b"\t" if b" " in name else name for name in (a, b)))
    return FilePatch(path, file.source, b"".join((*header, *body)), *texts)


def _room(file: File, hunk: Hunk, wanted: int) -> tuple[int, int]:
    """More context than usual ends where the next change begins."""
    if wanted <= lines.CONTEXT:
        return wanted, wanted
    start, stop = next(iter(hunk.blocks)).new.start, list(hunk.blocks)[-1].new.stop
    others = [block.new for each in file.hunks if each is not hunk for block in each.blocks]
    before = min((start - span.stop for span in others if span.stop <= start), default=wanted)
    after = min((span.start - stop for span in others if span.start >= stop), default=wanted)
    return min(before, wanted), min(after, wanted)


def _quoted(path: str) -> bytes:
    return lines.quoted(os.fsencode(path))


def _texts(file: File, contents: Contents) -> tuple[bytes, bytes] | None:
    """A symlink's target can be shown too."""
    if any(side and side.size > lines.MAX_TEXT for side in (file.old, file.new)):
        return None
    contents.made |= file.made
    try:
        old, new = contents.data(file.old), contents.data(file.new)
    except Damaged:
        return None
    return (old, new) if lines.is_text(old) and lines.is_text(new) else None
