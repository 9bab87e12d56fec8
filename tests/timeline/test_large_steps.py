"""Steps of many files, whose objects git copies and whose old files threads remove."""

import errno
import os
import random
import shutil
import threading
from itertools import pairwise
from pathlib import Path

from git_guard._operations import guarding
from git_guard._store.packed import Packs, ids_in
from git_guard._timeline import crowding


def plant(project):
    for number in range(120):
        project.write(f"tree/{number % 7}/{number}.txt")


def forget_everything_else(project):
    for name in project.git("for-each-ref", "--format=%(refname)", "refs/agent-guard").splitlines():
        project.git("update-ref", "-d", name)
    for pack in (project / ".git/objects/pack").iterdir():
        pack.unlink()


def test_what_a_transaction_has_just_read_is_held_by_the_timeline_itself(repo):
    plant(repo)
    before = repo.files()
    assert repo.agent("rm -r tree").txid
    forget_everything_else(repo)
    repo.guard("undo", "--last", check=True)
    assert repo.files() == before


def test_the_old_side_of_a_codemod_outlives_the_repository_that_lent_it(repo):
    plant(repo)
    repo.bash("git add .; git commit -qm tree; git update-ref refs/remotes/origin/main HEAD")
    before = repo.files()
    repo.write("../codemod.sh", "sed -i s/only/one/ tree/*/*")
    repo.agent("sh ../codemod.sh")
    (step,) = repo.steps()
    shutil.rmtree(repo / ".git")
    repo.guard("undo", step["id"], check=True)
    assert len(step["changes"]) == 120 and repo.files() == before


def test_a_large_save_shares_its_pack_with_the_timeline(work):
    work.step("true")
    for number in range(600):
        work.write(f"tree/{number % 7}/{number}.txt")
    before = work.state()
    work.step("rm -r tree", "rm -r tree")
    packs = Path(work.chain().store.git_dir).glob("objects/pack/*.pack")
    assert [path for path in packs if path.stat().st_nlink == 2]
    work.git("update-ref", "-d", "refs/agent-guard/" + work.log()[0]["txid"])
    work.prune()
    work.guard("gc", check=True)
    work.fsck()
    work.rewind(work.timeline()[0].snapshot.id)
    assert work.state() == before


def test_a_shared_pack_does_not_overfill_the_store(repo):
    repo.git("config", "guard.maxStore", "1m")
    repo.agent("make -v")
    rng = random.Random(0)
    for number in range(600):
        repo.write(f"tree/{number}.txt", rng.randbytes(800).hex())
    assert repo.agent("rm -r tree").txid
    repo.write("small", "small\n")
    assert repo.agent("rm small").decision not in ("ASK", "BLOCK")


def test_what_is_ignored_in_a_saved_tree_is_judged_as_anywhere_else(work, monkeypatch):
    monkeypatch.setattr(crowding, "MAX_ALIKE", 10)
    work.user("printf '*.pyc\\n*.dat\\n' >> .git/info/exclude")
    work.step("true")
    kept = [f"tree/a/b/{number}.txt" for number in range(60)]
    for name in (*kept, "tree/a/b/c/module.pyc", *(f"tree/a/data/{number}.dat" for number in range(20))):
        work.write(name)
    before = work.state()
    work.step("rm -r tree", "rm -r tree")
    by, changes = work.changes()[0]
    assert by == "agent" and {name for name in changes if "." in name} == set(kept)
    work.undo(last=True)
    assert work.state() == before


def test_a_write_that_fails_while_the_trees_are_made_stops_the_command(repo, monkeypatch):
    def fsync(descriptor, real=os.fsync):
        if threading.current_thread() is not threading.main_thread():  # as on Linux, the next sync would succeed
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        real(descriptor)

    for number in range(8):
        repo.write(f"tree/{number}", f"{number}" * 600_000)
    monkeypatch.setattr(os, "fsync", fsync)
    verdict = guarding.before(repo.request("rm -r tree"))
    assert (verdict.code, verdict.txid) == ("COMPENSATION_FAILED", None) and not repo.log()


def test_only_the_ids_in_its_own_packs_count_as_held(work):
    for number in range(600):
        work.write(f"tree/{number}.txt")
    work.step("true")
    store = work.chain().store
    names = [path.stem for path in Path(store.git_dir).glob("objects/pack/*.idx")]
    held, packs = sorted(oid for name in names for oid in ids_in(store, name)), Packs(store)
    straddling = [one[2:] + other[:2] for one, other in pairwise(held)]
    assert len(held) > 600 and all(map(packs.hold, held))
    assert not any(map(packs.hold, (*straddling, "0" * 40, "f" * 40)))
