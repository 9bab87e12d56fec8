"""Following an awk program, for `system()`, pipes and redirections.

No parser of awk has wheels, and those three need only its tokens.
"""

import re
from collections.abc import Sequence

from ..bash.words import unescape
from ..invocations import UNKNOWN, Invocation
from .machine import Followed, FunctionCall, Machine, Value, concatenated

_Tokens = list[str]

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_REGEX = r"/(?:[^/\\\n]|\\.)++/"
_TOKEN = rf"#.*|\\\n|[ \t]+|({_STRING}|[$\w.{UNKNOWN}]+|>>|&&|\|[|&]|[<>=!]=|\n|.)"
_UNSURE = {"if", "else", "while", "for", "do", "exit", "?", "&&", "||"}


def parse(code: str, argv: Sequence[str], caller: Invocation, most: int) -> Followed:
    """`argv` has the assignments of `-v`."""
    machine = _Awk(caller, most)
    for name, _, value in (assignment.partition("=") for assignment in argv):
        machine.assign(name, value)
    return machine.read(_tokens(code))


def _tokens(code: str) -> _Tokens:
    tokens, at = ["\n"], 0
    token, regex = re.compile(_TOKEN), re.compile(f"({_REGEX})")
    while match := (tokens[-1][-1] in "\n(,{};~!&|=" and regex.match(code, at)) or token.match(code, at):
        at = match.end()
        tokens += filter(None, [match[1]])
    return tokens


def _outside_brackets(tokens: _Tokens, *wanted: str) -> int:
    """Where the first of `wanted` stands, or else the end."""
    depth = 0
    for index, token in enumerate(tokens):
        if not depth and token in wanted:
            return index
        depth += (token in ("(", "[")) - (token in (")", "]"))
    return len(tokens)


class _Awk(Machine[_Tokens]):
    def enter(self, function: _Tokens, call: FunctionCall) -> None:
        """A function's body is read where it stands, so none is ever called."""

    def evaluate(self, node: _Tokens) -> Value:
        """Only a `BEGIN` is sure to run, up to its first condition."""
        depth, statement = 0, list[str]()
        for token in [*node, "\n"]:
            if token not in ("{", "}", ";", "\n"):
                statement.append(token)
                continue
            if not depth and (statement or token == "{"):
                self.in_branch = statement != ["BEGIN"]
            self.in_doubt |= not self.in_branch and not _UNSURE.isdisjoint(statement)
            self._statement(statement)
            depth, statement = depth + (token == "{") - (token == "}"), []
        return UNKNOWN

    def _statement(self, tokens: _Tokens) -> None:
        for index, token in enumerate(tokens):
            if token == "system":
                rest = tokens[index + 2 :]
                self.shell(self._value(rest[: _outside_brackets(rest, ")")]))
            elif token in ("print", "printf"):
                self._print(token, tokens[index + 1 :])
            elif token == "getline" and tokens[index - 1] == "|" and index > 1:
                self.shell(self._value(tokens[index - 2 : index - 1]))
        if tokens[1:2] == ["="]:
            self.assign(tokens[0], self._value(tokens[2:]))

    def _print(self, verb: str, tokens: _Tokens) -> None:
        at = _outside_brackets(tokens, ">", ">>", "|")
        operator, target = tokens[at : at + 1], self._value(tokens[at + 1 :])
        if operator == [">"]:
            self.overwrite(target)
        elif operator == ["|"]:
            self.spawn(["sh", "-c", target], stdin=self._printed(verb, tokens[:at]))

    def _printed(self, verb: str, tokens: _Tokens) -> str:
        if tokens[:1] == ["("] and _outside_brackets(tokens[1:], ")") == len(tokens) - 2:
            tokens = tokens[1:-1]
        values = []
        while tokens:
            at = _outside_brackets(tokens, ",")
            values.append(self._value(tokens[:at]))
            tokens = tokens[at + 1 :]
        if verb == "print" or not values:
            return concatenated(values or [UNKNOWN], " ")
        given = iter(values[1:])
        return re.sub(r"%[-\d.]*[a-z]", lambda _: next(given, UNKNOWN), values[0])

    def _value(self, tokens: _Tokens) -> str:
        """Strings and variables, side by side."""
        if tokens[:1] == ["sprintf"]:
            return self._printed("printf", tokens[1:])
        values: list[Value] = []
        for index, token in enumerate(tokens):
            if token.startswith('"'):
                text = unescape(token[1:-1])
                values.append(self.getenv(text) if tokens[max(index - 2, 0) : index] == ["ENVIRON", "["] else text)
            elif token not in ("(", ")", "[", "]", "ENVIRON"):
                values.append(self.lookup(token))
        return concatenated(values)
