"""What macOS has besides its volumes: links into /private, `ditto`, and an fsync that stops short of the disk."""

import shutil
import tempfile
from pathlib import Path

import pytest

from stepping import Work


@pytest.mark.parametrize("top", ["/tmp", "/var/folders/xy"])
def test_a_project_behind_a_link_into_private(top):
    work = Work.start(Path(tempfile.mkdtemp(dir=top), "project"))
    work.write("NOTES.md")
    before = work.state()
    for path in (work / "NOTES.md", f"/private{work.path}/NOTES.md"):
        assert work.check(f"rm {path}").code == "RELOCATE_PATHS"
    work.agent("rm NOTES.md")
    work.guard("undo", check=True)
    assert work.state() == before

    work.edit("NOTES.md", "new\n", turn="t")
    work.guard("undo", "--turn", check=True)
    assert work.state() == before


def test_temp_files_are_known_under_each_of_their_names(work, temp):
    Path(temp, "scratch").write_text("text")
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        for path in ('"$TMPDIR/scratch"', f"/private{temp}scratch", file.name, f"/private{file.name}"):
            assert work.check(f"rm -rf {path}").code == "ALLOW_TEMP", path


@pytest.mark.parametrize("path", ["/tmp/", "/private/tmp", "/private/var", "/private/etc", "/Users", "/Volumes"])
def test_system_folders_are_protected(work, path):
    assert work.check(f"rm -rf {path}").code == "BLOCK_PROTECTED_PATH"


@pytest.mark.parametrize(
    ("command", "source", "overwritten"),
    [
        ("ditto src/a.py NOTES.md", "src/a.py", "NOTES.md"),
        ("ditto src/a.py drafts", "src/a.py", "drafts/a.py"),
        ("ditto -V --norsrc src drafts", "src/a.py", "drafts/a.py"),  # it merges folders, where cp would nest them
    ],
)
def test_what_ditto_overwrites_is_saved(work, command, source, overwritten):
    work.write(overwritten)
    before = work.state()
    assert work.check(command).decision == "RELOCATE"
    with work.call(command):  # Linux has no ditto
        shutil.copyfile(work / source, work / overwritten)
    work.guard("undo", check=True)
    assert work.state() == before


def test_a_save_is_flushed_to_the_disk_itself(work, tmp_path, monkeypatch):
    (flushes := tmp_path / "flushes").touch()
    monkeypatch.setenv("FULL_FLUSHES", str(flushes))
    work.write("NOTES.md")
    assert work.agent("rm NOTES.md").txid
    assert str(work / ".git") in flushes.read_text()


def test_an_undo_leaves_a_file_that_a_program_is_writing(work):
    work.write("results.csv", "one\n")
    work.step("echo two >>results.csv; echo more >>src/a.py")
    with open(work / "results.csv", "a"):
        done = work.guard("undo", "--last")
    assert "results.csv" in done.stderr and (work / "results.csv").read_text() == "one\ntwo\n"
    assert work.git("diff", "--name-only") == ""
