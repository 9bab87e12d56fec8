"""The fault table: failing closed, without locking the shell."""

import json
import os
import random
import shutil
import sys

import pytest

from git_guard._base.request import FileWrite
from git_guard._operations import guarding

from support import BRIDGE, run

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing a file's owner needs root")


@pytest.fixture
def mounted(project):
    """Run the hook in a mount namespace of its own, after some set-up commands."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or run(*unshare, "mount", "-t", "tmpfs", "none", project / "docs").returncode:
        pytest.skip("mount namespaces are not available")

    def inside(setup, *argv, stdin=""):
        return run(*unshare, "sh", "-ec", f'{setup}\nexec "$@"', "sh", *argv, cwd=project.path, stdin=stdin)

    inside.hook = lambda setup, command: inside(
        setup, "sh", BRIDGE, "claude", sys.executable, stdin=project.payload(command)
    )
    return inside


def read_only(path):
    return f"mount --bind {path} {path}; mount -o remount,bind,ro {path}"


def decision(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("permissionDecision")


FULL_DISK = """
cp -a .. ../../copy; mount -t tmpfs -o size=2m none ..; cp -a ../../copy/. "$HOME"; cd "$HOME/project"
rm -r ../../copy; cat /dev/zero > ../filler 2>/dev/null || true
""".replace("../../copy", '"$TMPDIR/copy"')


@pytest.mark.parametrize("used_before", [False, True])
def test_a_full_disk(project, mounted, used_before):
    if used_before:
        project.agent("rm run.sh")
    refused = mounted.hook(FULL_DISK, "rm NOTES.md")
    assert decision(refused) == "deny" and "COMPENSATION_FAILED" in refused.stdout and "No space" in refused.stdout
    assert decision(mounted.hook(FULL_DISK, "rm -rf node_modules")) is None
    warned = mounted.hook(FULL_DISK, "make")
    assert decision(warned) is None and "no snapshot" in warned.stdout


def test_a_read_only_git_directory(mounted):
    refused = mounted.hook(read_only(".git"), "rm NOTES.md")
    assert decision(refused) == "deny" and "Read-only file system" in refused.stdout
    for command in ("rm -rf node_modules", "make"):
        assert mounted.hook(read_only(".git"), command).stdout == ""


def test_a_read_only_home_keeps_the_private_store_in_the_git_directory(project, mounted):
    setup = f'{read_only("..")}; mount --bind "$PWD" "$PWD"; mount -o remount,bind,rw "$PWD"; cd "$PWD"'
    assert "saved .env" in mounted.hook(setup, "rm .env").stdout
    assert (project / ".git/agent-guard/private.git/audit.jsonl").exists()
    (project / ".env").unlink()
    project.guard("undo", check=True)
    assert (project / ".env").exists()


def test_in_a_sandbox_rm_relies_on_the_hook_and_undo_says_what_to_run(project, mounted, home):
    project.agent("git reset --hard")
    sandbox = f"{read_only('.git')}; {read_only('../.local')}"
    assert "outside it" in mounted(sandbox, "git", "guard", "undo").stderr
    refused = mounted(sandbox, "git", "guard", "rm", "drafts")
    assert refused.returncode == 2 and (project / "drafts").exists()

    project.hook(project.payload("git guard rm drafts"), check=True)
    assert mounted(sandbox, "git", "guard", "rm", "drafts").returncode == 0
    assert not (project / "drafts").exists() and len(project.log()) == 2


@needs_root
def test_a_repository_owned_by_another_user(project):
    run("chown", "-R", "12345", project.path, check=True)
    refused = project.agent("rm NOTES.md")
    assert refused.code == "COMPENSATION_FAILED" and "safe.directory" in refused.explanation
    assert project.check("git reset --hard").code == "COMPENSATION_FAILED"
    assert project.check("rm -rf node_modules").code == "ALLOW_REGENERABLE"
    assert "dubious ownership" in project.agent("touch new").notes[0]
    assert project.guard("log").stderr.startswith("error: ")


@pytest.mark.parametrize("name", [".git/config", "../.gitconfig"])
def test_a_config_that_git_cannot_parse_stops_only_what_destroys_work(project, home, name):
    project.write("tidy.sh", "rm NOTES.md\n")
    sound = (project / name).read_text()
    (project / name).write_text(sound + "[core\n")

    def decided(command=None, *writes):
        return guarding.before(project.request(command, writes=writes))

    repair = FileWrite(str(project / name), "", "[core\n")
    for verdict in (decided("npm test"), decided("touch new"), decided(None, repair)):
        assert verdict.decision == "ALLOW" and "bad config line" in verdict.notes[0]
    for command in ("rm NOTES.md", "sh tidy.sh", "git reset --hard", "git guard undo", f"rm {name} NOTES.md"):
        assert decided(command).code == "COMPENSATION_FAILED", command
    assert decided(None, FileWrite(str(project / "NOTES.md"), "other")).code == "COMPENSATION_FAILED"
    assert decided(None, repair._replace(text="[guard]\ncheckpoint = false\n")).code == "BLOCK_GUARD_TAMPER"

    for verdict in (decided(f"sed -i '$d' {name}"), decided(None, FileWrite(str(project / name), sound))):
        copy = home / verdict.notes[1].partition("copied to ~/")[2]
        assert verdict.decision == "ALLOW" and copy.read_text() == sound + "[core\n"
        assert copy.stat().st_mode & 0o777 == 0o600


@needs_root
def test_an_unreadable_file(project):
    os.chown(project / "drafts/plan.md", 12345, 12345)
    (project / "drafts/plan.md").chmod(0o600)
    powerless = ("setpriv", "--bounding-set=-dac_override,-dac_read_search")
    done = run(*powerless, "git", "guard", "check", "--enforce", "rm -r drafts", cwd=project.path)
    assert done.returncode == 2 and "drafts/plan.md: Permission denied" in done.stdout
    assert project.log() == []


def test_too_large_asks_and_labels_what_it_saved_as_partial(project):
    project.git("config", "guard.maxSize", "10k")
    project.write("drafts/big", bytes(20_000))
    verdict = project.agent("rm -r drafts")
    assert verdict[:2] == ("ASK", "TOO_LARGE") and "guard.maxSize" in verdict.explanation
    assert project.log()[0]["partial"] and project.log()[0]["files"] == 2
    assert project.check("rm -r drafts").code == "TOO_LARGE"
    assert project.guard("rm", "drafts").returncode == 3 and (project / "drafts/big").exists()


def test_a_full_store_lets_no_unsaved_delete_through(project):
    project.git("config", "guard.maxStore", "150k")
    for name in "ab":
        project.write(name, random.Random(name).randbytes(100_000))
    assert project.agent("rm a").decision == "RELOCATE"
    verdict = project.agent("rm b")
    assert verdict.code == "TOO_LARGE" and "guard.maxStore" in verdict.explanation and (project / "b").exists()


@pytest.mark.thorough
@pytest.mark.parametrize("stalled", ["cat-file", pytest.param("update-ref", marks=pytest.mark.thorough)])
def test_a_stalled_git_is_answered_within_the_guards_own_deadline(project, home, stalled):
    project.git("config", "guard.timeout", "1")
    slow = f'#!/bin/sh\ncase "$*" in *{stalled}*) exec sleep 20;; esac\nexec {shutil.which("git")} "$@"\n'
    project.write("../bin/git", slow).chmod(0o755)
    done = project.hook(project.payload("git reset --hard"), env={"PATH": f"{home}/bin:{os.environ['PATH']}"})
    assert decision(done) == "ask" and "TOO_LARGE" in done.stdout


def test_a_save_that_cannot_be_audited_is_refused(project, home):
    project.agent("rm run.sh")
    (audit,) = home.glob(".local/state/git-guard/stores/*/audit.jsonl")
    audit.unlink()
    audit.mkdir()
    assert project.agent("rm NOTES.md").code == "COMPENSATION_FAILED"
    allowed = project.agent("rm -rf node_modules")
    assert allowed.decision == "ALLOW" and "audit log" in allowed.notes[0]


@pytest.mark.parametrize("key", ["profile", "maxSize", "timeout", "checkpoint", "retention", "maxStore"])
def test_a_bad_setting_is_named(project, key):
    project.git("config", f"guard.{key}", "lots")
    refused = project.agent("rm NOTES.md")
    assert refused.decision == "BLOCK" and f"guard.{key}" in refused.explanation
    assert project.agent("ls | wc -l").decision == "ALLOW"
    done = project.guard("status")
    assert done.returncode == 1 and done.stderr.startswith(f"error: bad value 'lots' for guard.{key}")


def test_the_timeline_is_read_where_it_cannot_be_written(project, home, mounted):
    project.agent("echo more >> README.md")
    project.write("newer")
    state = read_only(home / ".local/state")
    listed, patch, undo = (
        mounted(state, "git", "guard", *words) for words in (["timeline"], ["diff", "--last"], ["undo", "--last"])
    )
    assert "echo more" in listed.stdout and "may be missing" in listed.stderr and "+more" in patch.stdout
    assert undo.returncode == 1 and "sandbox" in undo.stderr and "more" in (project / "README.md").read_text()
