"""The Python API, as a program uses it."""

import dataclasses
import json
import os
import pickle
import sys
from contextlib import suppress

import pytest

import git_guard

from support import Project, run, without_times


def as_json(record):
    def renamed(fields):
        is_change = "change" in dict(fields)
        return {name.rstrip("_"): value for name, value in fields if value or not (is_change and name == "from_")}

    return dataclasses.asdict(record, dict_factory=renamed)


def printed(project, *args):
    return json.loads(project.guard(*args, "--json").stdout)


def does(project, command, **options):
    with git_guard.guarded(command, cwd=project.path, **options) as call:
        project.bash(command)
    return call


def hidden(project, command, **options):
    """A command whose words show nothing of what it does."""
    with git_guard.guarded("./job", cwd=project.path, **options) as call:
        project.bash(command)
    return call


def test_check_saves_nothing_and_agrees_with_the_command(project, home):
    for command in ("rm NOTES.md", "git push --force", "ls", ""):
        expected = printed(project, "check", command)
        del expected["read_only"]
        assert as_json(git_guard.check(command, cwd=project.path)) == expected
    assert git_guard.check(["rm", project / "NOTES.md"], cwd=project / "src").paths == ["NOTES.md"]
    assert git_guard.check(["echo", "; rm NOTES.md"], cwd=project.path).code == "ALLOW_NOOP"
    assert git_guard.check("Remove-Item NOTES.md", cwd=project.path, dialect="powershell").paths == ["NOTES.md"]
    assert not (home / ".local").exists()


def test_a_call_knows_its_transaction_and_its_step(project):
    before = project.state()
    call = does(project, "git reset -q --hard", session="run-7")
    (step,) = git_guard.timeline(cwd=project.path)
    assert (call.decision, call.steps, call.txid) == ("SNAPSHOT", [step.id], project.log()[0]["txid"])
    assert (step.id, step.by, step.host, step.session, step.txid) == (call.step, "agent", "python", "run-7", call.txid)
    assert git_guard.undo(call.txid, cwd=project.path).not_restored == []
    assert without_times(project.state()) == without_times(before)


def test_a_loss_that_was_not_foreseen_gets_a_transaction(project):
    call = hidden(project, "rm NOTES.md")
    assert call.decision == "ALLOW" and f"destroyed NOTES.md. That is saved as {call.txid}" in call.notes[-1]
    git_guard.undo(call.txid, cwd=project.path)
    assert (project / "NOTES.md").exists()


def test_a_loss_outside_the_workspace_gets_a_transaction(repo):
    outside = repo.write("../outside.txt")
    with git_guard.guarded(["./job", "../outside.txt"], cwd=repo.path) as call:
        outside.unlink()
    assert [(step.id, step.elsewhere) for step in git_guard.timeline(cwd=repo.path)] == [(call.step, ["~/outside.txt"])]
    git_guard.undo(call.txid, cwd=repo.path)
    assert outside.exists()


def test_a_folder_with_no_repository(home):
    plain = Project(home / "plain")
    plain.write("a.txt")
    call = hidden(plain, "mv a.txt b.txt")
    assert [step.id for step in git_guard.timeline(cwd=plain.path)] == [call.step]
    git_guard.rewind(call.step, cwd=plain.path)
    assert os.listdir(plain.path) == ["a.txt"]


def test_undoing_a_call_that_did_nothing_takes_nothing_else(project):
    does(project, "rm NOTES.md")
    for call in (does(project, "ls"), hidden(project, "true")):
        assert (call.txid, call.step, call.steps) == (None, None, [])
        with pytest.raises(git_guard.BadArgument, match="changed nothing"):
            git_guard.undo(call.txid, cwd=project.path)
    assert not (project / "NOTES.md").exists()


@pytest.mark.parametrize("error", [FileNotFoundError("mine"), KeyboardInterrupt()])
def test_a_block_that_raises_is_a_step_and_keeps_its_error(repo, error):
    with pytest.raises(type(error)) as caught, git_guard.guarded("./job", cwd=repo.path) as call:
        repo.write("half.txt")
        raise error
    assert caught.value is error
    assert [file.action for file in git_guard.undo(call.step, cwd=repo.path).files] == ["remove"]


def test_a_call_that_is_looked_at_meanwhile_has_several_steps(repo):
    with git_guard.guarded("./job", cwd=repo.path) as call:
        repo.write("first")
        git_guard.timeline(cwd=repo.path)
        repo.write("second")
    assert call.steps == [step.id for step in git_guard.timeline(cwd=repo.path)] and len(call.steps) == 2


def test_refusal_and_approval(project):
    outside, asked = project.write("../outside.txt"), []
    for command, approve in (
        ("git push -f", asked.append),
        ("rm ../outside.txt", None),
        ("rm ../outside.txt", asked.append),
    ):
        with pytest.raises(git_guard.Refused) as refused, git_guard.guarded(command, cwd=project.path, approve=approve):
            pytest.fail("the block was entered")
    assert asked == [refused.value.verdict] and str(refused.value).startswith("[OUT_OF_WORKSPACE] This command")
    assert pickle.loads(pickle.dumps(refused.value)).verdict == asked[0]
    assert project.log() == []

    call = does(project, "rm ../outside.txt", approve=lambda verdict: True)
    assert not outside.exists()
    git_guard.undo(call.txid, cwd=project.path)
    assert outside.exists()


def test_approval_of_one_thing_is_not_approval_of_a_partial_save(project):
    project.write("../outside.txt", "x" * 5000)
    project.git("config", "guard.maxSize", "1k")
    with pytest.raises(git_guard.Refused, match="TOO_LARGE"):
        does(project, "rm ../outside.txt", approve=lambda verdict: verdict.code == "OUT_OF_WORKSPACE")
    assert (project / "../outside.txt").exists()


def test_records_have_the_fields_of_the_json(project):
    does(project, "git mv README.md READ.md && git commit -qm move && git config my.key 1", session="a")
    call = does(project, "rm -r drafts", session="b")
    assert list(map(as_json, git_guard.timeline(cwd=project.path))) == printed(project, "timeline")
    for function, id in ((git_guard.undo, call.step), (git_guard.rewind, call.step), (git_guard.undo, call.txid)):
        expected = {"step": None, **printed(project, function.__name__, "--dry-run", id)}
        assert as_json(function(id, cwd=project.path, dry_run=True)) == expected and expected["files"]
    assert not (project / "drafts").exists()


def test_choosing_steps_and_paths(repo):
    repo.write("sub/kept")
    first, second = hidden(repo, "touch sub/a sub/b", session="a"), hidden(repo, "touch c", session="b")

    def listed(cwd=repo.path, **filters):
        return [step.id for step in git_guard.timeline(cwd=cwd, **filters)]

    assert listed(limit=1) == listed(session="b") == [second.step]
    assert listed(repo / "sub", paths=["a"]) == [first.step]
    assert listed(since="1h") == [second.step, first.step] and listed(since="2999-01-01") == listed(limit=0) == []
    git_guard.undo(first.step, cwd=repo / "sub", paths=["a"])
    assert sorted(os.listdir(repo / "sub")) == ["b", "kept"]
    assert git_guard.undo(session="b", cwd=repo.path).steps == [second.step] and not (repo / "c").exists()


def test_a_conflict_is_an_error_until_it_is_forced(repo):
    call = hidden(repo, "echo theirs >README.md")
    repo.write("README.md", "mine\n")
    with pytest.raises(git_guard.Error, match=r"README\.md"):
        git_guard.undo(call.step, cwd=repo.path)
    assert (repo / "README.md").read_text() == "mine\n"
    forced = git_guard.undo(call.step, cwd=repo.path, force=True)
    assert (repo / "README.md").read_text() == "# A project\n"
    git_guard.rewind(forced.step, cwd=repo.path)
    assert (repo / "README.md").read_text() == "mine\n"


def test_what_cannot_be_done_is_an_error_with_hints(repo):
    for work in (git_guard.undo, git_guard.rewind):
        for id in ("zzzzz", "1999", "no such thing"):
            with pytest.raises(git_guard.Error, match=id) as caught:
                work(id, cwd=repo.path)
    assert "git guard timeline" in pickle.loads(pickle.dumps(caught.value)).hints[0]
    repo.git("config", "guard.maxSize", "lots")
    with pytest.raises(git_guard.Error, match=r"guard\.maxSize"):
        git_guard.check("ls", cwd=repo.path)
    with pytest.raises(git_guard.Refused, match=r"guard\.maxSize"):
        does(repo, "rm README.md")


@pytest.mark.parametrize(
    ("name", "first", "options"),
    [
        *(("check", [command], {}) for command in (None, 5, b"ls", [], ["ls", 5], {"ls"}, "a\0b", "\ud800")),
        *(("guarded", ["ls"], {name: 5}) for name in ("session", "dialect", "approve", "cwd")),
        *(("check", ["ls"], {"cwd": cwd}) for cwd in ("", b".", "a\0b")),
        ("check", ["ls"], {"dialect": "fish"}),
        *(("timeline", [], {"limit": limit}) for limit in (-1, "3", True, 1.5)),
        *(("timeline", [], {"paths": paths}) for paths in ("src", [""], None)),
        ("timeline", [], {"since": "noon"}),
        ("timeline", [], {"session": ""}),
        *(("undo", [id], {}) for id in (None, "", 5)),
        ("undo", ["vtpxg"], {"session": "s"}),
        ("undo", ["vtpxg"], {"force": "no"}),
        ("undo", ["1999"], {"paths": ["a"]}),
        *(("rewind", [target], {}) for target in (None, "", 600)),
    ],
)
def test_a_bad_argument(repo, name, first, options):
    with pytest.raises(git_guard.BadArgument):
        getattr(git_guard, name)(*first, **{"cwd": repo.path, **options})


def test_a_folder_that_is_not_there(repo, monkeypatch):
    calls = {"check": ["ls"], "guarded": ["ls"], "timeline": [], "undo": ["vtpxg"], "rewind": ["vtpxg"]}
    (repo / "gone").mkdir()
    monkeypatch.chdir(repo / "gone")
    (repo / "gone").rmdir()
    for cwd, said in ((repo / "missing", "does not exist"), (repo / "README.md", "not a folder"), (None, "no longer")):
        for name, first in calls.items():
            with pytest.raises(ValueError, match=said):
                getattr(git_guard, name)(*first, cwd=cwd)


def test_the_process_is_left_as_it_was(project, capfd, monkeypatch):
    monkeypatch.chdir(project / "src")

    def work():
        with git_guard.guarded("rm ../NOTES.md") as call:
            os.remove("../NOTES.md")
        git_guard.rewind(git_guard.undo(call.step).step)
        git_guard.undo(call.txid)
        git_guard.timeline(limit=1)
        git_guard.check("git clean -fdx")
        with suppress(git_guard.Error):
            git_guard.undo("zzzzz")
        return os.getcwd(), dict(os.environ), len(os.listdir("/dev/fd"))

    assert work() == work() and os.getcwd() == str(project / "src")
    assert capfd.readouterr() == ("", "")


def test_importing_the_package_loads_nothing_else():
    script = "import sys; had = set(sys.modules); import git_guard; print(*set(sys.modules) - had)"
    assert run(sys.executable, "-c", script, check=True).stdout == "git_guard\n"
    assert {getattr(git_guard, name).__name__ for name in git_guard.__all__} == set(git_guard.__all__)
    assert not hasattr(git_guard, "arguments")


THREADS = """
import subprocess, sys, threading, git_guard
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
together = threading.Barrier(8, timeout=100)
def work(number, folder):
    together.wait()
    lines = ["git push -f", "terraform destroy", "cmd /c del x", "robocopy a b //MIR", "curl -X DELETE http://x.test"]
    for line in (lines * 3)[number:][:5]:
        git_guard.check(line, cwd=folder)
    for round in range(2):
        command = f"rm NOTES.md; echo {number} >made-{number}-{round}"
        with git_guard.guarded(command, cwd=folder, session="shared") as call:
            subprocess.run(command, shell=True, cwd=folder)
        step = git_guard.timeline(cwd=folder)[0]
        assert (step.id, step.command, step.overlapped, call.notes) == (call.step, command, False, []), (step, call)
        (git_guard.rewind if round else git_guard.undo)(call.step, cwd=folder)
with ThreadPoolExecutor(8) as pool:
    list(pool.map(work, range(8), sys.argv[1:]))
"""


def test_eight_threads_in_eight_workspaces(repo, home):
    """In a new process, so that they also meet in every first import."""
    projects = [repo.copy(home / f"copy{number}") for number in range(8)]
    for project in projects:
        project.write("NOTES.md", str(project.path))
    done = run(sys.executable, "-c", THREADS, *(project.path for project in projects), check=True)
    assert done.stdout + done.stderr == ""
    for project in projects:
        assert (project / "NOTES.md").read_text() == str(project.path) and project.git("status", "-s") == "?? NOTES.md"
        assert {each["worktree"] for each in project.log()} == {str(project.path)}


def test_what_is_left_or_overridden_is_named_in_the_result(project):
    """In a process of its own, since a test runs with an environment that a caller of the API does not have."""
    step = does(project, "echo wrong >> NOTES.md; echo wrong >> run.sh").step
    project.write("NOTES.md", "later\n")
    script = "import git_guard, sys; job = open('run.sh', 'a'); print(git_guard.undo(sys.argv[1], force=True))"
    said = run(sys.executable, "-c", script, step, cwd=project.path, check=True).stdout
    assert "later work goes too" in said and "run.sh is not put back" in said
