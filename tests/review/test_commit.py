import json

import pytest

import made_up
from stepping import lines


def commit(work, *arguments, status=0, **options):
    """No file may change."""
    before = work.files()
    done = work.guard("commit", *arguments, **options)
    assert done.returncode == status and work.files() == before, done.stderr
    return done


def committed(work, name="src/a.py"):
    return work.git("show", f"HEAD:{name}") + "\n"


def test_others_changes_stay_out_even_on_the_next_line(work):
    work.user("sed -i '1s/.*/mine/' src/a.py")
    step = work.step(
        "sed -i '2s/.*/ours/' src/a.py; mv src/b.py z.py; rm src/c.py; echo x >run; chmod +x run; ln -s run link"
    )
    work.prompt("two", session="s2")
    work.step("sed -i '3s/.*/theirs/' src/a.py; echo theirs >>z.py", session="s2")
    commit(work, step, "-m", "Ours")
    assert committed(work) == lines("a", {2: "ours"}) and committed(work, "z.py") == lines("b")
    assert work.git("status", "--short") == " M src/a.py\n M z.py"
    assert work.git("ls-tree", "--format=%(objectmode)", "HEAD", "link", "run") == "120000\n100755"
    assert work.changed() == ["-line 03 of the module a", "+theirs", "+theirs"]


def test_what_was_rejected_or_undone_is_left_out(work):
    work.step("sed -i -e '2s/.*/good/' -e '19s/.*/debug/' src/a.py; echo x >junk")
    undone = work.step("echo undone >>src/b.py")
    work.user("sed -i '10s/.*/mine/' src/a.py")
    work.reject(work.hunk("debug"), work.hunk("+x"))
    work.undo(undone)
    commit(work, "--turn", "-m", "Good")
    assert work.git("show", "--format=", "--name-only") == "src/a.py" and committed(work) == lines("a", {2: "good"})


@pytest.mark.parametrize(
    "by_hand",
    [
        "sed -i /debug/d src/a.py; rm junk",
        "git checkout -q src/a.py; sed -i '2s/.*/good/' src/a.py; git clean -qf",
        "sed -i /debug/d src/a.py; sed -i '10s/.*/mine/' src/a.py; rm junk",
    ],
)
def test_what_the_person_has_thrown_away_is_left_out(work, by_hand):
    work.step("sed -i -e '2s/.*/good/' -e '15a debug' src/a.py; echo x >junk")
    work.user(by_hand)
    commit(work, "--turn", "-m", "Good")
    assert work.git("show", "--format=", "--name-only") == "src/a.py" and committed(work) == lines("a", {2: "good"})


def test_a_credential_that_the_person_has_replaced_is_not_committed(work):
    work.step(f"echo 'key = {made_up.token()}' >>src/a.py")
    work.user("sed -i 's/^key = .*/key = environ.KEY/' src/a.py")
    assert "no longer has" in commit(work, "--turn", "-m", "X", status=1).stderr


@pytest.mark.parametrize(
    ("away", "back"), [("git stash -qu", "git stash pop -q"), ("cp src/a.py ..; git checkout -q .", "cp ../a.py src")]
)
def test_the_persons_work_that_an_agent_put_aside_and_back_stays_out(work, away, back):
    work.user("echo mine | tee notes >>src/a.py")
    for script in (away, back, "sed -i '2s/.*/ours/' src/a.py"):
        work.step(script)
    commit(work, "--turn", "-m", "Ours")
    assert work.git("show", "--format=", "--name-only") == "src/a.py" and committed(work) == lines("a", {2: "ours"})


def test_what_the_person_has_fixed_and_committed_is_not_committed_again(work):
    work.step("sed -i '5a bug' src/a.py")
    work.user("sed -i s/^bug/fix/ src/a.py; git commit -qam fix")
    work.step("echo more >>src/b.py")
    commit(work, "--session", "s1", "-m", "More")
    assert not work.git("status", "--short")


def test_a_session_is_committed_again_after_its_rename_was(work):
    work.step("mv src/a.py z.py; echo one >>z.py")
    commit(work, "--session", "s1", "-m", "One")
    work.step("echo two >>z.py")
    commit(work, "--session", "s1", "-m", "Two")
    assert not work.git("status", "--short")


def test_prompts_are_committed_one_by_one_though_the_later_rewrote_the_earlier(work):
    one = work.step("printf 'a\\nb\\nc\\n' >new.txt; sed -i '2s/.*/one/' src/a.py")
    work.prompt("two")
    two = work.step("sed -i s/b/B/ new.txt; sed -i 's/^one/two/' src/a.py")
    commit(work, one, "-m", "One")
    assert committed(work, "new.txt") == "a\nb\nc\n" and work.changed() == ["-b", "+B", "-one", "+two"]
    commit(work, two, "-m", "Two")
    assert not work.git("status", "--short") and not work.hunks()
    work.step("sed -i 's/^two/three/' src/a.py")
    commit(work, "--session", "s1", "-m", "The rest")
    assert not work.git("status", "--short")
    assert "nothing to commit" in commit(work, "--session", "s1", "-m", "Again", status=1).stderr


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("sed -i '2s/.*/one/' src/a.py", "sed -i s/^one/two/ src/a.py"),
        ("seq 3 >new.txt", "echo 4 >>new.txt"),
        ("seq 3 >>src/a.py", "sed -i '/^1$/a between' src/a.py"),
        ("mv src/a.py z.py", "echo more >>z.py"),
        ("printf '\\0a' >>src/a.py", "printf '\\0b' >>src/a.py"),
    ],
)
def test_changes_that_build_on_uncommitted_work_name_its_step(work, first, second):
    needed = work.step(first)
    work.prompt("two")
    step, before = work.step(second), work.state()
    assert f"depend on step {needed}" in commit(work, step, "-m", "Two", status=1).stderr
    assert work.state() == before
    commit(work, step, needed, "-m", "Both")
    assert not work.git("status", "--short")


def test_what_the_person_staged_in_the_same_file_stays_staged(work):
    work.user("sed -i '3s/.*/staged/' src/a.py; git add src/a.py")
    work.step("sed -i '2s/.*/ours/' src/a.py; echo new >new.txt; git add new.txt")
    commit(work, "--turn", "-m", "Ours")
    assert committed(work) == lines("a", {2: "ours"}) and work.git("status", "--short") == "M  src/a.py"


def test_what_was_staged_on_top_of_the_changes_stays_staged(work):
    work.user("echo mine >>src/b.py; git add -u")
    work.step("seq 3 >new.txt; mv src/b.py z.py")
    work.user("echo mine >>new.txt; git add new.txt")
    commit(work, "--turn", "-m", "Ours")
    assert work.git("status", "--short") == "M  new.txt\nM  z.py"


def test_ignored_files_and_other_repositories_are_never_taken(work):
    work.step("echo K=1 >.env; git add -f .env; echo x >>src/a.py; git init -q inner; echo y >inner/y")
    done = commit(work, "--turn", "-m", "X")
    assert work.git("show", "--format=", "--name-only") == "src/a.py" and ".env" in done.stderr


def test_hooks_run_and_one_that_fails_leaves_all_as_it_was(work):
    work.step("echo x >>src/a.py")
    hook, before = (
        work.write(".git/hooks/pre-commit", "#!/bin/sh\ngit diff --cached --name-only; exit 1\n"),
        work.state(),
    )
    hook.chmod(0o755)
    assert "src/a.py" in commit(work, "--turn", "-m", "X", status=1).stderr
    assert work.state() == before


@pytest.mark.parametrize("setting", ["autocrlf true", "autocrlf input", "filter"])
def test_line_ends_and_filters_apply(work, setting):
    if setting == "filter":
        work.user(
            "echo '*.txt filter=up' >.gitattributes; git config filter.up.clean 'tr a-z A-Z'"
            "; git config filter.up.smudge 'tr A-Z a-z'"
        )
    else:
        work.git("config", *f"core.{setting}".split())
    end = "\n" if setting == "filter" else "\r\n"
    work.write("f.txt", end.join("abc") + end)
    work.user("git add .; git commit -qm f; sed -i s/c/mine/ f.txt")
    work.step("sed -i s/a/ours/ f.txt")
    commit(work, "--turn", "-m", "Ours")
    assert work.bash("git cat-file blob HEAD:f.txt | od -An -c | tr -d ' \\n'").stdout == (
        r"OURS\nB\nC\n" if setting == "filter" else r"ours\nb\nc\n"
    )


def test_the_editor_opens_on_the_prompts_and_a_dry_run_opens_none(work):
    work.step("echo x >>src/a.py")
    work.prompt("# then $(do) more\nand `more`")
    work.step("echo y >>src/b.py")
    report = json.loads(commit(work, "--session", "s1", "-n", "--json", env={"GIT_EDITOR": "false"}).stdout)
    assert report["commit"] is None and [each["path"] for each in report["files"]] == ["src/a.py", "src/b.py"]
    commit(work, "--session", "s1", status=1, env={"GIT_EDITOR": "false"})
    report = json.loads(commit(work, "--session", "s1", "--json", env={"GIT_EDITOR": "sed -i 1s/^/Do\\ /"}).stdout)
    assert work.git("log", "-1", "--format=%H %B") == f"{report['commit']} Do one\n\n# then $(do) more\nand `more`"


def test_the_first_commit_of_a_repository(home, work):
    new = type(work)(home / "new")
    new.git("init", "-q")
    new.write("mine.txt")
    new.step("echo x >$'odd\\n\\xff'")
    commit(new, "--last", "-m", "First")
    assert new.git("status", "--short") == "?? mine.txt"


def test_it_refuses_during_a_merge(work):
    work.step("echo x >>src/a.py")
    work.write(".git/MERGE_HEAD", work.git("rev-parse", "HEAD") + "\n")
    assert "under way" in commit(work, "--turn", "-m", "X", status=1).stderr


def test_an_agents_commit_is_still_up_for_review_and_a_credential_is_asked_about(work):
    work.step("echo x >>src/a.py")
    assert work.agent("git guard commit --turn -m X").decision == "ALLOW"
    assert not work.git("status", "--short") and work.changed() == ["+x"]
    work.step(f"echo 'key = {made_up.token()}' >>src/b.py")
    assert work.agent("git guard commit --turn -m Y").code == "SECRET_EMISSION"
