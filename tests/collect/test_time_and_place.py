"""History follows a folder, doubt keeps data, and order does not depend on the clock."""

import json
import shutil

import pytest
from collect.stores import private

from stepping import Work, lines


@pytest.fixture
def work(home):
    work = Work.start(home / "work")
    work.write(".env", "K=1\n")
    work.agent("rm .env")
    return work


def renamed(work, name):
    return Work(work.path.rename(work.path.with_name(name)))


def test_a_renamed_folder_keeps_transactions_steps_and_its_mode(work, home):
    work.push()
    step = work.step("rm src/a.py; echo more >> src/b.py")
    work.guard("mode", "restricted", check=True)
    for name in ("other", "work", "third"):
        work = renamed(work, name)
        assert "restricted" in work.guard("mode").stdout
    work.undo(step)
    work.undo_transaction()
    assert (work / ".env").read_text() == "K=1\n" and work.git("status", "--porcelain") == ""
    assert private(home).name.startswith("third-")
    work.guard("verify", check=True)
    work.fsck()


def test_a_call_that_is_open_goes_along(work):
    work.begin()
    (work / "src/a.py").write_text("new")
    work = renamed(work, "other")
    work.round_trip("echo more >> src/b.py")
    assert [changes for _, changes in work.changes() if "src/a.py" in changes] == [{"src/a.py": "modified"}]


def test_a_copy_leaves_the_original_its_history(work, home):
    copy = work.copy(home / "copy")
    Work(copy.path).round_trip("echo more >> src/b.py")
    work.undo_transaction()
    assert (work / ".env").exists() and not (copy / ".env").exists()


def test_a_new_project_in_the_old_place_keeps_its_own(work, home):
    moved, successor = renamed(work, "old"), Work.start(home / "work")
    successor.write(".env", "K=2\n")
    txid = successor.agent("rm .env").txid
    assert len(moved.log()) == len(successor.log()) == 1
    moved.undo_transaction()
    successor.undo_transaction(txid)
    assert [(each / ".env").read_text() for each in (moved, successor)] == ["K=1\n", "K=2\n"]


def test_a_move_that_leaves_a_symlink(work, home):
    moved = renamed(work, "disk")
    work.path.symlink_to("disk")
    work.undo_transaction()
    assert (moved / ".env").exists() and private(home).name.startswith("disk-")


def test_two_folders_that_change_places(work, home):
    other = Work.start(home / "other")
    other.write(".env", "K=2\n")
    other.agent("rm .env")
    Work(home).user("mv work aside; mv other work; mv aside other")
    for each, text in ((work, "K=2\n"), (other, "K=1\n")):
        each.undo_transaction()
        assert (each / ".env").read_text() == text
        each.round_trip("echo more >> src/b.py")


def test_an_earlier_project_in_the_new_place_is_not_lost(work, home):
    earlier = Work.start(home / "other")
    earlier.write(".env", "K=0\n")
    txid = earlier.agent("rm .env").txid
    shutil.rmtree(earlier.path)
    work = renamed(work, "other")
    work.undo_transaction()
    work.guard("restore", txid, "--to", "../found", check=True)
    assert [path.read_text() for path in (work / ".env", home / "found/.env")] == ["K=1\n", "K=0\n"]


@pytest.mark.parametrize(
    "damage", ["mv .git/HEAD HEAD", "echo '[' >> .git/config", "mv .git ../away; echo 'gitdir: ../no' > .git"]
)
@pytest.mark.sweep(every=2)
def test_gc_all_leaves_a_repository_that_it_cannot_read(work, home, days_ago, damage):
    work.write("data/key.pem")
    days_ago(100, work, "rm data/key.pem")
    before = sorted(private(home).rglob("*.pack"))
    work.user(damage)
    assert "left out" in Work(home).guard("gc", "--all", "--retention", "0", "--max-store", "0").stderr
    assert sorted(private(home).rglob("*.pack")) == before


def test_gc_all_keeps_to_the_limits_and_the_disk_of_a_folder_that_is_gone(home, days_ago):
    work = Work.start(home / "work")
    work.git("config", "guard.retention", "never")
    work.write(".env")
    txid = days_ago(100, work, "rm .env")
    work.path.rename(home / "away")

    def purged(*options):
        reports = json.loads(Work(home).guard("gc", "--all", "--json", *options).stdout)
        return [each["txid"] for report in reports for each in report["purged"]]

    assert purged() == []
    note = private(home) / "agent-guard/last-seen"
    seen = note.read_text()
    note.write_text(json.dumps({**json.loads(seen), "mount": str(home)}))
    assert purged("--retention", "1") == []
    note.write_text(seen)
    assert txid in purged("--retention", "1")


@pytest.mark.parametrize("days", [0.01, 400, -400])
@pytest.mark.sweep(every=2)
def test_undo_keeps_its_order_when_the_clock_jumps(work, days_ago, days):
    for name in ("one", "two", "three"):
        work.write(name)
    days_ago(days, work, "rm one")
    work.agent("rm two")
    days_ago(days, work, "echo more >> src/a.py; rm three")
    for name in ("three", "two", "one", ".env"):
        assert not (work / name).exists()
        work.undo_transaction()
        assert (work / name).exists()
    work.undo()
    assert (work / "src/a.py").read_text() == lines("a")
