"""One command: recording its invocation, following what it does to the shell, and saying what it prints."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from .. import globs, winpaths
from ..cmd.words import program_words
from ..invocations import UNKNOWN, Invocation, Word, output_of
from . import conditions, dotnet, parameters, values
from .parameters import CMDLETS, Argument, Bound
from .runspace import Runspace
from .syntax import Node
from .values import SOMETHING, TRUE, Value, collected, member, only_text, text, words

_SILENT = ("write-host", "write-verbose", "write-warning", "write-error", "out-null", "start-sleep")
_PIPED_PATHS = (
    *("Remove-Item", "Clear-Content", "Move-Item", "Copy-Item", "Rename-Item", "New-Item"),
    *("Get-ChildItem", "Get-Item", "Get-Content", "Resolve-Path", "Convert-Path", "Split-Path"),
)
_TAKE_THE_REST = ("Remove-Item", "Clear-Content", "Join-Path")
_SHELLS = ("pwsh", "powershell")


class Stage(NamedTuple):
    """One command of a pipeline, with the values of its arguments."""

    name: str
    arguments: list[Argument]
    piped: Value | None

    @property
    def values(self) -> list[Value]:
        return [value for _, value in self.arguments if value is not None]

    @property
    def blocks(self) -> list[Node]:
        return [item for value in self.values for item in value if isinstance(item, Node)]

    @property
    def argv(self) -> tuple[Word, ...]:
        """The words as a program gets them."""
        argv = [Word(self.name)]
        for name, value in self.arguments:
            if name and value is not None:
                argv += words(values.concatenated([text(name + ":"), value]))
            else:
                argv += [Word(name)] if name else words(value or ())
        return tuple(argv)


def run(shell: Runspace, stage: Stage) -> Value:
    if shortcut := re.fullmatch(r"(?i)cd(\.\.|\\|~)|([a-z]:)", stage.name):
        stage = Stage("cd", [Argument("", text(shortcut[1] or shortcut[2]))], None)
    name = parameters.canonical(stage.name)
    if _is_native(stage, name):
        return _program(shell, stage)
    if name in CMDLETS:
        bound = _bind(shell, name, stage)
        invocations = shell.record(Invocation(parameters.spell(name, bound), ""))
        follow = _BOUND.get(name)
        return follow(shell, bound, invocations, stage) if follow else SOMETHING * name.startswith("Invoke")
    stage = stage._replace(name=name)
    if handler := _UNBOUND.get(name.lower()):
        shell.record(Invocation(stage.argv, ""))
        return handler(shell, stage)
    return _program(shell, stage)


def _is_native(stage: Stage, name: str) -> bool:
    """On Linux and macOS `mv` and `cp` are the programs, which overwrite without `-Force`."""
    spelled, options = stage.name.lower(), [option for option, _ in stage.arguments if option]
    if spelled == "sort":
        return "-o" in options
    if spelled not in ("mv", "cp") or stage.piped is not None:
        return False
    return not any(option[3:] and parameters.parameter(option, CMDLETS[name][1]) for option in options)


def _bind(shell: Runspace, name: str, stage: Stage) -> Bound:
    arguments = stage.arguments
    if name == "Remove-Item" and "-" not in stage.name:
        # `rm -rf` and `rd /s` are read as their authors mean them. The first does work on Linux.
        spellings = (option or only_text(value or ()) or "" for option, value in arguments)
        foreign = [bool(re.fullmatch(r"-[rRfvid]+|--[\w=-]*|(?:/[sqfSQF])+", each)) for each in spellings]
        arguments = [argument for argument, other in zip(arguments, foreign, strict=True) if not other]
        arguments += [Argument("-Recurse", None)] * any(foreign)
    positional, spec = CMDLETS[name][0].split(), CMDLETS[name][1]
    bound = parameters.bind(arguments, positional, spec, positional[-1] if name in _TAKE_THE_REST else "")
    takes_pipe = name in _PIPED_PATHS or (name == "Set-Content" and "Value" in bound)
    if stage.piped is not None and takes_pipe and not bound.keys() & {"Path", "LiteralPath"}:
        bound["Path"] = stage.piped
    if stage.name.lower() in ("mv", "cp"):
        bound["Force"] = (TRUE,)
    if stage.name.lower() in ("mkdir", "md"):
        bound = {"Path": collected(stage.values), "ItemType": text("Directory")}
    for key, value in bound.items():
        if value and isinstance(value[0], Node) and stage.piped is not None:  # it is run for each piped item
            bound[key] = shell.each("_", stage.piped, value[0])
    return {key: value for key, value in bound.items() if key not in ("InputObject", "Headers")}


def _program(shell: Runspace, stage: Stage) -> Value:
    """A program, or a cmdlet that we know nothing of. The blocks that a cmdlet is given may well run."""
    inv = Invocation(stage.argv, "", stdin=_as_input(stage.piped))
    if inv.program not in _SHELLS:
        for block in stage.blocks:
            shell.each("_", SOMETHING, block)
    invocations = shell.record(inv)
    if inv.program == "mktemp" or inv.args[:1] == (Word("rev-parse"),):
        from ..bash.outputs import printed

        return tuple(printed(inv) for inv in invocations)
    return () if inv.program in _SILENT else tuple(map(output_of, invocations))


def _as_input(piped: Value | None) -> Word | None:
    lines = words(piped or ())
    return Word("\n".join(line.text for line in lines)) if lines[1:] else next(iter(lines), None)


def _paths(bound: Bound) -> Value:
    return (*bound.get("Path", ()), *bound.get("LiteralPath", ()))


def _texts(value: Value) -> list[str]:
    return [word.text for word in words(value)]


def _listing(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    return tuple(map(output_of, invocations))


def _named(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    """Files that are simply named need no listing."""
    plain = all(word.known and not globs.has_wildcard(word.text) for word in words(_paths(bound)))
    if not plain or any(":" in name[2:] or name.startswith("~") for name in _texts(_paths(bound))):
        return tuple(map(output_of, invocations))
    return tuple(map(Word, shell.location.located(_texts(_paths(bound)))))


def _new_item(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    paths = values.joined_path([bound.get("Path", text(".")), *([bound["Name"]] if "Name" in bound else [])])
    if (only_text(bound.get("ItemType", ())) or "").lower().startswith("d"):
        shell.location.make(_texts(paths))
    return tuple(map(Word, shell.location.located(_texts(paths))))


def _removed(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    shell.location.remove(word.text for word in words(_paths(bound)) if word.known)
    return ()


def _set_location(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    push = invocations[0].program == "push-location"
    folders = _texts(_paths(bound) or stage.piped or ()) or ["." if push else "~"]
    action = bound.get("ErrorAction") or shell.variables.get("erroractionpreference", ())
    stops = (only_text(action) or "").lower() == "stop"
    folders = [UNKNOWN if "*" in folder else winpaths.from_powershell(folder) or UNKNOWN for folder in folders]
    shell.location.change(folders, push=push, stops=stops)
    return ()


def _join_path(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    further = [(item,) for item in bound.get("AdditionalChildPath", ())]
    return values.joined_path([bound.get("Path", stage.piped or SOMETHING), bound.get("ChildPath", ()), *further])


def _split_path(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    parts = {"Leaf": "name", "LeafBase": "basename", "Extension": "extension", "Qualifier": "", "NoQualifier": ""}
    return member(_paths(bound), next((parts[key] for key in bound if key in parts), "parent"))


def _set_variable(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    for name in _texts(bound.get("Name", ())):
        shell.assign(name.lower(), bound.get("Value", stage.piped or ()))
    return ()


def _set_alias(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    for name in _texts(bound.get("Name", ())):
        shell.aliases[name.lower()] = only_text(bound.get("Value", ())) or UNKNOWN
    return ()


def _tee(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    _set_variable(shell, {"Name": bound.get("Variable", ())}, invocations, stage)
    return stage.piped or ()


def _evaluate(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    return collected([shell.script(word) for word in words(bound.get("Command", stage.piped or ()))])


def _start_process(shell: Runspace, bound: Bound, invocations: list[Invocation], stage: Stage) -> Value:
    location, arguments = shell.location, program_words(" ".join(_texts(bound.get("ArgumentList", ()))))
    outputs = words((*bound.get("RedirectStandardOutput", ()), *bound.get("RedirectStandardError", ())))
    location.redirect(">", outputs)
    before = location.places
    location.change(_texts(bound.get("WorkingDirectory", ())), stops=True)
    for program in words(bound.get("FilePath", ())):
        # The path keeps a program from passing for a cmdlet of the same name.
        name = "./" * (program.text in CMDLETS) + program.text
        shell.record(Invocation((Word(name), *map(Word, arguments)), ""))
    location.places, location.stranded = before, []
    return SOMETHING


_BOUND: dict[str, Callable[[Runspace, Bound, list[Invocation], Stage], Value]] = {
    **dict.fromkeys(("Get-ChildItem", "Get-Content"), _listing),
    **dict.fromkeys(("Get-Item", "Resolve-Path", "Convert-Path"), _named),
    **dict.fromkeys(("Remove-Item", "Move-Item", "Rename-Item"), _removed),
    **dict.fromkeys(("Set-Location", "Push-Location"), _set_location),
    "New-Item": _new_item,
    "Join-Path": _join_path,
    "Split-Path": _split_path,
    "Set-Variable": _set_variable,
    "Set-Alias": _set_alias,
    "Tee-Object": _tee,
    "Invoke-Expression": _evaluate,
    "Start-Process": _start_process,
}


def _for_each(shell: Runspace, stage: Stage) -> Value:
    piped = SOMETHING if stage.piped is None else stage.piped
    if not stage.blocks:
        return dotnet.of_each(shell, piped, stage.values)
    return collected([shell.each("_", piped, block) for block in stage.blocks])


def _where(shell: Runspace, stage: Stage) -> Value:
    if stage.blocks:
        return shell.filtered(stage.piped or (), stage.blocks[0])
    return conditions.narrowed(stage.piped or (), conditions.of_arguments(stage.arguments))


def _select(shell: Runspace, stage: Stage) -> Value:
    spec = "Property= ExpandProperty= ExcludeProperty= First= Last= Skip= SkipLast= Index= Unique"
    bound = parameters.bind(stage.arguments, ["Property"], spec, "")
    some = bound.keys() & {"First", "Last", "Skip", "SkipLast", "Index"}
    value = conditions.narrowed(stage.piped or (), conditions.PERHAPS) if some else stage.piped or ()
    return member(value, (only_text(bound["ExpandProperty"]) or "").lower()) if "ExpandProperty" in bound else value


def _invoke_command(shell: Runspace, stage: Stage) -> Value:
    bound = parameters.bind(stage.arguments, [], "ArgumentList|Args= ScriptBlock=", "")
    arguments = [Argument("", (item,)) for item in bound.get("ArgumentList", ())]
    return collected([shell.invoke(block, arguments, stage.piped) for block in stage.blocks])


def _new_object(shell: Runspace, stage: Stage) -> Value:
    kind, *arguments = stage.values or [SOMETHING]
    name = (only_text(kind) or UNKNOWN).lower().removeprefix("system.")
    return dotnet.construct(shell, name, [(item,) for argument in arguments for item in argument])


def _pop_location(shell: Runspace, stage: Stage) -> Value:
    shell.location.pop()
    return ()


_UNBOUND: dict[str, Callable[[Runspace, Stage], Value]] = {
    "foreach-object": _for_each,
    "where-object": _where,
    "select-object": _select,
    "invoke-command": _invoke_command,
    "new-object": _new_object,
    "pop-location": _pop_location,
    "get-location": lambda shell, _: shell.lookup("pwd"),
    "write-output": lambda _, stage: collected(stage.values) or stage.piped or (),
    "get-command": lambda _, stage: stage.values[0] if stage.values else SOMETHING,
    "get-random": lambda _, stage: SOMETHING if stage.arguments or stage.piped else text(values.fresh_name()),
    "new-guid": lambda *_: text(values.fresh_name()),
    "new-temporaryfile": lambda *_: text(os.path.join(winpaths.variables()["TEMP"], values.fresh_name())),
    **dict.fromkeys(("sort-object", "get-unique", "out-string"), lambda _, stage: stage.piped or ()),
}
