"""Walking every branch of a cmd script, with what is known of its variables and folder."""

import re

from .. import globs, winpaths
from ..invocations import UNKNOWN, Invocation, Word, output_of
from ..reading import Nesting
from .location import Location, union
from .syntax import Node, structure
from .words import Text, builtin_words, expand, program_words

_BUILTIN = re.compile(
    r"(?i)(del|erase|rd|rmdir|move|copy|ren|rename|cd|chdir|pushd|popd|md|mkdir|dir|type|echo|set|call)"
    r"(?=[\s/\\\",;=(]|\.(?!exe\b|bat\b|cmd\b)|$)"
)
_NESTED = re.compile(r'(?i)"?(?:[^"\s]*\\)?cmd(?:\.exe)?"?(?:\s*/\w(?::\w+)?)*?\s*/[ck](.*)', re.DOTALL)
MAX_VARIANTS = 8


def parse(script: Word, caller: Invocation) -> list[Invocation]:
    walker = Walker(caller)
    walker.script(Text(script.text, (script,)))
    invocations = walker.location.invocations
    piped = {id(inv.stdin.source) for inv in invocations if inv.stdin}
    return [inv._replace(captured=id(inv) in piped) for inv in invocations]


class Walker(Nesting):
    def __init__(self, caller: Invocation) -> None:
        self.location = Location(caller)
        self.given = Word(UNKNOWN)  # the source of any unknown text in the script itself
        self.env = dict(caller.env)
        # One set of values for each way through the `if`s so far.
        self.variants = [winpaths.variables() | {name.upper(): word.text for name, word in caller.env.items()}]
        self.loops: dict[str, Word] = {}
        self.stdin = caller.stdin
        self.outputs = [Word(UNKNOWN)]  # of the last invocation, in each folder

    def script(self, script: Text) -> None:
        outer, alike = self.given, len(set(map(id, script.unknowns))) == 1
        self.given = script.unknowns[0] if alike else Word(UNKNOWN)
        with self.deeper():
            self.walk(structure(script.text))
        self.given = outer

    def walk(self, node: Node) -> None:
        for operator, file in node.redirects:
            self.location.redirect(operator, (text.words([text.text])[0] for text in self.texts(file)))
        {"simple": self._simple, "list": self._list, "if": self._if, "for": self._for}[node.kind](node)

    def texts(self, text: str) -> list[Text]:
        """Each thing that `text` could expand to."""
        cwds = [place.cwd for place in self.location.places]
        spelled = Text(text, (self.given,) * text.count(UNKNOWN))
        found = (expand(spelled, variables, self.loops, cwd) for variables in self.variants for cwd in cwds)
        return list({each.text: each for each in found}.values())

    def _list(self, node: Node) -> None:
        links = self.location.chain(node.operators) if node.children else ()
        for operator, child in zip(links, node.children, strict=True):
            outer, self.stdin = self.stdin, self.outputs[-1] if operator == "|" else self.stdin
            self.walk(child)
            self.stdin = outer

    def _if(self, node: Node) -> None:
        before = self.location.places, self.variants
        ends = [] if node.children[1:] else [before]
        for body in node.children:
            self.location.places, self.variants = before
            self.walk(body)
            ends.append((self.location.places, self.variants))
        self.location.places = union(*(places for places, _ in ends))
        self.variants = []
        for variables in (variables for _, variants in ends for variables in variants):
            self.variants += [variables] * (variables not in self.variants)
        if len(self.variants) > MAX_VARIANTS:
            first, *others = self.variants
            self.variants = [{k: v for k, v in first.items() if all(other.get(k) == v for other in others)}]

    def _for(self, node: Node) -> None:
        outer, letter = self.loops, node.text[-1]
        header = self.texts(node.text[:-1].rstrip("%"))[0].text
        for items in self.texts(node.items):
            for item in self._items(header, items):
                # `tokens=` fills the letters that follow.
                later = {chr(ord(letter) + n): Word(UNKNOWN) for n in (1, 2, 3) if "tokens" in node.text}
                self.loops = {**outer, **later, letter: item}
                self.walk(node.children[0])
        self.loops = outer

    def _items(self, header: str, items: Text) -> list[Word]:
        options = builtin_words(header)
        switches = {option.lower() for option in options if re.fullmatch("/[dflrDFLR]", option)}
        others = [option for option in options if option.lower() not in switches]
        text = items.text.strip()
        if "/l" in switches:
            return [Word(UNKNOWN)]
        if "/f" in switches:
            if text.startswith(("'", "`")):
                self.script(items._replace(text=text[1:-1]))
            else:
                self._record(items.words(["type", *builtin_words(text)]))
            return [Word(UNKNOWN)] if re.search(r'tokens=[^*]|delims=[^\s"]', header) else self.outputs
        found = []
        for word in items.words(builtin_words(text)):
            if "/r" in switches or "*" in word.text or "?" in word.text:
                root = f"{others[0]}\\" if others else ""
                argv = ["for", "/a:d" if "/d" in switches else "/a:-d", *["/s"] * ("/r" in switches)]
                self._record([*map(Word, argv), word._replace(text=root + word.text)])
                found += [output._replace(globbed=globs.has_wildcard(word.text)) for output in self.outputs]
            else:
                found.append(word)
        return found

    def _simple(self, node: Node) -> None:
        for line in self.texts(node.text) if node.text else ():
            if _operators(line.text) > _operators(node.text):  # cmd fills variables in before it parses
                self.script(line)
            elif nested := _NESTED.match(line.text):
                self._record(line.words(["cmd", "/c", nested[1].strip()]))
            elif builtin := _BUILTIN.match(line.text):
                self._builtin(builtin[1].lower(), line._replace(text=line.text[builtin.end() :]))
            elif re.fullmatch("[A-Za-z]:", line.text):
                self.location.change([line.text])
            else:
                self._record(line.words(program_words(line.text)))

    def _builtin(self, name: str, rest: Text) -> None:
        if name == "call":
            self.script(rest)
            return
        if name in ("echo", "set"):
            argv = rest.words([name, rest.text[1:].strip()])
            self._record(argv)
            self.outputs = argv[1:]
            if name == "set":
                self._set(rest.text.strip())
            return
        words = builtin_words(rest.text)
        self._record(rest.words([name, *words]))
        operands = [word for word in words if not re.fullmatch("/[A-Za-z]", word)]
        if name in ("cd", "chdir", "pushd") and operands:
            self.location.change([" ".join(operands)], push=name == "pushd")
        elif name == "popd":
            self.location.pop()
        elif name in ("md", "mkdir"):
            self.location.make(operands)
        elif name in ("rd", "rmdir", "move", "ren", "rename"):
            self.location.remove(operands)

    def _set(self, text: str) -> None:
        computed = re.match(r"(?i)/[ap]\s*", text)
        text = text[computed.end() :] if computed else text
        name, equals, value = (text[1:].rpartition('"')[0] if text.startswith('"') else text).partition("=")
        if equals:
            value = UNKNOWN if computed else value
            self.variants = [{**variables, name.upper(): value} for variables in self.variants]
            self.env = {**self.env, name.upper(): Word(value)}

    def _record(self, argv: list[Word]) -> None:
        invocations = self.location.record(Invocation(tuple(argv), "", "cmd", stdin=self.stdin, env=self.env))
        self.outputs = [output_of(inv) for inv in invocations]


def _operators(text: str) -> int:
    return len(re.findall("[&|>]", re.sub('"[^"]*"', "", text)))
