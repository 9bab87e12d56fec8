"""`gc` moves to the private store what an earlier release put in the repository, and no plain bundle has it."""

import json
import os
import shutil
import time

import pytest
from collect.stores import private_objects
from operations.test_crashes import wait_for_git

from git_guard._collect.collect import Limits
from git_guard._operations import keeping
from git_guard._store.sifting import Sieve

import made_up
import secrecy
from stepping import Work, killed_at
from support import run, sized

# What makes it, with SECRET for a token and PLAIN for what is private by its place; and what destroys it.
CASES = {
    "ignored": ("mkdir data; echo PLAIN > data/x; echo 1 > .env; echo kept > notes", "rm -r data .env notes"),
    "ignored by a rule that went": ("mkdir d; echo x > d/.gitignore; echo PLAIN > d/x", "rm -r d"),
    "closed": ("mkdir d; echo PLAIN > d/x; chmod 700 d", "rm -r d"),
    "an edit": ("echo SECRET >> src/a.py; echo kept >> src/b.py", "git checkout -q ."),
    "a stash": ("mkdir data; echo PLAIN > data/x; git stash -q --all; echo 1 > .env", "git stash drop -q; rm .env"),
    "a commit": ("echo PLAIN > .env; git add -f .env; git commit -qm env", "git reset -q --hard HEAD~1"),
    "a large file": ("seq 900000 > big; echo SECRET >> big", "rm big"),
}


def left_by_an_earlier_release(home, case):
    work, secret = Work.start(home / "work"), made_up.token()
    making, command = CASES[case]
    work.user(making.replace("SECRET", secret).replace("PLAIN", secret[4:]))
    before = work.state()
    with secrecy.as_earlier_release():
        txid = work.agent(command).txid
    assert secret[4:] in secrecy.in_our_refs(work)
    return work, secret[4:], txid, before


def collected(work, *options):
    (report,) = json.loads(work.guard("gc", "--json", *options, check=True).stdout)
    return report


def collect_in_process(work):
    return list(keeping.gc(work.request("git guard gc"), Limits(), print, everywhere=False, dry_run=False))


@pytest.mark.parametrize("case", CASES)
def test_it_is_moved_and_still_comes_back(home, case):
    work, secret, txid, before = left_by_an_earlier_release(home, case)
    work.guard("pin", txid, check=True)
    (listed,) = work.log()
    assert secret not in secrecy.in_plain_export(work)
    assert collected(work, "--dry-run")["moved"] == [txid] and secret in secrecy.in_our_refs(work)

    said = work.guard("gc", check=True).stdout
    assert txid in said and "revoke" in said and secret not in secrecy.in_our_refs(work)
    assert secret in secrecy.in_objects(work), "the objects are the user's to delete"
    again = collected(work)
    assert (again["moved"], again["to_prune"]) == ([], [str(work.path)])
    work.user(next(line for line in said.split("\n") if "--prune=now" in line))
    assert secret not in secrecy.in_objects(work) and collected(work)["to_prune"] == []

    (moved,) = work.log()
    assert all(moved[key] == listed[key] for key in ("txid", "state", "pinned", "partial", "problems", "bytes"))
    work.guard("verify", check=True)
    private_objects(home)
    work.undo_transaction(txid)
    assert work.state() == before


def test_the_rest_stays_in_the_repository_and_in_a_plain_bundle(home):
    work, _, txid, _ = left_by_an_earlier_release(home, "an edit")
    assert f"parts of {txid} were left out" in work.guard("export", "../plain.bundle", check=True).stderr
    assert "kept" in secrecy.in_plain_export(work)
    work.guard("gc", check=True)
    work.git("stash", "apply", f"agent-guard/{txid}")
    assert work.git("status", "--porcelain") == " M src/b.py"


def test_a_commit_that_the_user_abandons_is_noticed_and_nothing_is_searched_twice(home, monkeypatch):
    work, secret = Work.start(home / "work"), made_up.token()
    work.user(f"echo {secret} > conf; git add conf; git commit -qm conf; echo edit >> src/a.py; echo 1 > notes")
    with secrecy.as_earlier_release():
        discard, _ = (work.agent(command).txid for command in ("git checkout -q .", "rm notes"))
    sifted, sift = [], Sieve.sift
    monkeypatch.setattr(Sieve, "sift", lambda sieve, commit: sifted.append(commit) or sift(sieve, commit))
    for _ in range(2):
        assert collect_in_process(work)[0].sheltered.moved == [] and len(sifted) == 2

    work.git("reset", "-q", "--hard", "HEAD~1")
    assert secret not in secrecy.in_plain_export(work)
    sifted.clear()
    assert collect_in_process(work)[0].sheltered.moved == [discard] and len(sifted) == 1
    assert secret not in secrecy.in_our_refs(work)


def test_in_a_submodule(home):
    work, secret = Work.start(home / "work"), made_up.token()
    Work.start(home / "lib")
    work.user("git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib")
    inner = Work(work / "lib")
    inner.user(f"echo {secret} >> src/a.py; git add .")
    before = inner.state()
    with secrecy.as_earlier_release():
        txid = work.agent("git -C lib reset -q --hard").txid
    assert collected(work)["to_prune"] == [str(inner.path)] and secret not in secrecy.in_our_refs(inner)
    inner.prune()
    assert work.undo_transaction(txid).not_restored == [] and inner.state() == before


def test_one_that_cannot_be_read_is_named_each_time(home):
    work = Work.start(home / "work")
    txid = "20260101-000000-0000"
    work.git("update-ref", f"refs/agent-guard/{txid}", work.git("commit-tree", "-m", "junk", "HEAD^{tree}"))
    for _ in range(2):
        assert list(collected(work, "--retention", "36500d")["not_moved"]) == [txid]


@pytest.mark.parametrize("case", ["ignored", "a stash", "a commit"])
@pytest.mark.parametrize("earlier", ["nothing", "the same", "a plain bundle"])
@pytest.mark.sweep(every=2)
def test_an_old_bundle_is_sorted_as_it_is_imported(home, case, earlier):
    work, secret, txid, before = left_by_an_earlier_release(home, case)
    work.guard("export", "--private", "../old.bundle", txid, check=True)
    work.git("bundle", "create", "-q", "../plain.bundle", f"refs/agent-guard/{txid}")
    run("git", "clone", "-q", "--no-local", work.path, home / "clone", check=True)
    clone = Work(home / "clone")
    for file in {"nothing": [], "the same": ["old"], "a plain bundle": ["plain"]}[earlier]:
        clone.guard("import", f"../{file}.bundle", check=True)
    imported = json.loads(clone.guard("import", "--json", "../old.bundle", check=True).stdout)["imported"]
    assert imported == ([] if earlier == "the same" else [txid])
    assert secret not in secrecy.in_objects(clone)
    clone.guard("verify", check=True)
    clone.guard("restore", "--force", txid, check=True)
    assert clone.state() == before


@pytest.mark.parametrize("case", ["ignored", "a stash"])
def test_a_move_that_is_killed_loses_nothing(home, case):
    work, secret, txid, before = left_by_an_earlier_release(home, case)
    spare = shutil.copytree(home, home.parent / "spare", symlinks=True)
    os.chdir(home.parent)

    def start_again():
        shutil.rmtree(home)
        shutil.copytree(spare, home, symlinks=True)

    for point in range(1, 1000, sized(13, 1)):
        start_again()
        killed_at(point, lambda: collect_in_process(work), start="recover.mutex")
        time.sleep(0.05)
        wait_for_git(home)
        is_moved = secret not in secrecy.in_our_refs(work)
        assert work.undo_transaction(txid).not_restored == [] and work.state() == before, point
        collect_in_process(work)
        assert [each["problems"] for each in work.log() if each["txid"] == txid] == [[]], point
        assert secret not in secrecy.in_our_refs(work), point
        if is_moved:
            break
    assert point > 1


@pytest.mark.parametrize("by", ["an agent", "the user", "the user, who prunes"])
def test_files_that_were_not_searched_because_a_commit_had_them(home, by):
    work, secret = Work.start(home / "work"), made_up.token()
    work.user(f"echo {secret} > src/conf; seq 30000 > src/long; git add .; git commit -qm conf")
    txid = work.agent("rm -r src").txid
    assert collected(work)["moved"] == [] and secret in work.git("show", f"agent-guard/{txid}:src/conf")
    if by == "an agent":
        work.agent("git reset -q --hard HEAD~1")
    else:
        work.git("reset", "-q", "--hard", "HEAD~1")
        if "prunes" in by:
            work.prune()
        assert secret not in secrecy.in_plain_export(work) and collected(work)["moved"] == [txid]
    assert secret not in secrecy.in_our_refs(work)
    work.guard("restore", txid, "src/conf", check=True)
    assert secret in (work / "src/conf").read_text()
