"""xargs and GNU parallel, which make commands of their input."""

import re
from collections.abc import Iterator

from .._shell.invocations import UNKNOWN, Invocation, Word, output_of
from .line import Line
from .model import Effect, Opaque
from .options import Options, parse
from .prefixes import in_folder, split

_SHARED = """
    null|0 exit|x verbose|t interactive|p replace|i? eof|e? max-lines|l? arg-file|a= delimiter|d= E= L= max-args|n=
    max-procs|jobs|P|j= max-chars|s= process-slot-var=
"""
_XARGS = _SHARED + "I|J= R= S="
_PARALLEL = f"""{_SHARED} I= dry-run|dryrun|dr tag bar eta progress link pipe group quote|q workdir|work-dir|wd= N= J=
    sshlogin|S= sshloginfile|slf= joblog|jl= results|res= delay= load= memfree= retries= timeout= halt|halt-on-error=
    tagstring|tag-string= tmpdir= env= colsep|col-sep|C= header= block|block-size= recstart= recend= nice= filter=
    basefile|bf= return= transferfile|tf= trc= rpl= limit= trim= termseq= id="""
# An item that is handed to one of these is itself a command.
_RUN_ITEMS = r"(?:(?:ba|z|da|k)?sh(?: -\w+)* -\w*c|env|sudo|eval)"
_MAX_COMMANDS = 256


def xargs(inv: Invocation, line: Line) -> Iterator[Effect]:
    is_parallel = inv.program == "parallel"
    options = parse(inv.args, _PARALLEL if is_parallel else _XARGS, permute=False)
    if is_parallel and options.has("dry-run"):
        yield Opaque()
        return
    words, given = _input(options, inv)
    marker = "".join((options.texts("I") or options.texts("replace"))[-1:]) or "{}"
    replaces = options.has("I", "replace") or (is_parallel and any(marker in word.text for word in words))
    if folder := options.value("workdir"):
        inv = in_folder(inv, folder)

    def run(words: list[Word], source: Invocation | None = None) -> Iterator[Effect]:
        inner = inv.running(words)._replace(stdin=None)
        if is_parallel and not options.has("quote"):
            return line.script(Word(" ".join(word.text for word in words), source=source), inner.running([]))
        return line.run(inner)

    ahead = " ".join(word.text for word in words).partition(marker)[0].strip()
    if given.known and (re.fullmatch(_RUN_ITEMS, ahead) or (is_parallel and not ahead)):
        for text in [text for text in re.split("[\n\0]", given.text) if text][:_MAX_COMMANDS]:
            whole = is_parallel or options.has("null", "delimiter")
            added = [] if replaces else [Word(text)] if whole else split(text) or []
            yield from run([*(word._replace(text=word.text.replace(marker, text)) for word in words), *added])
    else:
        item = given if given.text == UNKNOWN else output_of(inv.running([Word("cat")])._replace(stdin=given))
        if replaces:
            words = [item._replace(text=w.text.replace(marker, UNKNOWN)) if marker in w.text else w for w in words]
        yield from run(words if replaces else [*(words or [Word("echo")]), item], item.source)
    if is_parallel:
        yield Opaque()


def _input(options: Options, inv: Invocation) -> tuple[list[Word], Word]:
    """The words of the command, and the text that its items come from."""
    words = options.operands
    if file := options.value("arg-file"):
        return words, output_of(inv.running([Word("cat"), file]))
    for cut, word in enumerate(words if inv.program == "parallel" else ()):
        if word.text in (":::", "::::"):
            items = words[cut + 1 :]
            if word.text == ":::" and not cut and all(item.known for item in items):
                return [], Word("\n".join(item.text for item in items))
            return words[:cut], output_of(inv.running([Word("echo" if word.text == ":::" else "cat"), *items]))
    return words, inv.stdin or Word(UNKNOWN)
