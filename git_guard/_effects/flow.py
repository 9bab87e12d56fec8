"""Following what one invocation prints through the pipes, variables and files of a command line.

The text may be added to and edited on its way, and chosen lines may be taken out. It is lost in a program that picks
some lines and drops the rest, and in one that is not known here.
"""

import os
import re
from collections.abc import Callable, Sequence

from .._base import deadline
from .._shell.invocations import MAX_NESTING, PIPE, UNKNOWN, Invocation, Word
from .options import parse
from .prefixes import without_prefixes
from .readonly import is_read_only

_STDIN = Word("-")
_SORT = "output|o= key|k= field-separator|t= check|c|C"
# These may be given a file, and leave its text in it.
_LEAVE_TEXT = ("crontab", "chmod", "chown", "touch", "vi", "vim", "nvim", "nano", "emacs", "trap")
_MATCHES_EVERY_JOB = ("", ".", ".*", "^", "$", "^.*$", "*", "\\*", " ")
# A command that deletes all lines, all that do not match or all to the end, or that quits, or that empties each line.
_SED_DROPS = r"(?:^|[;\n{!]|,\$)\s*d\s*(?:$|[;\n}])|(?:^|[;\n\d/])\s*[qQ]\s*(?:$|[;\n}])|(?:^|[;\n])\s*s/\^?\.\*\$?/"
# It prints the lines that do not match, or every line.
_AWK_KEEPS = r"\s*(?:!|\$\w+\s*![~=])[^{]*(?:\{\s*print(?: \$0)?[\s;]*\}\s*)?|(?:.*\}[\s;]*)?(?:1|\{\s*print\s*\})\s*"


class Flow:
    """Where the output of the invocations that `is_origin` picks has got to, once the `earlier` ones have run."""

    def __init__(self, is_origin: Callable[[Invocation], bool], earlier: Sequence[Invocation]) -> None:
        self._is_origin = is_origin
        self._files: set[str | None] = set()
        # By each invocation's id, with the invocation to keep that in use. One output may be in many words.
        self._answers: dict[int, tuple[Invocation, bool]] = {}
        for inv in earlier:
            self._follow(inv)

    def is_in(self, word: Word | None, depth: int = 0) -> bool:
        """Is the text in this word? Without quotes, the shell would run its lines together."""
        if word is None or word.splits or depth > MAX_NESTING:
            return False
        shown = (inv for inv in word.sources if not any(redirect.is_stdout for redirect in inv.redirects))
        for inv in shown:
            if id(inv) not in self._answers:
                self._answers[id(inv)] = inv, self._is_printed_by(inv, depth + 1)
            if self._answers[id(inv)][1]:
                return True
        return False

    def _is_printed_by(self, inv: Invocation, depth: int = 0) -> bool:
        deadline.check()
        inv = without_prefixes(inv)
        if self._is_origin(inv):
            return True
        if inv.program in ("echo", "printf"):
            return any(self.is_in(word, depth) for word in inv.args)
        return any(self._is_in_file(file, inv, depth) for file in _passed_on(inv))

    def _is_in_file(self, file: Word, inv: Invocation, depth: int = 0) -> bool:
        if file.text in ("-", "/dev/stdin"):
            return self.is_in(inv.stdin, depth)
        if file.text == PIPE:
            return self.is_in(file, depth)
        return _path(file, inv) in self._files

    def _follow(self, inv: Invocation) -> None:
        outputs = [redirect for redirect in inv.redirects if redirect.is_stdout]
        # The shell empties these before the program can read them.
        self._fill([redirect.target for redirect in inv.redirects if not redirect.append], inv, False)
        if outputs and self._is_printed_by(inv):
            self._fill([outputs[-1].target], inv, True)
        self._follow_program(without_prefixes(inv))

    def _follow_program(self, inv: Invocation) -> None:
        if inv.program in ("tee", "sponge"):
            options = parse(inv.args, "append|a")
            has_text = self.is_in(inv.stdin)
            if has_text or not options.has("append"):
                self._fill(options.operands, inv, has_text)
        elif inv.program in ("cp", "mv") and len(operands := parse(inv.args).operands) == 2:
            has_text = self._is_in_file(operands[0], inv)
            self._fill(operands if inv.program == "mv" else (), inv, False)
            self._fill(operands[1:], inv, has_text)
        elif inv.program == "sort" and (output := parse(inv.args, _SORT).value("output")):
            self._fill([output], inv, any(self._is_in_file(file, inv) for file in _sort_inputs(inv)))
        elif self._files and inv.argv and not (inv.program in _LEAVE_TEXT or is_read_only(inv) or _passed_on(inv)):
            self._fill(inv.args, inv, False)

    def _fill(self, files: Sequence[Word], inv: Invocation, has_text: bool) -> None:
        self._answers.clear()
        paths = {_path(file, inv) for file in files} - {None, "/dev/null"}
        self._files = self._files | paths if has_text else self._files - paths


def _path(file: Word, inv: Invocation) -> str | None:
    """A name such as `/tmp/jobs.$$` is taken to be the same each time. One that is all unknown is not."""
    if not os.path.basename(file.text).strip(UNKNOWN):
        return None
    return file.text if file.text == "/dev/null" else os.path.normpath(os.path.join(inv.cwd, file.text))


def _passed_on(inv: Invocation) -> list[Word]:
    """The files whose text a filter passes on, with `-` for its input."""
    inputs = _FILTERS.get(inv.program)
    return inputs(inv) if inputs else []


def _or_stdin(files: list[Word]) -> list[Word]:
    return files or [_STDIN]


def _cat(inv: Invocation) -> list[Word]:
    options = parse(inv.args, "squeeze-blank|s u")
    return _or_stdin(options.operands) if options.all_recognised else []


def _sort_inputs(inv: Invocation) -> list[Word]:
    return _or_stdin(parse(inv.args, _SORT).operands)


def _sort(inv: Invocation) -> list[Word]:
    return [] if parse(inv.args, _SORT).has("output", "check") else _sort_inputs(inv)


def _uniq(inv: Invocation) -> list[Word]:
    options = parse(inv.args)
    return _or_stdin(options.operands) if options.all_recognised and len(options.operands) < 2 else []


def _tr(inv: Invocation) -> list[Word]:
    return [_STDIN] if [word.text for word in inv.args] in (["-d", "\\r"], ["-d", "\r"]) else []


def _grep(inv: Invocation) -> list[Word]:
    spec = """invert-match|v regexp|e= file|f= fixed-strings|F extended-regexp|E perl-regexp|P ignore-case|i
        word-regexp|w line-regexp|x no-messages|s text|a no-filename|h color?"""
    options = parse(inv.args, spec)
    patterns, files = options.texts("regexp"), options.operands
    if not options.has("regexp", "file"):
        patterns, files = [word.text for word in files[:1]], files[1:]
    takes_out_some = options.has("invert-match") and not any(pattern in _MATCHES_EVERY_JOB for pattern in patterns)
    return _or_stdin(files) if options.all_recognised and takes_out_some else []


def _sed(inv: Invocation) -> list[Word]:
    options = parse(inv.args, "expression|e= regexp-extended|E|r in-place|i?")
    scripts, files = options.texts("expression"), [word for word in options.operands if word.text]  # BSD: `-i ''`
    if not scripts:
        scripts, files = [word.text for word in files[:1]], files[1:]
    drops = any(re.search(_SED_DROPS, script) for script in scripts)
    return _or_stdin(files) if options.all_recognised and not drops else []


def _awk(inv: Invocation) -> list[Word]:
    options = parse(inv.args, "F= v=", permute=False)
    program, *files = options.operands or [Word("")]
    keeps = options.all_recognised and re.fullmatch(_AWK_KEEPS, program.text, re.DOTALL)
    return _or_stdin(files) if keeps else []


def _perl(inv: Invocation) -> list[Word]:
    options = parse(inv.args, "p i? e|E=", permute=False)
    return _or_stdin(options.operands) if options.all_recognised and options.has("p") else []


_FILTERS: dict[str, Callable[[Invocation], list[Word]]] = {
    "cat": _cat,
    "sort": _sort,
    "uniq": _uniq,
    "tr": _tr,
    "perl": _perl,
    **dict.fromkeys(("tee", "sponge"), lambda _: [_STDIN]),
    **dict.fromkeys(("grep", "egrep", "fgrep"), _grep),
    **dict.fromkeys(("sed", "gsed"), _sed),
    **dict.fromkeys(("awk", "gawk", "mawk"), _awk),
}
