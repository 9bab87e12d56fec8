"""Hosts do several things at once: background commands, subagents, and more than one hook for a call."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from git_guard._following import calls
from git_guard._hosts import load, payloads

from support import without_times

LEAVE_A_JOB = (
    "make &",
    "nohup make >log 2>&1 & echo $!",
    "cat >f <<'E'\nit's\nE\nsh f &",
    "python3 - <<E &\npass\nE",
    "# it's slow\nmake & echo 'started'",
    "bash -lc 'make &'",
    "cat <<<x; echo $((1 << 2)) $#\nmake &",
    "a & b & kill $!",
    "a & kill -0 $!",
    "a & kill $other",
)
LEAVE_NONE = (
    "a && b 2>&1 &>log |& c",
    "a & b & wait",
    "curl 'x?a&b' \"&\" \\&",
    "cat >f <<E\na & b\nE",
    "cat <<-A <<B\n\ta &\n\tA\nb &\nB",
    """git commit -m "$(cat <<'E'\nAdd the "Q&A" page\nE\n)" && git push""",
    "# build & test\nmake",
    "echo $(((3 + 1) & 1))",
    "sh -c 'a & wait'; grep -c 'a &' f",
    "serve & curl x; kill %1",
    'serve & pid=$!; curl x; kill -9 "$pid"',
)


def send(repo, command, event="PreToolUse", host="claude", arguments=None, **fields):
    payload = repo.payload(command, event, tool_input={"command": command, **(arguments or {})}, **fields)
    return repo.guard("hook", host, stdin=payload, check=True).stdout


def act(repo, command, **fields):
    """Really run a command between its hooks. Returns what they said."""
    fields.setdefault("tool_use_id", command)
    said = send(repo, command, **fields)
    repo.bash(command)
    return said + send(repo, command, "PostToolUse", **fields)


def start_in_background(repo, command="make tidy"):
    for event in ("PreToolUse", "PostToolUse"):
        send(repo, command, event, arguments={"run_in_background": True})


def stop(repo, **fields):
    payload = {"session_id": "s1", "cwd": str(repo.path), "hook_event_name": "Stop", **fields}
    repo.hook(json.dumps(payload), check=True)


def age_the_records(home, seconds):
    for path in home.glob(".local/state/git-guard/calls/*"):
        os.utime(path, (time.time() - seconds,) * 2)


@pytest.mark.parametrize(
    ("host", "fields", "expected"),
    [
        ("claude", {"tool_input": {"command": "make", "run_in_background": True}}, "task"),
        ("claude", {"tool_input": {"command": "make", "run_in_background": False}}, ""),
        ("claude", {"tool_name": "Monitor"}, "task"),
        ("claude", {"tool_response": {"backgroundTaskId": "b1", "timedOutAfterMs": 120000}}, "task"),
        ("claude", {"tool_response": {"stdout": '"backgroundTaskId": "b1"'}}, ""),
        ("kimi", {"tool_output": "task_id: bash-1\npid: 19\nstatus: running\nautomatic_notification: true"}, "task"),
        (
            "gemini",
            {"tool_name": "run_shell_command", "tool_input": {"command": "make", "is_background": True}},
            "task",
        ),
        ("codex", {"hook_event_name": "PreToolUse"}, "task"),
        ("codex", {}, ""),
        ("claude", {"hook_event_name": "PostToolUseFailure", "tool_name": "Monitor"}, ""),
        ("claude", {"hook_event_name": "PostToolUseFailure", "tool_input": {"command": "make & false"}}, "job"),
        *(("claude", {"tool_input": {"command": command}}, "job") for command in LEAVE_A_JOB),
        *(("claude", {"tool_input": {"command": command}}, "") for command in LEAVE_NONE),
    ],
)
def test_a_command_that_runs_on_is_recognised(repo, host, fields, expected):
    payload = json.loads(repo.payload("make", "PostToolUse")) | fields
    assert payloads.read(json.dumps(payload).encode(), load(host)).request.background == expected


def test_each_later_loss_of_a_background_command_is_told_once_and_undone_by_itself(repo):
    for name in "ab":
        repo.write(f"{name}.md")
    start_in_background(repo)
    assert act(repo, "touch 1") == ""
    stop(repo)
    for name in "ab":
        (repo / f"{name}.md").unlink()
        said = act(repo, f"touch after-{name}")
        assert f"a background command, or else the user, destroyed {name}.md." in said
    assert act(repo, "touch 2") == ""
    repo.guard("restore", check=True)
    assert ((repo / "a.md").exists(), (repo / "b.md").exists()) == (False, True)


def test_a_loss_that_has_been_undone_is_no_news(repo):
    draft = repo.write("draft.md")
    start_in_background(repo)
    draft.unlink()
    repo.guard("restore", check=True)
    assert draft.exists() and "destroyed" not in act(repo, "touch 1")


def test_a_file_that_it_keeps_rewriting_is_told_of_once_until_it_is_put_right_or_deleted(repo):
    report = repo.write("report.txt", "mine\n")
    start_in_background(repo)

    def is_told(text):
        report.write_text(text) if text else report.unlink()
        return "report.txt" in act(repo, f"touch after-{text}")

    assert [is_told("one"), is_told("two"), len(repo.log())] == [True, False, 1]
    repo.guard("restore", "--force", check=True)
    assert report.read_text() == "mine\n"
    report.write_text("mine\nand more\n")
    assert "That is saved" not in act(repo, "touch 1")
    assert [is_told("three"), is_told("four"), is_told("")] == [True, False, True]


def test_news_that_waits_for_the_end_of_a_call_outlives_a_second_hook(repo):
    def gemini(command, event, **arguments):
        return send(repo, command, event, "gemini", arguments, tool_name="run_shell_command", tool_use_id=None)

    draft = repo.write("draft.md")
    for event in ("BeforeTool", "AfterTool"):
        gemini("make tidy", event, is_background=True)
    draft.unlink()
    for _ in ("the user's", "the project's"):
        gemini("make", "BeforeTool")
    assert json.loads(gemini("make", "AfterTool"))["hookSpecificOutput"]["additionalContext"].count("draft.md") == 1


def test_copilot_learns_the_txid_although_claude_codes_hook_ran_after_its_own(repo):
    draft = repo.write("draft.md")
    call = {"cwd": str(repo.path), "timestamp": 1}
    own = call | {"sessionId": "s1", "toolName": "bash", "toolArgs": {"command": "rm draft.md"}}
    imported = call | {"session_id": "s1", "tool_name": "Bash", "tool_input": own["toolArgs"]}
    repo.hook(json.dumps(own), "copilot", check=True)
    repo.hook(json.dumps(imported | {"hook_event_name": "PreToolUse"}), check=True)
    draft.unlink()
    (saved,) = repo.log()
    said = repo.hook(json.dumps(own | {"toolResult": {}}), "copilot", check=True).stdout
    assert said.count(f"git guard undo {saved['txid']}") == 1


def test_it_is_watched_until_the_host_says_that_it_has_ended(repo, home):
    for name in ("lost.md", "mine.md"):
        repo.write(name)
    start_in_background(repo)
    for _ in range(2):
        age_the_records(home, calls.BACKGROUND_PATIENCE - 60)
        stop(repo, background_tasks=[{"id": "b1"}])
    (repo / "lost.md").unlink()
    stop(repo, background_tasks=[])
    (repo / "mine.md").unlink()
    said = act(repo, "touch 1")
    assert "lost.md" in said and "mine.md" not in said and len(repo.log()) == 1
    assert not list(calls.waiting(None))


def test_a_shells_job_is_watched_whatever_the_host_lists_but_not_for_ever(repo, home):
    for name in ("lost.md", "mine.md"):
        repo.write(name)
    act(repo, "touch started &")
    stop(repo, background_tasks=[])
    (repo / "lost.md").unlink()
    assert "lost.md" in act(repo, "touch 1")
    age_the_records(home, calls.BACKGROUND_PATIENCE + 60)
    act(repo, "touch 2")
    (repo / "mine.md").unlink()
    assert act(repo, "touch 3") == ""


def test_what_was_saved_for_a_background_command_is_undone_after_it_has_happened(repo):
    notes = repo.write("notes.md", "mine\n")
    start_in_background(repo, "sleep 5; echo new > notes.md")
    notes.write_text("new\n")
    repo.guard("undo", check=True)
    assert notes.read_text() == "mine\n"


def test_a_command_whose_end_codex_does_not_report_is_watched_past_the_next_call(repo):
    for name in ("lost.md", "mine.md"):
        repo.write(name)
    send(repo, "make tidy", host="codex")
    act(repo, "touch 1", host="codex")
    (repo / "lost.md").unlink()
    assert "lost.md" in act(repo, "touch 2", host="codex")
    send(repo, "make tidy", "PostToolUse", host="codex")  # it has been polled to its end
    (repo / "mine.md").unlink()
    assert act(repo, "touch 3", host="codex") == ""


@pytest.mark.parametrize(("host", "author"), [("kimi", "agent"), ("claude", "outside")])
def test_a_stop_stands_in_for_the_event_that_kimi_cuts_off(repo, host, author):
    send(repo, "touch made", host=host)
    repo.write("made")
    repo.hook(json.dumps({"session_id": "s1", "cwd": str(repo.path), "hook_event_name": "Stop"}), host, check=True)
    assert [step["by"] for step in repo.steps()] == [author]


def test_a_subagent_may_undo_only_its_own_loss_and_its_parent_any(repo):
    for name in "AB":
        repo.write(name)
        act(repo, f"rm {name}", agent_id=name)
    assert [saved["agent"] for saved in repo.log()] == ["B", "A"]
    for command in ("git guard undo", "git guard undo --last"):
        said = send(repo, command, agent_id="A")
        assert "BLOCK_OTHER_SESSION" in said and "another subagent" in said
        assert send(repo, command, agent_id="B") == send(repo, command) == ""


def test_a_subagent_hears_of_its_own_loss_although_another_has_made_a_call_meanwhile(repo):
    repo.write("lost.md")
    send(repo, "make tidy", agent_id="A")
    (repo / "lost.md").unlink()
    assert act(repo, "touch 1", agent_id="B") == ""
    assert "this call destroyed lost.md" in send(repo, "make tidy", "PostToolUse", agent_id="A")


@pytest.mark.parametrize("command", ["rm -r drafts", "git reset --hard HEAD~1", "python3 tidy.py"])
@pytest.mark.parametrize("call_id", ["t1", None])
@pytest.mark.sweep(every=5)
def test_a_call_that_reaches_three_hooks_at_once_is_saved_once(project, command, call_id):
    project.write("tidy.py", "import glob, os\nos.remove(*glob.glob('NOTES.*'))\n")
    before = project.state()
    with ThreadPoolExecutor() as pool:
        for event in ("PreToolUse", "PostToolUse"):
            payload = project.payload(command, event, tool_use_id=call_id)
            said = [done.stdout for done in pool.map(project.hook, [payload] * 3)]
            assert not [each for each in said if "could not" in each or "permissionDecision" in each]
            if event == "PreToolUse":
                project.bash(command)
    assert len(project.log()) == len(project.steps()) == 1
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)


def test_a_call_that_only_looks_the_same_is_saved_again(repo):
    notes = repo.write("notes.md", "one\n")
    send(repo, "rm notes.md")
    times = notes.stat().st_atime_ns, notes.stat().st_mtime_ns
    notes.write_text("two\n")
    os.utime(notes, ns=times)
    act(repo, "rm notes.md", tool_use_id="t1")
    assert len(repo.log()) == 2
    repo.guard("undo", check=True)
    act(repo, "rm notes.md", tool_use_id="t1")
    repo.guard("undo", check=True)
    assert notes.read_text() == "two\n"
