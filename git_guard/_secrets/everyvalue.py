"""Masking every value of a credential file, and leaving its keys, sections and punctuation.

No parser is used, since a file that does not parse must be masked all the same.
Whatever is not clearly a key is a value.
"""

import os
import re
from collections.abc import Iterator

from . import redact, tokens

BINARY = "[REDACTED:binary]\n"
_SHORTEST_TOKEN = 16

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")

_STARTS_AS_JSON = re.compile(r"""(?:\s|//[^\n]*+)*+(?:\{|\[[\s\[]*+["{\]])""")
_IN_JSON = re.compile(r'"((?:[^"\\\r\n]|\\.)*+)"?(\s*+:)?|[^\s{}\[\],:"]++')
_IN_XML = re.compile(r"(<!--)(.*?)(-->|\Z)|(<!\[CDATA\[)(.*?)(\]\]>|\Z)|(<[/?]?[A-Za-z][\w:.-]*+)|.[^<]*+", re.DOTALL)
_XML_ATTRIBUTE = r"""(\s++[\w:.-]++\s*+=\s*+)("[^"<]*+"|'[^'<]*+')"""
_REST_OF_A_TAG = re.compile(rf"(?P<attributes>(?:{_XML_ATTRIBUTE})*)(?P<end>\s*+[/?]?>)")

_NETRC_NAMES = (".netrc", "_netrc", ".authinfo")
_NETRC_KEYS = ("machine", "login", "password", "account", "port", "macdef")
_NETRC_WORD = re.compile(r'"(?:[^"\\]|\\.)*+"?\S*+|\S++')
_TABLE_NAMES = (".pgpass", "pgpass.conf", ".htpasswd", ".passwd-s3fs", "/shadow")
# In these a key is followed by a space, and not by a sign.
_SPACED_NAMES = ("/.ssh/config", ".msmtprc", ".yarnrc")
# A file of another name that has only one line is likely to be a bare password, whatever signs it has.
_SETTINGS_NAME = re.compile(r"env|rc$|vars$|\.(?:ini|cfg|conf|cnf|toml|ya?ml|properties)\b")

_LEAD = re.compile(r"[ \t]*+(?P<comment>(?:#++|;++|//(?= ))[ \t]*+)?(?P<items>(?:-(?:[ \t]++|$))*+)")
_DECLARING = r"(?:(?:export|set|setx|declare|readonly|local)[ \t]++(?:-\w[ \t]++)?|\$env:)?"
_KEY = r""""[^"]++"|'[^']++'|(?://[^\s=]{1,200}/:|@[\w.-]++:)?[\w.-]++"""
_SIGN = r"[ \t]*+=(?!=)[ \t]*+|[ \t]*+:(?:[ \t]++|$)|[ \t]++(?=\{$)"
_ASSIGNMENT = re.compile(rf"{_DECLARING}(?P<key>{_KEY})(?P<sign>{_SIGN})")
_SPACED_ASSIGNMENT = re.compile(rf"(?P<key>{_KEY})(?P<sign>[ \t]*+=[ \t]*+|[ \t]++)")
_YAML_ASSIGNMENT = re.compile(rf"(?P<key>{_KEY})(?P<sign>[ \t]*+:(?:[ \t]++|$))")
_TELLING_KEY = re.compile(r"(?i)(?:[a-z]{1,20}[_.-]){0,6}(?:password|token|secret|key|user|username)[ \t]*+[=:]")
_VARIABLE = re.compile(r"[ \t]*+(?:export )?[A-Z][A-Z0-9_]*+=(?!=)")
_SECTION = re.compile(r"(\[{1,2})([^\[\]]++)(\]{1,2})")
_PUNCTUATION = re.compile(r"[{}\[\](),]{1,3}|---|\.\.\.|[|>][+-]?")
_ARMOUR = re.compile(r"-----(?:BEGIN|END) [A-Z0-9 ]{1,40}-----")
_YAML_LABEL = re.compile(r"[&!]\S*+")

# A value goes on in the next lines until one has what ends it.
_OPENING = re.compile(
    r"""\\.|(?<!\w)(?P<quote>\"{3}|'{3}|["'`])|(?P<armour>-----BEGIN )|<<[-~]?[ ]?["']?(?P<word>[A-Za-z_]\w*+)["']?"""
    r"|(?P<comment>[ \t]\#)|(?P<backslash>\\$)"
)


def masked(text: str, path: str) -> str:
    if _CONTROL.search(text):
        return BINARY
    path = "/" + path.lower().replace("\\", "/")
    if path.endswith(_NETRC_NAMES):
        shown = _netrc(text)
    elif path.endswith(_TABLE_NAMES):
        shown = re.sub(r"(?:[^:\\\r\n]|\\.?)++", lambda field: _hidden(field[0]), text)
    elif _STARTS_AS_JSON.match(text):
        shown = _IN_JSON.sub(_json_token, text)
    elif text.lstrip().startswith("<") and ("</" in text or "/>" in text):
        shown = "".join(_xml(text))
    elif _is_bare(text, path):
        shown = _hidden(text)
    else:
        shown = "".join(_settings(text, _assignment_in(path)))
    return redact(shown)


def _hidden(value: str) -> str:
    """A marker for each line, inside the spaces around it."""
    return re.sub(r"\S(?:[^\r\n]*\S)?", lambda line: _marker(line[0]), value)


def _marker(value: str) -> str:
    known = tokens(value) if len(value) >= _SHORTEST_TOKEN else []
    return f"[REDACTED:{known[0][2] if known else 'value'}]"


def _is_name(key: str) -> bool:
    """Names are made of words. Random text falls into many short pieces, or into one that is too long for a word."""
    if re.search(r":[^/@]*+@|[+=]", key[:500]) or len(key) > 500:
        return False
    for part in re.split(r"[\W_]+", key):
        words = _WORDS.findall(part)
        is_worded = len(part) >= 3 * len(words) and sum(map(str.isdigit, words)) <= 1
        if len(part) > 5 and not (is_worded and all(len(word) <= 20 for word in words)):
            return False
    return True


def _is_bare(text: str, path: str) -> bool:
    is_one_line = len(text.strip().splitlines()) == 1
    has_key = _TELLING_KEY.match(text) or (_VARIABLE.match(text) and not text.rstrip().endswith("="))
    return is_one_line and not has_key and not _SETTINGS_NAME.search(os.path.basename(path))


def _assignment_in(path: str) -> re.Pattern[str]:
    if path.endswith((".yaml", ".yml", "kubeconfig", "/.kube/config")):
        return _YAML_ASSIGNMENT
    return _SPACED_ASSIGNMENT if path.endswith(_SPACED_NAMES) else _ASSIGNMENT


def _netrc(text: str) -> str:
    """The word after a key is its value, even if it is spelled like a key."""
    is_value = False

    def shown(word: re.Match[str]) -> str:
        nonlocal is_value
        is_kept = not is_value and word[0] in (*_NETRC_KEYS, "default", "#")
        is_value = is_kept and word[0] in _NETRC_KEYS
        return word[0] if is_kept else _hidden(word[0])

    return _NETRC_WORD.sub(shown, text)


def _json_token(token: re.Match[str]) -> str:
    """A number or a word becomes a string, so that the result is still JSON."""
    string, colon = token[1], token[2] or ""
    if colon and _is_name(string):
        return token[0]
    return f'"{_hidden(token[0] if string is None else string)}"{colon}'


def _xml(text: str) -> Iterator[str]:
    position = 0
    while piece := _IN_XML.match(text, position):
        position = piece.end()
        if piece[1] or piece[4]:
            opening, inside, closing = piece.group(1, 2, 3) if piece[1] else piece.group(4, 5, 6)
            yield opening + _hidden(inside) + closing
        elif piece[7] and _is_name(piece[7]) and (rest := _REST_OF_A_TAG.match(text, position)):
            yield piece[7] + re.sub(_XML_ATTRIBUTE, lambda each: each[1] + _value(each[2]), rest["attributes"])
            yield rest["end"]
            position = rest.end()
        else:
            yield _hidden(piece[0])


def _value(value: str) -> str:
    """Quotes around the whole of it stay."""
    bare = value.rstrip(" \t,")
    if len(bare) >= 2 and bare[0] == bare[-1] and bare[0] in "\"'" and bare != bare[0] * 3:
        return bare[0] + _hidden(bare[1:-1]) + value[len(bare) - 1 :]
    return value if _PUNCTUATION.fullmatch(value.strip()) else _hidden(value)


def _settings(text: str, assignment: re.Pattern[str]) -> Iterator[str]:
    """Shell, .env, INI, TOML, YAML, HCL and PEM, line by line."""
    awaited = ""  # the pattern that ends a value which is still open
    owner, column = "", None  # a line that is indented further than `column` belongs to the value in `owner`
    for line, newline in _LINE.findall(text):
        is_indented = column is not None and len(line) - len(line.lstrip()) > column
        if not line.strip():
            shown = line
        elif awaited or _ARMOUR.fullmatch(line.strip()):
            shown, awaited = line if _ARMOUR.fullmatch(line.strip()) else _hidden(line), _still_open(line, awaited)
        elif is_indented and not (_VARIABLE.match(owner) and _VARIABLE.match(line)):
            shown = _hidden(line)
            awaited = _still_open(line) if _VARIABLE.match(owner) else ""
        else:
            shown, awaited, its_column = _setting(line, assignment)
            if column is None or not line.lstrip().startswith(("#", ";")):
                owner, column = line, its_column
        yield shown + newline


def _setting(line: str, assignment: re.Pattern[str]) -> tuple[str, str, int | None]:
    """The line as it is shown, what must come to end its value, and the column beyond which lines continue it."""
    lead = _LEAD.match(line)
    assert lead
    start, rest = line[: lead.end()], line[lead.end() :]
    found = assignment.match(rest)
    if found and _is_key(found, is_commented=bool(lead["comment"])):
        value = rest[found.end() :]
        opens_a_mapping = ":" in found["sign"] and (not value or value[0] == "#" or _YAML_LABEL.fullmatch(value))
        opens_a_block = value.strip() in ("{", "[") or found["sign"].isspace()
        has_keys_below = opens_a_mapping or opens_a_block or lead["comment"]
        return start + found[0] + _value(value), _still_open(value), None if has_keys_below else len(start)
    section = _SECTION.match(rest)
    if section and not lead["items"] and _is_name(section[2]) and "," not in section[2]:
        after = rest[section.end() :]
        if not after.strip() or after.lstrip().startswith(("#", ";")):
            return start + section[0] + _hidden(after), "", None
    if lead["comment"]:
        return start + _hidden(rest), _still_open(rest) if "-----BEGIN " in rest else "", None
    return start + _value(rest), _still_open(rest), start.rindex("-") if lead["items"] and rest else None


def _is_key(found: re.Match[str], is_commented: bool) -> bool:
    """Base64 may end in `=`, and a comment may start with an old password."""
    key, has_value = found["key"], found.end() < len(found.string)
    is_plain = "_" in key or key.isupper() or key.islower() or key.istitle()
    if not has_value and found["sign"] == "=" and not is_plain:
        return False
    if is_commented and ":" in found["sign"] and any(map(str.isdigit, key)):
        return False
    return _is_name(key)


def _still_open(value: str, awaited: str = "") -> str:
    """Reads one line of a value, and returns the pattern that is awaited after it."""
    position = 0
    while True:
        if awaited:
            if not (end := re.compile(awaited).match(value, position)):
                return awaited
            position = end.end()
        opening = _OPENING.search(value, position)
        if not opening or opening["comment"]:
            return ""
        position, awaited = opening.end(), _ending_of(opening)
        if opening["word"] or opening["backslash"]:
            return awaited


def _ending_of(opening: re.Match[str]) -> str:
    if quote := opening["quote"]:
        return rf"(?:\\.|''(?!')|(?!{quote}).)*+{quote}" if quote == "'" else rf"(?:\\.|(?!{quote}).)*+{quote}"
    if opening["armour"]:
        return r".*?-----END "
    if opening["word"]:
        return rf"\s*+{opening['word']}\s*+$"
    return r"(?=.)" if opening["backslash"] else ""
