"""A project on Windows, and Claude Code at work in it.

Under wine neither Git's sh nor PowerShell runs. So the hook is started as the bridge would start it, a command is only
shown to it, and the test does in Python what the command would have done.
"""

import _winapi
import json
import os
import sys
from contextlib import contextmanager

from git_guard._base import fspaths

from support import Project, run


class WindowsProject(Project):
    calls = 0

    def printed(self, *arguments):
        return json.loads(self.guard(*arguments, "--json").stdout)

    def code(self, command, dialect="bash"):
        """The verdict's code. Nothing is saved or run."""
        return self.printed("check", "--dialect", dialect, command)["code"]

    def event(self, name, **fields):
        payload = {"session_id": "s1", "cwd": str(self.path), "hook_event_name": name, **fields}
        hook = (sys.executable, "-I", "-S", "-X", "utf8", fspaths.launcher(), "hook", "claude")
        done = run(*hook, cwd=self.path, stdin=json.dumps(payload, ensure_ascii=False), check=True)
        assert "no snapshot" not in done.stdout and "could not be checked" not in done.stdout, done.stdout
        return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})

    @contextmanager
    def tool(self, name, **given):
        """The hooks before and after a tool, which must be allowed to run."""
        self.calls += 1
        call = {"tool_name": name, "tool_input": given, "tool_use_id": f"call{self.calls}"}
        answer = self.event("PreToolUse", **call)
        assert answer.get("permissionDecision", "allow") == "allow", answer
        yield
        self.event("PostToolUse", **call)

    def script(self):
        """A call that no reading can see through."""
        return self.tool("Bash", command="make generate")

    def edit(self, name, content):
        with self.tool("Write", file_path=str(self / name), content=content):
            self.write(name, content)


def in_git_bash(path):
    """How Git Bash spells a path on drive C."""
    return "/c" + path.as_posix()[2:]


def force_unlink(path):
    os.chmod(path, 0o666)
    os.unlink(path)


@contextmanager
def unshared(path):
    """Holds a file open so that nobody else can even read it, as databases and Office do."""
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    handle = _winapi.CreateFile(str(path), access, 0, _winapi.NULL, _winapi.OPEN_EXISTING, 0, _winapi.NULL)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)
