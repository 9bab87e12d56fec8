"""Commits that a remote has are not copied, so a repository that was all pushed comes back in two runs."""

import shutil

import pytest

from stepping import Work


@pytest.fixture
def work(home):
    work = Work.start(home / "above/work")
    work.push()
    work.user("git config user.email work@example.com; echo staged >> src/a.py; git add .; echo notes > NOTES.md")
    work.step("echo earlier > earlier")
    return work


def twice(where, repo, *command):
    done = where.guard(*command)
    assert done.returncode == 1 and "fetch" in done.stderr, done.stderr
    repo.git("fetch", "-q")
    where.guard(*command, check=True)


def test_an_undo_from_the_folder_above_finishes_there(work, home):
    before, above = work.state(), Work(home)  # which, unlike other folders, is no neighbour of what is in it
    with work.call():
        shutil.rmtree(work.path)
    twice(above, work, "undo")
    assert work.state() == before
    assert "nothing to undo" in above.guard("undo").stderr


@pytest.mark.parametrize("is_noticed", [False, True])
def test_a_checkpoint_of_a_deleted_folder_is_finished_elsewhere(work, home, is_noticed):
    before, above, copy = work.state(), Work(home / "above"), Work(home / "above/copy")
    work.step("echo later > later")
    checkpoint = work.snapshots()[0].checkpoint
    shutil.rmtree(work.path)
    if is_noticed:
        work.path.mkdir()
        work.guard("timeline", check=True)
    twice(above, copy, "restore", checkpoint, "--to", "copy")
    # Once the timeline has seen the repository go, it cannot tell what was staged without the commit.
    assert copy.state() == before | ({"index": copy.state()["index"]} if is_noticed else {})
    assert not copy.git("diff", "--name-only", "--diff-filter=D", "HEAD")


def test_another_repository_keeps_its_git_state(work, home):
    checkpoint, other = work.snapshots()[0].checkpoint, Work(home / "above/other")
    other.git("init", "-q")
    shutil.rmtree(work.path)
    other.guard("restore", checkpoint, "--to", ".", check=True)
    assert (other / "NOTES.md").exists() and not other.git("remote") and not other.git("ls-files")


@pytest.mark.parametrize(("verb", "head"), [("undo", "-c side"), ("undo", "--detach"), ("rewind", "main")])
@pytest.mark.sweep(every=2)
def test_a_folder_that_was_made_again_gets_a_repository_to_fetch_into(work, verb, head):
    work.step(f"git switch -q {head}")
    before = work.state()
    shutil.rmtree(work.path)
    work.path.mkdir()
    step = work.timeline()[0].snapshot.id
    assert f"`git guard undo {step}`" in work.guard("undo", step, "src/b.py").stderr
    assert work.guard(verb, step, "--dry-run").returncode == 1 and not list(work.path.iterdir())
    twice(work, work, verb, step)
    assert work.state() == before and work.git("config", "user.email") == "work@example.com"


STAGE = "echo new > new; echo mine > src/b.py; git add new src/b.py; echo edited > new; touch meant; git add -N meant"


def assert_still_staged(repo):
    assert (repo.git("show", ":new"), repo.git("show", ":src/b.py")) == ("new", "mine")
    assert " A meant" in repo.git("status", "--porcelain") and repo.git("ls-files", "src/c.py")


def test_what_is_staged_between_two_undos_stays(work):
    work.step("rm -rf .git")
    assert work.guard("undo").returncode == 1
    work.user(f"{STAGE}; git fetch -q")
    work.guard("undo", check=True)
    assert_still_staged(work)
    assert work.git("show", ":src/a.py").endswith("staged")


@pytest.mark.parametrize("is_pushed", [True, False])
def test_what_is_staged_in_a_submodule_between_two_undos_stays(home, is_pushed):
    work = Work.start(home / "work")
    Work.start(home / "lib").git("commit", "-q", "--amend", "-m", "start the library")
    work.user("git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm sub")
    work.push()
    module = Work(work / "lib")
    if not is_pushed:
        module.user("echo more >> src/a.py; git commit -qam unpushed")
    work.step("rm -rf .git")
    assert work.guard("undo").returncode == 1
    module.user(f"{STAGE}; git fetch -q")
    work.git("fetch", "-q", "--no-recurse-submodules")
    work.guard("undo", check=True)
    assert_still_staged(module)


def test_what_is_staged_in_a_repository_that_took_its_place_is_saved(home):
    work = Work.start(home / "work")
    work.step("rm -rf .git; git init -q")
    work.user("echo only staged > new; git add new; rm new")
    (displaced,) = work.undo_transaction().displaced
    assert not work.git("ls-files", "new")
    work.guard("undo", displaced, check=True)
    assert work.git("show", ":new") == "only staged"
