"""A snapshot that takes too long is finished in the background, and every call that it leaves uncovered hears so."""

import time

import pytest

from git_guard import _workspace
from git_guard._following import calls, settle
from git_guard._operations import guarding, lagging
from git_guard._timeline.timeline import locate, opened


@pytest.fixture
def stall(monkeypatch):
    """Called with True, it leaves this process no time for a snapshot."""
    usual = settle.SECONDS
    return lambda is_on: monkeypatch.setattr(settle, "SECONDS", 1e-9 if is_on else usual)


def until(is_so):
    for _ in range(600):
        if is_so():
            return
        time.sleep(0.1)
    raise AssertionError("the background process has not done it")


def test_one_stall_leaves_only_its_own_call_uncovered(work, stall):
    work.step("touch first")
    work.write("mine", "written between calls")
    stall(True)
    work.begin(session="one")
    assert "not covered" in work.said[0]
    stall(False)
    until(lambda: "mine" in work.snapshots()[0].delta.files)
    work.undo(work.step("rm mine", session="two"))
    assert (work / "mine").read_text() == "written between calls"


def test_a_call_whose_end_stalls_gets_its_step_and_hears_of_its_loss(work, stall):
    work.write("mine", "the only copy")
    request = work.begin()
    (work / "mine").unlink()
    stall(True)
    with opened(*locate(_workspace.find(str(work.path)))):
        assert "finished in the background" in guarding.after(request)[0]
        time.sleep(0.6)
        work.write("src/later", "the person's")
    stall(False)
    until(lambda: any(each.txid for each in work.snapshots()) and any(call.losses for call in calls.waiting(None)))
    work.step("true")
    assert "destroyed mine" in work.said[0]
    work.undo()
    assert (work / "mine").read_text() == "the only copy" and (work / "src/later").exists()


def test_while_snapshots_are_always_slow_each_call_of_each_session_hears_it(work, stall):
    work.step("true")
    stall(True)
    lagging.finish(work.request("finish"))
    stall(False)
    for session in ("one", "one", "two"):
        work.begin(session=session)
        assert "not covered" in work.said[0] and "paused" in work.said[0]
    assert "paused" in work.guard("status").stdout
    lagging.finish(work.request("finish"))
    work.undo(work.step("rm src/a.py"))
    assert (work / "src/a.py").exists()


def test_a_call_that_cannot_wait_for_another_snapshot_hears_it(work, monkeypatch):
    work.step("true")
    monkeypatch.setattr(settle, "SECONDS", 0.01)
    with opened(*locate(_workspace.find(str(work.path)))):
        work.begin(session="two")
    assert "not covered" in work.said[0]


def test_an_undo_finishes_the_end_that_was_left_to_the_background(work, stall, monkeypatch):
    monkeypatch.setattr(lagging, "hand_over", lambda *_: None)
    work.write("mine", "the only copy")
    request = work.begin(turn="one")
    work.write("mine", "clobbered")
    stall(True)
    guarding.after(request)
    stall(False)
    work.guard("undo", check=True)
    assert (work / "mine").read_text() == "the only copy"


def test_the_undo_of_a_turn_says_that_one_of_its_calls_was_not_covered(work, stall, monkeypatch):
    monkeypatch.setattr(lagging, "hand_over", lambda *_: None)
    work.step("touch one", turn="one")
    stall(True)
    work.begin(turn="one")
    stall(False)
    work.write("src/a.py", "clobbered")
    work.step("touch two", turn="one")
    undone = work.guard("undo", "--turn")
    assert undone.returncode == 1 and "was not covered" in undone.stderr and "src/a.py" in undone.stderr
