"""Programs that put files into others: copies, archives, and what is compressed or encrypted."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from .._effects.line import Line
from .._effects.options import Options, parse
from .._effects.rsync import RSYNC_OPTIONS, is_remote
from .._shell.invocations import Invocation, Word, output_of
from . import paths
from .exclusions import Exclusions
from .paths import STDIN

_TAR = """
    create|c|append|r|update|u file|f= directory|C= exclude= exclude-from|X= files-from|T= exclude-vcs
    exclude-vcs-ignores I= b= H= owner= group= mode= mtime= transform= format=
"""
_COMPRESSORS = ("gzip", "pigz", "bzip2", "xz", "lzma", "zstd", "lz4", "brotli")
_ENCRYPTING = "output|o= encrypt|e|symmetric|c|store|enarmor|passphrase|p decrypt|d recipient|r= identity|i= R="


class Packing(NamedTuple):
    files: Sequence[Word]  # `-` is its input
    into: Sequence[Word] | None  # None if the files that it makes are not known
    exclusions: Exclusions | None = None  # None if it takes no folders
    prints: bool = False
    is_copy: bool = False
    folder: str = ""  # in which it looks for the files, if not its own


def packing(inv: Invocation, line: Line) -> Packing | None:
    rule = _RULES.get(inv.program)
    return rule(inv, line) if rule else None


def _to(output: Word | None, files: Sequence[Word], exclusions: Exclusions | None = None) -> Packing:
    if output is None or output.text == "-":
        return Packing(files, (), exclusions, prints=True)
    return Packing(files, [output], exclusions)


def _copy(inv: Invocation, _: Line) -> Packing | None:
    options = parse(inv.args, "target-directory|t= suffix|S= mode|m= owner|o= group|g=")
    words = [*options.operands, *options.given.get("target-directory", ())]
    return Packing(words[:-1], words[-1:], Exclusions(), is_copy=True) if words[1:] else None


def _tee(inv: Invocation, _: Line) -> Packing:
    return Packing([STDIN], parse(inv.args).operands, is_copy=True)


def _dd(inv: Invocation, _: Line) -> Packing:
    given = {word.text[:3]: paths.as_file(word.text[3:], word) for word in inv.args}
    return _to(given.get("of="), [given.get("if=", STDIN)])


def _listed_in(lists: Sequence[Word], inv: Invocation) -> list[Word]:
    """The files that these lists name, as one word for each list."""
    return [output_of(inv.running([Word("cat"), *([] if each.text == "-" else [each])])) for each in lists]


def _tar(inv: Invocation, line: Line) -> Packing | None:
    args = list(inv.args)
    if args and re.fullmatch(r"[A-Za-z]+", args[0].text):  # the old form: `tar czf out.tgz`
        letters, *rest = args
        args = []
        for letter in letters.text:
            args += [Word("-" + letter), *([rest.pop(0)] if letter in "fCXTIb" and rest else [])]
        args += rest
    options = parse(args, _TAR)
    if not options.has("create"):
        return None
    folder = os.path.join(inv.cwd, *options.texts("directory"))
    exclusions = Exclusions([*options.texts("exclude"), *([".git"] if options.has("exclude-vcs") else [])], style="tar")
    exclusions.add_files(options.given.get("exclude-from", ()), inv, line)
    if options.has("exclude-vcs-ignores"):
        exclusions.add_files(_ignore_files(folder, options.operands), inv, line)
    files = [*options.operands, *_listed_in(options.given.get("files-from", ()), inv)]
    return _to(options.value("file"), files, exclusions)._replace(folder=folder)


def _ignore_files(folder: str, sources: Sequence[Word], name: str = ".gitignore") -> list[Word]:
    return [Word(os.path.join(folder, source.text, name)) for source in sources]


def _zip(inv: Invocation, _: Line) -> Packing | None:
    """The patterns after `-x` or `-i` go on up to the next option."""
    groups: dict[str, list[Word]] = {"": [], "-x": [], "-i": [], "-P": []}
    group = ""
    for word in inv.args:
        if word.text.startswith("--exclude="):
            groups["-x"].append(Word(word.text.partition("=")[2]))
        elif word.text.startswith("-") and word.text != "-":
            group = {"--exclude": "-x", "--include": "-i"}.get(word.text, word.text if word.text in groups else "")
        else:
            groups[group].append(word)
            group = "" if group == "-P" else group
    output, *files = groups[""] or [STDIN]
    if any(word.text == "-@" for word in inv.args):
        files += _listed_in([STDIN], inv)
    included = [word.text for word in groups["-i"]]
    exclusions = Exclusions(["*"] if included else [word.text for word in groups["-x"]], included, "zip")
    if output.text != "-" and not os.path.splitext(output.text)[1]:
        output = output._replace(text=output.text + ".zip")
    return _to(output, files or [STDIN], exclusions)


def _seven_zip(inv: Invocation, _: Line) -> Packing | None:
    verb, *words = [word for word in inv.args if not word.text.startswith("-")] or [Word("")]
    excluded = [found[1] for word in inv.args if (found := re.fullmatch(r"-xr?[-0]?!?(.+)", word.text))]
    return Packing(words[1:] or [Word(".")], None, Exclusions(excluded)) if verb.text in ("a", "u") else None


def _cpio(inv: Invocation, _: Line) -> Packing | None:
    options = parse(inv.args, "create|o O|file|F= format|H=")
    return _to(options.value("O"), _listed_in([STDIN], inv)) if options.has("create") else None


def _compress(inv: Invocation, _: Line) -> Packing:
    options = parse(inv.args, "stdout|c output|o= suffix|S= T=")
    if options.has("stdout", "output") or not options.operands:
        return _to(options.value("output"), options.operands or [STDIN])
    return Packing(options.operands, None)


def _encrypt(inv: Invocation, _: Line) -> Packing | None:
    options = parse(inv.args, _ENCRYPTING)
    if options.has("decrypt") or not options.has("encrypt", "recipient", "R"):
        return None
    return Packing(options.operands or [STDIN], options.given.get("output"))


def _openssl(inv: Invocation, _: Line) -> Packing | None:
    given = paths.values_by_option(inv)
    encodes = bool(inv.args) and re.match("enc|base64|aes|des|chacha", inv.args[0].text)
    return Packing([given.get("-in", STDIN)], [given["-out"]]) if encodes and "-out" in given else None


def _split(inv: Invocation, _: Line) -> Packing:
    return Packing(parse(inv.args, "b= l= n= a= C=").operands[:1] or [STDIN], None)


def rsync_sources(options: Options, inv: Invocation, line: Line) -> tuple[list[Word], Exclusions]:
    sources = options.operands[:-1]
    exclusions = Exclusions(options.texts("exclude"), options.texts("include"))
    lists = list(options.given.get("exclude-from", ()))
    for rule in options.texts("filter"):
        if merged := re.fullmatch(r"(?::|dir-merge|\.|merge)[,\w-]*[ _]+/?(.+)", rule):
            lists += [Word(merged[1]), *_ignore_files(inv.cwd, sources, merged[1])]
        else:
            exclusions.add_lines(re.sub(r"^(?:exclude |-_)", "- ", re.sub(r"^(?:include |\+_)", "+ ", rule)))
    listed = _listed_in(options.given.get("files-from", ()), inv)
    exclusions.add_files(lists, inv, line)
    return listed or sources, exclusions


def _rsync(inv: Invocation, line: Line) -> Packing | None:
    options = parse(inv.args, RSYNC_OPTIONS)
    sources, exclusions = rsync_sources(options, inv, line)
    is_local = bool(options.operands[1:]) and not is_remote(options.operands[-1])
    return Packing(sources, options.operands[-1:], exclusions, is_copy=True) if is_local else None


def _compress_archive(inv: Invocation, _: Line) -> Packing:
    pairs = pairwise(inv.args)
    return Packing([word for before, word in pairs if before.text in ("-Path", "-LiteralPath")], None, Exclusions())


_RULES: dict[str, Callable[[Invocation, Line], Packing | None]] = {
    **dict.fromkeys(("cp", "gcp", "mv", "gmv", "ln", "install", "ditto"), _copy),
    **dict.fromkeys(("tee", "sponge"), _tee),
    **dict.fromkeys(("tar", "gtar", "bsdtar"), _tar),
    **dict.fromkeys(("7z", "7za", "7zz", "rar"), _seven_zip),
    **dict.fromkeys(_COMPRESSORS, _compress),
    **dict.fromkeys(("gpg", "gpg2", "age"), _encrypt),
    "dd": _dd,
    "zip": _zip,
    "cpio": _cpio,
    "openssl": _openssl,
    "split": _split,
    "rsync": _rsync,
    "compress-archive": _compress_archive,
}
