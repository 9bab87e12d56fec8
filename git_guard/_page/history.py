"""The side of the page: the prompts of every session and worktree, each with its steps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .._base.request import Caller
from .._operations.deeds import Deed
from .._operations.watching import Board, Overview
from .._review.selecting import prompts_of
from .._store.snapshots import Snapshot
from .._timeline import turns


@dataclass
class Entry:
    """A prompt, or a run of steps that follow none."""

    board: Board
    prompt: Caller | None
    steps: list[Snapshot] = field(default_factory=list)  # oldest first
    deeds: Sequence[Deed] = ()
    pending: int = 0  # hunks
    flagged: int = 0

    @property
    def id(self) -> str:
        return turns.id_of(self.prompt) if self.prompt else self.steps[-1].id

    @property
    def time(self) -> int:
        return (self.prompt and self.prompt.asked) or (self.steps[0].time if self.steps else self.deeds[0].time)

    @property
    def is_undone(self) -> bool:
        return bool(self.steps) and all(step.id in self.board.undone for step in self.steps)

    @property
    def files(self) -> int:
        pairs = (item for step in self.steps for item in step.delta.files.items())
        return len({path for path, pair in pairs if any(side and side.oid for side in pair)})

    def has(self, text: str) -> bool:
        words = [self.id, *(deed.command for deed in self.deeds), self.prompt.prompt if self.prompt else ""]
        for step in self.steps:
            words += (step.id, step.caller.command, step.caller.description, *step.delta.files)
        return text.casefold() in "\n".join(words).casefold()


def entries(overview: Overview) -> list[Entry]:
    """Newest first."""
    found = [entry for board in overview.boards.values() for entry in _of_board(board)]
    known = {turns.key_of(entry.prompt) for entry in found if entry.prompt}
    by_root = {board.workspace.root: board for board in overview.boards.values()}
    for prompt, root in overview.asked:
        if turns.key_of(prompt) not in known:
            found.append(Entry(by_root[root], prompt))
    for entry in found:
        entry.deeds = overview.deeds.get(turns.key_of(entry.prompt), ()) if entry.prompt else ()
    return sorted(found, key=lambda entry: entry.time, reverse=True)


def _of_board(board: Board) -> Iterator[Entry]:
    pending, flagged = Counter[str](), Counter[str]()
    for hunk in (hunk for file in board.files for hunk in file.hunks):
        pending.update(ids := prompts_of(hunk.steps))
        flagged.update(ids if hunk.flags else ())
    of_prompts: dict[turns.Key, Entry] = {}
    run: Entry | None = None
    for step in (each for each in board.line if each.by):
        if step.by != "outside" and step.caller.turn:
            if (key := turns.key_of(step.caller)) not in of_prompts:
                id, run = turns.id_of(step.caller), None
                yield of_prompts.setdefault(key, Entry(board, step.caller, pending=pending[id], flagged=flagged[id]))
            of_prompts[key].steps.append(step)
            continue
        if run is None or _author(run.steps[-1]) != _author(step):
            yield (run := Entry(board, None))
        run.steps.append(step)


def _author(step: Snapshot) -> tuple[str, str]:
    """The person's edits and their undos belong together."""
    return (step.caller.host, step.caller.session) if step.by == "agent" else ("", "")
