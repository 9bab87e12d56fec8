"""Following Perl code."""

import os
from collections.abc import Sequence
from typing import Any

from tree_sitter import Node

from ..bash.words import unescape
from ..invocations import UNKNOWN, Invocation
from .machine import (
    Followed,
    Function,
    FunctionCall,
    Library,
    Machine,
    Value,
    concatenated,
    item,
    items_of,
    names,
    text_of,
)
from .trees import TreeMachine, parts, source


def parse(code: str, argv: Sequence[str], caller: Invocation, most: int) -> Followed:
    machine = _Perl(caller, most)
    machine.assign("@ARGV", [*argv])
    return machine.read_text(code)


def _flat(values: Sequence[Value]) -> list[Value]:
    return items_of([each for value in values for each in (value if isinstance(value, list) else [value])])


def _name(variable: Node) -> str:
    """With its sigil, and without braces."""
    return source(variable)[:1] + "".join(map(source, parts(variable)))


class _Perl(TreeMachine):
    language = "perl"
    in_order = ("block", "block_statement", "expression_statement", "phaser_statement", "do_expression")

    def _source_file(self, node: Node) -> None:
        """Its subroutines are defined first, wherever they stand."""
        self.each(sorted(parts(node), key=lambda child: child.type != "subroutine_declaration_statement"))

    def _eval_expression(self, node: Node) -> Value:
        return self.each(parts(node)) if any(child.type == "block" for child in parts(node)) else self.doubt()

    def _conditional_statement(self, node: Node) -> Value:
        return self.after_condition(node)

    _postfix_conditional_expression = _conditional_expression = _conditional_statement

    def _for_statement(self, node: Node) -> Value:
        """And `map`, `grep`, and a `for` that follows its statement."""
        variable = node.child_by_field_name("variable")
        lists = [child for child in node.children_by_field_name("list") if child.is_named]
        body = node.child_by_field_name("block") or node.child_by_field_name("callback") or parts(node)[0]
        items = _flat(self.each(lists))
        results = self.loop(
            items, lambda v: self.assign(_name(variable) if variable else "$_", v), lambda: self.evaluate(body)
        )
        return (self.doubt() and items) if source(node).startswith("grep") else _flat(results)

    _postfix_for_expression = _map_grep_expression = _for_statement

    def _return_expression(self, node: Node) -> None:
        self.give_back([None, *self.each(parts(node))][-1])

    # Variables

    def _scalar(self, node: Node) -> Value:
        return self.lookup(_name(node))

    _array = _scalar

    def _array_element_expression(self, node: Node) -> Value:
        return item(self.lookup("@" + source(node.child_by_field_name("array"))[1:]), self.field(node, "index"))

    def _hash_element_expression(self, node: Node) -> Value:
        is_env = source(node.child_by_field_name("hash")) == "$ENV"
        return self.getenv(text_of(self.field(node, "key"))) if is_env else UNKNOWN

    def _assignment_expression(self, node: Node) -> Value:
        target = node.child_by_field_name("left")
        plain = source(node.child_by_field_name("operator")) == "="
        value = self.field(node, "right") if plain else self._binary_expression(node)
        if target and source(target.child_by_field_name("hash")) == "$ENV":
            self.setenv(text_of(self.field(target, "key")), value)
        elif target:
            values = _flat([value])
            variables = [target] if target.type in ("scalar", "array") else parts(target)
            for index, variable in enumerate(variables):
                given = values[index:] if variable.type == "array" else item(values, index)
                self.assign(_name(variable), given, local=target.type == "variable_declaration")
        return value

    # Values

    def _list_expression(self, node: Node) -> list[Value]:
        return _flat(self.each(parts(node)))

    _parenthesized_expression = _anonymous_array_expression = _list_expression

    def _anonymous_hash_expression(self, node: Node) -> Value:
        return {}

    def _autoquoted_bareword(self, node: Node) -> Value:
        return source(node)

    def _string_literal(self, node: Node) -> str:
        content = node.child_by_field_name("content")
        if not content or not content.text:
            return ""
        text, pieces, at = content.text, list[Value](), 0
        for child in parts(content):
            pieces.append(os.fsdecode(text[at : child.start_byte - content.start_byte]))
            at = child.end_byte - content.start_byte
            if child.type.startswith("escape"):
                escape = source(child)
                pieces.append(unescape(escape) if escape[1:2].isalnum() else escape[1:])
            else:
                pieces.append(concatenated(_flat([self.evaluate(child)]), " "))
        return text_of(self.mention(concatenated([*pieces, os.fsdecode(text[at:])])))

    _interpolated_string_literal = _string_literal

    def _quoted_word_list(self, node: Node) -> Value:
        return self._string_literal(node).split()

    def _command_string(self, node: Node) -> Value:
        return self.shell(self._string_literal(node))

    def _fileglob_expression(self, node: Node) -> Value:
        return _glob(self, self._string_literal(node))

    def _binary_expression(self, node: Node) -> Value:
        left, operator = self.field(node, "left"), source(node.child_by_field_name("operator"))
        if operator in (".", ".="):
            return concatenated(_flat([left, self.field(node, "right")]))
        self.branches(node.child_by_field_name("right"))
        return left if operator == "||" and left else UNKNOWN

    _lowprec_logical_expression = _binary_expression

    # Subroutines

    def _subroutine_declaration_statement(self, node: Node) -> None:
        self.assign("&" + source(node.child_by_field_name("name")), Function(node))

    def enter(self, function: Node, call: FunctionCall) -> None:
        self.assign("@_", [*call.args])
        self.field(function, "body")

    def _function_call_expression(self, node: Node) -> Value:
        callee = node.child_by_field_name("function") or node.child_by_field_name("method") or node
        invocant = node.child_by_field_name("invocant")  # a class, or a path that `path(...)` made
        given = [child for child in parts(node) if child != callee and (child != invocant or child.type != "bareword")]
        name = source(callee).lstrip("&").rpartition("::")[2]
        call = FunctionCall([value for value in _flat(self.each(given)) if not isinstance(value, dict)], {})
        if isinstance(function := self.variables.get(f"&{name}"), Function):
            return self.call(function, call)
        if name == "push" and given and (listed := parts(given[0])):
            self.assign(_name(listed[0]), call.args, local=False)
        return _FUNCTIONS[name](self, call) if name in _FUNCTIONS else UNKNOWN

    _ambiguous_function_call_expression = _func1op_call_expression = _function_call_expression
    _method_call_expression = _function = _bareword = _function_call_expression


class _Match(str):
    """What a wildcard matches now, which need not be what it matches when the code runs."""


def _glob(machine: Machine[Any], patterns: str) -> list[Value]:
    found = _flat([machine.glob(machine.untilde(pattern)) for pattern in patterns.split()])
    return [_Match(each) if isinstance(each, str) else each for each in found]


def _system(machine: Machine[Any], call: FunctionCall) -> Value:
    if call.text(0).endswith("sh") and isinstance(call.value(1), _Match):  # which script runs is only a guess
        return machine.spawn([call.value(0), UNKNOWN])
    return machine.spawn(call.args) if len(call.args) > 1 else machine.shell(call.value(0))


def _open(machine: Machine[Any], call: FunctionCall) -> Value:
    """The mode and the name are one argument, or two."""
    spec = call.text(1).strip()
    rest = spec.lstrip("+<>|-")
    mode, operands = spec.removesuffix(rest), call.args[2:] or [rest.strip(" |")]
    if "|" in mode or rest.endswith("|"):
        return _system(machine, FunctionCall(operands, {}))
    return machine.open(operands[0], {">": "w", "+>": "w", "+<": "r+"}.get(mode, "r"))


def _shift(machine: Machine[Any], call: FunctionCall) -> Value:
    items = machine.lookup("@_" if machine.calling else "@ARGV")
    if call.args and call.args != items:
        return machine.doubt()
    return items.pop(0) if isinstance(items, list) and items else UNKNOWN


_FUNCTIONS: Library = {
    **names("unlink remove", lambda m, call: m.remove(*(call.args or [m.lookup("$_")]))),
    **names("rmtree remove_tree", lambda m, call: m.remove(*call.args, recursive=True)),
    "rename": lambda m, call: m.rename(call.value(0), call.value(1)),
    **names("move mv", lambda m, call: m.spawn(["mv", "--", call.value(0), call.value(1)])),
    **names("copy cp", lambda m, call: m.spawn(["cp", "--", call.value(0), call.value(1)])),
    **names("truncate spew spew_utf8 write_file", lambda m, call: m.overwrite(call.value(0))),
    "open": _open,
    **names("system readpipe", _system),
    "exec": lambda m, call: _system(m, call) and m.doubt(),
    "chdir": lambda m, call: m.chdir(call.text(0, default=m.getenv("HOME"))),
    **names("exit die croak", lambda m, _: m.doubt()),
    "glob": lambda m, call: _glob(m, call.text(0)),
    "shift": _shift,
    "join": lambda _, call: concatenated(call.args[1:], call.text(0)),
    **names("catfile catdir path", lambda _, call: concatenated(call.args, "/")),
    **names("cwd getcwd", lambda m, _: m.cwd),
}
