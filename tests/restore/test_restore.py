"""Restoring loses nothing."""

import json

import pytest

from git_guard._operations import guarding

from support import Project, tree, without_times


def test_restore_refuses_different_content_and_force_saves_it(project):
    original = (project / "NOTES.md").read_text()
    txid = project.agent("rm NOTES.md run.sh").txid
    project.write("NOTES.md", "new work")
    refused = project.guard("restore", txid)
    assert refused.returncode == 1 and "NOTES.md" in refused.stderr and not (project / "run.sh").exists()

    displaced = json.loads(project.guard("restore", txid, "--force", "--json", check=True).stdout)["displaced"]
    assert (project / "NOTES.md").read_text() == original
    project.guard("restore", displaced, "--force", check=True)
    assert (project / "NOTES.md").read_text() == "new work"


def test_each_undo_steps_further_back(project):
    original = (project / "NOTES.md").read_text()
    for text in ("one", "two"):
        project.agent(f"echo {text} > NOTES.md")
    for expected in ("one\n", original):
        project.guard("undo", check=True)
        assert (project / "NOTES.md").read_text() == expected
    assert "nothing to undo" in project.guard("undo").stderr
    assert [entry["state"] for entry in project.log() if entry["kind"] == "command"] == ["RESTORED"] * 2


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize(
    ("command", "event"),
    [("echo x > src/app.py", True), ("git reset --hard", True), ("git reset --hard", False), ("rm src/app.py", False)],
)
def test_undo_leaves_a_file_edited_since_and_restores_the_rest(project, command, event):
    guarding.before(project.request(command))
    project.bash(command)
    if event:
        guarding.after(project.request(command))
    project.write("src/app.py", "later work")
    stopped = project.guard("undo")
    assert stopped.returncode == 1 and "src/app.py" in stopped.stderr and "--force" in stopped.stderr
    assert (project / "src/app.py").read_text() == "later work"
    assert "edited again" in (project / "src/staged.py").read_text()
    assert project.log()[-1]["state"] == "RESTORABLE"


def test_a_command_that_never_ran_does_not_use_up_an_undo(project):
    project.agent("rm NOTES.md")
    assert project.agent("cd src && rm app.py").decision == "ASK"
    project.guard("undo", check=True)
    assert (project / "NOTES.md").exists()


def test_undo_leaves_later_edits_to_files_that_were_only_a_guess(project):
    project.agent("find drafts -type f | sort | head -1 | xargs -d '\\n' rm")
    project.write("drafts/plan.md", "later work")
    project.guard("undo", check=True)
    assert (project / "drafts/idée 1.md").exists() and (project / "drafts/plan.md").read_text() == "later work"


@pytest.mark.parametrize("force", [False, True])
def test_nothing_is_written_through_a_symlink(project, home, force):
    txid = project.agent("rm drafts/plan.md").txid
    (project / "drafts").rename(home / "moved")
    (project / "drafts").symlink_to(home / "moved")
    done = project.guard("restore", txid, *["--force"] * force)
    assert not (home / "moved/plan.md").exists()
    assert (done.returncode == 0) == force == (project / "drafts/plan.md").exists()


def test_paths_another_folder_and_dry_run(project, home):
    saved = tree(project / "drafts")
    txid = project.agent("rm -r drafts NOTES.md .env").txid
    before = project.state()
    assert "drafts/plan.md" in project.guard("undo", "--dry-run", check=True).stdout
    project.guard("restore", txid[:-3], "--to", home / "out", check=True)
    assert project.state() == before and tree(home / "out/drafts") == saved and (home / "out/.env").exists()

    Project(project / "src").guard("restore", txid[-4:], "../drafts/pl*", check=True)
    assert list(tree(project / "drafts")) == ["plan.md"]
    assert "does not hold" in project.guard("restore", txid, "other").stderr
    assert project.log()[0]["state"] == "RESTORABLE"


def test_a_held_index_lock_is_named_and_a_second_try_finishes(project):
    before = project.state()
    project.agent("git reset --hard")
    lock = project.write(".git/index.lock", "")
    assert "index.lock" in project.guard("undo").stderr
    lock.unlink()
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)


def test_a_moved_repository_keeps_its_transactions(project, home):
    project.agent("rm NOTES.md .env")
    moved = Project(project.path.rename(home / "moved"))
    moved.guard("undo", check=True)
    assert (moved / "NOTES.md").exists() and (moved / ".env").exists() and not project.path.exists()


@pytest.mark.parametrize("declined", ["git reset --hard", "git branch -D feature", "git stash drop"])
@pytest.mark.sweep(every=3)
def test_a_declined_command_does_not_use_up_an_undo(project, declined):
    txid = project.agent("rm NOTES.md").txid
    assert guarding.before(project.request(declined)).txid
    assert json.loads(project.guard("status", "--json", check=True).stdout)["next_undo"]["txid"] == txid
    project.guard("undo", check=True)
    assert (project / "NOTES.md").exists()


def test_the_patch_shows_the_file_on_disk(project):
    txid = project.agent("echo overwritten > NOTES.md").txid
    lines = project.guard("show", "--patch", txid, check=True).stdout.splitlines()
    assert lines[-2:] == ["-overwritten", "+the only copy of NOTES.md"]
