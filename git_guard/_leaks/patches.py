"""The credentials that changes add. Only their lines are searched, and a whole file only where those give a hint."""

import codecs
import os
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from .. import _git
from .._base import deadline, fspaths
from .._git import Repo
from .._secrets import contents
from .._store.objects import Reader
from .search import MAX_OTHER_BYTES, Search
from .secret import Secret, parts_of

# One line of context shows the header of a key that is replaced.
_AS_PATCH = (
    "-p",
    "-U1",
    "--full-index",
    "--no-prefix",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
)
MAX_COMMITS = 10_000
LOG = ("log", "--root", "--format=")
_CHANGES = ("--find-renames=100%", "--diff-filter=d", "--ignore-submodules")
_HEADER = rb"\ndiff --git (.*)\n(?:(?:old|new) .*\n)*index \w+\.\.(\w+).*\n(Binary)?"


class Changed(NamedTuple):
    name: str
    oid: str  # empty for a file past the limit


def suspects(
    where: Repo | str, root: str, command: Sequence[str], operands: Sequence[str], search: Search
) -> list[Changed]:
    """The files that `git COMMAND OPERANDS` changes and that may have a credential. `root` is their worktree."""
    patch = b"\n" + _beginning(where, *command, *_CHANGES, *_AS_PATCH, *operands)
    headers = list(re.finditer(_HEADER, patch))
    starts = [header.start() for header in headers]
    hinted = {bisect(starts, offset) - 1 for offset in contents.hints(patch)}
    found = []
    for number, header in enumerate(headers):
        name = _unquoted(header[1][: len(header[1]) // 2])  # it stands there twice
        if number in hinted or header[3] or search.is_private(f"{root}/{name}"):
            found.append(Changed(name, header[2].decode()))
    if len(patch) > MAX_OTHER_BYTES:
        names = _git.records(where, *command, *_CHANGES, "--name-only", "-z", *operands)
        unseen = {name.lstrip("\n") for name in names} - {each.name for each in found}
        found += [Changed(name, "") for name in sorted(unseen) if search.is_private(f"{root}/{name}")]
    return list(dict.fromkeys(found))


def _beginning(where: Repo | str, *query: str) -> bytes:
    with _git.start(where, "-c", "core.quotePath=false", *query, quiet=True) as process:
        assert process.stdout
        output = process.stdout.read(MAX_OTHER_BYTES)
        process.kill()
    deadline.check()
    return output


def _unquoted(name: bytes) -> str:
    return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)


def in_blobs(store: Repo, root: str, files: Sequence[Changed], search: Search) -> Iterator[Secret]:
    with Reader(store) as reader:
        for name, oid in files:
            path = fspaths.absolute(name, root)
            size = reader.info(oid)[1] if oid and reader.has(oid) else MAX_OTHER_BYTES + 1
            if secret := search.in_content(path, size, partial(reader.read, oid), search.is_private(path), path):
                yield secret


def new_among(secrets: Sequence[Secret], repo: Repo, bases: Sequence[str]) -> list[Secret]:
    """Those that none of these commits has, in any file."""
    parts = {secret: {part for value in secret.values for part in parts_of(value)} for secret in secrets}
    wanted = {part for each in parts.values() for part in each if part.isprintable()}
    known: set[str] = set()
    own_files = [":(top,literal)" + fspaths.relative(secret.path, repo.root) for secret in secrets[:100] if secret.path]
    for places in (own_files, [":/"]):  # searching a whole commit is slow, and seldom needed
        if bases and places and wanted - known:
            query = ("grep", "-Faoh", "--no-color", "--no-line-number", "--no-column", "-f", "-", *bases, "--", *places)
            known.update(_git.lines(repo, *query, stdin=sorted(wanted - known), ok=(0, 1, 128)))
    return [secret for secret in secrets if not parts[secret] or parts[secret] - known]
