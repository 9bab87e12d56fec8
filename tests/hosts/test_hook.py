"""`git guard hook HOST` as a process. No command here is ever run."""

import json
import os
import sys

import pytest

from git_guard._base.request import MAX_PAYLOAD

from stand_ins import HOSTS
from support import guard, run

pytestmark = pytest.mark.usefixtures("stand_in")

FORCE_PUSH = "git push --force origin main"
NEEDS_ASKING = "cd drafts && rm plan.md"


def payload(project, host, command, after=False):
    event = next(name for name, kind in HOSTS[host].events.items() if kind == ("after" if after else "before"))
    return project.payload(command, event, tool_name=HOSTS[host].tools[0])


def reply(project, host, command, after=False, **options):
    done = project.guard("hook", host, stdin=payload(project, host, command, after), check=True, **options)
    assert done.stderr == "", "Gemini CLI would read it as the answer"
    return json.loads(done.stdout) if done.stdout else None


def decision(host, reply):
    """The decision and the reason, from where each host looks for them."""
    if host == "gemini":
        return reply.get("decision"), reply.get("reason")
    if host == "cursor":
        return reply.get("permission"), reply.get("agent_message")
    fields = reply if host == "copilot" else reply.get("hookSpecificOutput", {})
    return fields.get("permissionDecision"), fields.get("permissionDecisionReason")


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("host", HOSTS)
def test_each_host_is_answered_in_its_own_form(project, host):
    assert reply(project, host, "make test") == ({} if host == "cursor" else None)

    verdict, reason = decision(host, reply(project, host, FORCE_PUSH))
    assert verdict == "deny"
    assert reason.startswith("git-guard: [BLOCK_FORCE_PUSH] ")

    before = reply(project, host, "rm NOTES.md")
    assert decision(host, before) == (None, None), "going on is never an approval"
    [saved] = project.log()
    (project / "NOTES.md").unlink()
    after = reply(project, host, "rm NOTES.md", after=True)
    assert (saved["txid"] in str(after)) == (host in ("gemini", "cursor", "copilot", "qwen", "droid"))
    assert saved["txid"] in str([before, after])

    verdict, reason = decision(host, reply(project, host, NEEDS_ASKING))
    assert verdict == ("ask" if host in ("claude", "dsh", "zcode", "copilot", "qwen", "pi", "vscode") else "deny")
    assert "COMPOUND_CWD_DELETE" in reason
    assert ("ask the user to run it themselves" in reason) == (verdict == "deny")
    assert ("Always allow" in reason) == (host == "zcode")


def test_a_save_is_told_to_both_the_agent_and_the_user_in_one_line(project):
    note = reply(project, "claude", "rm NOTES.md")
    assert note["systemMessage"] == note["hookSpecificOutput"]["additionalContext"]
    assert project.log()[0]["txid"] in note["systemMessage"]
    assert "\n" not in note["systemMessage"]


def call(**fields):
    return json.dumps({"cwd": "/", "tool_name": "Bash", "tool_input": {"command": "make"}, **fields})


BAD = {
    "is empty": " \n",
    "is not JSON": '{"tool_name": "Bash", ',
    "can't decode": '{"tool_name": "\udcff"}',
    "is not a JSON object": "[]",
    "nested too deeply": "[" * 200_000,
    "names no tool": "{}",
    "`tool_name` that is not a string": call(tool_name=["Bash"]),
    "no object of tool arguments": call(tool_input=None),
    "has no `command`": call(tool_input={}),
    "`command` that is not a string": call(tool_input={"command": ["make"]}),
    "no absolute `cwd`": call(cwd="relative"),
    "NUL character": call(cwd="/a\0b"),
    "names no file": call(tool_name="Write", tool_input={}),
}


@pytest.mark.parametrize("reason", BAD)
def test_a_malformed_payload_is_refused(reason):
    done = guard("hook", "claude", stdin=BAD[reason])
    assert (done.returncode, done.stdout) == (2, "")
    assert reason in done.stderr
    assert "hint: " in done.stderr


def test_the_payload_limit(repo):
    def write(size, event="PreToolUse"):
        arguments = {"file_path": "big.txt", "content": "x" * size}
        return repo.guard("hook", "claude", stdin=repo.payload("", event, tool_name="Write", tool_input=arguments))

    assert write(17 << 20).returncode == 0
    done = write(MAX_PAYLOAD)
    assert done.returncode == 2
    assert "over the limit of 32 MiB" in done.stderr
    assert write(MAX_PAYLOAD, "PostToolUse").returncode == 0


@pytest.mark.parametrize("text", ['{"hook_event_name": "PostToolUse", "tool_', '{"hook_event_name": "Stop"}'])
def test_only_a_call_that_has_yet_to_run_is_ever_refused(text):
    done = guard("hook", "claude", stdin=text)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_an_unknown_host_is_refused():
    done = guard("hook", "clod", stdin=call())
    assert done.returncode == 2
    assert "unknown host 'clod'" in done.stderr


def test_a_broken_dependency_refuses_before_the_tool_and_not_after(project, tmp_path):
    (tmp_path / "tree_sitter.py").write_text("raise ImportError('damaged')")
    broken = {"PYTHONPATH": str(tmp_path)}
    command = "if true; then rm NOTES.md; fi"
    done = project.guard("hook", "claude", stdin=project.payload(command), env=broken)
    assert done.returncode == 2
    assert "damaged" in done.stderr
    assert decision("claude", reply(project, "claude", command, after=True, env=broken) or {})[0] is None


def test_a_state_folder_that_cannot_be_made_does_not_matter(project, home):
    (home / "file").touch()
    said = reply(project, "claude", "rm -r node_modules", env={"XDG_STATE_HOME": str(home / "file")})
    assert decision("claude", said or {})[0] is None


@pytest.mark.thorough
def test_work_that_is_stuck_is_refused_by_the_watchdog(project):
    stuck = (
        "import sys, time; from git_guard.__main__ import main\n"
        "sys.addaudithook(lambda event, args: event == 'open' and 'NOTES' in str(args) and time.sleep(99))\n"
        "sys.exit(main())"
    )
    project.git("config", "guard.timeout", "0.5")
    done = run(sys.executable, "-c", stuck, "hook", "kimi", stdin=project.payload("rm NOTES.md"), check=True)
    verdict, reason = decision("kimi", json.loads(done.stdout))
    assert verdict == "deny"
    assert "TOO_LARGE" in reason


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("Bash", {"command": "rm NOTES.md"}), ("Write", {"file_path": "NOTES.md", "content": "new"})],
)
def test_an_everyday_call_loads_only_its_own_host(project, tool, arguments):
    payload = project.payload("", tool_name=tool, tool_input=arguments)
    done = project.guard("hook", "claude", stdin=payload, env={"PYTHONVERBOSE": "1"}, check=True)
    assert [name for name in HOSTS if f"import 'git_guard._hosts.{name}'" in done.stderr] == ["claude"]


def test_the_hook_imports_nothing_heavy():
    code = "import sys, git_guard._hosts.hook; git_guard._hosts.every(); print(*sys.modules)"
    root = os.path.dirname(sys.modules["git_guard"].__path__[0])
    loaded = set(run(sys.executable, "-S", "-c", code, cwd=root, check=True).stdout.split())
    heavy = {"typer", "pygit2", "tomlkit", "dataclasses", "pathlib", "shutil", "tempfile", "hashlib", "sqlite3"}
    assert not loaded & {*heavy, "subprocess", "git_guard._setup"}
