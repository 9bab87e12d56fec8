"""What the API raises."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .._base.errors import GuardError, cause
from .._secrets import mask
from .records import Verdict


class Error(Exception):
    """The guard could not do what it was asked. `hints` say what a person can do about it."""

    __module__ = "git_guard"
    hints: tuple[str, ...] = ()


class BadArgument(Error, ValueError):
    """An argument has the wrong type or form, or `cwd` is not a folder. Nothing was done."""

    __module__ = "git_guard"


class Refused(Error):
    """The command must not be run. The text gives the reason and a safe next step, and is fit for a model."""

    __module__ = "git_guard"

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        return f"[{self.verdict.code}] {self.verdict.explanation}"


@contextmanager
def as_public() -> Iterator[None]:
    """Raise the enclosed work's expected failures as Error."""
    if sys.getfilesystemencoding() != "utf-8":  # manifests read file names as UTF-8, whatever the locale
        raise Error("Python must read file names as UTF-8: set PYTHONUTF8=1")
    try:
        yield
    except (GuardError, OSError) as failure:
        error = Error(mask(cause(failure)))
        error.hints = tuple(map(mask, getattr(failure, "hints", ())))
        raise error from None  # a traceback would print the failure's own text
