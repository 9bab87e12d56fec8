"""What a script's commands run in: its variables, functions and folder, and the ways to walk a block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from ..._base import deadline
from .. import winpaths
from ..cmd.location import Location, union
from ..invocations import UNKNOWN, Invocation, TooComplex, Word, inherited
from ..reading import Nesting
from . import conditions, parameters
from .parameters import Argument
from .scan import Scanner
from .syntax import Node
from .values import FALSE, SOMETHING, TRUE, Array, Value, collected, either, words

MAX_UNROLLED = 64
MAX_REPEATS = 5_000  # passes through loop bodies, after which each is walked just once
MAX_CALLS = 20_000


class Runspace(Nesting, ABC):
    def __init__(self, caller: Invocation) -> None:
        self.location = Location(caller)
        self.env = dict(caller.env)
        folders = {name: Word(folder) for name, folder in winpaths.variables().items()}
        self.variables: dict[str, Value] = {f"env:{k.lower()}": (word,) for k, word in (folders | self.env).items()}
        # Assigning to one of these fails, and the script goes on: `$home = "tmp"` leaves the real home in it.
        self.constants: dict[str, Value] = {"home": (folders["HOME"],), "true": (TRUE,), "false": (FALSE,), "null": ()}
        self.functions: dict[str, Node] = {}
        self.aliases: dict[str, str] = {}
        self.calling: list[Node] = []
        self.given = Word("")  # the script being walked, whose unknown text may have a source
        self.looping = ""  # the variable of the innermost loop
        self.repeats = self.calls = 0

    @abstractmethod
    def value(self, node: Node) -> Value:
        """Walk a node, and return what it stands for or prints."""

    def read(self, script: Word) -> Node:
        return Scanner(script.text.removeprefix("\ufeff")).script()

    def script(self, script: Word) -> Value:
        outer, self.given = self.given, script
        output = self.nested(self.read(script))
        self.given = outer
        return output

    def nested(self, node: Node) -> Value:
        with self.deeper():
            self.calls += 1
            if self.calls > MAX_CALLS:
                raise TooComplex(f"it makes more than {MAX_CALLS:,} calls")
            return self._script(node)

    def record(self, inv: Invocation) -> list[Invocation]:
        return self.location.record(inv._replace(dialect="powershell", env=self.env))

    def lookup(self, name: str) -> Value:
        if name in ("pwd", "env:pwd"):
            return tuple(map(Word, dict.fromkeys(place.cwd for place in self.location.places)))
        if name.startswith("env:") and name not in self.variables:
            return (inherited(name[4:].upper()),)
        return self.constants.get(name, self.variables.get("_" if name == "psitem" else name, SOMETHING))

    def assign(self, name: str, value: Value) -> None:
        self.variables[name] = value
        if name.startswith("function:") and value and isinstance(value[0], Node):
            self.functions[name.partition(":")[2]] = value[0]
        elif name.startswith("env:"):
            self.env = {**self.env, name[4:].upper(): words(value)[0] if len(value) == 1 else Word(UNKNOWN)}

    def _each_value(self, node: Node) -> list[Value]:
        return [self.value(child) for child in node.children]

    def _script(self, node: Node) -> Value:
        deadline.check()
        return collected(self._each_value(node))

    def branches(self, bodies: Sequence[Callable[[], Value]], *, unset: bool = False) -> Value:
        """Walk each body from the same start. Afterwards, any of them may have been the one that ran.

        With `unset`, a variable that only some of them assign may be empty.
        """
        places, variables = self.location.places, self.variables
        outputs, ends, folders = [], [], []
        for body in bodies:
            self.location.places, self.variables = places, dict(variables)
            outputs.append(body())
            ends.append(self.variables)
            folders.append(self.location.places)
        self.location.places, self.location.stranded = union(*folders), []
        self.variables = dict(variables)
        for name in {name for end in ends for name, value in end.items() if variables.get(name) is not value}:
            self.variables[name] = either([end.get(name, ()) for end in ends if unset or name in end])
        return either([output for output in outputs if output])

    def _constant(self, node: Node) -> Value:
        """The value of an expression that runs nothing."""
        plain = node.kind in ("text", "variable", "joined", "array", "script")
        constant = plain and all(self._constant(child) is not SOMETHING for child in node.children)
        return self.value(node) if constant else SOMETHING

    def each(self, name: str, items: Value, body: Node) -> Value:
        """Walk a loop's body for each item, or if there are many, once for them all."""
        unrolled = 0 < len(items) <= MAX_UNROLLED and self.repeats < MAX_REPEATS
        outer, self.looping = (self.looping, self.variables.get(name, SOMETHING)), name

        def one_pass(value: Value) -> Value:
            self.repeats += 1
            self.variables[name] = value
            return self._script(body)

        passes = [(item,) for item in items] if unrolled else [tuple(items)]
        sure = items and all(word.known for word in words(items))
        outputs = [one_pass(each) if sure else self.branches([partial(one_pass, each), tuple]) for each in passes]
        self.looping, self.variables[name] = outer[0], outer[1] if name == "_" else tuple(items)
        return collected(outputs)

    def filtered(self, items: Value, block: Node) -> Value:
        self.each("_", items, block)
        return conditions.narrowed(items, conditions.of_expression(block, "_", self._constant))

    def invoke(self, block: Node, arguments: list[Argument], piped: Value | None) -> Value:
        """Call a function or a script block that the script itself defines."""
        if any(block is outer for outer in self.calling[:-1]):  # one level of recursion shows its commands
            return SOMETHING
        lists = (node for node in block.children if node.kind == "param")
        declared = {_name(node): node for each in lists for script in each.children for node in script.children}
        valued = [name for name, node in declared.items() if not _is_switch(node)]
        spec = " ".join(name + "=" * (name in valued) for name in declared)
        bound = parameters.bind(arguments, valued, spec, "args")

        outer = dict(self.variables)
        self.variables |= {"args": Array(bound.get("args", ())), "input": piped or SOMETHING}
        for name, node in declared.items():
            default = self.value(node.children[1]) if node.kind == "assign" else piped or ()
            self.variables[name] = bound.get(name, default)
        self.calling.append(block)
        output = self.nested(block)
        self.calling.pop()

        # What it assigns is its own, unless it was dot-sourced or named a wider scope. Either may hold.
        for name, value in outer.items():
            if value is not self.variables[name]:
                own = name in declared or name in ("args", "input")
                self.variables[name] = value if own else either([value, self.variables[name]])
        return output


def _name(node: Node) -> str:
    while node.children:
        node = node.children[0]
    return node.text


def _is_switch(node: Node) -> bool:
    if node.kind == "cast" and node.text == "switch":
        return True
    return bool(node.children) and _is_switch(node.children[0])
