"""A note in a repository that a restore made and could not finish, by which the next one knows it from any other."""

import os
from contextlib import suppress

from .._base import fs

_NAME = "git-guard-unfinished"


def _git_dir(root: str) -> str:
    link = os.path.join(root, ".git")
    with suppress(OSError), open(link, "rb") as file:
        return os.path.join(root, os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip())
    return link


def at(root: str) -> str:
    """The id of what was being restored, if anything was."""
    return in_git_dir(_git_dir(root))


def in_git_dir(git_dir: str) -> str:
    with suppress(OSError), open(os.path.join(git_dir, _NAME), "rb") as file:
        return file.read(100).decode(errors="replace")
    return ""


def note(root: str, txid: str) -> None:
    note_in_git_dir(_git_dir(root), txid)


def note_in_git_dir(git_dir: str, txid: str) -> None:
    with suppress(OSError):
        fs.write_whole(os.path.join(git_dir, _NAME), txid.encode(), mode=0o666)


def clear(root: str, txid: str) -> None:
    if at(root) == txid:
        fs.remove(os.path.join(_git_dir(root), _NAME))
