"""A server's data folder and an SQLite database each go back whole or not at all, and never while they are in use."""

import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..._base import fs, fspaths, volumes
from ..._base.errors import Damaged
from ..._store import capture, databases, places
from ..._store.objects import Reader
from ..._store.servers import Server, server_of
from ..._store.versions import same
from ..disk import Disk, Wanted, base_of, has_content, needs_chmod
from ..plan import Conflict, Left, Move, Plan, Source, Write
from . import processes
from .intent import Intent


class Whole(NamedTuple):
    """Paths that are only of use together, each with all that is below it."""

    tops: tuple[str, ...]  # it is named by the first
    server: Server | None = None  # None for SQLite
    folder: str = ""  # the server's

    @property
    def path(self) -> str:
        return self.tops[0]

    def is_pid_file(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return self.server is not None and folder == self.folder and self.server.is_pid_file(name)


def keep_whole(plan: Plan, intent: Intent) -> set[str]:
    """Returns the paths that this has decided on."""
    wholes = list(_touched_wholes(plan, _touched(plan, intent)))
    decided = {path for _, paths in wholes for path in paths}
    for whole, paths in wholes:
        _leave_if_renamed_in_use(plan, whole, paths)
    still_touched = _touched(plan, intent) if wholes else set()
    for whole, paths in wholes:
        if paths & still_touched:
            decided |= _decide(plan, intent, whole, paths & still_touched)
    _leave_moves_in_use(plan)
    return decided


def _touched(plan: Plan, intent: Intent) -> set[str]:
    touched = {*plan.writes, *intent.look_as_before, *(each.name for each in plan.conflicts if each.kind == "file")}
    touched.update(_path_of(left) for left in plan.not_restored if left.path and not left.can_retry)
    return touched


def _path_of(left: Left) -> str:
    return left.path.removesuffix("*").rstrip(os.sep)


def _leave_if_renamed_in_use(plan: Plan, whole: Whole, paths: set[str]) -> None:
    """A copy under its old name would be a second database, which the program knows nothing of."""
    origins: Counter[str] = Counter()
    for write in (plan.writes[path] for path in paths & plan.writes.keys()):
        rest = write.path[len(whole.path) :]
        if write.new is None and write.needs and write.needs.endswith(rest):
            origins[write.needs.removesuffix(rest)] += 1
    if not origins or os.path.lexists(origin := origins.most_common(1)[0][0]) or not (user := _user_of(whole)):
        return
    tops = databases.family(origin)
    there = {*plan.writes, *(conflict.name for conflict in plan.conflicts)}
    plan.drop([*paths, *(path for path in there if any(fspaths.within(path, top) for top in tops))])
    way_on = f"stop {_how_to_stop(plan, whole)}, and then run this again"
    plan.not_restored.append(Left(f"it is now {plan.name(whole.path)}, and {user}", origin, way_on, can_retry=True))


def _touched_wholes(plan: Plan, touched: set[str]) -> Iterator[tuple[Whole, set[str]]]:
    names: dict[str, set[str]] = {}
    for path in {*touched, *fspaths.all_parents(touched)}:
        folder, name = os.path.split(path)
        names.setdefault(folder, set()).add(name)
    rest = set(touched)
    for folder in sorted(names):  # the outermost first
        is_above = folder != plan.root and fspaths.within(plan.root, folder)
        if not is_above and (server := server_of(folder, names[folder].union(fs.listing(folder)))):
            members = [os.path.join(folder, name) for name in sorted(names[folder]) if server.owns(name)]
            for top in [folder] if server.has_whole_folder else members:
                if paths := {path for path in rest if fspaths.within(path, top)}:
                    rest -= paths
                    yield Whole((top,), server, folder), paths
    spelled = volumes.Names(plan.root, rest)
    for main in databases.possible((path, _size_of(plan, path)) for path in sorted(rest)):
        if _is_database(plan, main):
            family = databases.family_on_disk(main)
            if paths := rest.intersection(path for member in family for path in spelled.spellings_of(member)):
                rest -= paths
                yield Whole(tuple(family)), paths


def _size_of(plan: Plan, path: str) -> int:
    """A size that a database could have, if either side of the write has one or neither is known."""
    write = plan.writes.get(path)
    if write is None:
        return 0
    sizes = [side.size for side in (write.old, write.new) if side and side.size]
    return min(sizes, key=lambda size: size % databases.PAGE, default=1)


def _is_database(plan: Plan, main: str) -> bool:
    if databases.is_on_disk(main):
        return True
    write = plan.writes.get(main)
    if not (write and write.new and write.new.oid and databases.has_side_files(main)):
        return False
    with suppress(Damaged), Reader(write.source.store) as reader:
        return databases.starts_one([reader.start(write.new.oid, databases.PAGE)])
    return False


def _decide(plan: Plan, intent: Intent, whole: Whole, touched: set[str]) -> set[str]:
    """Replace what the planner made of its paths. Returns those that are to be written."""
    planned = {path: plan.writes[path] for path in touched & plan.writes.keys()}
    conflicts = [each for each in plan.conflicts if each.kind == "file" and each.name in touched]
    plan.not_restored = [left for left in plan.not_restored if left.can_retry or _path_of(left) not in touched]
    plan.conflicts = [each for each in plan.conflicts if each not in conflicts]
    if all(_is_trifle(whole, path, planned.get(path)) for path in touched) and (
        whole.server or conflicts or _user_of(whole)
    ):
        plan.drop(touched)
        return set()

    earlier = intent.earlier(list(whole.tops))
    if earlier is None:
        plan.drop(touched)
        plan.not_restored.append(Left("no whole copy of it is held, and a part would be damage", whole.path))
        return set()
    writes = _writes(intent, whole, earlier.versions, planned)
    vital = [write for write in writes if not _is_trifle(whole, write.path, write)]
    later = [write for write in vital if write.path not in earlier.explained and not _is_planned(write, planned)]
    has_later_work = bool(later or {write.path for write in vital} & {each.name for each in conflicts})

    if writes and (user := _user_of(whole)):
        plan.drop(touched)
        if not earlier.versions:
            plan.warnings.append(f"{plan.name(whole.path)} is new, and is left in place, because {user}")
        elif vital:
            way_on = f"stop {_how_to_stop(plan, whole)}, and then `{intent.command_for(whole.path)}` puts it back"
            plan.not_restored.append(Left(user, whole.path, way_on, can_retry=True))
        return set()
    if has_later_work and not intent.asked.force:
        plan.drop(touched)
        if whole.server is None:
            plan.conflicts.append(Conflict("file", whole.path))
        elif earlier.versions:
            way_on = f"`{intent.command_for(whole.path)}` puts it back as it was, and saves the present one first"
            plan.not_restored.append(Left("its server has written to it since", whole.path, way_on, can_retry=True))
        else:
            plan.warnings.append(f"{plan.name(whole.path)} is new, and is left in place, because it has changed since")
        return set()
    if has_later_work:
        plan.conflicts.append(Conflict("file", whole.path, overridden=True))
    for path in planned:
        del plan.writes[path]
    if not all(intent.asked.selects(write.path) for write in vital) and whole.server and not intent.asked.to:
        plan.warnings.append(f"all of {plan.name(whole.path)} goes back, since a part of it would be damage")
    for write in writes:
        needs = planned[write.path].needs if write.path in planned else ""
        plan.add(write._replace(whole=whole.path, needs=needs))
    return {write.path for write in writes}


def _is_planned(write: Write, planned: dict[str, Write]) -> bool:
    other = planned.get(write.path)
    return other is not None and same(other.new, write.new)


def _is_trifle(whole: Whole, path: str, write: Write | None) -> bool:
    """A pid file, or what SQLite makes and removes when a database is merely read."""
    if whole.server:
        return whole.is_pid_file(path)
    is_empty = write is not None and not any(side and side.size for side in (write.old, write.new))
    return path.endswith(databases.SCRATCH) or (is_empty and path.endswith(databases.SIDES))


def _writes(intent: Intent, whole: Whole, versions: list[Wanted], planned: dict[str, Write]) -> list[Write]:
    """All that it takes to make the paths what they were."""
    # What is there under another spelling must not be taken for new, and removed.
    versions = [each._replace(path=volumes.spelled(each.path)) for each in versions]
    wanted = {each.path: each for each in versions if not (whole.is_pid_file(each.path) and _has_bytes(each))}
    root, store = intent.workspace.root, intent.workspace.repo or places.private_store(intent.workspace)
    base = intent.asked.to or base_of(whole.path, root)
    for top in whole.tops:
        for path, info in capture.walk(top):
            is_data = capture.describe(path, info) is not None  # a socket holds none
            if path not in wanted and (is_data or not versions):
                wanted[path] = Wanted(path, base, None, Source(store))
    disk, scratch = Disk(intent.timeline), Plan(intent.workspace.root)
    for each in wanted.values():
        now = disk.now(each)
        if not has_content(now, each.version) or needs_chmod(now, each.version):
            disk.write(scratch, each, now)
        elif each.path in planned and now and now.is_folder:
            scratch.add(planned[each.path])
    return [w._replace(is_on_timeline=bool(w.old and disk.held(w.path, w.old))) for w in scratch.writes.values()]


def _has_bytes(wanted: Wanted) -> bool:
    return bool(wanted.version and wanted.version.size)


def _pid_file(whole: Whole) -> str | None:
    for name in fs.listing(whole.folder):
        path = os.path.join(whole.folder, name)
        with suppress(OSError):
            if whole.is_pid_file(path) and os.path.getsize(path):
                return path
    return None


def _user_of(whole: Whole) -> str | None:
    """Why it counts as in use, if it does. A pid that is not seen here may be in a container."""
    server = whole.server
    if server and _pid_file(whole):
        return f"its {server.name} server may be running"
    files = {path: info for top in whole.tops for path, info in capture.walk(top) if info}
    if writers := processes.writers(files):
        return f"{next(iter(writers.values()))} {processes.HAS_IT}"
    if server and server.programs:
        # A server with a pid file would have shown that, so only the others are suspected unseen.
        owners = () if server.pid_files else {0, *(info.st_uid for info in files.values())}
        if process := processes.working_in(whole.folder, server.programs, owners):
            return f"{process} may be using it"
    return None


def _how_to_stop(plan: Plan, whole: Whole) -> str:
    if pid_file := _pid_file(whole):
        return f"the server (or if it has crashed, remove {plan.name(pid_file)})"
    return "the server" if whole.server else "that program"


def _crosses_disks(move: Move) -> bool:
    with suppress(OSError):
        above = next(filter(os.path.exists, fspaths.parents(move.target)))
        return fs.lstat(move.source).st_dev != os.stat(above).st_dev
    return False


def _wholes_in(top: str) -> Iterator[Whole]:
    """The data folders and databases at and below a path."""
    files = {path: info for path, info in capture.walk(top) if info}
    for folder in (path for path, info in files.items() if stat.S_ISDIR(info.st_mode)):
        if server := server_of(folder, names := fs.listing(folder)):
            members = tuple(os.path.join(folder, name) for name in names if server.owns(name))
            yield Whole((folder,) if server.has_whole_folder else members, server, folder)
    for main in databases.possible((path, info.st_size) for path, info in files.items()):
        if main in files and databases.is_on_disk(main):
            yield Whole(tuple(databases.family(main)))


def _leave_moves_in_use(plan: Plan) -> None:
    """A server would lose its folder, SQLite its side files, and any writer a file that has to be copied."""
    for move in list(plan.moves):
        copied = [Whole((move.source,))] if _crosses_disks(move) else []
        for whole in (*_wholes_in(move.source), *copied):
            if user := _user_of(whole):
                plan.moves.remove(move)
                why = user if whole.path == move.source else f"it holds {plan.name(whole.path)}, and {user}"
                way_on = f"stop {_how_to_stop(plan, whole)}, and then run this again"
                plan.not_restored.append(Left(why, move.source, way_on, can_retry=True))
                break
