"""What the audit log tells of a prompt's pushes, questions and refusals."""

import json
import time
from typing import get_args

import pytest

from git_guard import _policy, _workspace
from git_guard._base.request import Code
from git_guard._operations import calling, deeds, guarding, turning
from git_guard._store import auditlog, places

import made_up
from stepping import Work

EXTERNAL = "dropdb shop"


@pytest.fixture
def work(tmp_path):
    work = Work.start(tmp_path / "work")
    turning.begin(work.request(turn="p1"), "ship the secret plan")
    return work


def store(work):
    return places.private_store(_workspace.find(str(work.path)))


def told(work, turn="p1"):
    return [(deed.kind, deed.command) for deed in deeds.by_prompt(store(work)).get(("s1", turn), [])]


def offer(work, command, call_id="c1", **fields):
    """Only the hook before the tool, so any command is safe here."""
    request = work.request(command, call_id=call_id, **fields)
    guarding.before(request)
    return request


def test_a_push_counts_when_its_call_has_ended(work):
    work.push()
    command = "echo more >>src/a.py && git commit -qam more && git push -q origin main"
    request = offer(work, command)
    assert told(work) == []
    work.user(command)
    guarding.after(request)
    ((key, (deed,)),) = deeds.by_prompt(store(work)).items()
    step = work.snapshots()[0].caller
    assert (key, deed.kind, deed.command) == (("s1", "p1"), "pushed", command)
    assert (deed.prompt.host, deed.prompt.turn_id, deed.prompt.asked) == ("claude", step.turn_id, step.asked)
    assert abs(deed.time - time.time() * 1000) < 60_000
    assert "secret plan" not in json.dumps(work.log("--audit"))


@pytest.mark.parametrize(
    ("command", "pushes"),
    [
        ("git -C . push", True),
        ("git up", True),
        ("sh -c 'git push'", True),
        ("git diff --quiet || git push", True),
        ("sh ship.sh", True),
        ("git push --dry-run", False),
        ("git push -n origin main", False),
        ("git push -h", False),
        ("git stash push", False),
        ("echo git push >notes", False),
    ],
)
def test_what_is_a_push(work, command, pushes):
    work.git("config", "alias.up", "push")
    work.write("ship.sh", "git push\n")
    guarding.after(offer(work, command))
    assert told(work) == ([("pushed", command)] if pushes else [])


@pytest.mark.parametrize("snapshots", ["true", "false"])
def test_a_question_is_approved_once_its_call_has_run(work, snapshots):
    work.git("config", "guard.checkpoint", snapshots)
    offer(work, EXTERNAL, "declined")
    request = offer(work, EXTERNAL, "approved")
    assert told(work) == [("asked", EXTERNAL)] * 2
    guarding.after(request)
    assert told(work) == [("asked", EXTERNAL), ("approved", EXTERNAL)]


@pytest.mark.parametrize("tool", ["Bash", "Read"])
def test_an_approved_look_at_a_credential_gets_through_the_bridge(work, tool):
    path = work.write(".env", f"TOKEN={made_up.token()}\n")
    given = {"command": "cat .env"} if tool == "Bash" else {"file_path": str(path)}

    def send(event, call):
        payload = work.payload("", event, tool_name=tool, tool_input=given, tool_use_id=call, prompt_id="p1")
        return work.hook(payload, check=True).stdout

    for call in ("declined", "approved"):
        assert "SECRET_EXPOSURE" in send("PreToolUse", call)
    work.write("mine.txt")
    assert send("PostToolUse", "approved") == ""
    assert [kind for kind, _ in told(work)] == ["asked", "approved"]
    assert [by for by, _ in work.changes()] == ["outside"]


def test_a_stop_approves_nothing(work):
    offer(work, "git push --force-with-lease")
    turning.end(work.request(), all_ended=True)
    assert told(work) == [("asked", "git push --force-with-lease")]


def test_an_approved_push_is_both(work):
    guarding.after(offer(work, "git push --force-with-lease"))
    assert [kind for kind, _ in told(work)] == ["approved", "pushed"]


def test_refusals_go_to_their_own_prompts_once(work):
    for _ in ("one hook", "another"):
        offer(work, "git push --force")
    turning.begin(work.request(turn="p2"), "try again")
    offer(work, EXTERNAL, "c2", can_ask=False)
    assert (told(work), told(work, "p2")) == ([("refused", "git push --force")], [("refused", EXTERNAL)])
    assert deeds.by_prompt(store(work))["s1", "p1"][0].why == "overwrites or deletes history on a remote"


def test_a_front_end_that_asks_by_itself(work):
    with calling.guarded(work.request(EXTERNAL), approve=lambda _: True):
        assert told(work) == [("asked", EXTERNAL)]
    assert told(work) == [("approved", EXTERNAL)]


def test_old_and_damaged_records_are_passed_over(work):
    assert deeds.by_prompt(store(work)) == {}
    offer(work, "git push --force")
    (record,) = work.log("--audit")
    old = {name: value for name, value in record.items() if name not in ("turn", "turn_id", "asked", "call")}
    odd = [old, record | {"time": 5, "call": "c2"}, record | {"turn": "p2", "asked": None}, ["turn", {"turn": 1}]]
    with open(auditlog.path(store(work)), "a") as file:
        file.write("".join(json.dumps(each) + "\n" for each in odd) + '{"turn": "p1", "comm')
    assert [len(its) for its in deeds.by_prompt(store(work)).values()] == [1]


def test_a_long_log_is_read_only_at_its_end(work):
    offer(work, "git push --force")
    (record,) = work.log("--audit")
    with open(auditlog.path(store(work)), "a") as file:
        file.writelines(json.dumps(record | {"call": str(n), "command": f"try {n}"}) + "\n" for n in range(10_000))
    (found,) = deeds.by_prompt(store(work)).values()
    assert (found[0].command, found[-1].command) == ("try 5000", "try 9999")


def test_each_question_and_refusal_has_its_reason():
    stopping = {code for code in get_args(Code) if _policy.verdict(code, "").decision in ("ASK", "BLOCK")}
    assert deeds._WHY.keys() == stopping
