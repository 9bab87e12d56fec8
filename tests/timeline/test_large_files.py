"""Databases and weights: covered up to guard.maxFile, with only their newest versions kept."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from git_guard._store import usage
from git_guard._timeline import coverage, large

from stepping import not_restored

SIZE = 1_200_000


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    for module in ("_timeline.coverage", "_timeline.scan", "_losses.noticing"):
        monkeypatch.setattr(f"git_guard.{module}.MAX_IGNORED_FILE", 1 << 20)


def weights(seed):
    return random.Random(seed).randbytes(SIZE)


def train(work, seed):
    with work.call():
        work.write("data/best.pt", weights(seed))
    return work.snapshots()[0].id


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
    assert SIZE < usage.of_timeline(work.chain()) < 1.1 * SIZE


def test_only_the_newest_versions_are_kept_and_a_rewind_names_the_rest(work):
    work.write("data/best.pt", weights(0))
    steps = [train(work, seed) for seed in range(1, 7)]
    assert usage.of_timeline(work.chain()) < (large.KEPT_VERSIONS + 0.2) * SIZE
    assert "data/best.pt" in not_restored(work.rewind(steps[1]))
    assert (work / "data/best.pt").read_bytes() == weights(6)
    work.rewind(steps[4])
    assert (work / "data/best.pt").read_bytes() == weights(4)
    work.guard("verify", check=True)


def test_a_version_that_has_come_back_counts_as_the_newest(work):
    work.write("data/best.pt", weights(0))
    first, _ = train(work, 1), train(work, 2)
    work.rewind(first)
    work.undo(train(work, 3))
    assert (work / "data/best.pt").read_bytes() == weights(0)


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


def test_the_loss_of_a_crowded_folder_is_reported(work, monkeypatch):
    monkeypatch.setattr(coverage, "MAX_IGNORED_FILES", 4)
    for number in range(5):
        work.write(f"data/{number}")
    work.step("rm -r data")
    assert "destroyed data/" in work.said[-1] and "NOT saved" in work.said[-1]


def test_large_files_never_take_over_the_store(work):
    work.git("config", "guard.maxStore", "12m")
    for seed in range(6):
        work.write(f"data/{seed}.pt", weights(seed))
        work.step("true")
    assert usage.of_timeline(work.chain()) < 3 << 20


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
