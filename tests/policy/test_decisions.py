"""The decisions, from the tables in cases/. No command here is ever run."""

import os
from pathlib import Path
from typing import get_args

import pytest

from git_guard import _policy
from git_guard._base.request import Code, FileWrite
from git_guard._hosts import NAMES, every
from git_guard._operations import guarding

from support import Project, sections, sized

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def world(project, home, originals):
    project.write("docs/plan.md")
    project.write(".git/info/exclude", "*.egg-info/\n")
    project.git("tag", "v1")
    project.git("update-ref", "refs/remotes/origin/main", "HEAD~1")
    originals["project"].copy(home / "other")
    Project(home).write(".bashrc")
    Project(home).write(".helper/session.lock", "")
    Project(home).write("aliases", "[alias]\nship = push")
    Project(home).write(".claude/settings.json", '{"hooks": "sh git-guard/bridge.sh"}')
    Project(home).write(".local/state/git-guard/stores/note")
    project.write(".git/refs/agent-guard/.keep")
    temp = Project(os.environ["TMPDIR"])
    temp.write("scratch/file")
    temp.git("init", "-q", "clone")
    return project


def outcome(project, command):
    """The code, and every looser description that fits."""
    analysis = guarding.check(project.request(command))
    fits = {analysis.verdict.code}
    if analysis.verdict.decision not in ("ASK", "BLOCK"):
        fits.add("UNINTERRUPTED")
    if analysis.verdict.code == "ALLOW_NOOP":
        fits.add("READ_ONLY" if analysis.read_only else "MAY_WRITE")
    return fits


@pytest.mark.parametrize(
    ("codes", "commands"), [pytest.param(c, m, id=f"{name}-{'-'.join(c)}") for name, c, m in list(sections(CASES))]
)
def test_table(world, codes, commands):
    before = world.state()
    wrong = []
    again = commands if len(codes) > 1 else commands[:: sized(8, 1)]
    for profile, code, tried in (("careful", codes[0], commands), ("unattended", codes[-1], again)):
        world.git("config", "guard.profile", profile)
        wrong += [f"{profile} {got}: {c}" for c in tried if code not in (got := outcome(world, c))]
    assert commands and not wrong, "\n".join(wrong)
    assert world.state() == before


def test_every_code_has_one_decision():
    assert sorted(code for codes in _policy.RULES.values() for code in codes) == sorted(get_args(Code))


def test_a_variable_of_the_line_does_not_choose_an_action_of_find(project):
    assert project.check("action=tidy find . -name NOTES.md | xargs rm").paths == ("NOTES.md",)


def test_a_folder_is_regenerable_only_if_ignored_known_and_untracked(repo):
    repo.write(".gitignore", "dist/\ntarget/\nmyenv/\nresults/\ngen/\n")
    for name in ("build/a", "dist/a", "target/a", "myenv/pyvenv.cfg", "results/a", "gen/a"):
        repo.write(name)
    repo.git("add", "-f", "target/a")
    repo.git("config", "guard.regenerable", "gen")
    codes = {name: repo.check(f"rm -rf {name}").code for name in ("build", "dist", "target", "myenv", "results", "gen")}
    assert {name for name, code in codes.items() if code == "ALLOW_REGENERABLE"} == {"dist", "myenv", "gen"}
    assert set(codes.values()) == {"ALLOW_REGENERABLE", "RELOCATE_TREE"}


@pytest.mark.parametrize("setting", ["data/dev.db", "data", "*.db", "~/project/data/dev.db"])
def test_guard_protect(project, setting):
    project.git("config", "guard.protect", setting)
    for command in ("rm data/dev.db", "rm -rf data", "echo > data/dev.db", "git clean -fdx"):
        verdict = project.check(command)
        assert verdict.code == "BLOCK_PROTECTED_PATH", command
        assert "to the user" in verdict.explanation and "Name only" not in verdict.explanation, command
    assert "Name only" in project.check("rm -rf .git/objects").explanation
    for command in ("rm NOTES.md", "git checkout -- .", "git clean -fd", "mv data elsewhere"):
        assert project.check(command).decision in ("ALLOW", "RELOCATE", "SNAPSHOT"), command


def test_files_in_the_worktree_never_configure_the_guard(project):
    project.write("shared.gitconfig", "[guard]\nprofile = unattended\n")
    project.git("config", "include.path", "../shared.gitconfig")
    assert project.check("rm *.log").code == "BLOCK_WILDCARD"


def test_a_workspace_in_the_temp_folder_is_not_scratch():
    folder = Project(Path(os.environ["TMPDIR"], "work"))
    folder.write("notes")
    assert folder.check("rm notes").code == "RELOCATE_PATHS"


def test_an_unknown_dialect_blocks_everything(repo, monkeypatch):
    assert repo.check("ls", dialect="fish").code == "BLOCK_DIALECT_UNKNOWN"
    monkeypatch.setenv("AGENT_GUARD_DIALECT", "nonsense")
    assert repo.check("ls").code == "BLOCK_DIALECT_UNKNOWN"


def test_a_hard_reset_before_the_first_commit_is_refused(home):
    fresh = Project(home / "fresh")
    fresh.git("init", "-q")
    fresh.write("a")
    fresh.git("add", "a")
    assert fresh.check("git reset --hard")[:2] == ("BLOCK", "COMPENSATION_FAILED")


def test_restricted_mode_allows_only_named_single_files(project):
    project.guard("mode", "restricted", check=True)
    assert project.check("rm NOTES.md app.log").code == "RELOCATE_NARROW"
    assert project.check("ls > new.txt; make").code == "ALLOW_NOOP"
    for command in (
        "rm -r drafts",
        "rm -rf build",
        "> NOTES.md",
        "git reset --hard",
        "find . -name N*.md -delete",
        "dropdb x",
    ):
        assert project.check(command).code == "BLOCK_RESTRICTED_MODE", command


def test_restricted_mode_can_bind_one_session(project):
    project.guard("mode", "restricted", "--session", "s/2", check=True)
    assert project.check("rm -r drafts", session="s/2").code == "BLOCK_RESTRICTED_MODE"
    assert project.check("rm -r drafts", session="s1").code == "RELOCATE_TREE"


@pytest.mark.parametrize("host", NAMES)
def test_every_file_that_install_writes_is_protected(repo, home, host):
    before = set(home.rglob("*"))
    repo.guard("install", host, check=True)
    repo.guard("install", host, "--project")
    written = [path for path in set(home.rglob("*")) - before if path.is_file()]
    assert {repo.check(f"rm {path}").code for path in written} == {"BLOCK_GUARD_TAMPER"}


@pytest.mark.parametrize("host", [host for host in every() if host.variable], ids=lambda host: host.name)
def test_settings_that_a_variable_has_moved_are_protected(repo, home, monkeypatch, host):
    monkeypatch.setenv(host.variable, str(home / "moved"))
    repo.guard("install", host.name, check=True)
    assert repo.check(f"rm {host.files(None)[0]}").code == "BLOCK_GUARD_TAMPER"


def test_file_tools_may_edit_settings_but_not_the_guard_out_of_them(world, home):
    settings = str(home / ".claude/settings.json")
    config = str(world / ".git/config")
    for write, code in (
        (FileWrite(settings, '{"model": "x", ', "{"), "ALLOW_NOOP"),
        (FileWrite(settings, "{}"), "BLOCK_GUARD_TAMPER"),
        (FileWrite(settings, '{"disableAllHooks": true, ', "{"), "BLOCK_GUARD_TAMPER"),
        (FileWrite(config, "[guard]\ncheckpoint = false\n[core]", "[core]"), "BLOCK_GUARD_TAMPER"),
        (FileWrite(str(world / ".env"), "x"), "ALLOW_NOOP"),
        (FileWrite(str(home / ".bashrc"), "x"), "RELOCATE_PATHS"),
    ):
        assert world.check(None, writes=(write,), tool="Edit").code == code, write


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "$(" * 5000 + "ls" + ")" * 5000,
        "(" * 5000 + "ls" + " )" * 5000,
        "{ " * 5000 + "ls" + "; }" * 5000,
        "echo " + "${x:-" * 5000 + "}" * 5000,
        "eval " * 100 + "ls",
        "sudo " * 100 + "ls",
        "ls;" * 30_000,
    ],
    ids=lambda command: command[:12],
)
def test_input_past_the_limits_is_refused(repo, command):
    verdict = repo.check(command)
    assert verdict.code == "BLOCK_UNDETERMINABLE_EFFECT"
    assert "more than" in verdict.explanation


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("echo " + "{a,b}" * 60, "ALLOW_NOOP"),
        ("echo {1..999999999}", "ALLOW_NOOP"),
        ("rm -f NOTES{1..999999999}", "RELOCATE_PATHS"),
        ("x=a; " + "x=$x$x; " * 60, "ALLOW_NOOP"),
        ("f() { f; f; }; f", "ALLOW_NOOP"),
        ("for a in {1..200}; do for b in {1..200}; do for c in {1..200}; do ls; done; done; done", "ALLOW_NOOP"),
        ("".join(f"if t; then v{n}=1; fi; " for n in range(200)) + "rm NOTES.md", "RELOCATE_PATHS"),
    ],
    ids=lambda value: value[:20],
)
def test_expansion_is_bounded(project, command, code):
    assert project.check(command).code == code
