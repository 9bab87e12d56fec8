"""Running one rule over text, and judging each match by the rule's kind."""

import re
from collections.abc import Callable, Iterator

from .assignments import HARMLESS_NAME, is_assigned
from .rules import Rule
from .values import is_code, is_path, is_placeholder, is_random, is_stand_in

_ARGUMENTS = r"""(?:\.exe)?(?=\s)(?:[^\n|;&"'\\]+|\\\r?\n|"[^"]{0,4000}"|'[^']{0,4000}'|["'\\]){0,2000}"""
_GLUED = r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})(?<![\[;\d]\dm)(?<!\[m)"


def _is_token(match: re.Match[str], value: str) -> bool:
    glued = not match.lastindex and re.compile(_GLUED).match(match.string, match.start())
    identifier = re.search(r"[-_][a-z]{2,12}(?:[-_][a-z]{2,12}){3}", value[:60]) and not is_random(value[8:])
    return not (glued or identifier or is_stand_in(value))


def _is_jwt(match: re.Match[str], value: str) -> bool:
    parts = value.split(".")
    signed = len(parts) > 2 and len(parts[2]) >= 4 and not is_stand_in(parts[2])
    return signed and not is_stand_in(parts[1])


def _is_value(match: re.Match[str], value: str) -> bool:
    return not is_placeholder(value) and not is_path(value)


def _is_random(match: re.Match[str], value: str) -> bool:
    return is_random(value) and _is_value(match, value) and not is_code(value)


def _is_setting(match: re.Match[str], value: str) -> bool:
    name = re.split(r"[^\w-]", match.string[max(0, match.start() - 40) : match.start()])[-1] + match[0]
    is_harmless = HARMLESS_NAME.search(re.split(r"[^\w-]", name)[0].lower())
    is_label = " " in value and not re.search("(?i)phrase|mnemonic", name)
    return len(value) >= 4 and _is_value(match, value) and not (is_code(value) or is_harmless or is_label)


def _is_long(match: re.Match[str], value: str) -> bool:
    return len(value) >= 16 and " " not in value and not value.startswith("/") and _is_random(match, value)


def _is_header(match: re.Match[str], value: str) -> bool:
    quoted = match.string.startswith(('"', "'", "\\"), match.end())
    prose = not quoted and value.isalpha() and value[1:].islower() and len(value) < 16
    return not prose and _is_value(match, value)


def _is_option(match: re.Match[str], value: str) -> bool:
    """`--password hunter2`, but not "pass --password to log in"."""
    name = re.split(r"[=\s]", match[0], maxsplit=1)[0].lower()
    if not _is_value(match, value) or HARMLESS_NAME.search(name) or re.match(r"(?:id|type|source|src)=", value):
        return False
    if not name.startswith("--") and not re.search("pass(?:word)$|(?:store|key)pass$|token$", name):
        return False
    if name.endswith(("auth", "credentials", "key-data")):
        return is_random(value) and len(value) >= 8
    prose = (
        r"(?:flags?|options?|arguments?|parameters?|switch|value|and|or|is|are|was|to|in|on|of|for|if"
        r"|as|at|by|with|when|which|that|can|may|must|will|should|takes|sets|instead"
        r"|from|not|requires|[A-Z_]{1,12})[.,:]?"
    )
    return not re.fullmatch(prose, value)


_JUDGES: dict[str, Callable[[re.Match[str], str], bool]] = {
    "token": _is_token,
    "jwt": _is_jwt,
    "value": _is_value,
    "random": _is_random,
    "setting": _is_setting,
    "long": _is_long,
    "header": _is_header,
    "option": _is_option,
    "assignment": is_assigned,
}


def _value_span(match: re.Match[str]) -> tuple[int, int]:
    """Where the secret lies, less the punctuation of the code or sentence around a bare one."""
    start, end = match.span(match.lastindex or 0)
    if end == match.end() and not match.string.endswith(("'", '"'), 0, start):
        value = match.string[start:end]
        end = start + len(value.removesuffix("):").rstrip(",)}]"))
    return start, end


def _places(rule: Rule, text: str) -> list[tuple[int, int]]:
    """The stretches of the text in which the rule may match."""
    if rule.program:
        return [command.span() for command in re.finditer(rule.program + _ARGUMENTS, text)]
    if not rule.in_line:
        return [(0, len(text))]
    lowered, lines = text.encode("ascii", "replace").lower() + b"\n", set()
    for cue in rule.in_line.encode().split(b"|"):
        end = 0
        while (found := lowered.find(cue, end)) >= 0:
            end = lowered.index(b"\n", found) + 1
            lines.add((lowered.rfind(b"\n", 0, found) + 1, end))
    return sorted(lines)


def spans(rule: Rule, text: str) -> Iterator[tuple[int, int]]:
    """A rejected value is searched for a secret inside it, but only once, to keep the time linear."""
    judge = _JUDGES[rule.kind]
    for position, limit in _places(rule, text):
        pattern, rejected = re.compile(rule.pattern, re.ASCII), 0
        while match := pattern.search(text, position, limit):
            start, end = _value_span(match)
            position = match.end()
            in_marker = text.endswith("[REDACTED:", 0, start)
            if start < end and not in_marker and judge(match, text[start:end]):
                yield start, end
            elif match.start() >= rejected:
                position, rejected = max(match.start() + 1, start), match.end()
