"""What the skill teaches works in a sandbox, and leaves the history that it would have left outside."""

import json
import os
import re

import pytest
from sandbox.boxed import KINDS, Boxed

from git_guard._following import tidings
from git_guard._operations import guarding

EDIT = "echo more >> src/a.py"

# The person's preparation, and then the agent's calls.
CASES = {
    "undo, repeated": ("", [EDIT, "mkdir new; echo x > new/made", "git guard undo", "git guard undo --last"]),
    "redo": ("echo only > notes", ["rm notes", "git guard undo", "git guard redo", "git guard undo"]),
    "a merge": ("", ["echo top | cat - src/a.py > b; mv b src/a.py", EDIT, "git guard undo {first}"]),
    "a path": ("", [f"{EDIT}; echo x > made", "git guard undo {first} made"]),
    "a turn": ("", [EDIT, "rm -r src", "git guard undo --turn"]),
    "a deleted file": ("echo only > notes", ["rm -r notes src", "git guard undo {txid}", "git guard redo"]),
    "an overwritten file": ("echo only > notes", ["echo x > notes", "git guard undo {txid}"]),
    "restore": ("echo 1 > one; echo 2 > two", ["rm one two", "git guard restore {txid} one", "git guard restore"]),
    "restore from a step": ("", [EDIT, "git guard restore --force {first} src/a.py"]),
    "rewind": ("", ["git guard save x && echo x > made", EDIT, "git guard save", "git guard rewind x"]),
    "a rejection": ("", [EDIT, "echo x > src/z", "git guard review --reject {hunk}", "git guard redo"]),
    "a move": ("echo only > notes", ["mv notes src/moved", "git guard undo"]),
    "a folder that is not covered": (
        "mkdir node_modules; echo x > node_modules/x",
        ["mv node_modules src", "git guard undo"],
    ),
    "a sparse checkout": ("git sparse-checkout set src", ["rm -r src", "git guard undo"]),
    "other line ends": ("git config core.autocrlf true; rm -r src; git checkout -q .", [EDIT, "git guard undo"]),
    "a database": ("sqlite3 db 'create table t(x)'", ["sqlite3 db 'insert into t values (1)'", "git guard undo"]),
    "a mode and a link": ("", ["chmod +x src/a.py; ln -s a.py src/link", "git guard undo"]),
    "a build after it": ("", [EDIT, "git guard undo && echo built > out"]),
    "the same file again": ("", [EDIT, "git guard undo && echo other >> src/a.py", "git guard undo"]),
    "the same change again": ("", ["echo x > made", "git guard undo && echo x > made"]),
}
WITH_GIT = {
    "a commit": ("", [f"{EDIT}; git commit -qam more", "git guard undo", "git guard redo", "git guard undo"]),
    "a reset": (f"{EDIT}; git add .; {EDIT}", ["git reset -q --hard", "git guard undo {txid}"]),
    "a branch": ("", ["git guard save x", "git switch -qc other", "git guard rewind x"]),
}


def filled(line, work):
    values = {
        "first": lambda: next(step["id"] for step in work.steps()[::-1] if step["by"] == "agent"),
        "txid": lambda: work.log()[-1]["txid"],
        "hunk": lambda: json.loads(work.guard("review", "--json").stdout)[0]["id"],
    }
    return re.sub(r"\{(\w+)\}", lambda match: values[match[1]](), line)


def played(path, kind, preparation, lines):
    work = Boxed.start(path)
    work.kind = kind
    work.user(preparation or ":")
    for line in lines:
        done = work.does(filled(line, work), turn="t1")
        if line.startswith("git guard"):
            assert (done.stderr, done.notes) == ("", ())
        for id in re.findall(r"`git guard undo (\w+)` takes this back", done.stdout):
            assert id in [step["id"] for step in work.steps() if step["by"] == "guard"]
    work.fsck()
    assert tidings.collect("s1", "", str(path)) == []
    state = work.state()
    return work.history(), state["files"], state["index"], state["head"], list(state["refs"])


def compare(home, kind, case):
    assert played(home / "inside", kind, *case) == played(home / "outside", None, *case)
    assert not [*home.parent.rglob(".git-guard-*"), *home.rglob("private.git")]


@pytest.mark.parametrize("case", CASES)
def test_it_is_as_if_it_had_run_outside(home, case):
    compare(home, KINDS[list(CASES).index(case) % len(KINDS)], CASES[case])


@pytest.mark.thorough
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", CASES)
def test_in_every_kind_of_sandbox(home, case, kind):
    compare(home, kind, CASES[case])


@pytest.mark.parametrize("case", WITH_GIT)
def test_gits_state_goes_back_where_it_can_be_written(home, case):
    compare(home, "claude", WITH_GIT[case])


def test_nothing_is_changed_where_gits_state_cannot_be_written(work):
    work.agent(f"{EDIT}; git commit -qam more")
    work.agent("echo x > made")
    before = work.state(), work.history()
    for line in ("git guard undo --session s1", "git guard commit --last -m made"):
        done = work.boxed(line)
        assert done.returncode == 1 and "is not writable" in done.stderr and "outside it" in done.stderr
        assert (work.state(), work.history()) == before


def test_commit(work):
    work.kind = "claude"
    work.does(EDIT)
    assert work.does("git guard commit --last -m more").stderr == ""
    assert work.git("status", "--porcelain") == "" and "more" in work.git("log", "-1", "--format=%s")


def ageless(text):
    return re.sub(r"(\d+ \w+ ago|just now) *", "", text)


def test_the_readers_need_no_hook(work):
    work.user("echo only > notes")
    work.does("git guard save x")
    work.does(f"rm notes; {EDIT}")
    txid = work.log()[0]["txid"]
    readers = ("timeline", "timeline --prompts", "diff --last", "diff x", "log", f"show {txid}", "blame src/a.py")
    for line in (*readers, "review --list", "check 'rm src/b.py'", "scan --redact src/b.py", "undo -n", "status"):
        inside, outside = work.inside(f"git guard {line}"), work.bash(f"git guard {line}")
        assert (inside.returncode, inside.stderr) == (0, outside.stderr), line
        assert ageless(inside.stdout) == ageless(outside.stdout)
    work.user("echo mine > new")
    assert "may be missing" in work.inside("git guard diff x").stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_name_is_for_the_moment_of_the_save(work, kind):
    work.kind = kind
    work.does(EDIT)
    then = work.state()
    said = work.does(f"git guard save && git guard save && git guard save mine && {EDIT}").stdout
    assert re.findall(r"Saved as ([\w-]+)", said) == ["save-1", "save-2", "mine"]
    for name in ("save-1", "save-2", "mine"):
        work.user("echo later >> src/b.py")
        work.guard("rewind", name, check=True)
        assert work.state() == then


def test_a_folder_with_no_repository(home):
    work = Boxed(home / "plain")
    work.write("notes")
    inner = Boxed.start(home / "plain/inner")
    work.does("echo more >> inner/src/a.py")
    then = work.files()
    work.does("git guard save x")
    work.does("echo more >> notes")
    work.does("git guard rewind x")
    assert work.files() == then and inner.git("status", "--porcelain") != ""


def test_a_save_that_has_not_run_gives_no_name(work):
    work.before("git guard save declined")
    work.boxed("false && git guard save skipped")
    for name in ("declined", "skipped"):
        assert work.guard("rewind", name).returncode == 1


@pytest.mark.parametrize("kind", KINDS)
def test_without_the_hook_after_it_the_next_command_records_it(work, kind):
    work.kind = kind
    work.does("echo x > made")
    then = work.state()
    work.before("git guard save x; git guard undo")
    assert work.inside("git guard save x; git guard undo").returncode == 0
    work.guard("redo", check=True)
    assert work.state() == then
    assert [(step["by"], step["session"]) for step in work.steps()][1:] == [("guard", "s1"), ("agent", "s1")]
    assert work.guard("diff", "x", check=True).stdout == ""


def test_without_the_hook_after_it_the_next_undo_is_judged_by_what_is_left(work):
    work.does("echo x > theirs", session="s2")
    work.does("echo x > made")
    work.before("git guard undo")
    work.inside("git guard undo")
    assert guarding.before(work.request("git guard undo")).code == "OTHER_SESSION"


def test_another_session_hears_of_an_undo_that_the_person_has_approved(work):
    work.does("echo x > theirs", session="s2")
    work.does("git guard undo")
    assert [step["undone"] for step in work.steps()] == [False, True]
    assert "changed theirs" in tidings.collect("s2", "", str(work.path))[0]


def test_a_loss_later_in_the_line_is_still_noticed(work):
    work.user("echo 'the only copy' > notes")
    work.does(EDIT)
    request = work.before("git guard undo && make")
    work.inside("git guard undo && rm notes")
    (note,) = guarding.after(request)
    assert "notes" in note and "a.py" not in note
    work.guard("undo", check=True)
    assert os.path.exists(work / "notes") and "more" not in (work / "src/a.py").read_text()
