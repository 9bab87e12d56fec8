"""The undo of a move puts the file back where it came from. It is never gone from both places."""

import os
import sqlite3
from contextlib import closing

import pytest

from stepping import Work, not_restored, warnings
from support import tree


@pytest.fixture
def downloads(home):
    (home / "Downloads/folder").mkdir(parents=True)
    for name in ("contract.txt", "folder/inner.txt"):
        (home / "Downloads" / name).write_text(f"the only copy of {name}\n")
    return home / "Downloads"


@pytest.mark.parametrize("verb", ["undo", "rewind"])
@pytest.mark.parametrize(
    "command",
    [
        "mv ../Downloads/contract.txt src/",
        "mv ../Downloads/folder src/renamed",
        "mv ../Downloads/* src",
        "mv ../Downloads/contract.txt one; mv one two",
        "mv ../Downloads/contract.txt node_modules/",
        "mv node_modules/patched.js src/",
        "mv NOTES.md ../Downloads/",
        "mv NOTES.md node_modules/",
        "mv data/huge src/",
        "mkdir docs && mv ../Downloads/folder docs",
        "mkdir docs && mv ../Downloads/contract.txt docs",
        "mv ../Downloads/folder src/new && mv ../Downloads/contract.txt src/new",
        "mv ../Downloads/folder . && mv folder/inner.txt src/",
        "mv ../Downloads/contract.txt src/ && mv src lib",
    ],
)
@pytest.mark.sweep(every=3)
def test_it_goes_back_and_forth(work, downloads, verb, command):
    def state():
        return Work(downloads).files(), sorted(tree_without_content())

    def tree_without_content():
        paths = (path for path in work.path.rglob("*") if ".git" not in path.parts)
        return [(str(path), path.is_file() and path.stat().st_size) for path in paths]

    work.git("config", "guard.profile", "unattended")
    work.write("node_modules/patched.js")
    if "huge" in command:
        work.user("mkdir data; truncate -s 3G data/huge")
    work.save("start")
    before = state()
    assert work.agent(command).decision not in ("ASK", "BLOCK")
    after, step = state(), work.snapshots()[0].id
    done = work.undo(step) if verb == "undo" else work.rewind(step)
    assert not done.not_restored and state() == before
    assert not work.undo(done.step).not_restored and state() == after


@pytest.mark.parametrize("verb", ["undo", "rewind"])
@pytest.mark.parametrize(
    "command",
    [
        "mv ../Downloads/contract.txt . && gzip contract.txt",
        "mv ../Downloads/contract.txt . && echo wrong >> contract.txt",
        "mv ../Downloads/contract.txt . && chmod +x contract.txt",
        "mv ../Downloads/folder . && sed -i s/only/wrong/ folder/inner.txt",
    ],
)
@pytest.mark.sweep(every=3)
def test_what_the_call_went_on_to_change_goes_back_as_it_was(work, downloads, verb, command):
    work.git("config", "guard.profile", "unattended")
    before = work.files(), Work(downloads).files()
    work.agent(command)
    step = work.snapshots()[0].id
    assert not (work.undo(step) if verb == "undo" else work.rewind(step)).not_restored
    assert (work.files(), Work(downloads).files()) == before


def test_what_was_converted_stays_if_there_is_no_copy_of_the_original(work, downloads):
    work.git("config", "guard.maxFile", "1")
    work.agent("mv ../Downloads/contract.txt . && gzip contract.txt")
    assert "all that is left of ~/Downloads/contract.txt" in not_restored(work.undo())
    assert (work / "contract.txt.gz").exists()


@pytest.mark.parametrize("name", ["NOTES.md", "dev.log"])
def test_a_backup_stays_while_the_original_cannot_come_back(work, name):
    work.write(name)
    work.agent(f"mv {name} backup; touch {name}")
    with open(work / name, "a", buffering=1) as job:
        job.write("a line\n" if name == "dev.log" else "")
        assert "backup stays" in warnings(work.undo())
    assert "only copy" in (work / "backup").read_text()


def test_a_file_that_is_open_gets_its_old_name_back_and_stays_one_file(work):
    with open(work / "NOTES.md", "a") as job:
        work.agent("mv NOTES.md old.md")
        assert not work.undo().not_restored
        job.write("more\n")
    assert (work / "NOTES.md").read_text() == "my notes\nmore\n" and not (work / "old.md").exists()


def test_the_folder_of_a_running_server_is_not_copied_to_its_old_name(work):
    for name in ("PG_VERSION", "global/pg_control", "postmaster.pid"):
        work.write(f"data/pg/{name}")
    work.agent("mv data/pg data/old")
    before = work.files()
    assert "data/pg is not put back, because it is now data/old" in not_restored(work.undo())
    assert work.files() == before


@pytest.mark.parametrize("moved", ["data", "data/pg"])
def test_a_servers_folder_comes_back_from_the_temp_folder_once_it_has_stopped(work, tmp_path, moved):
    for name in ("PG_VERSION", "global/pg_control"):
        work.write(f"data/pg/{name}")
    before = work.files()
    work.agent(f"mv {moved} ../../temp/old")
    (pid_file := next((tmp_path / "temp/old").rglob("PG_VERSION")).with_name("postmaster.pid")).write_text("1\n")
    assert "its Postgres server may be running" in not_restored(work.undo())
    assert pid_file.exists() and not (work / moved).exists()
    pid_file.unlink()
    assert not work.undo().not_restored
    assert work.files() == before and not (tmp_path / "temp/old").exists()


def test_a_folder_with_an_open_database_is_not_moved_back(work, tmp_path):
    (work / "data").mkdir()
    with closing(sqlite3.connect(work / "data/app.db")) as database:
        database.execute("create table rows (id)")
    work.agent("mv data ../../temp/old")
    with closing(sqlite3.connect(tmp_path / "temp/old/app.db")):
        assert "has it open for writing" in work.guard("undo", "--last").stderr and not (work / "data").exists()
    assert not work.undo().not_restored and (work / "data/app.db").exists()


def test_the_undo_of_a_transaction_sends_back_what_was_moved_over_it(work, tmp_path):
    (scratch := tmp_path / "temp/draft").write_text("the draft\n")
    work.undo_transaction(work.agent("mv ../../temp/draft NOTES.md").txid)
    assert ((work / "NOTES.md").read_text(), scratch.read_text()) == ("my notes\n", "the draft\n")


def test_undoing_an_undo_follows_it_outside(work, downloads):
    work.git("config", "guard.profile", "unattended")
    work.agent("mv NOTES.md ../Downloads/contract.txt")
    after = work.files(), Work(downloads).files()
    assert not work.undo(work.undo().step).not_restored
    assert (work.files(), Work(downloads).files()) == after


def test_what_it_overwrote_comes_back_too(work, downloads):
    work.agent("mv ../Downloads/contract.txt NOTES.md")
    assert not work.undo().not_restored
    assert (work / "NOTES.md").read_text() == "my notes\n" and "only copy" in (downloads / "contract.txt").read_text()


def test_it_stays_if_its_old_place_is_taken(work, downloads):
    work.agent("mv ../Downloads/contract.txt src/; echo wrong >> src/a.py")
    (downloads / "contract.txt").write_text("another\n")
    assert "something else is there now" in not_restored(work.undo())
    assert "only copy" in (work / "src/contract.txt").read_text() and work.git("diff") == ""
    (downloads / "contract.txt").unlink()
    assert not work.undo().not_restored
    assert "only copy" in (downloads / "contract.txt").read_text() and not (work / "src/contract.txt").exists()


def test_the_agents_later_edit_is_taken_out_of_it_on_the_way(work, downloads):
    work.agent("mv ../Downloads/contract.txt src/", turn="t")
    work.agent("echo edited >> src/contract.txt", turn="t")
    assert not work.undo(turn=True).not_restored and not (work / "src/contract.txt").exists()
    assert (downloads / "contract.txt").read_text() == "the only copy of contract.txt\n"


def test_it_crosses_file_systems(work, downloads, monkeypatch):
    before, rename = tree(downloads), os.rename

    def across(source, target):
        if "Downloads" in str(target):
            raise OSError(18, os.strerror(18))
        rename(source, target)

    work.agent("mv ../Downloads/folder src/")
    monkeypatch.setattr(os, "rename", across)
    assert not work.undo().not_restored
    assert tree(downloads) == before and not (work / "src/folder").exists()


def test_choosing_the_new_name_of_a_renamed_file_brings_back_the_old(work):
    work.undo(work.step("mv NOTES.md renamed.md"), "renamed.md")
    assert (work / "NOTES.md").exists() and not (work / "renamed.md").exists()


@pytest.mark.parametrize("command", [("rewind", "before"), ("undo", "--force", "--last")], ids=lambda its: its[0])
def test_a_file_stays_where_it_was_moved_if_build_output_has_taken_its_name(work, command):
    work.user("echo build/ >>.gitignore; echo rules >build")
    work.save("before")
    work.step("mv build BUILD.bazel", command="mv build BUILD.bazel")
    work.user("mkdir build; echo object >build/x.o")
    done = work.guard(*command)
    assert done.returncode == 1 and "build is not put back" in done.stderr
    assert (work / "BUILD.bazel").read_text() == "rules\n"
    work.user("rm -r build")
    work.guard(*command, check=True)
    assert (work / "build").read_text() == "rules\n" and not (work / "BUILD.bazel").exists()
