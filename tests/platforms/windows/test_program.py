"""git-guard.exe as git starts it, with no option for Python."""

import json
import os
import subprocess
import time

import pytest

from git_guard import _workspace
from git_guard._base import environment
from git_guard._base.version import __version__
from git_guard._timeline.statindex import Search
from git_guard._timeline.timeline import locate


@pytest.mark.parametrize("command", [["status"], ["timeline"], ["timeline", "--json"], ["undo", "no-such-ステップ"]])
def test_piped_output_is_utf_8(project, command):
    project.event("UserPromptSubmit", prompt="ステップ")
    project.edit("ステップ.md", "new")
    done = subprocess.run(["git", "guard", *command], cwd=project.path, capture_output=True)
    text = (done.stdout + done.stderr).decode("utf-8")
    if "--json" in command:
        text = json.loads(text)[0]["prompt"]
    assert ("projéct" if command == ["status"] else "ステップ") in text


def test_the_hook_is_installed_and_removed(project, home, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + r";C:\python\Library\usr\bin")  # where sh is
    assert __version__ in project.guard("--version", check=True).stdout
    project.guard("install", "claude", check=True)
    (group,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    assert "bridge.sh" in group["hooks"][0]["command"] and "python.exe" in group["hooks"][0]["command"]
    assert b"\r" not in (home / ".local/share/git-guard/bridge.sh").read_bytes()
    assert "claude" in project.guard("status", check=True).stdout

    project.guard("uninstall", "claude", check=True)
    assert not [file for file in home.glob(".claude/settings.json") if "bridge.sh" in file.read_text()]


@pytest.mark.parametrize("command", [["server", "status"], ["schedule", "stop"]])
def test_what_windows_does_without_is_no_crash(project, command):
    done = project.guard(*command)
    assert done.stdout or done.stderr


def test_a_program_is_run(project):
    project.write("NOTES.md")
    before = project.files()
    assert "Removing NOTES.md" in project.guard("run", "--", "git", "clean", "-f", check=True).stdout
    project.guard("undo", check=True)
    assert project.files() == before


def test_in_a_large_project_git_names_only_the_file_that_has_changed(project):
    """From 400 files on, git checks them against an index that the guard writes."""
    for number in range(420):
        project.write(f"many/f{number}")
    time.sleep(3)  # only files that have settled are left to git
    for _ in range(3):
        project.guard("save", check=True)
    project.write("many/f1", "changed")

    with environment.of(os.environ):
        workspace, chain = locate(_workspace.find(str(project.path)))
        assert Search(chain.store, workspace.root).suspects() == ["many/f1"]

    before = project.files()
    os.replace(project.write("swap", (project / "many/f2").read_bytes().upper()), project / "many/f2")
    os.utime(project / "many/f2", ns=(0, (project / "many/f3").stat().st_mtime_ns + 1000))
    project.guard("rewind", "save-3", check=True)
    assert project.files()[r"many\f2"] == before[r"many\f2"]
