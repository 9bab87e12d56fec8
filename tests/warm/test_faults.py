"""Whatever happens to the warm process, the answer is that of the cold path, with one transaction."""

import json
import os
import shutil
import signal
import sys
from itertools import count, product

import pytest

from git_guard._hosts.warm import endpoint
from git_guard._operations import guarding

from stepping import Work, killed_at
from support import BRIDGE, Project, run, sized
from warming import answer, answered, cold, processes_in, ready, spare_of, started, until

SAVE = "rm NOTES.md .env"


def assert_saved_once(project, done):
    assert len(project.log()) == 1
    assert answer(done) == cold(project, project.payload(SAVE)) and "saved 2 files" in done.stdout


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
@pytest.mark.sweep(every=2)
def test_it_is_killed_or_stopped_between_calls(project, server, number):
    spare_of(server)
    os.killpg(server.pid, number)
    try:
        assert_saved_once(project, project.hook(project.payload(SAVE)))
    finally:
        if number == signal.SIGSTOP:
            os.killpg(server.pid, signal.SIGCONT)
    until(lambda: not processes_in(server.endpoint))
    assert len(project.log()) == 1 and ready().pid != server.pid


@pytest.mark.parametrize("is_replaced", [False, True])
@pytest.mark.sweep(every=2)
def test_stop_ends_one_that_does_not_listen(project, home, server, is_replaced):
    spare_of(server)
    os.killpg(server.pid, signal.SIGSTOP)
    if is_replaced:
        project.hook(project.payload("make generate"), check=True)
        assert f"pid {server.pid} has stopped answering" in project.guard("server", check=True).stdout
    project.guard("server", "stop", check=True)
    until(lambda: not processes_in(home))


@pytest.mark.parametrize("what", ["", "door", "about"])
@pytest.mark.sweep(every=3)
def test_its_endpoint_is_deleted(project, server, what):
    spare_of(server)
    os.unlink(f"{server.endpoint}/{what}") if what else shutil.rmtree(server.endpoint)
    assert_saved_once(project, project.hook(project.payload(SAVE)))
    until(lambda: not processes_in(server.endpoint))


def sabotage(home, word, action, first=False):
    """A PATH whose git, the first time that the warm process runs `git WORD`, does its work and `action`."""
    work = f'"{shutil.which("git")}" "$@"; status=$?'
    once = 'grep -qa -e --serve /proc/$PPID/cmdline && mkdir "$HOME/done"'
    harm = f'case " $* " in *" {word} "*) {once} && {action} ;; esac 2>&-'
    script = "\n".join(("#!/bin/sh", *((harm, work) if first else (work, harm)), "exit $status"))
    Project(home).write("bin/git", script).chmod(0o755)
    return {"PATH": f"{home}/bin:{os.environ['PATH']}"}


ACTIONS = {
    "killed": "kill -s KILL $PPID",
    "stopped": "kill -s STOP $PPID",
    "deleted": 'rm -r "$HOME/.local/state/git-guard/warm"',
    "told to stop": "git-guard server stop >/dev/null",
    "slow": "sleep 3",
}


@pytest.mark.parametrize("word", ["update-ref", "config"])
@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.sweep(every=5)
def test_in_the_middle_of_a_save(project, home, server, word, action):
    done = project.hook(project.payload(SAVE), env=sabotage(home, word, ACTIONS[action]))
    assert (home / "done").exists()
    assert_saved_once(project, done)
    assert action != "slow" or answered() == server.calls + 1


def test_a_ref_that_git_writes_after_the_kill_is_waited_for(project, home, server):
    payload = project.payload("rm NOTES.md")
    script = 'cat >"$HOME/refs" && kill -s KILL $PPID && sleep 3 && exec <"$HOME/refs" >/dev/null'
    done = project.hook(payload, env=sabotage(home, "update-ref", f"{{ {script}; }}", first=True))
    (saved,) = until(project.log)
    assert (home / "done").exists() and saved["txid"] in (home / "refs").read_text() and saved["txid"] in done.stdout


@pytest.mark.parametrize(("word", "action"), [*product(["update-ref", "for-each-ref"], ["killed", "deleted"])])
@pytest.mark.sweep(every=4)
def test_in_the_middle_of_the_hook_after_a_script(project, home, server, word, action):
    before = project.state()
    project.hook(project.payload("make generate"), check=True)
    project.bash("rm NOTES.md; git branch -qD feature")
    done = project.hook(project.payload("make generate", "PostToolUse"), env=sabotage(home, word, ACTIONS[action]))
    (saved,) = project.log()
    assert saved["txid"] in next(home.glob(".local/state/git-guard/stores/*/audit.jsonl")).read_text()
    assert (home / "done").exists() and f"NOTES.md, commits of feature. That is saved as {saved['txid']}" in done.stdout
    project.guard("undo", check=True)
    assert project.state() == before


@pytest.mark.parametrize("hook", ["before", "after"])
def test_a_hook_that_was_killed_at_any_point_can_be_run_again(home, hook):
    for point in count(sized(14, 1), sized(40, 1)):
        work = Work.start(home / "work")
        names = [work.write(name).name for name in (".env", "NOTES.md")]
        if hook == "before":
            request = work.request(SAVE, call_id="call1")
        else:
            request = work.begin()
            work.user(SAVE)
        if not killed_at(point, lambda: getattr(guarding, hook)(request)):  # noqa: B023
            break
        was_over = hook == "after" and not list(home.glob(".local/state/git-guard/calls/*call1"))
        said = str(getattr(guarding, hook)(request))
        (saved,) = work.log()
        assert was_over or saved["txid"] in said, point
        work.user("rm -f NOTES.md .env")
        work.undo_transaction()
        assert all((work / name).exists() for name in names), point
        for folder in (work.path, home / ".local"):
            shutil.rmtree(folder)
    assert point > 20


FULL_DISK = """
cp -a .. "$TMPDIR/copy"; mount -t tmpfs -o size=3m none ..; cp -a "$TMPDIR/copy/." "$HOME"; cd "$HOME/project"
trap 'git-guard server stop >/dev/null' EXIT
sh "$@" <"$TMPDIR/first" >/dev/null
until git-guard server status | grep -q running; do sleep 0.1; done
cat /dev/zero >../filler 2>/dev/null || true
sh "$@" <"$TMPDIR/save"; git-guard hook claude <"$TMPDIR/save"
rm ../filler
sh "$@" <"$TMPDIR/save"; git-guard log --json | tr -d '\n'; echo; git-guard server status --json | tr -d '\n'
"""


def test_a_full_disk(project):
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if run(*unshare, "true").returncode:
        pytest.skip("mount namespaces are not available")
    project.git("config", "guard.server", "true")
    for name, command in (("first", "make"), ("save", SAVE)):
        Project(os.environ["TMPDIR"]).write(name, project.payload(command))
    done = run(*unshare, "sh", "-ec", FULL_DISK, "sh", BRIDGE, "claude", sys.executable, cwd=project.path, check=True)
    *refusals, saved, log, status = map(json.loads, done.stdout.splitlines())
    assert all("COMPENSATION_FAILED" in str(each) and "No space" in str(each) for each in refusals) and refusals[1]
    assert "saved 2 files" in saved["systemMessage"] and len(log) == 1 and status["servers"][0]["calls"]


def test_a_caller_that_is_killed_leaves_it_working(project, home, server):
    env = sabotage(home, "config", 'kill -s KILL "$(cat "$HOME/pid")"')
    argv = ("sh", "-c", 'echo $$ >"$HOME/pid"; exec sh "$@"', "sh", BRIDGE, "claude", sys.executable)
    assert run(*argv, stdin=project.payload("make generate"), env=env).returncode == -signal.SIGKILL
    assert_saved_once(project, project.hook(project.payload(SAVE)))
    assert [each.pid for each in endpoint.running()] == [server.pid] and answered() > server.calls


def test_a_stuck_call_is_refused_within_the_bridges_time(project, home):
    started(project)
    Project(home).write("bin/git", "#!/bin/sh\nexec sleep 8\n").chmod(0o755)
    env = {"PATH": f"{home}/bin:{os.environ['PATH']}", "GIT_GUARD_BRIDGE_SECONDS": "2"}
    done = project.hook(project.payload(SAVE), env=env)
    assert done.returncode == 2 and "no answer within 2 seconds" in done.stderr


WITHOUT_PROC = """
mount -t tmpfs none /proc
trap 'git-guard server stop >/dev/null' EXIT
"$@" <"$TMPDIR/first" >/dev/null
until git-guard server status | grep -q running; do sleep 0.1; done
PATH=$HOME/bin:$PATH XDG_STATE_HOME=$HOME/.local/state HOME=$ODD_HOME "$@" <"$TMPDIR/save"
git-guard server status --json | tr -d '\n'
"""


@pytest.mark.parametrize(("shell", "failing"), [("sh", ["env"]), ("bash", ["env"]), ("sh", ["env", "awk"])])
def test_without_proc_and_with_an_env_that_has_no_nul_option(project, home, shell, failing):
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if run(*unshare, "true").returncode:
        pytest.skip("mount namespaces are not available")
    for name in failing:
        Project(home).write(f"bin/{name}", "#!/bin/sh\necho 'illegal option' >&2; exit 1\n").chmod(0o755)
    project.git("config", "guard.server", "true")
    mine = project.write('it\'s "a" $(folder) é/mine')
    for name, command in (("first", "make"), ("save", "rm ~/mine")):
        Project(os.environ["TMPDIR"]).write(name, project.payload(command))
    env = {"ODD_HOME": str(mine.parent), "NOISE": "a\nAGENT_GUARD_DIALECT=none\n\udcff"}
    argv = ("sh", "-ec", WITHOUT_PROC, "sh", shell, BRIDGE, "claude", sys.executable)
    saved, status = map(json.loads, run(*unshare, *argv, cwd=project.path, env=env, check=True).stdout.splitlines())
    assert "(folder) é/mine" in saved["systemMessage"]
    assert status["servers"][0]["calls"] == ("awk" not in failing)
