"""On a volume that minds case, `a` and `A` are two files, even on macOS. NFC and NFD are still one name there."""

import tempfile
from pathlib import Path

import pytest
from platforms.spellings import NFC, NFD

from stepping import Work


@pytest.fixture
def work():
    """The home folder, and so the guard's own, is on a volume that folds case."""
    work = Work.start(Path(tempfile.mkdtemp(dir="/Volumes/Sensitive"), "project"))
    work.write("notes.md", "lower\n")
    work.write("NOTES.md", "upper\n")
    assert (work / "notes.md").read_text() == "lower\n"
    return work


@pytest.mark.parametrize("command", ["rm notes.md", "rm NOTES.md", "rm notes.md NOTES.md", "cp NOTES.md notes.md"])
def test_each_is_saved_and_undone(work, command):
    before = work.state()
    assert work.agent(command).txid
    work.guard("undo", check=True)
    assert work.state() == before


@pytest.mark.parametrize(
    "script", ["rm notes.md NOTES.md", "echo more | tee -a notes.md NOTES.md", "cp -r src SRC", "mv notes.md NOTES.md"]
)
def test_a_step_is_taken_back(work, script):
    work.round_trip(script)


def test_a_path_selects_only_its_own_file(work):
    step = work.step("echo new | tee notes.md NOTES.md")
    work.guard("undo", step, "notes.md", check=True)
    assert [(work / name).read_text() for name in ("notes.md", "NOTES.md")] == ["lower\n", "new\n"]


def test_an_edit_does_not_claim_what_the_user_does_to_the_other(work):
    with work.call(paths=["notes.md"], turn="t"):
        work.write("notes.md", "the agent's\n")
        work.write("NOTES.md", "mine\n")
    work.guard("undo", "--turn", check=True)
    assert [(work / name).read_text() for name in ("notes.md", "NOTES.md")] == ["lower\n", "mine\n"]


def test_a_new_file_in_another_case_is_not_in_the_way(work):
    step = work.step("rm notes.md")
    work.write("Notes.md", "mine\n")
    work.guard("undo", step, check=True)
    assert [(work / name).read_text() for name in ("notes.md", "Notes.md")] == ["lower\n", "mine\n"]


def test_a_folder_in_another_case_is_another_folder(work):
    work.write("../PROJECT/notes.md")
    assert work.check("rm ../PROJECT/notes.md").code == "OUT_OF_WORKSPACE"
    work.write(".GIT/notes.md")
    assert work.check("rm -r .GIT").code != "ALLOW_NOOP"


def test_both_forms_of_a_name_are_still_one_file(work):
    work.write(f"{NFD}.md")
    before = work.state()
    work.edit(f"{NFC}.md", "new\n", turn="t")
    work.guard("undo", "--turn", check=True)
    assert work.state() == before
    work.agent(f"rm {NFC}.md")
    work.guard("undo", check=True)
    assert work.state() == before
