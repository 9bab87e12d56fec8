"""Protection follows the call: to other repositories, outside files and included folders."""

import json

import pytest

from git_guard._base.errors import GuardError
from git_guard._base.request import FileWrite
from git_guard._following import settle
from git_guard._operations import guarding

from stepping import Work, lines, warnings
from support import tree


@pytest.fixture
def other(home):
    other = Work.start(home / "other")
    other.write("todo.txt")
    other.write(".env")
    return other


@pytest.fixture
def documents(home):
    documents = Work(home / "Documents")
    documents.write("report.txt", lines("report")).chmod(0o640)
    return documents


def copies(home):
    return list(home.glob(".local/state/git-guard/stores/*/agent-guard/copies/*"))


@pytest.mark.parametrize("side", ["here", "there"])
@pytest.mark.parametrize("command", ["cd ../other && make clean", "make -C ../other clean", "tidy ../other/todo.txt"])
@pytest.mark.sweep(every=5)
def test_one_undo_from_either_repository_brings_back_all_that_a_call_destroyed(work, other, command, side):
    work.write("NOTES.md")
    before = work.files(), other.files()
    work.step("rm NOTES.md ../other/todo.txt ../other/.env", command)
    (note,) = work.said
    assert "NOTES.md" in note and "~/other/todo.txt" in note
    (work if side == "here" else other).undo_transaction()
    assert (work.files(), other.files()) == before
    assert all("nothing to undo" in each.guard("undo").stderr for each in (work, other))


@pytest.mark.parametrize("command", ["rm ../other/todo.txt", "git -C ../other clean -fq"])
def test_what_is_saved_beforehand_is_saved_once_and_undone_from_there(work, other, command):
    work.git("config", "guard.profile", "unattended")
    before = other.files()
    assert work.agent(command).notes == ()
    other.undo_transaction()
    assert other.files() == before


def test_undo_here_leaves_what_was_done_from_there(work, other):
    work.write("NOTES.md")
    work.step("rm NOTES.md", "make -C ../other tidy")
    other.step("rm todo.txt")
    work.undo_transaction()
    assert (work / "NOTES.md").exists() and not (other / "todo.txt").exists()


@pytest.mark.parametrize("selection", [{"last": True}, {"turn": True}, {"session": "s1"}])
@pytest.mark.sweep(every=3)
def test_steps_are_undone_in_every_repository_that_they_changed(work, other, selection):
    before = work.state(), other.state()
    work.step(
        "echo x >> src/a.py; cd ../other; echo y >> src/a.py; git commit -qam y", "make -C ../other tidy", turn="t"
    )
    assert len(work.undo(**selection).shares) == 2
    assert (work.state(), other.state()) == before


def test_log_and_diff_find_what_a_call_did_in_another_repository(work, other):
    work.step("echo x >> src/a.py")
    work.step("rm ../other/todo.txt", "make -C ../other tidy")
    assert [each["paths"] for each in work.log()] == [["todo.txt"]]
    shown = work.guard("diff", "--last", check=True)
    assert "todo.txt" in shown.stdout and "a.py" not in shown.stdout and "~/other" in shown.stderr
    assert "todo.txt" in work.guard("show", other.snapshots()[0].id, check=True).stdout


def test_an_undo_brings_back_an_outside_worktree_with_its_branch(work, home):
    work.git("config", "guard.profile", "unattended")
    work.user("git worktree add -q -b topic ../topic; cd ../topic; touch new; git add .; git commit -qm new; touch wip")
    work.agent("git worktree remove --force ../topic; git branch -D topic")
    assert not work.undo().not_restored and work.log()[0]["state"] == "RESTORED"
    assert Work(home / "topic").git("status", "--short", "--branch") == "## topic\n?? wip"


def test_a_damaged_timeline_there_does_not_stop_an_undo_here(work, other):
    work.step("echo x >> src/a.py", "make -C ../other tidy")
    other.chain().move("1" * 40)
    work.undo()
    assert work.git("status", "--short") == ""


def test_a_conflict_in_one_repository_changes_neither(work, other):
    work.step("echo x >> src/a.py; echo y >> ../other/src/a.py", "make -C ../other tidy")
    other.write("src/a.py", "rewritten since\n")
    before = work.files(), other.files()
    assert "conflicts" in work.guard("undo", "--last").stderr
    assert (work.files(), other.files()) == before


def test_an_agent_cannot_undo_anothers_step_in_another_repository(work, other):
    work.step("echo x >> src/a.py", session="s1")
    work.step("echo y >> ../other/src/a.py", "make -C ../other tidy", session="s2")
    assert guarding.before(work.request("git guard undo --last", session="s1")).code == "OTHER_SESSION"
    assert guarding.before(work.request("git guard undo --last", session="s2")).decision == "ALLOW"


def test_a_rewind_leaves_another_repository_and_says_so(work, other):
    step = work.step("echo x >> src/a.py")
    work.step("echo y >> ../other/src/a.py", "make -C ../other tidy")
    assert "~/other/ stays" in warnings(work.rewind(step))
    assert other.git("diff", "--name-only") == "src/a.py"


@pytest.mark.parametrize("is_reported", [True, False])
def test_an_outside_argument_that_is_destroyed_comes_back(work, documents, home, is_reported):
    before = documents.files()
    call = work.begin("python3 doc.py ~/Documents/report.txt")
    documents.write("report.txt", "generated")
    if is_reported:
        work.end(call)
        assert "destroyed ~/Documents/report.txt" in work.said[0] and not copies(home)
    work.undo_transaction()
    assert documents.files() == before
    assert work.git("for-each-ref", "refs/agent-guard") == ""


def test_a_loss_outside_is_told_to_the_next_call_where_the_host_reports_no_end(work, documents):
    work.begin("python3 doc.py ~/Documents/report.txt")
    (documents / "report.txt").unlink()
    work.begin("make")
    assert "an earlier call destroyed ~/Documents/report.txt" in work.said[0]


@pytest.mark.parametrize("script", ["true", "touch report.txt", "echo more >> report.txt"])
def test_an_outside_argument_that_loses_nothing_leaves_no_trace(work, documents, home, script):
    with work.call("python3 doc.py ~/Documents/report.txt"):
        documents.user(script)
    assert work.said == [] and work.log() == [] and not copies(home)


def test_an_edit_outside_is_not_reported_but_can_be_undone(work, documents):
    before, path = documents.files(), documents / "report.txt"
    request = work.request(tool="Edit", writes=(FileWrite(str(path), "edited", "line 03"),))
    assert guarding.before(request).notes == ()
    path.write_text(path.read_text().replace("line 03", "edited"))
    assert guarding.after(request) == ()
    work.undo_transaction()
    assert documents.files() == before


def edit_outside(work, path, text, **fields):
    request = work.request(tool="Edit", writes=(FileWrite(str(path), text, "a passage"),), call_id=text, **fields)
    guarding.before(request)
    path.write_text(text)
    return guarding.after(request)


def test_the_steps_of_a_turn_take_their_outside_edits_back(work, documents):
    before, path = (work.files(), documents.files()), documents / "report.txt"
    work.edit("src/a.py", lines("a", {1: "edited"}), turn="t")
    edit_outside(work, path, lines("report") + "appended\n", turn="t")
    edit_outside(work, path, lines("report", {2: "edited"}), turn="t")
    assert work.snapshots()[0].elsewhere == ("~/Documents/report.txt",)
    assert "replace  ~/Documents/report.txt" in work.guard("undo", "--last", check=True).stdout
    assert path.read_text().endswith("appended\n") and "edited" in (work / "src/a.py").read_text()
    work.undo(turn=True)
    assert (work.files(), documents.files()) == before
    work.guard("verify", check=True)


def test_an_outside_file_that_was_edited_since_stays_and_is_named(work, documents):
    edit_outside(work, documents / "report.txt", lines("report", {2: "edited"}))
    documents.append("report.txt", "by the user")
    done = work.guard("undo", "--last")
    assert done.returncode == 1 and "report.txt is not put back, because it has changed since" in done.stderr
    assert "by the user" in (documents / "report.txt").read_text()


def test_a_step_of_two_repositories_is_undone_and_redone_by_one_id(work, other):
    before = work.files(), other.files()
    step = work.step("echo x >> src/a.py; echo y >> ../other/src/a.py", "make -C ../other tidy")
    after = work.files(), other.files()
    undone = work.undo(step).step
    assert (work.files(), other.files()) == before
    work.undo(undone)
    assert (work.files(), other.files()) == after


def test_work_in_a_repository_that_the_agent_has_moved_to_is_undone_where_it_started(work, other, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(work.path))
    before = work.files(), other.files()
    work.step("echo x >> src/a.py", turn="t")
    other.step("rm todo.txt", turn="t")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR")
    work.undo_transaction()
    assert other.files() == before[1]
    other.step("echo y >> src/a.py", turn="t")
    work.undo(turn=True)
    assert (work.files(), other.files()) == before


def test_a_large_argument_is_copied_once_and_dropped_on_request(work, documents, home):
    documents.write("big.csv", "a,b\n" * 400_000)
    work.step("true")
    for _ in range(2):
        work.step("true", "python3 plot.py ~/Documents/big.csv")
        (kept,) = copies(home)
    work.guard("drop", "--all", check=True)
    assert not kept.exists()


@pytest.mark.parametrize("script", ["rm ../Documents/report.txt", "sed -i s/line/LINE/ ../Documents/report.txt"])
def test_the_loss_of_an_argument_over_the_limit_is_reported(work, documents, script):
    work.git("config", "guard.maxFile", "100")
    work.step(script, "python3 doc.py ~/Documents/report.txt")
    assert "~/Documents/report.txt" in work.said[-1] and "NOT saved" in work.said[-1]


@pytest.mark.parametrize("target", ["Documents", "other"])
def test_a_folder_that_a_script_removes_comes_back_whole(work, documents, other, home, target):
    before = tree(home / target, skip=())
    work.write("tidy.sh", f"rm -rf ../{target}\n")
    assert "destroyed" in work.agent("sh tidy.sh").notes[0]
    work.undo_transaction()
    assert tree(home / target, skip=()) == before


@pytest.fixture
def helper(work, home):
    helper = Work(home / ".helper")
    helper.write("skills/mine.md", lines("mine"))
    work.git("config", "guard.include", "~/.helper")
    return helper


def test_an_included_folder_that_is_removed_comes_back(work, helper):
    before = helper.files()
    work.step("rm -r ../.helper")
    assert "~/.helper/skills/mine.md" in work.said[0]
    work.undo_transaction()
    assert helper.files() == before


@pytest.mark.parametrize("way", ["last", "step", "name"])
def test_an_included_folder_goes_back_with_the_workspace(work, helper, way):
    work.step("echo kept >> ../.helper/skills/mine.md")
    work.save("then")
    before = work.files(), helper.files()
    step = work.step("echo x >> src/a.py; echo y >> ../.helper/skills/mine.md; touch ../.helper/new")
    work.undo() if way == "last" else work.rewind(step if way == "step" else "then")
    assert (work.files(), helper.files()) == before


def test_an_included_file_and_an_included_cache_are_covered(work, documents):
    work.git("config", "guard.include", "~/Documents/report.txt")
    work.git("config", "--add", "guard.include", "node_modules/patched")
    work.write("node_modules/patched/index.js")
    before = work.files(), documents.files()
    work.step("rm -r node_modules ../Documents/report.txt")
    work.undo_transaction()
    assert (work.files(), documents.files()) == before


def test_status_says_what_is_covered_and_what_unattended_would_have_spared(work, helper, documents):
    work.git("config", "--add", "guard.include", "~/nowhere")
    for command in ("rm src/*.py", "rm ../Documents/report.txt", "git push --force", "rm src/*.py; dropdb shop"):
        assert guarding.before(work.request(command)).decision in ("ASK", "BLOCK")
    status = json.loads(work.guard("status", "--json", check=True).stdout)
    assert status["interruptions"] == {"days": 7, "total": 4, "spared_by_unattended": 2}
    assert "~/.helper, of guard.include" in status["covered"]
    assert status["not_covered"] == ["~/nowhere, of guard.include: it does not exist"]
    assert "`unattended` would have spared 2" in work.guard("status").stdout


@pytest.mark.parametrize("command", ["git guard undo --last", "git guard rewind 1s"])
def test_an_agents_undo_is_refused_if_the_present_cannot_be_looked_at(work, monkeypatch, command):
    def fail(*_, **__):
        raise GuardError("a file shrank while it was being saved")

    work.step("echo x >> src/a.py", session="s2")
    monkeypatch.setattr(settle, "look", fail)
    assert work.check(command, session="s1").code == "COMPENSATION_FAILED"


def test_a_file_that_was_not_saved_is_named_beside_an_outside_one_that_was(work, documents):
    work.git("config", "guard.maxFile", "1m")
    work.write("data/w.bin", "x" * (2 << 20))
    work.step("true")
    work.step("rm data/w.bin ../Documents/report.txt", "python3 doc.py ~/Documents/report.txt")
    (unsaved,) = (note for note in work.said if "NOT saved" in note)
    (saved,) = (note for note in work.said if "report.txt" in note)
    assert "data/w.bin" in unsaved and "git guard undo" in saved and saved != unsaved
