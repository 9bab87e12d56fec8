"""What the dialects' readers share: a cursor for the words, and tree-sitter for the structure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from .invocations import Unreadable, check_nesting

if TYPE_CHECKING:
    import tree_sitter


class Nesting:
    depth = 0

    @contextmanager
    def deeper(self) -> Iterator[None]:
        """An error ends the whole reading, so the depth need not be put back then."""
        self.depth += 1
        check_nesting(self.depth)
        yield
        self.depth -= 1


class Cursor(Nesting):
    def __init__(self, text: str, depth: int = 0) -> None:
        self.text, self.at, self.depth = text, 0, depth

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if match := (re.compile(pattern) if isinstance(pattern, str) else pattern).match(self.text, self.at):
            self.at = match.end()
        return match

    def sees(self, *texts: str) -> bool:
        return self.text.startswith(texts, self.at)

    def skip(self, *texts: str) -> bool:
        if found := self.text.startswith(texts, self.at):
            self.at += len(next(filter(self.sees, texts)))
        return found


@lru_cache(maxsize=256)
def tree(language: str, skeleton: str) -> "tree_sitter.Node":
    root = parser(language).parse(f"{skeleton}\n".encode()).root_node
    if root.has_error:
        raise Unreadable("its keywords, brackets or operators do not fit together")
    return root


@cache
def parser(language: str) -> "tree_sitter.Parser":
    import tree_sitter

    grammar = import_module(f"tree_sitter_{language}")
    return tree_sitter.Parser(tree_sitter.Language(grammar.language()))
