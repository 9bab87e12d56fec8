"""What `status` and `doctor` say when a host has the hook, and does not run it."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import switches

from git_guard._hosts import claude, codex, copilot, gemini
from git_guard._setup import installer
from git_guard._setup.doctor import checks, standing

from stand_ins import HOSTS
from support import CHECKOUT

pytestmark = pytest.mark.usefixtures("stand_in")
GREEN = "\x1b[32m"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Where the administrator's `/etc` is."""
    monkeypatch.setattr(claude, "_MANAGED", [f"{tmp_path}/etc/claude-code"])
    monkeypatch.setattr(copilot, "_MANAGED", [f"{tmp_path}/etc/github-copilot"])
    monkeypatch.setattr(gemini, "_SYSTEM", [f"{tmp_path}/etc/gemini-cli"])
    monkeypatch.setattr(codex, "_SYSTEM", f"{tmp_path}/etc/codex")
    return tmp_path


def install(name, workspace=None):
    return Path(installer.install(HOSTS[name], workspace)[0].path)


def review(path, more=""):
    record = f'[hooks.state."{path}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:0"\n{more}'
    path.with_name("config.toml").write_text(record)


def status(repo, **options):
    return json.loads(repo.guard("status", "--json", check=True, **options).stdout)


@pytest.mark.parametrize("case", switches.CASES)
def test_the_hosts_own_precedence_decides(repo, home, root, monkeypatch, case):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    path = install(case.host)
    if case.host == "codex":
        review(path)
    switches.write(case, home, repo.path, root)

    [hook] = standing.of_hooks(str(repo.path))
    assert hook.state == case.state
    findings = checks.examine(HOSTS[case.host], str(repo.path))
    assert any(finding.state == "problem" for finding in findings) == (case.state == "off")
    if case.setting:
        [(detail, _)] = hook.reasons
        assert case.setting in detail and next(iter(case.files)) in detail
        assert detail in [finding.detail for finding in findings]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("claude", "{", '\ufeff{"disableAllHooks": true,\r\n', "disableAllHooks is true in ~/.claude/settings.json"),
        ("claude", "{", '{ // mine\n"disableAllHooks": true,', "disableAllHooks is true in ~/.claude/settings.json"),
        ("claude", "{", "{ // mine", "cannot read ~/.claude/settings.json, which has comments"),
        ("claude", "{", "{{", "cannot read ~/.claude/settings.json"),
        ("claude", "_launch.py", "_gone.py", "_gone.py is missing"),
        ("codex", "{", "{", "unreviewed"),
        ("kimi", "timeout = 90", "enabled = false", "unknown key: enabled"),
        ("opencode", "export const", "export konst", "skips a damaged plugin"),
        ("dsh", "# git-guard", "- id: git-guard\n  disabled: true\n# git-guard", "cordis.patch.yml disables"),
        ("zcode", '"enabled": true', '"enabled": false', "hooks.enabled is not true in ~/.zcode/cli/config.json"),
        ("cursor", '"failClosed"', '"enabled": false, "failClosed"', "background, in ~/.cursor/hooks.json"),
    ],
)
def test_status_claims_nothing_when_no_hook_runs(repo, name, old, new, expected):
    path = install(name)
    path.write_bytes(path.read_text().replace(old, new, 1).encode())
    printed = repo.guard("status", "--color=always", check=True).stdout
    assert expected in printed and "nothing is guarded" in printed
    assert GREEN not in printed and "Covered:" not in printed
    facts = status(repo)
    assert (facts["hosts"], facts["guarded"], facts["covered"]) == ([name], False, [])
    assert name in facts["not_covered"][0]
    assert any(expected in reason["detail"] for reason in facts["hooks"][0]["reasons"])


def test_another_host_still_guards(repo):
    install("claude")
    install("kimi")
    assert f"{GREEN}claude, kimi\x1b" in repo.guard("status", "--color=always").stdout
    repo.write(".claude/settings.local.json", switches.OFF)
    printed = repo.guard("status", "--color=always").stdout
    assert f"{GREEN}kimi\x1b" in printed and "\nCovered:" in printed and "anything that claude does" in printed
    assert [(hook["host"], hook["state"]) for hook in status(repo)["hooks"]] == [("claude", "off"), ("kimi", "on")]


def test_one_working_file_is_enough(repo):
    install("zcode", str(repo.path))
    path = install("zcode")
    path.write_text(path.read_text().replace('"enabled": true', '"enabled": false'))
    assert status(repo)["hooks"] == [{"host": "zcode", "state": "on", "reasons": []}]


def test_with_no_hook_or_an_unsure_one_coverage_is_not_promised(repo):
    assert "Covered:" not in repo.guard("status").stdout and not status(repo)["guarded"]
    install("gemini")
    printed = repo.guard("status", "--color=always").stdout
    assert "not trusted yet" in printed and "If a hook runs" in printed and GREEN not in printed


@pytest.mark.parametrize(
    ("name", "variable"),
    [("claude", "CLAUDE_CODE_SIMPLE"), ("opencode", "OPENCODE_PURE"), ("opencode", "OPENCODE_DISABLE_PROJECT_CONFIG")],
)
def test_a_variable_is_named(repo, name, variable):
    install(name, str(repo.path))
    assert status(repo)["guarded"]
    assert variable in status(repo, env={variable: "1"})["hooks"][0]["reasons"][0]["detail"]


def test_codex_is_not_started_and_its_disabled_hook_is_named(repo, home, stand_in):
    stand_in("codex", f'touch "{home}/started"')
    review(install("codex"), "enabled = false\n")
    assert "enabled = false in ~/.codex/config.toml" in repo.guard("status").stdout
    assert not (home / "started").exists()


def test_an_administrator_may_allow_the_plugin(repo, home, root):
    listing = {"plugins": {"git-guard@team": [{"installPath": str(CHECKOUT)}]}}
    enabled = {"enabledPlugins": {"git-guard@team": True}}

    def state_with(managed):
        files = {
            "~/.claude/plugins/installed_plugins.json": json.dumps(listing),
            switches.USER: json.dumps(enabled),
            switches.MANAGED: managed,
        }
        switches.write(switches.Case("claude", files, ""), home, repo.path, root)
        return standing.of_hooks(str(repo.path))[0].state

    assert state_with(switches.PLUGINS_ONLY) == "on"
    assert state_with(switches.MANAGED_ONLY) == "off"
    assert state_with(json.dumps(enabled)) == "on"


@pytest.mark.parametrize(
    ("setting", "variable", "platform", "state"),
    [
        (True, "", "linux", "off"),
        ({"enabled": True, "command": "podman"}, "", "darwin", "off"),
        (False, "docker", "linux", "off"),
        (True, "", "darwin", "doubtful"),
        ("docker", "false", "linux", "on"),
        ({"enabled": False}, "", "linux", "on"),
    ],
)
def test_geminis_sandbox(repo, monkeypatch, setting, variable, platform, state):
    path = install("gemini")
    path.write_text(json.dumps({**json.loads(path.read_text()), "tools": {"sandbox": setting}}))
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    monkeypatch.setenv("GEMINI_SANDBOX", variable)
    monkeypatch.setattr(gemini, "sys", SimpleNamespace(platform=platform))
    [hook] = standing.of_hooks(str(repo.path))
    assert hook.state == state and all("sandbox" in reason.detail for reason in hook.reasons)


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("grok", ".grok/disabled-hooks", "global/git-guard:pre_tool_use[0].hooks[0]\n"),
        ("droid", ".factory/hooks.json", '{"hooksDisabled": true}'),
        ("droid", ".factory/hooks.json", '{"PreToolUse": []}'),
    ],
)
def test_a_file_beside_the_hook_switches_it_off(repo, home, name, file, text):
    install(name)
    (home / file).write_text(text)
    [hook] = standing.of_hooks(str(repo.path))
    assert hook.state == "off" and file in hook.reasons[0].detail
