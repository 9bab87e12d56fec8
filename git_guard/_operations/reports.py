"""Results as JSON, for every front end. These shapes are an interface."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._base import fspaths
from .._base.request import Verdict
from .._base.text import utc
from .._store.catalog import Transaction
from .._store.configkeys import Values
from .._store.format1 import CALLER_KEYS
from .._store.manifest import GitState
from .._store.snapshots import Changes, net_config
from .._timeline import turns

if TYPE_CHECKING:
    from .._timeline.diffing import PathChange
    from .browsing import Step, Turn
    from .putback import PutBack

NOTHING_RESTORED: dict[str, Any] = {
    "txid": None,
    "dry_run": False,
    "files": [],
    "index": [],
    "refs": {},
    "stashes": [],
    "config": {},
    "displaced": None,
    "warnings": [],
    "not_restored": [],
    "steps": [],
}


def verdict(of: Verdict) -> dict[str, Any]:
    fields = {"decision": of.decision, "code": of.code, "explanation": of.explanation}
    return {**fields, "paths": list(of.paths), "txid": of.txid, "notes": list(of.notes)}


def summary(transaction: Transaction, has_run: bool = True) -> dict[str, Any]:
    manifest, manifests = transaction.manifest, [part.manifest for part in transaction.parts]
    stored = [entry for each in manifests for entry in each.files if entry.is_stored]
    return {
        "txid": transaction.txid,
        "state": transaction.state,
        "time": utc(manifest.time),
        "kind": manifest.kind,
        "code": manifest.code,
        **{name: getattr(manifest.call, name) for name in CALLER_KEYS},
        "worktree": next((part.root for part in transaction.parts), None),
        "saved": transaction.holdings,
        "paths": list(dict.fromkeys(path for each in manifests for path in each.targets)),
        "files": len(stored),
        "bytes": sum(entry.size for entry in stored),
        "ran": has_run,
        "pinned": transaction.pinned,
        "partial": transaction.partial,
        "problems": [*transaction.damage, *transaction.missing],
    }


def details(transaction: Transaction, has_run: bool) -> dict[str, Any]:
    entries: list[dict[str, Any]] = []
    git_states: list[dict[str, Any]] = []
    for part in transaction.parts:
        store = "private" if part.is_private else "repository"
        root, git = part.root or "", part.manifest.git or GitState()
        entries += (
            {
                "path": fspaths.relative(fspaths.absolute(entry.path, root), transaction.parts[0].root or "")
                if root
                else entry.path,
                "type": entry.type,
                "mode": f"{entry.version.permissions if entry.version else 0:04o}",
                "size": entry.size,
                "oid": entry.oid or None,
                "store": store,
            }
            for entry in part.manifest.files
        )
        if part.manifest.git:
            git_states.append(
                {
                    "worktree": part.root,
                    "head": git.head or None,
                    "branch": git.branch or None,
                    "index": list(git.to_stage),
                    "refs": {ref.name: ref.oid for ref in git.refs},
                    "stashes": [{"oid": stash.oid, "message": stash.message} for stash in git.stashes],
                }
            )
    skipped = list(dict.fromkeys(item for part in transaction.parts for item in part.manifest.skipped))
    return {**summary(transaction, has_run), "entries": entries, "git": git_states, "skipped": skipped}


def put_back(done: "PutBack") -> dict[str, Any]:
    """The new step is that of the first workspace, and for steps so is git's state. The other lists are of all."""
    plans, displaced = done.plans, done.displaced
    changes = [git for plan in (plans if done.transaction else plans[:1]) for git in plan.git]
    refs = {name: new for git in changes for name, (_, new) in git.refs.items()}
    for git in changes:
        if git.head and done.transaction is None:
            refs["HEAD"] = git.head
    files: dict[str, str] = {}
    for plan in plans:
        for source, target in plan.moves:
            files |= {source: "remove", target: "create"}
        files |= {path: plan.writes[path].action for path in sorted(plan.writes)}
    warnings = [*done.not_restored, *done.warnings]
    warnings += (f"what it replaced is also in {txid}" for txid in displaced[1:])
    warnings += (f"in {share.plan.root}, this is step {share.step}" for share in done.shares[1:] if share.step)
    steps = [step for plan in plans for step in plan.steps]
    txid = next((step.txid for step in steps if step.txid and step.by != "guard"), None)
    ids = [step.id for step in steps]
    if done.transaction:
        txid = done.transaction.txid
    elif done.verb == "restore" and done.moment and done.moment.step:
        txid, ids = done.moment.step.id, [done.moment.step.id]
    in_the_way = [*done.in_the_way, *(done.rest.in_the_way if done.rest else ())]
    return {
        "txid": txid,
        "dry_run": done.dry_run,
        "files": [{"path": path, "action": action} for path, action in files.items()],
        "index": [path for git in changes for path in git.indexed],
        "refs": refs,
        "stashes": [oid for git in changes for oid, _ in git.new_stashes],
        "config": {key: _values(new) for git in changes for key, (_, new) in git.config.items()},
        "displaced": next(iter(displaced), None),
        "warnings": warnings,
        "not_restored": [*dict.fromkeys(conflict.name for conflict in in_the_way), *done.not_restored],
        "conflicts": [conflict.name for conflict in done.marked],
        "steps": ids,
        "step": done.step,
        "turn_ids": list(map(turns.id_of, done.prompts)),
    }


def _changes(changes: "Sequence[PathChange]") -> list[dict[str, str]]:
    return [{"path": c.path, "change": c.change, **({"from": c.source} if c.source else {})} for c in changes]


def _values(values: Values | None) -> list[str | None] | None:
    return None if values is None else list(values)


def config(changes: Changes[Values]) -> dict[str, Any]:
    return {key: {"from": _values(old), "to": _values(new)} for key, (old, new) in changes.items()}


def turn(of: "Turn") -> dict[str, Any]:
    return {
        "turn_id": turns.id_of(of.prompt),
        "time": utc(of.time / 1000),
        **{name: getattr(of.prompt, name) or None for name in ("host", "session", "turn", "prompt")},
        "steps": [each.snapshot.id for each in of.steps],
        "changes": _changes(of.changes),
        "config": config(net_config([each.snapshot for each in of.steps])),
        "added": sum(change.added for change in of.changes),
        "removed": sum(change.removed for change in of.changes),
        "undone": of.undone,
    }


def step(of: "Step") -> dict[str, Any]:
    snapshot, caller = of.snapshot, of.snapshot.caller
    who = ("host", "session", "agent", "turn", "prompt", "tool", "command", "description")
    return {
        "id": snapshot.id,
        "time": utc(snapshot.time / 1000),
        "by": snapshot.by,
        **{name: getattr(caller, name) or None for name in who},
        "turn_id": turns.id_of(caller) or None,
        "subject": of.subject or None,
        "worktree": of.worktree or None,
        "changes": _changes(of.changes),
        "refs": {name: {"from": old, "to": new} for name, (old, new) in snapshot.delta.refs.items()},
        "index": list(snapshot.delta.indexed),
        "config": config(snapshot.delta.config),
        "txid": snapshot.txid or None,
        "not_covered": list(snapshot.not_covered),
        "elsewhere": list(snapshot.elsewhere),
        "undoes": list(snapshot.undoes),
        "undone": of.undone,
        "overlapped": snapshot.overlapped,
        "interrupted": snapshot.interrupted,
        "pinned": of.pinned,
        "names": list(of.names),
    }
