"""Steps may lack the versions of a file that lay between them, and still be whole when they are taken together."""

from collections.abc import Sequence
from typing import NamedTuple

from .._store.snapshots import Snapshot
from .._store.versions import TOLD, Version, is_gap

_Pair = tuple[Version | None, Version | None]


class _Span(NamedTuple):
    old: Version | None  # what the file was before
    gap: Version  # and what it is so far
    steps: list[str]


def bridged(newer: Sequence[Snapshot], steps: Sequence[Snapshot]) -> list[Snapshot]:
    """The `newer` snapshots, newest first, where the first of the `steps` across a gap has the whole change.

    The gap may be of versions that were collected, or of a file that only a later snapshot had time to read.
    """
    chosen = {step.id for step in steps}
    spans: dict[str, _Span] = {}
    whole: dict[str, dict[str, _Pair | None]] = {}  # by step: the change that it gets, or None if another does
    for snapshot in (each for each in reversed(newer) if spans or each.not_covered):
        for path, (old, new) in snapshot.delta.files.items():
            span = spans.pop(path, None)
            if span and is_untouched(span.gap, old) and is_untouched(old, new):
                pass
            elif span and snapshot.id in chosen and (span.gap == old or is_untouched(span.gap, old)):
                span = span._replace(steps=[*span.steps, snapshot.id])
            elif new and new.hold in TOLD and snapshot.id in chosen and not is_gap(old):
                span = _Span(old, new, [snapshot.id])
            else:
                continue
            if new and is_gap(new):
                spans[path] = span._replace(gap=new)
            else:
                for id in span.steps:
                    whole.setdefault(id, {})[path] = (span.old, new) if id == span.steps[0] else None
    return [_with(each, whole[each.id]) if each.id in whole else each for each in newer]


def is_untouched(old: Version | None, now: Version | None) -> bool:
    """A file may have come to be covered, or ceased to be, with no change."""
    return bool(old and now and old.mtime and (old.mode, old.size, old.mtime) == (now.mode, now.size, now.mtime))


def _with(step: Snapshot, changes: dict[str, _Pair | None]) -> Snapshot:
    files = {path: pair for path, pair in {**step.delta.files, **changes}.items() if pair}
    not_covered = tuple(name for name in step.not_covered if name not in changes)
    return step._replace(delta=step.delta._replace(files=files), not_covered=not_covered)
