"""The side of the page: the prompts of every session and worktree, each with its steps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .._base.request import Caller
from .._base.text import some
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

    @property
    def about(self) -> str:
        """For a run of steps."""
        first = self.steps[0]
        if first.by == "guard":
            return f"You ran {some(list(dict.fromkeys(step.caller.tool for step in self.steps)))}"
        paths = dict.fromkeys(path.rpartition("/")[2] for step in self.steps for path in step.delta.files)
        who = first.caller.host if first.by == "agent" else "You"
        return f"{who} changed {some(list(paths), 2) if paths else 'git'}"

    def is_listed(self, search: str, chosen: "Entry | None") -> bool:
        """What programs write to ignored files is found only by a search."""
        if not search:
            return self is chosen or not (self.steps and self.steps[0].id in self.board.chatter)
        texts = [self.id, *(deed.command for deed in self.deeds), self.prompt.prompt if self.prompt else ""]
        for step in self.steps:
            texts += (step.id, step.caller.command, step.caller.description, *step.delta.files)
        text = "\n".join(texts).casefold()
        return all(word in text for word in search.casefold().split())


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
    runs: dict[object, Entry] = {}  # since the last prompt
    for step in (each for each in board.line if each.by):
        if step.by != "outside" and step.caller.turn:
            if (key := turns.key_of(step.caller)) not in of_prompts:
                id, runs = turns.id_of(step.caller), {}
                yield of_prompts.setdefault(key, Entry(board, step.caller, pending=pending[id], flagged=flagged[id]))
            of_prompts[key].steps.append(step)
            continue
        if (author := (step.by, step.caller.session, step.id in board.chatter)) not in runs:
            yield runs.setdefault(author, Entry(board, None))
        runs[author].steps.append(step)
