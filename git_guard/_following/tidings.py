"""What has been taken back of a session's work, and the person's comments on it, kept until its agent hears.

Each session that has news has a file. Its name ends in a word of the session's id, by which the bridge finds it.
"""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from .._base import fs, fspaths
from .._base.text import count, digest, some
from .calls import longest_words

_MOST_KEPT, MOST_FILES = 4, 20


class Tiding(NamedTuple):
    step: str  # the guard's own; empty where there is no timeline
    command: str
    root: str
    files: Sequence[str]  # the first of them
    number: int  # of all its files
    git: Sequence[str]  # what it did to git's state, as clauses
    is_redo: bool  # it brings back work of the session's that had been taken back
    agents: Sequence[str]  # those who have yet to hear: subagents, and "" for the session's own
    comment: str = ""  # completes "the user ...". With one, this is all that there is to tell.


def comment(id: str, root: str, text: str) -> Tiding:
    return Tiding(id, "", root, (), 0, (), False, [""], text)


def folder() -> str:
    return os.path.join(fspaths.state_dir(), "news")


def _path(session: str) -> str:
    return os.path.join(folder(), ".".join((digest(session[:200]), *longest_words(session[:200], 1))))


def _read(session: str) -> list[Tiding]:
    with suppress(TypeError):
        return [Tiding(*fields) for fields in fs.read_json(_path(session)).get("news", ())]
    return []


def _write(session: str, news: Sequence[Tiding]) -> None:
    changes = [each for each in news if not each.comment]
    if len(changes) > _MOST_KEPT:
        news = [_joined(*changes[:2]), *changes[2:], *(each for each in news if each.comment)]
    if news:
        fs.write_json(_path(session), {"news": news})
    else:
        fs.remove(_path(session))


def _joined(older: Tiding, newer: Tiding) -> Tiding:
    files = list(dict.fromkeys((*older.files, *newer.files)))
    unnamed = older.number - len(older.files) + newer.number - len(newer.files)
    return newer._replace(
        step="",
        files=files[:MOST_FILES],
        number=len(files) + unnamed,
        git=list(dict.fromkeys((*older.git, *newer.git))),
        is_redo=older.is_redo and newer.is_redo,
        agents=sorted({*older.agents, *newer.agents}),
    )


def leave(session: str, tiding: Tiding, takes_back: Collection[str]) -> None:
    """If it only `takes_back` steps of which the agent has not yet heard, there is nothing left to tell."""
    news = _read(session)
    if takes_back and {each.step for each in news}.issuperset(takes_back):
        _write(session, [each for each in news if each.step not in takes_back])
    else:
        _write(session, [*news, tiding])


def withdraw(session: str, steps: Collection[str]) -> None:
    """These have turned out to be the agent's own doing, or are comments that the person has taken back."""
    if steps and (news := _read(session)):
        _write(session, [each for each in news if each.step not in steps])


def is_waiting(session: str, id: str) -> bool:
    return any(each.step == id for each in _read(session))


def collect(session: str, agent: str, cwd: str) -> list[str]:
    """What this agent has yet to hear. It hears that once."""
    news = _read(session)
    due = [each for each in news if agent in each.agents]
    if not due:
        return []
    left = (each._replace(agents=[other for other in each.agents if other != agent]) for each in news if agent)
    _write(session, [each for each in left if each.agents])
    advice = "Read those files again before you rely on them, and do not redo what was taken back unless you are asked."
    told = [_told(each, cwd) for each in due]
    return told if all(each.comment for each in due) else [*told, advice]


def _told(tiding: Tiding, cwd: str) -> str:
    names = some(tiding.files, MOST_FILES)
    if tiding.number > len(tiding.files):
        names += f" and {count(tiding.number - len(tiding.files), 'more file')}"
    where = "" if fspaths.real(cwd) == tiding.root else f" in {fspaths.tilde(tiding.root)}"
    if tiding.comment:
        return f"the user{where}, reviewing your work, {tiding.comment}"
    did = "brought back work of yours that had been undone" if tiding.is_redo else "took back work of yours"
    effects = [f"changed {names}"] if names else []
    return f"the user {did}{where}, with `{tiding.command}`. That {', '.join([*effects, *tiding.git])}."
