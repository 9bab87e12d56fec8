"""What a rule may know of the command line that its invocation is part of."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache

from .. import _git
from .._base import fspaths
from .._base.request import Request
from .._git import Repo
from .._shell.invocations import Invocation, Word
from .._store.loss import Discard
from .._workspace import Workspace, gitstatus
from .model import Destroy, Effect, Write
from .protection import Installation

# Each line of output, and whether it is only a guess. None where nothing bounds the output.
Listing = dict[str, bool] | None

_IGNORE_FILES = (".gitignore", "exclude")


class Past:
    """What the earlier invocations would have done by now. None of it is on disk yet."""

    def __init__(self) -> None:
        self.written: dict[str, list[Write]] = {}
        self.written_below: dict[str, list[Write]] = {}
        self.unsettled = False  # an earlier invocation may have changed files or git state
        self.unforeseen = False  # ...in ways that we cannot list
        self.subcommands: list[str] = []  # those of git that are not read-only
        self.ignores_changed = False
        self.aliases: dict[str, str] = {}
        self.branches: dict[Repo, str] = {}  # switched to by an earlier invocation
        self.moved_by_scripts: list[Write] = []  # these only ever add saves
        self.moved_from_unknown: list[str] = []  # the places to which something is moved that only running would show

    def copy(self) -> "Past":
        other = Past()
        vars(other).update(vars(self))
        other.written = {path: [*writes] for path, writes in self.written.items()}
        other.written_below = {path: [*writes] for path, writes in self.written_below.items()}
        other.subcommands, other.aliases, other.branches = [*self.subcommands], {**self.aliases}, {**self.branches}
        return other

    def remember(self, effect: Effect) -> Effect:
        self.unsettled = True
        if isinstance(effect, Write):
            self.written.setdefault(effect.path, []).append(effect)
            for parent in fspaths.parents(effect.path):
                self.written_below.setdefault(parent, []).append(effect)
            self.ignores_changed |= (effect.moved_from or "").endswith(_IGNORE_FILES)
        elif isinstance(effect, Destroy):
            self.ignores_changed |= effect.path.endswith(_IGNORE_FILES)
        else:
            self.unforeseen = True
            if isinstance(effect, Discard):
                self.ignores_changed |= any(path.endswith(_IGNORE_FILES) for path in effect.files)
        return effect


class Repos:
    """The repositories that a line reaches. Git is asked about each only once."""

    def __init__(self, workspace: Workspace) -> None:
        self._repos: dict[str | None, Repo | None] = {workspace.root: workspace.repo} if workspace.repo else {}
        self._statuses: dict[Repo, gitstatus.Status] = {}

    def at(self, folder: str) -> Repo | None:
        top = _git.nearest(fspaths.real(folder))
        if top not in self._repos:
            self._repos[top] = _git.open_worktree(top) if top else None
        return self._repos[top]

    def status(self, repo: Repo) -> gitstatus.Status:
        """The worktree's changes, with the files that git overlooks counted among them."""
        if repo not in self._statuses:
            status = gitstatus.read(repo)
            for path, blob in gitstatus.overlooked(repo).items():
                change = status.changes.get(path, gitstatus.Uncommitted(blob, {0: blob}, False, True))
                status.changes[path] = change._replace(unstaged=True)
            self._statuses[repo] = status
        return self._statuses[repo]


class Line(ABC):
    """The abstract methods lead back to the rules, for a program that runs or reads another. See `Tracer`."""

    earlier: list[Invocation]  # those of the line and its nested scripts that come before the present one

    def __init__(self, request: Request, workspace: Workspace) -> None:
        self.workspace = workspace
        self.text = (request.command or "").replace("\0", "")  # as bash drops them
        self.installation = Installation(request, workspace)
        self.past = Past()
        self.repos = Repos(workspace)
        self.real_folder = cache(fspaths.real)
        self.named: set[str] = set()  # the paths that unknown programs were given. See `named`.
        self.emptied: list[str] = []  # the folders that build tools may delete in. See `cleaners`.
        self.inside: list[str] = []  # the code that is being read further, outermost first. See `further`.
        self.functions: dict[str, str] = {}  # those in files that the line sources, with each file's text
        self.started: dict[int, list[Invocation]] = {}  # by a wrapper's id: what it runs, short of reading further
        self.seconds_read, self.steps_read = 0.0, 0
        self.pushes = False  # it runs `git push`, and not as a dry run

    @abstractmethod
    def run(self, inv: Invocation) -> Iterator[Effect]:
        """The effects of one invocation. Wrappers call this for the one that they start."""

    @abstractmethod
    def program(self, inv: Invocation) -> Iterator[Effect]:
        """The effects of a program that is the same whichever shell starts it."""

    @abstractmethod
    def script(self, script: Word, caller: Invocation) -> Iterator[Effect]:
        """The effects of a nested script. See `_shell.parse`."""

    @abstractmethod
    def script_file(self, file: Word, caller: Invocation) -> Iterator[Effect]:
        """What to save for a shell script in a file. See `further`."""

    @abstractmethod
    def listing(self, source: Invocation, *, windows: bool = False) -> Listing:
        """The paths that `source` could print. With `windows`, it may be a cmdlet or one of cmd's commands."""

    @abstractmethod
    def text_of(self, file: Word, inv: Invocation) -> str | None:
        """What `inv` would read from a file, if that is known. See `texts`."""

    @abstractmethod
    def may_destroy(self, text: str) -> bool:
        """Could text that does not parse be destructive? Shells run the lines before a syntax error."""
