"""`git guard completion`: scripts that plug into each shell's own completion for git."""

import os
from contextlib import suppress
from typing import Annotated, Literal

import typer

from .._base.errors import GuardError
from .._base.text import shell_word
from .._hosts import NAMES
from .._operations import browsing, listing, plaingit
from .._secrets import mask
from .._store.snapshots import is_id
from . import context

Shell = Literal["bash", "zsh", "fish"]

# Git's bash and zsh completions both call _git_guard; zsh's own calls _git-guard.
_SCRIPTS = {
    "bash": """\
_git_guard() {
	local word="${cur-${COMP_WORDS[COMP_CWORD]}}" before=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
	word="${word#--*=}"; word="${word#=}"
	local choices="$(git guard completion bash --for "${before[*]} $word" 2>/dev/null)"
	if [ -n "${cur+set}" ] && type __gitcomp_nl >/dev/null 2>&1; then
		__gitcomp_nl "$choices" "" "$word"
	else
		COMPREPLY=($(compgen -W "$choices" -- "$word"))
	fi
}
complete -o default -F _git_guard git-guard""",
    "zsh": """\
#compdef git-guard
#description make a coding agent's shell undoable
_git-guard() {
	local -a choices=(${(f)"$(git guard completion zsh --for "${words[1,CURRENT]}" 2>/dev/null)"})
	compadd -a choices || _files
}
_git_guard() { __gitcomp_nl "$(git guard completion zsh --for "${words[*]}" 2>/dev/null)"; }
if [[ $funcstack[1] == _git-guard ]]; then _git-guard "$@"; else compdef _git-guard git-guard; fi""",
    "fish": """\
function __git_guard; git guard completion fish --for (commandline -cp) 2>/dev/null; end
complete -c git-guard -a '(__git_guard)'
complete -c git -n '__fish_seen_subcommand_from guard' -a '(__git_guard)'""",
}
_TAKE_TXIDS = ("undo", "show", "restore", "pin", "unpin", "drop", "verify")
_TAKE_STEPS = (*_TAKE_TXIDS, "rewind", "diff")
_OPERANDS = {
    **dict.fromkeys(("install", "uninstall"), (*NAMES, "pre-push")),
    **dict.fromkeys(("doctor", "hook"), NAMES),
    "mode": ("restricted", "normal"),
    "schedule": ("start", "stop", "status"),
    "completion": tuple(_SCRIPTS),
    "git": tuple(plaingit.READING),
}


def completion(
    shell: Annotated[Shell, typer.Argument(metavar="bash|zsh|fish", show_default=False)],
    line: Annotated[str | None, typer.Option("--for", hidden=True)] = None,
) -> None:
    """Print a completion script for `git guard`."""
    if line is None:
        print(_SCRIPTS[shell])
        return
    with suppress(GuardError, OSError):
        # Bash expands what it is offered, and inserts it unquoted.
        print("".join(f"{choice}\n" for choice in _choices(line) if choice == shell_word(mask(choice))), end="")


def _choices(line: str) -> list[str]:
    from .app import COMMANDS, build

    *before, current = line.split(" ")
    start = next((n + 1 for n, word in enumerate(before) if os.path.basename(word) in ("guard", "git-guard")), 0)
    command, *words = [word for word in before[start:] if word not in ("", "=")] or [""]  # bash splits words at `=`
    if command not in COMMANDS:
        return [] if command else list(COMMANDS)
    parameters = typer.main.get_group(build(command)).commands[command].params
    options = {name: each for each in parameters for name in each.opts if name.startswith("-")}
    take_values = {name for name, option in options.items() if not getattr(option, "is_flag", False)}

    def values(name: str) -> list[str]:
        if name == "--session":
            return browsing.sessions(context.request())
        return list(getattr(options[name].type, "choices", ()))

    if words and words[-1] in take_values:
        return values(words[-1])
    name, equals, _ = current.partition("=")
    if equals and name in take_values:
        return [f"{name}={value}" for value in values(name)]
    if current.startswith("-"):
        return [name for name, each in options.items() if name.startswith("--") and not getattr(each, "hidden", False)]
    operands = [
        word for last, word in zip(["", *words], words, strict=False) if word[0] != "-" and last not in take_values
    ]
    if command == "review":
        from .._operations import reviewing

        return reviewing.ids(context.request())
    if command == "commit":
        return list(filter(is_id, browsing.ids(context.request())))
    if operands or (command in ("undo", "diff") and {"--last", "--turn", "--session"}.intersection(words)):
        return []  # the shell offers file names
    if command in _TAKE_STEPS:
        txids = listing.ids(context.request())[:200] if command in _TAKE_TXIDS else []
        return [*browsing.ids(context.request()), *txids]
    return list(_OPERANDS.get(command, ()))
