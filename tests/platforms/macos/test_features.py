"""Whole features, through the installed hook lines. `Agent` checks that the warm process answers each of them."""

import json

import pytest
from hooked import Agent
from platforms.spellings import NFC, NFD

from stepping import lines
from support import without_times


@pytest.fixture
def agent(work):
    return Agent.install(work)


def printed(work, *arguments):
    return json.loads(work.guard(*arguments, "--json", check=True).stdout)


def test_what_is_deleted_or_discarded_is_saved_and_undone(project):
    agent, before = Agent.install(project), project.state()
    said = agent.run("rm -r DRAFTS .env").said
    (saved,) = project.log()
    assert saved["txid"] in said and not (project / "drafts").exists()
    project.guard("undo", check=True)
    assert project.state() == before

    assert "saved" in agent.run("git reset -q --hard HEAD~1 && git branch -qD feature && git stash drop -q").said
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)
    assert "BLOCK_FORCE_PUSH" in agent.offer("git push --force").said


def test_the_warm_process_is_told_the_callers_environment(work, agent, temp, monkeypatch):
    work.write("notes=1.md")
    monkeypatch.setenv("AWKWARD", "two\nHOME=/lines 'and' \"quotes\" \\")
    monkeypatch.setenv("TMPDIR", str(work.write("../elsewhere/scratch").parent.resolve()))
    assert agent.offer("rm ../elsewhere/scratch").decision == "allow"
    monkeypatch.setenv("TMPDIR", temp)
    assert "OUT_OF_WORKSPACE" in agent.offer("rm ../elsewhere/scratch").said


def test_a_payload_larger_than_a_pipe_reaches_the_warm_process(work, agent):
    agent.write("large.txt", lines("large") * 1000)
    assert work.changes() == [("agent", {"large.txt": "added"})]


def test_turns_are_undone_and_rewound(work, agent):
    work.write("NOTES.md")
    work.write(f"{NFD}.md")
    start = work.state()
    agent.prompt("take notes")
    agent.write("notes.md", "new\n")
    agent.write(f"{NFC}.md", "new\n")
    noted = work.state()
    agent.prompt("commit them")
    agent.run("git switch -qc notes && git add . && git commit -qm notes")

    steps = [step for step in work.steps() if step["by"] == "agent"]
    assert [step["prompt"] for step in steps] == ["commit them", "take notes", "take notes"]
    work.guard("undo", "--turn", check=True)
    assert work.state() == noted
    work.guard("rewind", steps[-1]["id"], check=True)
    assert work.state() == start


@pytest.mark.parametrize("typed", [NFC, NFD])
def test_a_decomposed_name_is_reviewed_blamed_and_committed(work, agent, typed):
    work.write(f"{NFD}.py", lines("d"))
    work.user("git add .; git commit -qm more")
    agent.prompt("tidy")
    agent.write(f"{typed}.py", lines("d", {2: "a good change", 19: "print(debug)"}))

    good, debug = printed(work, "review")
    assert "+a good change" in good["patch"] and "+print(debug)" in debug["patch"]
    work.guard("review", "--reject", debug["id"], check=True)
    assert (work / f"{NFD}.py").read_text() == lines("d", {2: "a good change"})
    assert [line["prompt"] for line in printed(work, "blame", f"{typed}.py")[:3]] == [None, "tidy", None]

    work.guard("commit", "--session", "s1", "-m", "Tidy", check=True)
    assert work.git("show", "--format=", "--name-status", "-z") == f"M\0{NFC}.py\0"
    assert work.git("status", "--porcelain") == ""


def test_a_new_file_with_a_decomposed_name_is_committed_as_git_would(work, agent):
    agent.prompt("add a menu")
    agent.write(f"{NFD}/menu.md", "tea\n")
    work.guard("commit", "--session", "s1", "-m", "Add a menu", check=True)
    assert work.git("show", "--format=", "--name-status", "-z") == f"A\0{NFC}/menu.md\0"
    assert work.git("status", "--porcelain") == ""


def test_a_saved_name_outlasts_collection(work, agent):
    agent.write(f"{NFD}.md", "first\n")
    work.guard("save", "good", check=True)
    good = work.state()
    agent.run(f"rm {NFC}.md")
    work.guard("gc", "--retention", "0", check=True)
    assert not printed(work, "verify")["damaged"]
    work.guard("rewind", "good", check=True)
    assert work.state() == good


def test_doctor_finds_the_hooks_working(work, agent):
    done = work.guard("doctor", "--probe")
    assert done.returncode == 0, done.stdout + done.stderr
