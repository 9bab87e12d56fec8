"""The credentials in a file's content."""

import re

from . import KEY_RULE, Finding, credentials, tokens
from .decoding import encoding_of, text_of
from .names import is_template
from .rules import BY_FORMAT, IN_CREDENTIAL_FILES, RULES
from .values import is_default, is_path, is_placeholder, is_random

# These are no text, and hold nothing but keys.
_KEY_STORES = (".p12", ".pfx", ".jks", ".keystore", ".kdbx", ".keytab", "secring.gpg", ".mylogin.cnf")
_FOLDERS_OF_KEYS = ("/private-keys-v1.d/", "/git-crypt/keys/")
_RAW_KEYS = (".key", "_key", ".p8", ".secret")
_LARGEST_RAW_KEY = 8192  # a larger `.key` is a presentation
_OPENPGP_SECRET_KEY = (b"\x94", b"\x95", b"\xc5")
# In these, what stands beside `password` is a label or is encrypted.
_TRANSLATIONS = ("/locale/", "/locales/", "/i18n/", "/lang/", "/translations/")
_ENCRYPTED = ("kind: SealedSecret", "ENC[AES256_GCM,", "$ANSIBLE_VAULT;")
_ONE_WORD = r"(?![\w.-]+[=:](?!=|$))[\w+/=.~!@#$%^&*:-]{6,4000}"

# Every token has so many of these characters in a row, and few other things do.
_SHORTEST_TOKEN = 20
_IN_A_TOKEN = bytes(ord("x" if chr(n).isalnum() or chr(n) in "_+/=.:-" else " ") for n in range(128)) + b" " * 128
_KEY_MARKS = (b"PRIVATE KEY", b"Private-Lines:")


def secrets_of(path: str, data: bytes) -> list[str]:
    """Those in a file with a credential's name. If it has only a key, that is its whole text."""
    text = text_of(data)
    return [text[start:end] for start, end, _ in findings_in(path, text, data[:1])]


def findings_in(path: str, text: str, first_byte: bytes) -> list[Finding]:
    path = "/" + path.lower().replace("\\", "/")
    if is_template(path) or any(each in path for each in _TRANSLATIONS) or any(each in text for each in _ENCRYPTED):
        return tokens(text)
    rules = [*RULES, *IN_CREDENTIAL_FILES, *(rule for ending, rule in BY_FORMAT.items() if path.endswith(ending))]
    if found := credentials(text, rules):
        return [(start, end, rule) for start, end, rule in found if not is_default(text[start:end])]
    if not (whole := text.strip()):
        return []
    rule = KEY_RULE if _is_key_store(path, first_byte, text) else "password" if _is_bare_secret(path, whole) else ""
    return [(text.index(whole), text.index(whole) + len(whole), rule)] if rule else []


def holds_credential(path: str, data: bytes) -> bool:
    return bool(secrets_of(path, data))


def _is_key_store(path: str, first_byte: bytes, text: str) -> bool:
    if path.endswith(_KEY_STORES) or any(folder in path for folder in _FOLDERS_OF_KEYS):
        return "truststore" not in path
    if path.endswith(".gpg"):
        return first_byte in _OPENPGP_SECRET_KEY
    return path.endswith(_RAW_KEYS) and len(text) <= _LARGEST_RAW_KEY and not text.isascii() and "pub" not in path


def _is_bare_secret(path: str, word: str) -> bool:
    if not re.fullmatch(_ONE_WORD, word) or is_placeholder(word) or is_default(word) or is_path(word):
        return False
    is_telling = re.search("pass|secret|token", path.rpartition("/")[2])
    return bool(is_telling) or (len(word) >= 16 and is_random(word))


def tokens_of(data: bytes) -> list[str]:
    """The private keys and vendors' tokens in any other file."""
    is_wide = b"\0" in data and encoding_of(data)[1] != "utf-8"
    if not hints(data.replace(b"\0", b"") if is_wide else data):
        return []
    text = text_of(data)
    return [text[start:end] for start, end, _ in tokens(text)]


def hints(data: bytes) -> list[int]:
    """The offsets at which `tokens_of` may find something. This takes an eighth of the time that the rules do."""
    found = [mark.start() for each in _KEY_MARKS for mark in re.finditer(each, data)]
    runs = re.finditer(b"x" * _SHORTEST_TOKEN + b"x*", data.translate(_IN_A_TOKEN))
    spans = [run.span() for run in runs]
    words = b"\n".join(data[start:end] for start, end in spans).decode()
    line, position = 0, 0
    for start, _, _ in tokens(words):
        line, position = line + words.count("\n", position, start), start
        found.append(spans[line][0])
    return found
