"""Being killed, and running beside other hooks and git's own collection."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from git_guard import _workspace
from git_guard._store import layout
from git_guard._store.catalog import Catalog
from git_guard._store.verify import Verifier

from support import Project, make_project, run, sized

POINTS = sized(3, 200)

# Runs `git guard`, and kills its process group just before the Nth thing that it does to the
# outside world. With a second argument, that many seconds later, to catch git or a write in the act.
VICTIM = """
import os, signal, sys, threading
from git_guard.__main__ import main
left, delay, seen = int(sys.argv.pop(1)), float(sys.argv.pop(1)), 0
def count(event, arguments):
    global seen
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and ".pyc" not in str(arguments[0])
    if writes or event in ("subprocess.Popen", "os.rename", "os.remove", "os.chmod", "os.utime", "os.symlink"):
        seen += 1
        if seen == left:
            kill = threading.Timer(delay, os.killpg, (0, signal.SIGKILL))
            kill.start() if delay else kill.run()
sys.addaudithook(count)
main()
print(seen, file=sys.stderr)
"""
COMMAND = "git reset --hard HEAD~1; git stash drop; rm -r drafts .env; make"
OPERATIONS = {"save": ["check", "--enforce", COMMAND], "restore": ["undo"], "gc": ["gc", "--retention", "0"]}


def prepare(home, operation, monkeypatch):
    project = make_project(home / "project")
    project.write("drafts/large", random.Random(0).randbytes(3 << 20))
    original = project.files()
    if operation == "gc":
        now = time.time
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now() - 3 * 86400)
            project.agent("rm app.log .env; touch x")
        for number in range(3):
            project.agent(f"echo {number} > run.sh")
    elif operation == "restore":
        project.agent(COMMAND)
    return project, original


def start(project, operation, point, delay=0):
    argv = [sys.executable, "-c", VICTIM, str(point), str(delay), *OPERATIONS[operation]]
    return subprocess.run(argv, cwd=project.path, start_new_session=True, capture_output=True, text=True)


def wait_for_git(home):
    """A git process that holds a lock outlives the kill, and finishes."""
    for _ in range(500):
        if not (locks := [path for path in home.rglob("*.lock") if path.exists()]):
            return
        time.sleep(0.01)
    pytest.fail(f"stale locks: {locks}")


def assert_whole(project, home):
    for git_dir in (project / ".git", *home.glob(".local/state/git-guard/stores/*.git")):
        run("git", "--git-dir", git_dir, "fsck", "--strict", check=True)
    with Catalog(_workspace.find(str(project.path))) as catalog:
        for transaction in (*catalog.transactions(), *catalog.transactions(layout.CHECKPOINTS)):
            assert not transaction.partial and Verifier(catalog).damage(transaction) == []


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_kill_9(home, monkeypatch, operation):
    project, original = prepare(home, operation, monkeypatch)
    ready, spare = project.files(), shutil.copytree(home, home.parent / "spare", symlinks=True)
    os.chdir(home.parent)
    points = int(start(project, operation, 0).stderr.split()[-1])
    rng, killed = random.Random(operation), 0
    while killed < -(-POINTS // len(OPERATIONS)):
        shutil.rmtree(home)
        shutil.copytree(spare, home, symlinks=True)
        point, delay = rng.randint(1, points), rng.choice((0, rng.uniform(0, 0.005)))
        if start(project, operation, point, delay).returncode != -signal.SIGKILL:
            continue
        killed += 1
        time.sleep(0.05)
        wait_for_git(home)
        assert_whole(project, home)
        for name, now in project.files().items():
            assert now[0] == "dir" or now in (ready.get(name), original.get(name)), (point, name)

        if operation == "restore" and project.files() != original:
            project.guard("undo", check=True)
        if operation == "restore":
            assert project.files() == original, point
        project.guard("gc", "--retention", "0", check=True)
        assert not [*home.rglob("*.keep"), *home.rglob("agent-guard/tmp/*"), *home.rglob("unfinished/*")], point
        assert project.agent("rm NOTES.md").decision == "RELOCATE"


def test_many_hooks_beside_both_collectors(repo, home):
    names = [f"file{number}{'.pem' * (number % 2)}" for number in range(sized(4, 32))]
    contents = {name: random.Random(name).randbytes(30_000) for name in names}
    for name in names:
        repo.write(name, contents[name])
    repo.git("config", "guard.timeout", "60")
    done = threading.Event()

    def collect(*argv):
        while not done.is_set():
            run("git", *argv, cwd=repo.path)

    def delete(name):
        reply = repo.hook(repo.payload(f"rm {name}; make", session_id=name), check=True).stdout
        return json.loads(reply)["systemMessage"].split(" as ")[1][:20]

    with ThreadPoolExecutor(34) as pool:
        pool.submit(collect, "gc", "--prune=now")
        pool.submit(collect, "guard", "gc", "--retention", "0")
        try:
            txids = list(pool.map(delete, names))
        finally:
            done.set()

    assert len(set(txids)) == len(names)
    assert_whole(repo, home)
    out = Project(home / "out")
    for name, txid in zip(names, txids, strict=True):
        repo.guard("restore", txid, "--to", out.path, check=True)
        assert (out / name).read_bytes() == contents[name]
    (audit,) = home.glob(".local/state/git-guard/stores/*/audit.jsonl")
    assert {json.loads(line)["txid"] for line in audit.read_text().splitlines()} >= set(txids)
