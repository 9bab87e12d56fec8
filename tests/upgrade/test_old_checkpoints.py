"""Checkpoints that an old release took."""

import json
import shutil

from upgrade import agents
from upgrade.interface import narrowed
from upgrade.leftovers import SCRIPT

from support import tree


def test_checkpoints_are_listed_the_same(old):
    listed = {entry["txid"]: entry for entry in old.versions.project.log("--checkpoints", "NOTES.md")}
    wanted = {entry["txid"]: entry for entry in old.versions.listed}
    assert narrowed(listed, wanted) == wanted


def test_a_checkpoint_shows_the_same_files(old):
    project, then = old.versions.project, old.versions.shown
    now = json.loads(project.guard("show", "--json", then["txid"], check=True).stdout)
    assert narrowed(now["entries"], then["entries"]) == then["entries"]
    assert "one more line" in project.guard("show", "--patch", then["txid"], "NOTES.md", check=True).stdout


def test_checkpoints_are_whole(old):
    old.versions.project.guard("verify", check=True)


def test_each_version_of_a_file_comes_back(old, tmp_path):
    for entry, state in zip(old.versions.listed, old.versions.states, strict=True):
        folder = tmp_path / entry["txid"]
        old.versions.project.guard("restore", entry["txid"], "NOTES.md", "--to", folder, check=True)
        assert tree(folder) == {"NOTES.md": state["files"]["NOTES.md"]}


def test_a_call_that_spans_the_upgrade_ends_quietly_and_its_checkpoint_has_the_work(old):
    project = old.open_call.project
    assert not agents.finish(project, SCRIPT)
    project.guard("restore", project.log("--checkpoints")[0]["txid"], check=True)
    assert project.state() == old.open_call.state


def test_a_repository_lost_before_the_upgrade_is_rebuilt(old):
    project = old.lost_git.project
    assert not (project / ".git").exists()
    project.guard("undo", check=True)
    assert project.state() == old.lost_git.state
    project.git("fsck", "--strict")


def test_a_repository_lost_after_the_upgrade_is_rebuilt_from_an_old_checkpoint(old):
    project = old.checkpointed.project
    shutil.rmtree(project / ".git")
    project.guard("restore", project.log("--checkpoints")[-1]["txid"], check=True)
    assert project.state() == old.checkpointed.state
    project.git("fsck", "--strict")
