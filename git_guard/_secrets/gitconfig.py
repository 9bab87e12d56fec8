"""Credentials in git's config."""

import re

from . import HOME_RULE, find, replace

_SECRET_KEY = r"(extraheader|(?<!ask)(?<!by)pass|passw(or)?d|passphrase|secret|token|(api|access|secret|private)-?key)$"
# A URL may have a user's name alone. One that is this long is taken for a token.
_IN_URL = r"(?<=://)(?:[^/\s:]*:[^/\s]*|[^/\s]{20,})(?=@)"
_FROM_A_HELPER = r"""(?i)password=["']?[^\s"'$`%]"""
_NO_SECRETS = ("", "true", "false")


def has_credential(key: str, value: str | None) -> bool:
    """The key is judged by its last part. `masked` finds a credential in the rest of it."""
    if value is None or value in _NO_SECRETS:
        return False
    return bool(re.search(_SECRET_KEY, key) or re.search(_FROM_A_HELPER, value)) or masked(value) != value


def masked(text: str) -> str:
    """A value, or a key such as `url.https://TOKEN@host/.insteadof`, with a marker in place of each credential."""
    text = replace(text, [finding for finding in find(text) if finding[2] != HOME_RULE])
    return re.sub(_IN_URL, "[REDACTED]", text)
