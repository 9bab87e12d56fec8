"""The API's functions. Like the commands, they check their arguments, call an operation and shape its result."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from .._base.request import Request
from .._base.request import Verdict as Judged
from .._operations import browsing, calling, guarding, putback, reports
from .._reach.choosing import Selection
from .._secrets import mask
from .._store.snapshots import is_id
from .._timeline import moments
from . import arguments, records
from .arguments import Command, Path, bad, flag, text, words
from .errors import BadArgument, Refused, as_public
from .records import Call, Restored, Step, Verdict


def check(command: Command, *, cwd: Path | None = None, session: str = "", dialect: str = "bash") -> Verdict:
    """Say what a command would destroy, and whether it may run. Nothing is saved or run."""
    request = arguments.call(command, cwd, session, dialect)
    with as_public():
        return _verdict(guarding.check(request).verdict)


def _verdict(of: Judged) -> Verdict:
    return records.verdict(Verdict, reports.verdict(of))


def guarded(
    command: Command,
    *,
    cwd: Path | None = None,
    session: str = "",
    dialect: str = "bash",
    approve: Callable[[Verdict], bool] | None = None,
) -> AbstractContextManager[Call]:
    """Guard the block in which you run a command. What the block changes becomes a step, even if it raises.

    Entering it saves what the command would destroy, or raises Refused. An ASK is refused unless `approve` agrees.
    """
    if not (approve is None or callable(approve)):
        raise bad("approve", "a function", approve)
    return _guarded(arguments.call(command, cwd, session, dialect), approve)


@contextmanager
def _guarded(request: Request, approve: Callable[[Verdict], bool] | None) -> Iterator[Call]:
    halves = calling.guarded(request, (lambda asked: approve(_verdict(asked))) if approve else None)
    with ExitStack() as stack:
        with as_public():  # which must not reach what the caller's block raises
            try:
                made = stack.enter_context(halves)
            except calling.Refusal as refusal:
                raise Refused(_verdict(refusal.verdict)) from None
        call = records.verdict(Call, reports.verdict(made.verdict))
        try:
            yield call
        finally:
            stack.close()
            call.step, call.steps, call.txid = next(iter(made.steps), None), made.steps, made.txid
            call.notes += map(mask, made.notes)


def timeline(
    *,
    cwd: Path | None = None,
    paths: Sequence[Path] = (),
    session: str | None = None,
    since: str | None = None,
    limit: int | None = None,
    reveal: bool = False,
) -> list[Step]:
    """List the workspace's steps, newest first. `since` is an age such as "10m", or an ISO 8601 time.

    A credential in a path, a ref's name or a commit's subject is masked, unless `reveal` is true.
    """
    reveal = flag("reveal", reveal)
    if since is not None and moments.parse_when(text("since", since)) is None:
        raise bad("since", moments.TIMES, since)
    if limit is not None and (type(limit) is not int or limit < 0):
        raise bad("limit", "a whole number, 0 or more", limit)
    query = browsing.Query(words("paths", paths), None if session is None else text("session", session), since, limit)
    request, query = arguments.request(cwd), query._replace(is_whole_id=True)
    with as_public():
        found = browsing.timeline(request, query)
        return records.steps([reports.step(each) for each in found if each.snapshot.by], reveal)


def undo(
    id: str | None = None,
    *,
    cwd: Path | None = None,
    session: str | None = None,
    paths: Sequence[Path] = (),
    force: bool = False,
    dry_run: bool = False,
) -> Restored:
    """Take back a step, a prompt, a transaction, or all the steps of a session. Later work stays."""
    if (id is None) == (session is None):
        raise BadArgument("undo needs either an id or a session; a call that saved or changed nothing has None for one")
    wanted, force, dry_run = words("paths", paths), flag("force", force), flag("dry_run", dry_run)
    chosen = (
        Selection(session=text("session", session), is_whole_id=True) if id is None else Selection((text("id", id),))
    )
    named = ["--session", chosen.session] if chosen.session else chosen.ids
    options = ["--force"] if force else []
    request = arguments.request(cwd, shlex.join(["git", "guard", "undo", *options, *named, *wanted]))
    with as_public():
        if id is None or is_id(id):
            return _restored(putback.undo_steps(request, chosen, wanted, putback.Choices(force, dry_run)))
        if wanted:
            raise bad("id", "a step if paths are given", id)
        return _restored(putback.undo_saved(request, id, putback.Choices(force, dry_run)))


def _restored(done: putback.PutBack) -> Restored:
    done.raise_for_faults()
    return records.restored(reports.put_back(done))


def rewind(target: str, *, cwd: Path | None = None, dry_run: bool = False) -> Restored:
    """Make the workspace what it was just before a step or a prompt, at a saved name, or at a time."""
    request = arguments.request(cwd, shlex.join(["git", "guard", "rewind", text("target", target)]))
    how = putback.Choices(dry_run=flag("dry_run", dry_run))
    with as_public():
        return _restored(putback.rewind(request, target, how))
