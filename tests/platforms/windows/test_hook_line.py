"""The line for PowerShell, which wine cannot start. So Python is run with the words that the line gives it."""

import json
import os
import shutil
import subprocess

from git_guard._setup import lines

from support import run


def test_it_is_installed_with_no_sh_and_its_python_saves_or_gives_up(project, home):
    assert not shutil.which("sh")
    project.guard("install", "codex", check=True)
    (group,) = json.loads((home / ".codex/hooks.json").read_text())["hooks"]["PreToolUse"]
    line = group["hooks"][0]["command"]
    parts = lines.read(line)
    argv = [parts.python, "-I", "-S", "-X", "utf8", parts.launcher, "--within", "70", "hook", "codex"]
    assert line.replace("'", "").startswith(f"& {' '.join(argv)};")

    notes = project.write("ステップ.md", "the only copy")
    call = {"cwd": str(project.path), "hook_event_name": "PreToolUse", "tool_name": "Bash"}
    payload = json.dumps({**call, "tool_input": {"command": "Remove-Item ステップ.md"}}, ensure_ascii=False)
    assert "saved" in run(*argv, stdin=payload, check=True).stdout
    notes.unlink()
    project.guard("restore", check=True)
    assert notes.read_text() == "the only copy"

    with subprocess.Popen(argv, stdin=subprocess.PIPE, env=os.environ | {"GIT_GUARD_BRIDGE_SECONDS": "2"}) as stuck:
        assert stuck.wait(100) == 1

    project.guard("uninstall", "--all", check=True)
    assert not (home / ".codex/hooks.json").exists()
