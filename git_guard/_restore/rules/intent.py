"""What the rules need to know besides the plan."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..._base import fspaths
from ..._base.text import shell_word
from ..._timeline.timeline import Timeline
from ..._workspace import Workspace
from ..disk import Wanted


class Earlier(NamedTuple):
    """How some paths were at the moment that a plan goes back to, with all that was below them."""

    versions: list[Wanted]
    explained: Collection[str] = ()  # paths that differ now through what is being taken back, though not in the plan


class Asked(NamedTuple):
    """What a person asked for, besides which steps or which transaction."""

    cwd: str
    force: bool = False
    paths: Sequence[str] = ()  # absolute, and perhaps with wildcards; none for everything
    to: str | None = None  # the folder that gets the files, in place of the workspace
    workspace: str = ""  # where its commands have to be run, if `cwd` is not in there
    again: str = ""  # the command that asks for the same
    merge: bool = False  # conflict markers are written where later work is in the way

    def among(self, known: Collection[str]) -> "Asked":
        return self._replace(paths=fspaths.literal_first(self.paths, known))

    def selects(self, path: str) -> bool:
        return not self.paths or any(fspaths.selects(each, path) for each in self.paths)

    def command(self, *words: str, path: str) -> str:
        """A command about one path, as it can be pasted where this one was given."""
        folder = self.workspace or self.cwd
        name = fspaths.relative(path, folder)
        git = ["git", "-C", self.workspace] if self.workspace else ["git"]
        to = ["--to", self.to] if self.to else []
        return " ".join(map(shell_word, (*git, "guard", *words, "./" + name if name.startswith("-") else name, *to)))


class Intent(NamedTuple):
    workspace: Workspace
    timeline: Timeline | None
    asked: Asked
    earlier: Callable[[list[str]], Earlier | None]  # None unless all of it is held
    command_for: Callable[[str], str]  # that which puts one path back later
    look_as_before: Collection[str] = ()  # files that were changed, and need no write since they are as they were
