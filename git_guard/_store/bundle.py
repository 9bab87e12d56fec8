"""Moving transactions and steps between machines as a git bundle."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from .. import _git
from .._base import fs, fspaths
from .._base.errors import GuardError
from .._base.request import Caller
from .._git import GitError, Repo
from .._workspace import Workspace
from . import auditlog, layout, marks, places, usage
from .catalog import Catalog, Transaction
from .layout import TRANSACTIONS
from .marks import ID
from .objects import Damaged, Reader, add_shallow, borrowing, copied, deepen, lacking, shallow, update_refs
from .pack import pack_path

PRIVATE = "refs/agent-guard-private/"
TIMELINE = "refs/agent-guard-timeline/"


class Bundle(NamedTuple):
    file: str
    exported: list[str]
    incomplete: list[str]  # the ids with a part that was left out
    steps: list[str]


class Steps(NamedTuple):
    """A timeline that is to go in a bundle."""

    store: Repo
    ids: list[str]
    refs: Callable[[Repo], dict[str, str]]  # given a repository that sees its objects


def export(
    catalog: Catalog, transactions: Sequence[Transaction], path: str, private: bool, steps: Steps | None = None
) -> Bundle:
    refs: dict[str, str] = {}
    stores: dict[str, Repo] = {}
    incomplete: list[str] = []
    own = {store.common_dir for store in catalog.stores}
    for transaction in transactions:
        for part in transaction.parts:
            if private if part.is_private else part.store.common_dir in own:
                refs.setdefault((PRIVATE if part.is_private else TRANSACTIONS) + transaction.txid, part.commit)
                stores[part.store.common_dir] = part.store
            elif transaction.txid not in incomplete:
                incomplete.append(transaction.txid)
    if not (refs or steps):
        hints = ["what is saved here is all in the private store; `--private` includes that"] if incomplete else []
        raise GuardError("there is nothing to export", *hints)

    exported = sorted({name.rpartition("/")[2] for name in refs})
    with borrowing([*stores.values(), *([steps.store, *catalog.stores] if steps else [])]) as view:
        if steps:
            refs |= steps.refs(view)
            _cut_only_where_it_ends(view, refs.values())
        update_refs(view, *(f"create {name} {oid}" for name, oid in refs.items()))
        # Where history is cut short, whoever imports it must have the commit at the cut.
        # A partial clone's history is cut where it meets the remote's, since it has only some of those objects.
        pushed = (_git.refs(store, "refs/remotes") for store in catalog.stores if store.root and store.is_partial)
        cuts = [f"^{oid}" for oid in (*shallow(view), *(oid for tips in pushed for oid in tips.values()))]
        draft = f"{path}.{os.urandom(4).hex()}.tmp"
        create = ("bundle", "create", "--quiet", draft, "--ignore-missing", "--stdin")
        listing = os.fsencode("".join(f"{line}\n" for line in (*refs, *cuts)))
        try:
            _git.finish(_git.start(view, *create, umask=0o077 if private else -1), listing)
            os.replace(draft, path)
        finally:
            fs.remove(draft)
    return Bundle(path, exported, incomplete, steps.ids if steps else [])


def _cut_only_where_it_ends(view: Repo, tips: Iterable[str]) -> None:
    """The private store's history ends at what was pushed, and the repository has the rest."""
    ends = deepen(view)
    reached = _git.lines(view, "rev-list", "--stdin", stdin=tips)
    fs.remove(os.path.join(view.git_dir, "shallow"))
    add_shallow(view, list(set(ends).intersection(reached)))


@contextmanager
def refusing(path: str) -> Iterator[None]:
    try:
        yield
    except (GitError, Damaged) as error:
        raise GuardError(
            f"cannot import {path}: {error}",
            "it must come from `git guard export`, in a clone of this project with the same object format",
        ) from None


@contextmanager
def opened(workspace: Workspace, path: str) -> Iterator[Repo]:
    """A temporary repository with the bundle's refs, once git and we have checked them."""
    if not os.path.isfile(path):
        raise GuardError(f"{path} is not a file")
    with borrowing([workspace.repo or places.private_store(workspace)]) as view:
        specs = (f"{prefix}*:{prefix}*" for prefix in (TRANSACTIONS, PRIVATE, TIMELINE))
        with refusing(path):
            fetch = ("-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags")
            _git.git(view, *fetch, path, *specs, env={"GIT_ALLOW_PROTOCOL": "file"}, locks=True)
            _check(view, refs := _transactions(view))
        if not (refs or _git.refs(view, TIMELINE)):
            raise GuardError(f"{path} holds no transactions or steps")
        yield view


def _transactions(view: Repo) -> dict[str, str]:
    refs = _git.refs(view, TRANSACTIONS, PRIVATE)
    return {name: oid for name, oid in refs.items() if re.fullmatch(ID, name.split("/", 2)[2])}


def take_in(workspace: Workspace, view: Repo, path: str) -> list[str]:
    """Copy an opened bundle's transactions. Returns the ids that were new."""
    private, refs = places.private_store(workspace), _transactions(view)
    imported: set[str] = set()
    for prefix, store in ((PRIVATE, private), (TRANSACTIONS, workspace.repo)):
        wanted = {name[len(prefix) :]: oid for name, oid in refs.items() if name.startswith(prefix)}
        if store is None:
            if wanted:
                raise GuardError("these transactions belong in a repository", "run this in one, or `git init` first")
            continue
        present = _git.refs(store, TRANSACTIONS)
        wanted = {txid: oid for txid, oid in wanted.items() if TRANSACTIONS + txid not in present}
        with copied(view, store, lacking(view, store, wanted.values())) as pack:
            for txid in wanted:
                marks.put(store, "imported", txid)
                marks.clear(private, "purged", txid)
            update_refs(store, *(f"create {TRANSACTIONS}{txid} {oid}" for txid, oid in wanted.items()))
            usage.add_pack(private, store, pack)
        imported |= wanted.keys()
    for txid in sorted(imported):
        auditlog.record(
            private,
            "import",
            Caller(host="cli", directory=fspaths.tilde(workspace.root)),
            txid=txid,
            source=fspaths.tilde(path),
        )
    return sorted(imported)


def _check(view: Repo, refs: dict[str, str]) -> None:
    packs = [name for name in fs.listing(pack_path(view, "")) if name.endswith(".pack")]
    for name in packs:
        _git.git(
            view, "index-pack", "--fsck-objects", "-o", os.path.join(view.git_dir, name + ".idx"), pack_path(view, name)
        )
    with Reader(view) as reader:
        for name, oid in refs.items():
            if layout.read(reader, oid)[0].txid != name.rpartition("/")[2]:
                raise Damaged(f"the manifest of {name} belongs to another transaction")
