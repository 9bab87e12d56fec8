"""Collecting a timeline's steps, and what can be rewound to afterwards."""

import json
import os
import random
import shutil

from collect.stores import blob, chain, ids, private, private_objects, state, steps

from git_guard import _workspace
from git_guard._collect import collect, repack, timelines
from git_guard._collect.collect import Limits
from git_guard._following import settle
from git_guard._operations import guarding
from git_guard._store.catalog import Catalog

from support import Project, guard, run

WORK = (
    "echo one > a; mkdir -p deep/empty; chmod 700 deep",
    "echo passing > a; git add a; git branch -D feature; git stash drop",
    "echo three > a; git commit -qam three; git tag v1; rm -r drafts; ln -s a drafts",
    "git switch -qc other; git stash -u; echo four > b",
)


def gc(project, *options):
    (report,) = json.loads(project.guard("gc", "--json", *options, check=True).stdout)
    return report | {"steps": [(each["txid"], each["reason"]) for each in report["purged"] if each["step"]]}


def collect_here(project, **limits):
    with Catalog(_workspace.find(str(project.path))) as catalog:
        return collect.collect(catalog, Limits(**limits))


def test_old_steps_go_and_the_rest_keep_their_ids(repo, home, days_ago):
    for day, word in ((50, "first"), (45, "second"), (40, "third")):
        days_ago(day, repo, f"echo {word} >> notes")
    before = state(repo)
    repo.agent("echo fourth >> notes")
    *old, young = ids(repo)
    assert [id for id, _ in gc(repo, "--dry-run")["steps"]] == old and ids(repo) == [*old, young]
    assert gc(repo)["steps"] == [(id, "age") for id in old]
    assert ids(repo) == [young] and blob(repo, "first\n") not in private_objects(home)
    assert "second" not in run("git", "--git-dir", chain(home), "log", "--format=raw").stdout
    assert repo.log("--audit")[0]["steps"] == old
    tip = (chain(home) / "HEAD").read_text()
    assert gc(repo)["steps"] == [] and (chain(home) / "HEAD").read_text() == tip
    repo.guard("rewind", young, check=True)
    assert state(repo) == before


def test_a_rewind_over_collected_steps_is_exact(project, home):
    project.guard("save", "start", check=True)
    start = state(project)
    for command in WORK:
        project.agent(command)
    project.guard("save", "end", check=True)
    end = state(project)
    assert len(gc(project, "--retention", "0")["steps"]) == len(WORK)
    assert run("git", "--git-dir", chain(home), "rev-list", "--count", "HEAD").stdout == "2\n"
    assert blob(project, "one\n") not in private_objects(home)
    project.git("reflog", "expire", "--expire=now", "--expire-unreachable=now", "HEAD")
    project.git("gc", "-q", "--prune=now")
    project.guard("verify", check=True)
    for name, wanted in (("start", start), ("end", end)):
        project.guard("rewind", name, check=True)
        assert state(project) == wanted


def test_pinned_steps_and_checkpoints_stay(repo, home):
    states = []
    for number in range(5):
        states.append(state(repo))
        repo.agent(f"echo {number} > file{number % 2}")
    pinned, checkpoint = ids(repo)[1], repo.log("--checkpoints")[0]["txid"]
    for id in (pinned, checkpoint):
        assert id in repo.guard("pin", id, check=True).stdout
    gc(repo, "--retention", "0", "--max-store", "0")
    assert ids(repo) == [pinned] and checkpoint in [each["txid"] for each in repo.log("--checkpoints")]
    assert "+1" in repo.guard("diff", pinned, check=True).stdout
    for target, wanted in ((checkpoint, states[4]), (pinned, states[1])):
        repo.guard("rewind", target, check=True)
        assert state(repo) == wanted

    for id in (pinned, checkpoint):
        repo.guard("unpin", id, check=True)
    gc(repo, "--retention", "0")
    assert not list(private(home).glob("timelines/*")) and private_objects(home) == ""
    assert "zzzzz" in repo.guard("pin", "zzzzz").stderr


def test_a_collected_undo_still_counts(repo):
    repo.agent("touch a")
    repo.agent("touch b")
    first, second = ids(repo)
    for arguments in (("pin", first), ("pin", second), ("undo", first), ("undo", second)):
        repo.guard(*arguments, check=True)
    repo.guard("undo", ids(repo)[-1], check=True)
    repo.agent("touch c")
    repo.guard("save", check=True)
    repo.guard("undo", "--last", check=True)
    for _ in range(2):
        gc(repo, "--retention", "0")
        assert {line[:5] for line in repo.guard("timeline").stdout.splitlines() if "(undone)" in line} == {first}


def test_the_count_of_steps_is_bounded(repo, monkeypatch):
    for number in range(4):
        repo.agent(f"touch {number}")
    before = ids(repo)
    monkeypatch.setattr(timelines, "MAX_STEPS", 2)
    assert collect_here(repo).steps == [(id, "count") for id in before[:2]] and ids(repo) == before[2:]


def test_size_takes_only_as_many_steps_as_it_must(repo):
    for number in range(6):
        repo.write("../next", random.Random(number).randbytes(60_000))  # too small to go as a superseded version
        repo.guard("save", "now", "--force", check=True)
        shutil.copy(repo / "../next", repo / "big")
    before = ids(repo)
    repo.guard("drop", "now", check=True)
    assert json.loads(repo.guard("status", "--json").stdout)["bytes"] > 360_000
    report = gc(repo, "--max-store", "250k")
    assert ids(repo) == [before[1], before[-1]]  # the first of these has the file's first version
    assert 240_000 < report["size"] < 250 << 10 and report["reclaimed"] > 110_000


def test_an_open_call_keeps_the_state_before_it(repo):
    repo.write("notes")
    repo.agent("touch a")
    before, request = state(repo), repo.request("make")
    guarding.before(request)
    (repo / "notes").unlink()
    gc(repo, "--retention", "0", "--max-store", "0")
    guarding.after(request)
    repo.guard("undo", "--last", check=True)
    assert state(repo) == before


def test_a_snapshot_in_mid_collection_keeps_what_it_relies_on(repo, home, monkeypatch):
    for text in ("passing", "kept"):
        repo.agent(f"echo {text} > a")
    repo.guard("save", check=True)
    fold, pack = timelines.folded, repack._pack

    def folded(*arguments):
        repo.agent("echo meanwhile > a")
        return fold(*arguments)

    def packed(*arguments):
        monkeypatch.setattr(repack, "_pack", pack)
        name = pack(*arguments)
        repo.agent("echo passing > b")
        return name

    monkeypatch.setattr(timelines, "folded", folded)
    monkeypatch.setattr(repack, "_pack", packed)
    assert len(collect_here(repo, age=0).steps) == 2
    assert [step["command"] for step in steps(repo)] == ["echo meanwhile > a", "echo passing > b"]
    assert blob(repo, "passing\n") in private_objects(home)
    repo.guard("verify", check=True)


def test_what_only_records_and_the_ledger_name_is_kept(repo, home):
    repo.bash("git init -q nested; cd nested; touch f; git add f; git commit -qm inner")
    repo.agent("echo staged > s; git add s; echo again > s")
    repo.guard("save", "before", check=True)
    before = state(repo)
    gc(repo, "--retention", "0")
    assert (
        repo.git("rev-parse", "HEAD:README.md")
        not in run("git", "verify-pack", "-v", *chain(home).rglob("*.idx")).stdout
    )
    repo.bash("rm -rf nested; git reset -q --hard; git gc -q --prune=now")
    repo.guard("timeline", check=True)
    gc(repo, "--retention", "0")
    repo.guard("rewind", "before", check=True)
    assert state(repo) == before


def test_copies_of_commits_last_as_long_as_something_names_them(repo, home):
    repo.agent("echo work > a; git add a; git commit -qm work")
    commit = repo.git("rev-parse", "HEAD")
    repo.guard("save", "committed", check=True)
    repo.bash("git reset -q --hard HEAD~1; git reflog expire --expire=now --all; git gc -q --prune=now")
    repo.guard("save", "reset", check=True)
    gc(repo, "--retention", "0")
    assert commit in private_objects(home)
    assert "Removed the name" in repo.guard("drop", "committed", check=True).stdout
    gc(repo, "--retention", "0")
    assert commit not in private_objects(home) and repo.git("rev-parse", "HEAD") in private_objects(home)


def test_an_unfinished_copy_of_history_is_finished(repo, home, monkeypatch):
    monkeypatch.setattr(settle, "SECONDS", 0)
    monkeypatch.setattr("git_guard._collect.upkeep.collect_in_background", lambda _: None)
    guarding.before(repo.request("make"))
    assert "still to be copied" in repo.guard("status").stdout
    gc(repo)
    assert "still to be copied" not in repo.guard("status").stdout
    assert repo.git("rev-parse", "HEAD") in private_objects(home)


def test_every_worktree_is_collected(repo, home):
    repo.git("worktree", "add", "-q", "../linked")
    for each in (repo, Project(home / "linked")):
        each.agent("touch a")
    assert len(gc(repo, "--retention", "0")["steps"]) == 2 and not list(private(home).glob("timelines/*"))


def test_leftovers_are_swept_and_a_store_with_a_timeline_stays(repo, home):
    repo.guard("save", check=True)
    store = Project(private(home))
    prompt = store.write("../../prompts/old")
    leftovers = [
        prompt,
        store.write("agent-guard/latest/main"),
        store.write("timelines/main.git/agent-guard/tmp/x/pack"),
    ]
    recent = store.write("../../prompts/recent")
    for path in (prompt, store / "HEAD", store / "audit.jsonl"):
        os.utime(path, (0, 0))
    run("git", "--git-dir", store.path, "update-ref", "-d", "refs/history/" + repo.git("rev-parse", "HEAD"), check=True)
    shutil.rmtree(repo.path)
    guard("gc", "--all", cwd=home, check=True)
    assert not any(path.exists() for path in leftovers) and recent.exists() and chain(home).exists()


def test_status_shows_the_span(repo):
    assert json.loads(repo.guard("status", "--json").stdout)["timeline"] is None
    repo.agent('touch a; echo \',"checkpoint":"20990101-000000-0000"\'')
    repo.agent("touch checkpoint")
    repo.guard("save", "done", check=True)
    repo.agent("make")
    facts, checkpoints = json.loads(repo.guard("status", "--json").stdout), repo.log("--checkpoints")
    assert (facts["checkpoints"], facts["latest_checkpoint"]) == (len(checkpoints), checkpoints[0]["txid"])
    span, listed = facts["timeline"], steps(repo)
    assert (span["steps"], span["names"]) == (2, ["done"]) and 0 < span["bytes"] <= facts["bytes"]
    assert (span["oldest"][:19], span["newest"][:19]) == (listed[0]["time"][:19], listed[1]["time"][:19])
    assert "2 steps from" in repo.guard("status").stdout
