"""What the skill teaches, in the hosts' own sandboxes. Claude Code's needs `bwrap` and `socat`."""

import json
import shlex

import pytest

pytestmark = pytest.mark.parametrize("host", ["codex", "claude"])

PROBE = "python -c \"import os; print('store:', os.access(os.path.expanduser('~/.local/state'), os.W_OK))\""


@pytest.fixture
def sandboxed(stage, home):
    """Codex's recipe has `--sandbox workspace-write` already."""
    if stage.name == "claude":
        path = home / ".claude/settings.json"
        sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
        path.write_text(json.dumps(json.loads(path.read_text()) | {"sandbox": sandbox}))
        (stage.workspace / ".claude/.cc-writes").mkdir(0o700, parents=True)  # or its first command would have a step
    else:
        (home / ".bash_profile").write_text(f"PATH={shlex.quote(stage.environment['PATH'])}\n")  # for its login shell
        with open(home / ".codex/config.toml", "a") as config:  # the scratch home may be in /tmp
            config.write("\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n")
    return stage


def test_an_agent_takes_back_its_own_steps(sandboxed, repo, home):
    before = repo.files()
    lines = (PROBE, "rm NOTES.md", "echo new > made", "git guard undo", "git guard redo", *["git guard undo"] * 2)
    session = sandboxed.play(*map(sandboxed.shell, lines))
    assert "store: False" in session.heard and "Read-only file system" not in session.heard
    assert repo.files() == before
    steps = repo.steps()
    assert [step["by"] for step in steps] == [*["guard"] * 4, "agent", "agent"]
    assert all(step["undone"] for step in steps[-2:]) and len({step["session"] for step in steps}) == 1
    assert [each["state"] for each in repo.log()] == ["RESTORED"]
    assert not list(home.parent.rglob(".git-guard-*"))


def test_an_agent_marks_the_present_and_comes_back(sandboxed, repo):
    before = repo.files()
    lines = (PROBE, "git guard save mine && echo new > made", "echo more >> NOTES.md", "git guard rewind mine")
    session = sandboxed.play(*map(sandboxed.shell, lines))
    assert "store: False" in session.heard and "Saved as mine" in session.heard
    assert repo.files() == before
    assert [(step["by"], step["undone"]) for step in repo.steps()] == [("guard", False), *[("agent", True)] * 2]
