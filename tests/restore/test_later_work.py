"""Life went on before the undo: later work stays, and what cannot come back is named."""

import json

import pytest

from git_guard._operations import guarding

from stepping import Work


@pytest.fixture
def work(home):
    work = Work.start(home / "work")
    work.user("echo old > old.txt; git add .; git commit -qm old")
    return work


@pytest.mark.parametrize("command", ["git reset --hard HEAD~1", "make reset"])
@pytest.mark.parametrize("event", [True, False])
@pytest.mark.sweep(every=3)
def test_commits_made_since_stay_on_their_branch(work, command, event):
    old = work.git("rev-parse", "HEAD")
    work.append("src/a.py", "an edit")
    request = work.begin(command)
    work.user("git reset -q --hard HEAD~1")
    if event:
        guarding.after(request)
    work.user("echo mine > mine.txt; git add .; git commit -qm mine")
    mine = work.git("rev-parse", "HEAD")
    done = work.guard("undo")
    assert work.git("rev-parse", "main") == mine and (work / "mine.txt").exists()
    assert "main-before-" in work.git("branch", "--contains", old) and "main-before-" in done.stderr
    assert work.git("status", "--porcelain") == " M src/a.py"


def test_the_branch_was_deleted_since(work):
    work.user("git switch -qc topic; echo edit >> src/a.py")
    work.agent("git checkout -f main")
    work.git("branch", "-d", "topic")
    assert "deleted" in work.guard("restore", check=True).stderr
    assert work.git("branch", "--show-current") == "main" and work.git("status", "--porcelain") == " M src/a.py"


def test_another_branch_is_checked_out(work):
    old = work.git("rev-parse", "HEAD")
    work.agent("git reset --hard HEAD~1")
    work.git("switch", "-qc", "other")
    done = work.guard("undo")
    assert done.returncode == 1 and "only a part of the call was taken back" in done.stderr
    assert work.git("rev-parse", "main") == old and work.git("branch", "--show-current") == "other"
    assert work.git("status", "--porcelain") == ""


def test_another_worktree_has_the_branch(work, home):
    old = work.git("rev-parse", "HEAD")
    work.agent("git reset --hard HEAD~1")
    work.user("git switch -qc other; git worktree add -q ../side main")
    assert "another worktree" in work.guard("undo").stderr
    assert Work(home / "side").git("status", "--porcelain") == work.git("status", "--porcelain") == ""
    assert "main-before-" in work.git("branch", "--contains", old)


def test_the_rest_comes_back_around_a_conflict_and_the_exit_status_says_so(work):
    work.write("one")
    work.write("two")
    txid = work.agent("rm one two").txid
    work.write("two", "later")
    done = work.guard("undo", "--json")
    assert (done.returncode, json.loads(done.stdout)["not_restored"]) == (1, [str(work / "two")])
    assert (work / "one").exists() and (work / "two").read_text() == "later"
    work.guard("undo", txid, "--force", check=True)
    assert (work / "two").read_text() == "the only copy of two\n"


@pytest.mark.parametrize("undo", [["undo"], ["undo", "--last"], ["undo", "--last", "--force"]])
@pytest.mark.sweep(every=2)
def test_a_branch_that_the_user_is_rebasing_stays(work, undo):
    work.user("git switch -qc topic; echo t > old.txt; git commit -qam t; git commit -qm x --allow-empty")
    work.user("git switch -q main; echo m > old.txt; git commit -qam m")
    work.agent("git branch -f topic topic~1")
    work.user("git rebase main topic || :")
    work.guard(*undo)
    work.user("echo both > old.txt; git add .; git rebase --continue")
    assert work.git("show", "topic:old.txt") == "both"


def test_a_file_that_a_sparse_checkout_has_taken_in_since_follows_head(work):
    work.user("mkdir lib; echo 1 > lib/f; git add .; git commit -qm 1; echo 2 > lib/f; git commit -qam 2")
    work.git("sparse-checkout", "set", "src")
    work.agent("git reset --hard HEAD~1")
    work.git("sparse-checkout", "disable")
    work.guard("undo", check=True)
    assert (work / "lib/f").read_text() == "2\n" and work.git("status", "--porcelain") == ""
