"""A note in a repository that a restore made and could not finish, by which the next one knows it from any other."""

import os
from contextlib import suppress

from .._base import fs
from .._git import git_dir_of

_NAME = "git-guard-unfinished"


def at(root: str) -> str:
    """The id of what was being restored, if anything was."""
    return in_git_dir(git_dir_of(root))


def in_git_dir(git_dir: str) -> str:
    with suppress(OSError), open(os.path.join(git_dir, _NAME), "rb") as file:
        return file.read(100).decode(errors="replace")
    return ""


def note(root: str, txid: str) -> None:
    note_in_git_dir(git_dir_of(root), txid)


def note_in_git_dir(git_dir: str, txid: str) -> None:
    with suppress(OSError):
        fs.write_whole(os.path.join(git_dir, _NAME), txid.encode(), mode=0o666)


def clear(root: str, txid: str) -> None:
    if at(root) == txid:
        fs.remove(os.path.join(git_dir_of(root), _NAME))
