"""A worktree that goes without a call of an agent's becomes a transaction, which brings it back with its branch."""

import json

import pytest

from git_guard._base.errors import GuardError
from git_guard._operations import guarding, putback, turning

from stepping import Work, killed_at, warnings
from support import git_version

WORK = """echo one >> src/a.py; git commit -qam one
    echo staged >> src/b.py; git add src/b.py; echo unstaged >> src/b.py; rm src/c.py
    echo notes > notes.md; chmod 755 notes.md; echo PORT=1 > .env; mkdir empty"""
SWEEPS = {
    "remove": "git worktree remove --force {0}",
    "remove and delete": "git worktree remove --force {0}; git branch -qD task",
    "rm": "rm -rf {0}",
    "prune and delete": "rm -rf {0}; git worktree prune; git branch -qD task",
}


def linked(work, place="../w", *options):
    work.git("worktree", "add", "-q", place, *(options or ("-b", "task")))
    return Work((work / place).resolve())


def busy(work, place="../w", *options):
    other = linked(work, place, *options)
    other.step(WORK)
    return other


def own_state(other):
    return other.state() | {"refs": None}


@pytest.mark.parametrize("place", ["../w", ".claude/worktrees/w"])
@pytest.mark.parametrize("sweep", SWEEPS)
def test_it_comes_back_as_it_was_after_git_has_pruned(work, place, sweep):
    work.step("touch first")
    other = busy(work, place)
    before = other.state()
    work.user(SWEEPS[sweep].format(place))
    work.user("git -c gc.reflogExpire=now gc -q --prune=now")
    done = work.undo_transaction()
    assert (other.state(), done.not_restored) == (before, [])
    assert len(done.warnings) == 1 and "is as it was last seen" in warnings(done)
    assert [each["state"] for each in work.log()] == ["RESTORED"]
    assert "prunable" not in work.git("worktree", "list")
    work.git("fsck", "--strict")
    assert other.changes()[0][0] == "agent"


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_formats(home, option):
    if "reftable" in option and git_version() < (2, 45):
        pytest.skip("needs git 2.45")
    work = Work.start(home / "project", option)
    other = busy(work)
    before = other.state()
    work.user(SWEEPS["remove and delete"].format("../w"))
    work.undo_transaction()
    assert other.state() == before


def test_a_detached_head(work):
    other = linked(work, "../w", "--detach")
    other.step("echo one >> src/a.py; git commit -qam one")
    before = other.state()
    work.git("worktree", "remove", "../w")
    work.prune()
    work.undo_transaction()
    assert other.state() == before


@pytest.mark.parametrize("has_timeline", [True, False])
def test_what_only_the_main_worktrees_timeline_saw(work, has_timeline):
    other = linked(work, ".claude/worktrees/w")
    if has_timeline:
        other.step("echo draft > notes.md; echo old > old")
    work.step("cd .claude/worktrees/w; rm -f old src/c.py; git commit -qam one; echo final > notes.md; rm src/b.py")
    before, known = other.state(), len(work.log())
    work.user(SWEEPS["remove and delete"].format(".claude/worktrees/w"))
    work.undo_transaction()
    assert other.state() == before and len(work.log()) == known + 1


def test_a_clean_worktree_in_the_project_is_no_loss(work):
    linked(work, ".claude/worktrees/w")
    work.step("touch first")
    work.user(SWEEPS["remove and delete"].format(".claude/worktrees/w"))
    work.step("touch second")
    assert work.log() == []


def test_commits_that_the_private_store_had_no_room_for(work):
    work.git("config", "guard.maxSize", "100")
    other = linked(work)
    other.step("seq 5000 > long; git add .; git commit -qm one")
    before = other.state()
    work.user(SWEEPS["remove and delete"].format("../w"))
    assert len(work.log()) == 1
    work.prune()
    work.undo_transaction()
    assert other.state() == before


def test_a_merge_in_progress(work):
    other = linked(work)
    work.user("echo ours >> src/a.py; git commit -qam ours")
    other.step("echo theirs >> src/a.py; git commit -qam theirs; git merge main || true")
    before = other.state()
    work.user(SWEEPS["remove and delete"].format("../w"))
    work.undo_transaction()
    assert other.state() == before and before["operation"]


@pytest.mark.parametrize("way", ["a call", "a prompt", "log", "log --all", "status", "timeline"])
def test_it_is_noticed_once(work, home, way):
    busy(work)
    work.user(SWEEPS["remove and delete"].format("../w"))
    for _ in range(2):
        if way == "a call":
            work.step("date >> dates")
        elif way == "a prompt":
            turning.begin(work.request(), "go on")
        else:
            (Work(home) if "--all" in way else work).guard(*way.split(), check=True)
        (txid,) = [path.name for path in home.glob(".local/state/git-guard/stores/*/refs/agent-guard/*")]
    shown = json.loads(work.guard("show", txid, "--json", check=True).stdout)
    assert (shown["code"], shown["host"], shown["worktree"]) == ("WORKTREE_GONE", "outside", str(home / "w"))
    assert work.git("for-each-ref", "refs/agent-guard") == ""


@pytest.mark.parametrize(
    "afterwards",
    [
        "(cd ../w; git add .; git commit -qm two); git merge -q task; git worktree remove ../w; git branch -qd task",
        "git -C ../w add .; git -C ../w commit -qm two; git worktree remove ../w",
        "git worktree move ../w ../moved",
        "mv ../w ../moved",
        "git worktree lock ../w; mkdir ../disk; mv ../w ../disk/w",
    ],
)
def test_nothing_is_lost_and_nothing_is_saved(work, afterwards):
    work.write(".env", "PORT=1\n")
    linked(work).step("echo one >> src/a.py; git commit -qam one; echo new > new; echo PORT=1 > .env")
    work.user(afterwards)
    assert work.log() == []


def test_a_worktree_that_was_moved_comes_back_where_it_was_last(work, home):
    busy(work)
    work.git("worktree", "move", "../w", "../moved")
    other = Work(home / "moved")
    other.step("echo more >> notes.md")
    before = other.state()
    work.git("worktree", "remove", "--force", "../moved")
    work.undo_transaction()
    assert other.state() == before and not (home / "w").exists()


def test_moving_the_project_with_its_worktrees_is_no_loss(home):
    work = Work.start(home / "old/project")
    busy(work)
    busy(work, "inside", "-b", "other")
    Work(home).user("mv old new")
    assert Work(home / "new/project").log() == []


def test_one_that_was_only_out_of_reach_is_not_restored_again(work):
    busy(work)
    work.user("mkdir ../disk; mv ../w ../disk/w")
    assert [each["state"] for each in work.log()] == ["RESTORABLE"]
    work.user("mv ../disk/w ../w")
    assert [each["state"] for each in work.log()] == ["RESTORED"]


@pytest.mark.parametrize("place", ["../w", "trees/w"])
@pytest.mark.parametrize("sweep", ["remove and delete", "rm"])
@pytest.mark.parametrize("is_read", [True, False])
def test_what_an_agent_removed_is_one_transaction(work, place, sweep, is_read):
    other = busy(work, place)
    before, known = other.files(), len(work.log())
    command = SWEEPS[sweep].format(place)
    if is_read:
        guarding.before(request := work.request(command))  # the person approves, where they are asked
        work.user(command)
        guarding.after(request)
    else:
        work.step(command)
        assert "destroyed" in work.said[0]
    assert len(work.log()) == known + 1
    work.guard("undo", check=True)
    assert other.files().keys() | {"empty"} == before.keys() and other.git("log", "-1", "--format=%s") == "one"
    assert len(work.log()) == known + 1 and other.changes()[-1][0] == "agent"


@pytest.mark.parametrize("is_reported", [True, False])
def test_a_call_that_is_open_in_it(work, is_reported):
    other = busy(work)
    before, request = other.state(), other.begin()
    work.user(SWEEPS["remove and delete"].format("../w"))
    if is_reported:
        other.end(request)
    else:
        turning.end(work.request())
    assert len(work.log()) == 1
    work.undo_transaction()
    assert other.state() == before


def test_a_new_worktree_of_the_same_name_has_a_history_of_its_own(work, home):
    old = own_state(busy(work))
    work.user(SWEEPS["remove and delete"].format("../w"))
    new = linked(work)
    new.step("echo new > new")
    kept = new.state()
    assert new.changes() == [("agent", {"new": "added"})]
    (entry,) = work.log()
    with pytest.raises(GuardError, match="another worktree"):
        work.undo_transaction()
    done = putback.restore_saved(work.request(), entry["txid"], (), str(home / "old"), putback.Choices())
    assert "task is checked out in another worktree" in warnings(done)
    back = own_state(Work(home / "old"))
    assert (back["index"], back["files"]["notes.md"]) == (old["index"], old["files"]["notes.md"])
    assert own_state(new) == kept | {"refs": None}


def test_commits_made_since_the_snapshot_stay_on_the_branch(work):
    other = linked(work)
    other.step("echo one >> src/a.py; echo notes > notes.md")
    other.user("git commit -qam one")
    before = other.state()
    work.git("worktree", "remove", "--force", "../w")
    work.undo_transaction()
    assert other.state() == before


def test_a_branch_that_has_gone_another_way_stays(work):
    other = busy(work)
    before, tip = other.files(), other.git("rev-parse", "HEAD")
    work.user("git worktree remove --force ../w; git branch -f task main")
    assert "task has moved on" in warnings(work.undo_transaction())
    assert (other.files(), other.git("rev-parse", "HEAD")) == (before, tip)
    assert work.git("rev-parse", "task") == work.git("rev-parse", "main")


def test_it_can_go_and_come_back_twice(work):
    other = busy(work)
    before = other.state()
    for _ in range(2):
        work.user(SWEEPS["remove and delete"].format("../w"))
        work.undo_transaction()
        assert other.state() == before


def test_the_files_come_back_without_the_ledger(work, home):
    other = busy(work)
    notes = other.files()["notes.md"]
    for path in home.glob(".local/state/git-guard/stores/*/timelines/*/agent-guard/ledger/*"):
        path.unlink()
    work.user(SWEEPS["remove and delete"].format("../w"))
    work.undo_transaction()
    assert other.files()["notes.md"] == notes and other.git("log", "-1", "--format=%s") == "one"


@pytest.mark.parametrize("point", range(1, 60))
@pytest.mark.sweep(every=11)
def test_a_restore_that_is_killed_is_finished_by_the_next(work, point):
    other = busy(work)
    before = other.state()
    work.user(SWEEPS["remove and delete"].format("../w"))
    txid = work.log()[0]["txid"]
    killed_at(point, lambda: work.undo_transaction(txid), start=str(other.path))
    work.undo_transaction(txid)
    assert other.state() == before


@pytest.mark.parametrize(
    "commit", ["commit -qm two", "commit -q --amend -m two", "switch -qc topic; git commit -qm two"]
)
def test_commits_that_only_another_worktree_saw(work, commit):
    other = linked(work)
    other.step("echo one >> src/a.py; git commit -qam one; echo new > new; echo notes > notes.md")
    other.user(f"echo mine > mine; git add new mine; git {commit}")
    before, branch = own_state(other), other.git("branch", "--show-current")
    work.step("touch first")
    work.user(f"git worktree remove --force ../w; git branch -qD {branch}")
    work.prune()
    assert "a later commit" not in warnings(work.undo_transaction())
    assert own_state(other) == before and work.git("log", "-1", "--format=%s", branch) == "two"


def test_a_saved_file_that_a_later_commit_changed_is_named(work):
    other = linked(work)
    other.step("echo draft > notes.md")
    other.user("echo final > notes.md; git add .; git commit -qm two")
    turning.begin(work.request(), "a question")
    work.user(SWEEPS["remove and delete"].format("../w"))
    assert "a later commit changed notes.md" in warnings(work.undo_transaction())
    assert (other.git("show", "task:notes.md"), (other / "notes.md").read_text()) == ("final", "draft\n")


@pytest.mark.parametrize("place", ["../w", ".claude/worktrees/w"])
def test_a_sweep_during_a_test_run_is_not_that_calls(work, place):
    other = busy(work, place)
    before, known = other.state(), len(work.log())
    with work.call("pytest"):
        work.user(SWEEPS["remove and delete"].format(place))
    (said,) = work.said
    assert "the user or another program destroyed the worktree" in said
    assert len(work.log()) == known + 1 and work.log()[0]["host"] == "outside"
    work.undo_transaction()
    assert other.state() == before


@pytest.mark.parametrize("event", ["UserPromptSubmit", "PreToolUse", "Stop"])
def test_the_hook_that_notices_says_so(work, event):
    busy(work)
    work.user(SWEEPS["remove and delete"].format("../w"))
    fields = {"tool_name": "Bash", "tool_input": {"command": "make"}} if event == "PreToolUse" else {"prompt": "go on"}
    payload = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(work.path), **fields})
    assert "the worktree ~/w has gone" in work.guard("hook", "claude", stdin=payload, check=True).stdout


def test_redo_names_a_restore_that_it_cannot_take_back(work):
    work.undo(work.step("touch first"))
    busy(work)
    work.user(SWEEPS["remove and delete"].format("../w"))
    txid = work.log()[0]["txid"]
    work.undo_transaction()
    done = work.guard("redo")
    assert done.returncode == 1 and txid in done.stderr and not (work / "first").exists()
