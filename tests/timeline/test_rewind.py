"""What a rewind moves, what it leaves, and what it says."""

import shutil
from datetime import datetime

import pytest

from git_guard._base.errors import GuardError
from git_guard._store import marks, places

from stepping import warnings


def test_refs_that_outside_work_made_or_moved_are_left_and_named(work):
    step = work.step("git branch kept; git branch gone; git tag v1")
    work.user("git commit -q --allow-empty -m mine; git branch -f kept; git branch mine; echo x > NOTES.md")
    said = warnings(work.rewind(step))
    assert sorted(work.state()["refs"]) == ["refs/heads/kept", "refs/heads/main", "refs/heads/mine"]
    assert work.git("log", "--format=%s") == "start" and work.git("log", "-1", "--format=%s", "kept") == "mine"
    assert "moved it: kept, mine" in said and "1 step of outside work, in 1 file: NOTES.md" in said


@pytest.mark.thorough
def test_head_is_detached_if_a_persons_branch_is_in_the_way_of_its_own(work):
    start = work.git("rev-parse", "HEAD")
    step = work.step("git branch -m other")
    work.git("branch", "main/mine")
    assert "main/mine is now in its way" in warnings(work.rewind(step))
    assert work.state()["head"] == start and list(work.state()["refs"]) == ["refs/heads/main/mine"]


def test_every_ref_comes_back_if_a_person_removed_the_repository(work):
    work.user("git branch topic; git tag v1")
    work.save("start")
    before = work.state()
    shutil.rmtree(work / ".git")
    work.rewind("start")
    assert work.state() == before


def test_a_dropped_stash_comes_back_and_one_of_unseen_work_stays(work):
    work.user("for name in one two; do echo $name >> src/a.py; git stash -qm $name; done")
    work.save("start")
    work.user("git stash drop -q 1; echo mine >> src/b.py; git stash -qm mine")
    assert "stashed it: On main: mine" in warnings(work.rewind("start"))
    assert [line.split()[-1] for line in work.state()["stashes"]] == ["mine", "two", "one"]


def test_a_time_means_the_newest_snapshot_at_or_before_it(work):
    work.step("touch one")
    wanted, moment = work.state(), datetime.fromtimestamp(work.snapshots()[0].time / 1000 + 0.001)
    work.step("touch two")
    work.rewind(moment.isoformat())
    assert work.state() == wanted


@pytest.mark.parametrize("target", ["zzzzz", "befor-upgrade", "yesterday", "2020-13-01", "1999-01-01", "10", ""])
@pytest.mark.sweep(every=7)
def test_a_target_that_is_not_understood_is_named_and_changes_nothing(work, target):
    work.step("touch one")
    before = work.state()
    with pytest.raises(GuardError, match=f"'{target}'"):
        work.rewind(target)
    assert work.state() == before


@pytest.mark.thorough
def test_a_ledger_that_is_lost_during_a_call(work):
    before = work.state()
    with work.call():
        work.write("one")
        work.timeline()
        shutil.rmtree(places.own(work.chain().store, "ledger"))
        work.user("mkdir new; echo x > new/two; rm -r src")
    assert "not known" in warnings(work.rewind(work.timeline()[-1].snapshot.id))
    assert work.state() == before and [by for by, _ in work.changes()] == ["guard", "agent", "agent"]


def test_an_id_that_ends_like_a_time_zone_is_no_time(work, monkeypatch):
    id_at = marks.id_at
    monkeypatch.setattr(marks, "id_at", lambda seconds: id_at(seconds)[:-4] + "0955")
    before = work.state()
    work.step("rm src/a.py", command="rm src/a.py")
    work.rewind(work.log()[0]["txid"])
    assert work.state() == before
