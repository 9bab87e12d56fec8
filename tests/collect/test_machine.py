"""All stores together: guard.maxTotal, the stores of deleted projects, and the disk."""

import json
import os
import random
import shutil
import time
from types import SimpleNamespace

import pytest

from git_guard._collect import upkeep
from git_guard._store import usage

from stepping import Work

SIZE = 300_000
DAY = 86400


def noise(seed):
    return random.Random(seed).randbytes(SIZE)


def project_with_history(home, name, versions):
    work = Work.start(home / name)
    for seed in range(versions):
        with work.call():
            work.write("out.bin", noise(f"{name} {seed}"))
    return work


@pytest.fixture
def collections(monkeypatch):
    """The options of each background collection that is started."""
    started = []
    monkeypatch.setattr(upkeep, "collect_in_background", lambda _, *options: started.append(options))
    return started


def test_new_work_takes_its_room_from_the_largest_store(home, collections):
    small, _ = project_with_history(home, "small", 2), project_with_history(home, "large", 10)
    work = Work.start(home / "work")
    work.git("config", "--global", "guard.maxTotal", str(usage.of_machine() + SIZE))
    most = usage.of_machine() + SIZE
    work.write("thesis", noise(1) + noise(2))
    work.undo(work.step("rm thesis"))
    assert (work / "thesis").read_bytes() == noise(1) + noise(2)
    work.guard("gc", check=True)
    assert usage.of_machine() <= most
    small.undo()
    assert (small / "out.bin").read_bytes() == noise("small 0")


def test_what_cannot_fit_is_refused_with_the_setting(home, collections):
    work = Work.start(home / "work")
    work.git("config", "--global", "guard.maxTotal", "200k")
    work.write("thesis", noise(1))
    assert "guard.maxTotal" in work.agent("rm thesis").explanation
    work.write("note", "mine")
    work.undo(work.step("rm note"))
    assert (work / "note").read_text() == "mine"


def test_a_lowered_limit_starts_a_collection_of_all_and_deleted_projects_give_way_first(home, collections):
    gone, work = project_with_history(home, "gone", 8), project_with_history(home, "work", 9)
    shutil.rmtree(gone.path)
    time.sleep(0.03)  # so that the newest file is not read again, and asks for no room
    work.step("true")
    most = usage.of_machine() - 2 * SIZE
    work.git("config", "--global", "guard.maxTotal", str(most))
    work.step("touch one")
    assert collections == [("--all",)]
    for options in (["--dry-run"], []):
        reports = json.loads(work.guard("gc", "--all", "--json", *options, check=True).stdout)
        assert [bool(each["superseded"]) for each in reports] == [True, False]
    assert usage.of_machine() <= most


def test_all_stores_are_collected_once_a_day(home, collections):
    work = project_with_history(home, "work", 2)
    assert collections == []
    os.utime(upkeep.all_collected_marker(), (0, time.time() - 2 * DAY))
    work.step("touch one")
    work.step("touch two")
    assert collections == [("--all",)]


def test_the_last_of_a_disk_is_left_free(home, monkeypatch):
    work = Work.start(home / "work")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=100 * SIZE, free=10.5 * SIZE))
    work.write("thesis", noise(1))
    assert "disk is nearly full" in work.agent("rm thesis").explanation
    work.write("note", "mine")
    work.step("rm note thesis")
    assert any("thesis" in note and "NOT saved" in note for note in work.said)
    work.undo()
    assert (work / "note").read_text() == "mine"


def test_status_gives_the_space_of_all_stores(home, collections):
    project_with_history(home, "other", 3)
    status = json.loads(project_with_history(home, "work", 1).guard("status", "--json").stdout)
    assert SIZE < status["bytes"] < 1.1 * SIZE and 4 * SIZE < status["total_bytes"] < 5.2 * SIZE


def test_one_repository_cannot_set_the_limit_of_all(home, collections):
    other, work = project_with_history(home, "other", 5), Work.start(home / "work")
    work.git("config", "guard.maxTotal", "1k")
    work.step("touch one")
    work.guard("gc", check=True)
    assert "set it with --global" in work.guard("status").stdout
    assert not [step for step in other.snapshots() if step.not_covered]
