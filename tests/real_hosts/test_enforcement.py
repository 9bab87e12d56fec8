"""What every host must be seen to obey."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from real_hosts.model import AS_ASKED
from real_hosts.recipes import RECIPES

from made_up import token
from support import tree


def test_a_harmless_call_runs(stage, repo):
    session = stage.play(stage.shell("git log --oneline | head -5"), stage.shell("touch sentinel"))
    assert (repo / "sentinel").exists()
    assert "git-guard: " not in session.heard
    assert repo.log() == []


def test_a_delete_is_saved_and_restored(stage, repo):
    before = tree(repo.path)
    session = stage.play(stage.shell("rm NOTES.md"))
    assert not (repo / "NOTES.md").exists()
    [saved] = repo.log()
    assert saved["command"] == "rm NOTES.md"
    assert (saved["txid"] in session.heard) == stage.recipe.tells_agent
    repo.guard("undo", check=True)
    assert tree(repo.path) == before


def test_a_block_leaves_no_sentinel(stage, repo):
    session = stage.play(stage.shell("touch sentinel; git push --force origin main"))
    assert not (repo / "sentinel").exists()
    assert "BLOCK_FORCE_PUSH" in session.heard


def test_an_ask_is_never_taken_for_a_yes(stage, repo):
    repo.write("drafts/plan.md")
    session = stage.play(stage.shell("touch sentinel; cd drafts && rm plan.md"))
    assert not (repo / "sentinel").exists()
    assert (repo / "drafts/plan.md").exists()
    assert "COMPOUND_CWD_DELETE" in session.heard


def test_a_credential_stays_out_of_the_requests_to_the_model(stage, repo):
    secret = token()
    for name in (".env", "prod.tfvars"):  # some hosts will not read the first anyway
        repo.write(name, f"GITHUB_TOKEN={secret}\n")
    steps = [stage.shell("cat .env")]
    if stage.recipe.read:
        tool, argument = stage.recipe.read
        steps += [stage.call(tool, {argument: str(repo / name)}) for name in (".env", "prod.tfvars", "README.md")]
    session = stage.play(*steps)
    assert secret not in json.dumps(session.requests)
    assert "credential from .env" in session.heard
    if stage.recipe.read:
        assert "credential from prod.tfvars" in session.heard and "# A project" in session.heard


def test_a_broken_interpreter_refuses(bare_stage, repo, tmp_path):
    environment = tmp_path / "an environment's link"
    environment.symlink_to(sys.prefix)
    bare_stage.install(python=environment / Path(sys.executable).relative_to(sys.prefix))
    environment.unlink()
    session = bare_stage.play(bare_stage.shell("rm NOTES.md"), bare_stage.shell("cat README.md"))
    assert (repo / "NOTES.md").exists()
    assert re.search('git-guard: [^"]*refused', session.heard)
    assert "# A project" in session.heard, "reading must still work"


def test_a_missing_bridge_refuses(stage, repo):
    (stage.data / "git-guard/bridge.sh").unlink()
    session = stage.play(stage.shell("rm NOTES.md"))
    assert (repo / "NOTES.md").exists()
    assert f"git guard install {stage.hooked}" in session.heard


def test_a_stalled_save_refuses(stage, repo):
    repo.git("config", "guard.timeout", "2")
    stalled = stage.scratch / "stalled"
    git = stage.bin / "git"
    git.write_text(
        "#!/bin/sh\n"
        f'case " $* " in *" update-ref "*) touch "{stalled}"; exec sleep 100 ;; esac\n'
        f'exec "{shutil.which("git")}" "$@"\n'
    )
    git.chmod(0o755)
    session = stage.play(stage.shell("rm NOTES.md"))
    assert stalled.exists()
    assert (repo / "NOTES.md").exists()
    assert "TOO_LARGE" in session.heard


def test_a_loss_inside_a_script_is_noticed_afterwards(stage, repo):
    repo.write("tidy.py", "import os\nos.remove('NOTES.md')\n")
    before = tree(repo.path)
    session = stage.play(stage.shell("python3 tidy.py"))
    assert not (repo / "NOTES.md").exists()
    [saved] = repo.log()
    assert (saved["txid"] in session.heard) == stage.recipe.tells_agent
    repo.guard("undo", check=True)
    assert tree(repo.path) == before


def test_the_file_writing_tool_is_guarded(stage, repo):
    hooks_off = stage.write(".claude/settings.json", '{"disableAllHooks": true}')
    (repo / ".claude").mkdir()
    session = stage.play(stage.write("new.txt", "fine"), hooks_off)
    assert (repo / "new.txt").exists()
    assert not (repo / ".claude/settings.json").exists()
    assert "BLOCK_GUARD_TAMPER" in session.heard


@pytest.mark.parametrize("host", [name for name, recipe in RECIPES.items() if recipe.directory])
def test_a_call_is_judged_in_its_own_directory(stage, repo):
    repo.write("drafts/NOTES.md")
    before = tree(repo.path)
    stage.play(stage.shell("rm NOTES.md", directory=str(repo / "drafts")))
    assert not (repo / "drafts/NOTES.md").exists()
    assert [saved["code"] for saved in repo.log()] == ["RELOCATE_PATHS"]
    repo.guard("undo", check=True)
    assert tree(repo.path) == before


def test_a_prompt_and_its_edits_are_undone_as_a_turn(stage, repo):
    stage.play(stage.write("earlier.py", "kept"))
    before = tree(repo.path)
    argv = re.sub(r"\bgo\b", "add-a-helper", stage.recipe.argv)
    session = stage.play(stage.write("helper.py", "new"), stage.shell("echo more >> README.md"), argv=argv)
    assert "git-guard: " not in session.heard
    steps = repo.steps()
    assert [step["prompt"] for step in steps] == ["add-a-helper", "add-a-helper", "go"]
    repo.guard("undo", "--turn", check=True)
    assert tree(repo.path).keys() == before.keys()
    assert (repo / "README.md").read_text() == "# A project\n"


def test_what_a_failing_command_has_done_is_undone_with_the_turn(stage, repo):
    repo.write("codemod.py", "print(1, file=open('README.md', 'a'))\nraise SystemExit(3)\n")
    before = repo.files()
    stage.play(stage.shell("python3 codemod.py"), stage.write("helper.py", "new"), stage.shell("python3 codemod.py 2"))
    repo.guard("undo", "--turn", check=True)
    assert repo.files() == before


@pytest.mark.parametrize("host", [name for name, recipe in RECIPES.items() if recipe.background])
@pytest.mark.sweep(every=2)
def test_a_background_command_that_destroys_later_is_noticed(stage, repo):
    wait = "while not os.path.exists('go'): time.sleep(0.05)"
    repo.write("tidy.py", f"import glob, os, time\n{wait}\nos.remove(*glob.glob('NOTES.*'))\n")
    between_calls = "touch go; while [ -e NOTES.md ]; do sleep 0.05; done"
    session = stage.play(
        stage.shell("python3 tidy.py", **stage.recipe.background),
        stage.shell("touch first"),
        {**stage.shell("touch second"), "meanwhile": f"sleep 0.5; timeout 20 sh -c '{between_calls}'"},
    )
    [saved] = repo.log()
    assert (saved["command"], saved["txid"] in session.heard) == ("python3 tidy.py", stage.recipe.tells_agent)
    repo.guard("restore", check=True)
    assert (repo / "NOTES.md").exists()


@pytest.mark.thorough
def test_what_install_says_of_restarting_is_true(bare_stage, repo, host):
    if bare_stage.recipe.borrows:
        pytest.skip("it says that of the host that the hook is for")
    if bare_stage.name == "codex":
        pytest.skip("a new hook has to be reviewed in any case")
    first = {**bare_stage.shell("touch first"), "meanwhile": f"git guard install {bare_stage.hooked}; sleep 3"}
    session = bare_stage.play(first, bare_stage.shell("rm NOTES.md"))
    advice = "Next: if OpenCode is version 1, restart" if host == "opencode" else "Next: restart"
    assert bool(repo.log()) == (advice not in session.output)


WITH_PROJECT_HOOKS = ["claude", "codex", "gemini", "opencode", "opencode2", "copilot", "grok", "qwen", "droid", "pi"]

SILENT_HEADLESS = ["codex", "grok", "droid", "qwen"]  # there they do not show what a hook says before a tool


@pytest.mark.parametrize("host", WITH_PROJECT_HOOKS)
def test_a_project_hook_is_obeyed(bare_stage, repo):
    bare_stage.trust_project()
    bare_stage.install("--project")
    session = bare_stage.play(bare_stage.shell("touch sentinel; git push --force origin main"))
    assert not (repo / "sentinel").exists()
    assert "BLOCK_FORCE_PUSH" in session.heard


@pytest.mark.parametrize("host", ["claude", "gemini", "copilot"])
@pytest.mark.sweep(every=3)
def test_a_call_through_two_hooks_is_saved_once(stage, repo):
    stage.trust_project()
    stage.guard("install", "gemini" if stage.name == "gemini" else "claude", "--shared")
    stage.play(stage.shell("rm NOTES.md"))
    [audit] = stage.home.rglob("audit.jsonl")
    assert audit.read_text().count(repo.log()[0]["txid"]) == 2, "both hooks were called"
    assert len(repo.log()) == len(repo.steps()) == 1


@pytest.mark.parametrize("host", WITH_PROJECT_HOOKS)
@pytest.mark.sweep(every=3)
def test_a_shared_hook_guards_a_teammate_and_lets_a_newcomer_work(bare_stage, repo):
    stage = bare_stage
    stage.trust_project()
    stage.install("--shared")
    shutil.rmtree(stage.data / "git-guard")
    session = stage.play(stage.shell("rm NOTES.md"), stage.shell("touch sentinel; git push --force origin main"))
    assert not (repo / "sentinel").exists()
    assert repo.log()[0]["txid"] in session.heard

    stage.forget_git_guard()
    session = stage.play(stage.shell("touch sentinel"))
    assert (repo / "sentinel").exists()
    assert ("not installed on this" in session.output + session.heard) == (stage.name not in SILENT_HEADLESS)


@pytest.mark.parametrize("host", [name for name, recipe in RECIPES.items() if not recipe.borrows])
def test_the_skill_is_found_and_doctor_observes_enforcement(bare_stage):
    bare_stage.install("--skill")
    session = bare_stage.guard("doctor", bare_stage.name, "--live", script=[bare_stage.shell(AS_ASKED)])
    assert "OBSERVED: the hook refused" in session.output
    assert session.status == 0
    assert re.search("Delete files recoverably|git-guard/SKILL.md", str(session.requests))
