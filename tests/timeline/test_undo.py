"""Taking steps back while later work stays."""

import pytest

from git_guard._base.errors import GuardError
from git_guard._operations import turning
from git_guard._operations.putback import InTheWay

from stepping import Work, lines, warnings


def undone(work):
    return {step.snapshot.id for step in work.timeline() if step.undone}


@pytest.mark.parametrize("command", ["rm NOTES.md", "make"])
@pytest.mark.sweep(every=2)
def test_a_step_and_its_transaction_are_undone_together(work, command):
    def state():
        return work.log()[-1]["state"]

    work.write("NOTES.md")
    step = work.step("rm NOTES.md", command)
    undo = work.undo(step).step
    assert state() == "RESTORED"
    work.undo(undo)
    assert state() == "RESTORABLE" and undone(work) == {undo}
    work.undo_transaction()
    assert step in undone(work)
    work.undo(work.snapshots()[0].id)
    assert state() == "RESTORABLE" and step not in undone(work) and not (work / "NOTES.md").exists()


def test_repeating_last_goes_further_back_and_an_undone_undo_makes_steps_live(work):
    one, two = work.step("touch one"), work.step("touch two")
    work.undo()
    undo = work.undo().step
    assert undone(work) == {one, two}
    with pytest.raises(GuardError, match="no agent's step is left"):
        work.undo()
    with pytest.raises(GuardError, match="undone already"):
        work.undo(one)
    work.undo(undo)
    assert [step.id for step in work.undo().plans[0].steps] == [one]


def test_repeating_turn_goes_further_back(work):
    states = []
    for prompt in ("first", "second"):
        states.append(work.state())
        turning.begin(work.request(), prompt)
        work.step(f"echo {prompt} >> src/a.py")
        work.step(f"git commit -qam {prompt}")
    for state in reversed(states):
        work.undo(turn=True)
        assert work.state() == state


def test_with_paths_only_files_go_back_and_the_step_stays_live(work):
    step = work.step("sed -i s/02/two/ src/*.py; git commit -qam two")
    work.undo(step, "src/a.py")
    assert work.git("status", "--porcelain") == " M src/a.py" and undone(work) == set()


@pytest.mark.parametrize("renamed", ["by the step", "since"])
@pytest.mark.sweep(every=2)
def test_a_merge_follows_renames(work, renamed):
    move = "mv src/a.py moved.py"
    step = work.step("sed -i s/02/wrong/ src/a.py" + f"; {move}" * (renamed == "by the step"))
    work.user(f"{move}; " * (renamed == "since") + "sed -i s/19/mine/ moved.py; chmod 600 moved.py")
    work.undo(step)
    here, gone = ("moved.py", "src/a.py") if renamed == "since" else ("src/a.py", "moved.py")
    assert work.files()[here] == ("file", lines("a").replace("19", "mine").encode(), 0o600)
    assert not (work / gone).exists()


def test_staged_changes_are_merged_too(work):
    step = work.step("sed -i s/02/wrong/ src/a.py; git add src")
    work.user("sed -i s/19/mine/ src/a.py; git add src")
    work.undo(step)
    assert work.git("show", ":src/a.py") + "\n" == lines("a").replace("19", "mine") and work.git("diff") == ""


@pytest.mark.parametrize(
    ("script", "later", "name"),
    [
        ("git rm -q --cached src/a.py", "rm src/a.py; mkdir src/a.py; touch src/a.py/b; git add src", "src/a.py/b"),
        ("git branch -qD topic", "git branch topic/deep", "topic/deep"),
        ("git branch -f topic HEAD~", "git switch -q topic", "topic"),
        ("git branch made", "git switch -q made", "made"),
        ("git merge --abort", "git -c sequence.editor='echo break >' rebase -qi HEAD", "merge or rebase"),
        ("echo x > new", "echo y > new", "new"),
        ("seq 30 > new", "mv new renamed", "renamed"),
        ("rm src/a.py", "echo y > src/a.py", "src/a.py"),
        ("echo x >> src/a.py", "rm src/a.py", "src/a.py"),
    ],
)
@pytest.mark.sweep(every=5)
def test_a_conflict_changes_nothing_and_forcing_it_can_be_undone(work, script, later, name):
    work.user("git commit -q --allow-empty -m two; git branch topic")
    if "merge" in script:
        work.user("git switch -q --detach HEAD~; git merge -q --no-ff --no-commit topic")
    step = work.step(script + "; touch other")
    work.user(later)
    before = work.state()
    with pytest.raises(InTheWay, match=name):
        work.undo(step)
    assert work.state() == before
    forced = work.undo(step, force=True).step
    assert not (work / "other").exists()
    work.undo(forced)
    assert work.state() == before


@pytest.mark.parametrize("branch", ["main", "HEAD"])
@pytest.mark.sweep(every=2)
def test_force_leaves_newer_commits_on_a_rescue_branch(work, branch):
    work.git("checkout", "-q", "main" if branch == "main" else "--detach")
    step = work.step("echo x >> src/a.py; git commit -qam one")
    work.user("echo y >> src/b.py; git commit -qam mine")
    with pytest.raises(InTheWay, match=branch):
        work.undo(step)
    assert f"{branch}-before-{step}" in warnings(work.undo(step, force=True))
    assert work.git("log", "--format=%s") == "start" and work.git("status", "--porcelain") == "M  src/b.py"
    assert work.git("log", "--format=%s", f"{branch}-before-{step}").split() == ["mine", "one", "start"]


@pytest.mark.parametrize("take_back", [Work.rewind, Work.undo])
@pytest.mark.sweep(every=2)
def test_a_branch_that_falls_behind_what_was_pushed(work, take_back):
    work.push()
    step = work.step("git commit -q --allow-empty -m one; git push -q origin main; git commit -q --allow-empty -m two")
    assert "main falls 1 commit behind what was pushed" in warnings(take_back(work, step))
    assert work.git("log", "-1", "--format=%s", "origin/main") == "one"


def test_the_timeline_can_be_turned_off(work, home):
    step = work.step("touch one")
    work.git("config", "guard.checkpoint", "false")
    assert work.step("touch two") == step
    for command in (work.timeline, work.undo, lambda: work.rewind(step), lambda: work.save("now")):
        with pytest.raises(GuardError, match="turned off"):
            command()
    work.git("config", "guard.checkpoint", "true")
    assert work.changes()[0] == ("outside", {"two": "added"})


@pytest.mark.parametrize("renamed_by", ["the step", "later work"])
def test_the_index_is_merged_across_a_rename(work, renamed_by):
    text = "".join(f"line {number} of the module\n" for number in range(20))
    work.write("old.py", text)
    work.bash("git add old.py; git commit -qm old")
    rename, edit = "git mv old.py new.py", "sed -i 's/line 3 /edited /' ???.py; git add -u"
    step = work.step(rename if renamed_by == "the step" else edit)
    work.bash(edit if renamed_by == "the step" else rename)
    work.undo(step)
    name, expected = ("old.py", text.replace("line 3 ", "edited ")) if renamed_by == "the step" else ("new.py", text)
    assert work.git("ls-files", "???.py") == name and work.git("show", f":{name}") + "\n" == expected
    assert (work / name).read_text() == expected and work.git("diff") == ""


def test_a_step_that_its_transaction_only_half_restores_stays_live(work):
    work.write("NOTES.md")
    work.step("touch earlier")
    before = work.state()
    work.step("rm NOTES.md; echo junk > junk")
    work.undo_transaction()
    work.undo()
    assert work.state() == before


def test_an_undo_brings_back_what_only_the_transaction_has(work):
    work.write("small")
    work.agent("truncate -s 300M small; touch new")
    assert not work.undo().not_restored
    assert (work / "small").read_text().startswith("the only copy") and not (work / "new").exists()
    assert work.log()[-1]["state"] == "RESTORED"


def test_a_transaction_with_more_than_a_rewind_takes_back_is_not_marked_restored(work):
    file = work.write("../small")
    txid = work.agent("echo x > ../small; touch new").txid
    done = work.rewind(work.snapshots()[0].id)
    assert f"`git guard undo {txid}` brings it back" in warnings(done)
    assert work.log()[0]["state"] == "RESTORABLE"
    work.undo_transaction()
    assert file.read_text().startswith("the only copy")


def test_the_newest_prompt_is_the_one_that_began_last(work):
    for session, name in (("s1", "a"), ("s2", "b"), ("s1", "c")):
        work.step(f"touch {name}", session=session, turn="first")
    work.undo(turn=True)
    assert [(work / name).exists() for name in "abc"] == [True, False, True]


def test_a_renamed_branch_comes_back_with_its_upstream(work):
    work.user("git config branch.main.remote origin; git config branch.main.merge refs/heads/main")
    work.undo(work.step("git branch -m main trunk"))
    assert work.git("config", "branch.main.remote") == "origin"


@pytest.mark.parametrize("commits", [False, True])
def test_a_commit_in_a_submodule_is_said_to_stay(work, commits):
    work.user("git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib; git commit -qm lib")
    step = work.step("cd lib; echo more >> src/a.py" + "; git commit -qam more" * commits)
    assert ("the submodule lib keeps its own commits" in warnings(work.undo(step))) == commits
