"""One command in one state: expanding its words, assignments and redirections into an invocation."""

from abc import ABC, abstractmethod

from ..._base import fspaths
from ..invocations import UNKNOWN, Invocation, Redirect, Word, hides_a_command, inherited, output_of, sources_of
from . import gitbash
from .expand import UNSET, expand, expand_text
from .scan import DECLARERS, Assignment, Command, Redirection, literal
from .state import State
from .words import Param, Subst, Text


class Script(ABC):
    """What the commands of one script share."""

    def __init__(self, caller: Invocation) -> None:
        self.caller = caller
        self.source: Invocation | None = None
        self.assigned: set[str] = set()  # variables that some branch has set
        self.inherited: set[str] = set()  # variables read before that
        self.stdin = caller.stdin
        self.captured = False
        self.left: set[str] = set()  # `exit` and `return`, once they may have been taken. See `certainty`.

    @abstractmethod
    def output(self, script: str, state: State) -> Word:
        """Walk a substitution, and return what it prints."""


def matches(words: list[Word], state: State) -> list[Word]:
    """`words` with their wildcards expanded, for a loop, an array or a call."""
    items = []
    for word in words:
        if word.pattern and word.known and UNKNOWN not in state.cwd:
            matches = gitbash.matches(word, state.cwd) or [word.text]
            items += [Word(match, globbed=True) for match in matches]
        else:
            items.append(word)
    return items


class Shell:
    def __init__(self, script: Script, state: State) -> None:
        self.script = script
        self.state = state
        self.source = script.source
        self.prefix: dict[str, Word] = {}  # assignments for this command alone

    def lookup(self, name: str) -> tuple[Word, ...]:
        if name in self.state.variables:
            return self.state.variables[name]
        if name == "PWD":
            return (Word(self.state.cwd),)
        if name in self.script.assigned and name not in self.script.inherited:
            return UNSET  # the line's own variable, on a branch that skipped the assignment
        self.script.inherited.add(name)
        return (inherited(name),)

    def assign(self, name: str, values: tuple[Word, ...]) -> None:
        for value in values:
            self.may_evaluate(value)
        self.script.assigned.add(name)
        self.state = self.state.setting(name, values)
        if self.option("allexport"):
            self.state = self.state._replace(exported=self.state.exported | {name})

    def capture(self, script: str) -> Word:
        return self.script.output(script, self.state)

    def may_evaluate(self, value: Word) -> None:
        """The text may be taken for arithmetic, now or later, which runs the substitutions in its subscripts."""
        if hides_a_command(value.text) and "\n" not in value.text:
            quoted = value.text.replace("'", "'\\''")
            self.script.output(f"let '{quoted}'", self.state._replace(doubtful=True))

    def option(self, name: str) -> bool:
        return name in self.state.options

    def may_exit(self) -> None:
        self.script.left.add("exit")

    def arguments(self, command: Command) -> list[Word]:
        """Expand the words, and carry out the assignments."""
        argv = [word for parts in command.words for word in expand(parts, self)]
        declares = bool(command.words) and literal(command.words[0]) in DECLARERS
        for assignment in command.assignments:
            values = self._values(assignment)
            if argv and not declares:
                self.prefix[assignment.name] = values[0] if values else Word("")
                continue
            self.assign(assignment.name, values)
            if declares:
                argv.append(Word(assignment.name))
        return argv

    def zsh_arguments(self, command: Command) -> list[Word]:
        """The words as zsh has them, if that differs: it does not split a variable at blanks."""
        parts = [part for word in command.words for part in word]
        bare = (part.name for part in parts if isinstance(part, Param) and not part.quoted)
        if not any(" " in value.text for name in bare for value in self.state.variables.get(name, ())):
            return []
        if not all(isinstance(part, Text) or (isinstance(part, Param) and not part.operand) for part in parts):
            return []
        return [word for parts in command.words for word in expand(parts, self, split=False)]

    def _values(self, assignment: Assignment) -> tuple[Word, ...]:
        before = self.lookup(assignment.name) if assignment.append else UNSET
        if assignment.array:
            words = [word for parts in assignment.values for word in expand(parts, self)]
            return (*before, *matches(words, self.state))
        value = expand_text(assignment.values[0], self)
        if before:
            return (Word(before[0].text + value.text, mixed=sources_of([before[0], value])),)
        return (value,)

    def invocation(self, argv: list[Word], command: Command | None = None) -> Invocation:
        caller, cwd = self.script.caller, self.state.cwd
        if cwd != caller.cwd and UNKNOWN not in cwd:
            cwd = fspaths.real(cwd)
        variables = self.state.variables
        env = {name: variables[name][0] for name in self.state.exported if variables.get(name)} | self.prefix
        env = {name: gitbash.native([value])[0] for name, value in env.items()}
        inv = Invocation(tuple(gitbash.native(argv)), cwd, stdin=self.script.stdin, env=env, user=caller.user)
        inv = inv._replace(moved=caller.moved or cwd != caller.cwd, doubtful=self.state.doubtful)
        inv = inv._replace(captured=self.script.captured)
        for redirection in command.redirections if command else ():
            inv = self._redirect(inv, redirection)
        return inv

    def _redirect(self, inv: Invocation, redirection: Redirection) -> Invocation:
        operator, parts = redirection.operator, redirection.target
        if operator.startswith("<") and operator != "<>":
            if operator.startswith("<<"):
                stdin = expand_text(parts, self)
            elif isinstance(parts[0], Subst) and parts[0].as_file:
                stdin = self.capture(parts[0].script)
            else:
                stdin = output_of(inv.running([Word("cat"), *gitbash.native(expand(parts, self))]))
            return inv._replace(stdin=stdin) if redirection.descriptor in ("", "0") else inv
        # Bash refuses a target that splits into several words, and zsh writes to each.
        targets = gitbash.native(expand(parts, self, split=False))
        if operator == ">&":
            targets = [word for word in targets if word.text.strip("0123456789-")]
        added = (Redirect(word, ">>" in operator, redirection.descriptor in ("", "1")) for word in targets)
        return inv._replace(redirects=(*inv.redirects, *added))
