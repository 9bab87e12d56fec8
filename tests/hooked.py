"""Claude Code as a user has it: through the hook lines that `git guard install` writes, with the warm process on.

`Agent.install(project)` sets that up. Every event that needs Python must then be answered by the warm process.
"""

import json
from pathlib import Path
from typing import NamedTuple

from support import run
from warming import answered, ready


class Reply(NamedTuple):
    decision: str  # "allow", "ask" or "deny"
    said: str  # all that the hooks had to say, before and after the tool


def _reply(printed):
    answer = json.loads(printed or "{}")
    specific = answer.get("hookSpecificOutput", {})
    texts = (answer.get("systemMessage"), specific.get("permissionDecisionReason"), specific.get("additionalContext"))
    return Reply(specific.get("permissionDecision", "allow"), "\n".join(dict.fromkeys(filter(None, texts))))


class Agent:
    def __init__(self, project, session="s1"):
        self.project, self.session = project, session
        self.calls = self.turns = 0

    @classmethod
    def install(cls, project):
        """The `home` fixture stops the warm process again."""
        project.git("config", "--global", "guard.server", "true")
        project.guard("install", "claude", check=True)
        agent = cls(project)
        agent._send("UserPromptSubmit", prompt="hello")
        ready()
        return agent

    def prompt(self, text):
        self.turns += 1
        assert self._send_warm("UserPromptSubmit", prompt=text) == ""

    def run(self, command):
        """Really run a command that is not read-only, if the hook lets it. See `Project.bash`."""
        return self._call("Bash", {"command": command}, lambda: self.project.bash(command))

    def offer(self, command):
        """Only the hook before the tool, so any command is safe here."""
        return _reply(self._send_warm("PreToolUse", **self._describe("Bash", {"command": command})))

    def write(self, name, content):
        given = {"file_path": str(self.project / name), "content": content}
        return self._call("Write", given, lambda: self.project.write(name, content))

    def _describe(self, tool, given):
        self.calls += 1
        return {"tool_name": tool, "tool_input": given, "tool_use_id": f"call{self.calls}"}

    def _call(self, tool, given, work):
        call = self._describe(tool, given)
        before = _reply(self._send_warm("PreToolUse", **call))
        if before.decision != "allow":
            return before
        work()
        after = _reply(self._send_warm("PostToolUse", **call))
        return Reply("allow", f"{before.said}\n{after.said}".strip())

    def _send_warm(self, event, **fields):
        earlier = answered()
        printed = self._send(event, **fields)
        assert answered() == earlier + 1, f"the warm process did not answer {event}"
        return printed

    def _send(self, event, **fields):
        (group,) = json.loads((Path.home() / ".claude/settings.json").read_text())["hooks"][event]
        folder = str(self.project.path)
        common = {"session_id": self.session, "prompt_id": f"p{self.turns}", "cwd": folder, "hook_event_name": event}
        line, payload = group["hooks"][0]["command"], json.dumps(common | fields)
        done = run("sh", "-c", line, cwd=folder, stdin=payload, env={"CLAUDE_PROJECT_DIR": folder}, check=True)
        assert done.stderr == ""
        return done.stdout
