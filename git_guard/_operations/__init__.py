"""Each thing that a user can do, written once. Every front end calls these.

An operation takes a request, returns records and prints nothing. It works under the request's own
environment and deadline, so any number of them can run in one process. Within one, the config is
read once, and one git process reads the objects of each store.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import Context, copy_context
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from .._base import deadline, environment
from .._base.errors import cause
from .._base.request import Request
from .._git import config
from .._store import catfile

if TYPE_CHECKING:
    _Rest = ParamSpec("_Rest")
    _Result = TypeVar("_Result")
    _Operation = Callable[Concatenate[Request, _Rest], _Result]


def operation(work: "_Operation[_Rest, _Result]") -> "_Operation[_Rest, _Result]":
    @wraps(work)
    def run(request: Request, /, *args: "_Rest.args", **options: "_Rest.kwargs") -> "_Result":
        context = _context_for(request)
        with closing(context.run(catfile.share)):
            return context.run(work, request, *args, **options)

    return run


def streaming(work: "_Operation[_Rest, Iterator[_Result]]") -> "_Operation[_Rest, Iterator[_Result]]":
    """An operation that yields records. Its caller runs between them, outside its context."""

    @wraps(work)
    def run(request: Request, /, *args: "_Rest.args", **options: "_Rest.kwargs") -> "Iterator[_Result]":
        context = _context_for(request)
        return _each(context, context.run(work, request, *args, **options))

    return run


def _each(context: Context, records: "Iterator[_Result]") -> "Iterator[_Result]":
    with closing(context.run(catfile.share)):
        while (record := context.run(next, records, None)) is not None:
            yield record


def _context_for(request: Request) -> Context:
    with environment.of(request.env), deadline.until(request.deadline):
        context = copy_context()
    context.run(config.remember)
    return context


@contextmanager
def warning(notes: list[str], what: str) -> Iterator[None]:
    """For work whose failure must only ever add a note."""
    try:
        yield
    except Exception as error:
        notes.append(f"{what}: {cause(error)}")
