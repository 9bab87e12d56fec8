"""Programs that run another command."""

import os
from collections.abc import Iterator

from .._shell.invocations import PIPE, UNKNOWN, Invocation, Word
from .external import external_data
from .line import Line
from .model import Effect, Opaque, tampering
from .options import Options, parse
from .prefixes import in_folder, options_of, split, started_by, with_assignments

_LEAVE_NO_TRACE = ("env", "command", "builtin", "exec", "timeout", "gtimeout", "nice", "noglob", "stdbuf")


def prefix(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = options_of(inv)
    for text in options.texts("split-string"):
        if split(text) is None:
            yield from line.script(Word(text), inv.running([]))
    yield from line.run(started_by(inv, options))
    if inv.program not in _LEAVE_NO_TRACE:
        yield Opaque("anything" if inv.program == "nohup" or options.has("output") else "nothing")


def shell(inv: Invocation, line: Line) -> Iterator[Effect]:
    words = [Word("-" + word.text[1:]) if word.text in ("+o", "+e", "+x") else word for word in inv.args]
    options = parse(words, "c s n o= O= rcfile= init-file= norc noprofile", permute=False)
    operands = options.operands[bool(options.operands) and options.operands[0].text == "-" :]
    if options.has("n"):
        return
    if options.has("c") and operands:
        yield from line.script(operands[0], inv.running(operands[1:]))
    elif operands and operands[0].text == PIPE and operands[0].source and operands[0].source.stdin:
        yield from line.script(operands[0].source.stdin, inv.running(operands))
    elif inv.stdin and (options.has("s") or not operands or operands[0].text == "/dev/stdin"):
        arguments = [inv.argv[0], *operands[not options.has("s") :]]
        caller, source = inv.running(arguments)._replace(stdin=None), inv.stdin.source
        if inv.stdin.text == UNKNOWN and source and source.program == "cat" and len(source.args) == 1:
            yield from line.script_file(Word(os.path.join(source.cwd, source.args[0].text)), caller)
            yield Opaque()
        else:
            yield from line.script(inv.stdin, caller)
    else:
        if operands:
            # A sourced script keeps the shell's own `$0`, and its arguments unless it is given some.
            sourced = [Word(UNKNOWN), *(operands[1:] or [Word(UNKNOWN)])]
            yield from line.script_file(
                operands[0], inv.running(sourced if inv.program in ("source", ".") else operands)
            )
            if inv.program in ("source", ".") and not line.inside:
                from .further import scripts

                scripts.sourced(operands[0], inv, line)
        enters_an_environment = bool(operands) and operands[0].text.endswith(("bin/activate", "Scripts/activate"))
        yield Opaque("nothing" if enters_an_environment else "anything")


def shell_text(inv: Invocation, line: Line) -> Iterator[Effect]:
    """Programs that hand a string to a shell."""
    if inv.program == "watch":
        words = parse(inv.args, "interval|n=", permute=False).operands
        yield from line.script(Word(" ".join(word.text for word in words)), inv.running([]))
    elif inv.program == "flock" and not any(word.text in ("-c", "--command") for word in inv.args[:5]):
        yield from line.run(inv.running(parse(inv.args, "timeout|w= E=", permute=False).operands[1:]))
    else:
        options = parse(inv.args, "command|c= s= w= E=")
        if inv.program == "su":
            inv = inv._replace(user=next((word.text for word in options.operands if word.text != "-"), "root"))
        if script := options.value("command"):
            yield from line.script(script, inv.running([]))
    yield Opaque()


# program: the subcommands after which a command follows. "" means that it follows at once.
_RUNNERS = {
    **dict.fromkeys(("npx", "bunx", "pnpx", "uvx", "dotenv", "cross-env"), ("",)),
    **dict.fromkeys(("pnpm", "yarn"), ("exec", "dlx", "run", "")),
    **dict.fromkeys(("pipx", "poetry", "pipenv", "pdm", "hatch", "conda", "uv"), ("run",)),
    **dict.fromkeys(("npm", "bun", "bundle", "mise", "direnv"), ("exec", "x")),
}
_RUNNER_OPTIONS = """
    call|c= package|p= directory|dir|cwd|prefix|C= filter|F= workspace|w= with= from= python= project= group=
    extra= env-file|e= name|n= spec=
"""
# A package manager's own verbs, which are not the programs of the same name.
_MANAGER_VERBS = ("rm", "install", "unlink", "ln", "env", "exec", "find", "git")


def runner(inv: Invocation, line: Line) -> Iterator[Effect]:
    """Package runners, package managers and `python -m`."""
    texts = [word.text for word in inv.args]
    if {"uninstall", "remove"} & set(texts[:4]) and {"git-guard", "git_guard"} & set(texts):
        yield tampering("uninstalls the guard")
    if inv.program.startswith("python"):
        if texts[:2] == ["-m", "git_guard"]:
            yield from line.run(inv.running([Word("git-guard"), *inv.args[2:]]))
            return
        if words := inv.args[texts[:1] == ["-m"] :]:
            yield from external_data(inv.running(words), line)  # manage.py, alembic and the like
    elif inner := _runs(inv):
        yield from line.run(inner)
    yield Opaque()


def unwrapped(inv: Invocation) -> Invocation:
    """The command that a package runner starts, or else `inv` itself."""
    inner = _runs(inv) if inv.program in _RUNNERS else None
    return unwrapped(inner) if inner else inv


def _runs(inv: Invocation) -> Invocation | None:
    verbs = _RUNNERS.get(inv.program, ())
    options = parse(inv.args, _RUNNER_OPTIONS, permute=False)
    verb = options.operands[0].text if options.operands else ""
    explicit = verbs == ("",) or (verb in verbs and not (verb == "run" and "" in verbs))
    if verb and verb in verbs:
        later = parse(options.operands[1 + (inv.program == "direnv") :], _RUNNER_OPTIONS, permute=False)
        options = Options(options.given | later.given, later.operands, later.before_dashes)
    elif "" not in verbs:
        return None
    if folder := options.value("directory"):
        inv = in_folder(inv, folder)
    if script := options.value("call"):
        return inv.running([Word("sh"), Word("-c"), script])
    inner = with_assignments(inv, options.operands)
    if not inner.argv or (not explicit and inner.program in _MANAGER_VERBS):
        return None
    name = inner.argv[0].text
    versionless = name[0] + name[1:].partition("@")[0] if name else name
    return inner.running([Word("del-cli" if versionless == "del" else versionless), *inner.args])
