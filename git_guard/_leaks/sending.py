"""The credentials in what a program sends to another machine."""

import os
import re
from collections.abc import Iterator

from .._base import fspaths
from .._effects.external.web import is_local
from .._secrets import tokens
from .._shell.invocations import UNKNOWN, Invocation, Word
from . import archives, paths, senders
from .flow import Flow
from .paths import STDIN
from .secret import Secret

_LOGIN_HEADER = r"(?i)[\w-]*(?:auth|token|key|secret|cookie|pass|jwt|session)[\w-]*:"


def sent_by(inv: Invocation, flow: Flow) -> Iterator[tuple[str, list[Secret]]]:
    """Each other machine that would get credentials, with those."""
    for upload in senders.uploads(inv, flow.line):
        if not is_local(upload.where) and (secrets := list(_in_upload(upload, inv, flow))):
            yield upload.where, secrets


def _in_upload(upload: senders.Upload, inv: Invocation, flow: Flow) -> Iterator[Secret]:
    texts = list(upload.texts)
    for word in upload.files:
        if word.text == STDIN.text:
            texts += filter(None, [inv.stdin])
        else:
            yield from _in_file(word, upload, inv, flow)
    for word in texts:
        yield from _in_text(word, upload.login, flow)
    for word in upload.addresses:
        if not re.match(_LOGIN_HEADER, word.text):
            yield from (secret for secret in flow.in_words([word]) if not secret.is_one_value)


def _in_file(word: Word, upload: senders.Upload, inv: Invocation, flow: Flow) -> Iterator[Secret]:
    yield from flow.in_files([word], inv, upload.exclusions)
    found = paths.named(word, inv, flow.line, searches=True)
    if not found or not all(map(os.path.isfile, found)):  # it may be, or hold, what the line has made
        yield from flow.packed
    for path in found:
        if written := flow.written(fspaths.real(path)):
            yield from _literal(written, flow.search.name_of(path))
        yield from archives.secrets_in(path, flow.search)


def _in_text(word: Word, login: str, flow: Flow) -> Iterator[Secret]:
    has_a_login = any(_follows(login, word.text, each.start()) for each in re.finditer(UNKNOWN, word.text))
    yield from (secret for secret in flow.in_words([word]) if not (has_a_login and secret.is_one_value))
    yield from _literal(word.text, "the command's own text", login)


def _literal(text: str, origin: str, login: str = "") -> Iterator[Secret]:
    if not all(_follows(login, text, start) for start, _, _ in tokens(text)):
        yield Secret(origin)


def _follows(login: str, text: str, start: int) -> bool:
    return bool(login and re.search(login, text[max(0, start - 100) : start]))
