"""What a line of arguments for tmux has a shell run."""

import getopt
import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from .._base.errors import GuardError

_OWN_OPTIONS = "2CDlNuVvc:f:L:S:T:"
# The commands that type or start something, with their aliases and options. tmux takes any start of a name.
_COMMANDS = (
    ("send-keys", "send", "FHKlMRXc:N:t:"),
    ("new-session", "new", "AdDEPXc:e:f:F:n:s:t:x:y:"),
    ("new-window", "neww", "abdkPSc:e:F:n:t:"),
    ("split-window", "splitw", "bdfhIPvZc:e:F:l:p:t:"),
    ("respawn-pane", "respawnp", "kc:e:t:"),
    ("respawn-window", "respawnw", "kc:e:t:"),
    ("run-shell", "run", "bCEc:d:t:"),
)
_KEY = r"(?i)(?:[CMS]-)+\S+|\^.|(?:KP)?Enter|Escape|Up|Down|Left|Right|Home|End|BSpace|B?Tab|F\d+"


def _typed(key: str) -> str:
    """Any key with a name is taken to end the line."""
    return " " if key.lower() == "space" else "\n" if re.fullmatch(_KEY, key) else key


def _script(name: str, words: list[str]) -> tuple[str, str]:
    """The folder that a command names, and what it runs. Either may be empty."""
    for whole, alias, spec in _COMMANDS:
        if name == alias or whole.startswith(name):
            pairs, rest = getopt.getopt(words, spec)
            options = dict(pairs)
            if whole == "send-keys":
                return "", "".join(rest if "-l" in options else map(_typed, rest)).strip()
            return options.get("-c", ""), rest[0] if len(rest) == 1 else shlex.join(rest)
    return "", ""


def _scripts(line: str) -> Iterator[tuple[str, str]]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters, lexer.escapedquotes = " ", True, "", "'\""
    options, words = getopt.getopt(list(lexer), _OWN_OPTIONS)
    yield from (("", script) for option, script in options if option == "-c")
    parts = (part for word in words for part in ((word[:-1], ";") if word[1:].endswith(";") else (word,)))
    for is_separator, command in groupby(parts, ";".__eq__):
        if not is_separator:
            name, *rest = command
            folder, script = _script(name, rest)
            yield (folder, script) if script else ("", shlex.join(("tmux", name, *rest)))


def as_shell_input(line: str) -> dict[str, str]:
    """Text that is typed counts as run, since Enter may come in a call of its own."""
    try:
        scripts = list(_scripts(line))
    except (ValueError, getopt.GetoptError) as error:
        raise GuardError(f"its tmux command cannot be read ({error})", "write it more plainly") from None
    if len(scripts) == 1:
        return {"workdir": scripts[0][0], "command": scripts[0][1]}
    parts = (f"(cd {shlex.quote(folder)} || exit\n{script}\n)" if folder else script for folder, script in scripts)
    return {"command": "\n".join(parts)}
