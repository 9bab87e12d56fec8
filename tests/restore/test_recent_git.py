"""What git has had since 2.54. CI runs these on a recent one."""

import pytest

from support import git_version, without_times

pytestmark = pytest.mark.skipif(git_version() < (2, 54), reason="needs git 2.54")
needs_2_56 = pytest.mark.skipif(git_version() < (2, 56), reason="needs git 2.56")


@needs_2_56
@pytest.mark.parametrize(
    "command",
    [
        "git refs delete refs/heads/feature",
        "git refs update refs/heads/feature main",
        "git refs update refs/heads/feature 0000000000000000000000000000000000000000",
        "git stash export --to-ref refs/heads/feature",
        "git history drop HEAD",
        "git replay --onto main~1 --ref refs/heads/feature main~1..main",
    ],
)
def test_it_is_saved_and_undone(project, command):
    before = project.state()
    assert project.agent(command).txid
    assert project.state() != before
    project.guard("undo", check=True)
    after = project.state()
    assert {name: found[:3] for name, found in after.pop("files").items()} == {
        name: found[:3] for name, found in before.pop("files").items()
    }
    assert after == before


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_hooks_in_config_neither_run_nor_stop_a_save(project, home, scope):
    project.git("config", scope, "hook.no=way.command", "echo ran >>$HOME/ran; false")
    for event in ("reference-transaction", "post-index-change"):
        project.git("config", scope, "--add", "hook.no=way.event", event)
    before = project.state()
    for command in ("rm .env NOTES.md", "rm -r drafts"):
        assert project.agent(command).txid
        project.guard("undo", check=True)
    assert project.guard("check", "--enforce", "git reset --hard HEAD~1", check=True)
    project.write("src/app.py", "reset")
    project.guard("undo", "--force", check=True)
    project.guard("gc", check=True)
    project.guard("export", "--private", home / "all.bundle", check=True)
    assert without_times(project.state()) == without_times(before)
    assert not (home / "ran").exists()
