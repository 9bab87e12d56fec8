"""Running the invocations of one command line through the rules."""

import re
from collections.abc import Iterator

from .. import _shell
from .._base import deadline
from .._base.request import Request
from .._git import GitError
from .._shell.globs import TooWide
from .._shell.invocations import MAX_NESTING, Invocation, TooComplex, Unreadable, Word
from .._workspace import Workspace
from . import cleaners, named, targets
from .builds import only_builds
from .line import Line, Listing
from .model import Destroy, Effect, Hazard, Opaque, Overwrite, undeterminable
from .readonly import is_read_only, is_trusted, never_writes
from .rules import destroyer, hides_its_files, reader_for, rule_for
from .wrappers import unwrapped


class Traced:
    def __init__(self, inv: Invocation, effects: list[Effect]) -> None:
        self.inv, self.effects = inv, effects


class Tracer(Line):
    def __init__(self, request: Request, workspace: Workspace) -> None:
        super().__init__(request, workspace)
        self.depth = 0
        self.earlier: list[Invocation] = []
        self._wrappers: list[Invocation] = []  # those that are running, outermost first

    def trace(self, caller: Invocation) -> list[Traced]:
        """Each invocation of the line, with its effects."""
        try:
            traces = []
            for inv in _shell.parse(Word(self.text), caller):
                traces.append(Traced(inv, [self.past.remember(effect) for effect in self.run(inv)]))
                self.earlier.append(inv)
            return traces
        except (Unreadable, TooComplex, TooWide) as error:
            return [Traced(caller, [self._unread(self.text, error)])]
        except RecursionError:  # several kinds of nesting, each within its own limit
            return [Traced(caller, [self._unread(self.text, TooComplex("it is nested too deeply"))])]

    def script(self, script: Word, caller: Invocation) -> Iterator[Effect]:
        if self.inside:
            from .further import scripts

            yield from scripts.text(script, caller, self)
            return
        try:
            invocations = _shell.parse(script, caller)
        except (Unreadable, TooComplex) as error:
            yield self._unread(script.text, error)
            return
        for inv in invocations:
            yield from self.run(inv)
            self.earlier.append(inv)

    def script_file(self, file: Word, caller: Invocation) -> Iterator[Effect]:
        from .further import scripts

        return scripts.file(file, caller, self)

    def run(self, inv: Invocation) -> Iterator[Effect]:
        deadline.check()
        if self.depth > MAX_NESTING:
            yield undeterminable(f"is nested more than {MAX_NESTING} levels deep")
            return
        if self._wrappers and not self.inside:
            self.started.setdefault(id(self._wrappers[-1]), []).append(inv)
        self._wrappers.append(inv)
        self.depth += 1
        try:
            for effect in self._effects(inv):
                if inv.doubtful and isinstance(effect, Destroy):
                    yield Overwrite(effect.path, effect.recursive, guess=True)
                else:
                    yield Opaque() if inv.doubtful and isinstance(effect, Hazard) else effect
        finally:
            self._wrappers.pop()
            self.depth -= 1

    def _effects(self, inv: Invocation) -> Iterator[Effect]:
        try:
            for redirect in inv.redirects:
                yield from targets.output([redirect.target], inv, self, redirect.append)
            if inv.dialect == "bash":
                yield from self.program(inv)
            else:
                from . import windows

                yield from windows.effects(inv, self)
        except TooWide as error:
            yield undeterminable(f"cannot be bounded: {error}")
        except GitError as error:
            yield Hazard("COMPENSATION_FAILED", f"cannot be saved for, because of {error}")

    def program(self, inv: Invocation) -> Iterator[Effect]:
        if not inv.argv or is_read_only(inv):
            return
        name = inv.program.removeprefix("=")  # zsh's `=rm` is rm
        if not inv.argv[0].known and not rule_for(name) and inv.args and inv.args[0].text in ("-rf", "-fr"):
            inv, name = inv.running([Word("$RM/rm"), *inv.args]), "rm"
        name = "python3" if name.startswith("python3.") else name
        if not (rule := rule_for(name)):
            from .external import external_data

            rule = external_data
        is_opaque = is_untrusted = not is_trusted(inv)
        self.emptied += cleaners.emptied_by(inv)
        inner = unwrapped(inv)
        builds = only_builds(inv) or (inner is not inv and only_builds(inner))
        for effect in rule(inv, self):
            is_opaque |= isinstance(effect, Opaque)
            yield Opaque("products") if builds and isinstance(effect, Opaque) else effect
        if is_untrusted:
            yield Opaque("products" if builds else "anything")
        if is_opaque and not never_writes(inv):
            yield from named.folder(inv, self)
            if hides_its_files(name):
                yield from named.arguments(inv, self, is_to_change_them=not builds and name != "git")
            if reader := reader_for(name, inv, self):
                yield from reader(inv, self)

    def listing(self, source: Invocation, *, windows: bool = False) -> Listing:
        if windows and source.dialect != "bash":
            from .windows.listings import lines_of
        else:
            from .listings import lines_of
        self.depth += 1
        try:
            return lines_of(source, self) if self.depth - 1 <= 2 * MAX_NESTING else None
        finally:
            self.depth -= 1

    def text_of(self, file: Word, inv: Invocation) -> str | None:
        from . import texts

        return texts.of_file(file, inv, self)

    def may_destroy(self, text: str) -> bool:
        from .external import mentions_external_data

        words = set(re.findall(r"[a-z][a-z-]*", re.sub(r"""['"\\^`]""", "", text).lower()))
        words |= set(re.findall(r"[a-z][a-z-]*", text.lower()))
        if not words & {"i", "delete", "exec", "execdir", "in-place", "pi"}:
            words -= {"sed", "gsed", "perl", "ruby", "find", "gfind"}
        suspects = {"rmdir", "set-content", "out-file", "move-item", "copy-item", "move", "copy", "delete"}
        redirects = re.search(r"(?<![>=-])>[|!]?[ \t]*(?!/dev/null)[^\s>&=|;)]", text)
        return bool(words & suspects or redirects) or any(map(destroyer, words)) or mentions_external_data(words)

    def _unread(self, text: str, error: Exception) -> Effect:
        if not isinstance(error, Unreadable):
            return undeterminable(f"is past the guard's limits: {error}", "unreadable")
        subject = f"does not parse cleanly ({error}), and may be destructive"
        return undeterminable(subject, "unreadable") if self.may_destroy(text) else Opaque()
