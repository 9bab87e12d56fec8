"""`safe.bareRepository=explicit`, and a checkout whose config says that it is bare."""

import pytest
from layouts.layouts import WORK
from layouts.test_matrix import OPERATIONS, laid_out

from stepping import Work


@pytest.fixture
def explicit(home):
    Work(home).git("config", "--global", "safe.bareRepository", "explicit")


@pytest.fixture
def bare(home, explicit):
    """One with a branch that only it has."""
    Work.start(home / "seed").user("git switch -qc idea; git commit -q --allow-empty -m idea; git switch -q main")
    Work(home).git("clone", "-q", "--bare", "seed", "own.git")
    return Work(home / "own.git")


def branches(bare):
    return bare.git("--git-dir=.", "for-each-ref", "refs/heads")


@pytest.mark.parametrize("git", ["git --git-dir=.", "GIT_DIR=. git", "git -c safe.bareRepository=all"])
@pytest.mark.parametrize("verb", [("undo",), ("restore",), ("undo", "--turn")])
@pytest.mark.sweep(every=4)
def test_a_deleted_branch_comes_back(bare, git, verb):
    before = branches(bare)
    verdict = bare.agent(f"{git} branch -D idea", turn="t")
    assert verdict.code == "SNAPSHOT_REFS" and not verdict.notes and branches(bare) != before
    bare.guard(*verb, check=True)
    assert branches(bare) == before


def test_every_command_works_there(bare):
    before = branches(bare)
    bare.step("git --git-dir=. branch -D idea")
    txid = bare.log()[0]["txid"]
    for command in ("status", "timeline -p", "log --all", f"show {txid}", "verify", "git log", "gc --all", "save now"):
        assert "safe.bareRepository" not in bare.guard(*command.split(), check=True).stderr
    for command in ("export --private ../saved.bundle", "drop --all", "import ../saved.bundle", f"undo --force {txid}"):
        bare.guard(*command.split(), check=True)
    assert branches(bare) == before


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("layout", ["plain", "bare with worktrees", "bare in a folder", "submodule"])
@pytest.mark.sweep(every=9)
def test_checkouts_work_as_before(home, layout, operation):
    work = laid_out(home / "top", layout)
    work.git("config", "--global", "safe.bareRepository", "explicit")
    work.user(WORK)
    before = work.state()
    list(operation(work))
    assert work.state() == before


def test_a_command_inside_the_git_folder_is_saved(home, explicit):
    work = Work.start(home / "work")
    work.user("git switch -qc idea; git commit -q --allow-empty -m idea; git switch -q main")
    before, inside = work.state(), Work(work / ".git")
    assert inside.agent("git --git-dir=. branch -D idea").txid and work.state() != before
    inside.guard("undo", check=True)
    assert work.state() == before


@pytest.mark.parametrize(
    "layout", ["[core]\nbare = true\n", "[core]\nbare = false\nworktree = .\n", "[core]\nworktree = .\n", ""]
)
def test_a_bare_repository_that_came_with_a_project_runs_nothing(home, explicit, layout):
    work = Work.start(home / "work")
    work.user("cp -r .git planted; cp -r src planted; echo '* filter=x diff=x' > planted/.gitattributes")
    planted, program = Work(work / "planted"), f'"touch {home}/ran; cat"'
    keys = {
        "core": ("fsmonitor", "pager", "alternateRefsCommand"),
        'filter "x"': ("clean", "smudge"),
        'diff "x"': ("textconv",),
    }
    sections = (f"[{section}]\n{key} = {program}\n" for section in keys for key in keys[section])
    planted.write("config", "[core]\nrepositoryformatversion = 0\n" + layout + "".join(sections))
    planted.write("hooks/reference-transaction", f"#!/bin/sh\ntouch {home}/ran\n").chmod(0o755)
    for command in ("git reset --hard", "git clean -fd", "git stash", "git branch -D main", "rm src/a.py"):
        planted.agent(command)
    assert not (planted / "src/a.py").exists()
    planted.guard("undo", check=True)
    for command in ("status", "timeline -p", "verify", "gc"):
        planted.guard(*command.split())
    assert (planted / "src/a.py").exists() and not (home / "ran").exists()


@pytest.mark.parametrize("layout", ["plain", "separate git dir", "linked worktree", "submodule"])
def test_a_checkout_that_a_script_calls_bare_keeps_its_files_covered(home, layout):
    work = laid_out(home / "top", layout)
    if layout == "submodule":
        work = Work(work / "src/sub")
    work.write("NOTES.md")
    before = work.files()
    step = work.step("git config extensions.worktreeConfig true; git config core.bare true; rm NOTES.md")
    later = work.step("echo more >> src/a.py")
    assert not work.undo(later).not_restored and not work.undo(step).not_restored
    assert work.files() == before


def test_so_does_one_with_nothing_added_yet(home):
    work = Work(home / "work")
    work.git("init", "-q")
    work.write("NOTES.md")
    before = work.files()
    work.undo(work.step("git config core.bare true; rm NOTES.md"))
    assert work.files() == before
