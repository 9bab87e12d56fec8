"""Made-up calls in a scratch repository. They compile the patterns and load the parser that a real call would."""

import json
import os
from contextlib import suppress

from ... import _git
from ..._base import environment, fs
from ..._base.request import Request
from ..._operations import guarding, turning
from .. import load, payloads

_COMMANDS = (
    """cd . && A=1 make "$A" 'x' 2>&1 | tail -n 5 >out; python3 - <<'EOF'\nprint(1)\nEOF""",
    "make test -s; python3 -m pytest -q; sed -i s/1/2/ a",
    "rm a",
)


def perform(folder: str) -> None:
    """No command is run, and nothing outside the folder is written."""
    project = os.path.join(folder, "project")
    tools = [("Edit", {"file_path": f"{project}/a", "old_string": "1", "new_string": "2"})]
    tools += [("Bash", {"command": command}) for command in _COMMANDS]
    variables = {"HOME": folder, "PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}

    def read(event: str, **fields: object) -> Request | None:
        raw = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": project, **fields}).encode()
        request = payloads.read(raw, load("claude")).request
        return request and request._replace(env=variables)

    with suppress(Exception), environment.of(variables):
        os.makedirs(project)
        _git.git(project, "init", "--quiet", "--template=")
        if request := read("UserPromptSubmit", prompt="a prompt"):
            turning.begin(request, "a prompt")
        for tool, given in tools:
            if request := read("PreToolUse", tool_name=tool, tool_input=given, tool_use_id="t"):
                guarding.before(request)
                with open(f"{project}/a", "a") as file:
                    file.write("1\n")
                guarding.after(request)
    fs.remove_tree(folder)
