"""Git commands that delete or move branches, tags and stashes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ... import _git
from ..._shell.invocations import UNKNOWN, Invocation, Word
from ..._store.loss import Discard
from ..model import Effect, Hazard, tampering, undeterminable
from ..options import parse
from . import discards
from .command import GitCommand, Unbounded

_TAMPERS = tampering("changes the refs that hold saved work")


def _lose(git: GitCommand, prefix: str, names: Sequence[Word], target: Word | None = None) -> Iterator[Effect]:
    """The refs with these names go, or move to `target`. An unknown name may be any under `prefix`."""
    if not names or not (repo := git.repo()):
        return
    existing = _git.refs(repo, *([prefix] if prefix else []))
    wanted = {prefix + word.text for word in names}
    if any(not word.known or word.text.startswith(("@{", "-")) for word in names):
        wanted = {name for name in existing if name.startswith(prefix or ("refs/heads/", "refs/tags/"))}
    after = git.commit(repo, target) if target else None
    if lost := {name: after for name, oid in existing.items() if name in wanted and oid != after}:
        yield Discard(repo, refs=lost)


def branch(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "delete|d D force|f move|m M copy|c C remotes|r set-upstream-to|u= track|t?")
    names, forced = options.operands, options.has("force", "D", "M", "C")
    if not forced or not names:
        return
    if options.has("delete", "D"):
        yield from _lose(git, "refs/remotes/" if options.has("remotes") else "refs/heads/", names)
    elif options.has("move", "M", "copy", "C"):
        yield from _lose(git, "refs/heads/", names[-1:], names[0] if names[1:] else Word("HEAD"))
    else:
        yield from _lose(git, "refs/heads/", names[:1], names[1] if names[1:] else Word("HEAD"))


def tag(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "delete|d force|f message|m= file|F= local-user|u=")
    if options.has("delete"):
        yield from _lose(git, "refs/tags/", options.operands)
    elif options.has("force"):
        yield from _lose(git, "refs/tags/", options.operands[:1], [*options.operands[1:], Word("HEAD")][0])


def worktree_branch(git: GitCommand) -> Iterator[Effect]:
    """`worktree add -B` resets a branch that exists."""
    options = parse(git.args, "B= b= reason=")
    verb, *operands = options.operands or [Word("")]
    if verb.text == "add" and (name := options.value("B")):
        yield from _lose(git, "refs/heads/", [name], operands[1] if operands[1:] else Word("HEAD"))


def _upstream_text(word: Word | None, depth: int = 0) -> str:
    """The word, and the words of every invocation that feeds it."""
    if word is None or depth > 20:
        return ""
    source: Invocation | None = word.source
    feeding = [*(arg.text for arg in source.argv), _upstream_text(source.stdin, depth + 1)] if source else []
    return " ".join((word.text, *feeding))


def update_ref(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "d m= stdin")
    name = git.inv.stdin or Word(UNKNOWN) if options.has("stdin") else next(iter(options.operands), None)
    if name is None:
        return
    text = _upstream_text(name)
    if "agent-guard" in text:
        yield _TAMPERS
    elif not name.known and not re.search(r"refs/(heads|tags|remotes|original|notes)", text):
        yield undeterminable("changes refs that are only known at run time, and may include the guard's")
    elif options.has("stdin"):
        yield from _lose(git, "", [Word(ref) for ref in re.findall(r"refs/[^\s\0]+", text)] if name.known else [name])
    elif name.text == "refs/stash":
        yield from stash(git._replace(args=(Word("clear"),)))
    else:
        if name.text == "HEAD" and (repo := git.repo()):
            name = Word(_git.head_ref(repo) or "HEAD")
        target = options.operands[1] if options.operands[1:] and not options.has("d") else None
        yield from _lose(git, "", [name], target)


def refs(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "message= no-deref create-reflog ref-format= no-reflog dry-run")
    verb, *operands = options.operands or [Word("")]
    if verb.text == "migrate" and options.has("no-reflog") and not options.has("dry-run"):
        yield Hazard("BLOCK_HISTORY_PURGE", "drops every reflog, and with them all stashes but the newest")
    elif verb.text in ("create", "rename") and any("agent-guard" in word.text for word in operands):
        yield _TAMPERS
    elif operands and (verb.text in ("delete", "rename", "update") or not verb.known):
        words = operands[:2] if verb.text == "update" else [Word("-d"), operands[0]]
        yield from update_ref(git._replace(args=tuple(words)))


def symbolic_ref(git: GitCommand) -> Iterator[Effect]:
    """A branch that is made to follow another loses its own commit. HEAD only switches."""
    options = parse(git.args, "delete|d m=")
    if len(options.operands) < 2 or options.operands[0].text == "HEAD":
        return
    if "agent-guard" in options.operands[1].text:  # updating the one would then move the other
        yield _TAMPERS
    elif options.operands[0].known:
        yield from update_ref(git._replace(args=tuple(options.operands[:2])))


def replace(git: GitCommand) -> Iterator[Effect]:
    """No snapshot holds these refs, and they have no reflog."""
    options = parse(git.args, "delete|d force|f format=")
    if options.has("delete", "force") and (repo := git.repo()):
        objects = options.operands if options.has("delete") else options.operands[:1]
        names = [_git.resolve(repo, word.text) if word.known else UNKNOWN for word in objects]
        yield from _lose(git, "refs/replace/", [Word(name) for name in names if name])


def remote(git: GitCommand) -> Iterator[Effect]:
    """Removing a remote removes its tracking refs, which may be all that is left of its branches."""
    verb, *names = parse(git.args).operands or [Word("")]
    if verb.text in ("remove", "rm") and names:
        prefix = f"refs/remotes/{names[0].text}/" if names[0].known else "refs/remotes/"
        with suppress(Unbounded):  # they can usually be fetched again, so that is no cause to refuse
            yield from _lose(git, prefix, [Word(UNKNOWN)])


def replay(git: GitCommand) -> Iterator[Effect]:
    """Replaying is a rebase, whose work goes on in new commits. But `--ref` overwrites any ref with the result."""
    options = parse(git.args, "onto= advance= revert= ref= ref-action?")
    if (ref := options.value("ref")) and options.texts("ref-action")[-1:] != ["print"]:
        yield from update_ref(git._replace(args=(Word("-d"), ref)))


def history(git: GitCommand) -> Iterator[Effect]:
    """`drop` takes a commit out of every branch that has it. The other verbs keep all work, as amending does."""
    options = parse(git.args, "dry-run update-refs= empty=")
    verb, *commits = options.operands or [Word("")]
    if (verb.known and verb.text != "drop") or not commits or options.has("dry-run") or not (repo := git.repo()):
        return
    commit = None if git.past.subcommands else git.commit(repo, commits[0])
    names = [*_git.refs(repo, *([f"--contains={commit}"] if commit else []), "refs/heads")]
    current = _git.head_ref(repo) or "HEAD"
    if options.texts("update-refs")[-1:] == ["head"]:
        names = [current]
    elif current == "HEAD":
        names.append(current)
    if names:
        yield Discard(repo, refs=dict.fromkeys(names), checks_out=True)


def stash(git: GitCommand) -> Iterator[Effect]:
    options = parse(git.args, "message|m= to-ref=")
    verb, *named = options.operands or [Word("push")]
    if verb.text == "export" and (ref := options.value("to-ref")):
        yield from update_ref(git._replace(args=(Word("-d"), ref)))
        return
    if verb.text not in ("drop", "clear"):
        if UNKNOWN not in git.inv.cwd and (top := _git.enclosing(git.inv.cwd)):
            dirty = _git.records(top, "status", "--porcelain", "-z", "--", ":(glob)**/.gitignore", ok=(0, 128))
            git.past.ignores_changed |= bool(dirty) or verb.text in ("pop", "apply")
        return
    if not (repo := git.repo()):
        return
    oids = [oid for oid, _ in _git.stashes(repo)]
    number = re.fullmatch(r"(?:(?:refs/)?stash@\{)?([0-9]{1,9})\}?", named[0].text if named else "0")
    changed: tuple[str, ...] = ()
    untracked: list[str] = []
    if "stash" in git.past.subcommands:
        # The numbers have shifted by then, and what is in the worktree now may be in the stash that goes.
        changed, untracked = tuple(discards.changed(git, repo)), discards.untracked_at_risk(git, repo, False)
    elif verb.text == "drop" and number:
        oids = oids[int(number[1]) :][:1]
    if oids or changed or untracked:
        yield Discard(repo, (*changed, *untracked), changed, stashes=tuple(oids))


def fetch(git: GitCommand) -> Iterator[Effect]:
    """It overwrites local branches and tags if it is forced, and with `--prune` deletes those that the remote lacks."""
    options = parse(git.args, "force|f prune|p prune-tags|P tags|t dry-run depth= jobs|j=")
    if options.has("dry-run"):
        return
    if options.has("prune-tags") or (options.has("tags") and options.has("force")):
        with suppress(Unbounded):  # routine, and seldom a loss
            yield from _lose(git, "refs/tags/", [Word(UNKNOWN)])
    for refspec in (word.text for word in options.operands[1:]):
        destination = refspec.partition(":")[2]
        prunes = options.has("prune") and "*" in destination
        if "agent-guard" in destination or (destination == "refs/*" and prunes):
            yield _TAMPERS
        elif destination and (prunes or options.has("force") or refspec.startswith("+")):
            prefix = "refs/tags/" if destination.startswith("refs/tags/") else "refs/heads/"
            name = destination.removeprefix(prefix)
            if not name.startswith("refs/"):
                yield from _lose(git, prefix, [Word(name.replace("*", UNKNOWN))])
