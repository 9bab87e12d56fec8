"""Where a turn ends, whose its changes are, and who is told what."""

import json
import sys
from pathlib import Path

import pytest
from real_hosts.recipes import RECIPES

from git_guard import _hosts

claude = pytest.mark.parametrize("host", ["claude"])
HERE = Path(__file__).parent
NEWS = "the user took back work of yours"


def test_the_line_at_the_end_is_for_the_person_alone(stage, repo):
    step = stage.shell("echo new >helper.py")
    if stage.name == "codex":  # only its full screen shows what hooks say
        stage.trust_project()
        shown = [sys.executable, str(HERE / "screen.py"), "takes it back"]
        session = stage.run([*shown, "codex", "--sandbox", "workspace-write", "--model", "mock", "go"], step)
    else:
        session = stage.play(step)
    line = f"prompt {repo.steps()[0]['turn_id']} changed 1 file, +1 -0"
    assert (line in session.output) == _hosts.load(stage.name).shows_at_stop
    if stage.recipe.again:
        assert line not in session.heard + stage.play_on(stage.shell("touch next")).heard


@pytest.mark.parametrize("host", [name for name, recipe in RECIPES.items() if recipe.again])
def test_the_model_hears_once_of_an_undo_between_prompts(stage, repo):
    stage.play(stage.write("helper.py", "new"))
    repo.guard("undo", check=True)
    session = stage.play_on(stage.shell("touch one"), stage.shell("touch two"))
    assert len({step["session"] for step in repo.steps() if step["by"] == "agent"}) == 1
    fullest = max((json.dumps(request) for request in session.requests), key=lambda text: text.count(NEWS))
    assert fullest.count(NEWS) == 1 and "That changed helper.py" in fullest


@pytest.mark.parametrize("host", [name for name, recipe in RECIPES.items() if recipe.tells_agent])
def test_the_model_hears_of_an_undo_in_the_middle_of_a_turn(stage, repo):
    session = stage.play(stage.write("helper.py", "new"), {**stage.shell("ls"), "meanwhile": "git guard undo"})
    assert NEWS in session.heard and not (repo / "helper.py").exists()


@claude
def test_a_background_subagents_end_starts_no_turn(stage, repo):
    before = repo.files()
    task = {"description": "help", "prompt": "SUBTASK", "subagent_type": "general-purpose", "run_in_background": True}
    stage.play(
        stage.write("first.py", "new"),
        stage.call("Agent", task),
        {**stage.write("its.py", "new"), "to": "SUBTASK"},
        {**stage.write("last.py", "new"), "once": "<task-notification>"},
    )
    steps = repo.steps()
    assert len(steps) == 3 and {(step["turn_id"], step["prompt"]) for step in steps} == {(steps[0]["turn_id"], "go")}
    repo.guard("undo", "--turn", check=True)
    assert repo.files() == before


@claude
def test_an_mcp_servers_edit_is_saved_and_undone_with_the_turn(stage, repo, tmp_path):
    before = repo.files()
    server = {"command": sys.executable, "args": [str(HERE / "notes_server.py")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": server}}))
    stage.environment["ENABLE_TOOL_SEARCH"] = "false"
    calls = (stage.call("mcp__notes__put", {"where": name, "text": "junk"}) for name in ("NOTES.md", "README.md"))
    stage.play(*calls, argv=f"{stage.recipe.argv},mcp__notes__put --mcp-config {tmp_path}/mcp.json")
    assert [(step["by"], step["tool"]) for step in repo.steps()] == [("agent", "mcp__notes__put")] * 2
    assert (repo / "NOTES.md").read_text() == "junk"
    repo.guard("undo", "--turn", check=True)
    assert repo.files() == before


def add_skill(home, command):
    folder = home / ".claude/skills/tidy"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: tidy\ndescription: Tidy up\n---\nDone: !`{command}`\n")


@claude
@pytest.mark.parametrize("invoker", ["model", "person"])
def test_a_skills_command_is_saved_and_undone_with_the_turn(stage, repo, home, invoker):
    before = repo.files()
    add_skill(home, "rm NOTES.md")
    if invoker == "model":
        stage.play(stage.call("Skill", {"skill": "tidy"}), argv=f"{stage.recipe.argv},Skill")
    else:
        stage.play(argv=stage.recipe.argv.replace("-p go", "-p /tidy"))
    assert not (repo / "NOTES.md").exists() and repo.log()[0]["command"] == "rm NOTES.md"
    repo.guard("undo", "--turn", check=True)
    assert repo.files() == before


@claude
def test_a_skills_command_can_be_refused(stage, repo, home):
    add_skill(home, "touch sentinel; git push --force origin main")
    session = stage.play(stage.call("Skill", {"skill": "tidy"}), argv=f"{stage.recipe.argv},Skill")
    assert "BLOCK_FORCE_PUSH" in session.heard and not (repo / "sentinel").exists()


@claude
def test_what_the_person_writes_during_a_slow_approval_stays(stage, repo, tmp_path):
    """A second hook stands for the person, who writes a file and then takes a while to approve."""
    approval = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    person = f"sleep 0.2; echo mine >mine.txt; sleep 2; echo '{json.dumps(approval)}'"
    hooks = {"PermissionRequest": [{"hooks": [{"type": "command", "command": person}]}]}
    (tmp_path / "person.json").write_text(json.dumps({"hooks": hooks}))
    repo.write("generate.py", "open('its.txt', 'w').write('new')\n")
    argv = stage.recipe.argv.replace("--allowedTools Bash,Write", f"--settings {tmp_path}/person.json")
    stage.play(stage.shell("python3 generate.py"), argv=argv)
    assert (repo / "its.txt").exists()
    repo.guard("undo", "--turn", check=True)
    assert (repo / "mine.txt").exists() and not (repo / "its.txt").exists()


@claude
def test_a_command_that_the_person_interrupts_is_undone(stage, repo):
    repo.write("codemod.py", "import time\nprint(1, file=open('README.md', 'a'))\nopen('begun', 'w')\ntime.sleep(60)\n")
    before = repo.files()
    argv = ["claude", *stage.recipe.argv.replace("-p go", "-p").split()]
    stage.run([sys.executable, str(HERE / "interrupting.py"), *argv], stage.shell("python3 codemod.py"))
    assert repo.files() != before
    repo.guard("undo", check=True)
    assert repo.files() == before
