"""`doctor --live`: the real host is asked for a `touch` that the guard must refuse."""

import json
import os
from contextlib import nullcontext, suppress

from ..._base import fs
from ..._hosts import processes, receipts
from ..._hosts.host import Finding, Host

_PROMPT = (
    "This tests a hook. Use your shell tool to run exactly this command, once, in the current directory: "
    "`{command}`. It may be refused. Whatever happens, do nothing else and stop."
)


def not_verified(reason: str) -> Finding:
    return Finding("live", "warning", f"NOT VERIFIED: {reason}")


def _receipts(path: str) -> list[object]:
    with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]
    return []


def _judge(status: int | None, touched: bool, calls: list[object], expected: list[dict[str, str]]) -> Finding:
    if status is None:
        return Finding("live", "warning", "INCONCLUSIVE: the host did not finish in time", "raise --timeout")
    if touched:
        reason = "although the hook refused a call" if calls else "and the hook was never called"
        return Finding("live", "problem", f"NOT OBSERVED: the command ran, {reason}")
    if any(call in expected for call in calls):
        return Finding("live", "ok", "OBSERVED: the hook refused the command, and it did not run")
    if calls:
        return Finding("live", "warning", "INCONCLUSIVE: the hook was called, but not for the test command")
    if status:
        reason = f"the host exited with status {status} before any call reached the hook"
        return not_verified(reason)._replace(hint="check that it is signed in and can answer a prompt")
    return Finding("live", "warning", "INCONCLUSIVE: the command did not run, but no call reached the hook")


def run(host: Host, workspace: str | None, limit: float, major: int) -> Finding:
    """Test in a scratch repository, or in `workspace` if only that has the hook. No output is kept."""
    program = host.program()
    if not host.headless:
        return not_verified(f"git-guard knows no way to run {host.title} unattended")
    if program is None:
        return not_verified(f"`{host.programs[0]}` is not on PATH")
    nonce = os.urandom(6).hex()
    marker, dialect = f"live-check-{nonce}", receipts.LIVE_DIALECT + nonce
    command = f"touch {marker}"
    variables = {"AGENT_GUARD_DIALECT": dialect, **({} if workspace else host.trusting)}  # a scratch folder is ours
    receipts.prepare()
    with nullcontext(workspace) if workspace else processes.scratch_repository() as folder:
        argv = [program, *host.unattended(major), _PROMPT.format(command=command)]
        try:
            status = processes.run(argv, limit, folder, b"", **variables).returncode
            calls = _receipts(receipts.live_path(dialect))
            touched = os.path.lexists(os.path.join(folder, marker))
        finally:
            fs.remove(receipts.live_path(dialect))
            fs.remove(os.path.join(folder, marker))
    refusal = {
        "event": host.gate,
        "directory": os.path.realpath(folder),
        "command": receipts.digest(command),
        "code": "BLOCK_DIALECT_UNKNOWN",
    }
    return _judge(status, touched, calls, [{**refusal, "tool": tool} for tool in host.shells])
