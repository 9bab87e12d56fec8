"""No half restores: submodules, LFS, intent to add, an aborted rebase, and SQLite."""

import random
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from stepping import Work

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
needs_sqlite = pytest.mark.skipif(not shutil.which("sqlite3"), reason="sqlite3 is not installed")
both_ways = pytest.mark.parametrize("undo", [["undo"], ["undo", "--last"]], ids=["transaction", "step"])


@pytest.fixture
def work(home):
    return Work.start(home / "work")


@pytest.fixture
def module(work, home):
    """Its commit differs from the outer one, which it would otherwise do only if a second began between the two."""
    Work.start(home / "lib").git("commit", "-q", "--amend", "-m", "start the library")
    work.user("git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm sub")
    return Work(work / "lib")


@both_ways
@pytest.mark.sweep(every=2)
def test_a_submodules_commits_come_back_with_git(work, module, undo):
    module.user("echo new >> src/a.py; git commit -qam unpushed; echo wip >> src/b.py")
    before = work.state(), module.git("log", "-1", "--format=%H %D"), module.git("status", "--porcelain")
    work.step("rm -rf .git")
    work.guard(*undo, check=True)
    assert (work.state(), module.git("rev-parse", "HEAD"), module.git("status", "--porcelain")) == (
        before[0],
        before[1].split()[0],
        before[2],
    )
    module.git("fsck")


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    "script",
    ["git -C lib checkout -q .", "git -C lib reset -q --hard HEAD~1", "git -C lib stash -q; git -C lib stash drop"],
)
@pytest.mark.sweep(every=5)
def test_a_scripts_revert_inside_is_noticed_and_undone(request, work, nested, script):
    inner = Work.start(work / "lib") if nested else request.getfixturevalue("module")
    inner.user("echo new >> src/a.py; git commit -qam unpushed; echo wip >> src/b.py")
    before = inner.state()
    work.step(script)
    assert "destroyed" in work.said[-1]
    work.guard("undo", check=True)
    assert inner.state() == before


@needs_lfs
@both_ways
@pytest.mark.sweep(every=2)
def test_unpushed_lfs_files_come_back_with_git(work, undo):
    old, new = (random.Random(seed).randbytes(100_000) for seed in range(2))
    work.user("git lfs install; git lfs track '*.psd'")
    for content in (old, new):
        work.write("art.psd", content)
        work.user("git add .; git commit -qm art")
    work.step("rm -rf .git art.psd")
    work.guard(*undo, check=True)
    assert (work / "art.psd").read_bytes() == new and work.git("status", "--porcelain") == ""
    work.git("checkout", "-q", "HEAD~1")
    assert (work / "art.psd").read_bytes() == old


def test_what_only_a_remote_has_is_named_and_the_exit_status_says_so(work):
    work.user("git switch -qc pushed; git commit -qm more --allow-empty; git switch -q main")
    work.push()
    work.step("rm -rf .git")
    done = work.guard("undo")
    assert done.returncode == 1 and "fetch" in done.stderr
    work.git("fetch", "-q")
    work.guard("undo", check=True)
    assert work.git("status", "--porcelain") == ""
    assert work.git("log", "-1", "--format=%s", "pushed") == "more"


@pytest.mark.parametrize("script", ["git reset -q --hard", "rm -rf .git"])
@both_ways
@pytest.mark.sweep(every=3)
def test_intent_to_add_comes_back(work, script, undo):
    work.user("echo new > new.py; git add -N new.py")
    before = work.state()
    work.step(script)
    work.guard(*undo, check=True)
    assert work.state() == before


@pytest.mark.parametrize("verb", ["rebase", "merge", "cherry-pick"])
@both_ways
@pytest.mark.sweep(every=5)
def test_an_operation_that_a_script_aborted_can_be_continued(work, verb, undo):
    work.user("git switch -qc side; echo side > src/a.py; git commit -qam side; git switch -q main")
    work.user(f"echo main > src/a.py; git commit -qam main; git {verb} side || :; echo resolved > src/a.py")
    before = work.state()
    work.step(f"git {verb} --abort")
    work.guard(*undo, check=True)
    assert work.state() == before
    work.user(f"git add .; git {verb} --continue")
    assert work.git("show", "main:src/a.py") == "resolved"


def test_one_new_look_alike_does_not_hide_many_deletions(work):
    def result(seed):
        return "".join(f'"metric number {n}": {random.Random(f"{seed} {n}").randrange(2)},\n' for n in range(20))

    for seed in range(20):
        work.write(f"results/run{seed}.json", result(seed))
    with work.call():
        shutil.rmtree(work / "results")
        work.write("results/run20.json", result(20))
    work.undo_transaction()
    assert len(list((work / "results").iterdir())) == 21


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        return database.execute("select count(*) from t").fetchone()[0]


def in_the_wal(path, sql):
    subprocess.run(["sqlite3", path, ".dbconfig no_ckpt_on_close on", sql], check=True, capture_output=True)


@needs_sqlite
@pytest.mark.parametrize("command", ["rm dev.db", "rm dev.db-wal", "sqlite3 dev.db 'DELETE FROM t'", "make"])
@pytest.mark.parametrize("undo", [["undo"], ["undo", "--last"]], ids=["transaction", "step"])
@pytest.mark.sweep(every=3)
def test_a_database_goes_back_as_one_with_its_side_files(work, command, undo):
    work.write("Makefile", "all:\n\trm dev.db dev.db-wal dev.db-shm\n")
    in_the_wal(work / "dev.db", "pragma journal_mode=wal; create table t(x); insert into t values (1), (2), (3);")
    assert work.agent(command).decision not in ("ASK", "BLOCK")
    in_the_wal(work / "dev.db", "pragma journal_mode=wal; create table if not exists t(x); insert into t values (4);")
    later = {path: path.read_bytes() for path in (work / "dev.db", work / "dev.db-wal")}
    assert work.guard(*undo).returncode == 1
    assert later == {path: path.read_bytes() for path in later}
    work.guard(*undo, "--force", check=True)
    assert rows(work / "dev.db") == 3


@pytest.mark.parametrize(
    "script", ["rm -rf .git; git init -q", "rm -rf .git; git init -q; git add .; git commit -qm new"]
)
@pytest.mark.sweep(every=2)
def test_a_repository_that_was_replaced_comes_back_whole(work, script):
    work.user("git remote add fork ../fork; git config user.email work@example.com")
    work.user("echo more >> src/a.py; git commit -qam more; echo new > new; git add new; echo wip >> src/b.py")
    before = work.state()
    work.step(script)
    work.guard("undo", check=True)
    assert work.state() == before
    assert (work.git("config", "user.email"), work.git("remote")) == ("work@example.com", "fork")


def test_what_was_staged_on_a_pushed_commit_comes_back_after_a_fetch(work):
    work.push()
    work.user("echo only staged >> src/a.py; git add .; git show HEAD:src/a.py > src/a.py; git rm -q src/b.py")
    before = work.state()
    work.step("rm -rf .git")
    assert work.guard("undo").returncode == 1
    work.git("fetch", "-q")
    work.guard("undo", check=True)
    assert work.state() == before


@both_ways
@pytest.mark.sweep(every=2)
def test_hooks_notes_flags_and_worktrees_come_back_with_git(work, home, undo):
    work.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    work.user("git worktree add -q ../linked; git notes add -m seen; git update-index --skip-worktree src/c.py")
    before = work.state()
    work.step("rm -rf .git")
    work.guard(*undo, check=True)
    assert work.state() == before and work.git("notes", "show") == "seen"
    assert work.bash("git commit --allow-empty -m refused").returncode == 1
    assert Work(home / "linked").git("status", "--porcelain", "--branch") == "## linked"


def test_what_was_staged_in_a_submodule_comes_back_or_is_named(work, module):
    module.git("commit", "-q", "--allow-empty", "-m", "unpushed")
    module.user("echo 1 >> src/a.py; echo 1 >> src/b.py; git add .; echo 2 >> src/b.py")
    work.step("rm -rf .git")
    done = work.guard("undo")
    assert done.returncode == 1 and "lib/src/b.py was not saved" in done.stderr
    assert module.git("status", "--porcelain") == "M  src/a.py\n M src/b.py"


@pytest.mark.parametrize("head", ["main", "--detach"])
@pytest.mark.parametrize("way", ["transaction", "step", "rewind"])
@pytest.mark.sweep(every=5)
def test_a_submodule_at_a_pushed_commit_comes_back_by_following_the_advice(work, module, way, head):
    module.user(f"git checkout -q {head}; echo staged >> src/a.py; git add .; echo wip >> src/b.py")
    work.step("echo earlier >> src/c.py")
    before = work.state(), module.state()
    step = work.step("rm -rf .git")
    command = {"transaction": ["undo"], "step": ["undo", "--last"], "rewind": ["rewind", step]}[way]
    done = work.guard(*command)
    advice = re.search(r"`git -C (\S+) fetch`, and then (?:this again|`git guard (.+)`)", done.stderr)
    assert done.returncode == 1 and advice, done.stderr
    work.git("-C", advice[1], "fetch", "-q")
    work.guard(*(advice[2].split() if advice[2] else command), check=True)
    assert (work.state(), module.state()) == before


def test_a_submodule_that_no_transaction_has_is_named_without_a_command_to_repeat(work, module):
    work.save("start")
    work.user("rm -rf .git")
    done = work.guard("rewind", "start")
    assert done.returncode == 1 and done.stderr.endswith("lib fetch`\n"), done.stderr


@both_ways
@pytest.mark.sweep(every=2)
def test_a_submodule_is_registered_again(work, module, undo):
    module.append("src/a.py", "wip")
    work.agent("git submodule deinit -f lib")
    work.guard(*undo, check=True)
    assert work.git("submodule", "status").startswith(" ") and module.git("status", "--porcelain") == " M src/a.py"


def test_a_worktree_that_a_script_removed_works_again(work):
    work.user("git worktree add -q data/w; echo notes > data/w/notes")
    work.step("git worktree remove --force data/w")
    work.guard("undo", check=True)
    assert Work(work / "data/w").git("status", "--porcelain", "--branch") == "## w\n?? notes"


@pytest.mark.parametrize("is_script", [False, True])
@pytest.mark.sweep(every=2)
def test_a_rebase_with_an_autostash_can_be_continued(work, is_script):
    work.user("git switch -qc side; echo side > src/a.py; git commit -qam side; git switch -q main")
    work.user("echo main > src/a.py; git commit -qam main; echo wip > src/c.py")
    work.user("git rebase --autostash side || :; echo resolved > src/a.py; git add .")
    (work.step if is_script else work.agent)("git rebase --abort")
    work.guard("undo", check=True)
    work.user("git rebase --continue")
    assert (work.git("show", "main:src/a.py"), (work / "src/c.py").read_text()) == ("resolved", "wip\n")
