"""The states that a shell could be in. Branches multiply them, up to a limit."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..invocations import UNKNOWN, Word
from .expand import SOMETHING

MAX_STATES = 8
# Programs see these even when the line does not export them, because the environment already does.
_ALWAYS_EXPORTED = ("PATH", "HOME", "TMPDIR")


class State(NamedTuple):
    cwd: str  # as `cd` spelled it, with symlinks unresolved
    variables: Mapping[str, tuple[Word, ...]]  # a scalar has one word; "@" holds the arguments
    exported: frozenset[str] = frozenset()
    options: frozenset[str] = frozenset()
    pushed: tuple[str, ...] = ()
    doubtful: bool = False

    def setting(self, name: str, values: tuple[Word, ...]) -> "State":
        exported = self.exported | {name} if name in _ALWAYS_EXPORTED else self.exported
        return self._replace(variables={**self.variables, name: values}, exported=exported)


class Endings:
    """The states after a command, by whether it succeeded."""

    def __init__(self, succeeded: list[State], failed: list[State]) -> None:
        self.succeeded, self.failed = succeeded, failed

    @property
    def states(self) -> list[State]:
        return union(self.succeeded, self.failed)


def either_way(states: list[State]) -> Endings:
    return Endings(states, states)


def union(*groups: Iterable[State]) -> list[State]:
    """The distinct states. Too many become one per folder, in which whatever differs is unknown."""
    states: list[State] = []
    for group in groups:
        for state in group:
            if state not in states:
                states.append(state)
            if len(states) > MAX_STATES:
                folders = dict.fromkeys(state.cwd for state in states)
                states = [blend([state for state in states if state.cwd == cwd]) for cwd in folders]
            if len(states) > MAX_STATES:
                states = [blend(states)]
    return states


def blend(states: list[State]) -> State:
    """One state that stands for all of these."""
    first, *others = states
    variables = dict(first.variables)
    for other in others:
        for name in variables.keys() | other.variables.keys():
            if variables.get(name) != other.variables.get(name):
                variables[name] = SOMETHING
    cwd = first.cwd if all(other.cwd == first.cwd for other in others) else UNKNOWN
    return first._replace(cwd=cwd, variables=variables, doubtful=all(state.doubtful for state in states))
