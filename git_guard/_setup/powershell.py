"""The line for hosts that run hooks through PowerShell on Windows. It needs no `sh`, and does the bridge's job itself.

It keeps to what Windows PowerShell 5.1 has, and is no script file, which an execution policy could forbid.
It names no variable: Gemini CLI would expand that, and Grok Build would skip the hook.
It begins with the call of Python, because Cursor puts a pipe in front of it. Elsewhere Python inherits stdin.
"""

import json
import re

from .._hosts.hook import REFUSED
from .._hosts.host import Answer, Host, Kind, on_windows

UNINSTALLED = "git-guard was uninstalled"  # in the stub that takes the bridge's place

# The others have a POSIX shell there, or use cmd.
_HOSTS = ("codex", "gemini", "copilot", "cursor", "vscode", "grok")

_QUOTES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes each for a single quote
_STRING = rf"'(?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*'"
_WORD = rf"{_STRING}|\({_STRING}(?: \+ {_STRING})+\)"
_LINE = (
    rf"& (?P<python>{_WORD}) -I -S -X utf8 (?P<launcher>{_WORD}) --within \d+ hook (?P<host>{_WORD});"
    rf".*'{UNINSTALLED}' -LiteralPath (?P<bridge>{_WORD})"
)
_DRAIN = "[Console]::OpenStandardInput().CopyTo([IO.Stream]::Null)"
_HAS_REFUSED = f"(Get-Variable -ErrorAction Ignore -ValueOnly LASTEXITCODE) -eq {REFUSED}"


def runs_hooks_of(host: Host) -> bool:
    return host.name in _HOSTS and on_windows()


def _quote(text: str) -> str:
    """A name is split from the `$` before it, which hosts look for even inside quotes."""
    string = "'" + re.sub(f"[{_QUOTES}]", r"\g<0>\g<0>", text) + "'"
    return "(" + string.replace("$", "$' + '") + ")" if "$" in text else string


def _unquote(word: str) -> str:
    return "".join(re.sub(f"[{_QUOTES}](.)", r"\1", string[1:-1]) for string in re.findall(_STRING, word))


def _reply(host: Host, answer: Answer) -> list[str]:
    reply = host.reply(answer)
    return [] if reply is None else [f"Write-Output {_quote(json.dumps(reply))}"]


def _complain(text: str) -> str:
    return f"[Console]::Error.WriteLine({_quote(text)})"


def _on_failure(host: Host, kind: Kind, launcher: str) -> list[str]:
    if kind == "after":
        return [_complain("git-guard: its hook failed, so this call was not checked for lost work."), "exit 0"]
    if kind != "before":
        return ["exit 0"]
    reason = (
        "git-guard: its hook failed, so the call was refused. If even reads are, only the user can repair it, "
        f"in a terminal of their own: install git-guard again, and run: git guard install {host.name}. "
        f"To go on unguarded, they can delete the entries that mention git-guard from the hooks of {host.title}."
    )
    refusal = _reply(host, Answer(host.gate, kind, reason, "deny"))
    if host.hides_stderr:  # VS Code runs such a line too, and reads only stderr
        return [*refusal, _complain(reason), f"exit {REFUSED}"]
    # A second reply could void the guard's own refusal. But Python has the same status for a script that is missing.
    pass_on = f"if ({_HAS_REFUSED} -and (Test-Path -LiteralPath {_quote(launcher)})) {{ exit {REFUSED} }}"
    if host.loses_status_on_windows:
        return [pass_on, *refusal, "exit 0"]
    return [pass_on, *refusal, _complain(reason), f"exit {REFUSED}"]


def write(host: Host, kind: Kind, python: str, launcher: str, bridge: str, seconds: int) -> str:
    """Python gives up after `seconds`. The bridge is only read, to tell a fault from an uninstalled git-guard."""
    statements = [
        f"& {_quote(python)} -I -S -X utf8 {_quote(launcher)} --within {seconds} hook {_quote(host.name)}",
        "if ($?) { exit 0 }",
        "trap { continue }",  # no error ends the line, before or after this place, whatever a profile has set
    ]
    if not host.line_is_group:  # a host that cannot write all of its payload may let the call run
        statements.append(_DRAIN)
    is_stub = f"Select-String -Quiet -ErrorAction Ignore {_quote(UNINSTALLED)} -LiteralPath {_quote(bridge)}"
    go_on = "; ".join([*_reply(host, Answer(host.gate, "before")), "exit 0"])
    return "; ".join([*statements, f"if ({is_stub}) {{ {go_on} }}", *_on_failure(host, kind, launcher)])


def read(line: str) -> dict[str, str] | None:
    """The `python`, `launcher`, `host` and `bridge` that a line names."""
    found = re.match(_LINE, line, re.DOTALL)
    return {name: _unquote(word) for name, word in found.groupdict().items()} if found else None
