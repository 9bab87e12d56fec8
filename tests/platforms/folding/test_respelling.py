"""Putting work back where a name has been spelled in several ways over time."""

import os

import pytest
from platforms.spellings import NFC, NFD, rename

from git_guard._base.request import FileWrite
from git_guard._operations.putback import InTheWay


@pytest.mark.parametrize(
    ("set_up", "script"),
    [
        pytest.param("mkdir -p src/node_modules/x; echo 1 >src/node_modules/x/i.js", rename("src", "Src"), id="gaps"),
        pytest.param("echo old >doc", "rm doc; mkdir DOC; echo new >DOC/a", id="file to folder"),
        pytest.param(
            "git config guard.maxFile 1k; mkdir data; head -c 9000000 /dev/zero >data/big",
            rename("data/big", "data/Big"),
            id="not covered",
        ),
    ],
)
def test_it_is_undone_and_redone(work, set_up, script):
    work.user(set_up)
    before = work.state()
    work.step(script)
    after = work.state()
    work.guard("undo", "--last", check=True)
    assert work.state() == before
    work.guard("redo", check=True)
    assert work.state() == after


def test_a_folder_gets_its_spelling_back_with_later_work_in_it(work):
    step = work.step(rename("src", "Src"))
    work.user("echo mine >Src/new.py; echo mine >>Src/a.py")
    work.undo(step)
    assert "src" in os.listdir(work.path)
    assert sorted(os.listdir(work / "src")) == ["a.py", "b.py", "c.py", "new.py"]
    assert (work / "src/a.py").read_text().endswith("mine\n")


def test_two_deleted_files_cannot_both_have_one_name(work):
    work.write("n.md", "old\n")
    first = work.step("rm n.md")
    work.write("N.md", "mine\n")
    second = work.step("rm N.md")
    assert work.guard("undo", first, second).returncode == 1
    assert not (work / "n.md").exists()


def test_the_later_step_is_named_when_another_spelling_is_in_the_way(work):
    work.write("n.md", "old\n")
    step = work.step("rm n.md")
    work.write("N.md", "mine\n")
    with pytest.raises(InTheWay):
        work.undo(step)
    assert work.snapshots()[0].id in work.guard("undo", step).stderr


@pytest.mark.parametrize(
    "history",
    [
        pytest.param("git mv src/a.py src/A.py; git commit -qm rename; echo mine >>src/b.py", id="case"),
        pytest.param(
            f"echo 1 >{NFD}; git add .; git commit -qm 1; echo 2 >>{NFD}; git commit -qam 2; echo 3 >>{NFD}", id="form"
        ),
    ],
)
def test_the_save_of_a_reset_has_the_spellings_of_the_disk(work, history):
    work.user(history)
    before = work.state()
    work.step("git reset -q --hard HEAD~1", command="git reset --hard HEAD~1")
    work.undo_transaction()
    assert work.state() == before


def test_what_git_ignores_by_a_composed_name_stays_out_of_the_repository(work):
    work.user(f"echo {NFC}/ >>.gitignore; mkdir {NFD}; echo private >{NFD}/x")
    is_ignored = work.bash(f"git check-ignore -q {NFD}/x").returncode == 0
    work.step(f"rm {NFC}/x", command=f"rm {NFC}/x")
    assert bool(work.git("for-each-ref", "refs/agent-guard")) != is_ignored


def test_a_commit_keeps_the_case_that_git_has(work):
    work.step("true")
    work.user(rename("src", "Src"))
    work.edit("src/new.py", "new\n", turn="t")
    work.edit("src/a.py", "changed\n", turn="t")
    work.guard("commit", "--turn", "-m", "work", check=True)
    assert work.git("show", "--format=", "--name-only").split() == ["src/a.py", "src/new.py"]
    assert not work.git("status", "--short")


def test_protection_holds_in_every_spelling(work):
    work.user("echo rows >y.CSV; git config guard.protect '*.csv'")
    assert work.check("rm y.CSV").code == "BLOCK_PROTECTED_PATH"
    write = FileWrite(str(work / ".Claude/SETTINGS.json"), '{"disableAllHooks": true}')
    assert work.check(None, tool="Write", writes=(write,)).code == "BLOCK_GUARD_TAMPER"


@pytest.mark.parametrize(
    "later",
    [
        pytest.param("sqlite3 app.db '.dbconfig no_ckpt_on_close on' 'delete from t'", id="side files"),
        pytest.param(rename("App.db", "app.db") + "; sqlite3 app.db 'delete from t'", id="renamed"),
    ],
)
def test_a_database_is_whole_in_any_spelling(work, later):
    work.user("sqlite3 App.db 'pragma journal_mode=wal; create table t(x); insert into t values (1)'")
    work.save("good")
    work.step(later)
    work.rewind("good")
    assert "App.db" in os.listdir(work.path)
    assert work.bash("sqlite3 App.db 'select count(*) from t'").stdout == "1\n"


def test_a_moved_file_stays_if_its_old_name_is_taken(work):
    work.write("a.md", "old\n")
    step = work.step("mv a.md b.md", command="mv a.md b.md")
    work.write("A.md", "mine\n")
    assert work.guard("undo", "--merge", step).returncode == 1
    assert [(work / name).read_text() for name in ("A.md", "b.md")] == ["mine\n", "old\n"]


def test_the_persons_own_respelling_stays(work):
    work.write("notes.md", "idea\n")
    work.step("echo new >notes.md", command="echo new >notes.md")
    work.user(rename("notes.md", "Notes.md"))
    work.guard("undo", check=True)
    assert "Notes.md" in os.listdir(work.path) and (work / "Notes.md").read_text() == "idea\n"
