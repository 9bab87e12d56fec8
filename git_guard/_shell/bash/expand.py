"""Expanding a word's parts into the words that a program receives."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Protocol

from ..._base import fspaths
from .. import globs
from ..invocations import PIPE, UNKNOWN, Invocation, Word, sources_of
from .braces import expand_braces
from .words import Computed, Group, Param, Part, Parts, Subst, Text

UNSET: tuple[Word, ...] = ()
SOMETHING = (Word(UNKNOWN),)
MAX_WORD = 64 << 20  # `x=$x$x` doubles, so it needs a ceiling

_Piece = tuple[Word, bool]  # and whether it is live: unquoted, so that wildcards in it count


class Scope(Protocol):
    """What expansion needs from the shell that it happens in."""

    source: Invocation | None  # what fills an UNKNOWN that was already in the script's text

    def lookup(self, name: str) -> tuple[Word, ...]: ...
    def assign(self, name: str, values: tuple[Word, ...]) -> None: ...
    def capture(self, script: str) -> Word: ...
    def may_evaluate(self, value: Word) -> None: ...
    def option(self, name: str) -> bool: ...
    def may_exit(self) -> None: ...


def expand(parts: Parts, scope: Scope, split: bool = True) -> list[Word]:
    """The words of one argument. Wildcards are kept as patterns, for the rule that needs them."""
    words = []
    for variant in expand_braces(parts):
        dots = scope.option("dotglob") or any(_asks_for_dots(part) for part in variant)
        for field in _fields(variant, scope, split):
            word = _join(field, patterns=not scope.option("noglob"))
            if split and any(live and not piece.known for piece, live in field):
                word = word._replace(splits=True)
            words.append(word)
            folder, slash, name = (word.pattern or "").rpartition("/")
            if dots and name.startswith("*"):
                words.append(word._replace(pattern=f"{folder}{slash}.{name}"))
    return words


def expand_text(parts: Parts, scope: Scope) -> Word:
    """One string, as in an assignment or a here-document."""
    pieces: list[_Piece] = []
    for field in _fields(parts, scope, split=False):
        pieces += [(Word(" "), False), *field] if pieces else field
    return _join(pieces, patterns=False)


def _asks_for_dots(part: Part) -> bool:
    return isinstance(part, Group) and any(isinstance(p, Text) and "D" in p.value for p in part.inner)


def _fields(parts: Parts, scope: Scope, split: bool) -> list[list[_Piece]]:
    fields: list[list[_Piece]] = [[]]
    for part in _with_tilde(parts):
        if isinstance(part, Text):
            source = scope.source if UNKNOWN in part.value else None
            fields[-1].append((Word(part.value, source=source), not part.quoted))
        elif isinstance(part, Computed):
            scope.may_evaluate(expand_text(part.inner, scope))
            if isinstance(part, Group):  # whatever it selects, `*` selects too
                before, live = fields[-1].pop()
                fields[-1].append((Word(before.text.rstrip("?*+@!") + "*"), live))
            else:
                fields[-1].append((_indirect(part, scope), False))
        else:
            values = _parameter(part, scope) if isinstance(part, Param) else [_substitute(part, scope)]
            if split and not part.quoted:
                values = [piece for value in values for piece in _split(value, scope)]
            for index, value in enumerate(values):
                if index:
                    fields.append([])
                if value.text or part.quoted:
                    fields[-1].append((value, not part.quoted))
    return [field for field in fields if field]


def _indirect(part: Computed, scope: Scope) -> Word:
    """`${!name}` is unknown like the rest, but has in it what the variable that `name` names has."""
    first = part.inner[0] if part.inner else None
    name = re.match(r"!(\w+)(?::?-|$)", first.value) if isinstance(first, Text) else None
    names = (word.text for word in scope.lookup(name[1]) if word.text.isidentifier()) if name else ()
    return Word(UNKNOWN, mixed=sources_of([value for each in names for value in scope.lookup(each)]))


def _substitute(part: Subst, scope: Scope) -> Word:
    output = scope.capture(part.script)
    if part.as_file:
        return Word(PIPE, source=Invocation((Word("cat"),), UNKNOWN, stdin=output))
    return output._replace(text=output.text.rstrip("\n"))


def _split(value: Word, scope: Scope) -> list[Word]:
    separators = "".join(word.text for word in scope.lookup("IFS"))
    if not any(char in value.text for char in separators):
        return [value]
    texts = re.split(f"[{re.escape(separators)}]+", value.text)
    return [value._replace(text=text, source=value.source if UNKNOWN in text else None) for text in texts]


def _join(pieces: Sequence[_Piece], patterns: bool) -> Word:
    if sum(len(word.text) for word, _ in pieces) > MAX_WORD:
        return Word(UNKNOWN)
    text = "".join(word.text for word, _ in pieces)
    sources = [word.source for word, _ in pieces if not word.known or word.text == PIPE]
    source = sources[0] if sources and all(other is sources[0] for other in sources) else None
    pattern = None
    if patterns and globs.has_wildcard("".join(word.text if live else "x" for word, live in pieces)):
        pattern = globs.from_posix("".join(w.text if live else globs.escape(w.text) for w, live in pieces))
    whole = Word(text, pattern, source, any(word.globbed for word, _ in pieces))
    if sources and not source:
        return whole._replace(mixed=sources_of([word for word, _ in pieces if not word.known]))
    return whole


def _with_tilde(parts: Parts) -> Parts:
    first = parts[0] if parts else None
    if not isinstance(first, Text) or first.quoted or "~" not in first.value:
        return parts
    match = re.fullmatch(r"(?s)(\w+=)?~([^/]*)(/.*)?", first.value)
    if not match or (not match[3] and len(parts) > 1):
        return parts
    variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(match[2])
    folder = Param(variable, True) if variable else Text(fspaths.untilde("~" + match[2]), True)
    return (Text(match[1] or "", True), folder, Text(match[3] or "", False), *parts[1:])


def _is_anything(values: tuple[Word, ...]) -> bool:
    """Nothing is known of it, not even whether it is set or how many words it has."""
    return len(values) == 1 and values[0].text == UNKNOWN and not (values[0].source or values[0].splits)


def _parameter(param: Param, scope: Scope) -> Sequence[Word]:
    position = int(param.name[:9]) if param.name.isdigit() else 0
    values = scope.lookup("@" if param.name == "*" or position else param.name)
    spread = "@" in (param.name, param.subscript) or "*" in (param.name, param.subscript)
    if not spread and not _is_anything(values):
        index = position - 1 if position else int(param.subscript[:9] or 0)
        countable = all(value.known and not value.pattern for value in values[:index])
        values = values[index:][:1] if countable else SOMETHING
    is_required = param.operator.endswith("?") and not any(value.known and value.text for value in values)
    if is_required or (scope.option("nounset") and not (values or spread or param.operator)):
        scope.may_exit()
    if param.operator:
        values = _operate(param, values, spread, scope)
    return values if spread else values or [Word("")]


def _operate(param: Param, values: tuple[Word, ...], spread: bool, scope: Scope) -> tuple[Word, ...]:
    operand, operator = expand_text(param.operand, scope), param.operator
    if operator[-1] in "-=+?":
        if _is_anything(values):
            return SOMETHING if operator[-1] == "+" else values
        is_set = any(value.text for value in values) if operator[0] == ":" else bool(values)
        if operator[-1] == "=" and not is_set:
            scope.assign(param.name, (operand,))
        if operator[-1] == "+":
            return (operand,) if is_set else UNSET
        return values if is_set else SOMETHING if operator[-1] == "?" else (operand,)
    if not operand.known or (spread and operator == ":"):
        return SOMETHING
    if _is_anything(values) and _keeps_most(operator, operand.text):
        return values
    quoted = all(not isinstance(part, Text | Param) or part.quoted for part in param.operand)
    pattern = globs.escape(operand.text) if quoted and operator[0] in "#%" else operand.text
    edited = (_edit(v.text, operator, pattern) if v.known and len(v.text) < 1024 else UNKNOWN for v in values)
    return tuple(Word(text, globbed=value.globbed) for text, value in zip(edited, values, strict=True))


def _keeps_most(operator: str, operand: str) -> bool:
    """As `${name#prefix}` and `${name:0:40}` do, and `${name:0:4}` does not."""
    if operator == ":":
        return bool(re.fullmatch(r"\d(?::(?:[2-9]\d|\d{3,}))?", operand))
    return not globs.has_wildcard(operand)


def _edit(text: str, operator: str, operand: str) -> str:
    """Apply `${text#operand}` and its kin."""
    if operator[0] in "#%":
        pattern = globs.from_posix(operand)
        cuts = range(len(text) + 1)
        for cut in cuts if operator in ("#", "%%") else reversed(cuts):
            if fnmatchcase(text[:cut] if operator[0] == "#" else text[cut:], pattern):
                return text[cut:] if operator[0] == "#" else text[:cut]
        return text
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        if old and old[0] not in "#%" and not globs.has_wildcard(old) and "/" not in new and "&" not in new:
            return text.replace(old, new, 1 if operator == "/" else -1)
    elif operator == ":":
        if bounds := re.fullmatch(r"([0-9]{1,9})(?::([0-9]{1,9}))?", operand):
            return text[int(bounds[1]) :][: int(bounds[2] or len(text))]
    elif not operand:
        return text.upper() if operator == "^^" else text.lower()
    return UNKNOWN
