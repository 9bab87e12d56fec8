"""The hook lines, bridge and plugins that an old release installed, in front of the new package."""

import json
import shutil

import pytest
from upgrade import agents, interface
from upgrade.agents import HOSTS

from support import guard
from warming import until


@pytest.fixture(params=HOSTS)
def host(request):
    if request.param in ("opencode", "dsh") and not shutil.which("node"):
        pytest.skip("node is not installed")
    return request.param


def test_a_harmless_call_passes(host, old):
    project = old.machine.project(f"harmless-{host}")
    for command in ("git status", "mkdir notes"):  # the bridge answers the first itself
        assert not agents.refusal(host, project, command)


def test_a_delete_is_saved(host, old):
    project = old.machine.project(f"delete-{host}")
    before = project.state()
    assert not agents.refusal(host, project, "rm NOTES.md")
    (project / "NOTES.md").unlink()
    project.guard("undo", check=True)
    assert project.state() == before


def test_a_force_push_is_refused(host, old):
    assert "BLOCK_FORCE_PUSH" in agents.refusal(host, old.machine.project(f"push-{host}"), "git push --force")


def test_doctor_finds_no_new_problem(old):
    problems = interface.problems()
    for host in HOSTS:
        assert problems[host] <= old.problems[host] <= {"trust"}, host  # nobody has reviewed Codex's hooks


def test_doctor_says_to_install_again_until_that_is_done(host, old):
    def due():
        [report] = json.loads(guard("doctor", host, "--json").stdout)
        return " ".join(each["detail"] for each in report["findings"] if f"git guard install {host}" in each["hint"])

    assert "bridge.sh is not this version's" in due()
    assert ("shows no prompts" in due()) == (not old.has_timeline)
    assert host != "opencode" or "git-guard.js is not this version's" in due()
    assert host != "dsh" or "forward.mjs is not this version's" in due()
    assert old.has_timeline or "updated the hook" in guard("install", host, check=True).stdout
    guard("install", host, check=True)
    assert due() == ""


def test_the_old_bridge_is_answered_by_the_new_warm_process(old):
    if not old.has_timeline:
        pytest.skip("that release's bridge knew no warm process")

    def servers():
        return json.loads(guard("server", "status", "--json", check=True).stdout)["servers"]

    project = old.machine.project("warm")
    project.git("config", "guard.server", "true")
    before = project.state()
    try:
        agents.prompt(project, "remove the notes")
        until(lambda: any(each["pid"] for each in servers()))
        agents.act(project, "rm NOTES.md")
        assert [each["calls"] for each in servers()] == [2]
    finally:
        guard("server", "stop", check=True)
    assert project.steps()[0]["prompt"] == "remove the notes"
    project.guard("undo", check=True)
    assert project.state() == before


def test_installing_again_says_that_codex_must_trust_the_hooks_anew():
    assert "Codex no longer trusts" in guard("install", "codex", check=True).stderr
    assert guard("install", "codex", check=True).stderr == ""


def test_uninstall_removes_the_old_lines():
    guard("uninstall", *HOSTS, check=True)
    files = map(agents.settings_file, HOSTS)
    assert [file for file in files if file.exists() and "git-guard" in file.read_text()] == []
