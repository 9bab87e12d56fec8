"""Work destroyed by commands that no reading can see through."""

import json
import os
import shutil
import time

import pytest

from git_guard._base.request import FileWrite
from git_guard._operations import guarding
from git_guard._timeline import crowding

from support import Project, guard, stored_bytes, without_times


def opaque(project, script, **fields):
    """Run a script that the guard cannot read."""
    (project.path.parent / "script.sh").write_text(script)
    return project.agent("perl -e 'exec q(sh), glob q(../script.*)'", **fields)


@pytest.mark.parametrize(
    "script",
    [
        "rm NOTES.md .env data/dev.db; exit 1",
        "rm -r drafts src",
        ": > src/app.py",
        "echo something else entirely > NOTES.md",
        "git checkout -q .",
        "git reset -q --hard",
        "git reset -q",
        "git clean -qfd",
        "git branch -qD feature",
        "git stash clear",
        "git tag -d v1",
        "git branch -qD feature; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
        "rm nested/wip",
        "cp drafts/plan.md NOTES.md",
    ],
)
@pytest.mark.sweep(every=5)
def test_destroyed_work_becomes_a_transaction(project, script):
    project.bash("git tag -am note v1; git init -q nested; echo work > nested/wip")
    before = project.state()
    (note,) = opaque(project, script).notes
    (entry,) = project.log()
    assert entry["code"] == "RECOVERED_FROM_CHECKPOINT" and entry["txid"] in note
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)
    project.guard("verify", check=True)
    project.git("fsck", "--strict")


@pytest.mark.parametrize("keep", ["git switch -qc other; git commit -qam other; git switch -q main", "git stash -q"])
def test_a_similar_version_that_git_already_had_does_not_hide_a_loss(repo, keep):
    repo.bash(f"echo 'a first draft of the introduction' >> README.md; {keep}")
    repo.append("README.md", "a second draft of the introduction")
    assert "README.md" in opaque(repo, ": > README.md").notes[0]


def test_commits_dropped_by_a_script_come_back_with_their_files(project):
    before = project.state()
    opaque(project, "git reset -q --hard HEAD~1")
    project.guard("undo", check=True)
    assert project.state()["status"] == before["status"] and project.state()["refs"] == before["refs"]


@pytest.mark.parametrize("staging", ["git commit -qa", "git add -A; git commit -q"])
def test_the_undo_of_an_amend_leaves_the_files_as_they_were(repo, staging):
    repo.bash("echo wrong >> README.md; echo 1 > one; echo 2 > two; git add .; git commit -qm both")
    repo.bash("git show HEAD~:README.md > README.md; echo mine >> one; git add one; echo notes > notes; rm two")
    before = repo.state()
    assert "commits of main" in opaque(repo, f"{staging} --amend -m both").notes[0]
    repo.guard("undo", check=True)
    assert without_times(repo.state()) == without_times(before)


def test_a_committed_file_that_only_its_owner_may_read_comes_back_so(repo):
    repo.write("customers.csv").chmod(0o600)
    repo.bash("git add .; git commit -qm customers")
    before = repo.state()
    opaque(repo, "git reset -q --hard HEAD~1")
    repo.guard("undo", check=True)
    assert without_times(repo.state()) == without_times(before)


@pytest.mark.parametrize(
    "script",
    [
        "git add -A; git commit -qm all",
        "git commit -qam all; git switch -q feature",
        "echo more >> src/app.py; git commit -qam all; git switch -q feature",
        "git commit -q --amend -m reworded",
        "git stash -qu",
        "git stash -qu; git switch -q feature; git rebase -q --onto main~1 main; git switch -q main",
        "git stash pop -q",
        "git add -A",
        "mv NOTES.md drafts/notes.md; mv drafts sketches",
        "git mv src lib",
        "echo more >> NOTES.md; sed -i s/only/one/ drafts/plan.md",
        "tr ' ' '\\n' < NOTES.md > t; mv t NOTES.md",
        "rm -r build node_modules README.md",
        "git branch merged; git branch -qd merged",
    ],
)
@pytest.mark.parametrize("autocrlf", ["false", "true"])
@pytest.mark.sweep(every=9)
def test_ordinary_work_raises_nothing(project, script, autocrlf):
    project.git("config", "core.autocrlf", autocrlf)
    project.write("dos.txt", "two lines\r\nfrom windows\r\n")
    assert opaque(project, script).notes == ()
    assert project.log() == []


def test_a_move_out_of_the_workspace_raises_nothing(project):
    assert project.agent("mv NOTES.md drafts ..").notes == ()


def test_one_call_makes_one_transaction(project):
    before = project.state()
    (project.path.parent / "script.sh").write_text("rm run.sh .env; git branch -qD feature")
    verdict = project.agent("git checkout . && rm NOTES.md && sh ../script.sh")
    assert [entry["txid"] for entry in project.log()] == [verdict.txid]
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)


def test_a_file_tool_that_replaces_a_secret(project):
    request = project.request(tool="Write", writes=(FileWrite(str(project / ".env"), "A=1"),))
    before = project.state()
    guarding.before(request)
    project.write(".env", "A=1")
    assert ".env" in guarding.after(request)[0]
    assert project.git("for-each-ref", "refs/agent-guard") == ""
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.sweep(every=2)
def test_a_rewrite_that_keeps_size_and_mtime_is_seen(repo, tracked):
    repo.git("config", "core.trustctime", "false")
    path = repo.write("file", "first words")
    os.utime(path, (1000, 1000))
    if tracked:
        repo.bash("git add file; git commit -qm file")
    opaque(repo, "true")
    path.write_text("other terms")
    os.utime(path, (1000, 1000))
    opaque(repo, "rm file")
    repo.guard("undo", check=True)
    assert path.read_text() == "other terms"


@pytest.mark.parametrize("by", ["next call", "log"])
def test_without_an_event_after_the_tool(project, by):
    guarding.before(project.request("make clean"))
    (project / "NOTES.md").unlink()
    if by == "next call":
        assert "NOTES.md" in guarding.before(project.request("make")).notes[0]
    assert [entry["command"] for entry in project.log()] == ["make clean"]


def test_a_file_as_it_was_before_any_command(project):
    original = (project / "NOTES.md").read_text()
    for script in ("echo one >> NOTES.md; echo x >> README.md", "echo two >> NOTES.md", "true"):
        opaque(project, script)
    versions = project.log("--checkpoints", "NOTES.md")
    assert len(versions) == 3
    assert "-one" in project.guard("show", "-p", versions[-1]["txid"], "NOTES.md").stdout
    project.guard("restore", "--force", versions[-1]["txid"], "NOTES.md", "README.md", check=True)
    assert (project / "NOTES.md").read_text() == original
    assert project.git("diff", "README.md") == ""


@pytest.mark.thorough
def test_an_unchanged_workspace_adds_nothing_and_git_is_left_alone(project, home):
    time.sleep(2.1)  # so that no timestamp is too new to trust
    opaque(project, "true")
    before = stored_bytes(project, home), (project / ".git/index").stat()
    project.write(".git/index.lock", "")
    for number in range(20):
        assert opaque(project, "true", call_id=str(number)).notes == ()
    (project / ".git/index.lock").unlink()
    assert (stored_bytes(project, home), (project / ".git/index").stat().st_ctime_ns) == (
        before[0],
        before[1].st_ctime_ns,
    )


@pytest.mark.thorough
def test_edits_stay_small_and_add_no_refs(repo, home):
    for number in range(60):
        repo.write(f"file{number % 7}", f"version = {number}\n")
        repo.agent(f"touch file{(number + 1) % 7}")
    assert repo.git("for-each-ref", "refs/agent-guard") == ""
    assert stored_bytes(repo, home) < 60 * 5000
    assert len(list(home.glob(".local/state/git-guard/stores/*/objects/pack/*.pack"))) < 20
    repo.guard("verify", check=True)


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.sweep(every=2)
def test_the_repository_is_rebuilt_after_git_is_removed(project, home, remote):
    if remote:
        project.git("init", "-q", "--bare", home / "origin.git")
        project.git("remote", "add", "origin", home / "origin.git")
        project.git("push", "-q", "origin", "main")
    before = project.state()
    assert ".git" in opaque(project, "rm -rf .git").notes[0]
    project.guard("undo", check=True)
    assert project.state() == before
    project.git("fsck", "--strict")
    assert project.git("remote") == "origin" * remote


def test_history_comes_back_into_a_repository_that_was_made_anew(project):
    feature = project.git("rev-parse", "feature")
    opaque(project, "rm -rf .git; git init -q")
    project.guard("undo", check=True)
    assert project.git("rev-parse", "feature") == feature
    project.git("fsck", "--strict")


def test_a_workspace_that_is_gone_is_found_and_restored(project, home):
    before = project.state()
    guarding.before(project.request("python3 wipe.py"))
    shutil.rmtree(project.path)
    found = json.loads(guard("log", "--all", "--json", cwd=home, check=True).stdout)
    assert all(entry["repository_gone"] for entry in found) and found[0]["kind"] == "recovered"
    guard("restore", found[0]["txid"], "--to", "again", cwd=home, check=True)
    after = Project(home / "again").state()
    assert {key: after[key] for key in after if key != "files"} == {
        key: before[key] for key in before if key != "files"
    }
    assert after["files"][".env"] == before["files"][".env"]


def test_undo_in_the_folder_above_brings_a_deleted_workspace_back(project, home):
    before = project.state()
    guarding.before(project.request("python3 wipe.py"))
    shutil.rmtree(project.path)
    guard("undo", cwd=home, check=True)
    assert project.state()["status"] == before["status"]


def test_a_home_that_is_a_worktree_does_not_snapshot_the_store(home):
    dotfiles = Project(home)
    dotfiles.git("init", "-q")
    for _ in range(3):
        dotfiles.agent("true >> .gitconfig")
    assert len(dotfiles.log("--checkpoints")) == 1


def test_two_agents_in_one_worktree(project):
    slow = project.request("make test", session="a")
    guarding.before(slow)
    theirs = project.agent("rm NOTES.md", session="b").txid
    (project / "run.sh").unlink()
    (note,) = guarding.after(slow)
    assert "run.sh" in note and "NOTES.md" not in note

    refusal = project.agent("git guard undo", session="b")
    assert refusal.code == "OTHER_SESSION"
    project.agent(f"git guard undo {theirs}", session="b")
    assert (project / "NOTES.md").exists() and not (project / "run.sh").exists()
    assert project.agent("git guard undo", session="a").notes == ()
    assert (project / "run.sh").exists()


@pytest.mark.parametrize("place", ["../linked", "data/linked"])
@pytest.mark.sweep(every=2)
def test_two_agents_in_two_worktrees(project, place):
    project.git("worktree", "add", "-q", place, "feature")
    linked = Project((project / place).resolve())
    linked.write("wip")
    mine, theirs = project.request("make", session="a"), linked.request("make", session="b")
    for request in (mine, theirs):
        guarding.before(request)
    (project / "NOTES.md").unlink()
    linked.bash("rm wip; git switch -qc other main")
    assert "wip" in guarding.after(theirs)[0]
    assert "destroyed NOTES.md." in guarding.after(mine)[0]
    linked.guard("undo", check=True)
    assert (linked / "wip").exists() and not (project / "NOTES.md").exists()


def test_what_is_over_budget_is_said_once_and_shown_in_status(project, home):
    with open(project / "huge.bin", "wb") as file:
        file.truncate(2 << 30)
    for number in range(crowding.MAX_ALIKE + 1):
        project.write(f"data/many/{number}", "")
    (note,) = opaque(project, "true").notes
    assert "huge.bin" in note and "data/" in note
    assert "data/dev.db" in opaque(project, "rm data/dev.db").notes[0]
    assert opaque(project, "true").notes == ()
    assert "huge.bin: over guard.maxFile" in project.guard("status").stdout
    assert stored_bytes(project, home) < 1 << 20


def test_checkpoints_can_be_turned_off(project):
    project.git("config", "guard.checkpoint", "false")
    assert opaque(project, "rm NOTES.md").notes == ()
    assert project.log("--checkpoints") == []
