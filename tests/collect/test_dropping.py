"""Dropping steps, and forgetting content everywhere."""

import pytest
from collect.stores import blob, chain, ids, private_objects, state, steps

from support import Project, run

SECRET = "the word is swordfish\n"


@pytest.fixture
def secret(repo):
    repo.write("../secret", SECRET)
    return blob(repo, SECRET)


def test_a_dropped_step_takes_its_command_and_its_own_versions_along(repo, home, secret):
    repo.write("config", "plain\n")
    repo.agent("touch first")
    before = state(repo)
    repo.agent("touch second")
    repo.agent("cat ../secret >> config; cp ../secret copy; touch lasting # careless")
    repo.bash("echo plain > config; rm copy")
    first, second, careless, last = ids(repo)
    repo.guard("pin", careless, check=True)
    assert "pinned" in repo.guard("drop", careless).stderr
    repo.guard("unpin", careless, check=True)
    repo.guard("drop", careless, check=True)
    assert ids(repo) == [first, second, last] and "unknown step" in repo.guard("drop", careless).stderr
    assert secret not in private_objects(home) and blob(repo, "plain\n" + SECRET) not in private_objects(home)
    assert "careless" not in run("git", "--git-dir", chain(home), "log", "--format=raw").stdout
    repo.guard("verify", check=True)
    repo.guard("rewind", second, check=True)
    assert state(repo) == before


def test_what_lasted_longer_is_named_and_can_be_forgotten_afterwards(repo, home, secret):
    repo.write("innocent")
    repo.agent("cp ../secret token")
    repo.agent("touch other")
    repo.agent("mv token moved")
    first, _, moved = ids(repo)
    advice = repo.guard("drop", first, check=True).stdout
    assert f"step {moved}" in advice and f"git guard drop --checkpoints {first}" in advice
    repo.guard("drop", "--checkpoints", first, check=True)
    assert secret not in private_objects(home) and "unknown" in repo.guard("drop", "--checkpoints", first).stderr

    repo.agent("touch more")
    assert secret not in private_objects(home) and (repo / "moved").read_text() == SECRET
    status = repo.guard("status").stdout
    assert "moved: dropped, until it changes" in status and "innocent" not in status
    repo.guard("rewind", moved, check=True)
    assert (repo / "token").read_text() == SECRET and secret not in private_objects(home)
    assert "token: dropped, until it changes" in repo.guard("status").stdout
    repo.agent("echo harmless > token")
    assert "dropped" not in repo.guard("status").stdout and blob(repo, "harmless\n") in private_objects(home)


def test_forgetting_reaches_the_index_other_worktrees_and_abandoned_commits(repo, home, secret):
    repo.git("worktree", "add", "-q", "../linked")
    linked = Project(home / "linked")
    linked.agent("cp ../secret staged; git add staged")
    repo.agent("cp ../secret token; git add token; git commit -qm oops")
    (step,) = ids(repo)
    assert "Rewrite them" in repo.guard("drop", "--checkpoints", step, check=True).stdout
    repo.git("reset", "-q", "--hard", "HEAD~1")
    assert "Rewrite them" not in repo.guard("drop", "--checkpoints", step, check=True).stdout
    assert secret not in private_objects(home)
    linked.agent("touch x")
    repo.guard("gc", check=True)
    assert secret not in private_objects(home) and len(steps(linked)) == 2


@pytest.mark.parametrize("kind", ["step", "checkpoint"])
def test_a_pin_stops_forgetting(repo, home, secret, kind):
    repo.agent("cp ../secret .env")
    repo.agent("touch other")
    pinned = ids(repo)[1] if kind == "step" else repo.log("--checkpoints")[0]["txid"]
    txid = repo.agent("rm .env").txid
    repo.guard("pin", pinned, check=True)
    tip, done = (chain(home) / "HEAD").read_text(), repo.guard("drop", "--checkpoints", txid)
    assert done.returncode == 1 and f"git guard unpin {pinned}" in done.stderr
    assert (chain(home) / "HEAD").read_text() == tip and repo.log()[0]["state"] == "RESTORABLE"


def test_a_checkpoint_of_the_timeline_is_dropped(repo, home, secret):
    repo.write("token", SECRET)
    repo.agent("touch a")
    repo.agent("make")
    newest, oldest = (each["txid"] for each in repo.log("--checkpoints"))
    assert oldest in repo.guard("drop", newest, check=True).stdout
    assert [each["txid"] for each in repo.log("--checkpoints")] == [oldest]
    repo.guard("drop", "--checkpoints", oldest, check=True)
    assert repo.log("--checkpoints") == [] and secret not in private_objects(home) and len(ids(repo)) == 1
