"""Transactions work without the guard, and keep their format."""

import json

import pytest

from support import CHECKOUT, Project, run, tree


def contents(project):
    state = project.state()
    return {**state, "files": {name: value[:2] for name, value in state["files"].items()}}


def test_files_are_at_their_own_paths(project):
    text = (project / "NOTES.md").read_text()
    txid = project.agent("rm NOTES.md").txid
    project.git("gc", "-q", "--prune=now")
    assert project.git("cat-file", "-t", f"refs/agent-guard/{txid}") == "commit"
    assert (
        project.git("log", "-1", "--format=%s", f"agent-guard/{txid}")
        == "git-guard: saved NOTES.md before `rm NOTES.md`"
    )
    assert project.git("show", f"agent-guard/{txid}:NOTES.md") + "\n" == text
    assert json.loads(project.git("show", f"agent-guard/{txid}:.agent-guard/manifest.json"))["format"] == 1
    project.git("restore", "--overlay", f"--source=agent-guard/{txid}", "--", "NOTES.md")
    assert (project / "NOTES.md").read_text() == text


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize(
    "command", ["git reset --hard", "git checkout -- .", "git restore src/app.py", "git reset --hard && git clean -fd"]
)
def test_stash_apply(project, command):
    before = contents(project)
    txid = project.agent(command).txid
    project.git("stash", "apply", "--index", f"agent-guard/{txid}")
    assert contents(project) == before


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize(
    "command",
    [
        "rm -r drafts src/app.py",
        "git reset --hard HEAD~1",
        "git reset --hard; echo x > NOTES.md",
        "git branch -D feature; git stash drop; git tag -d v1",
    ],
)
def test_the_lines_that_show_prints_work(project, command):
    project.git("tag", "-am", "note", "v1")
    before = contents(project)
    txid = project.agent(command).txid
    lines = json.loads(project.guard("show", "--json", txid).stdout)["plain_git"]
    assert all("--overlay" in line for line in lines if "--source" in line)
    assert project.bash("set -e\n" + "\n".join(lines)).returncode == 0
    assert contents(project) == before


def test_a_secret_in_the_command_is_stored_nowhere(project, home):
    token = "ghp" + "_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    project.agent(f"TOKEN={token} make -v; rm NOTES.md")
    stores = [project / ".git", *home.glob(".local/state/git-guard/stores/*")]
    for store in stores:
        assert token not in run("git", "--git-dir", store, "cat-file", "--batch-all-objects", "--batch").stdout
    assert not any(token.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert "rm NOTES.md" in project.log("--audit")[0]["command"]


def test_format_1_still_opens(home):
    """tests/store/formats/1.bundle was written by the first release, and must open in every later one."""
    project = Project(home / "project")
    project.git("init", "-q")
    project.git("fetch", "-q", "--update-head-ok", CHECKOUT / "tests/store/formats/1.bundle", "refs/*:refs/*")
    project.git("reset", "-q", "--hard")
    assert [entry["code"] for entry in project.log()] == ["SNAPSHOT_GIT_STASH", "RELOCATE_TREE"]
    project.guard("verify", check=True)
    project.guard("undo", check=True)
    project.guard("undo", check=True)
    files = tree(project.path)
    assert files["tree/script"] == ("file", b"#!/bin/sh\r\n", 0o750, 10**18)
    assert files["tree/link"][1] == "script" and files["tree/empty"][0] == "dir" and "tree/.git/x\udcff" in files
    assert project.git("show", ":file") == "staged" and files["file"][1] == b"unstaged\n"
    assert project.git("for-each-ref", "--format=%(objecttype)", "refs/tags/v1", "refs/stash") == "commit\ntag"


@pytest.mark.parametrize("way", ["imported", "in place"])
def test_format_2_still_opens(home, way):
    """tests/store/formats/2.bundle is frozen, and must open in every later release."""
    project, bundle = Project(home / "project"), CHECKOUT / "tests/store/formats/2.bundle"
    first, second = "22c121e0b01f0e9856f40f58dcc05f2f39983d05", "fcb14a4d82f2d7526c2a8b1c3547df2bdb6ea09e"
    project.git("init", "-q")
    project.git("fetch", "-q", bundle, "refs/*:refs/sample/*")
    project.git("reset", "-q", "--hard", second)
    if way == "imported":
        project.guard("import", bundle, check=True)
    else:
        project.guard("timeline", check=True)
        (head,) = home.glob(".local/state/git-guard/stores/*/timelines/main.git/HEAD")
        head.write_text(project.git("rev-parse", "sample/agent-guard-timeline/tip") + "\n")
        (head.parent / "agent-guard/names").write_text(
            project.git("show", "sample/agent-guard-timeline/held:names.json")
        )

    steps = project.steps()[1:]
    assert [step["id"] for step in steps] == ["nnhnv", "nxpnh", "xjzvp", "vwqhq", "qxgpw"]
    assert [step["by"] for step in steps] == ["guard", "outside", "agent", "agent", "agent"]
    assert steps[2]["prompt"] == "add a tree" and "(undone)" in project.guard("timeline").stdout
    assert "+staged\n+unstaged\n" in project.guard("diff", "xjzvp", check=True).stdout
    project.guard("verify", check=True)

    assert project.guard("rewind", "done").stderr.endswith(
        "error: token is not put back, because the timeline does not hold it\n"
    )
    files = tree(project.path)
    assert files["tree/script"][1] == b"#!/bin/sh\r\n" and files["tree/link"][1] == "script" and "tree/x\udcff" in files
    assert "token" not in files
    project.guard("rewind", "folded", check=True)
    assert project.git("rev-parse", "HEAD") == first and project.git("status", "--porcelain") == "?? notes"
    assert (project / "notes").read_text() == "passing\none\n"
    project.guard("rewind", "start", check=True)
    assert list(tree(project.path)) == ["README.md"]
