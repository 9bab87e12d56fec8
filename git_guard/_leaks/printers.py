"""Which files a program prints, and what it makes of their text."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from .._effects.files import PERL_OPTIONS
from .._effects.options import Options, parse
from .._secrets import mask
from .._shell.invocations import Invocation, Word
from . import filters, paths, programs
from .paths import STDIN
from .secret import Edit

_GREP = """
    regexp|e= file|f= invert-match|v ignore-case|i only-matching|o line-regexp|x word-regexp|w fixed-strings|F
    extended-regexp|E|perl-regexp|P context|C|after-context|A|before-context|B= max-count|m= null-data|z
    names|files-with-matches|l|files-without-match|count|c|count-matches|quiet|silent|q|files
    include= exclude= exclude-dir= color? colour? label= binary-files= d= D=
"""
_ONLY_IN_GREP = "recursive|r|R|dereference-recursive names|L"
_ONLY_IN_RIPGREP = "replace|r= glob|g|iglob= type|t|type-not|T= smart-case|S max-depth= M= j= passthru multiline|U"
_JQ = "from-file|f= null-input|n in-place|inplace|i indent= L= o= output-format= p= input-format="
_JQ_VARIABLES = ("--arg", "--argjson", "--rawfile", "--slurpfile")
_KEY_COMMANDS = ("rsa", "dsa", "ec", "pkey", "pkcs8", "pkcs12", "base64", "asn1parse")


class Reading(NamedTuple):
    files: Sequence[Word]  # `-` is its input
    edit: Edit | None = None  # None if what it makes of the text is not followed
    recursive: bool = False
    texts: Sequence[Word] = ()  # the arguments that it prints too


def reading(inv: Invocation) -> Reading | None:
    """None if it prints no file."""
    if inv.program == "curl":
        urls = (word for word in inv.args if word.text.startswith("file://"))
        return Reading([paths.as_file(word.text[7:], word) for word in urls]) if not _writes(inv) else None
    if inv.program in programs.GIT and any(word.text == "--redact" for word in inv.args):
        return Reading([STDIN], mask)  # a pipe has no name, so only what the rules find is masked
    if inv.program not in programs.PRINTERS or any(word.text in ("--help", "--version") for word in inv.args):
        return None
    return _RULES.get(inv.program, _whole)(inv)


def _writes(inv: Invocation) -> bool:
    return parse(inv.args, "output|o=").has("output")


def _files(words: Sequence[Word]) -> Sequence[Word]:
    return words or [STDIN]


def _whole(inv: Invocation) -> Reading | None:
    """Whatever is no option may be a file. The values of options drop out, since there are no such files."""
    if inv.program in ("base64", "iconv", "shuf", "pygmentize") and _writes(inv):
        return None
    return Reading([*parse(inv.args).operands, STDIN])


def _unchanged(inv: Invocation) -> Reading:
    return Reading(_files(parse(inv.args).operands), filters.same)


def _input(inv: Invocation) -> Reading:
    return Reading([STDIN], filters.same)


def _sort(inv: Invocation) -> Reading | None:
    options = parse(inv.args, "output|o= key|k= t= check|c|C unique|u reverse|r ignore-case|f")
    is_plain = options.all_recognised and not options.has("key")
    edit = partial(filters.sort, options.has("reverse")) if is_plain else None
    return None if options.has("output", "check") else Reading(_files(options.operands), edit)


def _numbers_as(option: str, inv: Invocation) -> list[Word]:
    """The arguments, with the option that a bare `-5` stands for."""
    return [Word(option + word.text[1:]) if re.fullmatch(r"-\d+", word.text) else word for word in inv.args]


def _head(inv: Invocation) -> Reading:
    options = parse(_numbers_as("-n", inv), "lines|n= bytes|c= follow|f|F quiet|q verbose|v")
    unit = "bytes" if options.has("bytes") else "lines"
    part = partial(filters.part, "".join(options.texts(unit)[-1:]) or "10", unit, "tail" in inv.program)
    return Reading(_files(options.operands), part)


def _cut(inv: Invocation) -> Reading:
    options = parse(inv.args, "delimiter|d= fields|f= characters|c|bytes|b= only-delimited|s")
    return Reading(_files(options.operands), partial(filters.cut, options) if options.all_recognised else None)


def _tr(inv: Invocation) -> Reading:
    return Reading([STDIN], partial(filters.translate, [word.text for word in inv.args]))


def _grep(inv: Invocation) -> Reading | None:
    is_grep = inv.program.endswith("grep")
    options = parse(_numbers_as("-C", inv), f"{_GREP} {_ONLY_IN_GREP if is_grep else _ONLY_IN_RIPGREP}")
    patterns, files = _script_and_files(options, "regexp")
    if options.has("names"):
        return None
    extended = options.has("extended-regexp") or inv.program not in ("grep", "ggrep", "zgrep")
    edit = partial(filters.grep, patterns, options, extended) if patterns else None
    picked = paths.matching([*options.texts("include"), *options.texts("glob")], files)
    return Reading([*_files(files), *picked], edit, recursive=options.has("recursive") or not is_grep)


def _script_and_files(options: Options, name: str) -> tuple[list[str], list[Word]]:
    """There is no script if it is in a file, or not known."""
    scripts, files = options.given.get(name, []), options.operands
    if not scripts and not options.has("file"):
        scripts, files = files[:1], files[1:]
    is_known = all(word.known for word in scripts) and not options.has("file")
    return [word.text for word in scripts] if is_known else [], files


def _sed(inv: Invocation) -> Reading | None:
    options = parse(inv.args, "in-place|i|I? expression|e= file|f= quiet|silent|n regexp-extended|E|r")
    scripts, files = _script_and_files(options, "expression")
    edit = partial(filters.sed, "\n".join(scripts), options.has("quiet"), options.has("regexp-extended"))
    return (
        None
        if options.has("in-place")
        else Reading(_files(files), edit if scripts and options.all_recognised else None)
    )


def _awk(inv: Invocation) -> Reading | None:
    options = parse(inv.args, "F= v= file|f= include|i= source|e=", permute=False)
    scripts, files = _script_and_files(options, "source")
    if "inplace" in options.texts("include"):
        return None
    separator = "".join(options.texts("F")[-1:])
    return Reading(_files(files), partial(filters.awk, " ".join(scripts), separator) if scripts else None)


def _jq(inv: Invocation) -> Reading | None:
    args, texts, files = list(inv.args), list[Word](), list[Word]()
    while at := next((n + 1 for n, word in enumerate(args) if word.text in _JQ_VARIABLES), 0):
        (files if args[at - 1].text.endswith("file") else texts).extend(args[at + 1 : at + 2])
        del args[at - 1 : at + 2]
    options = parse(args, _JQ)
    words = [word for word in options.operands if word.text not in ("e", "eval")]
    if options.has("in-place"):
        return None
    if options.has("null-input"):
        return Reading(files, texts=texts)
    is_followed = bool(words) and not (options.has("from-file") or files)
    return Reading([*words, *files, STDIN], partial(filters.jq, words[0].text) if is_followed else None, texts=texts)


def _diff(inv: Invocation) -> Reading | None:
    options = parse(inv.args, "brief|q")
    return None if options.has("brief") else Reading(options.operands, recursive=True)


def _perl(inv: Invocation) -> Reading | None:
    """Only as a filter. A program that opens a file by itself is not followed."""
    options = parse(inv.args, f"{PERL_OPTIONS} p n", permute=False)
    script = "\n".join(options.texts("e"))
    prints = options.has("p") or (re.search(r"\b(?:print|say|puts)\b", script) and (options.has("n") or "<>" in script))
    if options.has("i") or not prints:
        return None
    edit = partial(filters.sed, script, False, True) if options.has("p") else None
    return Reading(_files(options.operands), edit)


def _python(inv: Invocation) -> Reading | None:
    is_filter = [word.text for word in inv.args[:2]] in (["-m", "json.tool"], ["-m", "base64"])
    return Reading(_files(parse(inv.args[2:], "indent=").operands[:1])) if is_filter else None


def _openssl(inv: Invocation) -> Reading | None:
    texts = [word.text for word in inv.args]
    is_silent = {"-out", "-pubout", "-nokeys", "-pubin"}.intersection(texts) or (
        "-noout" in texts and "-text" not in texts
    )
    if is_silent or not texts or not (texts[0] in _KEY_COMMANDS or texts[0] == "enc"):
        return None
    return Reading(inv.args[texts.index("-in") + 1 :][:1] if "-in" in texts else [STDIN])


def _type(inv: Invocation) -> Reading | None:
    """In bash it says what a command is."""
    return None if inv.dialect == "bash" else _unchanged(inv)


_RULES: dict[str, Callable[[Invocation], Reading | None]] = {
    **dict.fromkeys(("cat", "gcat", "less", "more", "bat", "batcat", "uniq", "zcat", "get-content"), _unchanged),
    **dict.fromkeys(("tee", "envsubst"), _input),
    **dict.fromkeys(("head", "ghead", "tail", "gtail"), _head),
    **dict.fromkeys(("grep", "ggrep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "ugrep"), _grep),
    **dict.fromkeys(("sed", "gsed"), _sed),
    **dict.fromkeys(("awk", "gawk", "mawk", "nawk"), _awk),
    **dict.fromkeys(("jq", "gojq", "jaq", "yq", "tomlq"), _jq),
    **dict.fromkeys(("diff", "colordiff"), _diff),
    **dict.fromkeys(("perl", "ruby"), _perl),
    **dict.fromkeys(("python", "python3"), _python),
    "sort": _sort,
    "cut": _cut,
    "tr": _tr,
    "openssl": _openssl,
    "type": _type,
}
