"""The credentials that git's reading commands show, and the guard's own where they do not mask them."""

import os
from collections.abc import Iterator
from contextlib import suppress

from .. import _git
from .._base import fspaths
from .._effects.git import resolved
from .._effects.git.command import GitCommand, Unbounded
from .._effects.options import Options, parse
from .._git import GitError, Repo
from .._secrets.names import is_credential_name
from .._shell.invocations import UNKNOWN, Invocation, Word
from .._store import places
from .._workspace import gitstatus
from . import patches, paths
from .search import Search
from .secret import Secret

_OPTIONS = """
    patch|p|u|unified|U? no-index e= S= G= n= grep= format= pretty?
    summary|stat|numstat|shortstat|name-only|name-status|raw|no-patch|s|quiet|check|files-with-matches|count|l|c|q|t
"""
_ALWAYS_SHOW = ("show", "diff", "blame", "annotate", "grep", "cat-file", "archive", "range-diff")


def shown_by(inv: Invocation, search: Search) -> list[Secret]:
    with suppress(Unbounded, GitError):  # what git cannot read, it cannot show
        if inv.program == "git-guard":
            return _by_the_guard(inv, search)
        git, _ = resolved(inv, search.line)
        if git.name == "guard":
            return _by_the_guard(git.inv.running([Word("git-guard"), *git.args]), search)
        if _shows_content(git):
            return list(_by_git(git, search))
    return []


def _by_the_guard(inv: Invocation, search: Search) -> list[Secret]:
    if inv.args and inv.args[0].text == "git":
        git, _ = resolved(inv.running(inv.args), search.line)
        return list(_on_the_timeline(git, search)) if _shows_content(git) else []
    options = parse(inv.args, "reveal help|h")
    return (
        [Secret("whatever `--reveal` unmasks", kind="history")]
        if options.has("reveal") and not options.has("help")
        else []
    )


def _shows_content(git: GitCommand) -> bool:
    options = parse(git.args, _OPTIONS)
    if options.has("patch") or (git.name == "show" and any(":" in word.text for word in options.operands)):
        return True
    return git.name in _ALWAYS_SHOW and (git.name == "blame" or not options.has("summary"))


def _by_git(git: GitCommand, search: Search) -> Iterator[Secret]:
    """Only a file that is named. A diff of the whole tree is not followed."""
    options = parse(git.args, _OPTIONS)
    if git.name in ("show", "log", "diff"):
        yield from _by_pathspec(git, options, search)
    if git.name in ("show", "cat-file"):
        for word in options.operands:
            if ":" in word.text and is_credential_name(word.text.rpartition(":")[2]) and (repo := git.repo()):
                yield from _in_revision(word, git, repo, search)
    elif git.name in ("diff", "blame", "annotate", "grep"):
        named = (path for word in options.operands for path in paths.named(word, git.inv, git.line, searches=False))
        for secret in filter(None, (search.in_file(path, is_outgoing=False) for path in named)):
            repo = git.repo()
            name = fspaths.relative(secret.path, repo.root) if repo else secret.path
            if options.has("no-index") or not repo or os.path.isabs(name) or gitstatus.index_entries(repo, [name]):
                yield secret


def _by_pathspec(git: GitCommand, options: Options, search: Search) -> Iterator[Secret]:
    """Any version of a credential file that it names, other than the one in HEAD."""
    words = [word for word in options.operands if word.known and ":" not in word.text]
    pathspecs = [word.text for word in words if paths.asks_for_a_credential(word)]
    if not pathspecs or not (repo := git.repo()) or not (head := _git.resolve(repo, "HEAD")):
        return
    here = ("-C", git.inv.cwd)
    changed = patches.suspects(repo, repo.root, (*here, "diff-index", "--cached"), (head, "--", *pathspecs), search)
    revisions = [word.text for word in words[: options.before_dashes] if word.text not in pathspecs]
    if git.name != "diff" or revisions:
        query = ("--all", f"--max-count={patches.MAX_COMMITS}", "--", *pathspecs)
        changed += patches.suspects(repo, repo.root, (*here, *patches.LOG), query, search)
    found = list(patches.in_blobs(repo, repo.root, changed, search))
    yield from (secret._replace(path="", text=None) for secret in patches.new_among(found, repo, [head]))


def _in_revision(word: Word, git: GitCommand, repo: Repo, search: Search) -> Iterator[Secret]:
    name = word.text.rpartition(":")[2]
    oid, committed = (_git.resolve(git.inv.cwd, each) for each in (word.text, f"HEAD:{name}"))
    if oid and oid != committed:
        found = patches.in_blobs(repo, repo.root, [patches.Changed(name, oid)], search)
        yield from (secret._replace(origin=word.text, path="") for secret in found)


def _on_the_timeline(git: GitCommand, search: Search) -> Iterator[Secret]:
    """Any version of the files that it names, or else of all that a step has changed or that git does not have."""
    from .._store.chain import Chain

    line = search.line
    repo = line.repos.at(git.inv.cwd) if UNKNOWN not in git.inv.cwd else None
    workspace = line.workspace.at(repo) if repo else line.workspace
    pathspecs = _pathspecs(git, workspace.root)
    found: list[Secret] = []
    for private in places.private_stores(workspace):
        store = Chain(private, workspace.worktree).store
        query = (*patches.LOG, f"--max-count={patches.MAX_COMMITS}")
        changed = patches.suspects(store, workspace.root, query, ("--", *pathspecs), search)
        found += patches.in_blobs(store, workspace.root, changed, search)
    if repo and not repo.bare:  # the command takes a snapshot first
        status = line.repos.status(repo)
        for path in (
            fspaths.absolute(name, repo.root) for name in (*status.changes, *status.untracked, *status.ignored)
        ):
            if not pathspecs or any(fspaths.selects(fspaths.absolute(each, repo.root), path) for each in pathspecs):
                found += filter(None, [search.at_real_path(path)])
        found = patches.new_among(found, repo, list(filter(None, [status.head])))
    return (secret._replace(path="", text=None, kind="history") for secret in found)


def _pathspecs(git: GitCommand, root: str) -> list[str]:
    """From the top. There are none if it may show any file."""
    options = parse(git.args, _OPTIONS)
    texts = [word.text for word in options.operands]
    if not all(word.known for word in options.operands):
        return []
    objects = texts[-1:] if git.name == "cat-file" else texts if git.name == "show" else []
    if objects and all(":" in text for text in objects):
        names = [text.partition(":")[2] for text in objects]
        texts = [name if name.startswith(("./", "../")) else os.path.join(root, name) for name in names]
    elif options.before_dashes is not None:
        texts = texts[options.before_dashes :]
    else:
        texts = [text for text in texts[git.name == "grep" :] if os.path.lexists(os.path.join(git.inv.cwd, text))]
    names = [fspaths.relative(fspaths.absolute(text, git.inv.cwd), root) for text in texts]
    return [] if any(os.path.isabs(name) or name.startswith(":") for name in names) else names
