"""What a command says that it put back, or that is in its way, is so."""

import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from git_guard._base.errors import OverBudget
from git_guard._store import locks
from git_guard._timeline import timeline

from stepping import Work, lines, not_restored, warnings
from support import run


def test_a_spoiled_file_that_is_not_held_is_an_error(work):
    work.user("mkdir data; truncate -s 3G data/weights.bin")
    work.step("touch first")
    work.step("echo bad >> src/a.py; truncate -s 1M data/weights.bin")
    done = work.guard("undo", "--last", "--json")
    assert done.returncode == 1 and work.git("diff") == ""
    assert json.loads(done.stdout)["not_restored"] == [
        "data/weights.bin is not put back, because the timeline does not hold it"
    ]


def test_a_new_file_that_is_not_held_is_only_a_warning(work):
    done = work.undo(work.step("echo bad >> src/a.py; mkdir data; truncate -s 3G data/new.bin"))
    assert not_restored(done) == "" and "data/new.bin" in warnings(done) and (work / "data/new.bin").exists()


def test_undoing_a_step_brings_back_the_worktree_that_it_removed(work):
    work.user("git worktree add -q -b topic trees/a; cd trees/a; echo wip > wip; echo staged > new; git add new")
    before = Work(work / "trees/a").state()
    work.agent("git worktree remove --force trees/a; echo bad >> src/a.py")
    assert not_restored(work.undo()) == ""
    assert Work(work / "trees/a").state() == before and work.git("diff") == ""


@pytest.mark.parametrize("later", ["sed -i 's/line 18/later/' src/a.py", "mv src/a.py src/renamed.py"])
def test_a_transaction_merges_around_later_work(work, later):
    txid = work.agent("sed -i 's/01 of the module/01 of the unit/' src/*.py").txid
    work.user(later)
    assert not work.undo_transaction(txid).in_the_way
    texts = [path.read_text() for path in sorted(work.path.glob("src/*"))]
    assert len(texts) == 3 and not any("unit" in text for text in texts)
    assert "later" in texts[0] or not (work / "src/a.py").exists()


def test_a_conflict_names_only_the_later_step_that_is_in_the_way(work):
    wrong = work.edit("src/a.py", lines("a", {2: "wrong"}))
    harmless = work.edit("src/a.py", lines("a", {2: "wrong", 18: "fine"}), session="s2")
    clashing = work.edit("src/a.py", lines("a", {2: "rewritten", 18: "fine"}), session="s2")
    said = work.guard("undo", wrong).stderr
    assert f"step {clashing} (claude s2: Write" in said and harmless not in said
    for options in (["--dry-run"], []):
        said = work.guard("undo", "--force", wrong, *options, check=True).stderr
        assert f"step {clashing} (claude s2" in said and f"step {harmless} (claude s2" in said


def test_a_database_that_the_step_made_and_a_program_has_used_since_is_a_conflict(work):
    with work.call(), closing(sqlite3.connect(work / "new.db")) as database:
        database.execute("create table t(x)")
    with closing(sqlite3.connect(work / "new.db", isolation_level=None)) as database:
        database.execute("insert into t values (1)")
    assert "later work conflicts in new.db" in work.guard("undo", "--last").stderr


def test_source_folders_are_not_taken_for_a_servers_data(work):
    for name in ("uuid", "metadata", "store", "api", "raft/snap", "raft/wal"):
        work.write(f"internal/{name}/x.go")
    step = work.step("echo wrong | tee -a internal/api/x.go internal/raft/wal/x.go")
    work.user("echo mine | tee -a internal/store/x.go internal/raft/snap/x.go")
    assert not_restored(work.undo(step)) == "" and "wrong" not in (work / "internal/raft/wal/x.go").read_text()


@pytest.mark.parametrize("later", ["echo wrong > 'app/[id]/page'", "rm -r 'app/[id]'"])
def test_a_name_with_brackets_is_no_wildcard(work, later):
    literal, other = work.write("app/[id]/page"), work.write("app/i/page")
    work.save("start")
    work.user(f"{later}; echo mine > app/i/page")
    work.guard("restore", "--force", "start", "app/[id]", check=True)
    assert "only copy" in literal.read_text() and other.read_text() == "mine\n"


def test_a_rewind_brings_back_an_ignored_worktree_with_its_branch(work):
    work.user("git worktree add -q -b topic data/w; echo wip > data/w/wip")
    work.save("start")
    before = Work(work / "data/w").state()
    work.agent("git worktree remove --force data/w && git branch -D topic")
    assert not_restored(work.rewind("start")) == "" and Work(work / "data/w").state() == before


def test_a_past_state_is_written_out_whole(work, home):
    work.user("mkdir -m 700 empty; ln -s src link; echo A=1 > .env")
    work.save("start")
    before = work.files()
    step = work.step("rm NOTES.md; echo x >> src/b.py; echo new > new")
    after = work.files()
    work.step("rm -r src")
    for folder, words, files in (("a", [step], before), ("b", [step, "--after"], after), ("c", ["start"], before)):
        work.guard("restore", *words, "--to", home / folder, check=True)
        assert Work(home / folder).files() == files
    assert "--after needs a step" in work.guard("restore", work.log()[0]["txid"], "--after", "--to", "x").stderr


def test_a_past_state_with_a_gap_is_not_called_whole(work, home):
    work.user("mkdir data; truncate -s 3G data/weights.bin")
    done = work.guard("restore", work.step("touch new"), "--to", home / "copy")
    assert done.returncode == 1 and "weights.bin" in done.stderr and (home / "copy/src/a.py").exists()


@pytest.mark.parametrize(
    "setting",
    [
        "[diff]\nnoprefix = true\n",
        "[diff]\nmnemonicPrefix = true\n[core]\nabbrev = 4\nignoreCase = true\n",
        "[merge]\ndefault = union\n",
        "[core]\nattributesFile = ~/attributes\n",
        "",
    ],
)
def test_the_users_settings_change_no_patch_and_no_merge(work, home, setting):
    """Each command is a process of its own, since libgit2 finds the home folder only as it starts."""

    def guard(*words):
        return run(sys.executable, "-m", "git_guard", *words, cwd=work.path)

    step = work.edit("src/a.py", lines("a", {2: "wrong"}))
    work.write("src/a.py", lines("a", {2: "mine"}))
    plain = work.diff(step).decode()
    Work(home).append(".gitconfig", setting)
    Work(home).write("attributes" if setting else ".config/git/attributes", "* merge=union -diff\n")
    assert guard("diff", step).stdout == plain and "--- a/src/a.py" in plain
    assert "later work conflicts" in guard("undo", step).stderr


@pytest.mark.parametrize("certificates", ["nowhere", "NOTES.md"])
def test_no_tls_certificates_are_needed(work, certificates):
    step = work.step("echo x >> src/a.py")
    env = {"SSL_CERT_FILE": str(work / certificates), "SSL_CERT_DIR": str(work / "nowhere")}
    assert step in run(sys.executable, "-m", "git_guard", "timeline", cwd=work.path, env=env, check=True).stdout


def test_an_undo_of_two_repositories_from_both_at_once_happens_once(work, home):
    other = Work.start(home / "other")
    before = work.state(), other.state()
    step = work.step("echo x >> src/a.py; echo y >> ../other/src/a.py", "make -C ../other tidy")

    def undo(where, id):
        return run(sys.executable, "-m", "git_guard", "undo", id, cwd=where.path)

    with ThreadPoolExecutor() as pool:
        done = list(pool.map(undo, (work, other), (step, other.snapshots()[0].id)))
    assert sorted(each.returncode for each in done) == [0, 1] and "locked" not in done[0].stderr + done[1].stderr
    assert (work.state(), other.state()) == before


def test_locks_are_taken_in_one_order_and_waiting_has_a_limit(work, home, monkeypatch):
    other = Work.start(home / "other")
    work.step("echo x >> src/a.py; echo y >> ../other/src/a.py", "make -C ../other tidy")
    taken, held = [], locks.held

    def noting(store, name, **options):
        if name == work.chain().lock:
            taken.append(store.common_dir)
        return held(store, name, **options)

    monkeypatch.setattr(timeline, "PATIENCE", 0.05)
    with held(other.chain().private, other.chain().lock), pytest.raises(OverBudget, match="locked"):
        work.undo()
    monkeypatch.setattr(locks, "held", noting)
    work.undo(work.undo().step)
    other.undo()
    assert len(set(taken)) == 2 and taken[:2] == taken[-2:] == sorted(set(taken))
