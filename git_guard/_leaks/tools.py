"""A call of a tool that is not known, such as an MCP server's, as the command that its name suggests."""

import re

from .._base.request import Request
from .._shell.invocations import Invocation, Word
from .paths import as_file

_READS = r"\b(?:read|view|cat)\b|\bget file"
_WRITES = r"\b(?:create|add|update|edit|post|send|write|reply|submit|save|push)\b"
_PUBLIC = r"issue|pull request|merge request|gist|comment|review|message|mail|push files|create or update file"


def as_commands(request: Request) -> list[Invocation]:
    name = re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", request.tool.rpartition("__")[2]).lower()
    words = [Word(text) for text in request.strings or ()]
    if re.search(_WRITES, name) and re.search(_PUBLIC, name):
        return [Invocation((Word("gh"), Word("issue"), Word("--"), *words), request.cwd)]
    if re.search(_READS, name):
        files = (as_file(word.text, word) for word in words if "\n" not in word.text)
        return [Invocation((Word("cat"), Word("--"), *files), request.cwd)]
    return []
