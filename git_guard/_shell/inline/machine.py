"""What the languages' readers share: constant values, calls, what is sure to run, and acts on files.

A reader follows the code once, from top to bottom. Nothing of it is executed.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from ..._base import deadline, environment, fspaths
from ..._base.errors import OverBudget
from .. import globs
from ..invocations import UNKNOWN, Invocation, Redirect, TooComplex, Word, path_in_url

Node = TypeVar("Node")
# A string, which may hold UNKNOWN, and a path is one too; a number, a list, a dict, a `Name` or a `Function`.
Value = object

_MAX_CALLS = 8  # deep
_MAX_ITEMS = 2000
_MAX_MENTIONED = 200
_MAX_TEXT = 1 << 16
_MAX_VISITS = 50_000


class Name(NamedTuple):
    """Something from a library, such as `os.path.join`."""

    dotted: str


class Function(Generic[Node]):
    def __init__(self, node: Node) -> None:
        self.node = node


class FunctionCall(NamedTuple):
    args: Sequence[Value]
    keywords: Mapping[str, Value]

    def value(self, position: int, *names: str, default: Value = UNKNOWN) -> Value:
        named = (self.keywords[name] for name in names if name in self.keywords)
        return self.args[position] if position < len(self.args) else next(named, default)

    def text(self, position: int, *names: str, default: str = UNKNOWN) -> str:
        return text_of(self.value(position, *names, default=default))


class Followed(NamedTuple):
    """What some code was found to do."""

    invocations: Sequence[Invocation] = ()
    mentioned: Sequence[str] = ()  # strings that may be paths, whatever it does with them


def text_of(value: Value) -> str:
    text = value if isinstance(value, str) else str(value) if type(value) is int else UNKNOWN
    return text if len(text) <= _MAX_TEXT and "\0" not in text else UNKNOWN


def items_of(value: Value) -> list[Value]:
    return value[:_MAX_ITEMS] if isinstance(value, list) else [UNKNOWN]


def concatenated(values: Sequence[Value], between: str = "") -> str:
    texts = [*map(text_of, values)]
    return between.join(texts) if sum(len(text) + len(between) for text in texts) <= _MAX_TEXT else UNKNOWN


def joined(values: Sequence[Value]) -> str:
    """Names joined into a path, where one that is absolute starts afresh."""
    return text_of(os.path.join("", *map(text_of, values)))


def if_known(change: Callable[[str], str], text: str) -> str:
    return UNKNOWN if UNKNOWN in text else change(text)


def temp_folder() -> str:
    return [*fspaths.temp_dirs(), UNKNOWN][0]


def made_afresh() -> str:
    """A path for a temporary file or folder. Nothing is there yet."""
    return os.path.join(temp_folder(), os.urandom(8).hex())


def item(container: Value, key: Value) -> Value:
    if isinstance(container, list) and isinstance(key, int) and -len(container) <= key < len(container):
        return container[key]
    return container.get(key, UNKNOWN) if isinstance(container, dict) and isinstance(key, str) else UNKNOWN


class Machine(ABC, Generic[Node]):
    def __init__(self, caller: Invocation, most: int, file: str = "") -> None:
        self.file = file  # that the code is in, if any
        self.caller, self.most, self.cwd, self.env = caller, most, caller.cwd, dict(caller.env)
        self.found: list[Invocation] = []
        self.mentioned: dict[str, None] = {}
        self.removes_unknown = False  # a folder that we lost track of, which may be one of those
        self.variables: dict[str, Value] = {}
        self.shaky: set[str] = set()  # variables that were last set in a branch
        self.is_torn = False  # one of those was used, and only its last value is known
        self.in_branch = False
        self.in_doubt = caller.doubtful  # for all the rest
        self.returned: list[Value] = []  # by the current function, so far
        self.hidden: dict[str, Value] = {}  # what its local variables hide
        self.calling: list[Function[Node]] = []

    @abstractmethod
    def evaluate(self, node: Node) -> Value: ...

    @abstractmethod
    def enter(self, function: Node, call: FunctionCall) -> None:
        """Bind a function's parameters, and follow its body."""

    def read(self, program: Node) -> Followed:
        try:
            self.evaluate(program)
            if self.removes_unknown and not self.file:  # a whole program mentions too much
                self.spawn(["rm", "-r", "--", *self.mentioned], doubtful=True)
        except (TooComplex, OverBudget, RecursionError):
            self.found = [inv._replace(doubtful=True) for inv in self.found]
        return Followed(self.found, [*self.mentioned])

    def mention(self, value: Value) -> Value:
        is_path = isinstance(value, str) and "/" in value[1:-1] and UNKNOWN not in value and "\n" not in value
        if is_path and len(self.mentioned) < _MAX_MENTIONED:
            self.mentioned[self.absolute(self.untilde(path_in_url(text_of(value)) or text_of(value)))] = None
        return value

    # The flow of control

    @contextmanager
    def perhaps(self, unsure: bool = True) -> Iterator[None]:
        outer, self.in_branch = self.in_branch, self.in_branch or unsure
        yield
        self.in_branch = outer

    def branches(self, *nodes: Node | None) -> Value:
        with self.perhaps():
            for node in nodes:
                if node is not None:
                    self.mention(self.evaluate(node))
        return UNKNOWN

    def loop(self, items: Value, bind: Callable[[Value], object], body: Callable[[], Value]) -> list[Value]:
        results = []
        with self.perhaps():
            for each in items_of(items):
                deadline.check()
                bind(each)
                results.append(body())
        return results

    def doubt(self) -> Value:
        """What follows may not run, or not as it reads: after an exit, say."""
        self.in_doubt = True
        return UNKNOWN

    def give_back(self, value: Value) -> None:
        self.returned.append(value)

    def call(self, function: "Function[Node]", call: FunctionCall) -> Value:
        deadline.check()
        if function in self.calling or len(self.calling) >= _MAX_CALLS:
            return UNKNOWN
        outer = self.returned, self.hidden, self.in_branch
        self.in_branch |= bool(self.returned)
        self.returned, self.hidden = [], {}
        self.calling.append(function)
        self.enter(function.node, call)
        self.calling.pop()
        self.variables |= self.hidden
        returned, (self.returned, self.hidden, self.in_branch) = self.returned, outer
        return returned[0] if len(returned) == 1 else UNKNOWN

    def call_back(self, values: Sequence[Value]) -> Value:
        """An unknown function may call the functions that it is given, and change the files."""
        with self.perhaps():
            for value in map(self.mention, values):
                if isinstance(value, Function):
                    self.call(value, FunctionCall((), {}))
        return UNKNOWN

    # Variables

    def assign(self, name: str, value: Value, local: bool = True) -> Value:
        if local and self.calling:
            self.hidden.setdefault(name, self.variables.get(name, UNKNOWN))
        self.variables[name] = value
        (self.shaky.add if self.in_branch or self.returned else self.shaky.discard)(name)
        return value

    def lookup(self, name: str, default: Value = UNKNOWN) -> Value:
        value = self.variables.get(name, default)
        if name in self.shaky and not self.in_branch and isinstance(value, str | list | dict) and value != UNKNOWN:
            self.in_doubt = self.is_torn = True
        return value

    def extend(self, items: list[Value], more: Sequence[Value]) -> Value:
        items += more[: _MAX_ITEMS - len(items)]
        return self.doubt() if self.in_branch else UNKNOWN

    def getenv(self, name: str) -> str:
        if name in self.env:
            return self.env[name].text
        known = {"HOME": fspaths.untilde("~"), "PWD": self.caller.cwd, "TMPDIR": environment.get("TMPDIR")}
        return known.get(name) or UNKNOWN

    def setenv(self, name: str, value: Value) -> None:
        self.env[name] = Word(text_of(value))
        self.in_doubt |= self.in_branch

    # Paths

    def absolute(self, path: str) -> str:
        whole = path if path.startswith(UNKNOWN) else os.path.join(self.cwd, path)
        return whole if UNKNOWN in whole else os.path.normpath(whole)

    def untilde(self, path: str) -> str:
        return self.getenv("HOME") + path[1:] if path.partition("/")[0] == "~" else path

    def chdir(self, path: str) -> None:
        self.cwd = self.absolute(path)
        self.in_doubt |= self.in_branch

    def glob(self, pattern: str, hidden: bool = False) -> list[Value]:
        try:
            if UNKNOWN not in os.path.join(self.cwd, pattern):
                return [*globs.expand(pattern, self.cwd, hidden=hidden, most=_MAX_VISITS)]
        except globs.TooWide:
            pass
        return [UNKNOWN]

    def names_in(self, folder: str) -> list[Value]:
        return [os.path.basename(text_of(path)) for path in self.glob(joined([globs.escape(folder), "*"]), True)]

    # Acts

    def _record(self, inv: Invocation, cwd: Value = None, doubtful: bool = False) -> None:
        if len(self.found) >= self.most:
            raise TooComplex(f"it has more than {self.most:,} steps")
        doubtful = doubtful or self.in_branch or self.in_doubt or bool(self.returned)
        folder = if_known(fspaths.real, self.cwd if cwd is None else self.absolute(text_of(cwd)))
        self.found.append(inv._replace(cwd=folder, env=dict(self.env), doubtful=doubtful))

    def spawn(self, argv: Sequence[Value], cwd: Value = None, doubtful: bool = False, stdin: Value = None) -> Value:
        given = None if stdin is None else Word(text_of(stdin))
        self._record(Invocation(tuple(Word(text_of(word)) for word in argv), "", stdin=given), cwd, doubtful)
        return UNKNOWN

    def shell(self, script: Value, cwd: Value = None, doubtful: bool = False) -> Value:
        return self.spawn(["sh", "-c", script], cwd, doubtful)

    def remove(self, *paths: Value, recursive: bool = False) -> Value:
        self.removes_unknown |= recursive and (self.is_torn or any(text_of(path).startswith(UNKNOWN) for path in paths))
        return self.spawn(["rm", "-r" if recursive else "-f", "--", *paths])

    def rename(self, source: Value, destination: Value) -> Value:
        return self.spawn(["mv", "-T", "--", source, destination], doubtful=source == UNKNOWN)

    def overwrite(self, path: Value, doubtful: bool = False) -> Value:
        if isinstance(path, str):  # and not a descriptor
            self._record(Invocation((), "", redirects=(Redirect(Word(text_of(path))),)), doubtful=doubtful)
        return UNKNOWN

    def open(self, path: Value, mode: str) -> Value:
        """With a mode as C's `fopen` takes it. A file that is open for update may be changed anywhere."""
        if "w" in mode or mode == UNKNOWN or ("+" in mode and "r" in mode):
            self.overwrite(path, doubtful="w" not in mode or "x" in mode)
        return UNKNOWN


Builtin = Callable[[Machine[Any], FunctionCall], Value]
Library = dict[str, Builtin]


def names(spellings: str, function: Builtin) -> Library:
    return dict.fromkeys(spellings.split(), function)
