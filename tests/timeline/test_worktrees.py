"""Each worktree has its own timeline, and leaves the others' branches and files alone."""

import pytest

from git_guard._base import progress
from git_guard._operations import putback
from git_guard._operations.putback import InTheWay

from stepping import Work, warnings


def linked(work, *arguments, place="../linked"):
    work.git("worktree", "add", "-q", place, *arguments)
    return Work((work / place).resolve())


@pytest.mark.thorough
def test_a_linked_worktree_has_its_own_steps(work):
    other, mine = linked(work, "-b", "topic"), work.files()
    work.save("start")
    other.round_trip("echo x >> src/a.py; git commit -qam one; echo y >> src/b.py; git stash -q; rm src/c.py")
    assert work.changes() == [] and work.files() == mine


@pytest.mark.parametrize("place", ["../linked", "trees/linked"])
@pytest.mark.sweep(every=2)
def test_a_rewind_leaves_another_worktrees_work(work, place):
    other = linked(work, "-b", "topic", place=place)
    step = work.step("echo x >> src/a.py; git commit -qam one")
    other.user("echo y >> src/b.py; git commit -qam theirs; echo z >> src/c.py; git stash -q; echo wip > wip")
    theirs = other.state()
    work.rewind(step)
    assert work.git("log", "--format=%s") == "start"
    assert other.state() | {"refs": 0} == theirs | {"refs": 0} and other.git("log", "-1", "--format=%s") == "theirs"


@pytest.mark.parametrize("take_back", [Work.rewind, Work.undo])
@pytest.mark.sweep(every=2)
def test_head_is_detached_if_its_branch_is_now_elsewhere(work, take_back):
    start = work.git("rev-parse", "HEAD")
    step = work.step("git switch -qc topic; echo x >> src/a.py; git commit -qam one")
    other = linked(work, "main")
    other.user("git commit -q --allow-empty -m theirs")
    assert "another worktree has it checked out" in warnings(take_back(work, step))
    assert work.state()["head"] == start and work.git("status", "--porcelain") == ""
    assert other.git("log", "-1", "--format=%s", "main") == "theirs"


@pytest.mark.parametrize("script", ["true", "git -c sequence.editor='echo break >' rebase -qi HEAD"])
@pytest.mark.sweep(every=2)
def test_a_branch_that_is_in_use_elsewhere_is_never_moved(work, script):
    step = work.step("git branch topic; touch made")
    linked(work, "topic").user(script)
    with pytest.raises(InTheWay, match="topic"):
        work.undo(step)
    assert "topic" in warnings(work.undo(step, force=True)) and not (work / "made").exists()
    assert "topic" in warnings(work.rewind(step))
    assert "refs/heads/topic" in work.state()["refs"]


def test_a_worktree_that_a_step_made_inside_is_left_and_named(work):
    step = work.step("git worktree add -q inside -b topic; touch made inside/wip")
    assert work.changes() == [("agent", {"made": "added"})]
    assert "inside/ is another worktree" in warnings(work.undo(step))
    assert (work / "inside/wip").exists() and not (work / "made").exists()


@pytest.mark.thorough
def test_a_worktree_that_was_removed_is_named_and_its_work_is_a_transaction(work):
    linked(work, "-b", "topic", place="inside").write("wip")
    work.save("start")
    work.step("git worktree remove --force inside")
    assert "inside/ is another worktree" in warnings(work.rewind("start"))
    work.undo_transaction()
    assert (work / "inside/wip").exists()


def test_a_stash_that_another_worktree_makes_in_mid_rewind_stays(work):
    work.user("git worktree add -q ../other -b other; echo theirs >> ../other/src/b.py; echo ours >> src/a.py")
    step = work.step("git stash -q")
    made = []

    def meanwhile(title, done, *_):
        if title == "Restoring" and done:
            made.append(made or work.user("git -C ../other stash -q"))

    with progress.heard_by(meanwhile):
        putback.rewind(work.request("git guard rewind"), step, putback.Choices())
    assert work.git("stash", "list", "--format=%gs").startswith("WIP on other") and "main" not in work.git(
        "stash", "list"
    )
