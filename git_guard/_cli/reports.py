"""Verdicts and transactions as JSON, for the command line and the MCP server. These shapes are an interface."""

from typing import TYPE_CHECKING, Any

from .._base import fspaths
from .._base.request import Verdict
from .._base.text import utc
from .._store.catalog import Transaction
from .._store.format1 import CALLER_KEYS
from .._store.manifest import GitState
from .._store.snapshots import is_id

if TYPE_CHECKING:
    from .._operations.browsing import Step
    from .._operations.reversing import Reversed
    from .._restore.restore import Restoration

NOTHING_RESTORED: dict[str, Any] = {
    "txid": None,
    "dry_run": False,
    "files": [],
    "index": [],
    "refs": {},
    "stashes": [],
    "displaced": None,
    "warnings": [],
    "not_restored": [],
    "steps": [],
}


def verdict(of: Verdict) -> dict[str, Any]:
    fields = {"decision": of.decision, "code": of.code, "explanation": of.explanation}
    return {**fields, "paths": list(of.paths), "txid": of.txid, "notes": list(of.notes)}


def summary(transaction: Transaction) -> dict[str, Any]:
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
        "pinned": transaction.pinned,
        "partial": transaction.partial,
        "problems": [*transaction.damage, *transaction.missing],
    }


def details(transaction: Transaction) -> dict[str, Any]:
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
    return {**summary(transaction), "entries": entries, "git": git_states, "skipped": skipped}


def restoration(done: "Restoration", dry_run: bool) -> dict[str, Any]:
    transaction, plan, warnings, left_out, displaced, _ = done
    return {
        "txid": transaction.txid,
        "dry_run": dry_run,
        "files": [{"path": item.path, "action": item.action} for item in plan.items],
        "index": [path for git in plan.git for path in git.index_entries],
        "refs": {move.name: move.new for git in plan.git for move in git.moves},
        "stashes": [stash.oid for git in plan.git for stash in git.stashes],
        "displaced": displaced,
        "warnings": [*left_out, *warnings],
        "not_restored": [*dict.fromkeys(plan.conflicts), *left_out],
        "steps": [transaction.txid] if is_id(transaction.txid) else [],
    }


def reversal(done: "Reversed", dry_run: bool) -> dict[str, Any]:
    """Git's state and the new step are those of the first workspace; the lists of files and steps are of all."""
    plan, plans = done.reversal, [each.reversal for each in done.everywhere]
    actions = {fspaths.absolute(p, each.timeline.workspace.root): str(a) for each in plans for p, a in each.actions()}
    actions |= {path: action for each in plans for path, action in each.outside.items()}
    left_out = [text for each in plans for text in each.left_out]
    others = [
        f"in {each.reversal.timeline.workspace.root}, this is step {each.step}" for each in done.elsewhere if each.step
    ]
    return {
        "txid": next((step.txid for each in plans for step in each.steps if step.txid and step.by != "guard"), None),
        "dry_run": dry_run,
        "files": [{"path": path, "action": action} for path, action in actions.items()],
        "index": list(plan.indexed),
        "refs": plan.refs,
        "stashes": [stash[0] for stash in plan.stashes if stash not in plan.stashes_now],
        "displaced": done.displaced,
        "warnings": [*left_out, *(text for each in plans for text in each.warnings), *others],
        "not_restored": left_out,
        "steps": [step.id for each in plans for step in each.steps],
        "step": done.step,
    }


def step(of: "Step") -> dict[str, Any]:
    snapshot, caller = of.snapshot, of.snapshot.caller
    who = ("host", "session", "agent", "turn", "prompt", "tool", "command")
    return {
        "id": snapshot.id,
        "time": utc(snapshot.time / 1000),
        "by": snapshot.by,
        **{name: getattr(caller, name) or None for name in who},
        "changes": [
            {"path": c.path, "change": c.change, **({"from": c.source} if c.source else {})} for c in of.changes
        ],
        "refs": {name: {"from": old, "to": new} for name, (old, new) in snapshot.delta.refs.items()},
        "index": list(snapshot.delta.indexed),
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
