"""Prompt and stop events, through the lines that `install` writes."""

import json
import os
import shutil
import time

import pytest

from git_guard._base.request import MAX_PAYLOAD
from git_guard._setup import installer
from git_guard._setup.installed import wanted

from stand_ins import HOSTS
from support import BRIDGE, run

pytestmark = pytest.mark.usefixtures("stand_in")

EVENTS = {"UserPromptSubmit": "prompt", "Stop": "last_assistant_message"}
SILENT = (0, "", "")
SHELLS = [shell for shell in ("dash", "bash") if shutil.which(shell)]
DECOY = '","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"ls"},"x":"'


@pytest.fixture
def settings(repo, home):
    repo.guard("install", "claude", check=True)
    return home / ".claude/settings.json"


def line_of(settings, event):
    return json.loads(settings.read_text())["hooks"][event][0]["hooks"][0]["command"]


def payload(repo, event, text="tidy up", **fields):
    """The text comes before the event's name."""
    call = {"session_id": "s1", "cwd": str(repo.path), "prompt_id": "p1", EVENTS[event]: text, "hook_event_name": event}
    return json.dumps(call | fields)


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def send(line, text, **options):
    return outcome(run("sh", "-c", line, stdin=text, **options))


def prompt_of_a_step(repo, text):
    assert outcome(repo.hook(payload(repo, "UserPromptSubmit", text))) == SILENT
    repo.agent("touch made", turn="p1")
    return repo.steps()[0]["prompt"]


def stored(home):
    """The state folder's plain files, and the timeline's commits."""
    state = home / ".local/state/git-guard"
    [chain] = state.rglob("timelines/main.git")
    files = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file()).decode(errors="replace")
    return files + run("git", f"--git-dir={chain}", "log", "--format=raw", check=True).stdout


def test_an_older_installation_is_warned_of_and_upgraded_in_place(repo, settings):
    current = json.loads(settings.read_text())
    for event in EVENTS:
        [group] = current["hooks"][event]
        assert list(group) == ["hooks"] and "onFailure" not in group["hooks"][0]
        assert group["hooks"][0]["timeout"] == 15
    theirs = {"hooks": [{"type": "command", "command": "say done"}]}
    older = {event: groups for event, groups in current["hooks"].items() if event not in EVENTS}
    settings.write_text(json.dumps({"hooks": {**older, "Stop": [theirs]}}))

    def findings():
        [report] = json.loads(repo.guard("doctor", "claude", "--probe", "--json", check=True).stdout)
        assert [each["state"] for each in report["findings"] if each["check"] == "probe"] == ["ok"] * 3
        return [
            each["detail"] for each in report["findings"] if each["state"] == "warning" and each["check"] != "fired"
        ]

    assert [detail.split()[1] for detail in findings()] == list(EVENTS)
    repo.guard("install", "claude", check=True)
    assert json.loads(settings.read_text())["hooks"] == {
        **current["hooks"],
        "Stop": [theirs, *current["hooks"]["Stop"]],
    }
    assert findings() == []
    repo.guard("uninstall", "claude", check=True)
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [theirs]}}


def test_a_prompt_names_the_steps_that_follow_also_as_a_here_document(repo, settings):
    line = f"{line_of(settings, 'UserPromptSubmit')} <<'END'\n{payload(repo, 'UserPromptSubmit', DECOY)}\nEND"
    assert send(line, "") == SILENT
    repo.agent("touch made", turn="p1")
    repo.agent("touch more", turn="p2")
    steps = repo.steps()
    assert [(step["turn"], step["prompt"] or "") for step in steps] == [("p2", ""), ("p1", DECOY)]


def spelled(name, repo, kind, text):
    """An event as that host sends it."""
    host = HOSTS[name]
    event = next(event for event, each in host.events.items() if each == kind)
    call = {"tool_name": host.tools[0], "tool_input": {"command": text}}
    if name == "copilot":
        call = {"toolName": "bash", "toolArgs": {"command": text}, **({"toolResult": {}} if kind == "after" else {})}
        fields = {"sessionId": "s", "cwd": str(repo.path)}
    elif name == "cursor":
        fields = {"conversation_id": "s", "workspace_roots": [str(repo.path)], "hook_event_name": event}
    else:
        fields = {"session_id": "s", "cwd": str(repo.path), "hook_event_name": event}
    prompt = [{"type": "text", "text": text}, {"type": "image_url"}] if name == "kimi" else text
    own = {"prompt": {"prompt": prompt}, "stop": {"prompt": "again"} if name == "gemini" else {}}.get(kind, call)
    return next(entry.line for entry in wanted(host) if entry.event == event), json.dumps(fields | own)


@pytest.mark.parametrize("name", ["kimi", "copilot", "gemini", "codex", "cursor", "zcode"])
@pytest.mark.sweep(every=3)
def test_every_host_has_turns(repo, name):
    installer.install(HOSTS[name])
    for prompt, commands in (("first", ["touch a"]), ("então", ["touch b", "touch c"])):
        assert send(*spelled(name, repo, "prompt", prompt)) == SILENT
        for command in commands:
            assert send(*spelled(name, repo, "before", command))[0] == 0
            repo.bash(command)
            assert send(*spelled(name, repo, "after", command))[0] == 0
        status, printed, errors = send(*spelled(name, repo, "stop", ""))
        line = f"`git guard undo {repo.steps()[0]['turn_id']}` takes it back"
        assert (status, errors) == (0, "") and (line in printed if HOSTS[name].shows_at_stop else printed == "")
    steps = repo.steps()
    assert [(step["host"], step["prompt"]) for step in steps] == [(name, "então"), (name, "então"), (name, "first")]
    repo.guard("undo", "--turn", check=True)
    assert [(repo / each).exists() for each in "abc"] == [True, False, False]


def test_a_subagents_own_turn_is_part_of_the_users(repo):
    for text, fields in (("tidy up", {"turn_id": "u"}), ("a task", {"turn_id": "own", "agent_id": "a"})):
        repo.guard("hook", "codex", stdin=payload(repo, "UserPromptSubmit", text, prompt_id=None, **fields), check=True)
    repo.guard("hook", "codex", stdin=repo.payload("touch made", **fields), check=True)
    repo.write("made")
    repo.guard("hook", "codex", stdin=repo.payload("touch made", "PostToolUse", **fields), check=True)
    [step] = repo.steps()
    assert (step["agent"], step["turn"], step["prompt"]) == ("a", "u", "tidy up")


def test_a_prompt_is_redacted_and_cut(repo, home):
    token = "ghp_" + os.urandom(18).hex()
    prompt = prompt_of_a_step(repo, f"use {token} {'and ' * 84}{token} {'more ' * 5000}THE END")
    assert prompt.startswith("use ") and prompt.endswith("...") and len(prompt) <= 400
    assert token[:14] not in stored(home) and "THE END" not in stored(home)


def test_prompts_can_be_turned_off_and_turns_still_count(repo, home):
    repo.git("config", "guard.prompts", "false")
    assert not prompt_of_a_step(repo, "a private thought")
    assert "private thought" not in stored(home)
    repo.guard("undo", "--turn", check=True)
    assert not (repo / "made").exists()


def test_control_characters_in_a_prompt_stay_text(repo, home):
    prompt_of_a_step(repo, "a\x1b[2J\x07\0\x9b\u202e\ud800\udcff\r\n\nGuard-By: outside")
    [chain] = home.rglob("timelines/main.git")
    log = run("git", f"--git-dir={chain}", "log", check=True).stdout
    for shown in (repo.guard("timeline", check=True).stdout, log):
        assert "a\\x1b[2J\\x07" in shown and shown.replace("\n", "").isprintable()
    assert "\n    Guard-By: outside" not in log
    run("git", f"--git-dir={chain}", "fsck", "--strict", check=True)


def test_a_stop_keeps_the_write_of_an_unreported_call(repo, settings):
    repo.agent("touch first")
    repo.hook(repo.payload("make"), check=True)
    repo.write("feature.py")
    assert send(line_of(settings, "Stop"), payload(repo, "Stop"))[0] == 0
    repo.git("clean", "-qfd")
    repo.guard("rewind", repo.steps()[0]["id"], check=True)
    assert (repo / "feature.py").exists()


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("event", EVENTS)
def test_no_payload_or_setting_makes_it_block_or_speak(repo, settings, event):
    repo.hook(repo.payload("make"), check=True)
    whole = payload(repo, event, DECOY + "x" * 9000)
    faulty = [whole[:-1], whole[:5000], payload(repo, event, 7), payload(repo, event, cwd="here")]
    faulty += [whole.replace("xxx", "\udcff"), payload(repo, event, cwd=str(repo / "gone"), cursor_version="1")]
    repo.git("config", "guard.maxSize", "plenty")
    for text in (*faulty, whole):
        assert send(line_of(settings, "PreToolUse"), text) == SILENT, text[-200:]
        assert outcome(repo.guard("hook", "claude", stdin=text)) == SILENT, text[-200:]
    for text in ("", "not JSON", whole):
        assert send(line_of(settings, event), text) == SILENT


@pytest.mark.thorough
@pytest.mark.parametrize("event", EVENTS)
def test_an_oversized_payload_is_passed_over(repo, settings, event):
    repo.hook(repo.payload("make"), check=True)
    text = payload(repo, event, "x" * (MAX_PAYLOAD + 1000))
    assert send(line_of(settings, event), text) == send(line_of(settings, "PreToolUse"), text) == SILENT
    assert outcome(run("git-guard", "hook", "claude", stdin=text)) == SILENT


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("script", [None, "echo out; echo error >&2; exit 2", "exec sleep 60"])
def test_a_broken_or_stalled_python_is_passed_over(repo, shell, script):
    repo.hook(repo.payload("make"), check=True)
    if script:
        repo.write("python", f"#!/bin/sh\n{script}\n").chmod(0o755)
    options = {"python": repo / "python", "shell": shell, "env": {"GIT_GUARD_BRIDGE_SECONDS": "0.3"}}
    for event in EVENTS:
        assert outcome(repo.hook(payload(repo, event, DECOY + "x" * 9000), **options)) == SILENT


@pytest.mark.parametrize("text", [None, "", "echo out; if"])
def test_a_missing_or_damaged_bridge_is_passed_over(repo, settings, home, text):
    bridge = home / ".local/share/git-guard/bridge.sh"
    bridge.unlink() if text is None else bridge.write_text(text)
    for event in EVENTS:
        assert send(line_of(settings, event), payload(repo, event)) == SILENT


@pytest.mark.thorough
def test_it_gives_up_well_before_the_host_does(repo, stand_in):
    stand_in("stalled", "exec sleep 60")
    stand_in("git", "exec sleep 20 >/dev/null 2>&1")
    for argv in (("git-guard", "hook", "claude"), ("sh", BRIDGE, "claude", "stalled", "", "prompt")):
        started = time.monotonic()
        assert outcome(run(*argv, stdin=payload(repo, "UserPromptSubmit"))) == SILENT
        assert time.monotonic() - started < 14


@pytest.mark.parametrize("padding", [0, 4000])
def test_a_tool_call_cannot_pass_for_a_turn(repo, padding):
    arguments = {"hook_event_name": "Stop", "prompt": "go", "command": "make"}
    text = json.dumps({"note": "x" * padding, "tool_input": arguments, "tool_name": "Bash"})
    assert repo.hook(text, python="/no/such/python").returncode == 2
    assert repo.guard("hook", "claude", stdin=text).returncode == 2
