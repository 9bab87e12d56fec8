"""Each feature from end to end, as it is used: through the installed hook lines, with the warm process on."""

import json

import pytest
from hooked import Agent

from support import Project, without_times


@pytest.fixture
def agent(project):
    return Agent.install(project)


def test_what_is_deleted_or_discarded_is_saved_and_undone(project, agent):
    before = project.state()
    said = agent.run("rm -r drafts .env").said
    (saved,) = project.log()
    assert saved["txid"] in said and not (project / "drafts").exists()
    project.guard("undo", check=True)
    assert project.state() == before

    assert "saved" in agent.run("git reset -q --hard HEAD~1 && git branch -qD feature && git stash drop -q").said
    assert project.git("branch", "--list", "feature") == project.git("stash", "list") == ""
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)


def test_turns_are_listed_undone_and_rewound(project, agent):
    start = without_times(project.state())
    agent.prompt("add a helper")
    agent.write("src/helper.py", "def helper(): pass\n")
    with_helper = without_times(project.state())
    agent.prompt("rename and commit it")
    agent.run("mv src/helper.py src/util.py")
    agent.run("git switch -qc tidy && git add src && git commit -qm tidy")

    steps = project.steps()
    assert [(step["by"], step["prompt"]) for step in steps] == [
        ("agent", "rename and commit it"),
        ("agent", "rename and commit it"),
        ("agent", "add a helper"),
    ]
    project.guard("undo", "--turn", check=True)
    assert without_times(project.state()) == with_helper
    project.guard("rewind", steps[-1]["id"], check=True)
    assert without_times(project.state()) == start


def test_a_loss_that_no_reading_foresees_is_noticed(project, agent):
    project.write("tidy.txt", "rm NOTES.md; git branch -qD feature\n")
    project.write("tidy", "#!/usr/bin/env perl\nopen F, 'tidy.txt'; system <F>;\n").chmod(0o755)
    before = project.state()
    said = agent.run("./tidy").said
    (saved,) = project.log()
    assert saved["kind"] == "recovered" and f"NOTES.md, commits of feature. That is saved as {saved['txid']}" in said
    project.guard("undo", check=True)
    assert project.state() == before


def test_a_call_is_followed_into_another_repository_and_to_an_outside_file(project, home, originals, agent):
    other, outside = originals["repo"].copy(home / "other"), Project(home).write("notes/todo.txt", "one\n")
    agent.run("touch made.txt ../other/made.txt")
    assert [change["path"] for change in other.steps()[0]["changes"]] == ["made.txt"]
    project.guard("undo", "--last", check=True)
    assert not (project / "made.txt").exists() and not (other / "made.txt").exists()

    agent.write(outside, "two\n")
    project.guard("undo", check=True)
    assert outside.read_text() == "one\n"


def test_calls_are_refused_or_asked_about(project, agent):
    for command, decision, code in (
        ("git push --force", "deny", "BLOCK_FORCE_PUSH"),
        ("rm -rf .git", "deny", "BLOCK_PROTECTED_PATH"),
        ("terraform destroy", "ask", "EXTERNAL_DATA"),
    ):
        reply = agent.offer(command)
        assert reply.decision == decision and code in reply.said
        assert project.log("--audit")[0]["code"] == code
    project.guard("mode", "restricted", check=True)
    assert "BLOCK_RESTRICTED_MODE" in agent.offer("rm -r drafts").said


def test_collection_takes_steps_but_not_a_saved_name_and_hooks_go_on(project, agent):
    agent.write("NOTES.md", "first\n")
    project.guard("save", "good", check=True)
    good = without_times(project.state())
    for text in ("second\n", "third\n"):
        agent.write("NOTES.md", text)
    steps = len(project.steps())
    project.guard("gc", "--retention", "0", check=True)
    assert len(project.steps()) < steps

    agent.run("touch later.txt")
    assert not json.loads(project.guard("verify", "--json", check=True).stdout)["damaged"]
    project.guard("rewind", "good", check=True)
    assert without_times(project.state()) == good
