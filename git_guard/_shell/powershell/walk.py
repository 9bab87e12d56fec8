"""Walking every branch of a script, with what is known of its variables and folder, to list its invocations."""

from collections.abc import Callable
from functools import partial

from ..invocations import UNKNOWN, Invocation, TooComplex, Word
from . import commands, conditions, dotnet, parameters, values
from .parameters import Argument
from .runspace import MAX_REPEATS, Runspace
from .syntax import Node
from .values import SOMETHING, Array, Table, Value, collected, either, only_text, words


def parse(script: Word, caller: Invocation) -> list[Invocation]:
    walker = Walker(caller)
    try:
        output = walker.script(script)
    except RecursionError:
        raise TooComplex("its expressions are nested too deeply") from None
    # A command's output is a value, and is shown only if it ends up in the script's own.
    invocations = [inv._replace(captured=inv.program != "write-host") for inv in walker.location.invocations]
    if shown := [word for word in words(output) if word.sources]:
        invocations.append(Invocation((Word("Write-Output"), *shown), caller.cwd, "powershell"))
    return invocations


class Walker(Runspace):
    def value(self, node: Node) -> Value:
        match node.kind:
            case "text" if node.text.count(UNKNOWN) == 1 and not self.given.known:
                return (self.given._replace(text=node.text),)
            case "text":
                return values.text(node.text)
            case "variable":
                return self.lookup(node.text)
            case "joined":
                return values.concatenated(self._each_value(node))
            case "array":
                return Array(collected(self._each_value(node)))
            case "operator":
                return values.operate(node.text, self._each_value(node))
            case "member":
                return values.member(self.value(node.children[0]), node.text)
            case "call":
                return dotnet.call(self, node)
            case "block":
                return (node,)
            case "type" | "unknown":
                return SOMETHING
            case "param":
                return ()
            case "each":
                return self.each(node.text, self.value(node.children[0]), node.children[1])
            case "process":
                return self.each("_", self.variables.get("input", SOMETHING), node)
        handler: Callable[[Node], Value] = getattr(self, f"_{node.kind}")
        return handler(node)

    def _cast(self, node: Node) -> Value:
        value = self.value(node.children[0])
        return () if node.text == "void" else Array(value) if node.text.endswith(("]", "array")) else value

    def _table(self, node: Node) -> Value:
        found = self._each_value(node)
        keys = ((only_text(key) or UNKNOWN).lower() for key in found[::2])
        return (Table(tuple(zip(keys, found[1::2], strict=True))),)

    def _index(self, node: Node) -> Value:
        value, index = self._each_value(node)
        key = only_text(index) or UNKNOWN
        if any(isinstance(item, Table) for item in value):
            return values.member(value, key.lower())
        if isinstance(value, Array) and key.isdecimal() and key[3:] == "" and all(w.known for w in words(value)):
            return value[int(key) : int(key) + 1]
        several = isinstance(value, Array) or any(word.source for word in words(value))
        return conditions.narrowed(value, conditions.PERHAPS) if several else SOMETHING

    def _function(self, node: Node) -> Value:
        self.functions[node.text] = node.children[0]
        return ()

    def _assign(self, node: Node) -> Value:
        target, source = node.children
        chained = source.kind == "assign"
        value = self._assign(source) or self.value(source.children[0]) if chained else self.value(source)
        if node.text != "=":
            value = values.operate(node.text[0], [self.value(target), value])
        while target.kind == "cast":
            value, target = (Array(value) if target.text.endswith(("]", "array")) else value, target.children[0])
        if target.kind == "variable":
            self.assign(target.text, value)
        elif target.kind == "array":
            for each in target.children:
                self._assign(Node("assign", "=", (each, Node("unknown"))))
        else:
            self._assign_part(target, value)
        return ()

    def _assign_part(self, target: Node, value: Value) -> None:
        """`$x.Name = ...` and `$x[0] = ...`."""
        owner, *index = self._each_value(target) or [SOMETHING]
        name = target.children[0].text if target.children and target.children[0].kind == "variable" else ""
        if name and len(owner) == 1 and isinstance(owner[0], Table):
            key = (only_text(index[0]) or UNKNOWN).lower() if index else target.text
            self.assign(name, (Table((*owner[0].entries, (key, value))),))
        elif name and index:
            self.assign(name, Array(either([owner, value, SOMETHING])))
        elif target.children and target.children[0].kind != "type":
            self.record(Invocation((Word(f".{target.text}="),), ""))  # it may be a file's attribute

    def _maybe(self, node: Node) -> Value:
        outputs = [self.branches([partial(self.value, child), tuple]) for child in node.children]
        return either([output for output in outputs if output])

    def _loop(self, node: Node) -> Value:
        if self.repeats < MAX_REPEATS:  # a first pass finds what a later one could start with
            self.repeats += 1
            invocations, places = len(self.location.invocations), self.location.places
            self._maybe(node)
            del self.location.invocations[invocations:]
            self.location.places = places
        return self._maybe(node)

    def _if(self, node: Node) -> Value:
        tests, bodies = node.children[:-1:2], node.children[1::2]
        for test in tests:
            self.value(test)
        name = self.looping
        checks = [conditions.of_expression(test, name, self._constant) for test in tests]
        last = node.children[-1] if len(node.children) % 2 else Node("script")

        def branch(body: Node, condition: list[str]) -> Value:
            """In a loop over files, a branch sees only those that may meet its condition."""
            items = self.variables.get(name, ())
            self.variables[name] = conditions.narrowed(items, condition)
            output = self.value(body)
            self.variables[name] = items
            return output

        otherwise = ["-not", *checks[0]]
        pairs = (*zip(bodies, checks, strict=True), (last, otherwise))
        return self.branches([partial(branch, *pair) for pair in pairs], unset=True)

    def _chain(self, node: Node) -> Value:
        links = zip(self.location.chain(node.text.split()), node.children, strict=True)
        return collected([self.value(child) for _, child in links])

    def _pipeline(self, node: Node) -> Value:
        output = self.value(node.children[0])
        for stage in node.children[1:]:
            output = self._command(stage, output)
        return output

    def _command(self, node: Node, piped: Value | None = None) -> Value:
        names, arguments = self.value(node.children[0]), []
        for part in node.children[1:]:
            if part.kind == "redirect":
                self.location.redirect(part.text, words(self._script(part)))
            elif part.kind == "splat":
                arguments += _splatted(self._script(part))
            elif part.kind == "parameter":
                arguments.append(Argument(part.text, self._script(part) if part.children else None))
            else:
                arguments.append(Argument("", self.value(part)))
        calls = [partial(self._call, name, arguments, piped) for name in names or SOMETHING]
        return self.branches(calls) if calls[1:] else calls[0]()

    def _call(self, callee: values.Item, arguments: list[Argument], piped: Value | None) -> Value:
        if isinstance(callee, Node):
            return self.invoke(callee, arguments, piped)
        name = words([callee])[0].text
        name = self.aliases.get(name.lower(), name)
        # An alias wins over a function of the same name.
        if function := self.functions.get(parameters.canonical(name).lower()):
            return self.invoke(function, arguments, piped)
        return commands.run(self, commands.Stage(name, arguments, piped))


def _splatted(value: Value) -> list[Argument]:
    arguments = []
    for item in value:
        if isinstance(item, Table):
            arguments += [Argument(f"-{key}", entry) for key, entry in item.entries]
        else:
            arguments.append(Argument("", (item,)))
    return arguments
