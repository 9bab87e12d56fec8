"""On Windows a file that is open cannot be replaced or deleted, and may not even be readable."""

from contextlib import ExitStack

import pytest
from platforms.windows.driving import unshared

HOLDS = pytest.mark.parametrize("hold", [open, unshared])


def test_a_file_that_cannot_be_read_stops_no_snapshot(project):
    project.write("app.db")
    project.write("NOTES.md")
    before = project.files()
    with unshared(project / "app.db"):
        project.edit("src/a.py", "new")
        with project.tool("Bash", command="rm NOTES.md"):
            (project / "NOTES.md").unlink()
    steps = [step for step in project.steps() if step["by"] == "agent"]
    assert [[change["path"] for change in step["changes"]] for step in steps] == [["NOTES.md"], ["src/a.py"]]
    project.guard("rewind", steps[-1]["id"], check=True)
    assert project.files() == before


def test_a_file_is_covered_once_it_can_be_read(project):
    with unshared(project.write("app.db")):
        project.edit("src/a.py", "new")
    before = project.files()
    with project.script():
        project.write("app.db", "ruined")
    project.guard("undo", "--last", check=True)
    assert project.files() == before


def test_a_file_that_cannot_be_saved_is_not_deleted(project):
    with unshared(project.write("app.db")):
        answer = project.event("PreToolUse", tool_name="Bash", tool_input={"command": "rm app.db"})
    assert answer["permissionDecision"] in ("ask", "deny") and "app.db" in answer["permissionDecisionReason"]


@HOLDS
@pytest.mark.parametrize("verb", ["undo", "rewind"])
def test_a_step_is_taken_back_around_a_file_in_use_and_finished_later(project, verb, hold):
    before = project.files()
    with project.script():
        for name in ("made.txt", "src/a.py", "src/b.py"):
            project.write(name)
    step = project.steps()[0]["id"]
    all_but_that = before | {r"src\a.py": project.files()[r"src\a.py"]}

    with hold(project / "src/a.py"):
        done = project.guard(verb, step)
    assert done.returncode == 1 and "a.py" in done.stderr, done.stderr
    assert project.files() == all_but_that  # and so no temp file either

    project.guard(verb, step, check=True)
    assert project.files() == before


def test_a_new_file_in_use_is_left_with_a_warning(project):
    before = project.files()
    with project.script():
        for name in ("made.txt", "src/a.py"):
            project.write(name)
    all_but_that = before | {"made.txt": project.files()["made.txt"]}
    with open(project / "made.txt"):
        done = project.guard("undo", "--last", check=True)
    assert "left in place" in done.stderr and "made.txt" in done.stderr
    assert project.files() == all_but_that


@HOLDS
def test_a_save_is_undone_around_a_file_in_use_and_finished_later(project, hold):
    for name in ("src/a.py", "src/b.py"):
        project.write(name)
    before = project.files()
    with project.tool("Bash", command="git reset --hard"):
        project.git("reset", "--hard")
    all_but_that = before | {r"src\a.py": project.files()[r"src\a.py"]}

    with hold(project / "src/a.py"):
        done = project.guard("undo")
    assert done.returncode == 1 and "a.py" in done.stderr, done.stderr
    assert project.files() == all_but_that

    project.guard("undo", check=True)
    assert project.files() == before


def test_a_moved_file_that_is_in_use_is_not_copied_back(project):
    before = project.files()
    with project.tool("Bash", command="mv src lib"):
        (project / "src").rename(project / "lib")
    with open(project / "lib/a.py"):
        assert project.guard("undo", "--last").returncode == 1
    assert not (project / "src/a.py").exists()
    project.guard("undo", "--last", check=True)
    assert project.files() == before


def test_a_file_that_was_locked_as_its_call_ended_can_be_put_back(project):
    before = project.files()
    with ExitStack() as stack:
        with project.script():
            stack.enter_context(unshared(project.write("src/a.py", "ruined")))
            project.write("made.txt")
        done = project.guard("undo", "--last")
    assert done.returncode == 1 and "git guard restore --force" in done.stderr
    step = done.stderr.partition("restore --force ")[2].split()[0]
    project.guard("restore", "--force", step, "src/a.py", check=True)
    assert project.files() == before
