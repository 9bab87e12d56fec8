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
from .flow import Flow
from .paths import Exclusions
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


def staging_by(git: GitCommand) -> Staging | None:
    options = parse(git.args, "all|A update|u force|f dry-run|n intent-to-add|N staged|S soft source|s= chmod=")
    pathspecs = git.pathspecs(options.operands)
    if options.has("dry-run", "soft"):
        return None
    if git.name in ("add", "stage") and (pathspecs or options.has("all", "update")):
        untracked = None if options.has("update") else () if options.has("force") else ("--exclude-standard",)
        return Staging(git.inv.cwd, pathspecs or _EVERYTHING, True, untracked)
    if git.name in ("rm", "reset") or (git.name == "restore" and options.has("staged")):
        return Staging(git.inv.cwd, [each for each in pathspecs if each != "HEAD"] or _EVERYTHING, False)
    return None


def added(git: GitCommand, options: Options, earlier: Sequence[Staging], flow: Flow) -> list[Secret]:
    repo, cwd = git.repo(), git.inv.cwd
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
    for step in steps:
        if found:  # it stages these anew, or takes them out
            found = [secret for secret in found if not _covers(step, secret.path, repo)]
        if step.adds:
            found += _in_worktree(step, repo, base, flow)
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


def _in_worktree(step: Staging, repo: Repo, base: str, flow: Flow) -> Iterator[Secret]:
    changed = patches.suspects(
        repo, repo.root, ("-C", step.cwd, "diff-index"), (base, "--", *step.pathspecs), flow.search
    )
    names = [each.name for each in changed]
    if step.untracked is not None:
        query = ("ls-files", "-z", "--full-name", "--others", *step.untracked, "--", *step.pathspecs)
        names += _not_ignored_by_then(_git.records(repo, "-C", step.cwd, *query, ok=(0, 128)), step, repo.root, flow)
    found = list(_in_files(names, repo.root, flow))
    made = [secret for secret in _made_by_the_line(flow) if fspaths.within(secret.path, repo.root)]
    if made and step.untracked is not None:
        by_name = {fspaths.relative(secret.path, repo.root): secret for secret in made}
        ignored = gitstatus.ignored(repo, by_name) if step.untracked else set()
        names = _not_ignored_by_then([name for name in by_name if name not in ignored], step, repo.root, flow)
        made = [by_name[name] for name in names]
    else:
        made = [secret for secret in made if gitstatus.index_entries(repo, [fspaths.relative(secret.path, repo.root)])]
    found += [secret for secret in made if _covers(step, secret.path, repo)]
    filters = gitstatus.filters(repo, [fspaths.relative(secret.path, repo.root) for secret in found]) if found else {}
    # A filter such as git-crypt's keeps the text out of the commit.
    return (secret for secret in found if filters.get(fspaths.relative(secret.path, repo.root), "lfs") == "lfs")


def _in_files(names: Sequence[str], root: str, flow: Flow) -> Iterator[Secret]:
    """Credential files come first, since there is a limit."""
    paths = sorted((f"{root}/{name}" for name in names), key=lambda path: not flow.search.is_private(path))
    return filter(None, (flow.search.at_real_path(path) for path in paths))


def _made_by_the_line(flow: Flow) -> Iterator[Secret]:
    """They are not on disk yet."""
    search = flow.search
    for path, secrets in flow.filled.items():
        yield from (secret._replace(origin=search.name_of(path), path=path) for secret in secrets)
    for path, writes in flow.line.past.written.items():
        data = "".join(write.text or "" for write in writes).encode(errors="replace")
        if secret := search.in_content(path, len(data), partial(bytes, data), search.is_private(path), path):
            yield secret


def _not_ignored_by_then(names: list[str], step: Staging, root: str, flow: Flow) -> list[str]:
    """As after `echo .env >>.gitignore`."""
    exclusions = Exclusions()
    for path, writes in flow.line.past.written.items():
        if step.untracked and path.endswith(("/.gitignore", "/info/exclude")):
            exclusions.add_lines("".join(write.text or "" for write in writes))
    if not exclusions.excluded:
        return names
    return [name for name in names if not exclusions.leave_out(f"{root}/{name}", f"{root}/{name.partition('/')[0]}")]


def _in_a_new_repository(root: str, earlier: Sequence[Staging], flow: Flow) -> Iterator[Secret]:
    """`git init && git add . && git commit`. Searching for nothing lists the files, with no repository."""
    for step in earlier:
        if step.adds and step.cwd == root and os.path.isdir(root):
            pathspecs = [] if step.pathspecs == _EVERYTHING else step.pathspecs
            query = ("grep", "--no-index", *(step.untracked or ()), "-lz", "-e", "", "--", *pathspecs)
            names = _git.records(root, *query, ok=(0, 1, 128))
            yield from _in_files(_not_ignored_by_then(names, step, root, flow), root, flow)
