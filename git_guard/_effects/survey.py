"""Looking at the file system to say what each destroyed path is, so that policy needs no I/O."""

import os
import stat
from collections.abc import Iterator, Sequence

from .._base import deadline, fs, fspaths
from .._base.text import one_line
from .._workspace import Workspace, artifacts
from . import protection
from .line import Line
from .model import (
    Delete,
    Destroy,
    Effect,
    Finding,
    Hazard,
    Kind,
    Place,
    Write,
    at_risk,
    tampering,
    undeterminable,
    verb_for,
)
from .scratch import Scratch


def survey(effects: Sequence[Effect], line: Line) -> tuple[list[Finding], list[Hazard]]:
    """A finding for each path that would be destroyed, and a hazard for each that is protected or the guard's own."""
    workspace = line.workspace
    destroys = list(dict.fromkeys(effect for effect in effects if isinstance(effect, Destroy)))
    regenerable = artifacts.regenerable({effect.path for effect in destroys}, workspace)
    scratch = Scratch(workspace)
    findings, hazards = [], []
    for effect in destroys:
        deadline.check()
        kind = kind_of(effect)
        if kind in ("marker", "file", "folder") and (hazard := _forbidden(effect, kind == "folder", line)):
            hazards.append(hazard)
            break
        place: Place = "workspace" if fspaths.within(effect.path, workspace.root) else "outside"
        if effect.path in regenerable:
            place = "regenerable"
        elif scratch.holds(effect.path):
            place = "temp"
        findings.append(Finding(effect, place, kind))

    for write in dict.fromkeys(effect for effect in effects if isinstance(effect, Write)):
        hazards += _write_hazards(write, line)
    return findings, hazards


def with_clones(findings: list[Finding], workspace: Workspace) -> tuple[list[Finding], list[str], list[str]]:
    """Add the repositories with work that would go with a regenerable folder. Returns those, and notes, too."""
    going = {each.effect.path: each for each in findings if each.kind == "folder" and each.place != "temp"}
    piecemeal = {top: each for each in findings if (top := _taken_apart(each))}
    if not (going or piecemeal):
        return findings, [], []
    from .._workspace import clones

    causes = piecemeal | going
    found = clones.below(causes, workspace)
    if clean := piecemeal.keys() & found.clean:
        findings = [_spared_in(clean, each) for each in findings]
    added = []
    for folder in found.with_work:
        cause = next(causes[top].effect for top in (folder, *fspaths.parents(folder)) if top in causes)
        is_sure = isinstance(cause, Delete) and cause.recursive and not cause.guess
        effect = Delete(folder, recursive=True) if is_sure else at_risk(folder)
        added.append(Finding(effect, "workspace" if fspaths.within(folder, workspace.root) else "outside", "folder"))
    return [*findings, *added], found.with_work, found.notes


def _spared_in(folders: set[str], finding: Finding) -> Finding:
    if folders.isdisjoint(fspaths.parents(finding.effect.path)):
        return finding
    return Finding(finding.effect, "regenerable", finding.kind)


def _taken_apart(finding: Finding) -> str | None:
    """The repository that goes with this file, when files are deleted one by one as `find -delete` does."""
    if isinstance(finding.effect, Delete) and finding.kind == "file":
        path = finding.effect.path.removesuffix(os.sep + "HEAD")
        if os.path.basename(path) == ".git":
            return os.path.dirname(path)
    return None


def kind_of(effect: Destroy) -> Kind:
    try:
        mode, size = (info := fs.lstat(effect.path)).st_mode, info.st_size
    except PermissionError:
        return "file"  # sudo may see it, so saving must be tried
    except (OSError, ValueError):
        return "nothing"
    if stat.S_ISDIR(mode):
        return "folder" if effect.recursive else "nothing"
    is_git_lock = effect.path.endswith(".lock") and f"{os.sep}.git{os.sep}" in effect.path
    if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
        return "special" if isinstance(effect, Delete) else "nothing"
    return "nothing" if is_git_lock else "file" if size else "marker"


def _forbidden(effect: Destroy, whole: bool, line: Line) -> Hazard | None:
    name, workspace = one_line(fspaths.tilde(effect.path), 120), line.workspace
    if effect.guess:
        stores = (fspaths.state_dir(), workspace.repo.common_dir if workspace.repo else workspace.root)
        if isinstance(effect, Delete) and whole and any(fspaths.within(store, effect.path) for store in stores):
            return undeterminable(f"may delete {name}, and with it the place where work is saved")
        return None
    verb = verb_for(effect)
    own = line.installation.part_at(effect.path)
    if not own and (why := protection.protected(effect.path, workspace, whole=whole)):
        return Hazard("BLOCK_PROTECTED_PATH", f"{verb} {name}, which is {why}")
    own = own or (line.installation.part_at(effect.path, whole=True) if whole else None)
    return tampering(f"{verb} {own} ({name})") if own else None


def _write_hazards(write: Write, line: Line) -> Iterator[Hazard]:
    source = write.moved_from
    # Moving the whole workspace or repository takes the guard's part of it along unharmed.
    what = source and line.installation.part_at(source, whole=True)
    if source and what and not (fspaths.within(line.workspace.root, source) or source.endswith(os.sep + ".git")):
        yield tampering(f"moves {what}")
    elif line.installation.is_reconfigured(write.path, line.text):
        yield tampering("changes the guard's settings")
    elif fspaths.within(write.path, fspaths.state_dir()) or fspaths.within(write.path, fspaths.data_dir()):
        yield tampering("writes to the guard's own folders")
