"""Programs that run a hook which was installed for another. No command here is ever run."""

import json
import sys

import pytest

from git_guard._base.request import FileWrite
from git_guard._hosts import load, payloads, receipts

from made_up import token
from support import guard

pytestmark = pytest.mark.usefixtures("stand_in")

NEEDS_ASKING = "terraform destroy"
NO_PYTHON = "/no/python"
CLAUDE = {"session_id": "s", "transcript_path": "/t.jsonl", "prompt_id": "p", "permission_mode": "default"}


def read(payload, hooked="claude"):
    return payloads.read(json.dumps(payload).encode(), load(hooked))


def send(project, payload, hooked="claude", python=sys.executable):
    return project.hook(json.dumps(payload, separators=(",", ":")), hooked, python)


def decision(done):
    return json.loads(done.stdout)["hookSpecificOutput"].get("permissionDecision")


def call(folder, tool, arguments, event="PreToolUse", **fields):
    return {"cwd": str(folder), "hook_event_name": event, "tool_name": tool, "tool_input": arguments, **fields}


def grok_event(folder, event, **fields):
    return {"hookEventName": event, "sessionId": "g", "cwd": str(folder), "workspaceRoot": f"{folder}/", **fields}


def grok(folder, tool, arguments, after=False, copies=True, cut=False):
    event = "post_tool_use" if after else "pre_tool_use"
    own = grok_event(folder, event, toolName=tool, toolUseId="c1", toolInput=arguments, toolInputTruncated=cut)
    claudes = call(folder, tool, arguments, "PostToolUse" if after else "PreToolUse", session_id="g", tool_use_id="c1")
    return own | claudes if copies else own


def vscode(folder, tool, arguments, event="PreToolUse"):
    return call(folder, tool, arguments, event, timestamp="2026-12-31T04:00:00.000Z", session_id="v", tool_use_id="t")


@pytest.mark.parametrize(("copies", "hooks"), [(True, ["claude", "grok"]), (False, ["cursor"])])
def test_groks_delete_is_saved_once_and_undone_with_its_turn(repo, copies, hooks):
    repo.write("NOTES.md")
    before, arguments = repo.files(), {"command": "rm NOTES.md"}

    def tell(payload):
        assert [send(repo, payload, hooked).returncode for hooked in hooks] == [0] * len(hooks)

    tell(grok_event(repo.path, "user_prompt_submit", promptId="p1", prompt="tidy"))
    tell(grok_event(repo.path, "user_prompt_submit", promptId="task-completed-1", prompt="a task has ended"))
    tell(grok(repo.path, "run_terminal_command", arguments, copies=copies))
    (repo / "NOTES.md").unlink()
    tell(grok(repo.path, "run_terminal_command", arguments, after=True, copies=copies))
    tell(grok_event(repo.path, "stop", reason="shutdown"))
    assert len(repo.log()) == 1 and [(step["host"], step["prompt"]) for step in repo.steps()] == [("grok", "tidy")]
    repo.guard("undo", "--turn", check=True)
    assert repo.files() == before


@pytest.mark.parametrize("copies", [True, False])
@pytest.mark.parametrize(
    ("tool", "arguments", "passes"),
    [
        ("run_terminal_command", {"command": "git status"}, True),
        ("read_file", {"target_file": "README.md"}, True),
        ("spawn_subagent", {"prompt": "go"}, True),
        ("run_terminal_command", {"command": "cat .env"}, False),
        ("monitor", {"command": "make"}, False),
        ("read_file", {"target_file": ".env"}, False),
        ("grep", {"pattern": "T", "path": ".env"}, False),
        ("notes__put", {"prompt": "go"}, False),
    ],
)
def test_the_bridge_passes_only_what_it_would_for_claude(repo, copies, tool, arguments, passes):
    repo.write(".env")
    assert send(repo, grok(repo.path, tool, arguments, copies=copies), python=NO_PYTHON).returncode == 2 * (not passes)


def test_a_credential_is_not_read_whichever_way_the_copies_are_laid_out(repo):
    repo.write(".env", f"GITHUB_TOKEN={token()}\n")
    payload = json.dumps(grok(repo.path, "read_file", {"target_file": ".env"}), sort_keys=True)
    assert decision(repo.hook(payload)) == "deny"


def test_what_grok_has_cut_short(repo):
    for start in ('{"command":"ls; ec [truncated]', {"command": "ls"}):
        done = send(repo, grok(repo.path, "run_terminal_command", start, cut=True, copies=False))
        assert done.returncode == 2 and "only the start" in done.stderr
    start = r'{"file_path":"a \"b\"","content":"{\"file_path\":\"decoy\" [truncated]'
    assert read(grok("/repo", "write", start, cut=True)).request.writes == (FileWrite('/repo/a "b"'),)


def test_oh_my_opencode_is_opencode():
    marks = {"hook_source": "opencode-plugin", "permission_mode": "bypassPermissions"}
    request = read(call("/repo", "Bash", {"command": "make", "workdir": "sub"}, **marks)).request
    assert (request.host, request.cwd, request.can_ask) == ("opencode", "/repo/sub", False)
    patch = {"patch_text": "*** Begin Patch\n*** Delete File: f\n*** End Patch"}
    assert read(call("/repo", "ApplyPatch", patch, **marks)).request.writes == (FileWrite("/repo/f"),)


def test_what_a_renaming_edit_overwrites_is_brought_back(repo, home):
    source, target = repo.write("a.py"), home / "outside.txt"
    target.write_text("precious")
    arguments = {"file_path": str(source), "rename": str(target), "edits": [{"op": "append", "lines": ["x"]}]}
    marks = {"hook_source": "opencode-plugin", "session_id": "s", "tool_use_id": "c"}
    send(repo, call(repo.path, "Edit", arguments, **marks))
    source.replace(target)
    send(repo, call(repo.path, "Edit", arguments, "PostToolUse", **marks))
    repo.guard("undo", "--last", check=True)
    assert target.read_text() == "precious" and source.exists()


@pytest.mark.parametrize(
    ("edits", "meant"),
    [
        ([], ("", None)),
        ([{"op": "write", "content": "x"}], ("x", None)),
        ([{"op": "replace", "lines": ["x", "y"]}], ("x\ny", None)),
        ([{"op": "insert_after", "content": "x"}], ("x", "")),
    ],
)
def test_edits_by_line(edits, meant):
    request = read(grok("/repo", "hashline_edit", {"file_path": "f", "edits": edits})).request
    assert request.writes == (FileWrite("/repo/f", *meant),)


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ('send-keys -t a "make all" Enter', "make all"),
        ("-L x send -ta C-c make Space all C-m ls", "make all\nls"),
        ("send-keys -l make Space", "makeSpace"),
        ("new -d -s a ; splitw -h make 'a b'", "tmux new -d -s a\nmake 'a b'"),
        ("new-session -c sub 'make all'; send ls", "(cd sub || exit\nmake all\n)\nls"),
    ],
)
def test_what_tmux_is_told_to_run(line, command):
    borrowed = read(call("/repo", "InteractiveBash", {"tmux_command": line}, hook_source="opencode-plugin"))
    own = read(call("/repo", "interactive_bash", {"tmux_command": line}), "opencode")
    assert borrowed.request.command == own.request.command == command


def test_tmux_is_judged_in_the_folder_that_it_names(repo):
    repo.write("sub/NOTES.md")
    for line in ("new -d -c sub 'rm NOTES.md'", "kill-session -t a"):
        done = send(repo, call(repo.path, "interactive_bash", {"tmux_command": line}), "opencode")
        assert done.returncode == 0 and "deny" not in done.stdout
    assert len(repo.log()) == 1
    done = send(repo, call(repo.path, "interactive_bash", {"tmux_command": "send 'unclosed"}), "opencode")
    assert done.returncode == 2 and "cannot be read" in done.stderr


@pytest.mark.parametrize("hooked", ["claude", "copilot", "vscode"])
@pytest.mark.parametrize(
    ("tool", "arguments", "meant"),
    [
        ("run_in_terminal", {"command": "make"}, ("make", "/repo")),
        ("send_to_terminal", {"id": "1", "command": "make"}, ("make", "/repo")),
        (
            "create_and_run_task",
            {"workspaceFolder": "/other", "task": {"command": "make", "args": ["-C", "a b"]}},
            ("make -C 'a b'", "/other"),
        ),
        ("create_file", {"filePath": "file:///a%20b", "content": "x"}, (("/a b", "x", None),)),
        ("replace_string_in_file", {"filePath": "/a", "oldString": "x", "newString": "y"}, (("/a", "y", "x"),)),
        (
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": name, "oldString": "x", "newString": "y"} for name in ("/a", "/b")]},
            (("/a", "y", "x"), ("/b", "y", "x")),
        ),
        ("insert_edit_into_file", {"filePath": "/a", "code": "x"}, (("/a", "x", ""),)),
        ("edit_notebook_file", {"filePath": "/a", "newCode": ["x", "y"]}, (("/a", "x\ny", ""),)),
        ("apply_patch", {"input": "*** Begin Patch\n*** Delete File: /a\n*** End Patch"}, (("/a", "", None),)),
    ],
)
def test_vs_codes_tools(hooked, tool, arguments, meant):
    request = read(vscode("/repo", tool, arguments), hooked).request
    assert request.host == "vscode" and (request.writes or (request.command, request.cwd)) == meant


def test_vs_code_may_name_no_directory_and_reads_its_refusals(repo):
    repo.write("NOTES.md")
    payload = vscode("", "run_in_terminal", {"command": "rm NOTES.md"})
    del payload["cwd"]
    assert send(repo, payload, "copilot").returncode == 0 and len(repo.log()) == 1
    assert decision(send(repo, payload | {"tool_input": {"command": NEEDS_ASKING}}, "copilot")) == "ask"
    fault = send(repo, payload | {"tool_input": {}}, "copilot")
    assert (fault.returncode, fault.stdout) == (2, "") and "no `command`" in fault.stderr


@pytest.mark.parametrize("dialect", ["bash", "powershell"])
def test_nothing_is_deleted_in_a_folder_that_is_not_known(repo, home, dialect):
    def answer(command):
        payload = json.dumps(vscode("", "run_in_terminal", {"command": command}))
        return guard("hook", "vscode", cwd=home, stdin=payload, env={"AGENT_GUARD_DIALECT": dialect}, check=True).stdout

    repo.write("NOTES.md")
    assert "UNDETERMINABLE" in answer("rm NOTES.md") and "UNDETERMINABLE" in answer("git reset --hard")
    assert "permissionDecision" not in answer("make") + answer(f"rm {repo.path}/NOTES.md")
    assert len(repo.log()) == 1


def test_vs_code_as_its_documentation_spells_it():
    payload = vscode("/repo", "run_in_terminal", {"command": "make"})
    payload |= {"hookEventName": payload.pop("hook_event_name"), "sessionId": payload.pop("session_id")}
    event = read(payload, "copilot")
    assert (event.kind, event.request.host, event.request.session) == ("before", "vscode", "v")


def test_devin(repo, monkeypatch):
    monkeypatch.setenv("DEVIN_PROJECT_DIR", "/project")
    payload = {"hook_event_name": "PreToolUse", "tool_name": "exec", "tool_input": {"command": "make"}}
    request = read(payload).request
    assert (request.host, request.cwd, request.command, request.can_ask) == ("devin", "/project", "make", False)
    assert read(call("/repo", "Bash", {"command": "make"}, **CLAUDE)).request.host == "claude"


@pytest.mark.parametrize(
    ("fields", "can_ask"),
    [
        (CLAUDE, True),
        (CLAUDE | {"tool_index": 3}, True),
        (CLAUDE | {"timestamp": "2027"}, True),
        (CLAUDE | {"claude_code_version": "3.0"}, True),
        (CLAUDE | {"schema_version": 2}, True),
        (CLAUDE | {"permission_mode": "careful"}, True),
        (CLAUDE | {"hook_source": "acme"}, False),
        (CLAUDE | {"acme_version": "1.0"}, False),
        (CLAUDE | {"client_type": "acme_cli"}, False),
        (CLAUDE | {"toolName": "Bash"}, False),
        ({"session_id": "s", "acme_task": "1"}, False),
        ({"session_id": "s", "permission_mode": "yolo"}, False),
    ],
)
def test_a_stranger_is_told_from_a_new_release(fields, can_ask):
    assert read(call("/repo", "Bash", {"command": "make"}, **fields)).request.can_ask == can_ask


@pytest.mark.parametrize("hooked", ["claude", "copilot"])
def test_a_stranger_is_refused_in_every_form(repo, hooked):
    done = send(repo, call(repo.path, "Bash", {"command": NEEDS_ASKING}, hook_source="acme"), hooked)
    assert (done.returncode, decision(done), json.loads(done.stdout)["decision"]) == (2, "deny", "block")
    assert "cannot ask" in done.stderr


@pytest.mark.parametrize(
    ("tool", "arguments", "command"),
    [
        ("terminal", {"command": "make"}, "make"),
        ("terminal", {"cmd": ["sh", "-c", "make all"]}, "sh -c 'make all'"),
        ("editor", {"command": "create", "path": "f"}, None),
        ("shell", {"command": "make", "path": "."}, "make"),
        ("run", {"command": "make all", "path": "."}, "make all"),
        ("run", {"command": "make", "args": ["a b"]}, "make 'a b'"),
        ("run_commands", {"commands": ["make", {"command": "ls", "args": ["-l"]}]}, "(make\n)\n(ls -l\n)"),
        ("mcp__db__run", {"command": "select"}, None),
    ],
)
def test_a_strangers_tool_is_taken_for_a_shell_if_it_looks_like_one(tool, arguments, command):
    for fields in ({"acme_version": "1"}, {"timestamp": "2027", "tool_use_id": "t"}):
        assert read(call("/repo", tool, arguments, **fields)).request.command == command


@pytest.mark.parametrize(
    ("hooked", "tool", "fields"),
    [
        ("copilot", "Bash", {"acme_session": "1"}),
        ("copilot", "bash", {"acme_session": "1"}),
        ("copilot", "terminal", {}),
        ("vscode", "Bash", {}),
        ("cursor", "Bash", {}),
        ("cursor", "terminal", {"conversation_id": "c"}),
        ("claude", "exec_shell", {"timestamp": "2027"}),
    ],
)
def test_a_stranger_is_not_taken_for_the_host(hooked, tool, fields):
    request = read(call("/repo", tool, {"command": "make"}, **fields), hooked).request
    assert (request.command, request.can_ask) == ("make", False)


def test_doctor_credits_each_call_to_its_program(repo):
    repo.guard("install", "claude", check=True)
    for command in ("git status", "make"):
        send(repo, grok(repo.path, "run_terminal_command", {"command": command}))
        send(repo, call(repo.path, "Bash", {"command": command}, hook_source="acme"))
    receipts.note_unknown("claude", "hashline_edit", "Grok Build")
    receipts.note_unknown("claude", "InteractiveBash", "oh-my-opencode")
    report = repo.guard("doctor", check=True).stdout
    assert "has not been loaded" in report and "not understood" not in report
    assert "Grok Build called this hook" in report and "does not know called this hook" in report
    repo.guard("install", "claude", check=True)
    assert "called this hook" not in repo.guard("doctor", check=True).stdout


def test_doctor_names_the_tools_that_were_not_understood(repo):
    repo.write("NOTES.md")
    repo.guard("install", "claude", check=True)
    send(repo, call(repo.path, "terminal", {"command": "rm NOTES.md"}))
    send(repo, call(repo.path, "New\x1b[2JTool", {"text": "its input"}, **CLAUDE))
    send(repo, call(repo.path, "Skill", {"skill": "tidy"}, **CLAUDE))
    assert len(repo.log()) == 1
    report = repo.guard("doctor", check=True).stdout
    stranger, own = (line for line in report.splitlines() if "not understood" in line)
    assert "warning" in stranger and stranger.endswith("does not know: terminal")
    assert "note" in own and own.endswith("[2JTool") and "\x1b" not in report
    assert "its input" not in report and "Skill" not in report


def test_only_so_many_names_are_kept():
    for number in range(120):
        receipts.note_unknown("claude", f"{number}".ljust(5000, "x"), "Claude Code")
    names = list(receipts.unknown_tools("claude"))
    assert len(names) == 100 and names[-1] == "119".ljust(80, "x")
