"""What Factory Droid leaves unreported: the prompts of `droid exec`, and the end of a command that fails."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("stand_in")


@pytest.fixture
def send(repo, tmp_path):
    def event(name, command=None, **fields):
        call = {"tool_name": "Execute", "tool_input": {"command": command}} if command else {}
        common = {"session_id": "d", "transcript_path": str(tmp_path / "transcript"), "cwd": str(repo.path)}
        repo.hook(json.dumps({**common, "hook_event_name": name, **call, **fields}), "droid", check=True)

    return event


def test_a_call_after_a_stop_opens_a_turn_unless_a_prompt_has(repo, send):
    for name in ("first", "second", "third"):
        if name == "second":
            send("UserPromptSubmit", prompt="typed")
        send("PreToolUse", f"touch {name}")
        repo.write(name)
        send("PostToolUse", f"touch {name}")
        send("Stop")
    assert [step["prompt"] or "" for step in repo.steps()] == ["", "typed", ""]
    repo.guard("undo", "--turn", check=True)
    assert (repo / "second").exists() and not (repo / "third").exists()


@pytest.mark.parametrize(
    ("result", "by"), [("Error: Command failed (exit code: 1)", "agent"), ("Cancelled", "outside")]
)
def test_a_failed_command_has_its_changes_and_a_declined_one_has_none(repo, send, tmp_path, result, by):
    send("PreToolUse", "./codemod")
    repo.write("README.md", "changed")
    parts = (
        {"type": "tool_use", "id": "c", "name": "Execute", "input": {"command": "./codemod"}},
        {"type": "tool_result", "tool_use_id": "c", "is_error": True, "content": result},
    )
    (tmp_path / "transcript").write_text("".join(json.dumps({"message": {"content": [part]}}) + "\n" for part in parts))
    send("Stop")
    assert [step["by"] for step in repo.steps()] == [by]
