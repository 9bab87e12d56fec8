"""Private copies of files that a call may destroy, where no snapshot covers them.

A set of copies is a small bare repository in the private store. It becomes part of a transaction only if its
files have changed when the call ends. A large set stays for a while, so that the next call need not make it again.
"""

import os
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice

from .._base import fs, fspaths
from .._effects.scratch import Scratch
from .._git import Repo
from .._losses.edits import SAMPLE, is_edit
from .._losses.suspect import CODE
from .._store import auditlog, capture, databases, locks, marks, outcome, places, save
from .._store.catalog import Catalog, Transaction
from .._store.loss import Fate
from .._store.manifest import Entry, Manifest
from .._store.objects import Reader
from .._store.pack import checksum, new_pack
from .._store.snapshots import MAX_NAMED
from .._store.versions import Version
from .._store.writer import Writer
from .._timeline.ledger import stamp_of, unchanged
from .._workspace import Workspace
from . import calls, moves
from .pending import Pending, Recovered

# A set of this weight is worth keeping for later calls: at most so many, for so many seconds.
_HEAVY, _MAX_KEPT, KEPT_FOR = 1 << 20, 4, 3600
_ONCE = "once-"


def make(private: Repo, entries: Sequence[Entry]) -> Iterator[str]:
    """Copy these, and yield the name of each set."""
    large = sorted((entry for entry in entries if entry.size >= _HEAVY), key=lambda entry: -entry.size)[:_MAX_KEPT]
    for group in filter(None, ([entry for entry in entries if entry not in large], *([entry] for entry in large))):
        now = time.time_ns()
        stamps = {entry.path: stamp_of(entry.path, now) for entry in group}
        is_lasting = sum(entry.size + 4096 for entry in group) >= _HEAVY and all(each[0] for each in stamps.values())
        name = checksum("sha1", ascii(stamps).encode()).hex() if is_lasting else _ONCE + os.urandom(8).hex()
        store = _store(private, name)
        with locks.held(private, "copies") if is_lasting else ExitStack():
            if not os.path.exists(_listing(store)):
                sweep(private, most=_MAX_KEPT)
                fs.remove_tree(store.git_dir)
                places.lay_out(store.git_dir, store.object_format)
                with new_pack(store) as pack:
                    stored = [(stamps[entry.path], entry) for entry in capture.store(group, pack)]
                    with pack.installed():
                        fs.write_json(_listing(store), {"entries": stored}, sync=True)
            os.utime(store.git_dir)
        yield name


def _store(private: Repo, name: str) -> Repo:
    path = places.own(private, "copies", os.path.basename(name))
    return Repo("", path, path, private.object_format)


def _listing(store: Repo) -> str:
    return os.path.join(store.git_dir, "entries.json")


def release(call: Pending) -> None:
    for name in call.outside.copies:
        if name.startswith(_ONCE):
            fs.remove_tree(_store(call.private, name).git_dir)


def sweep(private: Repo, age: float = KEPT_FOR, most: int | None = None) -> None:
    """Remove the sets that no open call needs, if they are older than `age` or not among the newest `most`."""
    if names := fs.listing(places.own(private, "copies")):
        needed = {name for call in calls.waiting(private) for name in call.outside.copies}
        folders = sorted((_store(private, name).git_dir for name in names if name not in needed), key=fs.age)
        for number, folder in enumerate(folders):
            if fs.age(folder) >= age or (most is not None and number >= most and fs.age(folder) > 60):
                fs.remove_tree(folder)


def settle(call: Pending, workspace: Workspace, final: bool) -> tuple[list[Recovered], list[str]]:
    """Save the files that have changed. Returns those that were destroyed and not just edited, and all of them."""
    txid = call.saves.shared_txid
    with ExitStack() as stack:
        catalog = stack.enter_context(Catalog(workspace, [call.private]))
        readers = [stack.enter_context(Reader(_store(call.private, name))) for name in call.outside.copies]
        held = {entry.path: (entry, reader, same) for reader in readers for entry, same in _files(reader.store)}
        fates = {path: _fate(entry, reader, call) for path, (entry, reader, same) in held.items() if not same}
        # What a file tool appends is an edit that a person may want back; what a program appends is a log.
        changed = [path for path, fate in fates.items() if fate and (fate != "grown" or call.intent.paths)]
        lost = [path for path in changed if fates[path] == "lost" and not _is_sqlites_doing(path, held)]
        paths: set[str] = set()
        if changed:
            stack.enter_context(locks.held(call.private, "recover"))
            earlier = catalog.load(txid)
            parts = earlier.parts if earlier else ()
            saved = {fspaths.absolute(e.path, part.root or "") for part in parts for e in part.manifest.files}
            mains = databases.possible((path, held[path][0].size) for path in changed)
            paths = {*changed, *(path for main in mains for path in databases.family(main) if path in held)} - saved
            lost = [path for path in lost if path in paths and held[path][0].is_stored]
            if any(held[path][0].is_stored for path in paths):
                _write(call, workspace, earlier, [held[path][:2] for path in sorted(paths)])
                auditlog.record(call.private, "recover", call.origin, code=CODE, txid=txid, paths=changed[:50])
            outcome.note(txid, call.private, workspace, final)
    gone = [path for path, *was in call.outside.uncopied if final and _is_ruined(was, measure(path))]
    files = (path for path in sorted(paths) if held[path][0].is_stored)
    found = (Recovered("", _shown(gone, workspace)), Recovered(txid, _named(lost, paths, workspace)))
    return [each for each in found if each.names], _named(files, paths, workspace)[:MAX_NAMED]


def _named(files: Iterable[str], saved: set[str], workspace: Workspace) -> list[str]:
    """A repository in the workspace that has gone whole is named as one thing, however many files it had."""
    names: dict[str, None] = {}
    for path in files:
        inside = (folder for folder in fspaths.parents(path) if fspaths.within(os.path.dirname(folder), workspace.root))
        tops = [folder for folder in inside if folder in saved and os.path.join(folder, ".git") in saved]
        names[_shown(tops, workspace)[-1] + "/" if tops else _shown([path], workspace)[0]] = None
    return list(names)


def _files(store: Repo) -> Iterator[tuple[Entry, bool]]:
    """Each with whether it is plainly untouched."""
    now = time.time_ns()
    for stamp, (path, version, fate, tracked) in fs.read_json(_listing(store)).get("entries", ()):
        mode, oid, size, mtime, hold, owner, links = version
        entry = Entry(path, Version(mode, oid, size, mtime, hold, tuple(owner), tuple(links)), fate, tracked)
        yield entry, unchanged(tuple(stamp), stamp_of(path, now))


def _fate(entry: Entry, reader: Reader, call: Pending) -> str:
    """One of "lost", "edited" and "grown"; empty if it is the same, or has been moved to a lasting place."""
    new_places = [] if os.path.lexists(entry.path) else moves.new_places(entry.path, call.intent.may_move)
    if new_places and not all(map(Scratch(call.workspace).surrounds, new_places)):
        return "" if any(_is_at(place, entry) for place in new_places) else "edited"
    if not entry.is_stored:
        return "" if os.path.isdir(entry.path) else "lost"
    now = capture.current(entry.path, reader.store.object_format)
    if now is None or now.type != entry.type:
        return "lost"
    with suppress(OSError):
        if now.oid == entry.oid or (now.type == "file" and now.size >= entry.size and _starts_as(entry, reader.store)):
            return "grown" if now.size > entry.size else ""
        if now.type == "file":
            old, new = reader.start(entry.oid, SAMPLE), capture.start(now, SAMPLE)
            return "edited" if is_edit(old, new, (entry.size, now.size)) else "lost"
    return "lost"


def _is_at(place: str, entry: Entry) -> bool:
    with suppress(OSError):
        now, was = fs.lstat(place), entry.version
        if was and now.st_mode == was.mode:
            return was.is_folder or (now.st_size, now.st_mtime_ns) == (was.size, was.mtime)
    return False


def _starts_as(entry: Entry, store: Repo) -> bool:
    return capture.identify_start(entry, store.object_format) == entry.oid


def _is_sqlites_doing(path: str, held: Container[str]) -> bool:
    """It makes and removes side files, and even a reader may write a log into the database."""
    main = databases.main_of(path)
    return (main != path or path + "-wal" in held) and databases.is_on_disk(main)


def measure(path: str) -> tuple[int, int]:
    """Enough to notice the loss of what was not copied: a file's size and mtime, or a folder's number of entries."""
    with suppress(OSError):
        if not os.path.isdir(path):
            return (info := fs.lstat(path)).st_size, info.st_mtime_ns
        with os.scandir(path) as entries:
            return sum(1 for _ in islice(entries, 2_000)), 0
    return -1, 0


def _is_ruined(was: Sequence[int], now: Sequence[int]) -> bool:
    return now[0] < was[0] / 2 or (now[1] != was[1] and now[0] <= was[0])


def _shown(paths: Iterable[str], workspace: Workspace) -> list[str]:
    return [fspaths.tilde(fspaths.relative(path, workspace.root)) for path in paths]


def _write(call: Pending, workspace: Workspace, earlier: Transaction | None, files: list[tuple[Entry, Reader]]) -> None:
    """One call makes one transaction, so if the call has one already, this adds to it."""
    txid = call.saves.shared_txid
    targets = tuple(_shown((entry.path for entry, _ in files if entry.is_stored), workspace)[:200])
    where = fspaths.tilde(workspace.root), workspace.worktree
    template = Manifest(txid, "recovered", int(time.time()), CODE, call.origin, *where, targets)
    with locks.writing(call.private), ExitStack() as stack:
        writer = Writer(workspace, call.private, template, stack)
        if earlier:
            writer.amend(earlier, targets, ())
        draft = writer.draft(call.private)
        writer.expect(draft, [entry for entry, _ in files])
        for entry, reader in files:
            if entry.is_stored and not draft.pack.has(entry.oid):
                reader.copy(entry.oid, draft.pack)
            fate: Fate = "overwritten" if os.path.lexists(entry.path) else "deleted"
            draft.files.append(entry._replace(path=save.name_of(entry.path, workspace), fate=fate))
        writer.commit()
    if earlier:
        for store in earlier.stores:
            marks.clear(store, "restored", txid)
