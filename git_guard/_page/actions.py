"""What the page can do. Each action calls the operation that its command does, and notes how to take it back."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._base import fspaths
from .._base.errors import GuardError
from .._base.text import count, one_line, some
from .._git import short
from .._operations import deciding, putback, reports, watching
from .._operations.putback import Choices, InTheWay, PutBack
from .._operations.watching import Board
from .._reach.choosing import Selection
from .._review.selecting import Named, Selected
from .._store.snapshots import is_id
from .._timeline import steps
from .state import Note, State
from .views import key_of

_MOST_LISTED = 200
_WAY_ON = "`git guard undo --merge {}` does it with conflict markers"
_VERBS = {"create": "bring back", "replace": "change", "remove": "remove", "chmod": "change the mode of"}


class Outcome(NamedTuple):
    message: str
    warnings: Sequence[str] = ()
    preview: Sequence[str] = ()
    action: str = ""  # by which it can be taken back
    plan: str = ""  # stands for the preview, when that is confirmed


class Given:
    """A request's fields, none of which is trusted to be there or of the right type."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def text(self, name: str) -> str:
        if not isinstance(value := self._fields.get(name, ""), str):
            raise GuardError(f"the request's '{name}' is not text")
        return value

    def texts(self, name: str) -> list[str]:
        value = self._fields.get(name)
        if not (value and isinstance(value, list) and all(isinstance(each, str) for each in value)):
            raise GuardError(f"the request has no list of '{name}'")
        return value

    def id(self) -> str:
        if not is_id(id := self.text("id")):
            raise GuardError(f"'{one_line(id, 40)}' is no step or prompt")
        return id


def perform(state: State, board: Board, given: Given) -> Outcome:
    if (name := given.text("action")) not in _ACTIONS:
        raise GuardError(f"there is no action '{one_line(name, 40)}'")
    return _ACTIONS[name](state, board, given)


def _named(given: Given) -> Named:
    return Named(given.texts("ids"), given.text("prompt"))


def _amount(selected: Selected) -> str:
    files = selected.files
    return f"{count(len(selected.hunks), 'hunk')} in {files[0].path if len(files) == 1 else count(len(files), 'file')}"


def _shared(selected: Selected) -> list[str]:
    if not selected.shared:
        return []
    return [f"Left for review, as other prompts changed the same lines: {count(selected.shared, 'hunk')}."]


def _keep(state: State, board: Board, given: Given) -> Outcome:
    request, memory = state.request_in(board, "review --keep"), state.memories.get(board.workspace.worktree)
    done = deciding.keep(request, _named(given), memory=memory)
    action = state.did(f"keeping {_amount(done.selected)}", partial(deciding.unkeep, request, done.id))
    return Outcome(f"Kept {_amount(done.selected)}.", _shared(done.selected), action=action)


def _dismiss(state: State, board: Board, _: Given) -> Outcome:
    """For checkouts, once no hunk is left."""
    request = state.request_in(board, "review --keep-all")
    done = deciding.keep(request, Named(), memory=state.memories.get(board.workspace.worktree))
    return Outcome(
        "Dismissed.", action=state.did("dismissing the checkouts", partial(deciding.unkeep, request, done.id))
    )


def _reject(state: State, board: Board, given: Given) -> Outcome:
    named, memory = _named(given), state.memories.get(board.workspace.worktree)
    request = state.request_in(board, f"review --reject {some(named.ids).replace(',', '')}")
    selected, done, comment = deciding.reject(request, named, given.text("text"), memory=memory)
    what = _amount(selected)
    if comment:
        state.notes.append(Note(comment, board.workspace.worktree, "", "", f"rejecting {what}"))
    return _done(state, board, done, f"rejecting {what}", f"Rejected {what}.", _shared(selected))


def _done(state: State, board: Board, done: PutBack, label: str, message: str, more: Sequence[str] = ()) -> Outcome:
    def take_back() -> PutBack:
        assert done.step
        try:
            back = putback.undo_steps(
                state.request_in(board, f"undo {done.step}"), Selection((done.step,)), (), Choices()
            )
        except InTheWay as conflict:
            raise GuardError(str(conflict), _WAY_ON.format(done.step)) from None
        state.notes = [note for note in state.notes if note.comment.id != done.step]
        return back

    if all(plan.is_empty for plan in done.plans):
        message = "Nothing was changed."
    elif done.not_restored:
        message = "That was done only in part."
    warnings = [*done.not_restored, *done.warnings, *more]
    return Outcome(message, warnings, action=state.did(label, take_back) if done.step else "")


def _put_back(verb: str, state: State, board: Board, given: Given) -> Outcome:
    """The first request gets a preview, and the second does it if that still holds."""
    id = given.id()
    request = state.request_in(board, f"{verb} {id}")

    def run(how: Choices) -> PutBack:
        if verb == "rewind":
            return putback.rewind(request, id, how)
        return putback.undo_steps(request, Selection((id,)), (), how)

    try:
        planned = run(Choices(dry_run=True))
    except InTheWay as conflict:
        raise GuardError(str(conflict), "its hunks can be rejected one by one", _WAY_ON.format(id)) from None
    preview = _preview(planned, board)
    if given.text("plan") != (plan := key_of(preview)):
        start = "Things have changed since the preview. Now it" if given.text("plan") else "This"
        taken = [step for each in planned.plans for step in each.steps if step.by == "agent"]
        message = f"{start} takes back {count(len(taken), 'step')} of agents:" if taken else f"{start} would:"
        return Outcome(message, [*planned.not_restored, *planned.warnings], preview or ["change no file"], plan=plan)
    message = f"Undid {id}." if verb == "undo" else f"Rewound to before {id}."
    return _done(state, board, run(Choices()), f"the {verb} of {id}", message)


def _preview(planned: PutBack, board: Board) -> list[str]:
    """The files in which the person's own work goes come first."""
    report, root = reports.put_back(planned), board.workspace.root
    own = {path for plan in planned.plans for step in plan.steps if step.by == "outside" for path in step.delta.files}
    names = {fspaths.tilde(fspaths.relative(each["path"], root)): each["action"] for each in report["files"]}
    found = [f"{_VERBS[names[name]]} {name}, which you or your programs changed" for name in names if name in own]
    found += (f"{_VERBS[names[name]]} {name}" for name in names if name not in own)
    if len(found) > _MOST_LISTED:
        found[_MOST_LISTED:] = [f"and {count(len(found) - _MOST_LISTED, 'more path')}"]
    for name, new in report["refs"].items():
        found.append(
            f"set {short(name)} to {short(new) if '/' in new else new[:12]}" if new else f"delete {short(name)}"
        )
    found += (f"change {key} in the config" for key in report["config"])
    if report["index"]:
        found.append(f"change what is staged for {count(len(report['index']), 'path')}")
    if any(any(change.stashes) for plan in planned.plans for change in plan.git):
        found.append("change the list of stashes")
    return found


def _comment(state: State, board: Board, given: Given) -> Outcome:
    ids, path = set(given.texts("steps")), given.text("path")
    place = one_line(f"{path}, {given.text('line')}" if given.text("line") else path, 300)
    quote = "" if watching.screen_of(board).is_credential_file(path) else given.text("quote").strip()
    its = [step for step in board.line if step.id in ids]
    request = state.request_in(board, "review")
    comment = deciding.comment(request, its, place, quote, given.text("text"))
    note = Note(comment, board.workspace.worktree, given.text("hunk"), given.text("at"), place)
    state.notes.append(note)

    def take_back() -> None:
        deciding.withdraw(request, comment)
        state.notes.remove(note)

    who = some([f"{each.host} {steps.shown(each.session)}" for each in comment.callers])
    action = state.did(f"the comment on {place}", take_back)
    return Outcome(f"{who} will hear this at its next prompt or call.", action=action)


def _take_back(state: State, _: Board, given: Given) -> Outcome:
    """One that cannot be taken back is forgotten, so that those before it can be."""
    if not (action := next((each for each in state.actions if each.id == given.text("id")), None)):
        raise GuardError("there is nothing to take back, or another tab has done that")
    state.actions.remove(action)
    try:
        done = action.take_back()
    except GuardError as error:
        following = [f"what can be taken back next is {state.actions[-1].label}"] if state.actions else []
        raise GuardError(f"{action.label} stays: {error}", *error.hints, *following) from None
    warnings = [*done.not_restored, *done.warnings] if isinstance(done, PutBack) else ()
    return Outcome(f"Took back {action.label}.", warnings)


_ACTIONS: dict[str, Callable[[State, Board, Given], Outcome]] = {
    "keep": _keep,
    "reject": _reject,
    "dismiss": _dismiss,
    "comment": _comment,
    "undo": partial(_put_back, "undo"),
    "rewind": partial(_put_back, "rewind"),
    "back": _take_back,
}
