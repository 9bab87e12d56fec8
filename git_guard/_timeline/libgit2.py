"""libgit2, which does the diffs and merges, kept apart from the user's settings."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from .._base import fs

__all__ = ["pygit2", "scratch_repository"]

# This file outranks every other source of attributes.
_NO_ATTRIBUTES = b"* !diff !merge !binary !text !eol !crlf !filter !ident\n"
_search_paths = threading.Lock()


@contextmanager
def _with_no_certificates() -> Iterator[None]:
    environ = os.environ  # noqa: TID251 # OpenSSL reads the process's own
    before = {name: environ.pop(name) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if name in environ}
    environ.update(SSL_CERT_FILE="", SSL_CERT_DIR=os.path.dirname(__file__))
    try:
        yield
    finally:
        del environ["SSL_CERT_FILE"], environ["SSL_CERT_DIR"]
        environ.update(before)


if TYPE_CHECKING:
    import pygit2
else:
    try:
        pygit2 = import_module("pygit2")
    except Exception:  # it insists on loading TLS certificates, which nothing here uses
        with _with_no_certificates():
            pygit2 = import_module("pygit2")


def scratch_repository(folder: str) -> "pygit2.Repository":
    """A bare one that has read no config but its own. The search paths are the process's, so they are put back."""
    level, paths = pygit2.enums.ConfigLevel, pygit2.settings.search_path
    with _search_paths:
        before = {each: paths[each] for each in (level.PROGRAMDATA, level.SYSTEM, level.XDG, level.GLOBAL)}
        try:
            for each in before:
                paths[each] = folder + "-none"
            repo = pygit2.init_repository(folder, bare=True)
            repo.config["core.ignorecase"] = False  # this also loads the config, once and for all
        finally:
            for each, path in before.items():
                paths[each] = path
    fs.write_whole(os.path.join(folder, "info", "attributes"), _NO_ATTRIBUTES)
    return repo
