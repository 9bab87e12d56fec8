"""Planning to reject hunks: each file gets the lines, the name and the mode that it would have without them."""

from collections.abc import Collection, Iterable, Sequence

from ..._base import fspaths
from ..._review.contents import Contents
from ..._review.hunks import File
from ..._review.selecting import Selected
from ..._review.tracks import Tracks
from ..._store.snapshots import Snapshot
from ..._store.versions import Indexed, Version, same
from ..._timeline import lines
from ..._timeline.timeline import Timeline
from ..._workspace import gitnames
from .. import rules
from ..plan import Left, Plan, Source
from ..rules.intent import Asked
from . import moves, spellings
from .draft import Draft
from .undo import intent_of


def plan(timeline: Timeline, selected: Selected, tracks: Tracks, asked: Asked) -> Plan:
    steps, contents = selected.steps, Contents(timeline.chain)
    draft = Draft(timeline, steps, Source(timeline.chain.store, any(step.imported for step in steps)), force=False)
    draft.plan.is_whole = False
    contents.made = draft.plan.merged
    wanted = [(file, *_without(file, contents)) for file in selected.files if _can_go(draft, file)]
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

    if timeline.workspace.repo and timeline.ledger.git.staged:
        names = gitnames.in_git(
            timeline.workspace.repo, {name for file, _, _ in wanted for name in (file.path, file.source)}
        )
        for file, path, version in wanted:
            _unstage(draft, file, names[file.path if file.new else file.source], names[path], version)
    gone = [path for path, version in draft.files.items() if version is None]
    _folders(draft, tracks, gone)
    asked = asked._replace(paths=[draft.whole_path(path) for path in draft.files])
    moves.take_back(draft, _moves_from_elsewhere(steps, gone), asked)
    spellings.settle(draft, overwrites=False)
    made = draft.finish(overwrites=False)
    rules.enforce(made, intent_of(timeline, steps, asked))
    return made


def _can_go(draft: Draft, file: File) -> bool:
    """What was moved here from elsewhere goes back only as a new file, whole and under the name that it came with."""
    is_as_it_came = file.old is None and len(file.names) == 1
    for step in {step.id: step for hunk in file.hunks for step in hunk.steps if step.moves}.values():
        if not is_as_it_came and _moves_from_elsewhere([step], file.names):
            why, way_on = "an agent moved it here, and it is nowhere else", f"`git guard undo {step.id}` moves it back"
            draft.plan.not_restored.append(Left(why, draft.whole_path(file.path), way_on))
            return False
    return True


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


def _unstage(draft: Draft, file: File, name: str, path: str, version: Version | None) -> None:
    """If the file is staged just as it is, so is the rejection. Otherwise the next commit would have the hunks.

    `name` and `path` are what git calls it before and after.
    """
    staged = draft.ledger.git.staged
    if name not in staged:
        return
    head_mode, head_oid, mode, oid = staged[name]
    if (oid if mode else None) != (file.new and file.new.oid) or (version and version.hold in ("crlf", "lfs")):
        draft.warnings.append(f"what is staged of {name} stays as it is; `git diff --cached` shows it")
        return
    draft.indexed[name] = None
    if version and file.new:
        draft.indexed[path] = Indexed(((0, version.git_mode, version.oid),))
    elif version and head_mode:
        draft.indexed[path] = Indexed(((0, head_mode, head_oid),))


def _folders(draft: Draft, tracks: Tracks, gone: Iterable[str]) -> None:
    """One that an agent made goes with its last file, and one that has gone comes back with its mode."""
    for folder in fspaths.all_parents(path for path, version in draft.files.items() if version):
        if not draft.file(folder) and folder in tracks.folders and (was := tracks.folders[folder][1]):
            draft.files[folder] = was
    for folder in fspaths.all_parents(gone) - draft.files.keys():
        if folder in tracks.folders and tracks.folders[folder][0].by == "agent":
            draft.files[folder] = None


def _moves_from_elsewhere(steps: Sequence[Snapshot], gone: Collection[str]) -> list[Snapshot]:
    """A file that looks new may have been moved here from where the timeline does not reach, and must go back."""
    places = {".", *gone, *fspaths.all_parents(gone)}
    found = []
    for step in steps:
        covered = step.delta.covered if step.moves else {}
        if its := tuple(move for move in step.moves if move[1] in places and move[0] not in covered):
            found.append(step._replace(moves=its))
    return found
