"""What is up for review, and what keeping and rejecting do."""

import json
import sqlite3
import subprocess
import sys

import pytest

from git_guard._base.errors import GuardError
from git_guard._following import tidings
from git_guard._restore import apply
from git_guard._review.selecting import Stale
from git_guard._store import locks

import made_up
from stepping import lines
from support import run

TWO = "sed -i -e '2s/.*/first change/' -e '19s/.*/second change/' src/a.py"


def test_a_hunk_has_its_steps_and_prompts_and_applies_as_a_patch(work):
    one = work.step("sed -i '2s/.*/first change/' src/a.py")
    work.prompt("two")
    two = work.step("sed -i '4s/.*/next to it/' src/a.py; echo new >'a b.txt'")
    new, both = work.hunks()
    assert (both.steps, len(both.turn_ids), new.steps) == ([one, two], 2, [two])
    work.git("apply", "-R", stdin=both.patch + new.patch)
    assert not work.git("status", "--short")


def test_changes_that_cancel_out_are_no_hunks(work):
    work.step(f"{TWO}; echo x >scratch; rm src/b.py")
    work.step("git checkout -q src; rm scratch")
    assert not work.hunks()


@pytest.mark.parametrize("is_recorded", [False, True])
def test_the_person_takes_over_a_line_by_editing_it(work, is_recorded):
    work.step("sed -i -e '5s/.*/total = 1/' -e '6s/.*/count = 2/' src/a.py")
    work.user("sed -i 's/total = 1/total = 100/' src/a.py")
    if is_recorded:
        work.prompt("two")
    assert work.changed() == ["-line 06 of the module a", "+count = 2"]
    work.reject()
    assert work.text("src/a.py") == lines("a", {5: "total = 100"})


def test_a_dropped_function_comes_back_though_the_next_line_has_changed(work):
    work.step("sed -i 5,8d src/a.py")
    work.user("sed -i 's/line 09.*/mine/' src/a.py")
    work.reject()
    assert work.text("src/a.py") == lines("a", {9: "mine"})


def test_what_the_person_put_back_by_hand_is_no_hunk_and_what_they_add_to_a_new_file_stays(work):
    work.step(f"{TWO}; seq 5 >new.txt; printf last >>src/b.py")
    work.user("git checkout -q src/a.py; echo mine >>new.txt; printf '\\nmine\\n' >>src/b.py")
    assert work.kinds() == [("new.txt", "lines"), ("src/b.py", "lines")]
    work.reject()
    assert work.text("new.txt") == "mine\n" and work.text("src/b.py") == lines("b") + "mine\n"


def test_an_agents_loss_of_the_persons_edit_is_a_hunk(work):
    work.user("echo mine >>src/a.py")
    work.step("git checkout -q src/a.py")
    assert work.changed() == ["-mine"]


def test_after_a_keep_only_the_new_change_comes_up_also_if_it_goes_back(work):
    work.step(TWO)
    work.keep(work.hunk("first"))
    work.step("sed -i '2s/.*/line 02 of the module a/' src/a.py")
    assert work.hunk("first").changed == ["-first change", "+line 02 of the module a"]
    work.reject()
    assert work.text("src/a.py") == lines("a", {2: "first change"})


def test_a_rejection_that_is_taken_back_after_the_rest_was_kept_comes_up_again(work):
    work.step(TWO)
    work.reject(work.hunk("first"))
    work.keep()
    work.redo()
    assert work.changed() == ["-line 02 of the module a", "+first change"]


def test_undoing_kept_work_brings_up_nothing_unless_an_agent_does_it(work):
    step = work.step(TWO)
    work.keep()
    work.undo(step)
    assert not work.hunks()
    work.redo()
    assert not work.hunks()
    work.agent(f"git guard undo {step}")
    assert len(work.hunks()) == 2


def test_hunks_go_and_come_with_an_undo_a_stash_and_a_switch(work):
    step = work.step(TWO)
    ids = [each.id for each in work.hunks()]
    work.user("sed -i '10s/.*/mine/' src/a.py")
    work.undo(step)
    assert not work.hunks()
    work.redo()
    work.user("git stash -q")
    work.prompt("look")
    assert not work.hunks()
    work.user("git stash pop -q")
    assert [each.id for each in work.hunks()] == ids
    work.step("git switch -qc topic; git commit -qam work")
    work.user("git switch -q main")
    work.prompt("look again")
    assert not work.hunks()
    work.user("git switch -q topic")
    assert [each.id for each in work.hunks()] == ids


@pytest.mark.parametrize("is_recorded", [False, True])
def test_what_the_person_commits_is_kept_but_not_what_an_agent_commits(work, is_recorded):
    work.step("echo agents >>src/b.py; git commit -qam mine")
    work.step(f"{TWO}; echo new >new.txt; rm src/c.py; git mv .gitignore ignores")
    work.user(
        "printf 'y\\nn\\n' | git add -p src/a.py; sed -i 1d src/b.py"
        "; git add new.txt src/b.py src/c.py; git commit -qm part"
    )
    if is_recorded:
        work.prompt("two")
    assert work.changed() == ["-line 19 of the module a", "+second change", "+agents"]
    assert len(work.hunks()) == 2


def test_a_later_change_to_what_was_staged_is_all_that_is_left_after_the_commit(work):
    work.step("printf 'one\\ntwo\\n' >new.txt")
    work.user("git add new.txt")
    work.step("sed -i s/two/three/ new.txt")
    work.user("git commit -qm new")
    assert work.changed() == ["-two", "+three"]


@pytest.mark.parametrize(
    "command", ["git switch -q topic", "git merge -q topic", "git pull -q . topic", "git reset -q --hard topic"]
)
@pytest.mark.parametrize("is_older", [False, True])
def test_a_checkout_is_one_line(home, work, command, is_older):
    if is_older:  # than the timeline
        work = work.start(home / "other")
    work.user(
        "git switch -qc topic; echo theirs | tee -a src/b.py >new.txt; git add .; git commit -qm t; git switch -q main"
    )
    work.agent(f"{command}; echo own >>src/c.py")
    assert work.changed() == ["+own"]
    assert work.guard("review", "--list").stdout.count("checked out existing commits") == 1
    work.keep()
    assert work.guard("review", "--list").stdout == "No hunk is up for review.\n"


@pytest.mark.parametrize("setting", ["true", "false"])
@pytest.mark.parametrize("options", ["", "--amend"])
def test_an_edit_that_is_committed_in_the_same_call_is_no_checkout(work, setting, options):
    work.user(f"git config core.logAllRefUpdates {setting}; rm -r .git/logs")
    work.step(f"echo own >>src/a.py; git commit -qam own {options}")
    assert work.changed() == ["+own"]


UPSTREAM = "git switch -qc up; sed -i '19s/.*/theirs/' src/a.py; git commit -qam up; git switch -q main"


@pytest.mark.parametrize(
    "calls",
    [
        ["EDIT; git commit -qam own; git pull -q --rebase . up"],
        ["EDIT", "git commit -qam own; git rebase -q up"],
        ["EDIT", "git pull -q --autostash . up"],
        ["EDIT", "git stash -q; git merge -q up; git stash pop -q"],
        ["git switch -qc f; EDIT; git commit -qam own; git switch -q up; git merge -q --no-edit f"],
        ["git switch -qc f; EDIT; git commit -qam own", "git switch -q up", "git merge -q --no-edit f"],
    ],
)
def test_a_calls_own_lines_are_told_from_those_that_it_pulled_into_the_same_file(work, calls):
    work.user(UPSTREAM)
    for call in calls:
        work.step(call.replace("EDIT", "sed -i '2s/.*/own/' src/a.py"))
    assert work.changed() == ["-line 02 of the module a", "+own"]
    work.reject()
    assert work.text("src/a.py") == lines("a", {19: "theirs"})


def test_the_persons_commit_is_kept_though_they_have_rebased_it_since(work):
    work.user(UPSTREAM)
    work.step("sed -i '2s/.*/own/' src/a.py")
    work.user("git commit -qam ok; git rebase -q up")
    assert not work.hunks()
    work.prompt("two")
    assert not work.hunks()


def test_the_persons_stash_is_not_the_agents_for_being_popped(work):
    work.user("echo mine | tee notes >>src/a.py; git stash -qu")
    work.step("git stash pop -q; echo own >>src/b.py")
    assert work.changed() == ["+own"]


@pytest.mark.parametrize(
    ("away", "back"), [("git stash -q", "git stash apply -q"), ("mv src/a.py ..", "mv ../a.py src")]
)
def test_hunks_come_back_with_the_file(work, away, back):
    work.step(TWO)
    for script in (away, back):
        work.user(script)
        work.prompt("next")
    assert len(work.hunks()) == 2


def test_what_the_person_types_again_after_rejecting_it_is_theirs(work):
    work.step(TWO)
    work.reject()
    work.user(TWO)
    assert not work.hunks()


def test_a_sparse_checkout_is_no_hunk(work):
    work.step("git sparse-checkout set docs")
    assert not (work / "src").exists() and not work.hunks()


def test_of_a_merge_that_conflicts_only_the_conflict_comes_up(work):
    work.user("git switch -qc topic; echo theirs | tee -a src/b.py >>src/a.py; git commit -qam t; git switch -q main")
    work.user("echo ours >>src/a.py; git commit -qam o")
    work.step("git merge -q topic || true")
    assert work.kinds() == [("src/a.py", "lines")]


ODD = {
    "binary": ("printf 'a\\0b' >blob.bin", "printf 'a\\0c' >blob.bin", ["replaced"]),
    "text to binary": ("", "printf '\\0' >>src/a.py", ["replaced"]),
    "rename": ("", "mkdir lib; mv src/a.py lib/z.py", ["renamed"]),
    "rename and edit": ("", "mv src/a.py z.py; echo more >>z.py", ["renamed", "lines"]),
    "mode": ("", "chmod 700 src/a.py", ["mode"]),
    "empty": (": >was", "rm was; : >is", ["added", "deleted"]),
    "emptied": ("", ": >src/a.py", ["lines"]),
    "crlf": ("printf 'a\\r\\nb\\r\\n' >dos.txt", "printf 'a\\r\\nc\\r\\n' >dos.txt", ["lines"]),
    "line ends": ("printf 'a\\r\\nb\\rc' >dos.txt", "printf 'a\\nb\\rc' >dos.txt", ["lines"]),
    "no final newline": ("printf a >end.txt", "printf 'a\\nb' >end.txt", ["lines"]),
    "not utf-8": (
        "printf '\\xe9\\n' >$'caf\\xe9'",
        "printf '\\xe8\\n' | tee $'new\\n\\xff' >>$'caf\\xe9'",
        ["lines", "added"],
    ),
    "symlink": ("ln -s one link", "ln -sfn two link", ["replaced"]),
    "file to symlink": ("", "ln -sf b.py src/a.py", ["replaced"]),
    "folder": ("mkdir -m 700 own; seq 3 >own/x", "rm -r own; mkdir -p a/b; seq 9 99 >a/b/c", ["added", "deleted"]),
    "file to folder": ("echo x >thing", "rm thing; mkdir thing; echo y >thing/in", ["deleted", "added"]),
    "large": ("seq 1000000 >big.txt", "echo more >>big.txt", ["replaced"]),
}


@pytest.mark.parametrize("kind", ODD)
def test_every_kind_of_change_shows_and_can_be_rejected_or_kept(work, kind):
    setup, change, kinds = ODD[kind]
    work.user(setup)
    before = work.files()
    work.step(change)
    after = work.files()
    assert [each.kind for each in work.hunks()] == kinds
    assert not work.reject().not_restored
    assert work.files() == before and not work.hunks()
    work.redo()
    for hunk in work.hunks():
        work.keep(hunk)
    assert work.files() == after and not work.hunks()


def test_hunks_follow_the_persons_rename(work):
    work.step(TWO)
    work.user("mv src/a.py z.py; sed -i '10s/.*/mine/' z.py")
    assert work.kinds() == [("z.py", "lines")] * 2
    work.reject()
    assert work.text("z.py") == lines("a", {10: "mine"})


def test_a_file_that_is_moved_aside_and_written_anew_is_an_edit(work):
    work.step("mv src/a.py src/a.bak")
    work.step("sed 2d src/a.bak >src/a.py")
    assert work.kinds() == [("src/a.bak", "added"), ("src/a.py", "lines")]


def test_what_was_staged_whole_is_rejected_there_too(work):
    work.step(f"{TWO}; git mv src/b.py z.py; git rm -q src/c.py; echo x >new.txt; git add .")
    before = work.git("ls-files", "--stage")
    work.reject(*(each for each in work.hunks() if "+first change" not in each.changed))
    assert work.git("status", "--short") == "M  src/a.py"
    work.redo()
    assert work.git("ls-files", "--stage") == before


def test_what_someone_writes_during_a_rejection_is_no_part_of_it(work, monkeypatch):
    work.step(TWO)
    write = apply._write
    with monkeypatch.context() as patched:
        patched.setattr(apply, "_write", lambda *given: (work.write("NOTES.md"), write(*given))[1])
        work.reject()
    assert work.changes()[:2] == [("guard", {"src/a.py": "modified"}), ("outside", {"NOTES.md": "added"})]
    work.redo()
    assert (work / "NOTES.md").exists() and len(work.hunks()) == 2


def test_a_rename_is_not_rejected_over_another_file(work):
    work.step("mv src/a.py z.py")
    work.user("echo mine >src/a.py")
    before = work.files()
    with pytest.raises(GuardError, match=r"something else is now at src/a\.py"):
        work.reject()
    assert work.files() == before


def test_a_file_that_was_moved_in_goes_back(work, home):
    (home / "report.txt").write_text("the only copy\n")
    work.git("config", "guard.profile", "unattended")
    work.agent("mv ../report.txt .")
    work.reject()
    assert (home / "report.txt").read_text() == "the only copy\n" and not (work / "report.txt").exists()


def test_a_file_that_was_moved_in_over_another_is_never_gone_from_both_places(work, home):
    (home / "report.txt").write_text("the only copy\n")
    work.git("config", "guard.profile", "unattended")
    work.agent("mv ../report.txt src/a.py")
    assert "moves it back" in work.reject().not_restored[0]
    assert work.text("src/a.py") == "the only copy\n"


def test_an_open_file_is_left_and_a_database_goes_back_and_a_log_is_no_hunk(work):
    work.user("echo '*.log' >>.gitignore; sqlite3 app.db 'create table t(x); insert into t values (1)'")
    work.step("echo x >out.csv; echo x >app.log; sqlite3 app.db 'delete from t'")
    assert work.kinds() == [("app.db", "replaced"), ("out.csv", "added")]
    holds = [sys.executable, "-c", "f = open('out.csv', 'a'); print(flush=True); input()"]
    with subprocess.Popen(holds, cwd=work.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        assert "out.csv" in work.reject().warnings[0]
        job.communicate(b"\n")
    assert sqlite3.connect(work / "app.db").execute("select x from t").fetchall() == [(1,)]
    assert work.kinds() == [("out.csv", "added")]


def test_an_id_outlives_edits_around_it_and_a_stale_one_changes_nothing(work):
    work.step(TWO)
    first, second = work.hunks()
    work.user("sed -i '1i mine' src/a.py")
    work.step("sed -i 's/first change/changed again/' src/a.py")
    before = work.files()
    with pytest.raises(Stale):
        work.reject(second, first)
    assert work.files() == before and work.hunk("second").id == second.id


def test_a_prompts_id_takes_its_part_of_a_shared_hunk(work):
    work.step("sed -i -e '2s/.*/by one/' -e '19s/.*/both/' src/a.py")
    work.prompt("two")
    work.step("sed -i -e '4s/.*/by two/' -e 's/both/both again/' src/a.py")
    done = work.guard("review", "--reject", work.steps()[0]["turn_id"], check=True)
    assert work.text("src/a.py") == lines("a", {2: "by one", 19: "both again"})
    assert "other prompts changed the same lines: 1 hunk" in done.stderr


def test_looking_takes_no_lock_and_makes_no_step(work):
    work.step(TWO)
    work.user("echo mine >>src/a.py")
    chain = work.chain()
    tip = chain.tip()
    with locks.held(chain.private, chain.lock):
        assert len(json.loads(work.guard("review", "--json", check=True).stdout)) == 2
    assert chain.tip() == tip


def test_what_was_kept_stays_kept_through_a_collection(work):
    work.step("echo old >>src/a.py")
    work.step(TWO)
    work.keep(work.hunk("first"))
    work.step("echo new >>src/b.py")
    work.guard("gc", check=True)
    assert len(work.hunks()) == 2 and "+first change" not in work.changed()


def test_the_agent_hears_every_comment_once_and_none_that_was_taken_back(work):
    work.step("for n in 1 2 3 4 5 6 7; do echo $n >$n.txt; done")
    *hunks, kept, last = work.hunks()
    for hunk in hunks:
        work.reject(hunk, why=f"not {hunk.path}")
    work.keep(kept, why="well done")
    work.reject(last, why="never mind")
    work.redo()
    heard = "\n".join(tidings.collect("s1", "", str(work.path)))
    assert all(f"not {hunk.path}" in heard for hunk in hunks) and "well done" in heard and "never mind" not in heard
    assert not tidings.collect("s1", "", str(work.path))


def test_an_agent_may_look_and_reject_its_own_but_not_keep(work):
    work.step(TWO)
    id = work.hunks()[0].id
    for command in ("--keep-all", f"--keep {id}", f"--json --keep {id}", "$(cat flags)"):
        assert work.check(f"git guard review {command}").code == "BLOCK_GUARD_TAMPER"
    assert work.check("BROWSER=./mine git guard review").decision == "BLOCK"
    for command in ("review --list", f"review --reject {id} -m --keep-all", "blame src/a.py"):
        assert work.agent(f"git guard {command}").decision == "ALLOW"
    other = work.hunks()[0].id
    assert work.agent(f"git guard review --reject {other}", session="s2").code == "OTHER_SESSION"


def test_an_agent_cannot_keep_through_a_script_where_its_host_is_known(work):
    work.step(TWO)
    with work.call("./a-script"):
        assert "only the user" in work.guard("review", "--keep-all", env={"CLAUDECODE": "1"}).stderr
    assert len(work.hunks()) == 2


def test_credentials_are_masked_in_each_hunk_that_has_one(work):
    token, password = made_up.token(), made_up.password()
    work.step(f"{TWO}; sed -i 's/second change/key = {token}/' src/a.py; echo A={password} >.env; cp .env copy.txt")
    printed = work.guard("review", "--json").stdout + work.guard("review", "--list").stdout
    assert token not in printed and password not in printed
    assert {(each.path, *each.flags) for each in work.hunks()} == {
        (".env", "secret"), ("src/a.py", "secret"), ("src/a.py",), ("copy.txt",)
    }  # fmt: skip
    work.git("apply", "-R", "--check", stdin=work.hunk("first").patch)
    assert password in work.guard("review", "--list", "--reveal").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "error"),
    [
        ("--keep", 129, "name the hunks"),
        ("--keep abcd1234", 1, "there is no hunk 'abcd1234'"),
        ("--reject zzzzz", 1, "zzzzz is neither"),
        ("--keep-all --reject x", 129, "give only one"),
        ("--list -m why", 129, "need --keep"),
        ("--keep-all -m " + "x" * 4001, 1, "at most 4,000 characters"),
        ("--port 99999", 129, "range"),
    ],
    ids=range(7),
)
def test_bad_input_is_named_and_changes_nothing(work, arguments, status, error):
    work.step(TWO)
    done = work.guard("review", *arguments.split())
    assert (done.returncode, error in done.stderr, len(work.hunks())) == (status, True, 2)


def test_a_dry_run_decides_nothing(work):
    work.step(TWO)
    first, second = work.hunks()
    report = json.loads(work.guard("review", "--reject", first.id[:5], "-n", "--json", check=True).stdout)
    assert report["files"] == [{"path": str(work / "src/a.py"), "action": "replace"}] and report["hunks"] == [first.id]
    assert work.guard("review", "--keep", second.id, "-n").stdout == "Would keep 1 hunk in 1 file.\n"
    assert len(work.hunks()) == 2


@pytest.mark.parametrize("layout", ["sha256", "plain", "unborn"])
def test_other_layouts(home, work, layout):
    there = type(work)(home / layout)
    if layout != "plain":
        there.git("init", "-q", *(["--object-format=sha256"] if layout == "sha256" else []))
    there.write("src/a.py", lines("a"))
    assert there.guard("review", "--json", check=True).stdout == "[]\n"
    there.step(TWO)
    there.keep(there.hunk("first"))
    there.reject()
    assert there.text("src/a.py") == lines("a", {2: "first change"}) and not there.hunks()


def test_no_hook_imports_the_pages_libraries(work):
    payload = work.payload("rm src/a.py")
    done = run(sys.executable, "-X", "importtime", "-m", "git_guard", "hook", "claude", stdin=payload, cwd=work.path)
    assert "git_guard._operations" in done.stderr
    assert not any(name in done.stderr for name in ("starlette", "uvicorn", "jinja2", "pygments", "_review"))
