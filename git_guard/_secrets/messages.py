"""Masking what the guard says and logs. Any name, path or message that came from a user may have a credential."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._base.text import one_line
from . import credentials, has_credential, mask, redact

# No rule needs more than this of a secret to know it.
_LONGEST_UNRECOGNISED = 300


def shortened(text: str, width: int) -> str:
    """`one_line`, after masking. A credential that had been cut in two would not be recognised."""
    return one_line(mask(text), width)


def hider(command: str) -> Callable[[str], str]:
    """Masks a command's secrets in its words. Once it is taken apart, a password no longer stands beside its name."""
    rules = {command[start:end]: rule for start, end, rule in credentials(command)}
    if not rules:
        return lambda word: word
    pattern = re.compile("|".join(map(re.escape, sorted(rules, key=len, reverse=True))))
    return lambda word: pattern.sub(lambda secret: f"[REDACTED:{rules[secret[0]]}]", word)


def redacted_start(text: str, searched: int) -> str:
    """The first `searched` characters, redacted, and without a last word that may be the start of a secret."""
    kept = redact(text[:searched])
    if len(text) <= searched or kept[-1].isspace():
        return kept
    return kept.removesuffix(kept[-_LONGEST_UNRECOGNISED:].split()[-1])


def masked_json(value: Any) -> Any:
    """With each credential masked, in keys too. Few values have any, and one search of them all says so sooner."""
    strings = dict.fromkeys(_strings(value))
    if not has_credential("\n".join(strings)):
        return value
    return _translated(value, {text: mask(text) for text in strings})


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _strings(each)


def _translated(value: object, texts: Mapping[str, str]) -> object:
    if isinstance(value, str):
        return texts[value]
    if isinstance(value, dict):
        return {_translated(key, texts): _translated(each, texts) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_translated(each, texts) for each in value]
    return value
