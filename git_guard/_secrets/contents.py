"""Whether a file with a credential's name has one. There, less evidence is enough than in any other text."""

from . import has_credential
from .decoding import text_of


def holds_credential(path: str, data: bytes) -> bool:
    return has_credential(text_of(data))
