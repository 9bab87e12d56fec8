"""Steps of many files, whose objects git copies and whose old files threads remove."""

import random
import shutil
from pathlib import Path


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
