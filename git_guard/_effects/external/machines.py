"""Commands that run on another machine: through ssh, or on a phone through adb."""

import os
import re
from collections.abc import Sequence

from ... import _shell
from ..._shell.invocations import UNKNOWN, Invocation, TooComplex, Unreadable, Word
from ..line import Line
from ..options import parse
from . import tools

SSH_OPTIONS = "b= B= c= D= E= e= F= I= i= J= L= l= m= O= o= p= Q= R= S= W= w="
_WRAPPERS = ("sudo", "doas", "env", "nohup", "timeout", "nice", "xargs", "find", "run-as", "su", "toybox")
_SCRATCH = ("/tmp/", "/data/local/tmp/")
_ON_ANDROID = (
    r"(?:pm|cmd package) (?:clear(?!.* --cache-only)|uninstall(?!.* -k)|remove-user)\b|content delete\b"
    r"|recovery .*--wipe_data|am broadcast .*(?:MASTER_CLEAR|FACTORY_RESET)|cmd testharness enable"
)


def ssh(inv: Invocation, line: Line) -> str | None:
    operands = parse(inv.args, SSH_OPTIONS, permute=False).operands
    words = parse(operands[1:], SSH_OPTIONS, permute=False).operands
    return "deletes data on another machine" if _deletes(words, inv.stdin, line) else None


def adb(inv: Invocation, line: Line) -> str | None:
    verb, *words = parse(inv.args, "s= t= H= P= L= one-device=", permute=False).operands or [Word("")]
    if verb.text in ("shell", "exec-out"):
        deletes = _deletes(parse(words, "e=", permute=False).operands, inv.stdin, line)
    else:
        deletes = verb.text == "uninstall" and not any(word.text == "-k" for word in words)
    return "erases data on a phone or an emulator" if deletes else None


def _deletes(words: Sequence[Word], stdin: Word | None, line: Line) -> bool:
    """The other side joins the words into a script. With none, it reads one."""
    if not words:
        return stdin is not None and _script_deletes(stdin, None, line)
    return _script_deletes(Word(" ".join(word.text for word in words)), stdin, line)


def _script_deletes(script: Word, stdin: Word | None, line: Line, depth: int = 0) -> bool:
    """Judge a script by its words alone, since the files that it names are on another machine."""
    from .. import crontab

    try:
        invocations = _shell.parse(script, Invocation((), UNKNOWN, stdin=stdin, user=crontab.ELSEWHERE))
    except (Unreadable, TooComplex):
        return line.may_destroy(script.text)
    for index, inv in enumerate(invocations):
        wrapped = inv.program in _WRAPPERS
        if (wrapped or inv.program == "crontab") and crontab.harm_elsewhere(inv, invocations[:index]):
            return True
        for start in range(min(len(inv.argv), 24) if wrapped else 1):
            inner = inv.running(inv.argv[start:])
            if inner.program in ("sh", "bash", "zsh", "su") and depth < 4:
                nested = parse(inner.args, "c", permute=False)
                text = nested.operands[0] if nested.has("c") and nested.operands else inner.stdin
                if text and _script_deletes(text, None, line, depth + 1):
                    return True
            elif _is_delete(inner) or tools.destroys(inner):
                return True
    return False


def _is_delete(inv: Invocation) -> bool:
    texts = {word.text for word in inv.args}
    if inv.program in ("rm", "unlink", "shred"):
        paths = [os.path.normpath(word.text) for word in parse(inv.args).operands]
        return not paths or not all(path.startswith(_SCRATCH) and path != "/tmp/*" for path in paths)
    if re.match(_ON_ANDROID, " ".join((inv.program, *(word.text for word in inv.args)))):
        return True
    if inv.program == "git":
        forced = any(re.fullmatch(r"-\w*f\w*|--force", text) for text in texts)
        return "--hard" in texts or (forced and bool(texts & {"clean", "push"}))
    return inv.program in ("find", "rsync") and bool(texts & {"-delete", "--delete"})
