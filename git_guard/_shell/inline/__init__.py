"""Inline Python, Node, Perl and awk: code in, and out the shell commands that would destroy the same."""

import re


def quoted(code: str) -> list[str]:
    """The strings in code that is not parsed."""
    return [text for _, text in re.findall(r"""(["'`])([^"'`\n]*)\1""", code)]
