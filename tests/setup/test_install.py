"""`git guard install` and `uninstall`, and the line that they leave for the host to run."""

import json
import os
import pty
import shutil
import stat
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from git_guard._setup import installer, lines
from git_guard._setup.doctor import standing
from git_guard._setup.installed import wanted

from stand_ins import HOSTS
from support import CHECKOUT, guard, run, tree

pytestmark = pytest.mark.usefixtures("stand_in")

USER_FILES = {
    "claude": ".claude/settings.json",
    "kimi": ".kimi-code/config.toml",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/plugins/git-guard.js",
    "dsh": ".dsh/cordis.patch.yml",
    "zcode": ".zcode/cli/config.json",
    "cursor": ".cursor/hooks.json",
    "copilot": ".copilot/hooks/git-guard.json",
}


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude/settings.json"


def hosts_with_hook(workspace):
    return [hook.host for hook in standing.of_hooks(workspace)]


def first_line(settings):
    return json.loads(settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]


def test_every_host_is_installed_twice_and_uninstalled(home):
    first = guard("install", *HOSTS, "--skill", check=True)
    assert first.stderr == ""
    assert "Next: restart Gemini CLI" in first.stdout and "restart Claude Code" not in first.stdout
    assert "run /hooks" in first.stdout
    assert hosts_with_hook(str(home)) == list(HOSTS)
    written = {path: (home / path).stat().st_mtime_ns for path in USER_FILES.values()}
    assert all("git-guard" in (home / path).read_text() for path in written)
    assert len(list(home.rglob("skills/git-guard/SKILL.md"))) == len(HOSTS)

    assert guard("install", *HOSTS, check=True).stdout.count("is already in") == len(HOSTS)
    assert written == {path: (home / path).stat().st_mtime_ns for path in written}

    guard("uninstall", *HOSTS, check=True)
    assert not [path for path in written if (home / path).exists()]
    assert not list(home.rglob("skills"))
    assert guard("uninstall", *HOSTS, check=True).stdout.count("no hook in") == len(HOSTS)


def test_uninstalling_removes_only_the_folders_that_installing_made(home):
    (home / ".qwen").mkdir()
    for verb in (["install", "--skill"], ["uninstall"]):
        guard(*verb, *HOSTS, check=True)
    assert [name for name, host in HOSTS.items() if Path(host.home()).exists()] == ["qwen"]


def test_a_skill_that_two_hosts_read_goes_with_the_last(repo):
    repo.guard("install", "codex", "vscode", "--project", "--skill", check=True)
    repo.guard("uninstall", "vscode", "--project", check=True)
    assert (repo / ".agents/skills/git-guard/SKILL.md").exists()
    repo.guard("uninstall", "codex", "--project", check=True)
    assert not (repo / ".agents").exists()


def test_another_name_for_the_same_interpreter_changes_nothing(settings):
    for name in ("python", "python3"):
        done = run(Path(sys.executable).with_name(name), "-m", "git_guard", "install", "claude", check=True)
    assert "is already in" in done.stdout


def test_project_scope_is_the_top_of_the_worktree(project, home):
    names = [name for name, host in HOSTS.items() if host.project_files]
    before = tree(project.path)
    done = guard("install", *names, "--project", "--skill", cwd=project / "src", check=True)
    assert ".claude/settings.local.json names paths on this machine" in done.stderr
    assert hosts_with_hook(str(project.path)) == names
    assert hosts_with_hook(str(home)) == []
    assert "uninstall claude --project" in project.guard("uninstall", "claude").stderr
    project.guard("uninstall", *names, "--project", check=True)
    assert tree(project.path) == before


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["kimi", "--project"], "Kimi Code has no project settings"),
        (["claude", "clod"], "unknown host 'clod'"),
        (["pre-push"], "not in a git repository"),
        ([], "found no coding agent"),
    ],
)
def test_a_mistaken_install_changes_nothing(home, arguments, reason):
    before = tree(home)
    done = guard("install", *arguments)
    assert done.returncode == 1
    assert reason in done.stderr
    assert tree(home) == before


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(("data", "reason"), [(b'{\n"a" 1}', "line 2"), ("{}".encode("utf-16"), "UTF-16")])
def test_a_file_that_cannot_be_parsed_is_left_alone(settings, command, data, reason):
    settings.write_bytes(data)
    done = guard(command, "claude", "gemini")
    assert done.returncode == 1
    assert "error: cannot edit ~/.claude/settings.json" in done.stderr
    assert reason in done.stderr
    assert settings.read_bytes() == data
    assert "Gemini CLI" in done.stdout


def test_a_special_or_read_only_file_is_left_alone(settings):
    os.mkfifo(settings)
    assert "not a regular file" in guard("install", "claude").stderr
    settings.unlink()
    settings.write_text("{}")
    settings.chmod(0o444)
    assert "is read-only" in guard("install", "claude").stderr
    assert settings.read_text() == "{}"


def test_a_symlink_and_its_targets_mode_are_kept(settings, home):
    target = home / "dotfiles.json"
    target.write_text("{}\n")
    target.chmod(0o664)
    settings.symlink_to("../dotfiles.json")
    guard("install", "claude", check=True)
    assert "bridge.sh" in target.read_text()
    guard("uninstall", "claude", check=True)
    assert settings.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("{}\n", 0o664)


@pytest.mark.parametrize("text", ["", " \n", "\ufeff", '{"hooks": null}'])
def test_a_file_with_nothing_in_it(settings, text):
    settings.write_text(text)
    guard("install", "claude", check=True)
    assert len(json.loads(settings.read_bytes())["hooks"]) == 7


def test_install_says_when_the_host_will_ignore_the_hook(settings):
    settings.write_text('{\n  // mine\n  "disableAllHooks": true\n}\n')
    done = guard("install", "claude", check=True)
    assert "Claude Code cannot read ~/.claude/settings.json, which has comments" in done.stderr
    assert "disableAllHooks is true" in done.stderr


def test_someone_elses_skill_is_neither_replaced_nor_removed(home):
    skill = home / ".claude/skills/git-guard/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("my own notes")
    assert guard("install", "claude", "--skill").returncode == 1
    guard("uninstall", "claude", check=True)
    assert skill.read_text() == "my own notes"


def test_a_hosts_own_variable_moves_its_settings(home):
    moved = {"CLAUDE_CONFIG_DIR": str(home / "a"), "GEMINI_CLI_HOME": str(home / "b"), "DSH_HOME": "~/c"}
    guard("install", "claude", "gemini", "dsh", env=moved, check=True)
    for path in ("a/settings.json", "b/.gemini/settings.json", "c/cordis.patch.yml"):
        assert "git-guard" in (home / path).read_text()


def test_with_no_host_those_found_are_offered(home, stand_in):
    (home / ".codex").mkdir()
    stand_in("kimi", "exit 0")
    listed = guard("install", check=True).stdout
    assert [name for name in HOSTS if f"git guard install {name}" in listed] == ["kimi", "codex"]
    assert hosts_with_hook(str(home)) == []

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n")
    subprocess.run(["git", "guard", "install"], stdin=terminal, stdout=terminal, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert hosts_with_hook(str(home)) == ["codex"]


def test_pre_push_is_a_hook_of_the_repository(repo):
    repo.guard("install", "pre-push", check=True)
    assert "git-guard" in (repo / ".git/hooks/pre-push").read_text()
    repo.guard("uninstall", "pre-push", check=True)
    assert not (repo / ".git/hooks/pre-push").exists()


# Claude Code's line is a group, which an old fish cannot read.
@pytest.mark.sweep(every=3)
@pytest.mark.parametrize(("name", "shell"), [*product(("codex", "claude"), ("sh", "bash", "zsh")), ("codex", "fish")])
def test_the_line_works_from_a_folder_with_an_awkward_name(project, home, monkeypatch, name, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / """it's "my" $HOME `touch x`; é #1"""))
    line = first_line(Path(installer.install(HOSTS[name])[0].path))
    assert line.startswith("{ ") == (name == "claude")
    assert lines.read(line) == lines.current(name)
    assert "$HOME" not in line, "Gemini CLI would expand it, quoted or not"
    done = run(shell, "-c", line, stdin=project.payload("rm NOTES.md"), check=True)
    assert project.log()[0]["txid"] in done.stdout
    assert not (home / "x").exists()


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("")])
def test_without_its_bridge_the_line_refuses_until_it_is_repaired(repo, settings, home, damage):
    installer.install(HOSTS["claude"])
    damage(home / ".local/share/git-guard/bridge.sh")
    done = run("sh", "-c", first_line(settings), stdin=repo.payload("make"))
    assert done.returncode == 2
    assert "git guard install claude" in done.stderr
    assert "installed the bridge" in guard("install", "claude").stdout
    run("sh", "-c", first_line(settings), stdin=repo.payload("make"), check=True)


@pytest.mark.parametrize("name", ["claude", "cursor"])
def test_the_payload_may_be_appended_as_a_here_document(repo, name):
    installer.install(HOSTS[name])
    line = wanted(HOSTS[name])[0].line
    for command, reply in (("ls", ""), ("git push --force", "BLOCK_FORCE_PUSH")):
        payload = repo.payload(command, "preToolUse", tool_name="Shell", cursor_version="2026.11.22")
        done = run("bash", "-c", f"{line} <<'END'\n{payload}\nEND", check=True)
        assert reply in done.stdout and ("deny" in done.stdout) == bool(reply)


@pytest.fixture
def only_py(home, stand_in):
    """The one Python is Windows' launcher, whose stand-in makes an environment that runs this checkout."""
    for name in ("python3", "python3.14", "python3.13", "python3.12", "python3.11", "python"):
        stand_in(name, "exit 1")
    stand_in("pip-that-works", "exit 0")
    stand_in("guard", f'[ "$1" = demo ] || exec "{sys.executable}" -m git_guard "$@"')
    copy = 'cp "$(command -v pip-that-works)" "$4/bin/python"; cp "$(command -v guard)" "$4/bin/git-guard"'
    stand_in("py", f'[ "$1" = -c ] || {{ mkdir -p "$4/bin"; {copy}; }}')


def test_install_sh_tries_py_and_takes_any_host_of_the_program(home, only_py):
    run(CHECKOUT / "install.sh", *HOSTS, "Claude-Code", check=True)
    assert hosts_with_hook(str(home)) == list(HOSTS)


def test_install_sh_sets_up_no_host_if_one_is_mistyped(home, only_py):
    done = run(CHECKOUT / "install.sh", "claude", "codx")
    assert done.returncode == 1 and "unknown host 'codx'" in done.stderr and ", ".join(HOSTS) in done.stderr
    assert not (home / ".claude").exists() and not (home / ".local").exists()


@pytest.mark.parametrize("word", ["uninstall", "purge", "help"])
def test_install_sh_installs_nothing_for_an_option_without_its_dashes(home, only_py, word):
    done = run(CHECKOUT / "install.sh", word)
    assert done.returncode == 1 and f"--{word}`?" in done.stderr and not (home / ".local").exists()


@pytest.mark.parametrize("argument", ["--mpc", "*", "claude codex", ""])
def test_install_sh_rejects_what_cannot_be_a_host(home, only_py, argument):
    done = run(CHECKOUT / "install.sh", argument)
    assert done.returncode == 129 and f"unknown argument '{argument}'" in done.stderr
    assert not (home / ".local").exists()


def test_install_sh_uses_the_scripts_folder_on_windows(home, stand_in):
    """Stand-ins play Git Bash's `uname`, and the uv that makes an environment as it would there."""
    scripts = home / ".local/share/git-guard/venv/Scripts"
    stand_in("uname", "echo MINGW64_NT-10.0")
    stand_in("guard", f'[ "$2" = -h ] && echo --purge || echo "$1" >>"{home}/called"')
    stand_in(
        "uv", f'[ "$1" = venv ] || {{ mkdir -p "{scripts}"; cp "$(command -v guard)" "${{6%/*}}/git-guard.exe"; }}'
    )
    run(CHECKOUT / "install.sh", "codex", check=True)
    assert (home / ".local/bin/git-guard.exe").resolve() == scripts / "git-guard.exe"
    run(CHECKOUT / "install.sh", "--uninstall", check=True)
    assert (home / "called").read_text().split() == ["completion", "demo", "install", "uninstall"]
    assert not list((home / ".local/bin").iterdir())
