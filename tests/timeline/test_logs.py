"""A log that grows costs what was added, and still comes back whole."""

import random

import pytest

from git_guard._store import measuring
from git_guard._store.versions import LARGE

START = random.Random(0).randbytes(400_000)


@pytest.fixture
def work(work):
    work.user("echo '*.log' >> .gitignore; git commit -qam logs")
    work.write("dev.log", START)
    work.step("true")
    for number in range(6):
        work.step(f"echo 'request {number}' >> dev.log; touch {number}")
    return work


def test_growing_is_in_no_step_and_copies_nothing(work):
    assert measuring.of_timeline(work.chain()) < 1.1 * len(START)
    assert work.changes()[0] == ("agent", {"5": "added"})
    grown = (work / "dev.log").read_bytes()
    assert not work.undo().warnings
    assert (work / "dev.log").read_bytes() == grown


@pytest.mark.parametrize("script", ["rm dev.log", "echo > dev.log", "mv dev.log dev.log.1", "sed -i 1d dev.log"])
def test_it_comes_back_with_all_that_was_added(work, script):
    before = work.files()
    assert not work.undo(work.step(script)).not_restored
    assert work.files() == before
    work.fsck()
    work.guard("verify", check=True)


def test_a_save_holds_all_of_it(work):
    grown = (work / "dev.log").read_bytes()
    work.save("now")
    work.step("echo more >> dev.log")
    work.guard("restore", "now", "--to", "../then", check=True)
    assert (work / "../then/dev.log").read_bytes() == grown


def test_what_a_file_tool_adds_is_a_step(work):
    work.edit("dev.log", (work / "dev.log").read_bytes() + b"a note")
    assert work.changes()[0] == ("agent", {"dev.log": "modified"})


def test_one_that_is_not_ignored_is_a_file_like_any_other(work):
    work.user("echo '!own.log' >> .gitignore")
    work.write("own.log", START)
    work.undo(work.step("echo more >> own.log"))
    assert (work / "own.log").read_bytes() == START


def test_dropping_it_removes_what_was_added_too(work, home):
    work.guard("drop", "--path", "dev.log", check=True)
    assert not list((home / ".local").rglob("tail-*"))


@pytest.mark.parametrize("is_covered", [True, False])
def test_one_that_is_replaced_by_a_large_one_is_told_of_and_one_that_grows_is_not(work, is_covered):
    if not is_covered:
        for _ in range(2):
            work.step(f"head -c {LARGE} /dev/zero >> dev.log")
            assert "NOT saved" not in str(work.said)
    grown = (work / "dev.log").read_bytes()
    step = work.step(f"head -c {3 * LARGE} /dev/zero > dev.log")
    assert "dev.log" in work.said[-1] and "NOT saved" in work.said[-1]
    if is_covered:
        work.guard("restore", "--force", step, "dev.log", check=True)
        assert (work / "dev.log").read_bytes() == grown
