"""The plain git commands that get a transaction's content back without the guard, though not every mode and time."""

from collections.abc import Iterator, Sequence

from .. import _git
from .._base.text import shell_word
from .._store import layout
from .._store.catalog import Catalog, Part
from .._store.manifest import Entry, GitState


def lines_for(part: Part, catalog: Catalog, cwd: str) -> Iterator[str]:
    manifest, state, repo = part.manifest, part.manifest.git, catalog.workspace.repo
    ref, reader = layout.ref_of(manifest), catalog.reader(part.store)
    has_own_ref = reader.has(ref) and reader.resolve(ref) == part.commit
    name = ref.removeprefix("refs/") if has_own_ref else part.commit
    stash_shaped = part.files_commit != part.commit
    files = f"{name}^4" if stash_shaped else name
    stored = [entry for entry in manifest.files if entry.is_stored]
    at_top = repo is not None and part.root == repo.root == cwd
    git = "git" if at_top else f"git -C {shell_word(part.root or '.')}"

    is_for_a_repository = state and not (state.rebuilds or state.worktree or manifest.kind == "checkpoint")
    if state and (is_for_a_repository or not part.is_private):
        if part.is_private:
            yield f"{git} fetch --no-tags {shell_word(part.store.git_dir)} {ref}"
        yield from (f"{git} cat-file blob {oid} | {git} index-pack --stdin" for oid in state.packs)
        yield from _refs_and_stashes(state, git)
        if stash_shaped:
            yield f"{git} stash apply --index {part.commit if part.is_private else name}"
            indexed = {path for path, entry in state.indexed.items() if entry}
            stored = [e for e in stored if e.path not in indexed and (e.fate != "deleted" or e.tracked)]
    if part.is_private:
        yield from _private_files(part, stored, files)
    else:
        yield from _restore(git, stored, files)


def _refs_and_stashes(state: GitState, git: str) -> Iterator[str]:
    for ref in state.refs:
        short = shell_word(_git.short(ref.name))
        if ref.name in (state.branch, "HEAD"):
            how = "--keep" if state.checks_out else "--mixed" if state.indexed else "--soft"
            yield f"{git} reset {how} {ref.oid}"
        elif ref.tags:
            yield f"{git} tag -f {short} $({git} cat-file blob {ref.tags[0]} | {git} mktag)"
        else:
            yield f"{git} update-ref {shell_word(ref.name)} {ref.oid}"
    yield from (f"{git} stash store -m {shell_word(stash.message)} {stash.oid}" for stash in state.stashes)


def _restore(git: str, stored: Sequence[Entry], source: str) -> Iterator[str]:
    own = [entry.path for entry in stored if layout.has_own_path(entry)]
    if tops := own if len(own) <= 5 else sorted({path.partition("/")[0] for path in own}):
        literal = " --literal-pathspecs" if any(char in top for top in tops for char in "*?[:\\") else ""
        yield f"{git}{literal} restore --overlay --source={source} -- {' '.join(map(shell_word, tops))}"


def _private_files(part: Part, stored: Sequence[Entry], source: str) -> Iterator[str]:
    """They are written straight from the private store, so the repository gets none of their objects."""
    store = f"--git-dir={shell_word(part.store.git_dir)}"
    if part.root and _git.nearest(part.root) == part.root:
        is_closed = any(entry.version and not entry.version.mode & 0o044 for entry in part.manifest.files)
        for line in _restore(f"git -C {shell_word(part.root)} {store} --work-tree=.", stored, source):
            yield f"(umask 077; {line})" if is_closed else line
        stored = [entry for entry in stored if not layout.has_own_path(entry)]
    yield from (f"git {store} show {shell_word(f'{source}:{layout.place_in_tree(entry)}')}" for entry in stored[:3])
