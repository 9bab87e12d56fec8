"""What the usual filters make of a text, so that `grep PORT .env` and `cut -d= -f1 .env` are seen to show no secret.

Each gives None for what it does not follow, and then the whole text counts as shown.
"""

import json
import re
from collections.abc import Callable
from functools import partial

from .._effects.options import Options
from .patterns import compiled

_SED_ADDRESS = r"(?:\d+|\$|/(?:[^/\\]|\\.)*/)"
_SED_COMMAND = (
    rf"[\s;]*(?:(?P<first>{_SED_ADDRESS})(?:,(?P<last>\d+|\$))?)?\s*(?P<negated>!)?\s*"
    r"(?:(?P<letter>[pdq])|s(?P<mark>[^\w\s\\])(?P<old>(?:(?!(?P=mark))[^\\]|\\.)*)(?P=mark)"
    r"(?P<new>(?:(?!(?P=mark))[^\\]|\\.)*)(?P=mark)(?P<flags>[gpIi]*))[ \t]*(?:[;\n]|$)[\s;]*"
)
_AWK_RULE = r"\s*(?:(?P<negated>!)?/(?P<pattern>(?:[^/\\]|\\.)+)/|\$1\s*==\s*\"(?P<key>\w+)\")\s*(?:\{[^{}]*\})?\s*"
# A field that is only measured, compared or cut down to its first few characters.
_AWK_UNSHOWN = r"length\(\$\w+\)|substr\(\$\w+, ?[01], ?[1-8]\)|\$\w+\s*(?:[=!]=|!?~|\?)|if ?\(\$\w+\)|\"[^\"]*\""
_JQ_UNSHOWN = r"(?:keys|keys_unsorted|length|type|empty|paths|has\([^()]*\))(?:\[\])?"
_JQ_STEP = r'\.?(?:([A-Za-z_]\w*)|\[?"([^"\\]+)"\]?|\[(\d+)\])'

_AWK_SEPARATOR = r'\s*BEGIN\s*\{\s*FS\s*=\s*"([^"]+)"[\s;]*\}'
_JQ_FIELDS = r"\{([\w\s,]+)\}"
_JQ_WITHOUT = r"del\(([.\w\s,]+)\)"

_Compiler = Callable[..., re.Pattern[str] | None]


def same(text: str) -> str:
    return text


def sort(reverse: bool, text: str) -> str:
    return "\n".join(sorted(_lines(text), reverse=reverse))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def part(amount: str, unit: str, is_tail: bool, text: str) -> str | None:
    """`head` and `tail`."""
    if not re.fullmatch(r"[-+]?\d{1,9}", amount):
        return None
    pieces, number = _lines(text) if unit == "lines" else text, int(amount)
    if not is_tail:
        kept = pieces[:number]
    elif amount.startswith("+"):
        kept = pieces[max(number - 1, 0) :]
    else:
        kept = pieces[max(len(pieces) - abs(number), 0) :]
    return ("\n" if unit == "lines" else "").join(kept)


def cut(options: Options, text: str) -> str | None:
    ranges = ",".join((*options.texts("fields"), *options.texts("characters"))).split(",")
    bounds = [re.fullmatch(r"(\d{0,9})(-?)(\d{0,9})", each) for each in ranges]
    if not all(bounds):
        return None
    slices = [slice(max(int(b[1] or 1) - 1, 0), int(b[3 if b[2] else 1] or 0) or None) for b in filter(None, bounds)]
    if not options.has("fields"):
        return "\n".join("".join(line[each] for each in slices) for line in _lines(text))
    mark = "".join(options.texts("delimiter")[-1:]) or "\t"
    kept = []
    for line in _lines(text):
        if mark in line:
            kept.append(mark.join(field for each in slices for field in line.split(mark)[each]))
        elif not options.has("only-delimited"):
            kept.append(line)
    return "\n".join(kept)


def translate(arguments: list[str], text: str) -> str | None:
    """`tr`, as it takes out quotes and line ends, or makes lines of an environment."""
    if arguments in (["\\0", "\\n"], ["\\000", "\\n"]):
        return text
    if len(arguments) != 2 or arguments[0] != "-d" or not re.fullmatch(r"""(?:[ "']|\\[rn"])+""", arguments[1]):
        return None
    return re.sub(f"[{arguments[1]}]", "", text)


def grep(patterns: list[str], options: Options, extended: bool, text: str) -> str | None:
    lines, around = _lines(text), options.texts("context")
    if options.has("fixed-strings"):
        patterns, extended = [re.escape(pattern) for pattern in patterns], True
    if options.has("null-data", "replace", "passthru", "multiline") or not all(map(str.isdecimal, around)):
        return None
    edges = ("^", "$") if options.has("line-regexp") else (r"\b", r"\b") if options.has("word-regexp") else ("", "")
    ignores_case = options.has("ignore-case", "smart-case")
    searches = [
        compiled(each, text, extended, ignores_case, edges) for pattern in patterns for each in pattern.split("\n")
    ]
    if None in searches:
        return None
    if options.has("only-matching") and not options.has("invert-match"):
        return "\n".join(found[0] for line in lines for each in filter(None, searches) for found in each.finditer(line))
    matches = (any(each.search(line) for each in filter(None, searches)) for line in lines)
    hits = [number for number, is_match in enumerate(matches) if is_match != options.has("invert-match")]
    margin = max(map(int, around), default=0)
    return "\n".join(line for number in hits for line in lines[max(number - margin, 0) : number + margin + 1])


def sed(script: str, quiet: bool, extended: bool, text: str) -> str | None:
    """It knows `s`, `p`, `d` and `q`, with addresses."""
    commands, lines, output = list(re.finditer(_SED_COMMAND, script)), _lines(text), []
    if "".join(command[0] for command in commands) != script:
        return None
    search_for = partial(compiled, text=text, extended=extended)
    for number, line in enumerate(lines, 1):
        letter = ""
        for command in commands:
            applies = _is_addressed(command, number, len(lines), line, search_for)
            if applies is None:
                return None
            letter = (command["letter"] or "s") if applies != bool(command["negated"]) else ""
            if letter == "s":
                if (result := _substituted(command, line, search_for)) is None:
                    return None
                line, count = result
                letter = "p" if count and "p" in command["flags"] else ""
            if letter == "p":
                output.append(line)
            elif letter:
                break
        if not quiet and letter != "d":
            output.append(line)
        if letter == "q":
            break
    return "\n".join(output)


def _is_addressed(command: re.Match[str], number: int, total: int, line: str, search_for: _Compiler) -> bool | None:
    first, last = command["first"], command["last"]
    if first and first.startswith("/"):
        search = search_for(first[1:-1])
        return bool(search.search(line)) if search and not last else None
    start, end = (total if each == "$" else int(each[:9]) for each in (first or "1", last or first or "$"))
    return start <= number <= max(start, end)


def _substituted(command: re.Match[str], line: str, search_for: _Compiler) -> tuple[str, int] | None:
    search = search_for(command["old"], ignores_case="i" in command["flags"].lower())
    groups = [int(digit) for digit in re.findall(r"[\\$](\d)", command["new"])]
    if search is None or max(groups, default=0) > search.groups:
        return None

    def replacement(found: re.Match[str]) -> str:
        return re.sub(r"[\\$](\d)|&", lambda each: found[int(each[1] or 0)] or "", command["new"])

    return search.subn(replacement, line, count=0 if "g" in command["flags"] else 1)


def awk(program: str, separator: str, text: str) -> str | None:
    """The fields that the program mentions, of the lines that it picks with a plain pattern."""
    if begin := re.match(_AWK_SEPARATOR, program):
        program, separator = program[begin.end() :], begin[1]
    lines, rule = _lines(text), re.fullmatch(_AWK_RULE, program)
    split = compiled(separator if separator[1:] else re.escape(separator) or r"\s+", text, True)
    search = compiled(rule["pattern"], text, True) if rule and rule["pattern"] else None
    if not split or re.search(r"FS|RS|getline|split\(", program):
        return None
    if rule and search:
        lines = [line for line in lines if bool(search.search(line)) != bool(rule["negated"])]
    elif rule and rule["key"]:
        lines = [line for line in lines if split.split(line)[0] == rule["key"]]
    shown = re.sub(_AWK_UNSHOWN, "x", program)
    if not shown.rstrip().endswith("}") or re.search(r"print\s*[;}>|]|\$(?![1-9])|\}\s*;?\s*[^\s{]+\s*;", shown):
        return "\n".join(lines)
    numbers = [int(each[:9]) for each in re.findall(r"\$(\d+)", shown)]
    rows = (split.split(line if separator else line.strip()) for line in lines)
    return "\n".join(" ".join(field for number in numbers for field in row[number - 1 : number]) for row in rows)


def jq(program: str, text: str) -> str | None:
    """It knows what lists the keys, and plain paths in JSON."""
    if "," not in program and re.fullmatch(_JQ_UNSHOWN, program.rpartition("|")[2].strip()):
        return ""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        scalar = re.search(rf"(?m)^{re.escape(program[1:])}: *(\w.*)", text)  # in YAML
        return scalar[1] if scalar else None
    if (without := re.fullmatch(_JQ_WITHOUT, program)) and isinstance(document, dict):
        names = [each.strip()[1:] for each in without[1].split(",")]
        document, program = {name: value for name, value in document.items() if name not in names}, "."
    elif fields := re.fullmatch(_JQ_FIELDS, program):
        program = ",".join("." + name.strip() for name in fields[1].split(","))
    shown = [_at(path.strip(), document) for path in program.split(",")]
    return None if None in shown else "\n".join(filter(None, shown))


def _at(path: str, value: object) -> str | None:
    steps = list(re.finditer(_JQ_STEP, path))
    if not path.startswith(".") or ("".join(step[0] for step in steps) or ".") != path:
        return None
    for name, quoted, index in (step.groups() for step in steps):
        if isinstance(value, list) and index:
            value = next(iter(value[int(index) :]), None)
        else:
            value = value.get(name or quoted) if isinstance(value, dict) else None
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
