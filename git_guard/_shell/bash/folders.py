"""Following `cd`, `pushd` and `popd`, and judging whether they can fail."""

import os

from ..._base import fspaths
from .. import globs
from ..invocations import UNKNOWN, Invocation, Word
from .state import Endings, State


class Folders:
    """The file system as it is now, corrected by what earlier invocations make and remove."""

    def __init__(self) -> None:
        self.made: set[str] = set()
        self.threatened: set[str] = set()

    def notice(self, inv: Invocation) -> None:
        program = inv.program
        if program == "git" and any(word.text == "clean" for word in inv.args):
            self.threatened.add(inv.cwd)
        elif program in ("mkdir", "rm", "rmdir", "mv"):
            for word in inv.args:
                path = fspaths.absolute(word.text, inv.cwd)
                if program == "mkdir":
                    self.made.update((path, *fspaths.parents(path)))
                else:
                    self.made.discard(path)
                    self.threatened.add(os.path.dirname(path) if word.pattern else path)

    def change(self, inv: Invocation, state: State) -> Endings:
        operands = [word for word in inv.args if word.text == "-" or not word.text.startswith("-")]
        pushed = state.pushed
        if inv.program == "popd" or (inv.program == "pushd" and not operands):
            if not pushed:
                return Endings([], [state])
            target, pushed = UNKNOWN if operands else pushed[-1], pushed[:-1]
        elif operands and operands[0].text != "-":
            target = _one_match(operands[0], inv.cwd)
        else:
            value = state.variables.get("OLDPWD" if operands else "HOME")
            target = value[0].text if value else UNKNOWN
        if inv.program == "pushd":
            pushed = (*pushed, state.cwd)

        folder = target if target.startswith(UNKNOWN) else os.path.join(state.cwd, target)
        if UNKNOWN not in folder:
            physical = any(word.text == "-P" for word in inv.args)
            folder = fspaths.real(folder) if physical else os.path.normpath(folder)
        there = state.setting("OLDPWD", (Word(state.cwd),))._replace(cwd=folder, pushed=pushed)
        return Endings([there], self._failures(folder, state))

    def _failures(self, folder: str, state: State) -> list[State]:
        if UNKNOWN in folder:
            return [state._replace(doubtful=True)]
        real = fspaths.real(folder)
        if real in self.made or folder in self.made:
            return []
        if not (os.path.isdir(real) and os.access(real, os.X_OK)):
            return [state]
        return [state._replace(doubtful=True)] if self.threatened.intersection((real, *fspaths.parents(real))) else []


def _one_match(word: Word, cwd: str) -> str:
    if word.pattern is None or not word.known or UNKNOWN in cwd:
        return word.text
    return next(iter(globs.expand(word.pattern, cwd)), word.text)
