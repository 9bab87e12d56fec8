"""Git commands that throw away uncommitted changes."""

import os
from collections.abc import Iterable, Iterator, Sequence

from ... import _git
from ..._base import fs, fspaths
from ..._git import Repo
from ..._shell.invocations import Word
from ..._store.loss import Discard, in_operation
from ..._workspace import gitstatus
from ..model import Effect, Hazard
from ..options import Options, parse
from .command import GitCommand

# Past this many, files that only differ between two commits are left for git to give back.
_MAX_CLEAN_FILES = 2000
_DIFF = ("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=all")
_PATHS = "pathspec-from-file= patch|p recurse-submodules? conflict="
_EVERYTHING = [":/"]


def changed(git: GitCommand, repo: Repo) -> list[str]:
    return [path for path, change in git.status(repo).changes.items() if not change.is_submodule]


def _staged_only_copy(git: GitCommand, repo: Repo, paths: Iterable[str]) -> list[str]:
    """The paths whose staged content is in neither HEAD nor the worktree, or may not be by then."""
    changes, written = git.status(repo).changes, git.past.written
    staged = (path for path in paths if path in changes and changes[path].staged and changes[path].stages)
    return [path for path in staged if changes[path].unstaged or os.path.join(repo.root, path) in written]


def untracked_at_risk(git: GitCommand, repo: Repo, target_known: bool) -> list[str]:
    """An earlier invocation may have added untracked files, and an unknown commit may have any path."""
    spared = target_known and not {"add", "stage", "commit", "update-index"} & {*git.past.subcommands}
    return [] if spared else [path for path in git.status(repo).untracked if not path.endswith("/")]


def _present(repo: Repo, path: str) -> bool:
    """Is anything at `path`, or is a file where one of its folders would be?"""
    full = os.path.join(repo.root, path)
    above = next(parent for parent in fspaths.parents(full) if os.path.lexists(parent))
    return os.path.lexists(full) or fs.is_link(above) or not os.path.isdir(above)


def _between(git: GitCommand, repo: Repo, target: str | None) -> tuple[list[str], list[str]]:
    """The paths that moving from HEAD to `target` changes, and those of them where something untracked is."""
    head = git.status(repo).head
    if not head or not target or target == head:
        return [], []
    added = git.paths(repo, *_DIFF, "--diff-filter=A", head, target)
    return git.paths(repo, *_DIFF, head, target), [path for path in added if _present(repo, path)]


def _current(git: GitCommand, repo: Repo) -> str:
    return git.past.branches.get(repo) or git.status(repo).branch or "HEAD"


def _moves(git: GitCommand, repo: Repo, target: str | None) -> dict[str, str | None]:
    """The current branch, if pointing it at `target` may drop commits."""
    status = git.status(repo)
    branch = _current(git, repo)
    if target is None or git.past.subcommands:
        return {branch: target}
    dropped = status.head and _git.lines(repo, "rev-list", "-1", status.head, f"^{target}")
    return {branch: target} if dropped else {}


def hard(git: GitCommand, repo: Repo, target: str | None, known: bool = True) -> Discard:
    """Make the index and the worktree match `target`."""
    differing, in_the_way = _between(git, repo, target)
    paths = [*changed(git, repo), *in_the_way, *untracked_at_risk(git, repo, known)]
    if paths or differing:
        paths += differing if len(differing) <= _MAX_CLEAN_FILES else []
    unique, changes = tuple(dict.fromkeys(paths)), git.status(repo).changes
    # What a sparse checkout leaves off the disk was not deleted, and follows HEAD.
    absent = [path for path in unique if path not in changes and not _present(repo, path)]
    outside = gitstatus.index_entries(repo, absent).keys() & absent if absent else ()
    return Discard(
        repo,
        tuple(path for path in unique if path not in outside),
        unique,
        checks_out=True,
        ends_operation=in_operation(repo),
    )


def _if_lossy(git: GitCommand, discard: Discard, options: Options | None = None) -> Iterator[Discard]:
    """The discard, unless it only replaces what git can give back, and those of any submodules."""
    status = git.status(discard.repo)
    untracked = (path for path in discard.files if path not in status.changes and _present(discard.repo, path))
    tracked = set(git.paths(discard.repo, "ls-files", "-z", "--full-name", ":/")) if discard.files else set()
    touched = status.changes.keys() & {*discard.files, *discard.staged}
    dirty = any(status.changes[path].staged or _present(discard.repo, path) for path in touched)
    if dirty or discard.refs or discard.ends_operation or any(path not in tracked for path in untracked):
        yield discard
    git.past.ignores_changed |= any(path.endswith(".gitignore") for path in discard.files)
    recurses = options and (options.has("recurse-submodules") or git.setting("submodule.recurse") == "true")
    for submodule in submodules(git, discard.repo) if recurses else ():
        inside = git._replace(inv=git.inv._replace(cwd=submodule.root))
        yield from _if_lossy(inside, hard(git, submodule, None), options)


def submodules(git: GitCommand, repo: Repo, pathspecs: Sequence[str] = (":/",)) -> list[Repo]:
    """The submodules that are checked out."""
    entries = git.paths(repo, "ls-files", "-sz", "--full-name", "--", *pathspecs)
    folders = (os.path.join(repo.root, e.partition("\t")[2]) for e in entries if e.startswith("160000"))
    found = (git.line.repos.at(folder) for folder in folders if os.path.lexists(os.path.join(folder, ".git")))
    return [submodule for submodule in found if submodule]


def _revision_and_paths(git: GitCommand, repo: Repo, options: Options) -> tuple[Word | None, list[str]]:
    """Tell `REVISION [--] PATH...` apart as git does."""
    operands = options.operands
    if options.before_dashes is not None or not operands:
        names_revision = bool(options.before_dashes)
    elif not (first := operands[0]).known or _git.resolve(repo, f"{first.text}^{{tree}}"):
        names_revision = True
    else:
        names_revision = not (first.pattern or git.paths(repo, "ls-files", "-z", "--", first.text))
    specs = _EVERYTHING if options.has("pathspec-from-file") else git.pathspecs(operands[names_revision:])
    return operands[0] if names_revision else None, specs or (_EVERYTHING if options.has("patch") else [])


def reset(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, f"hard merge keep soft mixed {_PATHS}")
    if not (repo := git.repo()):
        return
    status = git.status(repo)
    discards_files = options.has("hard", "merge", "keep")
    if status.head is None:
        if options.has("hard"):
            yield Hazard("COMPENSATION_FAILED", "resets a repository that has no commit to save its changes against")
        return
    revision, specs = _revision_and_paths(git, repo, options)
    if specs and not discards_files:
        yield from _unstage(git, repo, specs)
        return
    target = git.commit(repo, revision) if revision else status.head
    if revision and revision.known and not target and not git.past.unforeseen:
        return  # git will fail
    stays = revision is None or revision.text in ("HEAD", "@")
    refs = {} if stays else _moves(git, repo, target)
    if discards_files:
        known = stays or (target is not None and not {"fetch", "pull"} & {*git.past.subcommands})
        # Even a move that drops no commit has to be undone along with the files.
        moved = {} if stays or target == status.head else {_current(git, repo): target}
        for discard in _if_lossy(git, hard(git, repo, target, known)._replace(refs=refs), options):
            yield discard._replace(refs=refs or moved) if discard.repo == repo else discard
    elif refs and options.has("soft"):
        yield Discard(repo, refs=refs)
    elif refs:
        staged = [path for path, change in status.changes.items() if change.staged]
        yield Discard(repo, staged=(*staged, *_between(git, repo, target)[0]), refs=refs)
    elif not options.has("soft"):
        yield from _unstage(git, repo, _EVERYTHING)


def _unstage(git: GitCommand, repo: Repo, specs: list[str]) -> Iterator[Effect]:
    paths = git.paths(repo, *_DIFF, "--cached", "--", *specs)
    if _staged_only_copy(git, repo, paths):
        yield Discard(repo, staged=tuple(paths))


def _restore_paths(git: GitCommand, repo: Repo, source: Word | None, specs: list[str], index: bool) -> Discard:
    """Overwrite files from `source` or the index, and with `index`, their index entries too."""
    changes = git.status(repo).changes
    in_index = git.paths(repo, "ls-files", "-z", "--full-name", "--", *specs)
    tree = _git.resolve(repo, f"{source.text}^{{tree}}") if source and source.known else None
    # After an earlier git invocation, what is staged now may be in the worktree alone.
    any_change = source is not None or bool(git.past.subcommands)
    dirty = set(changed(git, repo))
    paths = [path for path in in_index if path in dirty and (any_change or changes[path].unstaged)]
    if tree:
        paths += git.paths(repo, *_DIFF, "--cached", tree, "--", *specs)
    if source:
        at_risk = untracked_at_risk(git, repo, tree is not None)
        paths += set(at_risk) & {*git.paths(repo, "ls-files", "-oz", "--full-name", "--", *specs)} if at_risk else ()
    unique = tuple(dict.fromkeys(paths))
    conflicted = tuple(path for path in unique if path in changes and set(changes[path].stages) - {0})
    return Discard(repo, unique, unique if index else conflicted)


def restore(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, f"source|s= staged|S worktree|W {_PATHS}")
    if not (repo := git.repo()):
        return
    everything = options.has("pathspec-from-file") or (options.has("patch") and not options.operands)
    specs = _EVERYTHING if everything else git.pathspecs(options.operands)
    staged = options.has("staged")
    if specs and staged and not options.has("worktree"):
        yield from _unstage(git, repo, specs)
    elif specs:
        source = options.value("source") or (Word("HEAD") if staged else None)
        yield from _if_lossy(git, _restore_paths(git, repo, source, specs, staged), options)


def checkout(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, f"force|f create|b= reset|B= orphan= merge|m detach|d ours|2 theirs|3 {_PATHS}")
    if not (repo := git.repo()):
        return
    revision, specs = _revision_and_paths(git, repo, options)
    if not specs or options.has("create", "reset", "orphan"):
        yield from _switch(git, repo, revision, options)
        if not revision or revision.known or options.has("create", "reset", "orphan"):
            return
        revision, specs = None, _EVERYTHING  # an unknown word may be a path
    elif revision and not revision.known and options.before_dashes is None:
        specs = _EVERYTHING
    yield from _if_lossy(git, _restore_paths(git, repo, revision, specs, revision is not None), options)


def switch(git: GitCommand) -> Iterator[Effect]:
    spec = "force|discard-changes|f create|c= reset|force-create|C= orphan= merge|m detach|d recurse-submodules?"
    options = parse(git.args, spec)
    if repo := git.repo():
        yield from _switch(git, repo, next(iter(options.operands), None), options)


def _switch(git: GitCommand, repo: Repo, revision: Word | None, options: Options) -> Iterator[Effect]:
    status = git.status(repo)
    name = options.value("create") or options.value("reset") or options.value("orphan") or revision
    if revision and revision.text == "-":
        revision = Word("@{-1}")
    target = status.head
    if revision:
        target = git.commit(repo, revision) or git.commit(repo, Word(f"origin/{revision.text}"))

    refs: dict[str, str | None] = {}
    if reset := options.value("reset"):
        existing = _git.refs(repo, f"refs/heads/{reset.text}" if reset.known else "refs/heads")
        refs = {ref: target for ref, oid in existing.items() if oid != target or git.past.subcommands}
    if options.has("force", "merge"):
        discard = hard(git, repo, target, known=target is not None)
    else:  # git keeps local changes, but overwrites ignored files without a word
        differing, in_the_way = _between(git, repo, target)
        ignored = tuple(path for path in in_the_way if path not in status.untracked and path not in status.changes)
        git.past.ignores_changed |= any(path.endswith(".gitignore") for path in differing)
        discard = Discard(repo, ignored, checks_out=True)
    yield from _if_lossy(git, discard._replace(refs=refs, switches=name is not None), options)
    if name and name.known:
        git.past.branches[repo] = f"refs/heads/{name.text}"


def rm(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "dry-run|n cached force|f pathspec-from-file=")
    if options.has("dry-run") or not (repo := git.repo()):
        return
    specs = _EVERYTHING if options.has("pathspec-from-file") else git.pathspecs(options.operands)
    others = ("--others", "--exclude-standard") if "add" in git.past.subcommands else ()
    paths = tuple(git.paths(repo, "ls-files", "-cz", *others, "--full-name", "--", *specs)) if specs else ()
    if options.has("cached"):
        if _staged_only_copy(git, repo, paths):
            yield Discard(repo, staged=paths)
    elif any(_present(repo, path) for path in paths) or _staged_only_copy(git, repo, paths):
        yield Discard(repo, paths, paths)


def abort(git: GitCommand) -> Iterator[Effect]:
    """`--abort` and `--skip` reset the worktree, and with it any conflicts resolved so far."""
    options = parse(git.args, "abort skip message|m= strategy|s= strategy-option|X= onto= exec|x=")
    for script in options.given.get("exec", ()) if git.name == "rebase" else ():
        yield from git.line.script(script, git.inv.running([]))
    if not options.has("abort", "skip") or not (repo := git.repo()):
        return
    if in_operation(repo) or git.past.subcommands:
        rewinds = options.has("abort") and git.name != "merge"
        starts = ("rebase-merge/orig-head", "rebase-apply/orig-head", "sequencer/head") if rewinds else ()
        start = next(filter(None, (_git.resolve(repo, name) for name in starts)), None)
        discard = hard(git, repo, start)._replace(switches=rewinds and git.name == "rebase")
        stashes = (
            ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH") if options.has("abort") else ()
        )
        for stash in filter(None, (_git.resolve(repo, name) for name in stashes)):  # which the abort applies
            paths = tuple(git.paths(repo, *_DIFF, f"{stash}^", stash))
            discard = discard.merged(Discard(repo, paths, paths))
        yield from _if_lossy(git, discard._replace(refs=_moves(git, repo, None) if rewinds else {}))


def plumbing(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "reset force|f u prefix= dry-run|n")
    overwrites = options.has("force") or (options.has("reset") and options.has("u"))
    if overwrites and not options.has("prefix", "dry-run") and (repo := git.repo()):
        tree = git.commit(repo, options.operands[-1]) if git.name == "read-tree" and options.operands else None
        yield from _if_lossy(git, hard(git, repo, tree)._replace(ends_operation=False))
