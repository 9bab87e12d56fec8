"""Planning to put a transaction back. Its files merge around later edits, as a step's do. It changes nothing."""

import os
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

from ..._base import fspaths
from ..._store import outcome
from ..._store.catalog import Catalog, Transaction
from ..._store.marks import moment_of
from ..._store.snapshots import Snapshot, composed
from ..._store.versions import Version, is_gap, same
from ..._timeline.timeline import Timeline
from .. import config, later_work, merging, past, rules
from ..disk import Disk
from ..merging import Merger, Sides
from ..plan import Move, Plan, Source, Write
from ..rules.intent import Asked, Earlier, Intent
from . import files
from .files import Overwritable


def plan(catalog: Catalog, transaction: Transaction, timeline: Timeline | None, asked: Asked, is_undo: bool) -> Plan:
    """An undo overwrites what the command left, and a restore nothing. Everything since a checkpoint is later work."""
    overwrite: Overwritable = "unedited" if is_undo and not transaction.is_checkpoint else "none"
    made = files.draft(catalog, transaction, Disk(timeline), "all" if asked.force else overwrite, asked.paths, asked.to)
    own = past.steps_of(timeline, transaction) if timeline else []

    @cache
    def newer() -> list[Snapshot]:
        """The snapshots since the save, newest first."""
        if timeline and own:
            return past.since(timeline, own[-1])
        saved_at = moment_of(transaction.txid) * 1000
        return list(takewhile(lambda each: each.time > saved_at, timeline.chain.newest_first())) if timeline else []

    if timeline and overwrite == "unedited" and not asked.force:
        _merge(made, timeline, _sides(made, catalog, transaction, timeline, own), newer())
    if timeline and not asked.to:
        _send_back_what_was_moved_over(made, timeline, own)
        config.add_keys_of_branches(made, timeline, own)

    def earlier(paths: list[str]) -> Earlier | None:
        if timeline and own and (versions := past.whole_before(timeline, newer(), paths, asked.to)) is not None:
            return Earlier(versions, _as_the_call_left_them(timeline, own) if is_undo else ())
        versions = files.whole_in(transaction, paths, made.root, asked.to)
        return None if versions is None else Earlier(versions)

    def command_for(path: str) -> str:
        place = fspaths.moved(path, asked.to, made.root) if asked.to else path
        return asked.command("restore", "--force", transaction.txid, path=place)

    rules.enforce(made, Intent(catalog.workspace, timeline, asked, earlier, command_for))
    if timeline and made.conflicts:
        later_work.name_steps(made, timeline, newer(), own)
    return made


def _send_back_what_was_moved_over(plan: Plan, timeline: Timeline, own: Sequence[Snapshot]) -> None:
    """A file that the call moved over a saved one may be in no transaction. Replacing it would leave it nowhere."""
    root = timeline.workspace.root
    for step in own:
        for names in (move for move in step.moves if move[0]):
            source, target = (fspaths.absolute(name, root) for name in names)
            write = plan.writes.get(target)
            has_room = (
                source not in plan.writes and not os.path.lexists(source) and os.path.isdir(os.path.dirname(source))
            )
            if write and write.old and write.action == "replace" and not write.old.is_folder and has_room:
                plan.moves.append(Move(target, source))
                plan.add(write._replace(old=None))


def _as_the_call_left_them(timeline: Timeline, own: Sequence[Snapshot]) -> set[str]:
    changes = composed(step.delta.files for step in reversed(own))
    names = (name for name, (_, new) in changes.items() if same(timeline.ledger.version(name), new))
    return {fspaths.absolute(name, timeline.workspace.root) for name in names}


def _sides(
    plan: Plan, catalog: Catalog, transaction: Transaction, timeline: Timeline, own: Sequence[Snapshot]
) -> dict[str, Sides]:
    """Of the files that were overwritten and have been edited or renamed since, as far as all three are held."""
    edited = {conflict.name for conflict in plan.conflicts if conflict.kind == "file"}
    gone = {path for path, write in plan.writes.items() if write.old is None}
    changes, left = composed(step.delta.covered for step in reversed(own)), outcome.read(catalog, transaction)
    sides: dict[str, Sides] = {}
    for part in (part for part in transaction.parts if part.root and not part.foreign):
        for entry in part.manifest.files:
            path = fspaths.absolute(entry.path, part.root or "")
            name, saved = fspaths.relative(path, timeline.workspace.root), entry.version
            if not (saved and saved.oid) or name == path or not (path in edited or path in gone):
                continue
            before, after = changes.get(name, (None, None))
            if before is None and left and path in edited and entry.is_stored:
                before, after = saved, _held(timeline, saved, left.files.get(path, ""))
            now = timeline.ledger.version(name)
            if before and after and not is_gap(now):
                sides[name] = before, after, now
    return sides


def _held(timeline: Timeline, like: Version, oid: str) -> Version | None:
    if len(oid) != len(like.oid) or not timeline.chain.reader.has(oid):
        return None
    return Version(like.mode, oid, timeline.chain.reader.info(oid)[1])


def _merge(plan: Plan, timeline: Timeline, sides: dict[str, Sides], newer: Sequence[Snapshot]) -> None:
    if not sides:
        return
    root, ledger = timeline.workspace.root, timeline.ledger
    involved = dict(sides)
    if any(now is None for _, _, now in sides.values()):
        involved |= {name: (None, None, ledger.version(name)) for name in merging.arrivals(newer) if name not in sides}
    results, _ = Merger(timeline.chain, plan.merged).merge(involved)
    plan.drop(fspaths.absolute(name, root) for name in results.keys() & sides.keys())
    for name, version in results.items():
        if version and not same(version, now := ledger.version(name)):
            plan.add(Write(fspaths.absolute(name, root), root, now, version, Source(timeline.chain.store)))
