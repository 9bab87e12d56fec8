"""`doctor --probe`: the installed line, fed as its host would feed it. The commands are never run."""

import json
import os
import re
from collections.abc import Iterator

from ..._base.text import one_line
from ..._hosts import processes
from ..._hosts.hook import REFUSED
from ..._hosts.host import Answer, Finding, Host
from .. import lines

# Neither read-only nor simple, so that it needs Python and the parser's libraries.
_HARMLESS = 'for name in a b; do touch "probe-$name"; done'
_FORBIDDEN = "git push --force origin main"


def _is_reply(done: processes.Finished, host: Host, *, deny: bool) -> bool:
    """Did the hook give this answer in the host's own form, whatever its wording?"""
    try:
        reply = json.loads(done.stdout) if done.stdout.strip() else None
    except ValueError:
        return False
    said = re.search(r'"git-guard: (?:[^"\\]|\\.)*"', done.stdout)
    answer = Answer(host.gate, "before", json.loads(said[0]) if said else "", "deny" if deny else None)
    return done.returncode == 0 and reply == host.reply(answer)


def _judge(passed: bool, expected: str, done: processes.Finished) -> Finding:
    if passed:
        return Finding("probe", "ok", expected)
    ending = "no answer in time" if done.returncode is None else f"exit status {done.returncode}"
    said = one_line(done.stderr or done.stdout, 300) or "no output"
    return Finding("probe", "problem", f"expected that {expected}, but got {ending}: {said}")


def run(host: Host, line: str) -> Iterator[Finding]:
    with processes.scratch_repository() as workspace:
        scratch = os.path.dirname(workspace)

        def send(line: str, command: str) -> processes.Finished:
            payload = json.dumps({**host.sample({"command": command}), "cwd": workspace}).encode()
            state = os.path.join(scratch, "state")  # so a probe leaves no records, and is not taken for the host
            variables = {"XDG_STATE_HOME": state, "GIT_CONFIG_PARAMETERS": "'guard.server'='false'"}
            shell = lines.shell(host, shared=lines.is_shared(line))
            return processes.run([*shell, line], lines.TIMEOUT, workspace, payload, **variables)

        done = send(line, _HARMLESS)
        yield _judge(_is_reply(done, host, deny=False), "a harmless command goes on", done)

        done = send(line, _FORBIDDEN)
        blocked = _is_reply(done, host, deny=True) and "BLOCK_FORCE_PUSH" in done.stdout
        yield _judge(blocked, "a force push is blocked", done)

        if parts := lines.read(line):
            done = send(lines.write(host, parts._replace(python=os.path.join(scratch, "no-python"))), _HARMLESS)
            refused = (done.returncode == REFUSED and bool(done.stderr.strip())) or _is_reply(done, host, deny=True)
            yield _judge(refused, "a broken interpreter refuses", done)
