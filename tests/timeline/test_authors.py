"""Whose change it is, and what the agent hears of it."""

import json
import os
import time
from pathlib import Path

import pytest

from git_guard._following import calls as records
from git_guard._operations import guarding, turning

from stepping import lines


def authors(work):
    steps = work.timeline()
    return [(s.snapshot.caller.session or s.snapshot.by, sorted(c.path for c in s.changes)) for s in steps]


def test_where_calls_overlap_changes_go_to_the_first_that_ends(work):
    slow, quick = work.begin(session="slow"), work.begin(session="quick")
    work.write("one")
    work.end(quick)
    work.write("two")
    work.end(slow)
    assert authors(work) == [("slow", ["two"]), ("quick", ["one"])]
    assert [step.snapshot.overlapped for step in work.timeline()] == [False, True]
    work.undo(session="quick")
    assert (work / "two").exists() and not (work / "one").exists()


@pytest.mark.parametrize("first", ["tool", "shell"])
@pytest.mark.sweep(every=2)
def test_a_file_tool_owns_only_the_paths_that_it_names(work, first):
    calls = {"tool": work.begin(paths=["new/file.py"], session="tool"), "shell": work.begin(session="shell")}
    before = work.state()
    work.user("mkdir new; echo x > new/file.py; echo y >> src/a.py")
    work.end(calls.pop(first))
    work.end(*calls.values())
    assert sorted(authors(work)) == [("shell", ["src/a.py"]), ("tool", ["new/file.py"])]
    work.undo(session="tool")
    assert not (work / "new").exists() and work.git("status", "--porcelain") == " M src/a.py"
    work.undo(session="shell")
    assert work.state() == before


@pytest.mark.thorough
def test_a_switch_that_was_recorded_during_a_file_tools_call_is_undone_alone(work):
    with work.call(paths=["new.py"]):
        work.user("echo x > new.py; git switch -qc topic")
        work.timeline()
    (switch,) = (step.snapshot.id for step in work.timeline() if step.snapshot.by == "outside")
    work.undo(switch)
    assert work.state()["head"] == "refs/heads/main" and (work / "new.py").exists()


def test_changes_after_a_declined_call_are_outside_and_losses_are_still_saved(work):
    work.write("NOTES.md")
    work.begin()
    work.user("rm NOTES.md; echo mine > mine")
    work.step("touch theirs")
    assert authors(work) == [("s1", ["theirs"]), ("outside", ["NOTES.md", "mine"])]
    work.undo_transaction()
    assert (work / "NOTES.md").exists() and (work / "mine").exists()


def test_a_late_event_claims_what_its_call_did(work):
    late = work.begin("make slow")
    work.write("one")
    work.step("touch two", "make quick")
    work.write("three")
    work.end(late)
    assert [step.snapshot.caller.command for step in work.timeline()] == ["make slow", "make quick", "make slow"]
    work.undo()
    assert work.git("status", "--porcelain") == "?? two"


@pytest.mark.parametrize("how", ["file tool", "git checkout src/a.py", "script"])
@pytest.mark.sweep(every=3)
def test_an_agent_that_reverts_its_own_edit_hears_nothing(work, how):
    work.edit("src/a.py", lines("a", {5: "print('some debugging output')"}))
    if how == "file tool":
        work.edit("src/a.py", lines("a"))
    else:
        work.step("git checkout -q src/a.py", "make" if how == "script" else how)
    assert work.said == []


def test_an_output_that_every_run_rewrites_is_announced_at_most_once(work):
    heard = []
    for word in ("alpha", "bravo", "charlie", "delta"):
        work.step(f"echo {word} > report.txt")
        heard += work.said
    assert len(heard) <= 1


@pytest.mark.parametrize("script", ["sed -i 14,20d draft.py", "iconv -t utf-16 draft.py > t; mv t draft.py"])
@pytest.mark.sweep(every=2)
def test_any_edit_can_be_undone_whatever_it_keeps(work, script):
    work.write("draft.py", lines("draft"))
    work.undo(work.step(script))
    assert (work / "draft.py").read_text() == lines("draft")


@pytest.mark.parametrize("reported", [True, False])
@pytest.mark.sweep(every=2)
def test_the_agents_last_write_outlives_the_users_clean(work, reported):
    request = work.begin(paths=["feature.py"])
    work.write("feature.py", "the only copy")
    work.end(request) if reported else turning.end(work.request())
    work.git("clean", "-qfd")
    work.undo(work.timeline()[0].snapshot.id)
    assert (work / "feature.py").read_text() == "the only copy"


def test_the_record_of_an_older_release_is_ignored_and_removed_in_time(work):
    request = work.begin()
    (call,) = records.waiting(None)
    record = Path(call.path)
    older = {"call": call.origin, "started": call.saves.since, "root": call.root, "repo": call.workspace.repo}
    record.write_text(json.dumps({**older, "private": call.private, "checkpoint": None, "txid": None, "moves": {}}))
    work.write("one")
    assert guarding.after(request) == ()
    work.step("touch two")
    assert authors(work) == [("s1", ["two"]), ("outside", ["one"])]
    assert not work.said and record.exists()

    os.utime(record, (time.time() - records.PATIENCE - 1,) * 2)
    work.step("touch three")
    assert not work.said and not record.exists()


def test_a_record_is_read_back_in_the_state_that_its_name_gives(work):
    work.begin("mv src/a.py src/moved.py")
    (call,) = records.waiting(None)
    assert call.state == "running" and call.intent.may_move[0].target == str(work / "src/moved.py")
    records.mark_settled(call)
    assert not list(records.waiting(None))
    assert list(records.every(None)) == [call._replace(state="settled")]


def test_what_the_person_edits_during_the_guards_commit_is_theirs(work):
    work.edit("src/a.py", "changed\n", turn="t")
    with work.call("git guard commit --turn -m work", turn="t"):
        work.guard("commit", "--turn", "-m", "work", check=True)
        work.user("echo mine >>src/b.py")
    work.undo(turn=True)
    assert work.git("status", "--porcelain").split() == ["M", "src/b.py"]
