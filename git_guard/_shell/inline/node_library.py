"""What the functions of Node's modules return, and do to files. A name stands for its `Sync` twin too."""

import os
from collections.abc import Callable
from typing import Any

from ..invocations import UNKNOWN
from .machine import (
    FunctionCall,
    Library,
    Machine,
    Name,
    Value,
    concatenated,
    if_known,
    items_of,
    joined,
    made_afresh,
    names,
    temp_folder,
    text_of,
)

_SAME_AS = {"fs/promises": "fs", "fs-extra": "fs", "graceful-fs": "fs", "path/posix": "path"}


def module(name: str) -> Name:
    name = name.removeprefix("node:")
    return Name(_SAME_AS.get(name, name))


def _options(call: FunctionCall) -> dict[str, Value]:
    return next((value for value in call.args[1:] if isinstance(value, dict)), {})


def _remove(machine: Machine[Any], call: FunctionCall) -> Value:
    if call.value(1, default=None) == UNKNOWN:
        return machine.spawn(["rm", "-r", "--", call.value(0)], doubtful=True)
    return machine.remove(call.value(0), recursive=bool(_options(call).get("recursive")))


def _write(machine: Machine[Any], call: FunctionCall) -> Value:
    options = _options(call)
    return machine.open(call.value(0), text_of(options.get("flag", options.get("flags", "w"))))


def _exec(machine: Machine[Any], call: FunctionCall) -> Value:
    return machine.shell(call.value(0), _options(call).get("cwd"), doubtful=_is_unsure(call))


def _spawn(machine: Machine[Any], call: FunctionCall) -> Value:
    words = [call.value(0), *(given if isinstance(given := call.value(1), list) else [])]
    if _options(call).get("shell"):
        return _exec(machine, FunctionCall([concatenated(words, " "), *call.args[1:]], {}))
    return machine.spawn(words, _options(call).get("cwd"), doubtful=_is_unsure(call))


def _is_unsure(call: FunctionCall) -> bool:
    """May the child start in another folder or environment than we think?"""
    return UNKNOWN in call.args[1:] or any(key == "env" or key.startswith("...") for key in _options(call))


def _join(call: FunctionCall) -> str:
    path = concatenated([each for each in call.args if each != ""], "/")
    return path if UNKNOWN in path else os.path.normpath(path)


FUNCTIONS: Library = {
    "require": lambda _, call: module(call.text(0)),
    "util.promisify": lambda _, call: call.value(0),
    **names("fs.rm fs.rmdir", _remove),
    **names(
        "fs.remove fs.emptyDir rimraf rimraf.sync rimraf.rimraf", lambda m, c: m.remove(c.value(0), recursive=True)
    ),
    "fs.unlink": lambda m, call: m.remove(call.value(0)),
    **names("fs.writeFile fs.createWriteStream fs.outputFile fs.writeJson", _write),
    "fs.truncate": lambda m, call: m.overwrite(call.value(0)),
    "fs.open": lambda m, call: m.open(call.value(0), call.text(1, default="r")),
    **names("fs.rename fs.move", lambda m, call: m.rename(call.value(0), call.value(1))),
    **names("fs.copyFile fs.cp fs.copy", lambda m, call: m.spawn(["cp", "-rT", "--", call.value(0), call.value(1)])),
    "fs.readdir": lambda m, call: [UNKNOWN] if _options(call) else m.names_in(call.text(0)),
    **names("fs.glob glob.sync glob.glob", lambda m, call: [UNKNOWN] if _options(call) else m.glob(call.text(0))),
    **names("sqlite.Database sqlite3.Database better-sqlite3", lambda m, c: m.overwrite(c.value(0), doubtful=True)),
    "child_process.exec": _exec,
    **names("child_process.spawn child_process.execFile", _spawn),
    "fs.mkdtemp": lambda _, __: made_afresh(),
    "os.tmpdir": lambda _, __: temp_folder(),
    "os.homedir": lambda m, _: m.getenv("HOME"),
    "process.cwd": lambda m, _: m.cwd,
    "process.chdir": lambda m, call: m.chdir(call.text(0)),
    **names("process.exit process.abort eval assert assert.ok", lambda m, _: m.doubt()),
    "path.join": lambda _, call: _join(call),
    "path.resolve": lambda m, call: m.absolute(joined(call.args)),
    "path.dirname": lambda _, call: if_known(lambda path: os.path.dirname(path) or ".", call.text(0)),
    **names("path.normalize String", lambda _, call: call.text(0)),
}

LIST_METHODS: dict[str, Callable[[Machine[Any], list[Value], FunctionCall], Value]] = {
    "push": lambda m, items, call: m.extend(items, call.args),
    "join": lambda _, items, call: concatenated(items, call.text(0, default=",")),
    "concat": lambda _, items, call: items_of([*items, *items_of(call.value(0))]),
    "slice": lambda _, items, call: items[start:] if isinstance(start := call.value(0), int) else UNKNOWN,
    "filter": lambda m, items, _: m.doubt() and items,  # some of them
    **dict.fromkeys(("pop", "shift", "unshift", "splice"), lambda m, _, __: m.doubt()),
}
