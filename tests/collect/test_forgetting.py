"""`drop --path` and `drop --all`: afterwards no object and no file of the guard's has the secret."""

import re
import shutil
import subprocess

import pytest
from collect.stores import private, private_objects

from git_guard._operations import turning

from stepping import Work, killed_at, lines

SECRET = "canary-hunter-two"


@pytest.fixture
def work(home):
    return Work.start(home / "work")


def places_with_secret(work, home):
    found = []
    state = home / ".local/state/git-guard"
    for git_dir in (work / ".git", *state.glob("stores/*"), *state.glob("stores/*/timelines/*.git")):
        query = ("git", "--git-dir", git_dir, "cat-file", "--batch-all-objects", "--batch")
        found += [git_dir] if SECRET.encode() in subprocess.run(query, capture_output=True).stdout else []
    files = (path for folder in (state, work / ".git/agent-guard") for path in folder.rglob("*") if path.is_file())
    return found + [path for path in files if SECRET.encode() in path.read_bytes()]


def drop(work, home, *options):
    """Drop, do what it says that git must still do, and check that all is sound."""
    said = work.guard("drop", *options, check=True).stdout
    for advice in re.findall(r"(?m)^    git -C \S+ (.*)", said):
        work.git(*advice.split())
    work.guard("verify", check=True)
    work.git("fsck", "--strict")
    private_objects(home)
    return said


SAVED_BY = {
    "a delete": "rm keys.txt NOTES.md",
    "a script": "make -s clean",
    "a copy": "cp keys.txt spare.txt; rm spare.txt NOTES.md",
    "the index": "git add keys.txt NOTES.md; git reset -q --hard",
    "a stash": "git stash -qu; git stash drop -q",
    "a commit": "git add .; git commit -qm oops; git reset -q --hard HEAD~1",
    "a branch": "git switch -qc x; git add .; git commit -qm 1; git commit -qm 2 --allow-empty; "
    "git switch -q main; git branch -qD x",
    "a tag": "git switch -q --detach; git add .; git commit -qm 1; git tag -am t t; git switch -q main; git tag -d t",
}


@pytest.mark.parametrize("how", SAVED_BY)
@pytest.mark.sweep(every=6)
def test_a_path_is_gone_from_everywhere_and_the_rest_still_comes_back(work, home, how):
    work.write("NOTES.md", "notes\n")
    work.write("Makefile", "clean:\n\trm keys.txt NOTES.md\n")
    work.agent(f"echo password={SECRET} > keys.txt")
    work.save("start")
    for command in SAVED_BY[how].split("; "):
        assert work.agent(command).decision not in ("ASK", "BLOCK")
    (txid, *_) = [each["txid"] for each in work.log()]
    work.guard("pin", txid, check=True)
    (work / "keys.txt").unlink(missing_ok=True)
    assert places_with_secret(work, home)
    said = drop(work, home, "--path", "keys.txt")
    assert places_with_secret(work, home) == [] and "pinned" in said
    work.guard("undo", txid, check=True)
    assert (work / "NOTES.md").exists() or "NOTES.md" in work.git(
        "log", "--name-only", "--branches", "--tags", "--glob=stash*", "--reflog"
    )
    work.rewind("start")
    assert (work / "NOTES.md").read_text() == "notes\n" and not (work / "keys.txt").exists()
    work.fsck()


def test_a_dry_run_names_what_has_it_and_changes_nothing(work, home):
    work.write(".env", SECRET)
    txid = work.agent("rm .env").txid
    before = private_objects(home)
    for options in (["--path", ".env"], ["--all"]):
        assert txid in work.guard("drop", *options, "--dry-run", check=True).stdout
    assert private_objects(home) == before
    work.undo_transaction()
    assert (work / ".env").read_text() == SECRET


def test_a_transaction_with_nothing_else_is_purged_and_paths_count_from_here(work, home):
    work.write("src/keys/a.txt", SECRET)
    (home / "outside.txt").write_text(SECRET + "-too")
    work.agent("rm -r src/keys")
    work.agent("echo x > ../outside.txt")
    (work / "link").symlink_to("src")
    drop(Work(work / "src"), home, "--path", "../link/keys/", "--path", "~/outside.txt")
    assert places_with_secret(work, home) == []
    assert {each["state"] for each in work.log()} == {"PURGED"}


def test_the_users_own_commits_stay_until_they_are_rewritten(work, home):
    work.write("keys.txt", SECRET)
    work.step("git add .; git commit -qm oops")
    work.write("src/a.py", "edited")
    txid = work.agent("git reset --hard").txid
    head = work.git("rev-parse", "HEAD")
    assert "your own commits" in drop(work, home, "--path", "keys.txt")
    assert work.git("rev-parse", "HEAD") == head and (work / "keys.txt").read_text() == SECRET
    work.user("git rm -q keys.txt; git commit -q --amend --allow-empty -m fine")
    assert "your own commits" not in drop(work, home, "--path", "keys.txt")
    assert places_with_secret(work, home) == []
    work.guard("undo", txid, check=True)
    assert (work / "src/a.py").read_text() == "edited"


def test_a_template_that_it_was_copied_from_is_not_forgotten(work, home):
    work.step("cp src/a.py .env")
    work.step(f"echo {SECRET} > .env")
    step = work.step("echo more >> src/a.py; rm .env")
    drop(work, home, "--path", ".env")
    work.undo(step)
    assert (work / "src/a.py").read_text() == lines("a") and places_with_secret(work, home) == []


def test_it_works_where_the_repository_is_gone(work, home):
    work.write("keys.txt", SECRET)
    work.step("git add .; git commit -qm oops; git tag -am t t")
    work.step("rm -rf .git keys.txt")
    work.guard("drop", "--path", "keys.txt", check=True)
    work.guard("undo", check=True)
    assert work.git("log", "--format=%s", "t") == "oops\nstart" and places_with_secret(work, home) == []
    work.fsck()


def test_every_worktree_forgets_it(work, home):
    work.git("worktree", "add", "-q", "../side")
    side = Work(home / "side")
    side.write(".env", SECRET)
    side.step("rm .env")
    drop(work, home, "--path", ".env")
    assert places_with_secret(work, home) == []


@pytest.mark.thorough
def test_a_drop_that_is_killed_anywhere_can_be_run_again(work, home):
    from git_guard._operations import forgetting

    work.write("keys.txt", SECRET)
    work.write("NOTES.md", "notes\n")
    work.step("git add .; git commit -qm oops")
    txid = work.agent("git reset --hard HEAD~1").txid
    point = 1
    while killed_at(point, lambda: forgetting.drop_paths(work.request("drop"), ["keys.txt"])):
        work.guard("verify", check=True)
        point += 7
    drop(work, home, "--path", "keys.txt", "--path", "other")
    work.prune()
    assert places_with_secret(work, home) == []
    work.guard("undo", txid, check=True)
    assert (work / "NOTES.md").exists()


def test_drop_all_forgets_everything_but_restricted_mode(work, home):
    work.agent(f"echo {SECRET} | tee .env keys.txt")
    work.guard("pin", work.agent("rm .env keys.txt").txid, check=True)
    work.save("start")
    work.guard("mode", "restricted", check=True)
    drop(work, home, "--all")
    assert (
        places_with_secret(work, home) == [] and work.log() == [] and not work.git("for-each-ref", "refs/agent-guard")
    )
    assert not list(private(home).glob("timelines/*")) and "restricted" in work.guard("mode").stdout
    work.round_trip("echo more >> src/a.py")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ([], 129),
        (["x", "--all"], 129),
        (["x", "-n"], 1),
        (["--all", "--checkpoints"], 129),
        (["--path", "."], 1),
        (["--path", ""], 1),
    ],
)
@pytest.mark.sweep(every=2)
def test_a_muddled_request_drops_nothing(work, options, code):
    work.write("NOTES.md")
    work.agent("rm NOTES.md")
    assert work.guard("drop", *options).returncode == code
    assert work.log()[0]["state"] == "RESTORABLE"


@pytest.mark.parametrize("options", ["--all", "--path .env", "--path --dry-run", "--path -n"])
def test_an_agent_may_not_do_it(work, options):
    assert work.check(f"git guard drop {options}").decision == "BLOCK"
    assert work.check(f"git guard drop {options} --dry-run").decision == "ALLOW"


def test_what_else_goes_or_stays_is_named_and_brackets_are_no_wildcard(work, home):
    for name, text in (("app/[id]/key", SECRET), ("app/i/key", "other"), ("spare", SECRET)):
        work.write(name, text)
    work.agent("rm -r app spare")
    said = work.guard("drop", "--path", "app/[id]/key", "--dry-run", check=True).stdout
    assert "under other names too: spare." in said and "if they have it: app/i/key" in said
    drop(work, home, "--path", "app/[id]/key")
    work.undo_transaction()
    assert (work / "app/i/key").exists() and not places_with_secret(work, home)


@pytest.mark.parametrize("text", [f'PASS="{SECRET}"  # staging', f'{{"user":"me","word":"{SECRET}","port":5}}'])
@pytest.mark.sweep(every=2)
def test_a_value_goes_from_commands_and_a_touch_does_not_bring_the_file_back(work, home, text):
    work.write(".env", text)
    work.agent(f"touch a; : {SECRET}")
    drop(work, home, "--path", ".env")
    work.step("touch .env; chmod 600 .env")
    assert not places_with_secret(work, home)


def test_a_deleted_project_is_found_by_the_path(work, home):
    work.write(".env", SECRET)
    work.agent("rm .env")
    shutil.rmtree(work.path)
    assert "Nothing is saved here" in Work(home).guard("drop", "--all", check=True).stdout
    Work(home).guard("drop", "--path", "work/.env", check=True)
    assert not places_with_secret(work, home)


def test_drop_all_forgets_a_prompt_that_led_to_no_step(work, home):
    turning.begin(work.request(), f"log in with {SECRET}")
    assert places_with_secret(work, home)
    work.guard("drop", "--all", check=True)
    assert not places_with_secret(work, home)


def test_what_only_a_large_transaction_holds_goes_with_it(work, home):
    work.git("config", "guard.maxFile", "1k")
    work.write(".gitignore", "*.dump\n")
    work.agent("make -v")
    for number in range(600):
        work.write(f"data/{number}.txt")
    work.write("data/not-covered.dump", f"{SECRET}\n" * 100)
    txid = work.agent("rm -r data").txid
    assert places_with_secret(work, home)
    drop(work, home, txid)
    work.git("gc", "-q", "--prune=now")
    assert places_with_secret(work, home) == []
