"""Following Python code, as `ast` parses it."""

import ast
import warnings
from collections.abc import Sequence

from ..invocations import UNKNOWN, Invocation
from . import python_library as library
from .machine import (
    Followed,
    Function,
    FunctionCall,
    Machine,
    Name,
    Value,
    concatenated,
    item,
    items_of,
    joined,
    text_of,
)

_FILE = "<inline code>"
_LETTER = "\u01c2"  # stands for UNKNOWN, which cannot be part of a name
_PLAIN_CONTEXTS = ("open", "TemporaryDirectory", "NamedTemporaryFile", "suppress", "connect", "Popen", "scandir")

warnings.filterwarnings("ignore", module=_FILE)  # such as the parser's, about an escape that it does not know


def parse(code: str, argv: Sequence[str], caller: Invocation, most: int, file: str = "") -> Followed:
    try:
        program = ast.parse(code.replace(UNKNOWN, _LETTER), _FILE)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return Followed()
    return _Python(caller, most, argv, file).read(program)


def _is_main(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def _is_plain(context: ast.expr) -> bool:
    """Any other context manager may change what its block does, as `mock.patch` would."""
    match context:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name in _PLAIN_CONTEXTS
    return False


class _Python(Machine[ast.AST]):
    def __init__(self, caller: Invocation, most: int, argv: Sequence[str], file: str) -> None:
        super().__init__(caller, most, file)
        self.assign("__file__", file or UNKNOWN)
        self.argv: list[Value] = [*argv]
        self.starred: list[str] = []  # the modules of `from ... import *`
        self.globals: set[str] = set()

    def each(self, nodes: Sequence[ast.AST]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            values += items_of(self.evaluate(node.value)) if isinstance(node, ast.Starred) else [self.evaluate(node)]
        return values

    def evaluate(self, node: ast.AST) -> Value:
        if isinstance(node, ast.expr):
            return self._expression(node)
        if not (self._binding(node) or self._flow(node)):
            self.each([*ast.iter_child_nodes(node)])
        return UNKNOWN

    def _binding(self, node: ast.AST) -> bool:
        match node:
            case ast.Import(names):
                for alias in names:
                    top = alias.name.partition(".")[0]
                    self.assign(alias.asname or top, Name(alias.name if alias.asname else top))
            case ast.ImportFrom(module, names):
                self.starred += [module or "" for alias in names if alias.name == "*"]
                for alias in names:
                    self.assign(alias.asname or alias.name, self._attribute(Name(module or ""), alias.name))
            case ast.Assign(targets, source):
                value = self.evaluate(source)
                for target in targets:
                    self._bind(target, value)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self._bind(target, self.evaluate(source))
            case ast.AugAssign(target, operator, source):
                self._bind(target, self.evaluate(ast.BinOp(target, operator, source)))
            case ast.Global(shared) | ast.Nonlocal(shared):
                self.globals.update(shared)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self.assign(name, Function(node))
            case ast.ClassDef(name):
                self.assign(name, UNKNOWN)
                self.call_back([Function(each) for each in node.body if isinstance(each, ast.FunctionDef)])
            case _:
                return False
        return True

    def _flow(self, node: ast.AST) -> bool:
        match node:
            case ast.If(test, body) if _is_main(test):
                self.each(body)
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                self.evaluate(test)
                self.branches(*body, *orelse)
            case ast.For(target, source, body, orelse) | ast.AsyncFor(target, source, body, orelse):
                self.loop(self.evaluate(source), lambda each: self._bind(target, each), lambda: self.each(body))
                self.branches(*orelse)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                cwd = self.cwd
                for context in items:
                    self._bind(context.optional_vars, self.evaluate(context.context_expr))
                moves = self.cwd != cwd
                with self.perhaps(not all(_is_plain(context.context_expr) for context in items)):
                    self.each(body)
                self.cwd = cwd if moves else self.cwd
            case ast.ExceptHandler() | ast.match_case():
                self.branches(*ast.iter_child_nodes(node))
            case ast.Try(body, handlers, orelse, finalbody):
                self.each([*body, *handlers])
                self.branches(*orelse)
                self.each(finalbody)
            case ast.Return(value):
                self.give_back(self.evaluate(value) if value else None)
            case ast.Raise() | ast.Assert():
                self.each([*ast.iter_child_nodes(node)])
                self.doubt()
            case _:
                return False
        return True

    def _bind(self, target: ast.expr | None, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.assign(name, value, local=name not in self.globals)
            case ast.Tuple(targets) | ast.List(targets):
                fits = len(items_of(value)) == len(targets)
                for index, each in enumerate(targets):
                    self._bind(each, item(value, index) if fits else UNKNOWN)
            case ast.Starred(inner):
                self._bind(inner, UNKNOWN)
            case ast.Subscript(owner) | ast.Attribute(owner):
                container = self.evaluate(owner)
                if container == Name("os.environ") and isinstance(target, ast.Subscript):
                    self.setenv(text_of(self.evaluate(target.slice)), value)
                elif container != UNKNOWN:
                    self.doubt()

    def enter(self, function: ast.AST, call: FunctionCall) -> None:
        assert isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        spec = function.args
        names = [arg.arg for arg in (*spec.posonlyargs, *spec.args)]
        defaults = dict(zip(reversed(names), reversed(self.each(spec.defaults)), strict=False))
        for index, name in enumerate(names):
            self.assign(name, call.value(index, name, default=defaults.get(name, UNKNOWN)))
        for arg in (*spec.kwonlyargs, *filter(None, [spec.kwarg])):
            self.assign(arg.arg, call.keywords.get(arg.arg, UNKNOWN))
        if spec.vararg:
            self.assign(spec.vararg.arg, [*call.args[len(names) :]])
        if isinstance(function, ast.Lambda):
            self.give_back(self.evaluate(function.body))
        else:
            with self.perhaps(bool(function.decorator_list)):
                self.each(function.body)

    def _expression(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value):
                text = value.decode(errors="replace") if isinstance(value, bytes) else value
                return self.mention(text.replace(_LETTER, UNKNOWN)) if isinstance(text, str) else text
            case ast.Name(name):
                starred = (f"{module}.{name}" for module in self.starred if f"{module}.{name}" in library.FUNCTIONS)
                return self.lookup(name, Name(next(starred, f"builtins.{name}")))
            case ast.Attribute(owner, name):
                return self._attribute(self.evaluate(owner), name)
            case ast.Subscript(owner, key):
                return self._subscript(self.evaluate(owner), key)
            case ast.Call():
                return self._call(node)
            case ast.List(elements) | ast.Tuple(elements) | ast.Set(elements):
                return self.each(elements)
            case ast.Dict(keys, values):
                names = [text_of(key and self.evaluate(key)) for key in keys]
                return dict(zip(names, map(self.evaluate, values), strict=True))
            case ast.JoinedStr(values):
                return concatenated(self.each(values))
            case ast.FormattedValue(inner, conversion, None) if conversion in (-1, ord("s")):
                return self.evaluate(inner)
            case ast.BinOp(left, operator, right):
                return _operate(self.evaluate(left), operator, self.evaluate(right))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as number)):
                return -number
            case ast.BoolOp(_, [first, *others]):
                self.evaluate(first)
                return self.branches(*others)
            case ast.IfExp(test, body, orelse):
                self.evaluate(test)
                return self.branches(body, orelse)
            case ast.NamedExpr(target, source):
                return self.assign(target.id, self.evaluate(source))
            case ast.Lambda():
                return Function(node)
            case ast.ListComp(element, loops) | ast.SetComp(element, loops) | ast.GeneratorExp(element, loops):
                return self._comprehension(element, loops)
            case ast.DictComp(_, element, loops):
                self._comprehension(element, loops)
            case _:
                self.each([*ast.iter_child_nodes(node)])
        return UNKNOWN

    def _comprehension(self, element: ast.expr, loops: list[ast.comprehension]) -> list[Value]:
        if not loops:
            return [self.evaluate(element)]
        first, *rest = loops

        def bind(each: Value) -> None:
            self._bind(first.target, each)
            self.each(first.ifs)

        rounds = self.loop(self.evaluate(first.iter), bind, lambda: self._comprehension(element, rest))
        if first.ifs:  # some of these are left out
            self.doubt()
        return items_of([value for each in rounds for value in items_of(each)])

    def _attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Name):
            dotted = f"{owner.dotted}.{name}"
            return {"sys.argv": self.argv, "sys.executable": "python3", "os.sep": "/"}.get(dotted, Name(dotted))
        return library.attribute(owner, name) if isinstance(owner, str) else UNKNOWN

    def _subscript(self, container: Value, key: ast.expr) -> Value:
        if container == Name("os.environ"):
            return self.getenv(text_of(self.evaluate(key)))
        match key:
            case ast.Slice(ast.Constant(int() as start), None, None) if isinstance(container, list):
                return container[start:]
        return item(container, self.evaluate(key))

    def _call(self, node: ast.Call) -> Value:
        owner = self.evaluate(node.func.value) if isinstance(node.func, ast.Attribute) else None
        name = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        function = self._attribute(owner, name) if name else self.evaluate(node.func)
        args = self.each(node.args)
        call = FunctionCall(args, {keyword.arg or "**": self.evaluate(keyword.value) for keyword in node.keywords})
        if function == Name("builtins.map") and len(args) == 2:
            with self.perhaps():
                return [self._apply(args[0], FunctionCall([each], {})) for each in items_of(args[1])]
        return self._apply(function, call, owner, name)

    def _apply(self, function: Value, call: FunctionCall, owner: Value = None, name: str = "") -> Value:
        if isinstance(function, Function):
            return self.call(function, call)
        if isinstance(function, Name) and function.dotted in library.FUNCTIONS:
            return library.FUNCTIONS[function.dotted](self, call)
        if name in library.METHODS and not isinstance(owner, Name):
            return library.METHODS[name](self, owner, call)
        if name in ("chdir", "start", "setattr") or owner == Name("os.environ"):  # `start` may be a mock's
            self.doubt()
        return self.call_back([*call.args, *call.keywords.values()])


def _operate(left: Value, operator: ast.operator, right: Value) -> Value:
    match operator:
        case ast.Add() if isinstance(left, list):
            return items_of([*left, *items_of(right)])
        case ast.Add() if isinstance(left, str):
            return concatenated([left, right])
        case ast.Div() if isinstance(left, str):
            return joined([left, right])
        case ast.Mod() if isinstance(left, str):
            return library.filled(left, "%s", right if isinstance(right, list) else [right])
    return UNKNOWN
