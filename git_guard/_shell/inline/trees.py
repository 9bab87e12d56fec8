"""What the readers of Node and Perl share, whose code tree-sitter parses."""

from collections.abc import Iterable
from contextlib import suppress
from typing import ClassVar

from tree_sitter import Node

from ..invocations import UNKNOWN
from ..reading import parser
from . import quoted
from .machine import Followed, Machine, Value


def source(node: Node | None) -> str:
    return node.text.decode(errors="surrogateescape") if node and node.text else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


class TreeMachine(Machine[Node]):
    """A node of the type `x` is handled by the method `_x`. All that is inside one without a method is in doubt."""

    language: ClassVar[str]
    in_order: ClassVar[tuple[str, ...]]  # the types whose children all run, and whose value is the last one's

    def read_text(self, code: str) -> Followed:
        try:
            grammar = parser(self.language)
        except (ImportError, TypeError, OverflowError):  # it has no wheel here, or is for another tree-sitter
            for string in quoted(code):
                self.mention(string)
            return Followed(mentioned=list(self.mentioned))
        program = grammar.parse(code.encode(errors="surrogateescape")).root_node
        self.in_doubt |= program.has_error
        with suppress(*[IndexError] * program.has_error):  # around an error, a node may lack any of its parts
            return self.read(program)
        return Followed(self.found)

    def evaluate(self, node: Node) -> Value:
        if node.type in self.in_order:
            return [UNKNOWN, *self.each(parts(node))][-1]
        handler = getattr(self, f"_{node.type}", None)
        return handler(node) if handler else self.branches(*parts(node))

    def each(self, nodes: Iterable[Node]) -> list[Value]:
        return [self.evaluate(node) for node in nodes]

    def field(self, node: Node, name: str) -> Value:
        child = node.child_by_field_name(name)
        return self.evaluate(child) if child else UNKNOWN

    def after_condition(self, node: Node) -> Value:
        """A condition always runs, and the rest perhaps."""
        condition = node.child_by_field_name("condition")
        self.field(node, "condition")
        return self.branches(*(child for child in parts(node) if child != condition))

    def _number(self, node: Node) -> Value:
        return int(text) if (text := source(node)).isdecimal() and len(text) < 10 else UNKNOWN
