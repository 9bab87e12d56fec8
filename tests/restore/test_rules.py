"""The rules that keep an undo from doing damage, each through every planner."""

import os
import shutil
import stat
import subprocess
import time
from functools import partial

import pytest

from git_guard._cli import app

from stepping import killed_at
from support import sized

SPOIL = "echo spoiled > NOTES.md"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


def notes_are_back(work):
    return (work / "NOTES.md").read_text() == "my notes\n"


def test_a_file_that_is_open_for_writing_is_left_and_the_rest_goes_back(work, way):
    results = work.write("results.csv", "row 0\n")
    with open(results, "a", buffering=1) as job:
        work.agent(f"{SPOIL}; echo row 1 > results.csv")
        (left,) = way(work, status=1)["not_restored"]
        job.write("row 2\n")
    assert left.startswith("results.csv is not put back") and f"(pid {os.getpid()}) has it open for writing" in left
    assert notes_are_back(work) and results.read_text() == "row 1\nrow 2\n"
    results.write_text("row 1\n")
    assert work.bash(left.split("`")[1]).returncode == 0 and results.read_text() == "row 0\n"


def test_a_file_that_is_only_being_read_goes_back(work, way):
    with open(work / "NOTES.md"):
        work.agent(SPOIL)
        way(work)
    assert notes_are_back(work)


def rows(path):
    query = "pragma integrity_check; select count(*) from users"
    return subprocess.run(["sqlite3", path, query], capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs sqlite3")
@pytest.mark.parametrize("journal", ["wal", "delete"])
@pytest.mark.sweep(every=3)
def test_an_open_database_is_left_and_goes_back_once_it_is_closed(work, way, journal):
    path = work / "app.db"
    work.user(f"sqlite3 app.db 'pragma journal_mode={journal}; create table users(n); insert into users values(1),(2)'")
    with subprocess.Popen(["sqlite3", path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(query):
            print(f"{query}; select count(*) from users;", file=server.stdin, flush=True)
            return server.stdout.readline()

        assert ask("begin; commit") == "2\n"
        work.agent(f"{SPOIL}; sqlite3 app.db 'drop table users; create table users(n)'")
        (left,) = way(work, status=1)["not_restored"]
        assert ask("insert into users values(3)") == "1\n" and notes_are_back(work) and rows(path) == ["ok", "1"]
    assert left.startswith(f"app.db is not put back, because sqlite3 (pid {server.pid})")
    assert work.bash(left.split("`")[1]).returncode == 0 and rows(path) == ["ok", "2"]


def cluster(work, running):
    """The files by which a Postgres data folder is known. `test_servers` has the real thing."""
    for name in ("PG_VERSION", "global/pg_control", "base/1/table", "pg_wal/segment"):
        work.write(f"data/pg/{name}")
    if running:
        work.write("data/pg/postmaster.pid", "4194304\n")


def test_a_servers_folder_is_not_touched_while_it_may_be_running_elsewhere(work, way):
    cluster(work, running=True)
    work.agent(f"{SPOIL}; echo later > data/pg/base/1/table")
    (left,) = way(work, status=1)["not_restored"]
    assert left.startswith("data/pg is not put back") and notes_are_back(work)
    assert (work / "data/pg/base/1/table").read_text() == "later\n"


def test_a_servers_folder_comes_back_whole_and_without_its_pid_file(work, way):
    cluster(work, running=True)
    before = work.files()
    work.agent("rm -rf data")
    way(work)
    del before["data/pg/postmaster.pid"]
    assert work.files() == before


def test_a_servers_folder_stays_as_it_is_if_any_of_it_cannot_be_written(work, way, monkeypatch):
    cluster(work, running=False)
    work.agent("echo later > data/pg/base/1/table; echo later > data/pg/pg_wal/segment")
    before, words, write = work.files(), way.words(work), os.write

    def full(descriptor, data):
        if bytes(data) == b"the only copy of data/pg/pg_wal/segment\n":
            raise OSError(28, os.strerror(28))
        return write(descriptor, data)

    os.chdir(work.path)
    with monkeypatch.context() as patched:
        patched.setattr(os, "write", full)
        assert app.run(words) == 1
    assert work.files() == before


def test_a_log_that_has_only_grown_is_left_without_a_word(work, way):
    log = work.write("dev.log", "start\n")
    with work.call(f"{SPOIL}; make > dev.log"):
        work.user(f"{SPOIL}; echo GET >> dev.log")
    work.append("dev.log", "GET again")
    result = way(work)
    assert notes_are_back(work) and log.read_text() == "start\nGET\nGET again\n"
    assert "dev.log" not in str(result)


def test_a_file_that_was_written_in_place_goes_back_under_all_its_names(work, way, home):
    os.link(work / "NOTES.md", home / "deployed")
    work.agent(SPOIL)
    way(work)
    assert notes_are_back(work) and (home / "deployed").samefile(work / "NOTES.md")


def test_a_name_that_a_file_has_gained_since_keeps_its_content(work, way, home):
    work.agent(SPOIL)
    os.link(work / "NOTES.md", home / "backup")
    way(work)
    assert notes_are_back(work) and (home / "backup").read_text() == "spoiled\n"


@needs_root
def test_files_and_folders_keep_their_owners_and_modes(work, way):
    work.user("mkdir drafts; echo plan > drafts/plan; chown -R 1234:5678 drafts NOTES.md; chmod 4750 drafts/plan")
    work.agent("sed -i s/my/spoiled/ NOTES.md; rm -r drafts")
    way(work)
    assert notes_are_back(work) and stat.S_IMODE((work / "drafts/plan").stat().st_mode) == 0o4750
    owners = {name: (work / name).stat()[4:6] for name in ("NOTES.md", "drafts", "drafts/plan")}
    assert set(owners.values()) == {(1234, 5678)}, owners


def test_what_was_imported_gets_no_setuid_bit(work, way, home):
    work.write("tool").chmod(0o6755)
    work.agent("rm tool")
    words = way.words(work)
    work.guard("export", "--private", "../all.bundle", check=True)
    work.user("git for-each-ref --format='delete %(refname)' refs/agent-guard | git update-ref --stdin")
    shutil.rmtree(home / ".local/state/git-guard")
    work.guard("import", "../all.bundle", check=True)
    assert "without a setuid or setgid bit: tool" in work.guard(*words, check=True).stderr
    assert stat.S_IMODE((work / "tool").stat().st_mode) == 0o755


def test_a_replaced_file_gets_the_present_time_and_one_that_was_gone_its_old_time(work, way):
    for path in (work / "NOTES.md", work.write("gone")):
        os.utime(path, (10**9, 10**9))
    work.agent(f"{SPOIL}; rm gone")
    start = time.time() - 0.1
    way(work)
    assert (work / "NOTES.md").stat().st_mtime > start and (work / "gone").stat().st_mtime == 10**9


@pytest.mark.sweep(every=2)
def test_a_kill_leaves_no_path_missing_and_the_same_command_finishes(work, way):
    """One of the files is written in place, and there are enough for any shortcut that many files might take."""
    names = [f"many/{number}" for number in range(40)]
    for name in names:
        work.write(name)
    os.link(work / "NOTES.md", work / "linked")
    before = work.files()
    work.agent(f"{SPOIL}; sed -i s/only/spoiled/ many/*")
    words, after = way.words(work), work.files()
    os.chdir(work.path)
    for point in range(4, 300, sized(61, 9)):
        if not killed_at(point, partial(app.run, words), start="unfinished"):
            break
        assert work.files().keys() == after.keys(), point
        again = work.guard(*words)
        assert again.returncode == 0 or "has been undone already" in again.stderr, again.stderr
        assert work.files() == before and (work / "linked").samefile(work / "NOTES.md"), point
        work.agent(f"{SPOIL}; sed -i s/only/spoiled/ many/*")
        words = way.words(work)
    assert point > 4


def test_a_file_that_was_left_half_written_is_finished(work, way, home, monkeypatch):
    os.link(work / "NOTES.md", home / "deployed")
    work.agent(SPOIL)
    words = way.words(work)

    def cut_short(source, target, size):
        target.write(source.read(4))
        raise OSError(28, os.strerror(28))

    os.chdir(work.path)
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "copyfileobj", cut_short)
        assert app.run(words) == 1
    assert (work / "NOTES.md").read_text() == "my n"
    work.guard(*words, check=True)
    assert notes_are_back(work) and (home / "deployed").samefile(work / "NOTES.md")


def test_what_could_not_be_written_is_named_and_the_rest_goes_back(work, way, monkeypatch, capsys):
    work.write("big")
    work.agent(f"{SPOIL}; rm big")
    words, replace = way.words(work), os.replace

    def full(source, target):
        if str(target).endswith("big"):
            raise OSError(28, os.strerror(28))
        replace(source, target)

    os.chdir(work.path)
    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", full)
        assert app.run(words) == 1
    assert "big is not put back, because writing it failed: No space left" in capsys.readouterr().err
    assert notes_are_back(work) and work.log()[-1]["state"] == "RESTORABLE"
    work.guard(*words, check=True)
    assert (work / "big").exists()
