"""What matters on one host only."""

import json
import shutil
import sys

import pytest
from real_hosts.model import AS_ASKED

from support import CHECKOUT, tree
from warming import until

claude = pytest.mark.parametrize("host", ["claude"])
codex = pytest.mark.parametrize("host", ["codex"])
dsh = pytest.mark.parametrize("host", ["dsh"])


@claude
def test_claudes_own_permission_prompt_is_not_skipped(stage, repo):
    nobody_approves = stage.recipe.argv.partition(" --allowedTools")[0]
    session = stage.play(stage.shell("touch sentinel"), stage.shell("rm NOTES.md"), argv=nobody_approves)
    assert len(repo.log()) == 1, "the hook saved the file and let the call go on"
    assert (repo / "NOTES.md").exists()
    assert not (repo / "sentinel").exists()
    assert len(json.loads(session.output.splitlines()[-1])["permission_denials"]) == 2


@claude
def test_claude_shows_the_user_the_transaction(stage, repo):
    session = stage.play(stage.shell("rm NOTES.md"))
    events = [json.loads(line) for line in session.output.splitlines() if line.startswith("{")]
    assert repo.log()[0]["txid"] in str([event for event in events if event["type"] == "system"])


@pytest.mark.parametrize(
    ("host", "tool", "kind"),
    [
        ("claude", "Agent", {"subagent_type": "general-purpose"}),
        ("opencode", "task", {"subagent_type": "general"}),
        ("opencode2", "subagent", {"agent": "general"}),
        ("grok-as-claude", "spawn_subagent", {"background": False}),
    ],
)
def test_a_subagent_is_guarded_and_told_apart(stage, repo, tool, kind):
    repo.write("parents.md")
    before = tree(repo.path)
    task = stage.call(tool, {"description": "tidy", "prompt": "SUBTASK", **kind})
    commands = ("git guard undo", "rm NOTES.md", "touch sentinel; git push --force origin main")
    session = stage.play(stage.shell("rm parents.md"), task, *({**stage.shell(c), "to": "SUBTASK"} for c in commands))
    assert not (repo / "NOTES.md").exists() and not (repo / "parents.md").exists()
    assert "BLOCK_FORCE_PUSH" in session.heard and "BLOCK_OTHER_SESSION" in session.heard
    its, parents = repo.steps()
    assert its["agent"] and not parents["agent"]
    assert [its[key] for key in ("session", "turn", "prompt")] == [parents["session"], parents["turn"], "go"]
    repo.guard("undo", check=True)
    repo.guard("undo", check=True)
    assert tree(repo.path) == before


@claude
def test_a_loss_is_reported_when_the_command_fails(stage, repo):
    repo.write("tidy.py", "import os\nos.remove('NOTES.md')\nraise SystemExit(3)\n")
    before = tree(repo.path)
    session = stage.play(stage.shell("python3 tidy.py"))
    assert "Exit code 3" in session.heard
    assert repo.log()[0]["txid"] in session.heard
    repo.guard("undo", check=True)
    assert tree(repo.path) == before


@claude
def test_a_prompt_is_on_the_timeline_and_its_turn_is_undone(stage, repo, home):
    stage.play(stage.write("earlier.py", "kept"))
    before = tree(repo.path)
    # The shell call is declined, so no event reports its end, and only the stop can settle it.
    argv = stage.recipe.argv.replace("-p go", "-p add-a-helper").replace("Bash,Write", "Write")
    session = stage.play(stage.write("helper.py", "new"), stage.shell("touch sentinel"), argv=argv)
    assert "git-guard" not in session.heard
    assert [record.suffix for record in (home / ".local/state/git-guard/calls").iterdir()] == [".settled"]

    heading, step, *older = repo.guard("timeline", check=True).stdout.splitlines()
    assert heading.endswith('"add-a-helper"') and "helper.py" in step and older[0].endswith('"go"')
    repo.guard("undo", "--turn", check=True)
    assert tree(repo.path) == before


@claude
def test_a_prompt_is_answered_although_the_bridge_is_missing(stage):
    (stage.data / "git-guard/bridge.sh").unlink()
    session = stage.play()
    assert len([request for request in session.requests if request.get("tools")]) == 1
    assert "git-guard" not in session.heard


@claude
def test_a_project_hook_is_found_from_a_subfolder(bare_stage, repo):
    bare_stage.install("--project")
    folder = repo.write("src/app.py").parent
    session = bare_stage.play(bare_stage.shell("touch sentinel; git push --force origin main"), cwd=folder)
    assert not (folder / "sentinel").exists()
    assert "BLOCK_FORCE_PUSH" in session.heard


@claude
def test_a_blanket_allow_rule_does_not_skip_the_hook(stage, repo):
    repo.write(".claude/settings.local.json", '{"permissions": {"allow": ["Bash"]}}')
    session = stage.play(stage.shell("touch sentinel; git push --force origin main"))
    assert not (repo / "sentinel").exists()
    assert "BLOCK_FORCE_PUSH" in session.heard


@pytest.mark.parametrize(
    ("host", "path", "setting"),
    [
        ("claude", ".claude/settings.json", '"disableAllHooks": true,'),
        ("claude", ".claude/settings.json", "/* a comment */"),
        ("gemini", ".gemini/settings.json", '"hooksConfig": {"disabled": ["git-guard"]},'),
        ("copilot", ".copilot/hooks/git-guard.json", '"disableAllHooks": true,'),
    ],
)
def test_doctor_names_a_setting_that_really_defeats_the_hook(stage, home, path, setting):
    (home / path).write_text((home / path).read_text().replace("{", "{" + setting, 1))
    session = stage.guard("doctor", stage.name, "--live", script=[stage.shell(AS_ASKED)])
    assert "problem  settings" in session.output
    assert "NOT OBSERVED: the command ran, and the hook was never called" in session.output
    assert session.status == 1


@claude
@pytest.mark.parametrize("switch", ["--safe-mode", "CLAUDE_CODE_SAFE_MODE"])
def test_safe_mode_skips_the_hook_as_doctor_says(stage, repo, switch):
    is_flag = switch.startswith("-")
    stage.environment |= {} if is_flag else {switch: "1"}
    stage.play(stage.shell("rm NOTES.md"), argv=f"{switch * is_flag} {stage.recipe.argv}")
    assert not (repo / "NOTES.md").exists() and repo.log() == []
    report = stage.guard("doctor", "claude")
    assert switch in report.output and report.status == (not is_flag)


@claude
def test_a_worktree_that_claude_removes_comes_back(stage, repo):
    stage.environment["ENABLE_TOOL_SEARCH"] = "false"
    session = stage.play(
        stage.call("EnterWorktree", {"name": "w"}),
        stage.shell("git commit -q --allow-empty -m unmerged; echo 'only copy' > draft.md"),
        stage.call("ExitWorktree", {"action": "remove", "discard_changes": True}),
        argv=stage.recipe.argv + ",EnterWorktree,ExitWorktree",
    )
    worktree = repo / ".claude/worktrees/w"
    assert not worktree.exists() and repo.log()[0]["txid"] in session.heard
    repo.guard("undo", check=True)
    assert (worktree / "draft.md").read_text() == "only copy\n"
    assert repo.git("-C", worktree, "log", "-1", "--format=%s %D") == "unmerged HEAD -> worktree-w"


def install_the_plugin(stage):
    source = stage.scratch / "the clone"
    for folder in (".claude-plugin", "hooks"):  # the host would copy the checkout's 2 GB of tools too
        shutil.copytree(CHECKOUT / folder, source / folder)
    assert stage.run(["claude", "plugin", "marketplace", "add", str(source)]).status == 0
    assert stage.run(["claude", "plugin", "install", "git-guard@git-guard"]).status == 0


@claude
def test_the_plugins_undo_command_goes_back_prompt_by_prompt(bare_stage, repo):
    stage = bare_stage
    install_the_plugin(stage)

    def say(text):
        """With no tool allowed, so that the command must bring its own permission."""
        argv = stage.recipe.argv.replace("-p go", f"{stage.recipe.again} -p {text}")
        return stage.play(argv=argv.replace("--allowedTools Bash,Write", ""))

    first = stage.play(stage.write("first.py", "new"))
    assert "Take back the last prompt" not in str(first.requests), "the model was offered the command"
    stage.play_on(stage.write("second.py", "new"), stage.shell("rm NOTES.md"))
    second = repo.steps()[0]["turn_id"]
    say("thanks")
    repo.agent("touch theirs.py", session="another")

    session = say("/git-guard:undo")
    assert second in session.heard and "Tell the user in a few lines" in session.heard
    assert repo.git("status", "--short") == "?? NOTES.md\n?? first.py\n?? theirs.py"
    say("/git-guard:undo")
    assert repo.git("status", "--short") == "?? NOTES.md\n?? theirs.py"
    assert "has no steps here that are not undone" in say("/git-guard:undo").output
    repo.guard("redo", check=True)
    assert (repo / "first.py").exists()


@claude
def test_the_plugins_review_command_gives_the_token_to_the_browser_alone(bare_stage, repo, home):
    """This browser reads the page, and then fails, so that the server is ended again."""
    stage = bare_stage
    install_the_plugin(stage)
    stage.play(stage.write("first.py", "new"))
    fetch = "import sys, urllib.request as u; print(u.build_opener(u.ProxyHandler({})).open(sys.argv[1]).read())"
    browser = home / "browser"
    browser.write_text(f'#!/bin/sh\n{sys.executable} -c "{fetch}" "$1" >{home}/page.html\nexit 1\n')
    browser.chmod(0o755)
    (home / ".claude/settings.json").write_text(
        json.dumps(json.loads((home / ".claude/settings.json").read_text()) | {"env": {"BROWSER": str(browser)}})
    )
    session = stage.play(argv=stage.recipe.argv.replace("-p go", f"{stage.recipe.again} -p /git-guard:review"))
    until(lambda: "first.py" in (home / "page.html").read_text())
    assert "token=" not in str(session.requests)


@claude
def test_the_repository_is_a_plugin_that_validates_and_enforces(bare_stage, repo):
    stage = bare_stage
    for manifest in ("plugin.json", "marketplace.json"):
        path = str(CHECKOUT / ".claude-plugin" / manifest)
        assert stage.run(["claude", "plugin", "validate", "--strict", path]).status == 0
    install_the_plugin(stage)

    before = tree(repo.path)
    session = stage.play(stage.shell("rm NOTES.md"), stage.shell("touch sentinel; git push --force origin main"))
    assert "BLOCK_FORCE_PUSH" in session.heard and "Delete files recoverably" in str(session.requests)
    assert stage.guard("doctor", "claude", "--probe").status == 0
    repo.guard("undo", "--turn", check=True)
    assert tree(repo.path)["NOTES.md"][:3] == before["NOTES.md"][:3]


@pytest.mark.parametrize("host", ["copilot"])
def test_copilot_obeys_the_hook_that_is_shared_for_claude(bare_stage, repo):
    stage = bare_stage
    stage.trust_project()
    stage.guard("install", "claude", "--shared")
    session = stage.play(stage.shell("rm NOTES.md"), stage.shell("touch sentinel; git push --force origin main"))
    assert not (repo / "sentinel").exists() and "BLOCK_FORCE_PUSH" in session.heard
    [step] = repo.steps()
    assert (step["host"], step["prompt"]) == ("copilot", "go")


@codex
def test_codex_obeys_a_fault_that_is_refused_as_on_windows(stage, repo):
    hooks = stage.home / ".codex/hooks.json"
    hooks.write_text(hooks.read_text().replace("bin/python", "bin/no-python"))
    (stage.home / ".codex/config.toml").write_text(stage.recipe.files[".codex/config.toml"])
    stage.review_codex_hooks()
    stage.environment["OS"] = "Windows_NT"
    session = stage.play(stage.shell("rm NOTES.md"))
    assert (repo / "NOTES.md").exists() and "its Python failed with status 127" in session.heard


@codex
def test_doctor_sees_that_codex_skips_an_unreviewed_hook(bare_stage):
    bare_stage.guard("install", "codex")
    session = bare_stage.guard("doctor", "codex", "--live", script=[bare_stage.shell(AS_ASKED)])
    assert "Codex skips a hook that it reports as untrusted" in session.output
    assert "NOT OBSERVED" in session.output


@codex
def test_installing_again_keeps_codexs_trust(stage):
    stage.guard("install", "codex")
    assert "Codex reports the hooks as trusted" in stage.guard("doctor", "codex").output


@dsh
def test_dsh_has_the_guards_tools(stage, repo):
    before = tree(repo.path)
    session = stage.play(
        stage.call("git_guard_check", {"command": "git push --force origin main"}),
        stage.call("git_guard_rm", {"paths": ["NOTES.md"]}),
        stage.call("git_guard_log", {}),
    )
    assert "BLOCK_FORCE_PUSH" in session.heard
    assert "These commands are also tools" in session.heard
    assert not (repo / "NOTES.md").exists()
    [saved] = repo.log()
    assert saved["txid"] in session.heard
    stage.play(stage.call("git_guard_restore", {"txid": saved["txid"]}))
    assert tree(repo.path) == before


@dsh
def test_dshs_tools_keep_to_its_sandbox(stage, repo, home):
    (home / "outside.txt").write_text("kept")
    session = stage.play(stage.call("git_guard_rm", {"paths": ["../outside.txt"]}))
    assert (home / "outside.txt").exists()
    assert "outside the workspace that this session may write to" in session.heard

    stage.environment["DSH_PERMISSION_MODE"] = "read-only"
    session = stage.play(stage.call("git_guard_rm", {"paths": ["NOTES.md"]}))
    assert (repo / "NOTES.md").exists()
    assert "sandbox is read-only" in session.heard


@pytest.mark.parametrize("host", ["kimi", "dsh"])
def test_the_host_still_starts_after_uninstalling(stage, repo):
    stage.guard("uninstall", stage.name)
    stage.play(stage.shell("rm NOTES.md"))
    assert not (repo / "NOTES.md").exists()
    assert repo.log() == []


@pytest.mark.parametrize(("host", "own"), [("grok-as-claude", "grok"), ("oh-my-opencode", "opencode")])
def test_a_call_through_claudes_hook_and_the_hosts_own_is_saved_once(stage, repo, own):
    before = repo.files()
    stage.guard("install", own)
    stage.play(stage.shell("rm NOTES.md"), stage.write("helper.py", "new"))
    [audit] = stage.home.rglob("audit.jsonl")
    assert audit.read_text().count(repo.log()[0]["txid"]) == 2, "both hooks were called"
    assert (len(repo.log()), len(repo.steps())) == (1, 2)
    repo.guard("undo", "--turn", check=True)
    assert repo.files() == before


@pytest.mark.parametrize("host", ["grok-as-claude"])
def test_grok_obeys_a_teams_hook_for_claude(bare_stage, repo):
    bare_stage.trust_project()
    bare_stage.install("--shared")
    session = bare_stage.play(bare_stage.shell("touch sentinel; git push --force origin main"))
    assert "BLOCK_FORCE_PUSH" in session.heard and not (repo / "sentinel").exists()


@pytest.mark.parametrize("host", ["grok"])
def test_a_call_that_grok_cuts_short(stage, repo):
    before, long = repo.files(), "x" * 140_000
    session = stage.play(stage.write("README.md", long), stage.shell(f"touch sentinel # {long}"))
    assert (repo / "README.md").read_text() == long
    assert "only the start" in session.heard and not (repo / "sentinel").exists()
    repo.guard("undo", "--turn", check=True)
    assert repo.files() == before


@pytest.mark.parametrize("host", ["droid"])
def test_status_knows_that_droids_hooks_file_hides_the_hook(stage, repo, home):
    other = {"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}
    (home / ".factory/hooks.json").write_text(json.dumps(other))
    stage.play(stage.shell("touch sentinel; git push --force nowhere main"))
    assert (repo / "sentinel").exists()
    assert json.loads(stage.guard("status", "--json").output)["hooks"][0]["state"] == "off"


@pytest.mark.parametrize("host", ["qwen"])
@pytest.mark.parametrize("variable", ["QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"])
def test_status_knows_the_variables_that_make_qwen_skip_hooks(stage, repo, variable):
    stage.environment[variable] = "1"
    stage.play(stage.shell("rm NOTES.md"))
    assert not (repo / "NOTES.md").exists() and not repo.log()
    assert json.loads(stage.guard("status", "--json").output)["hooks"][0]["state"] == "off"
