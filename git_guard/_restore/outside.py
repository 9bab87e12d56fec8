"""Taking back what steps changed where no timeline reaches. Their transactions have those files."""

import os
from collections.abc import Sequence

from .._base import fspaths
from .._base.request import Caller
from .._base.text import some
from .._store.catalog import Catalog
from . import plan as plans
from .restore import apply
from .reversal import Reversal


def take_back(reversal: Reversal, paths: Sequence[str], origin: Caller, force: bool, dry_run: bool) -> None:
    """Newest first, since each finds the file as the next older one left it. A later edit stays, and is named."""
    timeline = reversal.timeline
    with Catalog(timeline.workspace, [timeline.private]) as catalog:
        for step in (step for step in reversal.steps if step.by == "agent" and step.elsewhere and step.txid):
            transaction = catalog.load(step.txid)
            files = (entry.path for part in (transaction.parts if transaction else ()) for entry in part.manifest.files)
            wanted = {p for p in files if os.path.isabs(p) and (not paths or any(fspaths.selects(w, p) for w in paths))}
            if not (transaction and wanted):
                named = [path for path in step.elsewhere if not path.endswith("/")]
                reversal.left_out += [f"no copy is left of {some(named)}"] if named and not paths else []
                continue
            plan = plans.make(catalog, transaction, "all" if force or dry_run else "unedited")
            items, conflicts = [i for i in plan.items if i.path in wanted], [p for p in plan.conflicts if p in wanted]
            if items and not dry_run:
                done = apply(catalog, transaction, plans.Plan(items, [], [], False, [], []), origin)
                reversal.warnings += [f"what this replaced outside is saved as {done.displaced}"] * bool(done.displaced)
            reversal.outside |= {item.path: item.action for item in items}
            if conflicts:
                names = some(list(map(fspaths.tilde, conflicts)))
                reversal.left_out.append(
                    f"{names} has changed since; `git guard undo --force {step.txid}` overwrites it"
                )
