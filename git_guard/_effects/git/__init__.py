"""Git: its global options and aliases, then a rule per subcommand."""

import os
from collections.abc import Callable, Iterable, Iterator

from ... import _git
from ..._base import environment
from ..._base.fspaths import GITGUARD
from ..._shell.invocations import UNKNOWN, Invocation, Word
from .. import named, own
from ..line import Line
from ..model import Effect, Opaque, undeterminable
from ..options import parse
from ..prefixes import in_folder, split
from . import configuring, discards, history, reading, refs, trees
from .command import GitCommand, Unbounded

_GLOBAL_OPTIONS = "C= c= git-dir= work-tree= namespace= config-env= exec-path? no-pager no-optional-locks"
_MAX_ALIASES = 10

_RULES: dict[str, Callable[[GitCommand], Iterable[Effect]]] = {
    "reset": discards.reset,
    "checkout": discards.checkout,
    "switch": discards.switch,
    "restore": discards.restore,
    "rm": discards.rm,
    **dict.fromkeys(("merge", "rebase", "cherry-pick", "revert", "am"), discards.abort),
    **dict.fromkeys(("read-tree", "checkout-index"), discards.plumbing),
    "clean": trees.clean,
    "mv": trees.mv,
    "worktree": lambda git: (*trees.worktree(git), *refs.worktree_branch(git)),
    "submodule": trees.submodule,
    "branch": refs.branch,
    "tag": refs.tag,
    "update-ref": refs.update_ref,
    "refs": refs.refs,
    "symbolic-ref": refs.symbolic_ref,
    "replace": refs.replace,
    "remote": refs.remote,
    "replay": refs.replay,
    "history": refs.history,
    "stash": refs.stash,
    "fetch": refs.fetch,
    **dict.fromkeys(("push", "send-pack"), history.push),
    "config": history.config,
    **dict.fromkeys(("filter-branch", "filter-repo", "reflog", "gc", "maintenance", "prune"), history.purge),
}
# Git ignores an alias that has a built-in's name, so these need no look-up.
_COMMON = ("add", "commit", "pull", "init", "clone", "apply", "bisect", "archive", "diff", "log", "show")
# These change no file of the worktree.
_LEAVE_FILES = (
    "add", "commit", "branch", "tag", "fetch", "push", "remote", "notes", "update-ref", "refs", "symbolic-ref",
    "replace",
)  # fmt: skip


def effects(inv: Invocation, line: Line) -> Iterator[Effect]:
    git, script = resolved(inv, line)
    if script is None:
        yield from _subcommand(git)
        return
    top = _git.enclosing(git.inv.cwd) or git.inv.cwd
    caller = git.inv.running([Word(git.name), *git.args])._replace(cwd=top)
    yield from line.script(Word(script + ' "$@"' * bool(git.args)), caller)
    yield Opaque()


def resolved(inv: Invocation, line: Line) -> tuple[GitCommand, str | None]:
    """The subcommand behind the global options and aliases, and the script if an alias leads to one."""
    git = GitCommand(inv, line, "", (), {}, ())
    words = inv.args
    for _ in range(_MAX_ALIASES):
        git = _with_global_options(git, words)
        if git.name in _RULES or git.name in (*_COMMON, "guard", "") or reading.is_read_only(git):
            break
        if (alias := _alias(git)) is None:
            break
        if alias.startswith("!"):
            return git, alias[1:]
        words = (*(split(alias) or ()), *git.args)
    return git, None


def _subcommand(git: GitCommand) -> Iterator[Effect]:
    if git.name == "guard":
        env = {**git.inv.env, **({"GIT_CONFIG": Word("")} if any("guard." in k for k in git.config) else {})}
        yield from guard(git.inv.running([Word("git-guard"), *git.args])._replace(env=env), git.line)
        return
    if reading.is_read_only(git):
        return
    asks_for_help = any(word.text in ("-h", "--help") for word in git.args[:1])
    if git.name in _RULES and not asks_for_help:
        try:
            yield from _RULES[git.name](git)
            if git.name in ("rm", "checkout", "restore") and _top_has(git, GITGUARD):
                from . import committed

                yield from committed.by_paths(git)
        except Unbounded:
            yield undeterminable(f"runs `git {git.name}` in a repository that is only known at run time")
    git.past.subcommands.append(git.name)
    git.past.ignores_changed |= git.name in ("pull", "merge", "rebase", "cherry-pick", "revert", "apply")
    yield from named.folder(git.inv, git.line)
    if not configuring.only_sets_keys(git):
        yield _beyond_its_effects(git)
    yield Opaque("nothing", config=configuring.keys(git))


def _beyond_its_effects(git: GitCommand) -> Opaque:
    if git.name in _LEAVE_FILES:
        return Opaque("anything" if git.name == "commit" and _has_hook(git, "pre-commit") else "nothing", git="state")
    follows_the_index = git.name == "rm" or (_only_switches(git) and not _has_hook(git, "post-checkout"))
    return Opaque("nothing" if follows_the_index else "anything", git="checkout")


def _only_switches(git: GitCommand) -> bool:
    """It changes only the files whose index entries change, unless it merges, is forced or enters submodules."""
    options = parse(git.args, "create|c|C|b|B= force|f|discard-changes|merge|m|conflict")
    is_switch = git.name == "switch" or (git.name == "checkout" and options.has("create"))
    is_plain = is_switch and all(word.known for word in git.args) and not options.has("force")
    return is_plain and not _top_has(git, ".gitmodules")


def _has_hook(git: GitCommand, name: str) -> bool:
    """Such a hook often formats files, or installs something."""
    try:
        repo = git.repo()
    except Unbounded:
        return True
    if not repo or "core.hookspath" in git.config or os.path.exists(f"{repo.common_dir}/hooks/{name}"):
        return True
    keys = _git.lines(repo, "config", "--name-only", "--get-regexp", r"^core\.hookspath$|^hook\.", ok=(0, 1, 128))
    return len(keys) > 1  # one is the guard's own, by which it runs no hooks


def _top_has(git: GitCommand, name: str) -> bool:
    return os.path.lexists(os.path.join(_git.enclosing(git.inv.cwd) or git.inv.cwd, name))


def _with_global_options(git: GitCommand, words: tuple[Word, ...]) -> GitCommand:
    options = parse(words, _GLOBAL_OPTIONS, permute=False)
    inv = git.inv
    for folder in options.given.get("C", ()):
        inv = in_folder(inv, folder)
    config = dict(git.config)
    for key, _, value in (setting.partition("=") for setting in options.texts("c")):
        config[key.lower()] = value
    for key, _, variable in (setting.rpartition("=") for setting in options.texts("config-env")):
        config[key.lower()] = inv.env.get(variable, Word(environment.get(variable) or UNKNOWN)).text
    location = git.location
    for option, variable in (("git-dir", "GIT_DIR"), ("work-tree", "GIT_WORK_TREE")):
        if place := options.value(option) or inv.env.get(variable):
            location += (f"--{option}={place.text}",)
    name, *args = options.operands or [Word("")]
    return GitCommand(inv, git.line, name.text, tuple(args), config, location)


def _alias(git: GitCommand) -> str | None:
    key = f"alias.{git.name.lower()}"
    if UNKNOWN in key + git.inv.cwd:
        return None
    return git.past.aliases.get(key) if key in git.past.aliases and key not in git.config else git.setting(key)


def guard(inv: Invocation, line: Line) -> Iterator[Effect]:
    """The guard's own commands, of which one runs git on the timeline."""
    if not inv.args or inv.args[0].text != "git":
        yield from own.guard(inv, line, lambda: _beyond_its_effects(GitCommand(inv, line, "commit", (), {}, ())))
    elif not reading.is_read_only(_with_global_options(GitCommand(inv, line, "", (), {}, ()), inv.args[1:])):
        yield Opaque()


def purge(inv: Invocation, line: Line) -> Iterator[Effect]:
    """History rewriters that are programs of their own."""
    return effects(inv.running([Word("git"), Word("filter-repo"), *inv.args]), line)
