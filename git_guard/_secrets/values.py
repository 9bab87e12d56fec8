"""Telling a real secret from what documentation, templates and programs put in its place."""

import re

_REFERENCE = re.compile(
    r"""
      \\?\$(?:[({]|env:|\d$|[A-Za-z_]\w*(?:$|[/:.$,\\-][\w/:.$,\\-]*$|\[\w*\]?$))  # shells, CI systems
    | ` | %\w+%$                                                              # backticks, cmd.exe
    | <[\w ./:'-]*(?:>|$) | \[[\w -]*\]?$                                     # documentation
    | \{\{ | \#\{ | <% | %[({] | %s(?:$|:) | \{[a-zA-Z_.\[\]'"()]*\d?\}?$ | @\w+@$ | __\w+__$  # templates
    | (?:op|vault|file|env|arn):                                              # secret managers
    """,
    re.VERBOSE,
)
_BLANKED = re.compile(r"(?i:x{6}|redacted)|EXAMPLE|\*{3}|\.{3}|…|•|\$\{\w+[}:]|\{\{ |(?:^|[-_])(?i:x{3,})(?:$|[-_])")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# One of these among ordinary words makes a placeholder: your-key-here.
_ASKING = re.compile(
    r"your|(?:here|example|placeholder|changeme|changeit|change|replace|replaceme|insert|paste|dummy|fake"
    r"|sample|todo|tbd|fixme|hidden|masked|removed)$"
)
_NAMING = re.compile(r"(?:my|the|a|an|some|new|test|db|api|access|auth|user|pass|password|passwd|pwd|pw|token|key)+")
_DEFAULT = re.compile(
    r"(?:postgres(?:ql)?|mysql|mariadb|mongo|redis|rabbitmq|minio|guest|root|admin|user|app|db|my|jwt|session|local"
    r"|dev(?:elopment)?|test(?:ing)?|demo|default|insecure|not|so|secret|pass(?:word)?|key|token|[-_ .]){1,8}"
)
_EMPTY = re.compile(
    r"true|false|yes|no|on|off|null|none|nil|undefined|empty|unset|n/a|required|optional|string|str|bytes"
    r"|value|foo|bar|x{2,}|0+|[\W_]*"
)
_PATH = re.compile(
    r"(?:~|\.\.?|/[a-z]{3,}|/Users|[A-Za-z]:)[/\\]|https?://|[\w./-]+\.(?:pem|key|json|txt|p12|ya?ml|env)$"
)
_CODE = re.compile(
    r"[*&!@]?[A-Za-z_][A-Za-z_]*\d{0,3}(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,3})*(?:[(\[]|(?:\.|::|->)[A-Za-z_]+$)|[\[({]|![01],"
)

_ENOUGH = 300  # characters of a value that decide what it is


def _is_wording(words: list[str]) -> bool:
    """Random text falls into many short pieces where its case changes. Words do not."""
    return sum(map(len, words)) >= 3 * len(words)


def is_stand_in(value: str) -> bool:
    """Has something shaped like a token been blanked out, or written as words that ask for one?"""
    value = value[:_ENOUGH]
    if _BLANKED.search(value) or (value.endswith("0" * 16)):
        return True
    words = _WORDS.findall(value)
    return _is_wording(words) and any(_ASKING.match(word.lower()) for word in words)


def is_placeholder(value: str) -> bool:
    """Is this a stand-in, a reference to a secret kept elsewhere, or a mere name for one?"""
    value = value[:_ENOUGH]
    if _REFERENCE.match(value) or _EMPTY.fullmatch(value.lower()) or is_stand_in(value):
        return True
    if re.fullmatch(r"(?:[A-Z]+_){0,6}(?:MY)?(?:KEY|TOKEN|SECRET|PASSWORD|PASS)\d?", value):
        return True
    return len(value) < 24 and bool(_NAMING.fullmatch(re.sub("[-_ ]", "", value.lower())))


def is_default(value: str) -> bool:
    """Is it what every copy of a project has on a laptop, such as `postgres` or `dev-secret`?"""
    return bool(_DEFAULT.fullmatch(value[:_ENOUGH].lower()))


def is_path(value: str) -> bool:
    return bool(_PATH.match(value[:_ENOUGH]))


def is_code(value: str) -> bool:
    """A call, a subscript, an attribute or a literal collection."""
    return bool(_CODE.match(value[:_ENOUGH]))


def is_expression(value: str) -> bool:
    """Like `is_code`, for places that look like source code, where names may hold digits."""
    value = value[:_ENOUGH]
    name = re.match(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*(?:[(\[]|$)", value)
    if not name:
        return False
    letters = [word for word in _WORDS.findall(name[0]) if not word.isdigit()]
    call = name[0].endswith(("(", "[")) and ("." in name[0] or name[0].islower() or name[0] == value)
    return call or ("." in name[0] and _is_wording(letters))


def is_random(value: str) -> bool:
    """Does this look made by a machine, or at least unlike a word or an identifier?"""
    value = value[:_ENOUGH]
    words = _WORDS.findall(value)
    digits = len(re.findall(r"\d+", value))
    if digits:
        return digits < len(words)
    capitals = len(re.findall("[A-Z]", value)) / len(value)
    return len(value) >= 10 and len(words) >= 3 and 0.3 <= capitals < 1 and not value.isupper()
