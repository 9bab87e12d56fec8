"""Each host's way of describing a tool call."""

import json

import pytest

from git_guard._base.request import FileWrite
from git_guard._hosts import load, payloads

pytestmark = pytest.mark.usefixtures("stand_in")

PATCH = """\
*** Begin Patch
*** Add File: new file.txt
+one
+two
*** Delete File: /abs/gone.txt
*** Update File: src/app.py
@@ def main():
 kept
-old
+new
@@
-second
*** End of File
*** Update File: a.txt
*** Move to: b.txt
@@
-x
+y
*** End Patch
"""


def read(host, tool, arguments, **fields):
    payload = {"hook_event_name": "PreToolUse", "cwd": "/repo", "tool_name": tool, "tool_input": arguments}
    return payloads.read(json.dumps({**payload, **fields}).encode(), load(host)).request


@pytest.mark.parametrize(
    ("host", "tool", "extra", "cwd", "dialect"),
    [
        ("claude", "Bash", {"cwd": "ignored"}, "/repo", "bash"),
        ("claude", "Monitor", {}, "/repo", "bash"),
        ("claude", "PowerShell", {}, "/repo", "powershell"),
        ("kimi", "Bash", {"cwd": "/else/where"}, "/else/where", "bash"),
        ("codex", "Bash", {}, "/repo", "bash"),
        ("gemini", "run_shell_command", {"dir_path": "sub"}, "/repo/sub", "bash"),
        ("gemini", "run_shell_command", {"dir_path": None}, "/repo", "bash"),
        ("opencode", "bash", {"workdir": "../other/"}, "/other", "bash"),
        ("dsh", "pwsh", {"workdir": "sub"}, "/repo/sub", "powershell"),
        ("zcode", "Bash", {}, "/repo", "bash"),
        ("cursor", "Shell", {"working_directory": "sub"}, "/repo/sub", "bash"),
        ("cursor", "Shell", {"cwd": "/repo/sub"}, "/repo/sub", "bash"),
        ("copilot", "powershell", {}, "/repo", "powershell"),
        ("copilot", "Bash", {}, "/repo", "bash"),
    ],
)
def test_a_shell_call_has_its_own_directory_and_dialect(host, tool, extra, cwd, dialect):
    request = read(host, tool, {"command": "make", **extra})
    assert (request.command, request.cwd, request.dialect, request.host) == ("make", cwd, dialect, host)


@pytest.mark.parametrize(
    ("host", "tool", "arguments", "writes"),
    [
        ("claude", "Write", {"file_path": "/repo/f", "content": "new"}, [("new", None)]),
        ("claude", "Edit", {"file_path": "f", "old_string": "a", "new_string": ""}, [("", "a")]),
        (
            "claude",
            "MultiEdit",
            {"file_path": "f", "edits": [{"old_string": old, "new_string": "c"} for old in "ab"]},
            [("c", "a"), ("c", "b")],
        ),
        ("claude", "NotebookEdit", {"notebook_path": "f", "new_source": "cell"}, [("cell", "")]),
        ("kimi", "Write", {"path": "f", "content": "more", "mode": "append"}, [("more", "")]),
        ("gemini", "replace", {"file_path": "f", "old_string": "a", "new_string": "b"}, [("b", "a")]),
        ("opencode", "edit", {"filePath": "f", "oldString": "a", "newString": "b"}, [("b", "a")]),
        ("dsh", "str_replace_editor", {"command": "create", "path": "f", "file_text": "x"}, [("x", None)]),
        ("cursor", "Delete", {"file_path": "f"}, [("", None)]),
        ("copilot", "edit", {"path": "f", "old_str": "a", "new_str": "b"}, [("b", "a")]),
    ],
)
def test_a_file_tool_lists_its_writes(host, tool, arguments, writes):
    request = read(host, tool, arguments)
    assert request.command is None
    assert request.writes == tuple(FileWrite("/repo/f", *write) for write in writes)


@pytest.mark.parametrize(
    ("host", "arguments"),
    [
        ("codex", {"command": PATCH}),
        ("opencode", {"patchText": PATCH.replace("\n", "\r\n")}),
        ("copilot", PATCH),
    ],
)
def test_a_patch_is_not_shell_and_names_every_file(host, arguments):
    request = read(host, "apply_patch", arguments)
    assert request.command is None
    assert request.writes == (
        FileWrite("/repo/new file.txt", "one\ntwo\n"),
        FileWrite("/abs/gone.txt"),
        FileWrite("/repo/src/app.py", "kept\nnew\n", "kept\nold\n"),
        FileWrite("/repo/src/app.py", "", "second\n"),
        FileWrite("/repo/a.txt"),
        FileWrite("/repo/b.txt", "y\n"),
    )


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude", "Glob", {"pattern": "f"}),
        ("claude", "WebSearch", {"query": "rm"}),
        ("claude", "Monitor", {"ws": {"url": "ws://example.com"}}),
    ],
)
def test_other_tools_are_none_of_our_business(host, tool, arguments):
    assert read(host, tool, arguments) is None


@pytest.mark.parametrize("encode", [dict, json.dumps])
@pytest.mark.parametrize(("extra", "after"), [({}, False), ({"toolResult": {}}, True), ({"error": "x"}, True)])
def test_copilots_own_spelling(encode, extra, after):
    payload = {"sessionId": "s", "cwd": "/repo", "toolName": "bash", "toolArgs": encode({"command": "make"})}
    event = payloads.read(json.dumps({**payload, **extra}).encode(), load("copilot"))
    assert (event.request.command, event.request.session, event.kind == "after") == ("make", "s", after)


def test_cursors_shell_event_with_a_byte_order_mark_and_no_directory():
    payload = {"hook_event_name": "beforeShellExecution", "command": "make", "cwd": ""}
    payload |= {"workspace_roots": ["/repo"], "conversation_id": "c"}
    request = payloads.read(json.dumps(payload).encode("utf-8-sig"), load("cursor")).request
    assert (request.command, request.cwd, request.session, request.can_ask) == ("make", "/repo", "c", True)


def test_cursor_running_claudes_hook_is_answered_as_cursor():
    request = read("claude", "Shell", {"command": "make"}, cursor_version="3.0")
    assert (request.host, request.can_ask) == ("cursor", False)


def test_half_a_surrogate_pair_is_read_as_the_host_will_run_it():
    assert read("claude", "Bash", {"command": "echo \ud83d"}).command == "echo \ufffd"


def test_copilot_running_claudes_hook_is_answered_as_copilot():
    assert read("claude", "Bash", {"command": "make"}, timestamp="2026-12-27T09:34:37.032Z").host == "copilot"
    assert read("claude", "Bash", {"command": "make"}, timestamp="2026", tool_use_id="t").host == "claude"


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ("/c/Users/me", "C:/Users/me"),
        ("/cygdrive/d/x", "D:/x"),
        ("/c:/Users/me", "C:/Users/me"),
        ("c:\\Users\\me", "C:/Users\\me"),
        ("/c", "C:/"),
        ("/code/x", "/code/x"),
        ("c/x", "c/x"),
    ],
)
def test_a_drive_has_one_spelling_on_windows(sent, meant):
    assert payloads.with_drive(sent) == meant
