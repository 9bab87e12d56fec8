"""Git commands that delete untracked files and whole checkouts."""

import os
from collections.abc import Iterator

from ... import _git
from ..._base import fspaths
from ..._git import Repo
from ..._shell import globs
from ..._shell.bash.words import unescape
from ..._shell.invocations import Word
from ..._store.loss import Discard
from .. import copies, targets
from ..model import Delete, Effect, Overwrite, at_risk, undeterminable
from ..options import parse
from . import discards
from .command import GitCommand


def clean(git: GitCommand) -> Iterator[Effect]:
    """Ask git what it would remove: a pathspec alone does not say."""
    options = parse(git.args, "dry-run|n force|f interactive|i exclude|e= d x X")
    if options.has("dry-run") or not (repo := git.repo()):
        return
    unforced = (git.setting("clean.requireForce") or "").lower() in ("false", "no", "off", "0")
    unknown = any(not word.known for word in git.args)
    if not (options.has("force", "interactive") or unforced or unknown):
        return
    flags = [f"-{flag}" for flag in "dxX" if options.has(flag)] + ["-f"] * len(options.texts("force"))
    flags += [f"--exclude={word.text}" for word in options.given.get("exclude", ()) if word.known]
    specs = git.pathspecs(options.operands)
    certain = _would_remove(git, repo, flags, specs)
    yield from (Delete(path, recursive=True, guess=unknown, picked_by="git clean") for path in certain)

    guesses = []
    if git.past.ignores_changed or (unknown and options.before_dashes is None):
        guesses += _would_remove(git, repo, [*(flag for flag in flags if flag != "-X"), "-x"], specs)
    if git.past.subcommands or git.past.written:  # an earlier invocation may leave changed files untracked
        changes = git.status(repo).changes.items()
        guesses += [fspaths.absolute(p, repo.root) for p, change in changes if not change.head]
        guesses += [w.moved_from for w in git.past.written_below.get(repo.root, ()) if w.moved_from]
    yield from (at_risk(path)._replace(picked_by="git clean") for path in guesses)


def _would_remove(git: GitCommand, repo: Repo, flags: list[str], specs: list[str]) -> list[str]:
    query = ("-C", git.inv.cwd, "-c", "core.quotePath=true", "clean", "--dry-run", *flags, "--", *specs)
    messages = _git.lines(repo, *query, ok=(0, 1, 128))
    names = (message.removeprefix("Would remove ") for message in messages if message.startswith("Would remove "))
    return [fspaths.absolute(unescape(name[1:-1]) if name.startswith('"') else name, git.inv.cwd) for name in names]


def mv(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "force|f dry-run|n")
    if not options.has("dry-run"):
        clobber = Word("-f" if options.has("force") else "-n")
        yield from copies.rename(git.inv.running([Word("mv"), clobber, Word("--"), *options.operands]), git.line)


def worktree(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "force|f")
    if len(options.operands) < 2 or options.operands[0].text != "remove" or not (repo := git.repo()):
        return
    name = options.operands[1]
    if not name.known:
        if options.has("force"):
            yield undeterminable(f"removes the worktree {targets.shown(name)}, which is only known at run time")
        return
    listed = _git.records(repo, "worktree", "list", "--porcelain", "-z")
    folders = [record[9:] for record in listed if record.startswith("worktree ")][1:]
    spelled = fspaths.real(os.path.join(git.inv.cwd, name.text))
    for listed_as in folders:  # git also takes the last names of a worktree's path
        folder = fspaths.real(listed_as)
        if folder == spelled or fspaths.matches(listed_as, "*/" + globs.escape(name.text.strip("/"))):
            linked = git.line.repos.at(folder)
            if linked and linked.root == folder:
                yield from _remove_checkout(git, repo, linked, options.has("force"))


def _remove_checkout(git: GitCommand, repo: Repo, linked: Repo, forced: bool) -> Iterator[Effect]:
    status = git.status(linked)
    if not (forced and (status.changes or status.untracked)):
        # Only ignored files can be lost, and git does not ask about those.
        yield from (at_risk(fspaths.absolute(name, linked.root)) for name in status.ignored)
        return
    yield Delete(linked.root, recursive=True)
    yield at_risk(linked.git_dir)
    staged = (blob.oid for c in status.changes.values() if not c.is_submodule for blob in c.stages.values())
    yield Discard(repo, keeps=(*filter(None, [status.head]), *staged))


def submodule(git: GitCommand) -> Iterator[Effect]:
    verb, *args = parse(git.args, permute=False).operands or [Word("")]
    if verb.text not in ("deinit", "update", "foreach") or not (repo := git.repo()):
        return
    options = parse(args, "force|f all recursive jobs|j= depth= reference=", permute=verb.text != "foreach")
    named = verb.text != "foreach" and options.operands
    found = discards.submodules(git, repo, git.pathspecs(options.operands) if named else [":/"])
    for inner in found:  # grows as it goes
        inside = git._replace(inv=git.inv._replace(cwd=inner.root), location=())
        found += discards.submodules(inside, inner) if options.has("recursive") else []
        if verb.text == "foreach":
            if len(options.operands) == 1:
                yield from git.line.script(options.operands[0], inside.inv.running([]))
            else:
                yield from git.line.run(inside.inv.running(options.operands))
        elif verb.text == "update" and options.has("force"):
            yield from discards.reset(inside._replace(args=(Word("--hard"),)))
        elif options.has("force"):
            yield Delete(inner.root, recursive=True)
            yield Overwrite(os.path.join(inner.git_dir, "config"), guess=True)
