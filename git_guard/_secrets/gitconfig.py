"""Credentials in git's config."""

import re

from . import HOME_RULE, find, replace

_SECRET_KEY = r"(extraheader|(?<!ask)(?<!by)pass|passw(or)?d|passphrase|secret|token|(api|access|secret|private)-?key)$"
_IN_URL = r"(?<=://)[^/\s]+(?=@)"
# Curl takes `user:password@host` with no scheme, and a rewritten URL may start that way too.
_WITHOUT_SCHEME = r"""(?<![^\s"'=])(?!\S{0,200}://)[^\s/:"'=]{0,200}:\S{1,2000}(?=@[\w\[])"""
_WORD_OF_A_NAME = r"(?:[a-z]{0,30}(?:[A-Z][a-z]{2,30})*|[A-Z]{1,30})\d{0,4}"
_SHORTEST_TOKEN = 20
_FROM_A_HELPER = r"""(?i)password=["']?[^\s"'$`%]"""
_NO_SECRETS = ("", "true", "false")


def has_credential(key: str, value: str | None) -> bool:
    """The key is judged by its last part. `masked` finds a credential in the rest of it."""
    if value is None or value in _NO_SECRETS:
        return False
    if key.endswith("proxy") and _is_secret(value.split("://")[-1].rpartition("@")[0]):
        return True
    return bool(re.search(_SECRET_KEY, key) or re.search(_FROM_A_HELPER, value)) or masked(value) != value


def masked(text: str) -> str:
    """A value, or a key such as `url.https://TOKEN@host/.insteadof`, with a marker in place of each credential."""
    text = replace(text, [finding for finding in find(text) if finding[2] != HOME_RULE])
    text = re.sub(_IN_URL, lambda login: "[REDACTED]" if _is_secret(login[0]) else login[0], text)
    return re.sub(_WITHOUT_SCHEME, "[REDACTED]", text) if "@" in text else text


def _is_secret(login: str) -> bool:
    """What stands before the `@` may be a user's name alone. A long one is a token, unless it is made of words."""
    is_a_name = all(re.fullmatch(_WORD_OF_A_NAME, word) for word in re.split(r"[-._+@]|%40", login))
    return ":" in login or (len(login) >= _SHORTEST_TOKEN and not is_a_name)
