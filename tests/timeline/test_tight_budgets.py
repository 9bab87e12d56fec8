"""With a small store and tight budgets: whatever a call destroys either comes back, or the call was told otherwise."""

import random
import shlex
import time

import pytest

from git_guard import _workspace
from git_guard._base import fspaths
from git_guard._operations import guarding
from git_guard._store.versions import LARGE
from git_guard._timeline import contents, crowding, large
from git_guard._timeline.timeline import Timeline

from support import sized

SIZES = [5] * 4 + [3_000, 40_000, 40_000, 300_000, 900_000, 900_000, LARGE + 1, LARGE + 1, 2 * LARGE]
FOLDERS = ["notes", "data", "data/uploads", "data/many", "data/deep/er"]


@pytest.fixture
def work(work, monkeypatch):
    for name, value in {"MAX_IGNORED": 30, "MAX_BELOW_IGNORED": 20, "MAX_ALIKE": 8, "MAX_FILES": 25}.items():
        monkeypatch.setattr(crowding, name, value)
    monkeypatch.setattr(large, "MIN_BUDGET", 0)
    monkeypatch.setattr(contents, "MAX_NEW_BYTES", 1 << 20)
    work.user("git config guard.maxStore 21m; git config guard.maxFile 8m; echo '*.log' >> .gitignore")
    return work


def contents_of(work):
    paths = (path for folder in ("notes", "data") for path in (work / folder).rglob("*") if path.is_file())
    return {str(path.relative_to(work.path)): path.read_bytes() for path in paths}


def add_files(work, rng):
    folder = rng.choice(FOLDERS)
    if rng.random() < 0.3:
        for number in range(rng.choice([4, 12, 24])):
            work.write(f"{folder}/{rng.randrange(1000)}-{number}.txt", rng.randbytes(20))
    else:
        work.write(f"{folder}/{rng.randrange(4)}.{rng.choice(['bin', 'log'])}", rng.randbytes(rng.choice(SIZES)))


def pick(files, rng):
    """Each folder and each kind is as likely as any other."""
    kinds = {}
    for name in sorted(files):
        kinds.setdefault((name.rpartition("/")[0], name[-3:]), []).append(name)
    return rng.choice(kinds[rng.choice(sorted(kinds))])


def is_named(name, notes):
    names = (name, *(folder + "/" for folder in fspaths.parents(name)))
    return any(" more" in note or any(each in note for each in names) for note in notes)


def play_a_call(work, rng, before):
    """Returns what the call was told, or None if it was stopped."""
    name, act = pick(before, rng), rng.choice(["remove", "remove", "overwrite", "overwrite", "wipe", "append", "add"])
    script = {"remove": f"rm {name}", "wipe": f"rm -r {shlex.quote(name.rpartition('/')[0])}"}.get(act, "")
    request = work.request(script if script and rng.random() < 0.3 else "make generate", call_id=f"c{rng.random()}")
    verdict = guarding.before(request)
    if verdict.decision in ("ASK", "BLOCK"):
        return None
    if script:
        work.user(script)
    elif act == "add":
        add_files(work, rng)
    else:
        work.write(name, before[name] + b"more" if act == "append" else rng.randbytes(rng.choice(SIZES)))
    return [*verdict.notes, *guarding.after(request)]


@pytest.mark.parametrize("seed", range(sized(2, 10)))
def test_whatever_a_call_destroys_comes_back_or_it_is_told(work, seed):
    rng, warned, outcomes = random.Random(seed), [], []
    for _ in range(sized(20, 50)):
        while rng.random() < 0.5 or not contents_of(work):
            add_files(work, rng)
        time.sleep(0.03)
        before = contents_of(work)
        if (notes := play_a_call(work, rng, before)) is None:
            continue
        warned += (note for note in notes if "does not cover" in note)
        after = contents_of(work)
        destroyed = [name for name in before if not after.get(name, b"\0").startswith(before[name])]
        told = [note for note in notes if "NOT saved" in note]
        # Inside a folder of which nothing is listed, only the warning that it is not covered can be given.
        owed = [name for name in destroyed if not (is_named(name, told) or is_unlisted(name, work, warned))]
        outcomes += [name in owed for name in destroyed]
        if owed:
            work.guard("undo")
            now = contents_of(work)
            assert [name for name in owed if now.get(name) != before[name]] == [], notes
            if rng.random() < 0.7:
                work.guard("redo")
    assert any(outcomes)
    work.guard("verify", check=True)


def is_unlisted(name, work, warned):
    with work.chain() as chain:
        crowds = Timeline(_workspace.find(str(work.path)), chain).ledger.crowds
    return not crowds.keys().isdisjoint(fspaths.parents(name)) and is_named(name, warned)
