"""Checking that every object and manifest is present and right."""

from collections.abc import Container, Iterator, Sequence

from .. import _git
from .._git import GitError, Repo
from .catalog import Catalog, Part, Transaction
from .layout import HISTORY
from .manifest import GitState
from .objects import Damaged, Reader
from .pack import hasher


class Verifier:
    """Hashes each object once, however many transactions share it."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.problems: dict[tuple[str, str], str | None] = {}

    def damage(self, transaction: Transaction) -> list[str]:
        found = list(transaction.damage)
        for part in transaction.parts:
            found += self._part(part)
        return found

    def _part(self, part: Part) -> Iterator[str]:
        manifest, git = part.manifest, part.manifest.git or GitState()
        named = {entry.oid: entry.path for entry in (*manifest.files, *git.operation) if entry.is_stored}
        if manifest.kind != "checkpoint":  # a checkpoint may leave staged content that is large to the repository
            named = {oid: f"{path} (staged)" for path, oid in git.staged_blobs if not part.store.is_partial} | named
        if manifest.kind != "checkpoint" and not (git.rebuilds or git.packs):
            named |= {oid: ref.name for ref in git.refs for oid in ref.tags or [ref.oid]}
            named |= {stash.oid: f"stash {stash.message}" for stash in git.stashes}
        for oid, name in named.items():
            if problem := self._object(part.store, oid):
                yield f"{name}: {problem}"

        # The user's own history is for `git fsck` to check.
        theirs = () if part.is_private else ("--not", "--branches", "--tags", "--remotes")
        yield from self._reached(part.store, (part.commit, *theirs), named)

    def history(self, private: Repo) -> list[str]:
        """What is wrong with the copies of commits that no remote has."""
        return list(self._reached(private, [f"--glob={HISTORY}"]))

    def _reached(self, store: Repo, revisions: Sequence[str], checked: Container[str] = ()) -> Iterator[str]:
        missing = "--missing=allow-promisor" if store.is_partial else "--missing=print"
        try:
            listed = _git.lines(store, "rev-list", "--objects", "--no-object-names", missing, *revisions)
        except GitError as error:
            yield f"its commits cannot be followed ({error})"
            return
        oids = (line.lstrip("?") for line in listed)
        yield from filter(None, (self._object(store, oid) for oid in oids if oid not in checked))

    def _object(self, store: Repo, oid: str) -> str | None:
        key = store.common_dir, oid
        if key not in self.problems:
            self.problems[key] = problem_with(self.catalog.reader(store), oid)
        return self.problems[key]


def problem_with(reader: Reader, oid: str) -> str | None:
    try:
        digest = hasher(reader.store.object_format, *reader.info(oid))
        for chunk in reader.chunks(oid):
            digest.update(chunk)
    except Damaged as error:
        return str(error)
    return None if digest.hexdigest() == oid else f"object {oid} has the wrong content"
