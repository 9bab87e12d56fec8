"""What the functions of Python's standard library return, and do to files."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from ..._base import fspaths
from .. import globs
from ..invocations import UNKNOWN
from .machine import (
    Builtin,
    FunctionCall,
    Library,
    Machine,
    Name,
    Value,
    concatenated,
    if_known,
    item,
    items_of,
    joined,
    made_afresh,
    names,
    temp_folder,
    text_of,
)

_Method = Callable[[Machine[Any], Value, FunctionCall], Value]


def filled(template: str, slot: str, values: Sequence[Value]) -> str:
    """A format string with plain slots only."""
    first, *pieces = template.split(slot)
    if len(pieces) != len(values) or slot[0] in "".join((first, *pieces)):
        return UNKNOWN
    return concatenated([first, *(each for pair in zip(values, pieces, strict=True) for each in pair)])


def _parent(path: str) -> str:
    return os.path.dirname(path.rstrip("/") or path) or "."


def attribute(path: str, name: str) -> Value:
    """Of a `Path`, or of an entry from `os.scandir`."""
    if name == "parents" and os.path.isabs(path) and UNKNOWN not in path:
        return fspaths.parents(path)
    changes: dict[str, Callable[[str], str]] = {"parent": _parent, "name": os.path.basename, "path": str}
    return if_known(changes[name], path) if name in changes else UNKNOWN


def _subprocess(machine: Machine[Any], call: FunctionCall) -> Value:
    command, cwd = call.value(0, "args"), call.keywords.get("cwd")
    doubtful = bool({"env", "**"} & set(call.keywords))
    words = command if isinstance(command, list) else [command]
    if call.keywords.get("shell") and words:
        return machine.shell(words[0], cwd, doubtful)
    return machine.spawn(words, cwd, doubtful, call.keywords.get("input"))


def _split(text: str) -> Value:
    try:
        return shlex.split(text)
    except ValueError:
        return UNKNOWN


def _database(machine: Machine[Any], call: FunctionCall) -> Value:
    name = call.text(0, "database")
    return "mode=ro" in name or machine.overwrite(re.sub(r"^file:(?://)?|\?.*", "", name), doubtful=True)


def _copier(*command: str) -> Builtin:
    return lambda m, call: m.spawn([*command, "--", call.value(0, "src"), call.value(1, "dst")])


def _copy_tree(machine: Machine[Any], call: FunctionCall) -> Value:
    return call.keywords.get("dirs_exist_ok") and _copier("cp", "-rT")(machine, call)


def _remover(recursive: bool) -> Builtin:
    return lambda m, call: "dir_fd" in call.keywords or m.remove(call.value(0, "path"), recursive=recursive)


def _below(machine: Machine[Any], folder: Value, pattern: str) -> Value:
    return machine.glob(joined([globs.escape(text_of(folder)), pattern]), hidden=True)


def _walk(folder: Value) -> Value:
    """One round, whose unknown names stand for all that is below."""
    return [[folder, [UNKNOWN], [UNKNOWN]]]


FUNCTIONS: Library = {
    "shutil.rmtree": _remover(recursive=True),
    **names("os.remove os.unlink", _remover(recursive=False)),
    **names("os.rename os.replace os.renames", _copier("mv", "-T")),
    "shutil.move": _copier("mv"),
    **names("shutil.copy shutil.copy2 shutil.copyfile", _copier("cp")),
    "shutil.copytree": _copy_tree,
    "os.truncate": lambda m, call: m.overwrite(call.value(0, "path")),
    **names(
        "builtins.open io.open codecs.open gzip.open bz2.open lzma.open tarfile.open zipfile.ZipFile",
        lambda m, call: m.open(call.value(0, "file", "filename", "name"), call.text(1, "mode", default="r")),
    ),
    "os.open": lambda m, call: call.value(1) == Name("os.O_RDONLY") or m.open(call.value(0, "path"), UNKNOWN),
    **names("sqlite3.connect sqlite3.Connection shelve.open duckdb.connect", _database),
    **names("os.system os.popen subprocess.getoutput subprocess.getstatusoutput", lambda m, c: m.shell(c.value(0))),
    **names("subprocess.run subprocess.call subprocess.Popen", _subprocess),
    **names("subprocess.check_call subprocess.check_output", _subprocess),
    **names("os.execv os.execvp", lambda m, call: m.spawn([call.value(0), *items_of(call.value(1))[1:]])),
    **names("os.execl os.execlp", lambda m, call: m.spawn([call.value(0), *call.args[2:]])),
    **names("os.chdir contextlib.chdir", lambda m, call: m.chdir(call.text(0, "path"))),
    **names("sys.exit os._exit os.abort builtins.exit builtins.quit builtins.exec", lambda m, _: m.doubt()),
    **names("os.getcwd pathlib.Path.cwd", lambda m, _: m.cwd),
    **names("tempfile.mkdtemp tempfile.mktemp tempfile.TemporaryDirectory", lambda _, __: made_afresh()),
    "tempfile.gettempdir": lambda _, __: temp_folder(),
    "pathlib.Path.home": lambda m, _: m.getenv("HOME"),
    **names("os.getenv os.environ.get", lambda m, call: m.getenv(call.text(0))),
    **names("pathlib.Path pathlib.PosixPath pathlib.PurePath", lambda _, call: joined(call.args) or "."),
    "os.path.join": lambda _, call: joined(call.args),
    "os.path.expanduser": lambda m, call: m.untilde(call.text(0)),
    "os.path.expandvars": lambda m, call: re.sub(r"\$\{?(\w+)\}?", lambda name: m.getenv(name[1]), call.text(0)),
    **names("os.path.abspath os.path.realpath", lambda m, call: m.absolute(call.text(0))),
    "os.path.dirname": lambda _, call: if_known(os.path.dirname, call.text(0)),
    "os.path.basename": lambda _, call: if_known(os.path.basename, call.text(0)),
    **names("builtins.str os.fspath os.path.normpath", lambda _, call: call.text(0)),
    **names("builtins.list builtins.tuple builtins.set builtins.sorted", lambda _, call: items_of(call.value(0))),
    "builtins.__import__": lambda _, call: Name(call.text(0).partition(".")[0]),
    "importlib.import_module": lambda _, call: Name(call.text(0)),
    **names("glob.glob glob.iglob", lambda m, call: UNKNOWN if "root_dir" in call.keywords else m.glob(call.text(0))),
    "os.listdir": lambda m, call: m.names_in(call.text(0, default=".")),
    "os.scandir": lambda m, call: _below(m, call.text(0, default="."), "*"),
    "os.walk": lambda _, call: _walk(call.value(0, "top")),
    "shlex.split": lambda _, call: _split(call.text(0)),
    "shlex.quote": lambda _, call: shlex.quote(call.text(0)),
    "shlex.join": lambda _, call: shlex.join(map(text_of, items_of(call.value(0)))),
}


def _replace(machine: Machine[Any], owner: Value, call: FunctionCall) -> Value:
    """A path's takes one argument, and a string's two."""
    text, old, new = text_of(owner), call.text(0), call.text(1)
    if len(call.args) == 1:
        return machine.rename(owner, old)
    is_plain = len(call.args) == 2 and old and UNKNOWN not in text + old and len(new) < 256
    return text_of(text.replace(old, new)) if is_plain else UNKNOWN


def _format(machine: Machine[Any], template: Value, call: FunctionCall) -> Value:
    slots = re.findall(r"\{(\w*)\}", text := text_of(template))
    values = (
        call.keywords.get(slot, item([*call.args], int(slot[:4]) if slot.isdecimal() else n))
        for n, slot in enumerate(slots)
    )
    return filled(re.sub(r"\{\w*\}", "{}", text), "{}", [*values])


def _grow(more: Callable[[Value], list[Value]]) -> _Method:
    return lambda m, owner, call: m.extend(owner, more(call.value(0))) if isinstance(owner, list) else UNKNOWN


# Of paths, strings and lists.
METHODS: dict[str, _Method] = {
    "unlink": lambda m, path, _: m.remove(path),
    **dict.fromkeys(("write_text", "write_bytes"), lambda m, path, _: m.overwrite(path)),
    "open": lambda m, path, call: m.open(path, call.text(0, "mode", default="r")),
    "rename": lambda m, path, call: m.rename(path, call.value(0, "target")),
    "replace": _replace,
    "expanduser": lambda m, path, _: m.untilde(text_of(path)),
    **dict.fromkeys(("resolve", "absolute"), lambda m, path, _: m.absolute(text_of(path))),
    "as_posix": lambda _, path, __: path,
    "joinpath": lambda _, path, call: joined([path, *call.args]),
    "with_name": lambda _, path, call: joined([attribute(text_of(path), "parent"), call.value(0)]),
    "with_suffix": lambda _, path, call: if_known(lambda p: os.path.splitext(p)[0] + call.text(0), text_of(path)),
    "glob": lambda m, path, call: _below(m, path, call.text(0)),
    "rglob": lambda m, path, call: _below(m, path, "**/" + call.text(0)),
    "iterdir": lambda m, path, _: _below(m, path, "*"),
    "walk": lambda _, path, __: _walk(path),
    "format": _format,
    "join": lambda _, text, call: concatenated(items_of(call.value(0)), text_of(text)),
    "split": lambda _, text, call: text_of(text).split(call.text(0, default="") or None),
    "append": _grow(lambda value: [value]),
    "extend": _grow(items_of),
    **dict.fromkeys(("insert", "remove", "pop", "clear"), lambda m, owner, _: m.doubt() if owner != UNKNOWN else owner),
}
