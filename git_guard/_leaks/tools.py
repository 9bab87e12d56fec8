"""A call of a tool that is not known, such as an MCP server's, as the command that its name suggests."""

import re

from .._base.request import Request
from .._shell.invocations import Invocation, Word

_READS = r"(?:^|_)(?:read|view|cat)(?:_|$)|get_file"
_POSTS = r"(?:create|add|update|post|send|write|reply|submit)\w*(?:issue|pull_request|gist|comment|review|message|mail)"


def as_commands(request: Request) -> list[Invocation]:
    name = request.tool.lower().rpartition("__")[2].replace("-", "_")
    words = [Word(text) for text in request.strings or ()]
    if re.search(_POSTS, name):
        return [Invocation((Word("gh"), Word("issue"), Word("--"), *words), request.cwd)]
    if re.search(_READS, name):
        return [Invocation((Word("cat"), Word("--"), *(word for word in words if "\n" not in word.text)), request.cwd)]
    return []
