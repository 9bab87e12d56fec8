"""The guard's own commands, when an agent runs them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from .._shell import globs
from .._shell.invocations import UNKNOWN, Invocation, Word
from .._store.snapshots import is_id
from .._workspace.settings import Settings, parse_age, parse_size
from . import targets
from .files import as_glob
from .line import Line
from .model import Delete, Effect, GuardUse, Opaque, PickedBy, TakeBack, tampering
from .options import Options, parse

_OPTIONS = """
    help|h dry-run|n force|f last turn after enforce keep keep-all reject list json
    retention= max-store= max-count= session= since= S= grep= path= to= dialect= output|o=
    message|m= port=
"""
_READERS = ("", "timeline", "diff", "log", "show", "status", "verify", "scan", "check", "completion", "blame")
_LEAVE_FILES = ("save", "pin", "gc", "mode", "doctor", "import")
_LOOSENERS = {"drop": "drops saved work", "unpin": "unpins saved work", "uninstall": "uninstalls the guard"}


def guard(inv: Invocation, line: Line, as_git_commit: Callable[[], Opaque]) -> Iterator[Effect]:
    if (words := parse(inv.args, permute=False).operands) and words[0].text == "run":
        yield from line.run(inv.running(parse(words[1:], "session=", permute=False).operands))
        yield from (GuardUse(), Opaque("nothing"))
        return
    options = parse(inv.args, _OPTIONS)
    verb, *operands = [word.text for word in options.operands] or [""]
    reads = verb in _READERS or options.has("dry-run") or (verb == "server" and operands in ([], ["status"]))
    reads = reads or (
        verb == "review" and options.has("list", "json") and not options.has("keep", "keep-all", "reject")
    )
    if options.has("help") or (reads and not options.has("enforce")):
        return
    reconfigured = any(name.startswith(("GIT_CONFIG", "XDG_", "HOME")) for name in inv.env)
    if verb in _LOOSENERS:
        yield tampering(_LOOSENERS[verb])
    elif verb == "mode" and operands not in ([], ["restricted"]):
        yield tampering("lifts restricted mode")
    elif verb == "gc" and (reconfigured or _tightens(options, line.workspace.settings)):
        yield tampering("collects saved work under other limits than the configured ones")
    elif verb == "save" and options.has("force"):
        yield tampering("moves a name that `save` gave to an earlier state")
    elif verb == "rm":
        if reconfigured:
            yield tampering("deletes under other settings than the configured ones")
        yield from removal(inv.running([inv.argv[0], *options.operands[1:]]), line)
    elif not options.operands[0].known:
        yield tampering("runs a guard command that is only known at run time")
    elif verb == "review":
        yield from _review(options, inv, reconfigured)
    elif verb == "commit":
        yield GuardUse(None if inv.doubtful else _take_back(verb, options, inv, reconfigured))
        yield as_git_commit()
    elif verb in ("undo", "redo", "restore", "rewind"):
        yield GuardUse(None if inv.doubtful else _take_back(verb, options, inv, reconfigured))
    else:
        yield GuardUse() if verb == "check" else Opaque("nothing" if verb in _LEAVE_FILES else "anything")


def _review(options: Options, inv: Invocation, reconfigured: bool) -> Iterator[Effect]:
    """Whoever has the page's token can keep hunks."""
    if options.has("keep", "keep-all"):
        yield tampering("keeps hunks, which is the user's part of a review")
    elif options.has("reject"):
        yield GuardUse(None if inv.doubtful else _take_back("reject", options, inv, reconfigured))
    elif not all(word.known for word in inv.args):
        yield tampering("runs `git guard review` with options that are only known at run time")
    elif reconfigured or "BROWSER" in inv.env:
        yield tampering("opens the review under other settings than the user's")
    else:
        yield Opaque("nothing")


def _take_back(verb: str, options: Options, inv: Invocation, reconfigured: bool) -> TakeBack | None:
    """None if the command names a transaction, or only copies files to a folder."""
    dashes = max(options.before_dashes or len(options.operands), 1)
    words, paths = (_expanded(part, inv) for part in (options.operands[1:dashes], options.operands[dashes:]))
    selects = verb in ("redo", "reject", "commit") or (verb == "undo" and options.has("last", "turn", "session"))
    target = "" if selects else next(iter((*words, *paths)), "")
    is_unknown = any(not word.known for word in inv.args)
    # A saved name may look like the start of a transaction's id, and only the timeline can tell.
    looks_like_txid = re.fullmatch("[0-9a-f-]*", target.removeprefix("refs/").removeprefix("agent-guard/"))
    can_be_checked = not (is_unknown or reconfigured or UNKNOWN in inv.cwd)
    may_be_name = verb == "restore" and bool(target) and (not looks_like_txid or (len(target) < 15 and can_be_checked))
    names_a_transaction = bool(target) and not (may_be_name or is_id(target) or UNKNOWN in target)
    session, to = (word.text if (word := options.value(name)) else None for name in ("session", "to"))
    if verb != "rewind" and (names_a_transaction or (to is not None and (is_unknown or not options.has("force")))):
        return None
    doubts = {
        "with a step, target or path that is only known at run time": is_unknown or (verb == "rewind" and not target),
        "in a folder that is only known at run time": UNKNOWN in inv.cwd,
        "under other settings than the configured ones": reconfigured,
    }
    doubt = next((reason for reason, applies in doubts.items() if applies), "")
    last, turn, force = map(options.has, ("last", "turn", "force"))
    return TakeBack(verb, inv.cwd, words, paths, last, turn, session, force, to, options.has("after"), doubt)


def _expanded(words: Sequence[Word], inv: Invocation) -> tuple[str, ...]:
    return tuple(text for word in words for text in (word.pattern and _matches(word.pattern, inv)) or [word.text])


def _matches(pattern: str, inv: Invocation) -> list[str]:
    return [] if UNKNOWN in pattern + inv.cwd else globs.expand(pattern, inv.cwd)


def removal(inv: Invocation, line: Line) -> Iterator[Effect]:
    """What `git guard rm` deletes. It is the safe spelling, so the shape rules do not apply."""
    for word in inv.args:
        literal = targets.expand(word, inv, line) if word.known else None
        exists = literal and os.path.lexists(literal[0].path)
        for effect in targets.delete([word if exists else as_glob(word)], inv, line, recursive=True):
            if isinstance(effect, Delete):
                picked_by: PickedBy = "name" if effect.picked_by == "name" else "other"
                effect = Delete(effect.path, effect.recursive, effect.guess, picked_by, by_guard=True)
            yield effect


def _tightens(options: Options, settings: Settings) -> bool:
    try:
        younger = any(parse_age(age) < settings.retention for age in options.texts("retention"))
        smaller = any(parse_size(size) < settings.max_store for size in options.texts("max-store"))
        return younger or smaller or options.has("max-count")
    except ValueError:
        return True
