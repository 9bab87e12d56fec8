"""What the agent and the person are told through the bridge, and which tools it lets by."""

import json
import re

import pytest

from git_guard._hosts import tools

from support import BRIDGE

NEWS = "took back work of yours"


def event(repo, name, **fields):
    payload = {"session_id": "s1", "prompt_id": "p1", "cwd": str(repo.path), "hook_event_name": name, **fields}
    return repo.hook(json.dumps(payload), check=True).stdout


def call(repo, tool, given, script=":", **fields):
    """Returns all that both hooks say. See `Project.bash` for the script."""
    fields |= {"tool_name": tool, "tool_input": given, "tool_use_id": f"t{len(str(given))}"}
    said = event(repo, "PreToolUse", **fields)
    repo.bash(script)
    return said + event(repo, "PostToolUse", **fields)


def shell(repo, command, **fields):
    return call(repo, "Bash", {"command": command}, command, **fields)


def test_the_bridge_passes_the_same_tools():
    listed = re.search(r"tool_reads\(\) \{.*? in\n(.*?)\t\*\)", BRIDGE.read_text(), re.DOTALL)[1]
    assert set(re.findall(r"\w+", listed)) == tools.PASSED_OVER


def test_a_tool_that_reads_needs_no_python(repo):
    payload = repo.payload("", tool_name="Read", tool_input={"file_path": "README.md"})
    assert repo.hook(payload, python="/no/python").returncode == 0
    decoy = repo.payload("", tool_name="mcp__files__put", tool_input={"tool_name": "Read"})
    assert repo.hook(decoy, python="/no/python").returncode == 2


def test_an_unknown_tool_is_like_an_unknown_program(repo, home):
    repo.write("NOTES.md")
    (outside := home / "report.txt").write_text("mine\n")
    before = repo.files()
    given = {"edits": [{"target": str(outside)}], "count": 2}
    assert "NOTES.md" in call(repo, "mcp__files__put", given, "echo junk | tee NOTES.md ../report.txt")
    repo.guard("undo", check=True)
    assert repo.files() == before and outside.read_text() == "mine\n"


@pytest.mark.parametrize(
    "fields", [{"prompt": "<task-notification>done</task-notification>"}, {"prompt": "go on", "source": "loop_wakeup"}]
)
def test_what_the_host_sends_by_itself_starts_no_turn(repo, fields):
    event(repo, "UserPromptSubmit", prompt="build it")
    shell(repo, "touch one")
    event(repo, "UserPromptSubmit", prompt_id="p2", **fields)
    shell(repo, "touch another", prompt_id="p2")
    assert [step["prompt"] for step in repo.steps()] == ["build it"] * 2
    repo.guard("undo", "--turn", check=True)
    assert repo.git("status", "--short") == ""


@pytest.mark.parametrize("at", ["prompt", "read-only command", "tool that reads"])
def test_the_agent_hears_once_of_an_undo(repo, at):
    def go_on(session="s1"):
        if at == "prompt":
            return event(repo, "UserPromptSubmit", prompt="next", prompt_id="p2", session_id=session)
        tool, given = ("Read", {"file_path": "f"}) if at == "tool that reads" else ("Bash", {"command": "ls"})
        return call(repo, tool, given, session_id=session)

    shell(repo, "touch helper.py")
    repo.guard("undo", check=True)
    assert go_on("s2") == ""
    told = json.loads(go_on())["hookSpecificOutput"]["additionalContext"]
    assert NEWS in told and "helper.py" in told and go_on() == ""


def test_the_agent_hears_of_every_file_and_of_its_branch(repo):
    for command in ("git switch -qc topic", *(f"touch file{number}" for number in range(6))):
        repo.agent(command)
    for _ in range(7):
        repo.guard("undo", check=True)
    told = shell(repo, "ls")
    assert all(f"file{number}" in told for number in range(6)) and "deleted topic, checked out main" in told


@pytest.mark.parametrize(("reason", "author"), [("stop", "agent"), ("permission_denied", "outside")])
def test_an_interrupt_ends_the_call_unless_that_was_declined(repo, reason, author):
    repo.hook(repo.payload("./codemod"), check=True)
    repo.append("README.md", "a line")
    assert event(repo, "Interrupt", reason=reason) == ""
    assert [step["by"] for step in repo.steps()] == [author]


def test_an_agent_hears_nothing_of_its_own_undo_or_of_one_that_was_redone(repo):
    shell(repo, "touch one")
    assert shell(repo, "git guard undo") + shell(repo, "touch three") == ""
    repo.guard("undo", check=True)
    repo.guard("redo", check=True)
    assert shell(repo, "ls") == ""


def test_only_a_real_loss_is_announced(repo):
    repo.write("NOTES.md", "some words\n")
    routine = ("sed -i s/some/more/ NOTES.md", "echo x >scratch.py", "echo other >scratch.py", "rm scratch.py")
    assert [shell(repo, command) for command in routine] == [""] * 4
    assert repo.log()[0]["command"] == "rm scratch.py"
    assert "NOTES.md" in shell(repo, "rm NOTES.md")


def test_a_turn_that_changed_something_ends_in_one_line_for_the_person(repo):
    event(repo, "UserPromptSubmit", prompt="build it")
    assert event(repo, "Stop") == ""
    shell(repo, "seq 3 >new.txt; echo other >README.md")
    id = repo.steps()[0]["turn_id"]
    line = f"git-guard: prompt {id} changed 2 files, +4 -1."
    line += f" `git guard review` shows it, and `git guard undo {id}` takes it back."
    assert json.loads(event(repo, "Stop")) == {"systemMessage": line}
    assert event(repo, "Stop") == ""


def test_a_call_that_comes_through_two_hooks_is_not_taken_for_declined(repo):
    notes = repo.write("NOTES.md")
    for _ in range(2):
        repo.hook(repo.payload("rm NOTES.md"), check=True)
    notes.unlink()
    repo.guard("undo", check=True)
    assert notes.exists()
