"""Shell scripts that are not on the command line itself."""

import os
import re
from collections.abc import Iterator

from ... import _shell
from ..._shell.bash import certainty
from ..._shell.invocations import UNKNOWN, Invocation, Word
from .. import texts
from ..line import Line
from ..model import Effect, tampering
from . import reading

_FUNCTION = r"(?m)^(?:function +([\w:-]+)|([\w:-]+) *\(\))"
_OUR_INSTALLER = "# Installs git-guard for the current user"


def file(name: Word, caller: Invocation, line: Line) -> Iterator[Effect]:
    """`sh x.sh` and `source x.sh`. The caller's words are the script's `$0`, `$1` and so on."""
    if script := texts.of_file(name, caller, line):
        if _OUR_INSTALLER in script and any(word.text in ("--uninstall", "--purge") for word in caller.args):
            yield tampering("uninstalls the guard")
        caller = caller._replace(doubtful=caller.doubtful or texts.is_stale(name, caller, line))
        yield from reading.read(script, _parser(Word(script), caller, line, name), line)


def sourced(name: Word, caller: Invocation, line: Line) -> None:
    """Note the functions that the rest of the command line may call."""
    script = texts.of_file(name, caller, line) or ""
    line.functions |= {"".join(spellings): script for spellings in re.findall(_FUNCTION, script)}


def function(inv: Invocation, line: Line) -> Iterator[Effect]:
    """`tidy`, after `source lib.sh`."""
    name = inv.argv[0].text
    script = f'{line.functions[name]}\n{name} "$@"'
    return reading.read(script, _parser(Word(script), inv.running([Word(UNKNOWN), *inv.args]), line), line)


def program(inv: Invocation, line: Line) -> Iterator[Effect]:
    """`./x.sh`"""
    return file(inv.argv[0], inv, line)


def printed(inv: Invocation, line: Line) -> Iterator[Effect]:
    """`sh -c "$(cat x.sh)"`, `sh <(cat x.sh)` and `eval "$(cat x.sh)"` all run what `cat` prints."""
    source = inv.argv[0].source
    if source and source.program == "cat":
        caller = inv.running([Word(UNKNOWN), Word(UNKNOWN)])._replace(stdin=None)
        for name in source.args:
            yield from file(name._replace(text=os.path.join(source.cwd, name.text)), caller, line)


def text(script: Word, caller: Invocation, line: Line) -> Iterator[Effect]:
    """`sh -c` and its kin, inside code that is being read further."""
    return reading.run(_parser(script, caller, line), line)


def _parser(script: Word, caller: Invocation, line: Line, name: Word | None = None) -> reading.Parser:
    if caller.dialect != "bash":  # nothing tells its branches from its main path
        return lambda most: [inv._replace(doubtful=True) for inv in _shell.parse(script, caller)[:most]]
    return lambda most: certainty.parse(script, caller, name, line.text_of, most)
