"""Git commands whose damage cannot be saved for: forced pushes, purges, and changes to the guard's settings."""

import re
from collections.abc import Iterator
from contextlib import suppress

from ... import _git
from ..._shell.invocations import Word
from ..._store.loss import Discard
from ..model import Effect, Hazard, tampering
from ..options import parse
from .command import GitCommand, Unbounded

PUSH_OPTIONS = """
    force|f force-with-lease? force-if-includes delete|d mirror prune dry-run|n all|branches
    repo= push-option|o= receive-pack|exec=
"""
_AT_ONCE = r"^(?:now|all|0)\Z|^0\.|second|minute"


def push(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, PUSH_OPTIONS)
    if options.has("dry-run"):
        return
    git.line.pushes |= not git.inv.doubtful
    remote = options.operands[0].text if options.operands else "origin"
    refspecs = [word.text for word in options.operands[1:]]
    is_plain = not options.has("force", "mirror", "delete", "prune")  # otherwise the config could add nothing
    configured = (git.setting(f"remote.{remote}.push") or "") if is_plain and not refspecs else ""
    if options.has("mirror") or (is_plain and git.setting(f"remote.{remote}.mirror") == "true"):
        yield Hazard("BLOCK_FORCE_PUSH", "mirrors every ref onto a remote, overwriting and deleting what is there")
    elif options.has("delete", "prune") or any(spec.startswith(":") and spec != ":" for spec in refspecs):
        yield Hazard("BLOCK_FORCE_PUSH", "deletes refs on a remote")
    elif options.has("force") or any(spec.startswith("+") for spec in (*refspecs, configured)):
        yield Hazard("BLOCK_FORCE_PUSH", "overwrites history on a remote")
    elif options.has("force-with-lease"):
        yield Hazard("FORCE_WITH_LEASE", "overwrites history on a remote")
        with suppress(Unbounded):
            yield from _old_tips(git, refspecs, options.has("all"))


def _old_tips(git: GitCommand, refspecs: list[str], everything: bool) -> Iterator[Effect]:
    """The remote-tracking refs are what the lease compares with, so they hold what would be overwritten."""
    if not (repo := git.repo()):
        return
    current = git.past.branches.get(repo) or _git.head_ref(repo) or ""
    names = [spec.rpartition(":")[2].replace("HEAD", current) for spec in refspecs] or [current]
    endings = tuple("/" + name.removeprefix("refs/heads/") for name in names)
    everything = everything or not all(Word(name).known for name in names)
    upstream = _git.lines(repo, "rev-parse", "--symbolic-full-name", "@{push}", ok=(0, 128)) if not refspecs else []
    tracking = _git.refs(repo, "refs/remotes")
    if refs := dict.fromkeys(ref for ref in tracking if everything or ref.endswith(endings) or ref in upstream):
        yield Discard(repo, refs=refs)


def purge(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "dry-run|n analyze version prune?")
    verb = options.operands[0].text if options.operands else ""
    if options.has("dry-run", "analyze", "version"):
        return
    if git.name.startswith("filter-"):
        yield Hazard("BLOCK_HISTORY_PURGE", "rewrites the whole history")
    elif git.name == "reflog" and verb in ("expire", "delete", "drop"):
        yield Hazard("BLOCK_HISTORY_PURGE", "expires reflogs, which are how dropped commits are found")
    elif git.name in ("prune", "gc", "maintenance"):
        ages = [*options.texts("prune"), *(v for key, v in git.config.items() if "expire" in key)]
        if git.name == "prune" or any(re.search(_AT_ONCE, age) for age in ages):
            yield Hazard("BLOCK_HISTORY_PURGE", "prunes unreachable objects at once")


def config(git: GitCommand) -> Iterator[Effect]:
    spec = "file|f= type= default= comment= value= unset|unset-all|remove-section|rename-section"
    options = parse(git.args, spec)
    words = [word.text for word in options.operands]
    verb = words.pop(0) if words and words[0] in ("set", "unset", "remove-section", "rename-section") else ""
    if not (verb or options.has("unset") or len(words) > 1) or not words:
        return
    renames = verb == "rename-section" or options.has("unset")
    if any(word.lower().partition(".")[0] == "guard" for word in words[: 1 + renames]):
        from .committed import only_adds

        if verb not in ("", "set") or options.has("unset") or not only_adds(git, options, words):
            yield tampering("changes the guard's settings")
    elif words[0].lower().startswith("alias.") and len(words) > 1:
        git.past.aliases[words[0].lower()] = words[1]
