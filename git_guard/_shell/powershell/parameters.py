"""Binding a cmdlet's arguments to its parameters, by name, prefix, alias or position.

An invocation for a cmdlet in this table spells everything out: `Remove-Item -Path a -Path b -Recurse`.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ..invocations import Invocation, Word
from .values import FALSE, TRUE, Value, words

_PATHS = "Path= LiteralPath|PSPath|LP= Filter= Include= Exclude= Force Credential="
_CONTENT = f"{_PATHS} Value= Encoding= NoNewline PassThru AsByteStream Stream="
_OUTPUT = "Path|FilePath= LiteralPath|PSPath|LP= Append NoClobber|NoOverwrite Force Encoding= InputObject="
_READING = f"{_PATHS} Raw Tail|Last= TotalCount|First|Head= Encoding= Delimiter= ReadCount="
_LOCATION = "Path= LiteralPath|PSPath|LP= PassThru StackName="
_WEB = "Uri= OutFile= Method= Headers= Body= InFile= ContentType="
_COMMON = """
    WhatIf|wi Confirm|cf Verbose|vb Debug|db ErrorAction|ea= WarningAction|wa= InformationAction|infa=
    ProgressAction|proga= ErrorVariable|ev= WarningVariable|wv= InformationVariable|iv= OutVariable|ov=
    OutBuffer|ob= PipelineVariable|pv=
"""

# A cmdlet and its aliases: its positional parameters, then all of them. `=` marks one that takes a value.
_CMDLETS = {
    "Remove-Item ri rm del erase rd rmdir": ("Path", f"{_PATHS} Recurse Stream="),
    "Clear-Content clc cli Clear-Item": ("Path", f"{_PATHS} Stream="),
    "Set-Content sc": ("Path Value", _CONTENT),
    "Add-Content ac": ("Path Value", _CONTENT),
    "Out-File": ("Path Encoding", f"{_OUTPUT} Width= NoNewline"),
    "Tee-Object tee": ("Path", f"{_OUTPUT} Variable="),
    "Export-Csv epcsv": ("Path Delimiter", f"{_OUTPUT} Delimiter= NoTypeInformation|NTI UseQuotes= QuoteFields="),
    "Export-Clixml": ("Path", f"{_OUTPUT} Depth="),
    "Start-Transcript": ("Path", f"{_OUTPUT} OutputDirectory="),
    "Invoke-WebRequest iwr": ("Uri", _WEB),
    "Invoke-RestMethod irm": ("Uri", _WEB),
    "Compress-Archive": ("Path DestinationPath", f"{_PATHS} DestinationPath= CompressionLevel= Update"),
    "Move-Item mi move mv": ("Path Destination", f"{_PATHS} Destination= PassThru"),
    "Copy-Item cpi copy cp": ("Path Destination", f"{_PATHS} Destination= Recurse Container ToSession= FromSession="),
    "Rename-Item rni ren": ("Path NewName", f"{_PATHS} NewName= PassThru"),
    "New-Item ni mkdir md": ("Path", "Path= Name= ItemType|Type= Value|Target= Force Credential="),
    "Get-ChildItem gci dir ls": (
        "Path Filter",
        f"""{_PATHS} Recurse|s|r Depth= Name File|af Directory|ad Hidden|ah|h ReadOnly|ar System|as
        Attributes= FollowSymlink""",
    ),
    "Get-Item gi": ("Path", f"{_PATHS} Stream="),
    "Get-Content gc type cat": ("Path", _READING),
    "Resolve-Path rvpa": ("Path", f"{_PATHS} Relative RelativeBasePath="),
    "Convert-Path cvpa": ("Path", _PATHS),
    "Join-Path": ("Path ChildPath AdditionalChildPath", "Path|PSPath= ChildPath= AdditionalChildPath= Resolve"),
    "Split-Path": ("Path", "Path= LiteralPath|PSPath|LP= Parent Leaf LeafBase Extension Qualifier NoQualifier"),
    "Set-Location cd chdir sl": ("Path", _LOCATION),
    "Push-Location pushd": ("Path", _LOCATION),
    "Set-Variable set sv nv New-Variable": ("Name Value", "Name= Value= Scope= Option= Force"),
    "Set-Alias sal nal New-Alias": ("Name Value", "Name= Value= Scope= Option= Force"),
    "Invoke-Expression iex": ("Command", "Command="),
    "Start-Process start saps": (
        "FilePath ArgumentList",
        """FilePath|Path|PSPath= ArgumentList|Args= WorkingDirectory= RedirectStandardOutput|RSO= Verb=
        RedirectStandardError|RSE= RedirectStandardInput|RSI= WindowStyle= Credential= Environment= Wait""",
    ),
}
CMDLETS = {names.split()[0]: parameters for names, parameters in _CMDLETS.items()}
# These have aliases too, but their arguments are not bound.
_UNBOUND = (
    *("Pop-Location popd", "Get-Location gl pwd", "Invoke-Command icm", "Write-Output echo write", "Get-Command gcm"),
    *("ForEach-Object % foreach", "Where-Object ? where", "Select-Object select", "Sort-Object sort"),
)
_SPELLINGS = {name.lower(): name for name in CMDLETS}
_SPELLINGS |= {alias.lower(): name for name, *aliases in map(str.split, (*_CMDLETS, *_UNBOUND)) for alias in aliases}
# Switches that prevent a loss count only when they are surely on.
_CAUTIOUS = ("WhatIf", "Append", "NoClobber", "File", "Directory")


class Argument(NamedTuple):
    name: str  # of a parameter, with its dash; empty for a plain value
    value: Value | None  # None for a parameter with nothing attached


Bound = dict[str, Value]


@cache
def _table(spec: str) -> dict[str, tuple[str, bool]]:
    """Each spelling of each parameter: its name, and whether it takes a value."""
    entries = ((entry.rstrip("=").split("|"), entry.endswith("=")) for entry in f"{spec} {_COMMON}".split())
    return {spelling.lower(): (names[0], takes) for names, takes in entries for spelling in names}


def parameter(spelled: str, spec: str) -> tuple[str, bool] | None:
    """The parameter that a name or a prefix of one selects. A cmdlet's own win over the common ones."""
    table, prefix = _table(spec), spelled[1:].lower()
    if prefix in table:
        return table[prefix]
    matches = dict.fromkeys(entry for name, entry in table.items() if name.startswith(prefix))
    own = [entry for entry in matches if entry not in _table("").values()] or list(matches)
    # PowerShell refuses a prefix of several. As a switch, it takes no target out of sight.
    return min(own, key=lambda entry: (entry[1], entry[0] != "Force")) if own else None


def bind(arguments: Iterable[Argument], positional: Sequence[str], spec: str, rest: str) -> Bound:
    """Values by parameter name. Those left over go to `rest`, and a switch that is off is absent."""
    bound: Bound = {}
    plain: list[Value] = []
    waiting = ""
    for name, value in arguments:
        if not name and waiting:
            bound[waiting], waiting = value or (), ""
        elif not name:
            plain.append(value or ())
        elif found := parameter(name, spec):
            key, takes = found
            waiting = key if takes and value is None else ""
            if takes:
                bound[key] = value or ()
            elif value is None or (value == (TRUE,) if key in _CAUTIOUS else value not in ((), (FALSE,))):
                bound[key] = (TRUE,)
    given = {*bound, *["Path"] * ("LiteralPath" in bound)}
    free = [name for name in positional if name not in given]
    bound |= zip(free, plain, strict=False)
    if rest and plain[len(free) :]:
        bound[rest] = (*bound.get(rest, ()), *(item for value in plain[len(free) :] for item in value))
    return bound


def canonical(name: str) -> str:
    """A command's name without its module, and with an alias replaced."""
    name = name.rpartition("\\")[2] if name.lower().startswith("microsoft.powershell.") else name
    return _SPELLINGS.get(name.lower(), name)


def spell(name: str, bound: Bound) -> tuple[Word, ...]:
    argv = [Word(name)]
    for key, value in bound.items():
        if _table(CMDLETS[name][1])[key.lower()][1]:
            argv += [word for item in words(value) for word in (Word(f"-{key}"), item)]
        else:
            argv.append(Word(f"-{key}"))
    return tuple(argv)


def read(inv: Invocation) -> dict[str, list[Word]]:
    """The inverse of `spell`."""
    table, given = _table(CMDLETS[inv.argv[0].text][1]), iter(inv.args)
    found: dict[str, list[Word]] = {}
    for word in given:
        name, takes = table[word.text[1:].lower()]
        found.setdefault(name, []).append(next(given) if takes else TRUE)
    return found
