"""A damaged timeline: what `verify` says, what goes on working, and what `gc --repair` keeps."""

import json
import random
import subprocess

import pytest
from collect.stores import blob, chain, ids, private_objects, state

from support import Project, run


def garble(home, oid):
    """Overwrite a few bytes of an object, in whichever of the timeline's packs has it."""
    for index in chain(home).rglob("*.idx"):
        listing = subprocess.run(["git", "show-index"], input=index.read_bytes(), capture_output=True).stdout.decode()
        for offset in (int(line.split()[0]) for line in listing.splitlines() if oid in line):
            (pack := index.with_suffix(".pack")).chmod(0o600)
            data = pack.read_bytes()
            pack.write_bytes(data[: offset + 6] + b"\xff" * 4 + data[offset + 10 :])


def object_of(home, name):
    return run("git", "--git-dir", chain(home), "rev-parse", name, check=True).stdout.strip()


@pytest.mark.sweep(every=6)
@pytest.mark.parametrize(
    ("damage", "lost"),
    [("HEAD~2", [2]), ("HEAD", [4]), ("HEAD~5", []), ("HEAD~2^{tree}", []), ("tip", []), ("index", [])],
)
def test_repair_keeps_all_that_can_be_read(repo, home, damage, lost):
    states = []
    for number in range(5):
        states.append(state(repo))
        repo.agent(f"echo {number} > file{number}")
    before = ids(repo)
    if damage == "tip":
        (chain(home) / "HEAD").write_bytes(b"\xff\0")
    elif damage == "index":
        (index := min(chain(home).rglob("*.idx"))).chmod(0o600)
        index.write_bytes(b"")
    else:
        garble(home, object_of(home, damage))

    done = repo.guard("verify")
    assert done.returncode == 1 and "timeline: " in done.stdout and "gc --repair" in done.stderr
    assert "gc --repair" in repo.guard("gc", "--retention", "0", check=True).stderr
    repo.guard("status", check=True)
    repo.write("notes")
    txid = repo.agent("rm notes").txid
    for arguments in (("undo",), ("export", "../out.bundle"), ("drop", txid)):
        repo.guard(*arguments, check=True)
    (repo / "notes").unlink()

    assert "Repaired" in repo.guard("gc", "--repair", check=True).stdout
    private_objects(home)
    repo.guard("verify", check=True)
    assert [number for number, id in enumerate(before) if id not in ids(repo)] == lost
    for number in sorted({0, 3} - {*lost}, reverse=True):
        repo.guard("rewind", before[number], check=True)
        assert state(repo) == states[number]
    assert "Repaired" not in repo.guard("gc", "--repair", check=True).stdout


def test_damaged_content_is_named_with_its_step_and_becomes_a_gap(repo, home):
    content = random.Random(0).randbytes(5_000).hex()
    repo.write("../source", content)
    repo.agent("touch bystander")
    repo.agent("cp ../source victim")
    whole, damaged = ids(repo)
    garble(home, blob(repo, content))
    report = json.loads(repo.guard("verify", "--json").stdout)
    assert list(report["damaged"]) == [damaged] and report["damaged"][damaged][0].startswith("victim: ")
    assert [repo.guard("verify", id).returncode for id in (whole, damaged)] == [0, 1]
    assert "1 lost version" in repo.guard("gc", "--repair", check=True).stdout
    assert ids(repo) == [whole, damaged] and blob(repo, content) in private_objects(home)
    repo.guard("verify", check=True)


def test_what_was_borrowed_and_is_gone_is_named_as_such(repo, home):
    repo.git("clone", "-q", f"file://{repo.path}", home / "clone")
    clone = Project(home / "clone")
    clone.agent("touch a")
    clone.bash("mv .git ../away; git init -q")
    done = clone.guard("verify")
    assert done.returncode == 1 and "README.md: it was borrowed" in done.stdout
    assert "git fetch" in done.stderr and "--repair" not in done.stderr
    failed = clone.guard("export", "--private", "../out.bundle")
    assert failed.returncode == 1 and "README.md" in failed.stderr and not list(home.glob("out.bundle*"))
    clone.git("fetch", "-q", repo.path, "main:refs/remotes/origin/main")
    clone.guard("verify", check=True)
