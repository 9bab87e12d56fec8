"""Our packs and refs beside git's own upkeep, one after the other and at the same time."""

import subprocess
import threading
import time

import pytest

from git_guard import _git
from git_guard._collect import rollup, upkeep

from support import git_version, sized

TASKS = ["commit-graph", "prefetch", "gc", "loose-objects", "incremental-repack", "pack-refs"]
TASKS += ["reflog-expire", "rerere-gc", "worktree-prune", "geometric-repack"] * (git_version() >= (2, 52))
UPKEEP = [
    "multi-pack-index write",
    "multi-pack-index write --bitmap",
    *["multi-pack-index write --incremental"] * (git_version() >= (2, 47)),
    "repack -d --geometric=2 --write-midx",
    "repack -ad",
    "repack -d --cruft",
    "gc --prune=now",
    "prune",
    *(f"maintenance run --task={task}" for task in TASKS),
]


@pytest.fixture(autouse=True)
def few_packs(monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_PACKS", 3)


def save(repo, numbers):
    saved = {}
    for number in numbers:
        repo.write(name := f"file{number}")
        saved[repo.agent(f"rm {name}").txid] = name
    return saved


def assert_all_is_there(repo, saved):
    repo.git("fsck", "--strict")
    repo.guard("verify", check=True)
    assert all(repo.git("show", f"agent-guard/{id}:{name}").endswith(name) for id, name in saved.items())


@pytest.mark.parametrize("command", UPKEEP)
@pytest.mark.sweep(every=13)
def test_after_each_other(repo, command):
    repo.git("repack", "-adq")
    saved = save(repo, range(2))
    repo.git(*command.split())
    repo.write("file0")  # git finds the content in our pack, relies on that, and touches the pack
    repo.bash("git add file0; git commit -qm shared")
    repo.guard("drop", next(iter(saved)), check=True)
    saved = dict(list(saved.items())[1:]) | save(repo, range(2, 8))
    repo.guard("gc", check=True)
    assert_all_is_there(repo, saved)
    repo.git(*command.split())
    assert_all_is_there(repo, saved)
    assert repo.git("show", "HEAD:file0").endswith("file0")


@pytest.mark.parametrize("command", UPKEEP)
@pytest.mark.sweep(every=13)
def test_at_the_same_time(repo, command):
    repo.git("repack", "-adq")
    saved, done = save(repo, range(2)), threading.Event()

    def keep_up():
        while not done.wait(0.02):
            subprocess.run(["git", *command.split()], cwd=repo.path, capture_output=True, check=False)

    (thread := threading.Thread(target=keep_up)).start()
    try:
        saved |= save(repo, range(2, sized(8, 16)))
        repo.guard("gc", check=True)
    finally:
        done.set()
        thread.join()
    assert_all_is_there(repo, saved)


def test_packs_come_back_if_git_indexes_them_while_they_are_merged(repo, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_PACKS", 100)
    saved, remove = save(repo, range(4)), rollup._remove
    time.sleep(0.06)
    monkeypatch.setattr(rollup, "_remove", lambda *args: (repo.git("multi-pack-index", "write"), remove(*args)))
    rollup.roll_up(_git.discover(str(repo.path)))
    assert len(list((repo / ".git/objects/pack").glob("*.idx"))) == 5
    assert_all_is_there(repo, saved)


def test_packs_that_came_after_a_multi_pack_index_are_merged(repo, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_PACKS", 100)
    saved, folder = save(repo, range(2)), repo / ".git/objects/pack"
    repo.git("multi-pack-index", "write")
    indexed = set(folder.glob("*.pack"))
    saved |= save(repo, range(2, 6))
    time.sleep(0.06)
    rollup.roll_up(_git.discover(str(repo.path)))
    assert indexed < set(folder.glob("*.pack")) and len(list(folder.glob("*.pack"))) == 3
    assert_all_is_there(repo, saved)


def test_a_pack_that_the_user_keeps_stays(repo):
    save(repo, [0])
    (pack,) = (repo / ".git/objects/pack").glob("*.pack")
    pack.with_suffix(".keep").touch()
    save(repo, range(1, 6))
    repo.guard("gc", check=True)
    assert pack.exists() and pack.with_suffix(".keep").exists()
