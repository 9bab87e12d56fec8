"""What PowerShell's cmdlets destroy."""

import os
import re
from collections.abc import Callable, Iterator

from ..._shell import globs, winpaths
from ..._shell.invocations import Invocation, Word
from ..._shell.powershell.parameters import CMDLETS, read
from .. import targets
from ..line import Line
from ..model import Effect, Opaque, at_risk, external
from ..targets import Target
from . import listings, paths, programs, transfers
from .listings import Given, sources

# These change no file. The blocks that some of them run are invocations of their own.
_READ_ONLY = frozenset(
    """
    get-childitem get-item get-itemproperty get-content get-location get-command get-help get-date
    get-process get-service get-member get-variable get-alias get-module get-filehash get-acl get-psdrive
    get-host get-unique get-random get-history get-volume get-disk get-ciminstance get-nettcpconnection
    get-executionpolicy test-path test-json resolve-path convert-path join-path split-path set-location
    push-location pop-location select-string select-object select-xml where-object foreach-object
    sort-object group-object measure-object compare-object measure-command format-table format-list
    format-wide format-hex out-string out-null out-host write-output write-host write-error write-warning
    write-verbose write-debug write-information write-progress convertto-json convertfrom-json convertto-csv
    convertfrom-csv import-csv join-string start-sleep clear-host set-variable remove-variable set-alias
    set-strictmode new-guid new-timespan new-object invoke-expression sls ft fl fw gm gps gsv gv measure
    group compare oh cls clear sleep help
    """.split()  # noqa: SIM905
)
_EXTERNAL = {
    "erases a disk or partition": "format-volume clear-disk initialize-disk remove-partition",
    "empties the recycle bin": "clear-recyclebin",
    "destroys infrastructure": "remove-vm remove-azvm remove-azresourcegroup remove-ec2instance",
    "deletes objects in cloud storage": "remove-s3bucket remove-s3object remove-azstorageaccount"
    " remove-azstoragecontainer remove-azstorageblob",
    "resets or drops a database": "remove-azsqldatabase remove-dbadatabase drop-database",
}
_EXTERNAL_DATA = {name: subject for subject, names in _EXTERNAL.items() for name in names.split()}


def effects(inv: Invocation, line: Line) -> Iterator[Effect]:
    name = inv.argv[0].text
    if name.lower() in _READ_ONLY:
        return
    if name in CMDLETS:
        given = read(inv)
        if "WhatIf" not in given:
            yield from _RULES[name](given, inv, line) if name in _RULES else [Opaque()]
    elif subject := _EXTERNAL_DATA.get(name.lower()):
        if not any(re.fullmatch(r"(?i)-whatif(?::true)?", word.text) for word in inv.args):
            yield external(subject)
    else:
        program = Word("sqlcmd") if name.lower() == "invoke-sqlcmd" else inv.argv[0]
        yield from programs.effects(inv.running([program, *inv.args]), line)


def _remove(given: Given, inv: Invocation, line: Line) -> Iterator[Effect]:
    """A folder counts as going whole even without `-Recurse`, since the prompt's default answer is yes."""
    picks = bool(given.keys() & {"Include", "Exclude", "Filter"})
    for word, found in listings.named(given, inv, line):
        if re.match(r"(?i)hk\w+:|registry::|cert:", word.text):
            yield external("deletes from the registry or a certificate store")
        if not given.keys() & {"Include", "Filter"}:
            yield from paths.emptied(word, inv)
        if found is None:
            yield paths.unbounded(word)
        for target in found or ():
            if target.wildcard and "Force" not in given and os.path.basename(target.path) == ".git":
                continue
            for each in _picked(target, given, line) if picks else [target]:
                yield from targets.delete_target(each, line, recursive=True)


def _picked(target: Target, given: Given, line: Line) -> Iterator[Target]:
    """With `-Recurse`, `-Include` and `-Exclude` apply at every level. `-Filter` is often ignored."""
    patterns = [word.text for name in ("Include", "Exclude", "Filter") for word in given.get(name, ())]
    target = target._replace(named=False, wildcard=target.wildcard or any(map(globs.has_wildcard, patterns)))
    test = listings.selects(given, "Include", "Exclude")
    if winpaths.missing_drive(target.path):
        yield target._replace(path=os.path.join(target.path, "?")) if "Include" in given else target
    elif "Recurse" not in given or not os.path.isdir(target.path):
        filtered_out = not listings.selects(given, "Filter")(target.path)
        passed_over = filtered_out and os.path.isdir(target.path)
        if (test(target.path) or not os.path.lexists(target.path)) and not passed_over:
            yield target._replace(guess=target.guess or filtered_out)
    elif "Include" not in given and ("Exclude" not in given or paths.landmark(target.path)):
        yield target
    else:
        inside = listings.below(target.path, line, float("inf"), "Force" in given, globs.Walk())
        itself = [target.path] * ("Include" in given)
        yield from (target._replace(path=path) for path in (*itself, *inside) if test(path))


def _write(given: Given, inv: Invocation, line: Line) -> Iterator[Effect]:
    append = inv.program == "add-content" or bool(given.keys() & {"Append", "NoClobber"})
    for key in ("Path", "LiteralPath"):
        yield from paths.change(given.get(key, ()), inv, line, literal=key == "LiteralPath", append=append)
    if inv.program == "start-transcript":
        yield Opaque()


def _produce(given: Given, inv: Invocation, line: Line) -> Iterator[Effect]:
    """A download or an archive. An archive is replaced only on request."""
    from ..external import external_data

    keeps = inv.program == "compress-archive" and not given.keys() & {"Force", "Update"}
    files = given.get("OutFile") or given.get("DestinationPath", [])
    yield from paths.change(files, inv, line, literal=True, append=keeps)
    yield from external_data(inv, line)


def _transfer(given: Given, inv: Invocation, line: Line) -> Iterator[Effect]:
    named = sources(given, inv, line)
    for destination in given.get("Destination", [Word(".")]):
        if inv.program == "move-item":
            yield from transfers.move(named, destination, inv, line, "Force" in given)
        else:
            yield from transfers.copy(transfers.placements(named, destination, inv, line), line, "Recurse" in given)


def _new(given: Given, inv: Invocation, line: Line) -> Iterator[Effect]:
    words = given.get("Path", [Word(".")])
    if "Name" in given:
        words = [name._replace(text=f"{w.text}/{name.text}") for w in words for name in given["Name"]]
    kind = given["ItemType"][0].text.lower() if "ItemType" in given else "file"
    replaces = "Force" in given and not kind.startswith("d")
    yield from targets.created(paths.change(words, inv, line, literal=True, append=not replaces))
    if replaces and kind.startswith(("s", "j", "h")):  # a link takes the place of whatever is there
        for target in (target for word in words for target in paths.expand(word, inv, line) or ()):
            yield at_risk(targets.resolve(target.path, line))


_RULES: dict[str, Callable[[Given, Invocation, Line], Iterator[Effect]]] = {
    **dict.fromkeys(("Set-Content", "Add-Content", "Clear-Content", "Out-File", "Tee-Object"), _write),
    **dict.fromkeys(("Export-Csv", "Export-Clixml", "Start-Transcript"), _write),
    **dict.fromkeys(("Invoke-WebRequest", "Invoke-RestMethod", "Compress-Archive"), _produce),
    **dict.fromkeys(("Move-Item", "Copy-Item"), _transfer),
    "Remove-Item": _remove,
    "Rename-Item": lambda given, inv, line: transfers.rename(sources(given, inv, line), given.get("NewName", []), line),
    "New-Item": _new,
}
