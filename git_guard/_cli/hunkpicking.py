"""Asking about one hunk after another, as `git add -p` does."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TextIO

from .._base import fspaths
from .._base.text import count
from .._operations.putback.by_hunk import Question
from . import context, output, steptext

_HELP = {
    "y": "undo this hunk",
    "n": "do not undo this hunk",
    "q": "quit; undo the hunks chosen so far, and no others",
    "a": "undo this hunk and all later ones in the file",
    "d": "do not undo this hunk or any later one in the file",
    "s": "split this hunk into smaller ones",
    "?": "print help",
}
_SPELLED_OUT = {"yes": "y", "no": "n", "quit": "q"}
_WHAT = {
    "lines": "this hunk",
    "mode": "this change of mode",
    "added": "this addition",
    "deleted": "this deletion",
    "renamed": "this rename",
    "modified": "this change",
}


def pick(questions: Sequence[Question], merge: bool, stream: TextIO) -> list[Question]:
    """Those that the person wants taken back. The answers come from stdin, whatever that is."""
    asker = _Asker(stream, merge)
    for _, of_file in groupby(questions, key=lambda each: (each.workspace.root, each.hunk.path)):
        if not asker.ask_about_file(deque(of_file)):
            break
    return asker.picked


class _Asker:
    def __init__(self, stream: TextIO, merge: bool) -> None:
        self.stream, self.merge = stream, merge
        self.paint = output.painter(None if stream is sys.stdout else "never")
        self.picked: list[Question] = []

    def say(self, *lines: str) -> None:
        for line in output.masked(lines):
            print(line, file=self.stream)

    def ask_about_file(self, waiting: deque[Question]) -> bool:
        """Says whether to go on to the next file."""
        number = 1
        while waiting:
            question = waiting.popleft()
            self.show(question)
            answer = self.answer(question, f"({number}/{number + len(waiting)})")
            if answer == "s":
                parts = question.split()
                self.say(f"Split into {count(len(parts), 'hunk')}.")
                waiting.extendleft(reversed(parts))
                continue
            if answer in ("y", "a"):
                self.picked.append(question)
            if answer == "a":
                self.picked += waiting
            if answer in ("a", "d", "q"):
                return answer != "q"
            number += 1
        return True

    def show(self, question: Question) -> None:
        self.say(self.paint(", ".join(_described(question)), "bold"))
        if patch := question.patch():
            self.say(*steptext.patch_lines([patch], self.paint))
        if any(question.hunk.conflicts):
            outcome = "writes conflict markers if it is text" if self.merge else "leaves it, unless --merge is given"
            self.say(self.paint(f"Later work conflicts with this, so y {outcome}.", "yellow"))

    def answer(self, question: Question, place: str) -> str:
        keys = [key for key in _HELP if key != "s" or len(question.hunk.blocks) > 1]
        prompt = f"{place} Undo {_WHAT[question.hunk.kind]} [{','.join(keys)}]?"
        while True:
            print(self.paint(prompt, "blue"), end=" ", file=self.stream, flush=True)
            line = sys.stdin.buffer.readline() if sys.stdin else b""
            if not (line and sys.stdin.isatty()):
                self.say("")  # no terminal has echoed the end of the line
            if not line:
                return "q"
            word = line.decode(errors="replace").strip().lower()
            word = _SPELLED_OUT.get(word, word)
            if word in keys and word != "?":
                return word
            if word == "s":
                self.say("This hunk cannot be split.")
            elif word:
                self.say(*(f"{key} - {_HELP[key]}" for key in keys))


def _described(question: Question) -> Iterator[str]:
    """The file's name, and then what its patch does not say."""
    hunk, root = question.hunk, question.screen.root
    old, new = hunk.changes[hunk.source or hunk.path][0], hunk.changes[hunk.path][1]
    is_folder = all(side is None or side.is_folder for side in (old, new))
    yield context.shown(fspaths.absolute(hunk.path, root)) + ("/" if is_folder else "")
    if hunk.source:
        yield f"renamed from {context.shown(fspaths.absolute(hunk.source, root))}"
    elif hunk.kind in ("added", "deleted"):
        yield hunk.kind
    if hunk.kind == "lines":
        return
    if any(side and side.is_link for side in (old, new)):
        yield "a symlink"
    elif old and new and old.permissions != new.permissions and old.is_folder == new.is_folder:
        yield f"mode {old.permissions:o} to {new.permissions:o}"
    if hunk.kind != "mode" and not is_folder:
        if question.of_file is None:
            yield "too large to show"
        elif b"\nGIT binary patch\n" in question.of_file.data:
            yield "binary"
