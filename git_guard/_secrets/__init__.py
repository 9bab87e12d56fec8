"""Finding secrets and home folders in text, and taking them out.

The hook redacts every command that it logs. So a rule's pattern is compiled, and the code that judges
its matches is imported, only once a plain substring test says that the rule may apply.
"""

from collections.abc import Callable, Iterable, Iterator

from . import homes
from .rules import RULES, TOKENS, Rule

HOME_RULE = "home-path"
KEY_RULE = "private-key"
# What stands in the place of a secret begins with this.
MARKER = "[REDACTED:"

Finding = tuple[int, int, str]  # start, end, rule

_PASSES = 8


def _rules_for(text: str, rules: Iterable[Rule]) -> list[Rule]:
    has = text.lower().__contains__
    cued = (rule for rule in rules if any(map(has, rule.cues.split("|"))))
    return [rule for rule in cued if any(map(has, rule.also.split("|")))]


def _secrets_in(text: str, rules: Iterable[Rule] = RULES) -> Iterator[Finding]:
    """Every match of every rule, the most telling rules first."""
    if "PRIVATE KEY" in text:
        from . import keys

        yield from ((start, end, KEY_RULE) for start, end in keys.spans(text))
    for rule in _rules_for(text, rules):
        from . import matching

        yield from ((start, end, rule.name) for start, end in matching.spans(rule, text))


def find(text: str) -> list[Finding]:
    """The secrets and the home folders, in order."""
    return merged([*_secrets_in(text), *((start, end, HOME_RULE) for start, end in homes.spans(text))])


def credentials(text: str, rules: Iterable[Rule] = RULES) -> list[Finding]:
    """The secrets alone, in order."""
    return merged(_secrets_in(text, rules))


def has_credential(text: str) -> bool:
    return any(_secrets_in(text))


def tokens(text: str) -> list[Finding]:
    """The private keys, and the tokens of a vendor's own shape. Unlike a password, neither is often made up."""
    return merged(_secrets_in(text, TOKENS))


def merged(candidates: Iterable[Finding]) -> list[Finding]:
    """Those that overlap become one, named by the rule that came first."""
    ranked = sorted((start, rank, end, rule) for rank, (start, end, rule) in enumerate(candidates))
    findings: list[Finding] = []
    best = 0
    for start, rank, end, rule in ranked:
        if findings and start < findings[-1][1]:
            first, last, name = findings[-1]
            findings[-1] = (first, max(last, end), rule if rank < best else name)
            best = min(best, rank)
        else:
            findings.append((start, end, rule))
            best = rank
    return findings


def replace(text: str, findings: Iterable[Finding]) -> str:
    pieces, position = [], 0
    for start, end, rule in findings:
        pieces += [text[position:start], "~" if rule == HOME_RULE else f"{MARKER}{rule}]"]
        position = end
    return "".join([*pieces, text[position:]])


def redact(text: str) -> str:
    """`text` with each secret replaced by a marker that names its rule, and each home folder by `~`."""
    return _without(find, text)


def mask(text: str) -> str:
    """`text` with each secret replaced by a marker that names its rule."""
    return _without(credentials, text)


def _without(search: Callable[[str], list[Finding]], text: str) -> str:
    for _ in range(_PASSES):  # taking one finding out can uncover another that was glued to it
        findings = search(text)
        if not findings:
            break
        text = replace(text, findings)
    return text
