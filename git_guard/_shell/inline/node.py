"""Following JavaScript for Node."""

import os
from collections.abc import Sequence

from tree_sitter import Node

from ..bash.words import unescape
from ..invocations import UNKNOWN, Invocation
from . import node_library as library
from .machine import Followed, Function, FunctionCall, Name, Value, concatenated, item, items_of, text_of
from .trees import TreeMachine, parts, source


def parse(code: str, argv: Sequence[str], caller: Invocation, most: int, file: str = "") -> Followed:
    machine = _Node(caller, most, file)
    machine.argv = [*argv]
    machine.assign("__dirname", os.path.dirname(file) or ".")
    return machine.read_text(code)


class _Node(TreeMachine):
    language = "javascript"
    in_order = (
        *("expression_statement", "parenthesized_expression", "await_expression", "sequence_expression"),
        *("lexical_declaration", "variable_declaration", "try_statement", "finally_clause", "template_substitution"),
    )
    argv: list[Value]

    def _statement_block(self, node: Node) -> Value:
        """Its functions are defined first, wherever they stand."""
        self.each(sorted(parts(node), key=lambda child: child.type != "function_declaration"))
        return UNKNOWN

    _program = _statement_block

    def _if_statement(self, node: Node) -> Value:
        return self.after_condition(node)

    _ternary_expression = _if_statement

    def _for_in_statement(self, node: Node) -> Value:
        target = node.child_by_field_name("left")
        items = self.field(node, "right")
        is_of = source(node.child_by_field_name("operator")) == "of"
        return self.loop(items if is_of else UNKNOWN, lambda v: self.bind(target, v), lambda: self.field(node, "body"))

    def _return_statement(self, node: Node) -> None:
        self.give_back([None, *self.each(parts(node))][-1])

    def _throw_statement(self, node: Node) -> Value:
        return self.doubt()

    # Names

    def _import_statement(self, node: Node) -> None:
        module = library.module(text_of(self.field(node, "source")))
        for clause in (each for child in parts(node) if child.type == "import_clause" for each in parts(child)):
            if clause.type != "named_imports":
                self.bind([clause, *parts(clause)][-1], module)
                continue
            for names in map(parts, parts(clause)):
                self.bind(names[-1], self.member(module, source(names[0])))

    def _variable_declarator(self, node: Node) -> None:
        self.bind(node.child_by_field_name("name"), self.field(node, "value"))

    def _assignment_expression(self, node: Node) -> Value:
        self.bind(node.child_by_field_name("left"), value := self.field(node, "right"), local=False)
        return value

    def _augmented_assignment_expression(self, node: Node) -> None:
        self.bind(node.child_by_field_name("left"), self._binary_expression(node), local=False)

    def bind(self, target: Node | None, value: Value, local: bool = True) -> None:
        match target and target.type:
            case "identifier":
                self.assign(source(target), value, local)
            case "shorthand_property_identifier_pattern":
                self.assign(source(target), self.member(value, source(target)), local)
            case "object_pattern":
                for each in parts(target):
                    self.bind(each, value, local)
            case "pair_pattern":
                key, inner = parts(target)[0], parts(target)[-1]
                self.bind(inner, self.member(value, source(key)), local)
            case "array_pattern":
                for index, each in enumerate(parts(target)):
                    self.bind(each, item(value, index), local)
            case "assignment_pattern":
                self.bind(parts(target)[0], value, local)
            case "member_expression" | "subscript_expression" if target:
                owner = self.field(target, "object")
                if owner == Name("process.env"):
                    self.setenv(text_of(self.key(target)), value)
                elif owner != UNKNOWN:
                    self.doubt()

    def _identifier(self, node: Node) -> Value:
        """Inline code has the built-in modules without asking for them."""
        return self.lookup(source(node), Name(source(node)))

    _shorthand_property_identifier = _identifier

    def _import(self, node: Node) -> Value:
        return Name("require")

    def key(self, node: Node) -> Value:
        return source(node.child_by_field_name("property")) or self.field(node, "index")

    def _member_expression(self, node: Node) -> Value:
        return self.member(self.field(node, "object"), self.key(node))

    _subscript_expression = _member_expression

    def member(self, owner: Value, key: Value) -> Value:
        if not isinstance(owner, Name):
            return item(owner, key)
        if owner.dotted == "process.env":
            return self.getenv(text_of(key))
        if key in ("promises", "default", "posix"):
            return owner
        return self.argv if (owner.dotted, key) == ("process", "argv") else Name(f"{owner.dotted}.{text_of(key)}")

    # Values

    def _string(self, node: Node) -> Value:
        return self.mention(concatenated(self.each(parts(node))))

    _template_string = _string

    def _string_fragment(self, node: Node) -> Value:
        return source(node)

    def _escape_sequence(self, node: Node) -> Value:
        return source(node)[1] if source(node)[1:] in ("/", "`", "$") else unescape(source(node))

    def _true(self, node: Node) -> Value:
        return node.type == "true"

    _false = _true

    def _array(self, node: Node) -> list[Value]:
        values: list[Value] = []
        for child in parts(node):
            spreads = child.type == "spread_element"
            values += items_of(self.evaluate(parts(child)[0])) if spreads else [self.evaluate(child)]
        return values

    _arguments = _array

    def _object(self, node: Node) -> Value:
        pairs = ([child, *parts(child)][-2:] for child in parts(node))
        return {source(pair[0]).strip("'\""): self.evaluate(pair[-1]) for pair in pairs}

    def _binary_expression(self, node: Node) -> Value:
        left = self.field(node, "left")
        if source(node.child_by_field_name("operator")) not in ("+", "+="):
            return self.branches(node.child_by_field_name("right"))
        right = self.field(node, "right")
        return concatenated([left, right]) if isinstance(left, str) or isinstance(right, str) else UNKNOWN

    # Functions

    def _arrow_function(self, node: Node) -> Value:
        return Function(node)

    _function_expression = _arrow_function

    def _function_declaration(self, node: Node) -> None:
        self.bind(node.child_by_field_name("name"), Function(node))

    def enter(self, function: Node, call: FunctionCall) -> None:
        only, body = function.child_by_field_name("parameter"), function.child_by_field_name("body")
        for index, parameter in enumerate([only] if only else parts(function.child_by_field_name("parameters"))):
            self.bind(parameter, call.value(index))
        value = self.field(function, "body")
        if body and body.type != "statement_block":
            self.give_back(value)

    def _call_expression(self, node: Node) -> Value:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        owner: Value = None
        name = ""
        if callee and callee.type == "member_expression":
            owner, name = self.field(callee, "object"), text_of(self.key(callee))
        function = self.member(owner, name) if name else callee and self.evaluate(callee)
        call = FunctionCall(items_of(self.field(node, "arguments")), {})
        first = call.value(0)
        if isinstance(function, Function):
            return self.call(function, call)
        if name in ("forEach", "map", "then") and isinstance(first, Function):
            items = [owner] if name == "then" else items_of(owner)
            with self.perhaps():
                return [self.call(first, FunctionCall([each], {})) for each in items]
        result: Value = UNKNOWN
        if isinstance(function, Name) and (known := library.FUNCTIONS.get(function.dotted.removesuffix("Sync"))):
            result = known(self, call)
        elif isinstance(owner, list) and name in library.LIST_METHODS:
            result = library.LIST_METHODS[name](self, owner, call)
        self.call_back(call.args)
        return result

    _new_expression = _call_expression
