"""Claude Code's ExitWorktree, which removes a worktree and its branch with no shell call."""

import pytest

from support import Project, tree

REMOVE = {"action": "remove", "discard_changes": True}


def send(repo, folder, event, arguments=REMOVE, **fields):
    payload = repo.payload("", event, tool_name="ExitWorktree", tool_input=arguments, cwd=str(folder), **fields)
    return repo.hook(payload, check=True).stdout


def worktree(repo, name):
    repo.git("worktree", "add", "-q", "-b", f"worktree-{name.replace(' ', '')}", f".claude/worktrees/{name}")
    return Project(repo / ".claude/worktrees" / name)


@pytest.mark.parametrize(("name", "inside"), [("w", "."), ("it's $HOME é", "vendor/lib")])
def test_its_files_index_and_commits_come_back(repo, home, name, inside):
    linked = worktree(repo, name)
    branch = linked.git("branch", "--show-current")
    linked.git("commit", "-q", "--allow-empty", "-m", "unmerged")
    linked.write("staged.md")
    linked.git("add", "staged.md")
    linked.write("notes.md")
    if inside != ".":
        linked.git("init", "-q", inside)
    before = tree(linked.path), linked.git("status", "--porcelain=v2", "--branch")

    said = send(repo, linked / inside, "PreToolUse")
    assert "permissionDecision" not in said and repo.log()[0]["txid"] in said
    assert repo.log()[0]["command"] == "ExitWorktree remove"
    repo.git("worktree", "remove", "--force", linked.path)
    repo.git("branch", "-D", branch)
    assert send(repo, repo.path, "PostToolUse") == ""
    assert not list(home.glob(".local/state/git-guard/calls/*")), "the call is known to be over"

    repo.guard("undo", check=True)
    assert (tree(linked.path), linked.git("status", "--porcelain=v2", "--branch")) == before


def test_the_branch_that_was_made_for_it_is_saved_after_a_switch(repo):
    linked = worktree(repo, "w")
    linked.git("commit", "-q", "--allow-empty", "-m", "unmerged")
    linked.git("switch", "-q", "--detach", "main")
    send(repo, linked.path, "PreToolUse", {"action": "remove"})
    repo.git("worktree", "remove", linked.path)
    repo.git("branch", "-D", "worktree-w")
    repo.guard("undo", check=True)
    assert repo.git("log", "-1", "--format=%s", "worktree-w") == "unmerged"


@pytest.mark.parametrize("option", ["--last", "--turn"])
def test_undoing_the_step_that_removed_it_brings_it_back(repo, option):
    linked = worktree(repo, "w")
    notes = linked.write("notes.md")
    send(repo, linked.path, "PreToolUse", prompt_id="p1")
    repo.git("worktree", "remove", "--force", linked.path)
    repo.git("branch", "-D", "worktree-w")
    send(repo, repo.path, "PostToolUse", prompt_id="p1")
    repo.guard("undo", option, check=True)
    assert repo.log()[0]["state"] == "RESTORED"
    assert notes.exists() and linked.git("branch", "--show-current") == "worktree-w"


def test_keeping_it_or_being_in_none_saves_nothing(repo, home):
    linked = worktree(repo, "w")
    linked.write("notes.md")
    assert send(repo, linked.path, "PreToolUse", {"action": "keep"}) == ""
    assert send(repo, repo.path, "PreToolUse") == send(repo, home, "PreToolUse") == ""
    assert repo.log() == []
