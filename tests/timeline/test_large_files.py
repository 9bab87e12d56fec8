"""Databases and weights: covered up to guard.maxFile, each with a budget for its versions."""

import json
import random
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from git_guard._store import measuring
from git_guard._store.versions import LARGE
from git_guard._timeline import large

from stepping import not_restored

SIZE = LARGE + 100_000


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(large, "MIN_BUDGET", 0)


def weights(seed):
    return random.Random(seed).randbytes(SIZE)


def train(work, seed, **fields):
    with work.call(**fields):
        work.write("data/best.pt", weights(seed))
    return work.snapshots()[0].id


def on_disk(*folders):
    """Bytes, with hard links counted once."""
    files = (path.stat() for folder in folders for path in folder.rglob("*") if path.is_file())
    return sum({info.st_ino: info.st_size for info in files}.values())


def test_weights_that_are_overwritten_are_announced_and_come_back(work):
    work.write("data/best.pt", weights(0))
    train(work, 1)
    assert "destroyed data/best.pt" in work.said[0]
    work.undo_transaction()
    assert (work / "data/best.pt").read_bytes() == weights(0)


def test_an_unchanged_one_is_copied_once(work):
    work.write("data/best.pt", weights(0))
    for number in range(3):
        work.step(f"touch {number} data/best.pt")
    assert SIZE < measuring.of_timeline(work.chain()) < 1.1 * SIZE


def test_versions_from_the_middle_of_a_turn_go_first_and_whole_turns_can_still_be_undone(work):
    work.write("data/best.pt", weights(0))
    steps = [train(work, seed, turn=f"t{(seed - 1) // 3}") for seed in range(1, 13)]
    assert measuring.of_timeline(work.chain()) < 5.1 * SIZE
    assert "data/best.pt" in not_restored(work.rewind(steps[10]))
    assert (work / "data/best.pt").read_bytes() == weights(12)
    assert b"data/best.pt" in work.diff(work.snapshots()[0].caller.turn_id or steps[-1])
    for seed in (9, 6, 3):
        assert not work.undo(turn=True).not_restored
        assert (work / "data/best.pt").read_bytes() == weights(seed)
    assert "data/best.pt" in not_restored(work.undo(turn=True))
    work.guard("verify", check=True)


def test_all_versions_stay_while_they_take_little(work, monkeypatch):
    monkeypatch.setattr(large, "MIN_BUDGET", 10 * SIZE)
    work.write("data/best.pt", weights(0))
    steps = [train(work, seed) for seed in range(1, 8)]
    work.rewind(steps[1])
    assert (work / "data/best.pt").read_bytes() == weights(1)


def test_the_version_that_a_rewind_displaced_outlasts_those_of_the_agent(work):
    work.write("data/best.pt", weights(0))
    first = train(work, 1)
    work.write("data/best.pt", weights("the person's"))
    rewound = work.rewind(first).step
    for seed in range(2, 9):
        train(work, seed)
    work.rewind(rewound)
    assert (work / "data/best.pt").read_bytes() == weights("the person's")


def test_a_turn_is_not_undone_across_a_collected_version_of_the_persons(work):
    work.write("data/best.pt", weights(0))
    for seed in range(1, 9):
        train(work, seed, turn="one")
        if seed == 2:
            work.write("data/best.pt", weights("the person's"))
    assert "data/best.pt" in not_restored(work.undo(turn=True))
    assert (work / "data/best.pt").read_bytes() == weights(8)


@pytest.mark.parametrize("name", ["data/best.pt", "best.pt"])
@pytest.mark.parametrize("is_read", [True, False])
def test_a_deleted_one_is_stored_once_and_outlives_either_holder(work, home, name, is_read):
    work.write(name, weights(0))
    work.step("touch other")
    step = work.step(f"rm {name}", *[f"rm {name}"] * is_read)
    work.guard("gc", check=True)
    assert on_disk(work / ".git", home / ".local") < 1.1 * SIZE
    assert SIZE < json.loads(work.guard("status", "--json").stdout)["bytes"] < 1.1 * SIZE
    txid = work.log()[0]["txid"]
    if is_read:
        work.guard("drop", txid, check=True)
        work.prune()
        work.undo(step)
    else:
        shutil.rmtree(work.chain().store.git_dir)
        work.prune()
        work.undo_transaction(txid)
    assert (work / name).read_bytes() == weights(0)


def test_what_is_dropped_leaves_both_stores(work, home):
    work.write("data/best.pt", weights(0))
    work.step("rm data/best.pt")
    work.guard("drop", "--path", "data/best.pt", check=True)
    assert on_disk(work / ".git", home / ".local") < SIZE / 10


def test_a_call_hears_if_it_replaces_a_covered_file_with_one_that_is_not(work):
    work.git("config", "guard.maxFile", "1m")
    work.write("data/notes", "mine")
    with work.call():
        work.write("data/notes", weights(0))
    (said,) = work.said
    assert "data/notes" in said and "NOT saved" in said
    assert "data/notes" in not_restored(work.undo())
    work.guard(*re.search(r"`git guard (.*?)`", said)[1].split(), check=True)
    assert (work / "data/notes").read_text() == "mine"


def test_each_overwrite_of_one_over_budget_is_told_but_appending_only_once(work):
    work.git("config", "guard.maxFile", "1m")
    work.write("data/best.pt", weights(0))
    told = []
    for content in (
        weights(1) + b"1",
        weights(1) + b"12",
        weights(1) + b"123",
        weights(2) + b"1234",
        weights(3) + b"1234",
    ):
        with work.call():
            work.write("data/best.pt", content)
        told.append(any("NOT saved" in note for note in work.said))
    assert told == [True, True, False, True, True]


def test_a_named_state_keeps_its_version(work):
    work.write("data/best.pt", weights(0))
    work.save("good")
    for seed in range(1, 6):
        train(work, seed)
    work.rewind("good")
    assert (work / "data/best.pt").read_bytes() == weights(0)


def test_a_change_to_a_database_is_a_quiet_step_unless_much_of_it_goes(work):
    def execute(sql):
        with closing(sqlite3.connect(work / "data/app.db")) as db, db:
            return db.execute(sql).fetchall()

    (work / "data").mkdir()
    execute("create table t(x)")
    execute(f"insert into t values (randomblob({SIZE}))")
    with work.call():
        execute("insert into t values (1)")
    assert work.said == []
    work.undo()
    assert execute("select count(*) from t") == [(1,)]

    execute(f"insert into t values (randomblob({SIZE // 2}))")
    with work.call():
        execute("delete from t where rowid = 2")
    assert "destroyed data/app.db" in work.said[0]


@pytest.mark.parametrize(
    ("script", "is_said"),
    [
        ("rm data/best.pt", True),
        ("echo > data/best.pt", True),
        ("rm -r data", True),
        ("mv data/best.pt data/old.pt", False),
        ("touch other", False),
    ],
)
def test_the_loss_of_one_that_was_over_budget_is_reported_as_not_saved(work, script, is_said):
    work.git("config", "guard.maxFile", "1m")
    work.write("data/best.pt", weights(0))
    work.step("true")
    assert "does not cover data/best.pt" in work.said[0]
    work.step(script)
    newest = work.snapshots()[0]
    assert ("data/best.pt" in newest.not_covered and newest.by == "agent" and not newest.moves) == is_said
    assert ["data/best.pt" in note and "NOT saved" in note for note in work.said] == [True] * is_said


@pytest.mark.parametrize("command", ["rm data/best.pt", "sh clean.sh"])
def test_one_over_budget_is_still_saved_when_the_words_show_its_loss(work, command):
    work.git("config", "guard.maxFile", "1m")
    work.write("data/best.pt", weights(0))
    work.write("clean.sh", "rm -r data\n")
    work.step("true")
    assert "NOT saved" not in str(work.agent(command).notes)
    work.undo_transaction()
    assert (work / "data/best.pt").read_bytes() == weights(0)


def test_large_files_on_disk_never_take_over_the_store(work):
    work.git("config", "guard.maxStore", "48m")
    for seed in range(4):
        work.write(f"data/{seed}.pt", weights(seed))
        work.step("true")
    assert measuring.of_timeline(work.chain()) < 12 << 20


def test_rotated_weights_make_room_for_the_next_and_spare_the_persons(work, home):
    work.git("config", "guard.maxStore", "44m")
    work.write("data/0/model.pt", weights(0))
    steps = []
    for seed in range(1, 10):
        with work.call():
            work.write(f"data/{seed}/model.pt", weights(seed))
            work.write(f"data/{seed}/state.json", f"step {seed}")
            shutil.rmtree(work / f"data/{seed - 1}")
        assert "NOT saved" not in str(work.said)
        steps.append(work.snapshots()[0].id)
    assert on_disk(work / ".git", home / ".local") < 33 << 20
    for seed in (0, 8):
        work.guard("restore", steps[seed], f"data/{seed}", check=True)
        assert (work / f"data/{seed}/model.pt").read_bytes() == weights(seed)
    work.guard("verify", check=True)


def test_the_persons_large_files_leave_a_quarter_of_the_store_to_small_work(work, home):
    work.git("config", "guard.maxStore", "24m")
    edit = work.edit("src/a.py", "an early edit")
    said = []
    for seed in range(5):
        work.write(f"data/{seed}.pt", weights(seed))
        work.step(f"rm data/{seed}.pt")
        said.append(" ".join(work.said))
    assert ["NOT saved" in each for each in said] == [False] * 3 + [True] * 2
    assert on_disk(home / ".local") < 18 << 20
    work.write("data/6.pt", weights(6))
    assert "three quarters" in work.agent("rm data/6.pt").explanation
    work.write("thesis.txt", weights("thesis")[:1_000_000])
    work.undo(work.step("echo clobbered > thesis.txt"))
    assert (work / "thesis.txt").read_bytes() == weights("thesis")[:1_000_000]
    work.undo(edit)
    work.undo_transaction(re.search(r"saved as (\S+);", said[0])[1])
    assert (work / "data/0.pt").read_bytes() == weights(0)


def test_a_large_file_takes_its_room_from_old_large_ones(work, monkeypatch):
    work.git("config", "guard.maxStore", "24m")
    edit = work.edit("src/a.py", "an early edit")
    for seed in range(3):
        work.write("data/old.pt", weights(seed))
        work.step("rm data/old.pt")
    for module in ("collect", "timelines"):
        monkeypatch.setattr(f"git_guard._collect.{module}.YOUNG", 0)
    work.write("data/best.pt", weights("new"))
    work.undo(work.step("rm data/best.pt"))
    assert (work / "data/best.pt").read_bytes() == weights("new")
    assert not work.undo(edit).not_restored
    assert [each["state"] for each in work.log()].count("PURGED") == 1
    work.guard("verify", check=True)


def test_status_says_what_is_not_covered_before_any_call(work, home):
    work.git("config", "guard.maxFile", "1m")
    work.write("data/best.pt", weights(0))
    status = json.loads(work.guard("status", "--json", check=True).stdout)
    assert [item.partition(":")[0] for item in status["not_covered"]] == ["data/best.pt"]
    assert "1.0 MiB" in status["covered"][0]
    assert not (home / ".local").exists()
    work.step("true")
    work.git("config", "guard.maxFile", "8m")
    assert json.loads(work.guard("status", "--json").stdout)["not_covered"] == []


def test_a_servers_writes_do_not_use_up_the_warning_for_a_database_over_budget(work):
    def execute(sql):
        with closing(sqlite3.connect(work / "data/app.db")) as db, db:
            db.execute(sql)

    work.git("config", "guard.maxFile", "1m")
    (work / "data").mkdir()
    execute("create table t as select randomblob(2000000) x")
    told = []
    for command in ("pytest", "pytest", "./cleanup"):
        execute("insert into t values ('by the server')")
        with work.call(command):
            execute("delete from t where rowid > 1")
        told.append(any("NOT saved" in note for note in work.said))
    assert told == [True, False, True]


def test_a_displaced_version_outlasts_the_middle_of_a_turn_in_a_small_store(work):
    work.git("config", "guard.maxStore", "30m")
    work.write("data/best.pt", weights(0))
    first = train(work, 1)
    work.write("data/best.pt", weights("the person's"))
    rewound = work.rewind(first).step
    for seed in range(2, 6):
        train(work, seed, turn="two")
    work.rewind(rewound)
    assert (work / "data/best.pt").read_bytes() == weights("the person's")


def test_a_series_that_another_session_deletes_is_not_taken_for_rotated(work):
    work.git("config", "guard.maxStore", "24m")
    for year in range(5):
        with work.call(session="one"):
            work.write(f"data/export-{year}.csv", weights(year))
        work.step(f"rm data/export-{year}.csv", session="two")
    work.undo_transaction(work.log()[-1]["txid"])
    assert (work / "data/export-0.csv").read_bytes() == weights(0)
