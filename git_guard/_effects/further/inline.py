"""Finding the code that an interpreter is given. Each language's reader is loaded only for code in it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..._base import fspaths
from ..._shell.inline import quoted
from ..._shell.invocations import PIPE, Invocation, Word
from .. import named, targets, texts
from ..files import PERL_OPTIONS
from ..line import Line
from ..model import Effect, Watch
from ..options import parse

if TYPE_CHECKING:
    from ..._shell.inline.machine import Followed

# Of the code, its arguments, the interpreter's invocation, and how many invocations it may list.
Language = Callable[[str, Sequence[str], Invocation, int], "Followed"]

_STDIN = ("-", "/dev/stdin")
# A file is worth parsing only if it has both: a way to destroy, and a way out of the workspace.
_DESTROYS = r"""\brm|remove|unlink|rename|move|copy|truncate|[wW]rite|connect|Database|os\.replace|["'](?:w|r\+|>)"""
_LEAVES = r"""["'`( ](?:/\w|~|\.\.)|HOME|home|\.parent|dirname"""


def _read(
    language: Language, code: str, args: Sequence[Word], inv: Invocation, line: Line, file: str = ""
) -> Iterator[Effect]:
    """A `file` on disk is read only for what it would destroy outside the workspace, and stops nothing."""
    from . import reading

    mentioned: list[Word] = []

    def invocations(most: int) -> list[Invocation]:
        argv = [name for word in args for name in (word.pattern and targets.spelled([word], inv, line)) or [word.text]]
        followed = language(code, argv, inv, most)
        mentioned.extend(map(Word, followed.mentioned))
        return [*followed.invocations]

    if file:
        inv = inv._replace(doubtful=True)
        for effect in reading.read(code, invocations, line):
            path = getattr(effect, "path", None)
            if not (path and line.workspace.repo and fspaths.within(path, line.workspace.root)):
                yield effect._replace(targeted=effect.recursive) if isinstance(effect, Watch) else effect
        return
    if len(code) <= texts.MAX_SIZE:
        yield from reading.read(code, invocations, line)
    yield from named.arguments(inv.running([inv.argv[0], *mentioned]), line)


def _piped(operands: Sequence[Word], inv: Invocation, line: Line) -> str | None:
    """The code from stdin, from a pipe, or in a file that the line itself has just written."""
    if operands and (operands[0].text == PIPE or texts.is_spelled_out(operands[0], inv, line)):
        return texts.of_file(operands[0], inv, line)
    return texts.of_input(inv.stdin, line) if not operands or operands[0].text in _STDIN else None


def _stored(operands: Sequence[Word], inv: Invocation, line: Line) -> tuple[str | None, str]:
    """The code in the file that the first operand names, if it is worth parsing, and that file's path."""
    code = texts.of_file(operands[0], inv, line) if operands else None
    if code and re.search(_DESTROYS, code) and re.search(_LEAVES, code):
        return code, fspaths.absolute(operands[0].text, inv.cwd)
    return None, ""


def python(inv: Invocation, line: Line) -> Iterator[Effect]:
    words, code = list(inv.args), None
    while code is None and words and words[0].text.startswith("-") and words[0].text != "-":
        option = words.pop(0).text
        letters = "" if option.startswith("--") else option[1:].lstrip("bBdEiIOPqsSuvx.0123456789")
        value = letters[1:] or (words.pop(0).text if letters and words else "")
        if letters.startswith("m"):
            return
        code = value if letters.startswith("c") else None
    args = words[1:] if code is None else words
    file = ""
    if code is None and not (code := _piped(words, inv, line)):
        code, file = _stored(words, inv, line)
    if code:
        from ..._shell.inline import python

        yield from _read(partial(python.parse, file=file), code, [Word(file or "-c"), *args], inv, line, file)


def node(inv: Invocation, line: Line) -> Iterator[Effect]:
    words = [Word("-e") if word.text in ("-pe", "-p", "--print") else word for word in inv.args]
    words = [word for word, after in zip(words, [*words[1:], None], strict=False) if not word == after == Word("-e")]
    options = parse(
        words, "eval|print|e= require|r= import= input-type= loader= env-file= conditions|C=", permute=False
    )
    given = options.value("eval")
    code, file = given.text if given else _piped(options.operands, inv, line), ""
    if code is None:
        code, file = _stored(options.operands, inv, line)
    if code:
        from ..._shell.inline import node

        yield from _read(partial(node.parse, file=file), code, [inv.argv[0], *options.operands], inv, line, file)


def perl(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, PERL_OPTIONS, permute=False)
    code = "\n".join(options.texts("e")) if options.has("e") else _piped(options.operands, inv, line)
    code, file = _stored(options.operands, inv, line) if code is None else (code, "")
    if code and not options.has("-c"):
        from ..._shell.inline import perl

        inv = inv._replace(doubtful=inv.doubtful or options.has("-n", "-p"))  # once for each line, if there is any
        yield from _read(perl.parse, code, options.operands[not options.has("e") :], inv, line, file)


def ruby(inv: Invocation, line: Line) -> Iterator[Effect]:
    """It is not followed. Its strings count as the arguments of an unknown program."""
    code = "\n".join(parse(inv.args, "e= r= I= C=", permute=False).texts("e")) or _piped(inv.args, inv, line) or ""
    strings = quoted(code[: texts.MAX_SIZE])
    return named.arguments(inv.running([inv.argv[0], *(Word(text) for text in strings if "/" in text[1:])]), line)


def unnamed(inv: Invocation, line: Line) -> Iterator[Effect]:
    """`"$PYTHON" -c` and the like. It may be any interpreter that has this option."""
    inv = inv._replace(doubtful=True)
    for language in (node, perl) if inv.args[0].text == "-e" else (python,):
        yield from language(inv, line)


def program(inv: Invocation, line: Line) -> Iterator[Effect]:
    """`./x.py`, by the interpreter that its first line names."""
    first = (line.text_of(inv.argv[0], inv) or "").partition("\n")[0]
    for language in (python, node, perl):
        if language.__name__ in first:
            yield from language(inv.running([Word(language.__name__), *inv.argv]), line)


def awk(inv: Invocation, line: Line) -> Iterator[Effect]:
    options = parse(inv.args, "field-separator|F= assign|v= file|f= source|e= include|i=", permute=False)
    given = options.value("source") or next(iter(options.operands), None)
    if given and not options.has("file"):
        from ..._shell.inline import awk

        yield from _read(awk.parse, given.text, options.given.get("assign", []), inv, line)
