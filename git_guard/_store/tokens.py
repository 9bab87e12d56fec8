"""The token in a linked worktree's git directory, by which it is told from a later worktree of the same name."""

import os
from contextlib import suppress

from .._base import fs

# In place of a token that was lost with the git directory. One that a transaction brings back has that one's id.
RELINKED = "relinked"
_NAME = "agent-guard-token"


def read(git_dir: str) -> str:
    with suppress(OSError), open(os.path.join(git_dir, _NAME), "rb") as file:
        return file.read(100).decode(errors="replace")
    return ""


def write(git_dir: str, token: str) -> None:
    with suppress(OSError):  # the repository may be read-only
        fs.write_whole(os.path.join(git_dir, _NAME), token.encode(), mode=0o666, sync=True)
