"""What the shells are offered."""

import json
import os
import shlex

import pytest

from git_guard._operations import finding

from support import guard


def offered(project, line):
    return project.said("completion", "bash", "--for", line).split()


def test_steps_and_names(worked):
    worked.guard("save", "$(touch expanded)", check=True)
    expected = ["good", *vars(worked.ids).values(), *vars(worked.prompts).values()]
    txids = [each["txid"] for each in worked.log()]
    for line in ("guard rewind ", "git guard diff --color never ", "/bin/git-guard rewind -n ", "rewind "):
        assert offered(worked, line) == expected
    for command in ("undo", "restore", "show", "pin", "unpin", "drop", "verify"):
        assert offered(worked, f"git guard {command} ") == expected + txids
    for line in ("guard diff good ", "guard undo --last ", "guard restore --to ", "guard timeline ", "guard git log "):
        assert offered(worked, line) == []


def test_hunks_and_what_can_be_committed(worked):
    hunks = [each["id"] for each in json.loads(worked.said("review", "--json"))]
    assert hunks and sorted(offered(worked, f"git guard review --keep {hunks[0]} ")) == sorted(hunks)
    assert offered(worked, "git guard commit ") == [*vars(worked.ids).values(), *vars(worked.prompts).values()]
    assert {"--patch", "--merge"} <= {*offered(worked, "git guard undo --")}


def test_sessions(worked):
    worked.agent("touch theirs", session="s2")
    for line in ("guard undo --session ", "guard timeline src --session s", "guard diff --session = "):
        assert offered(worked, line) == ["s2", "s1"]
    assert offered(worked, "git guard undo --session=") == ["--session=s2", "--session=s1"]


def test_commands(fresh):
    assert {"timeline", "diff", "rewind", "save", "git"} <= {*offered(fresh, "git guard ")}
    assert {"log", "blame"} <= {*offered(fresh, "git guard git ")}
    assert "--since" in offered(fresh, "guard timeline --")


def test_it_takes_no_snapshot_and_waits_for_no_lock(worked):
    with finding.timeline(worked.request()):
        worked.write("later")
        assert offered(worked, "guard undo ")[:2] == ["good", worked.ids.move]


def test_it_is_silent_outside_a_repository(home):
    for line in ("guard undo ", "guard rewind ", "guard diff --session "):
        done = guard("completion", "bash", "--for", line, cwd=home, check=True)
        assert done.stdout + done.stderr == ""
    assert os.listdir(home) == [".gitconfig"]


def test_through_gits_own_completion_for_bash(worked):
    gits = "/usr/share/bash-completion/completions/git"
    if not os.path.exists(gits):
        pytest.skip("git's bash completion is not installed")
    cases = {"rewind goo": "good", "undo --session s": "s1", "undo --session = s": "s1", "git bla": "blame"}
    script = f'source {gits}; eval "$(git guard completion bash)"\n'
    for typed in cases:
        script += f"COMP_WORDS=(git guard {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); COMPREPLY=()\n"
        script += f"COMP_LINE={shlex.quote('git guard ' + typed.replace(' = ', '='))}; COMP_POINT=${{#COMP_LINE}}\n"
        script += "__git_wrap__git_main; echo ${COMPREPLY[@]}\n"
    assert worked.bash(script).stdout.split("\n")[:-1] == list(cases.values())
