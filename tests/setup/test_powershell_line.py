"""The line for hosts that run hooks through PowerShell, under a real one, with no `sh` on PATH."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from git_guard._base import fspaths
from git_guard._base.errors import GuardError
from git_guard._setup import installed, installer, lines
from git_guard._setup.doctor import probe, standing

from stand_ins import HOSTS
from support import guard, run

PWSH = shutil.which("pwsh")
pytestmark = pytest.mark.skipif(not PWSH, reason="pwsh is not installed")

AWKWARD = "it's \u2019 $HOME `n [a]; é 日本 #1 & (x)"
# Each is a Python that fails, as the text of the file that it is started with.
FAULTS = {
    "missing": None,
    "crash": "import os; os.abort()",
    "error": "raise SystemExit(1)",
}


@pytest.fixture(autouse=True)
def windows(home, tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    # `dirname` is for the script that starts pwsh.
    for program in (PWSH, *map(shutil.which, ("git", "dirname")), Path(sys.executable).with_name("git-guard")):
        (folder / Path(program).name).write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
        (folder / Path(program).name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("OS", "Windows_NT")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / AWKWARD))
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    monkeypatch.setattr(installer, "SH", "sh")
    monkeypatch.setattr(lines, "SH", "sh")


def line_of(name, kind="before", **parts):
    return lines.write(HOSTS[name], lines.current(name)._replace(**parts), kind)


def call(name, line, project, command="make", **options):
    """Run the line as this host does."""
    payload = json.dumps({**HOSTS[name].sample({"command": command}), "cwd": str(project.path)}, ensure_ascii=False)
    if name == "gemini":
        line += "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"
    if name == "cursor":
        file = project.path.with_name("payload.json")
        file.write_text(payload)
        line = f"$OutputEncoding = [Text.Encoding]::UTF8; Get-Content '{file}' -Raw | & {{ $input | {line} }}"
        payload = ""
    return run(*lines.shell(HOSTS[name]), line, stdin=payload, **options)


def failing(home, fault):
    if FAULTS[fault] is None:
        return {"python": str(home / "gone/python.exe")}
    (home / "launcher.py").write_text(FAULTS[fault])
    return {"launcher": str(home / "launcher.py")}


def is_refused(name, done):
    if name == "codex":
        return done.returncode == 0 and json.loads(done.stdout)["hookSpecificOutput"]["permissionDecision"] == "deny"
    return done.returncode == 2 and "deny" in json.loads(done.stdout).values() and f"install {name}" in done.stderr


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("name", ["codex", "gemini", "copilot", "cursor"])
def test_it_saves_from_a_folder_with_an_awkward_name(repo, home, name):
    (home / AWKWARD).mkdir()
    (home / AWKWARD / "env").symlink_to(sys.prefix)
    (home / AWKWARD / "package").symlink_to(Path(fspaths.launcher()).parents[1])
    parts = {"python": f"{home}/{AWKWARD}/env/bin/python", "launcher": f"{home}/{AWKWARD}/package/git_guard/_launch.py"}
    line = line_of(name, **parts)
    assert lines.read(line) == lines.current(name)._replace(**parts)
    assert not re.search(r"\$[\w{]", line)

    notes = repo.write("né 日本.md", "the only copy\n")
    done = call(name, line, repo, "rm 'né 日本.md'", check=True)
    assert "deny" not in done.stdout and not done.stderr
    notes.unlink()
    repo.guard("restore", check=True)
    assert notes.read_text() == "the only copy\n"


def test_the_guards_refusal_is_the_only_reply(repo):
    done = call("codex", line_of("codex"), repo, "git push --force")
    assert is_refused("codex", done) and "BLOCK_FORCE_PUSH" in done.stdout


@pytest.mark.sweep(every=5)
@pytest.mark.parametrize("name", ["codex", "gemini", "copilot", "cursor"])
@pytest.mark.parametrize("fault", FAULTS)
def test_it_refuses_if_python_fails(repo, home, name, fault):
    assert is_refused(name, call(name, line_of(name, **failing(home, fault)), repo))


def test_it_refuses_under_a_profile_that_stops_at_errors(repo, home):
    line = "Set-StrictMode -Version 3; $ErrorActionPreference = 'Stop'; " + line_of("codex", **failing(home, "missing"))
    assert is_refused("codex", call("codex", line, repo))


def test_it_refuses_where_a_policy_constrains_the_language(repo, home):
    policy = "$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'; "
    done = call("gemini", policy + line_of("gemini", **failing(home, "missing")), repo)
    assert done.returncode == 2 and json.loads(done.stdout)["decision"] == "deny"


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_a_missing_launcher_is_refused_with_the_way_out(repo, home, name):
    done = call(name, line_of(name, launcher=str(home / "gone.py")), repo)
    assert is_refused(name, done) and "delete the entries" in done.stdout


def test_a_status_of_2_is_passed_on_with_no_second_reply(repo, home):
    (home / "launcher.py").write_text("print('{}'); raise SystemExit(2)")
    done = call("codex", line_of("codex", launcher=str(home / "launcher.py")), repo)
    assert (done.returncode, done.stdout) == (2, "{}\n")


def test_it_refuses_if_python_hangs_with_its_lock_held(repo, home):
    package = home / "site/git_guard"
    package.mkdir(parents=True)
    (home / "site/tree_sitter").mkdir()
    (package / "__init__.py").write_text("import ctypes; ctypes.PyDLL(None).sleep(600)")
    line = line_of("codex", launcher=str(shutil.copy(fspaths.launcher(), package)))
    assert is_refused("codex", call("codex", line, repo, env={"GIT_GUARD_BRIDGE_SECONDS": "0.5"}))


def test_a_missing_python_leaves_no_payload_unread(repo, home):
    """Codex lets the call run if it meets a broken pipe."""
    argv = [*lines.shell(HOSTS["codex"]), line_of("codex", **failing(home, "missing"))]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as hook:
        hook.stdin.write(repo.payload("make " + "x" * 1_000_000).encode())
        hook.stdin.close()
        assert b'"deny"' in hook.stdout.read()


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("kind", ["after", "prompt", "stop"])
def test_nothing_else_is_ever_refused(repo, home, kind):
    done = call("gemini", line_of("gemini", kind, **failing(home, "missing")), repo, check=True)
    assert done.stdout == ""
    if kind == "after":
        assert "not checked for lost work" in done.stderr
    else:
        assert done.stderr == ""


def test_a_hook_that_uninstalling_missed_lets_calls_run(repo, home):
    line = line_of("cursor", **failing(home, "missing"))
    installer.install(HOSTS["cursor"], str(repo.path))
    assert is_refused("cursor", call("cursor", line, repo))
    guard("uninstall", "--all", check=True)
    assert not (repo / ".cursor/hooks.json").exists()
    assert json.loads(call("cursor", line, repo, check=True).stdout) == {}


def test_installing_needs_no_sh_and_replaces_an_older_line(repo, home):
    settings = home / ".gemini/settings.json"
    settings.parent.mkdir()
    older = 'sh "C:/Users/A B/.local/share/git-guard/bridge.sh" gemini C:/env/python.exe C:/env/_launch.py'
    assert lines.read(older).python == "C:/env/python.exe"
    settings.write_text(json.dumps({"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": older}]}]}}))

    host = HOSTS["gemini"]
    assert installer.install(host)[0].updated and not installer.install(host)[0].changed
    assert installed.configs(host, str(repo.path))[0].entries == installed.wanted(host)
    (hook,) = standing.of_hooks(str(repo.path))
    assert [reason.detail for reason in hook.reasons] == [
        "this folder is not trusted yet, and no hook runs until it is"
    ]
    installer.uninstall(host)
    assert json.loads(settings.read_text()) == {}


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("name", ["codex", "gemini", "copilot", "vscode", "grok"])
def test_doctor_probes_it(name):
    findings = list(probe.run(HOSTS[name], line_of(name)))
    assert [finding.state for finding in findings] == ["ok"] * 3, findings


def test_the_line_for_cmd_quotes_what_cmd_would_run():
    parts = lines.Parts("C:/Users/O'Hara/git-guard/bridge.sh", "kimi", "C:/R&D/python.exe", "C:/env/_launch.py")
    line = lines.write(HOSTS["kimi"], parts)
    assert line == f'sh "{parts.bridge}" kimi "C:/R&D/python.exe" C:/env/_launch.py' and lines.read(line) == parts


@pytest.mark.parametrize(("name", "shared"), [("kimi", False), ("codex", True)])
def test_other_lines_still_need_sh(repo, name, shared):
    with pytest.raises(GuardError, match="needs sh"):
        installer.install(HOSTS[name], str(repo.path) if shared else None, shared=shared)
