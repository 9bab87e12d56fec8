"""Discard git state, undo, and compare the index, HEAD, refs and stashes."""

import pytest

from git_guard._operations import guarding

from support import Project, make_project, without_times

CONFLICT = "git commit -qam wip; git merge -q feature; echo half-resolved >> src/app.py"


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", "git reset --hard"),
        ("", "git reset --hard HEAD~1"),
        ("", "git reset --hard feature"),
        ("", "git reset HEAD~1"),
        ("", "git reset --soft HEAD~1"),
        ("", "git reset"),
        ("", "git checkout -- ."),
        ("", "git checkout HEAD -- src"),
        ("", "git checkout feature -- ."),
        ("", "git checkout -f feature"),
        ("", "git checkout -f --detach feature"),
        ("", "git checkout -f -B feature HEAD~1"),
        ("", "git restore --staged --worktree ."),
        ("", "git restore --staged . && git restore ."),
        ("", "git rm -rf src"),
        ("", "git add . && git reset --hard"),
        ("", "git reset --hard && git clean -fd"),
        ("", "git branch -D feature"),
        ("", "git branch -f feature main"),
        ("", "git update-ref -d refs/heads/feature"),
        ("", "git stash clear"),
        ("", "git stash -u && git stash drop"),
        ("git tag -am note v1 feature; git branch -D feature", "git tag -d v1"),
        ("git tag -am note v1 feature", "git tag -f v1"),
        ("git stash; echo x >> README.md; git stash", "git stash drop 'stash@{1}'"),
        ("git stash; echo x >> README.md; git stash", "git stash drop; git stash drop"),
        ("git add -N NOTES.md", "git reset --hard"),
        ("git add NOTES.md; rm NOTES.md docs/guide.md", "git reset --hard"),
        ("git mv README.md READ.md", "git reset --hard"),
        ("echo mine > src/feature.py", "git reset --hard feature"),
        ("mkdir src/feature.py; echo mine > src/feature.py/x", "git checkout -f feature"),
        ("rm -r docs; echo mine > docs", "git reset --hard"),
        ("git checkout -q --detach; git commit -qam loose", "git reset --hard main"),
        ("git update-index --assume-unchanged src/app.py", "git checkout HEAD -- src/app.py"),
        ("git update-index --split-index", "git reset --hard"),
        ("git config core.autocrlf true; printf 'a\\r\\nb\\n' > README.md", "git checkout README.md"),
        (CONFLICT, "git reset --hard"),
        (CONFLICT, "git merge --abort"),
        (CONFLICT, "git checkout --theirs src/app.py"),
        (CONFLICT.replace("merge", "rebase"), "git rebase --abort"),
        (CONFLICT.replace("merge -q", "cherry-pick"), "git cherry-pick --abort"),
    ],
)
@pytest.mark.parametrize("after_event", [True, False], ids=["", "no-event"])
@pytest.mark.sweep(every=13)
def test_undo_puts_everything_back(project, setup, command, after_event):
    project.git("config", "guard.checkpoint", "false")
    project.bash(setup)
    before = project.state()
    request = project.request(command)
    verdict = guarding.before(request)
    assert verdict.decision == "SNAPSHOT" and project.state() == before
    project.bash(command)
    if after_event:
        guarding.after(request)
    assert project.state() != before
    project.git("reflog", "expire", "--expire-unreachable=now", "HEAD")
    project.git("gc", "-q", "--prune=now")

    project.guard("undo", check=True)
    before, after = without_times(before), without_times(project.state())
    if "assume-unchanged" in setup:  # the flag is not kept
        before, after = before["files"], after["files"]
    assert after == before
    project.git("fsck", "--strict")


def test_an_aborted_merge_can_be_finished_after_undo(project):
    project.bash(CONFLICT)
    project.agent("git merge --abort")
    project.guard("undo", check=True)
    project.git("commit", "-qam", "merged")
    assert project.git("rev-parse", "HEAD^2") == project.git("rev-parse", "feature")


def test_a_branch_is_not_moved_off_later_commits(project):
    dropped = project.git("rev-parse", "main")
    txid = project.agent("git reset --hard HEAD~1").txid
    project.git("commit", "-q", "--allow-empty", "-m", "since")
    since = project.git("rev-parse", "main")
    done = project.guard("restore", check=True)
    assert project.git("rev-parse", "main", f"main-before-{txid}").split() == [since, dropped]
    assert f"main-before-{txid}" in done.stderr
    assert "unstaged edit" in (project / "src/app.py").read_text()


def test_a_removed_worktree_comes_back_with_its_index(project):
    project.git("worktree", "add", "-q", "--detach", "trees/a", "feature")
    linked = Project(project / "trees/a")
    linked.bash("git commit -q --allow-empty -m loose; echo one > wip; git add wip; echo two > wip")
    before = linked.state()
    project.agent("git worktree remove --force trees/a")
    project.git("gc", "-q", "--prune=now")
    project.guard("undo", check=True)
    assert linked.state() == before


def test_a_discard_in_another_repository_is_saved_there(project, home):
    other = make_project(home / "other")
    project.git("config", "guard.profile", "unattended")
    before = other.state()
    txid = project.agent("git -C ../other reset --hard && rm NOTES.md").txid
    assert [entry["txid"] for entry in project.log()] == [entry["txid"] for entry in other.log()] == [txid]
    project.guard("undo", check=True)
    assert without_times(other.state()) == without_times(before) and (project / "NOTES.md").exists()


def test_one_call_in_two_worktrees_makes_one_transaction(project, home):
    project.git("config", "guard.profile", "unattended")
    project.git("worktree", "add", "-q", home / "linked", "feature")
    linked = Project(home / "linked")
    linked.append("README.md", "edited")
    before = without_times(project.state()), without_times(linked.state())
    project.agent("git -C ../linked checkout . && git checkout .")
    assert len(project.git("for-each-ref", "refs/agent-guard").splitlines()) == 1
    project.guard("undo", check=True)
    assert (without_times(project.state()), without_times(linked.state())) == before


def test_force_with_lease_saves_the_old_tip(project, home):
    project.git("config", "guard.profile", "unattended")
    project.git("init", "-q", "--bare", home / "origin.git")
    project.git("remote", "add", "origin", home / "origin.git")
    project.git("push", "-qu", "origin", "main")
    old = project.git("rev-parse", "main")
    project.git("commit", "-q", "--amend", "-m", "rewritten")
    txid = project.agent("git push --force-with-lease").txid
    project.guard("undo", check=True)
    assert project.git("rev-parse", f"origin-main-before-{txid}") == old != project.git("rev-parse", "origin/main")
