"""Planning to reject hunks: each file gets the lines, the name and the mode that it would have without them."""

from collections.abc import Iterable, Sequence

from ..._base import fspaths
from ..._review.contents import Contents
from ..._review.hunks import File
from ..._review.selecting import Selected
from ..._review.tracks import Tracks
from ..._store.snapshots import Snapshot
from ..._store.versions import Version, same
from ..._timeline import lines
from ..._timeline.timeline import Timeline
from .. import rules
from ..plan import Plan, Source
from ..rules.intent import Asked
from . import moves
from .draft import Draft
from .undo import intent_of


def plan(timeline: Timeline, selected: Selected, tracks: Tracks, asked: Asked) -> Plan:
    steps, contents = selected.steps, Contents(timeline.chain)
    draft = Draft(timeline, steps, Source(timeline.chain.store, any(step.imported for step in steps)), force=False)
    draft.plan.is_whole = False
    contents.made = draft.plan.merged
    wanted = [(file, *_without(file, contents)) for file in selected.files]
    for file, _, _ in wanted:
        if file.new:
            draft.files[file.path] = None
            if not same(draft.now(file.path), file.new):  # it has been written to this very moment
                draft.clash("file", file.path)
    for file, path, version in wanted:
        if version and (there := draft.file(path)) and not there.is_folder:
            draft.clash("file", path)
        elif version:
            draft.files[path] = version
        if file.new and path != file.path:
            draft.needs[file.path] = draft.whole_path(path)

    gone = [path for path, version in draft.files.items() if version is None]
    _folders(draft, tracks, gone)
    asked = asked._replace(paths=[draft.whole_path(path) for path in draft.files])
    moves.take_back(draft, _moves_from_elsewhere(steps, gone), asked)
    made = draft.finish(overwrites=False)
    rules.enforce(made, intent_of(timeline, steps, asked))
    return made


def _without(file: File, contents: Contents) -> tuple[str, Version | None]:
    """The file's name and version without these hunks."""
    kinds, old, new = {hunk.kind for hunk in file.hunks}, file.old, file.new
    contents.made |= file.made
    if not (old and new):
        return file.source, old
    version = new
    if "replaced" in kinds:
        version = old._replace(mode=new.mode) if old.is_link == new.is_link else old
    elif "lines" in kinds:
        sides = (lines.split(contents.data(side)) for side in (old, new))
        data = lines.reverted(next(sides), next(sides), (block for hunk in file.hunks for block in hunk.blocks))
        version = contents.make(new.mode, data)._replace(links=new.links)
    if "mode" in kinds:
        version = version._replace(mode=old.mode)
    return file.source if "renamed" in kinds else file.path, version


def _folders(draft: Draft, tracks: Tracks, gone: Iterable[str]) -> None:
    """One that an agent made goes with its last file, and one that has gone comes back with its mode."""
    for folder in fspaths.all_parents(path for path, version in draft.files.items() if version):
        if not draft.file(folder) and folder in tracks.folders and (was := tracks.folders[folder][1]):
            draft.files[folder] = was
    for folder in fspaths.all_parents(gone) - draft.files.keys():
        if folder in tracks.folders and tracks.folders[folder][0].by == "agent":
            draft.files[folder] = None


def _moves_from_elsewhere(steps: Sequence[Snapshot], gone: Iterable[str]) -> list[Snapshot]:
    """A file that looks new may have been moved here from where the timeline does not reach, and must go back."""
    places = {".", *gone, *fspaths.all_parents(gone)}
    found = []
    for step in steps:
        covered = step.delta.covered if step.moves else {}
        if its := tuple(move for move in step.moves if move[1] in places and move[0] not in covered):
            found.append(step._replace(moves=its))
    return found
