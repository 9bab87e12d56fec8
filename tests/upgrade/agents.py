"""Stand-ins for the hosts. Each finds its hook in its own settings, and calls it as the real host does."""

import json
import re
import tomllib
import zlib
from pathlib import Path
from typing import NamedTuple

from support import run


class Host(NamedTuple):
    settings: str
    tool: str
    before: str = "PreToolUse"
    after: str = "PostToolUse"


HOSTS = {
    "claude": Host(".claude/settings.json", "Bash"),
    "kimi": Host(".kimi-code/config.toml", "Bash"),
    "codex": Host(".codex/hooks.json", "Bash"),
    "gemini": Host(".gemini/settings.json", "run_shell_command", "BeforeTool", "AfterTool"),
    "opencode": Host(".config/opencode/plugins/git-guard.js", "bash"),
    "copilot": Host(".copilot/hooks/git-guard.json", "bash", "preToolUse", "postToolUse"),
    "dsh": Host(".dsh/cordis.patch.yml", "bash"),
    "zcode": Host(".zcode/cli/config.json", "Bash"),
    "cursor": Host(".cursor/hooks.json", "Shell", "preToolUse", "postToolUse"),
}

_OPENCODE = """
const [source, directory, command] = JSON.parse(process.argv[1]);
const handlers = await (await import(`data:text/javascript,${encodeURIComponent(source)}`)).GitGuard({ directory });
await handlers["tool.execute.before"]({ tool: "bash", sessionID: "s1", callID: command }, { args: { command } })
  .catch((error) => console.log(JSON.stringify({ kind: "deny", reason: error.message })));
"""
_DSH = """
const [file, config, cwd, command] = JSON.parse(process.argv[1]);
const handlers = {}, ignore = () => {};
const on = (event, handler) => (handlers[event] = handler);
(await import(file)).apply({ on, tools: { register: ignore }, systemPrompt: { section: ignore } }, config);
const agent = { session: { header: { id: "s1", cwd } } };
const exec = { name: "bash", token: Symbol(), callId: command, arguments: { command }, agent };
console.log(JSON.stringify(await handlers["tools/pre-execute"](exec, async () => ({ kind: "allow" }))));
"""


def settings_file(host):
    return Path.home() / HOSTS[host].settings


def hook_entries(host, event):
    """What the settings of a host without a plugin hold for one event."""
    text = settings_file(host).read_text()
    if host == "kimi":
        return [entry for entry in tomllib.loads(text)["hooks"] if entry["event"] == event]
    hooks = json.loads(text)["hooks"]
    return hooks.get("events", hooks)[event]


def _call_line(host, event, project, command):
    (entry,) = hook_entries(host, event)
    (hook,) = entry.get("hooks", [entry])
    argv = [hook["command"], *hook["args"]] if "args" in hook else ["sh", "-c", hook.get("command") or hook["bash"]]
    tool, arguments, session = HOSTS[host].tool, {"command": command}, project.path.name
    if host == "copilot":
        payload = {"sessionId": session, "toolName": tool, "toolArgs": json.dumps(arguments)}
    else:
        payload = {"conversation_id" if host == "cursor" else "session_id": session, "hook_event_name": event}
        payload |= {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"t{zlib.crc32(command.encode())}"}
    return run(*argv, cwd=project.path, stdin=json.dumps({**payload, "cwd": str(project.path)}), check=True).stdout


def _node(script, *arguments):
    return run("node", "--input-type=module", "-e", script, json.dumps(arguments), check=True).stdout


def refusal(host, project, command):
    """Offer a command to a host's hook, and never run it. The reply if that stops the call, or else None."""
    text = settings_file(host).read_text()
    if host == "opencode":
        said = _node(_OPENCODE, text, str(project.path), command)
    elif host == "dsh":
        file, config = map(json.loads, re.findall(r"(?:name|config): (.*)", text))
        said = _node(_DSH, file, config, str(project.path), command)
    else:
        said = _call_line(host, HOSTS[host].before, project, command)
    reply = json.loads(said or "{}")
    key = {"gemini": "decision", "cursor": "permission", "opencode": "kind", "dsh": "kind"}.get(host)
    decision = reply.get("hookSpecificOutput", reply).get(key or "permissionDecision")
    assert decision in (None, "allow", "deny"), said
    return said if decision == "deny" else None


def prompt(project, text):
    """Claude Code's hook at a prompt."""
    ((hook,),) = (entry["hooks"] for entry in hook_entries("claude", "UserPromptSubmit"))
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": project.path.name, "cwd": str(project.path)}
    run("sh", "-c", hook["command"], cwd=project.path, stdin=json.dumps({**payload, "prompt": text}), check=True)


def start(project, command):
    """Claude Code's hook before a call, and then the command. It must use only relative paths in the project."""
    assert not refusal("claude", project, command)
    run("bash", "-c", command, cwd=project.path, check=True)


def finish(project, command):
    """Claude Code's hook after a call. Returns what the agent is told."""
    return _call_line("claude", HOSTS["claude"].after, project, command)


def act(project, command):
    start(project, command)
    finish(project, command)
