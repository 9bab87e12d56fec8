"""find: working out its matches ourselves, in three-valued logic, where None means "perhaps"."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from .._base import fs, fspaths
from .._shell import globs
from .._shell.invocations import MAX_NESTING, UNKNOWN, Invocation, Word, output_of
from . import targets
from .line import Line, Listing
from .model import Effect, Opaque, undeterminable

_IN_FOLDER = ("-execdir", "-okdir")
_RUNNERS = ("-exec", "-ok", *_IN_FOLDER)
_PRINTERS = ("-print", "-print0")
_FILE_WRITERS = ("-fprint", "-fprint0", "-fprintf", "-fls")
_ACTIONS = (*_RUNNERS, *_PRINTERS, *_FILE_WRITERS, "-delete", "-printf", "-ls")
_ALWAYS_TRUE = ("-true", "-maxdepth", "-mindepth", "-depth", "-d", "-xdev", "-mount", "-noleaf", "-follow")
_NO_ARGUMENT = (
    *(*_PRINTERS, "-delete", "-ls", "-prune", "-quit", "-true", "-false", "-empty", "-depth", "-d", "-xdev"),
    *("-mount", "-noleaf", "-follow", "-daystart", "-nouser", "-nogroup", "-readable", "-writable"),
    *("-executable", "-ignore_readdir_race", "-warn", "-nowarn"),
)
_KINDS = {"f": stat.S_ISREG, "d": stat.S_ISDIR, "l": stat.S_ISLNK, "p": stat.S_ISFIFO, "s": stat.S_ISSOCK}
_SIZE_UNITS = {"c": 1, "w": 2, "b": 512, "": 512, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
# A search of the whole machine would pass any limit, and is given up early.
_VAST, _MAX_VISITS_IN_VAST = (os.path.abspath(os.sep), "/usr", "/proc", "/sys"), 10_000


class Term(NamedTuple):
    name: str  # a primary, or "and", "or", "not", ","
    words: tuple[Word, ...] = ()
    terms: "tuple[Term, ...]" = ()
    position: int = -1


class Search:
    """The parsed arguments. Anything that makes no sense becomes a test whose answer is unknown."""

    def __init__(self, inv: Invocation) -> None:
        self.words, self.depth = list(reversed(inv.args)), 0
        self.follows = "P"  # the letter of -P, -H or -L
        self.primaries: list[Term] = []
        while self.words and re.fullmatch(r"-[HLPEXdsx]+|-O\d|-f|--", self.words[-1].text):
            self.follows = next((letter for letter in self.words.pop().text if letter in "HL"), self.follows)
        roots = []
        while self.words and not self.words[-1].text.startswith("-") and not self.next_is("(", "!"):
            roots.append(self.words.pop())
        self.roots, self.expression = roots or [Word(".")], self.alternatives()
        if any(term.name == "-follow" for term in self.primaries):
            self.follows = "L"

    def next_is(self, *texts: str) -> bool:
        return bool(self.words) and self.words[-1].text in texts

    def chain(self, name: str, separators: tuple[str, ...], member: Callable[[], Term]) -> Term:
        terms = [member()]
        while self.next_is(*separators):
            self.words.pop()
            terms.append(member())
        return Term(name, terms=tuple(terms))

    def alternatives(self) -> Term:
        return self.chain(",", (",",), lambda: self.chain("or", ("-o", "-or"), self.conjunction))

    def conjunction(self) -> Term:
        terms = []
        while self.words and not self.next_is("-o", "-or", ",") and not (self.depth and self.next_is(")")):
            negated = False
            while self.next_is("!", "-not", "-a", "-and"):
                negated ^= self.words.pop().text in ("!", "-not")
            if self.words:
                terms.append(Term("not", terms=(self.primary(),)) if negated else self.primary())
        return Term("and", terms=tuple(terms))

    def primary(self) -> Term:
        name = self.words.pop().text
        if name == "(" and self.depth < MAX_NESTING:
            self.depth += 1
            inner = self.alternatives()
            self.depth -= 1
            del self.words[-1:]
            return inner
        arguments: list[Word] = []
        if name in _RUNNERS:
            while self.words and not self.next_is(";"):
                if self.next_is("+") and arguments and arguments[-1].text == "{}":
                    break
                arguments.append(self.words.pop())
            del self.words[-1:]
        elif name.startswith("-") and name not in _NO_ARGUMENT:
            arguments = [self.words.pop() for _ in range(min(1 + (name == "-fprintf"), len(self.words)))]
        self.primaries.append(Term(name, tuple(arguments), position=len(self.primaries)))
        return self.primaries[-1]


class _Visit:
    """One file meeting the expression."""

    def __init__(self, shown: str, path: str, mode: int, settled: bool) -> None:
        self.shown, self.path, self.mode, self.settled = shown, path, mode, settled
        self.reached: dict[int, bool] = {}  # the position of each action, and whether it is reached for sure
        self.pruned = False

    def test(self, term: Term, sure: bool = True) -> bool | None:
        if term.name in ("and", "or"):
            decisive, result = term.name == "or", term.name == "and"
            for inner in term.terms:
                answer = self.test(inner, sure)
                if answer is decisive:
                    return decisive
                if answer is None:
                    sure, result = False, None  # type: ignore[assignment]
            return result
        if term.name == ",":
            return [self.test(inner, sure) for inner in term.terms][-1]
        if term.name == "not":
            answer = self.test(term.terms[0], sure)
            return None if answer is None else not answer
        if term.name in _ACTIONS:
            self.reached[term.position] = sure
            return None if term.name in _RUNNERS else True
        self.pruned |= term.name == "-prune" and sure
        if term.name in (*_ALWAYS_TRUE, "-prune", "-quit", "-regextype"):
            return True
        argument = term.words[0].text if term.words else ""
        try:
            return None if UNKNOWN in argument else self._property(term.name, argument)
        except OSError:
            return None

    def _property(self, name: str, argument: str) -> bool | None:
        if name in ("-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename"):
            text = os.path.basename(self.shown.rstrip("/")) if name in ("-name", "-iname") else self.shown
            pattern = globs.from_posix(argument)
            if "\\" in pattern:
                return None
            return fnmatchcase(text.lower(), pattern.lower()) if name[1] == "i" else fnmatchcase(text, pattern)
        if name == "-type":
            return any(kind in _KINDS and _KINDS[kind](self.mode) for kind in argument.split(","))
        if not self.settled:
            return None
        if name == "-empty":
            if stat.S_ISDIR(self.mode):  # -delete may have emptied it by then
                return None if os.listdir(self.path) else True
            return stat.S_ISREG(self.mode) and not fs.lstat(self.path).st_size
        number = re.fullmatch(r"([+-]?)([0-9]{1,15})([cwbkMG]?)", argument)
        if number and name == "-size":
            amount = -(-fs.lstat(self.path).st_size // _SIZE_UNITS[number[3]])
            return {"+": amount > int(number[2]), "-": amount < int(number[2])}.get(number[1], amount == int(number[2]))
        if number and not number[3] and name in ("-mtime", "-mmin"):
            age = (time.time() - fs.lstat(self.path).st_mtime) / (86400 if name == "-mtime" else 60)
            if abs(age - int(number[2])) > 1.5:  # nearer than that, rounding and the clock decide
                return number[1] == ("+" if age > int(number[2]) else "-")
        return None


def _depth(search: Search, name: str, default: int) -> int:
    given = [term.words[0].text for term in search.primaries if term.name == name and term.words]
    return int(given[-1]) if given and given[-1].isdecimal() and len(given[-1]) < 9 else default


def matches(inv: Invocation, line: Line) -> Listing:
    """The paths that reach the action that `inv` stands for, or else a printing one."""
    search = Search(inv)
    actions = [term for term in search.primaries if term.name in _ACTIONS]
    if inv.action is None:
        prints = all(term.name in _PRINTERS for term in actions)
        return _walk(search, {term.position for term in actions}, inv, line) if prints else None
    found = _walk(search, {inv.action}, inv, line)
    if found and search.primaries[inv.action].name in _IN_FOLDER:
        return {os.path.join(inv.cwd, name): guess for name, guess in found.items()}
    return found


def _walk(search: Search, wanted: set[int], inv: Invocation, line: Line) -> Listing:
    roots = targets.spelled(search.roots, inv, line)
    if roots is None:
        return None
    pending = [(root, 0, guess) for root, guess in roots.items()]
    least, most = _depth(search, "-mindepth", 0), _depth(search, "-maxdepth", 1 << 30)
    names = {term.name for term in search.primaries}
    prunes, exact = not names & {"-depth", "-d", "-delete"}, not names & {"-quit", "-daystart"}
    found: dict[str, bool] = {}
    is_vast = any(os.path.realpath(os.path.join(inv.cwd, root)) in _VAST for root in roots)
    walk, seen = globs.Walk(_MAX_VISITS_IN_VAST if is_vast else None), set()

    def visit(shown: str, mode: int, depth: int, guess: bool) -> bool:
        """Record a match, and say whether to go below it."""
        this = _Visit(shown, os.path.join(inv.cwd, shown), mode, settled=exact and not line.past.unsettled)
        if depth >= least:
            result = this.test(search.expression)
            reached = [sure for position, sure in this.reached.items() if position in wanted]
            if reached or (not wanted and result is not False):
                doubt = guess or not exact or not (any(reached) if wanted else result)
                if not (doubt and "/.git/" in f"/{shown}/"):
                    found[shown] = doubt
        return stat.S_ISDIR(mode) and depth < most and not (this.pruned and prunes)

    while pending:
        shown, depth, guess = pending.pop()
        path = os.path.join(inv.cwd, shown)
        try:
            follow = search.follows == "L" or (search.follows == "H" and not depth)
            info = os.stat(path) if follow and os.path.exists(path) else fs.lstat(path)
        except (OSError, ValueError):
            continue
        if visit(shown, info.st_mode, depth, guess) and (info.st_dev, info.st_ino) not in seen:
            seen.add((info.st_dev, info.st_ino))
            for entry in walk.entries(path):
                if entry.is_file(follow_symlinks=False):
                    visit(os.path.join(shown, entry.name), stat.S_IFREG, depth + 1, guess)
                else:
                    pending.append((os.path.join(shown, entry.name), depth + 1, guess))
        if not depth:  # what earlier invocations put there is not on disk yet
            root = os.path.realpath(path)
            for earlier in line.past.written_below.get(root, ()):
                if earlier.moved_from:
                    found.setdefault(os.path.join(shown, fspaths.relative(earlier.path, root)), True)
    return found


def _command_of(term: Term, inv: Invocation) -> Invocation:
    """What `-exec` or its kin runs."""
    match = _reaching(term, inv)
    runner = inv.running(
        [match._replace(text=w.text.replace("{}", UNKNOWN)) if "{}" in w.text else w for w in term.words]
    )
    return runner._replace(cwd=UNKNOWN) if term.name in _IN_FOLDER else runner


def commands(inv: Invocation) -> list[Invocation]:
    return [_command_of(term, inv) for term in Search(inv).primaries if term.name in _RUNNERS]


def _reaching(term: Term, inv: Invocation) -> Word:
    """The same search, as the source of the paths that reach this one action."""
    return output_of(inv._replace(action=term.position))


def find(inv: Invocation, line: Line) -> Iterator[Effect]:
    search = Search(inv)
    for term in search.primaries:
        if term.name == "-delete":
            if any(targets.expand(root, inv, line) is None for root in search.roots):
                yield undeterminable("deletes below a folder that is only known at run time")
            else:
                yield from targets.delete([_reaching(term, inv)], inv, line)
        elif term.name in _RUNNERS:
            yield from line.run(_command_of(term, inv))
        elif term.name in _FILE_WRITERS:
            yield from targets.overwrite(term.words[:1], inv, line)
    yield Opaque()
