"""Provably read-only commands: a listed program, run from the usual places, with no option that writes.

The sh bridge passes a subset of these without starting Python.
"""

import re
from collections.abc import Callable

from .._shell.invocations import UNKNOWN, Invocation
from . import shell_builtins
from .options import may_be_any_option, parse, without_dashes

# No argument makes any of these write a file or start another program.
_ALWAYS = frozenset(
    """
    : (( true false echo pwd cd pushd popd dirs wait sleep shopt setopt trap type which
    ls cat head tail wc nl tac rev cut tr paste join comm cmp diff fold fmt column expand od hexdump strings
    grep egrep fgrep jq stat du df basename dirname realpath readlink seq expr yes printenv
    whoami id groups uname nproc uptime free ps pgrep tty locale getconf
    md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum cksum zcat numfmt cal
    """.split()  # noqa: SIM905
)
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
# Variables that change which code a program runs, or that make it write.
_STEERING = (
    "PATH", "HOME", "XDG_", "LD_", "DYLD_", "GIT_", "BASH_", "ENV", "PAGER", "LESS", "RIPGREP_", "AWK",
    "PERL5", "GCONV_",
)  # fmt: skip
_FIND_ACTIONS = ("-delete", "-rm", "-exec", "-execdir", "-ok", "-okdir", "-fls", "-fprint", "-fprint0", "-fprintf")
# As programs of their own, these have none of the powers that the shell's builtins have.
_HARMLESS_PROGRAMS = ("printf", "test", "[")
_XXD_VALUES = r"--?(?:[cglsonR]|cols|groupsize|len|seek|skip|offset|name)"

_SED_ADDRESS = r"(?:[0-9]+(?:~[0-9]+)?|\$|/(?:[^/\\\[\n]|\\.|\[[^]/\n]*\])*/I?)"
_SED_PIECE = r"(?:(?!\1)[^\\\[\n]|\\.|\[(?:(?!\1)[^]\n])*\])*"
_SED_COMMAND = (
    rf"[\s;{{}}]*+(?:{_SED_ADDRESS}(?:,(?:{_SED_ADDRESS}|\+[0-9]+))?)?\s*!?\s*"
    rf"(?:[pPdDqQnNgGhHxl={{]|s([/|#,:@!_]){_SED_PIECE}\1(?:(?!\1)[^\\\n]|\\.)*\1[gpIiMm0-9]*(?=[\s;}}]|$))"
)


def is_trusted(inv: Invocation) -> bool:
    """Is the program the one that its name suggests, in an ordinary environment?"""
    names = (name for name, value in inv.env.items() if not (name.endswith("PAGER") and value.text in ("", "cat")))
    steered = any(name.startswith(_STEERING) for name in names)
    folder, _, name = inv.argv[0].text.rpartition("/")
    return not steered and folder in _SYSTEM_FOLDERS and UNKNOWN not in name


def is_reader(name: str) -> bool:
    return name in _ALWAYS or name in _BY_ARGUMENTS or name in shell_builtins.NAMES


def never_writes(inv: Invocation) -> bool:
    """Is it a program that only reads, though perhaps in an environment that we do not trust?"""
    is_harmless = inv.program in _ALWAYS or shell_builtins.is_harmless(inv)
    return is_harmless and inv.argv[0].text.rpartition("/")[0] in _SYSTEM_FOLDERS


def is_read_only(inv: Invocation) -> bool:
    if not is_trusted(inv):
        return False
    if never_writes(inv):
        return True
    test = _BY_ARGUMENTS.get(inv.program)
    return test is not None and has_plain_arguments(inv) and test(inv)


def has_plain_arguments(inv: Invocation) -> bool:
    return not any(map(may_be_any_option, inv.args))


def _without(spec: str) -> Callable[[Invocation], bool]:
    """Read-only unless one of the options in `spec` is given."""
    return lambda inv: all(name.startswith("-") for name in parse(without_dashes(inv.args), spec).given)


def _is_spelled_out(inv: Invocation) -> bool:
    return all(word.known and not word.pattern for word in inv.args)


def _uniq(inv: Invocation) -> bool:
    """A second operand is the output. On BSD, so is an option that follows the first."""
    operands = parse(inv.args, "skip-fields|f= skip-chars|s= check-chars|w=", permute=False).operands
    return _is_spelled_out(inv) and len(operands) <= 1


def _xxd(inv: Invocation) -> bool:
    """A second operand is the output. Each option is a word of its own, so `-ps` is not `-p -s`."""
    texts = [word.text for word in inv.args]
    while texts and texts[0].startswith("-") and texts[0] != "-":
        option = texts.pop(0)
        if option == "--":
            break
        if re.fullmatch(_XXD_VALUES, option):
            texts = texts[1:]
    return _is_spelled_out(inv) and len(texts) <= 1


def _date(inv: Invocation) -> bool:
    """An operand that is no format sets the clock, unless BSD's `-j` is given."""
    options = parse(inv.args, "set|s= date|d= file|f= reference|r= iso-8601|I? j v= z=")
    only_formats = all(word.text.startswith("+") for word in options.operands)
    return not options.has("set") and (only_formats or options.has("j"))


def _crontab(inv: Invocation) -> bool:
    options = parse(inv.args, "list|l user|u=")
    return options.has("list") and options.all_recognised and not options.operands


def _find(inv: Invocation) -> bool:
    """Its only action that is not a printing one may be to run a program that always reads."""
    texts = [word.text for word in inv.args]
    pairs = zip(texts, [*texts[1:], ""], strict=False)
    readers = _ALWAYS.union(_HARMLESS_PROGRAMS)
    return all(text not in _FIND_ACTIONS or (text == "-exec" and after in readers) for text, after in pairs)


def _sed(inv: Invocation) -> bool:
    spec = "quiet|silent|n regexp-extended|E|r null-data|z separate|s unbuffered|u expression|e="
    options = parse(inv.args, spec)
    scripts = options.given.get("expression") or options.operands[:1]
    if any(word.pattern for word in scripts):  # the name of a file would be the script
        return False
    script = "\n".join(word.text for word in scripts)
    command, at = re.compile(_SED_COMMAND), 0
    while match := command.match(script, at):
        at = match.end()
    return options.all_recognised and UNKNOWN not in script and not script[at:].strip(" \n;}")


def _awk(inv: Invocation) -> bool:
    options = parse(inv.args, "F= v=", permute=False)
    program = options.operands[0].text if options.operands and not options.operands[0].pattern else UNKNOWN
    # `>` before any print is a comparison; after one it may be a redirection.
    writes = re.search(rf"system|getline|@|{UNKNOWN}", program) or re.search(r"[>|]", program.partition("print")[2])
    return options.all_recognised and not writes


_BY_ARGUMENTS: dict[str, Callable[[Invocation], bool]] = {
    "find": _find,
    "sed": _sed,
    "awk": _awk,
    "sort": _without("output|o= compress-program="),
    "rg": _without("pre= hostname-bin="),
    "fd": _without("exec|x exec-batch|X"),
    "tree": _without("o= R"),
    "file": _without("compile|C"),
    "base64": _without("output|o="),
    "lsof": _without("D"),
    "date": _date,
    "uniq": _uniq,
    "xxd": _xxd,
    "crontab": _crontab,
    "arch": lambda inv: not inv.args,
    "hostname": lambda inv: not inv.args,
    "command": lambda inv: parse(inv.args, "v V", permute=False).has("v", "V"),
}
