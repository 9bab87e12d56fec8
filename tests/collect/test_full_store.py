"""A store near guard.maxStore makes room for new work, and stores the same content once."""

import json
import random

import pytest

from stepping import Work, lines
from support import stored_bytes

SIZE = 200_000


@pytest.fixture
def work(home):
    work = Work.start(home / "work")
    work.git("config", "guard.maxStore", "1600k")
    return work


def noise(seed, size=SIZE):
    return random.Random(seed).randbytes(size)


def build(work, seed, name="out.bin"):
    with work.call():
        work.write(name, noise(seed))


def test_old_build_output_goes_before_any_step_or_only_copy(work):
    work.git("config", "guard.maxStore", "2100k")
    edit = work.edit("src/a.py", lines("a", {3: "an edit"}))
    work.write("gone.bin", noise("gone"))
    work.timeline()
    (work / "gone.bin").unlink()
    deletion = work.timeline()[0].snapshot.id
    build(work, 0)
    build(work, 1)
    pinned = work.snapshots()[0].id
    work.guard("pin", pinned, check=True)
    for seed in range(2, 13):
        build(work, seed)
    work.write("thesis.txt", noise("thesis"))
    work.undo(work.step("rm thesis.txt"))
    assert (work / "thesis.txt").read_bytes() == noise("thesis")
    work.undo(edit)
    work.undo(deletion)
    assert (work / "src/a.py").read_text() == lines("a") and (work / "gone.bin").read_bytes() == noise("gone")
    work.guard("restore", pinned, "out.bin", "--force", check=True)
    assert (work / "out.bin").read_bytes() == noise(0)
    work.guard("verify", check=True)


def test_superseded_transactions_make_room_but_not_a_files_first_version(work):
    work.git("config", "guard.checkpoint", "false")
    txids = []
    for seed in range(12):
        work.write("out.bin", noise(seed))
        txids.append(work.agent("rm out.bin").txid)
    for seed in (0, 11):
        work.guard("restore", txids[seed], "--force", check=True)
        assert (work / "out.bin").read_bytes() == noise(seed)
    assert "purged" in work.guard("restore", txids[1]).stderr


def test_young_only_copies_never_make_room_and_nothing_goes_in_vain(work):
    edit = work.edit("src/a.py", lines("a", {3: "an edit"}))
    deletions = []
    for seed in range(7):
        work.write(f"{seed}.bin", noise(seed))
        work.timeline(limit=1)
        (work / f"{seed}.bin").unlink()
        deletions.append(work.timeline(limit=1)[0].snapshot.id)
    work.write("large.bin", noise("large", 3 * SIZE))
    assert work.agent("rm large.bin").code == "TOO_LARGE"
    work.undo(edit)
    work.guard("gc", "--max-store", "1", check=True)
    for step in deletions:
        work.undo(step)
    assert all((work / f"{seed}.bin").read_bytes() == noise(seed) for seed in range(7))


def test_gc_says_how_many_versions_go(work):
    work.git("config", "guard.maxStore", "1g")
    for seed in range(7):
        build(work, seed)
    reports = [json.loads(work.guard("gc", "--json", "--max-store", "1300k", *n).stdout)[0] for n in (["-n"], [])]
    assert [(each["superseded"], each["purged"]) for each in reports] == [(2, [])] * 2


@pytest.mark.parametrize("name", ["seed.bin", "data/seed.bin", "../outside.bin"])
@pytest.mark.sweep(every=3)
def test_the_same_content_is_stored_once_and_outlives_its_first_transaction(work, home, name):
    work.git("config", "guard.checkpoint", "false")
    before, txids = stored_bytes(work, home), []
    for _ in range(3):
        work.write(name, noise(0, 5 * SIZE))
        txids.append(work.agent(f"echo x > {name}").txid)
    assert None not in txids and stored_bytes(work, home) - before < 6 * SIZE
    for txid in txids[:2]:
        work.guard("drop", txid, check=True)
    work.prune()
    work.undo_transaction(txids[2])
    assert (work / name).read_bytes() == noise(0, 5 * SIZE)


def test_a_files_first_version_of_the_day_never_makes_room(work):
    work.write("thesis.txt", lines("thesis"))
    cut = work.step("sed -i 5,9d thesis.txt")
    for seed in range(6):
        with work.call():
            for number in range(8):
                work.write(f"out/{number}", noise(f"{seed} {number}", 50_000))
    work.undo(cut)
    assert (work / "thesis.txt").read_text() == lines("thesis")


def test_rotated_bulk_that_is_not_large_is_stored_once_and_gives_way(work, home):
    work.git("config", "guard.maxStore", "6m")
    for seed in range(8):
        with work.call():
            work.write(f"data/{seed}.pt", noise(seed, 6 * SIZE))
            (work / f"data/{seed - 1}.pt").unlink(missing_ok=True)
        assert work.said == []
    assert stored_bytes(work, home) < 6 << 20
    work.undo()
    assert (work / "data/6.pt").read_bytes() == noise(6, 6 * SIZE)


def test_small_work_is_saved_although_many_small_files_have_filled_the_store(work):
    for folder in range(3):
        with work.call():
            for number in range(60):
                work.write(f"data/{folder}/{number}", noise(f"{folder} {number}", 12_000))
    for _ in range(3):
        work.step("true")
    assert "much of data/2/" in work.guard("status").stdout
    work.write("NOTES.md", noise("mine", 20_000))
    work.undo(work.step("echo clobbered > NOTES.md"))
    assert (work / "NOTES.md").read_bytes() == noise("mine", 20_000)
