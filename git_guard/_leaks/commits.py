"""What a `git commit` would add, once the commands before it in the line have staged their part."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from .. import _git
from .._base import fspaths
from .._effects.git.command import GitCommand
from .._effects.options import Options, parse
from .._git import Repo
from .._store.pack import object_id
from .._workspace import gitstatus
from . import patches
from .exclusions import Exclusions
from .flow import Flow
from .secret import Secret

COMMIT_OPTIONS = """
    message|m= file|F= all|a include|i dry-run reuse-message|C= reedit-message|c= fixup= squash= author= date=
    template|t= cleanup= trailer= gpg-sign|S? untracked-files|u? amend allow-empty
"""
_EVERYTHING = [":/"]


class Staging(NamedTuple):
    """An earlier command that changes the index."""

    cwd: str
    pathspecs: list[str]
    adds: bool  # or else it takes them out
    untracked: tuple[str, ...] | None = None  # the options of `ls-files` for the new files that it takes
    untracks: bool = False  # as `git rm` does


def _staging_by(git: GitCommand) -> Staging | None:
    options = parse(git.args, "all|A update|u force|f dry-run|n intent-to-add|N staged|S soft source|s= chmod=")
    pathspecs = git.pathspecs(options.operands)
    if options.has("dry-run", "soft"):
        return None
    if git.name in ("add", "stage") and (pathspecs or options.has("all", "update")):
        untracked = None if options.has("update") else () if options.has("force") else ("--exclude-standard",)
        return Staging(git.inv.cwd, pathspecs or _EVERYTHING, True, untracked)
    if git.name in ("rm", "reset") or (git.name == "restore" and options.has("staged")):
        return Staging(
            git.inv.cwd, [each for each in pathspecs if each != "HEAD"] or _EVERYTHING, False, untracks=git.name == "rm"
        )
    return None


def added(git: GitCommand, options: Options, flow: Flow) -> list[Secret]:
    repo, cwd = git.repo(), git.inv.cwd
    earlier = list(filter(None, map(_staging_by, flow.git_commands)))
    if repo is None:
        return list(_in_a_new_repository(cwd, earlier, flow))
    steps = [each for each in earlier if flow.line.repos.at(each.cwd) == repo]
    if options.has("all") or options.operands:
        steps.append(Staging(cwd, git.pathspecs(options.operands) or _EVERYTHING, True))
    head = _git.resolve(repo, "HEAD")
    base = head or object_id(repo.object_format, "tree", b"")
    found: list[Secret] = []
    if not any(step.pathspecs == _EVERYTHING for step in steps):
        staged = patches.suspects(repo, repo.root, ("diff-index", "--cached"), (base,), flow.search)
        found += patches.in_blobs(repo, repo.root, staged, flow.search)
    for number, step in enumerate(steps):
        if found:  # it stages these anew, or takes them out
            found = [secret for secret in found if not _covers(step, secret.path, repo)]
        if step.adds:
            found += _in_worktree(step, steps[:number], repo, base, flow)
    if found and options.operands and not options.has("include"):
        found = [secret for secret in found if _covers(steps[-1], secret.path, repo)]
    merged = _git.resolve(repo, "MERGE_HEAD") if found else None
    return patches.new_among(found, repo, list(filter(None, (head, merged))))


def _covers(step: Staging, path: str, repo: Repo) -> bool:
    """Git would say so only of a file that is there already."""

    def selects(pathspec: str) -> bool:
        place = repo.root if pathspec.startswith(":/") else step.cwd
        return fspaths.selects(fspaths.absolute(pathspec.removeprefix(":/"), place), path)

    prefixes = (":!", ":^", ":(exclude)")
    excluded = [each.removeprefix(prefix) for each in step.pathspecs for prefix in prefixes if each.startswith(prefix)]
    wanted = [each for each in step.pathspecs if not each.startswith(prefixes)] or ["."]
    return any(map(selects, wanted)) and not any(map(selects, excluded))


def _in_worktree(step: Staging, earlier: Sequence[Staging], repo: Repo, base: str, flow: Flow) -> list[Secret]:
    """What the step stages."""

    def name_of(secret: Secret) -> str:
        return fspaths.relative(secret.path, repo.root)

    query, here = (base, "--", *step.pathspecs), ("-C", step.cwd)
    names = [each.name for each in patches.suspects(repo, repo.root, (*here, "diff-index"), query, flow.search)]
    if step.untracked is not None:
        listing = ("ls-files", "-z", "--full-name", "--others", *step.untracked, "--", *step.pathspecs)
        names += _git.records(repo, *here, *listing, ok=(0, 128))
    on_disk = _in_files(names, repo.root, flow)
    found = [each for each in on_disk if flow.gone.isdisjoint((each.path, *fspaths.parents(each.path)))]
    made = (each for each in _made_by_the_line(flow) if fspaths.within(each.path, repo.root))
    found += [each for each in made if _covers(step, each.path, repo)]
    if not found:
        return []

    names = list(map(name_of, found))
    indexed, filters = gitstatus.index_entries(repo, names), gitstatus.filters(repo, names)
    ignored = gitstatus.ignored(repo, names) if step.untracked else set()

    def is_staged(secret: Secret) -> bool:
        name = name_of(secret)
        if filters.get(name, "lfs") != "lfs":  # such as git-crypt's, which keeps the text out of the commit
            return False
        if name in indexed and not any(each.untracks and _covers(each, secret.path, repo) for each in earlier):
            return True
        return step.untracked is not None and name not in ignored and not _is_ignored_by_then(name, step, flow)

    return list(filter(is_staged, found))


def _in_files(names: Sequence[str], root: str, flow: Flow) -> Iterator[Secret]:
    """Credential files come first, since there is a limit."""
    paths = sorted((f"{root}/{name}" for name in names), key=lambda path: not flow.search.is_private(path))
    return filter(None, (flow.search.at_real_path(path) for path in paths))


def _made_by_the_line(flow: Flow) -> Iterator[Secret]:
    """They are not on disk yet."""
    search = flow.search
    for path, secrets in flow.filled.items():
        yield from (secret._replace(origin=search.name_of(path), path=path) for secret in secrets)
    for path in flow.line.past.written:
        data = flow.written(path).encode(errors="replace")
        if secret := search.in_content(path, len(data), partial(bytes, data), search.is_private(path), path):
            yield secret


def _is_ignored_by_then(name: str, step: Staging, flow: Flow) -> bool:
    """As after `echo .env >>.gitignore`."""
    exclusions = Exclusions()
    for path in flow.line.past.written:
        if step.untracked and path.endswith(("/.gitignore", "/info/exclude")):
            exclusions.add_lines(flow.written(path))
    return exclusions.leave_out(".", name)


def _in_a_new_repository(root: str, earlier: Sequence[Staging], flow: Flow) -> Iterator[Secret]:
    """`git init && git add . && git commit`. Searching for nothing lists the files, with no repository."""
    for step in earlier:
        if step.adds and step.cwd == root and os.path.isdir(root):
            pathspecs = [] if step.pathspecs == _EVERYTHING else step.pathspecs
            query = ("grep", "--no-index", *(step.untracked or ()), "-lz", "-e", "", "--", *pathspecs)
            names = _git.records(root, *query, ok=(0, 1, 128))
            yield from _in_files([name for name in names if not _is_ignored_by_then(name, step, flow)], root, flow)
