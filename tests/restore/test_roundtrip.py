"""Destroy files, bring them back, and compare."""

import os
import random
import shutil
import socket
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import Project, git_version, make_project, sized, tree, without_times


def destroy_and_undo(project, command, code=None):
    before = tree(project.path)
    verdict = project.agent(command)
    assert verdict.txid and code in (None, verdict.code), verdict
    destroyed = tree(project.path)
    assert destroyed != before
    project.guard("undo", check=True)
    after = tree(project.path)
    for name, (kind, content, mode, mtime) in before.items():
        if kind == "file" and name in destroyed and destroyed[name][1] != content:  # builds must see that it changed
            assert after[name][3] > mtime
            before[name] = (kind, content, mode, after[name][3])
    assert after == before
    project.git("fsck", "--strict")
    return verdict


def test_every_kind_of_file(repo):
    repo.write(".gitattributes", "*.txt text eol=lf\n*.bin filter=broken\n")
    repo.git("config", "filter.broken.clean", "false")
    repo.git("config", "core.autocrlf", "true")
    repo.write("t/dos.txt", b"a\r\nb\n")
    repo.write("t/random.bin", random.Random(1).randbytes(5 << 20))
    repo.write("t/text.big", b"a line of text\n" * 400_000)
    repo.write("t/empty", b"")
    for name, mode in (("private", 0o600), ("script", 0o751), ("frozen", 0o444), ("sticky", 0o2775)):
        repo.write(f"t/{name}").chmod(mode)
    os.utime(repo.write("t/old"), ns=(1, 123456789_123456789))
    for name in ("new\nline", "-rf", "tab\t", 'quo"te', "back\\slash", "\udcff\udcfe", "é", " ", "*", ":(top)x"):
        repo.write(f"t/{name}")
    (repo / "t/link").symlink_to("../README.md")
    (repo / "t/dangling").symlink_to("/no/such/\udcff")
    (repo / "t/to-folder").symlink_to("..")
    (repo / "t/void/within").mkdir(parents=True)
    (repo / "t/void").chmod(0o710)
    os.utime(repo / "t/void", ns=(5, 5))
    destroy_and_undo(repo, "rm -rf t", "RELOCATE_TREE")
    assert (repo / "t/void").stat().st_mtime_ns == 5


def test_paths_that_a_tree_cannot_hold(repo):
    names = [".GIT/x", "git~1/y", ".git ./z", "a\\.git/b", ".g\u200cit/c", ".gitmodules", ".gitignore/inside"]
    for name in names:
        repo.write(f"t/{name}", '[submodule "../../x"]\n\turl = --upload-pack=x\n')
    repo.write("t/.gitattributes", "x" * 5000)
    (repo / "t/.mailmap").symlink_to("x")
    repo.write(".agent-guard/manifest.json", "mine")
    nested = make_project(repo / "t/nested")
    shutil.rmtree(nested / "node_modules")
    shutil.rmtree(nested / "build")
    state = nested.state()
    destroy_and_undo(repo, "rm -rf t .agent-guard")
    assert nested.state() == state


names = st.binary(min_size=1, max_size=12).filter(lambda n: b"/" not in n and b"\0" not in n and n.strip(b"."))
names |= st.sampled_from([b".git", b".env", b".gitmodules", b".agent-guard", b"a", b"a.b", b"a-"])
files = st.tuples(st.binary(max_size=200), st.integers(0, 0o777), st.integers(0, 2**61))
nodes = st.recursive(files | names, lambda inner: st.dictionaries(names, inner, max_size=4), max_leaves=12)


def plant(path, node):
    if isinstance(node, dict):
        os.mkdir(path)
        for name, child in node.items():
            plant(os.path.join(path, name), child)
    elif isinstance(node, bytes):
        os.symlink(node, path)
    else:
        with open(path, "wb") as file:
            file.write(node[0])
        os.chmod(path, node[1] | 0o400)
        os.utime(path, ns=(node[2], node[2]))


@settings(max_examples=sized(8, 30))
@given(node=nodes)
def test_random_trees(repo, node):
    plant(os.fsencode(repo / "t"), {b"tree": node})
    destroy_and_undo(repo, "rm -rf t")
    shutil.rmtree(repo / "t")


def test_special_files_are_named_and_do_not_hang(repo):
    repo.write("t/file")
    os.mkfifo(repo / "t/pipe")
    with socket.socket(socket.AF_UNIX) as server:
        os.chdir(repo / "t")
        server.bind("sock")
    os.chdir(repo.path)
    assert "t/pipe" in repo.check("rm t/pipe").explanation
    verdict = repo.agent("rm -rf t")
    assert "t/pipe, t/sock" in verdict.notes[0]
    repo.guard("undo", check=True)
    assert os.listdir(repo / "t") == ["file"]


def test_regenerable_folders_inside_a_doomed_one_are_not_saved(project):
    project.write("pkg/index.js")
    project.write("pkg/dist/kept.js")
    project.write("pkg/node_modules/big/index.js")
    project.agent("rm -rf pkg")
    project.guard("undo", check=True)
    assert set(tree(project / "pkg")) == {"index.js", "dist", "dist/kept.js"}


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize(
    "command",
    [
        "mv run.sh NOTES.md",
        "cp README.md .env",
        "echo x > data/dev.db",
        "sed -i s/copy/one/ NOTES.md drafts/plan.md",
        "rm NOTES.md && mkdir NOTES.md",
        "rm -r drafts && echo x > drafts",
        "rm -r drafts && ln -s docs drafts",
        "ln -sf README.md NOTES.md",
        "git clean -fd",
        "rm NOTES.md .env",
    ],
)
def test_overwrites_and_replacements(project, command):
    destroy_and_undo(project, command)


@pytest.mark.parametrize("options", [["--object-format=sha256"], ["--ref-format=reftable"]], ids=str)
def test_other_repository_formats(home, options):
    if "reftable" in options[0] and git_version() < (2, 45):
        pytest.skip("reftable needs git 2.45")
    project = make_project(home / "project", *options)
    before = project.state()
    project.agent("git reset --hard HEAD~1 && rm -r NOTES.md .env drafts && git stash clear && git branch -D feature")
    project.agent("python3 -c 'import os; os.remove(\"run.sh\")'")
    assert "diff --git" in project.guard("show", "-p", project.log()[0]["txid"], check=True).stdout
    project.guard("undo", check=True)
    project.guard("undo", check=True)
    assert without_times(project.state()) == without_times(before)
    project.guard("gc", check=True)
    project.guard("verify", check=True)
    project.git("fsck", "--strict")


def test_a_subfolder(project):
    destroy_and_undo(Project(project / "drafts"), "rm plan.md")


def test_a_folder_with_no_repository(home):
    folder = Project(home / "plain")
    folder.write("sub/notes")
    before = tree(folder.path)
    assert folder.agent("rm -r sub").txid
    folder.guard("undo", check=True)
    assert tree(folder.path, skip=()) == before


def test_a_linked_worktree_undoes_only_its_own(project, home):
    project.git("worktree", "add", "-q", home / "linked", "feature")
    linked = Project(home / "linked")
    linked.write("wip")
    linked.agent("rm wip")
    project.agent("rm NOTES.md")
    linked.guard("undo", check=True)
    assert (linked / "wip").exists() and not (project / "NOTES.md").exists()
    assert linked.guard("undo").returncode == 1


def test_a_submodule(project, home):
    make_project(home / "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", home / "library", "lib")
    submodule = Project(project / "lib")
    submodule.write("wip")
    submodule.append("README.md", "edited")
    destroy_and_undo(submodule, "rm wip")
    before = submodule.state()
    for command in ("git -C lib reset --hard", "git submodule foreach git checkout .", "git submodule deinit -f lib"):
        assert project.agent(command).txid, command
        project.guard("undo", check=True)
        assert without_times(submodule.state()) == without_times(before), command


def test_files_outside_and_credentials_stay_out_of_the_repository(project, home):
    project.git("config", "guard.profile", "unattended")
    project.git("config", "guard.private", "drafts")
    outside = Project(home).write("taxes.txt")
    oids = project.git("hash-object", ".env", "drafts/plan.md", outside).split()
    txid = destroy_and_undo(project, "rm -r NOTES.md .env drafts ../taxes.txt").txid
    assert outside.exists()
    assert [entry["txid"] for entry in project.log()] == [txid]
    everything = project.git("cat-file", "--batch-all-objects", "--batch-check")
    assert not any(oid in everything for oid in oids)
    assert stat.S_IMODE((home / ".local/state/git-guard").stat().st_mode) == 0o700


def test_an_awkward_user(project, home, monkeypatch):
    """No identity, signed commits, hooks that refuse everything, a held index.lock, and GIT_DIR set."""
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n")
    project.write(".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.write(".git/index.lock", "")
    monkeypatch.setenv("GIT_DIR", str(home / "elsewhere"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(home / "index"))
    before = tree(project.path)
    assert project.agent("rm NOTES.md").txid
    project.guard("undo", check=True)
    assert tree(project.path) == before and (project / ".git/index.lock").exists()
