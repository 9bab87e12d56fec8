"""Steps that use, or change, another spelling of a name."""

import os
import time

import pytest
from platforms.spellings import NFC, NFD, rename

from stepping import lines


@pytest.mark.parametrize(
    ("on_disk", "typed"),
    [
        ("NOTES.md", "notes.md"),
        ("src/a.py", "SRC/a.py"),
        (f"{NFD}.md", f"{NFC}.md"),
        (f"{NFC}.md", f"{NFD}.md"),
        ("NOTES.md", "../PROJECT/NOTES.md"),
    ],
)
@pytest.mark.parametrize("selection", ["--last", "--turn"])
def test_a_file_tools_edit_in_another_spelling_is_the_agents(work, on_disk, typed, selection):
    work.write(on_disk)
    before = work.state()
    work.edit(os.path.normpath(work / typed), "new\n", turn="t")
    assert work.changes() == [("agent", {on_disk: "modified"})]
    work.guard("undo", selection, check=True)
    assert work.state() == before


def test_a_turn_that_spells_one_folder_in_two_ways_is_undone_whole(work):
    before = work.state()
    work.edit("src/b.py", lines("b", {2: "changed"}), turn="t")
    work.edit("SRC/a.py", lines("a", {2: "changed"}), turn="t")
    work.edit("SRC/new.py", "new\n", turn="t")
    assert {by for by, _ in work.changes()} == {"agent"}
    work.guard("undo", "--turn", check=True)
    assert work.state() == before


@pytest.mark.parametrize(
    ("set_up", "script"),
    [
        pytest.param("echo idea >notes.md", rename("notes.md", "NOTES.md"), id="file renamed"),
        pytest.param(f"echo idea >{NFD}.md", rename(f"{NFD}.md", f"{NFC}.md"), id="file composed"),
        pytest.param("echo mine >>src/a.py", "git mv src/a.py src/A.py", id="git mv"),
        pytest.param("echo idea >src/new.py", rename("src", "Src"), id="folder renamed"),
        pytest.param(
            "echo idea >notes.md", rename("notes.md", "NOTES.md") + "; echo more >>NOTES.md", id="renamed and edited"
        ),
        pytest.param("echo idea >notes.md", "rm notes.md; echo other >Notes.md", id="made again"),
        pytest.param("echo idea >notes", "rm notes; mkdir Notes; echo other >Notes/a", id="made again as a folder"),
        pytest.param(f"echo one >{NFD}.md; git add .; git commit -qm n", f"echo two >{NFC}.md", id="tracked NFD"),
        pytest.param(
            f"echo one >{NFD}.md; git add .; echo two >>{NFD}.md", "git commit -qam n; git rm -q caf*", id="staged NFD"
        ),
    ],
)
def test_a_step_is_undone_and_rewound_to_the_very_spelling(work, set_up, script):
    work.user(set_up)
    work.step("touch seen")
    work.round_trip(script)


def test_a_command_that_makes_a_file_again_in_another_case_is_undone(work):
    work.write("notes.md")
    before = work.state()
    work.agent("rm notes.md; echo other >Notes.md")
    work.guard("undo", "--last", check=True)
    assert work.state() == before


def test_a_pushed_file_with_a_decomposed_name_comes_back(work):
    work.user(f"echo one >{NFD}.md; git add .; git commit -qm one")
    work.push()
    work.round_trip("rm caf*")


def test_respelling_is_seen_where_git_checks_the_files(work):
    for name in (f"{NFD}.md", *(f"src/f{number}" for number in range(420))):
        work.write(name)
    time.sleep(3)  # only files that have settled are left to git
    work.step("touch one")
    work.step("touch two")
    before = work.state()
    work.step(f"{rename('src/f1', 'src/F1')}; echo two >>{NFC}.md; echo two >>SRC/F2")
    work.guard("undo", "--last", check=True)
    assert work.state() == before


@pytest.mark.parametrize(("old", "new"), [("z.md", "Z.md"), (f"{NFD}.md", f"{NFC}.md")])
def test_a_new_file_in_another_spelling_stops_an_undo_until_it_is_forced(work, old, new):
    work.write(old, "old\n")
    start = work.state()
    step = work.step(f"rm {old}; echo more >>src/a.py")
    work.write(new, "mine\n")
    mine = work.state()
    assert work.guard("undo", step).returncode == 1
    assert work.state() == mine

    work.guard("undo", "--force", step, check=True)
    assert work.state() == start
    work.guard("redo", check=True)
    assert work.state() == mine


def test_an_undo_finds_a_folder_that_was_respelled_since(work):
    step = work.step("rm src/a.py; echo more >>src/b.py")
    os.rename(work / "src", work / "Src")
    work.guard("undo", step, check=True)
    assert [(work / f"Src/{name}.py").read_text() for name in "ab"] == [lines("a"), lines("b")]


@pytest.mark.parametrize(
    ("on_disk", "typed"),
    [("NOTES.md", "notes.md"), (f"{NFD}.md", f"{NFC}.md"), ("Drafts/plan.md", "drafts"), ("a.md", "../PROJECT/a.md")],
)
def test_a_path_in_another_spelling_selects(work, on_disk, typed):
    work.write(on_disk)
    before = work.files()
    work.write("other.md")
    step = work.step(f"rm {on_disk} other.md")
    assert step in [each["id"] for each in work.steps("--", typed)]
    assert "other.md" not in (patch := work.guard("diff", step, "--", typed, check=True).stdout)
    assert "-the only copy of" in patch
    work.guard("undo", step, typed, check=True)
    assert work.files() == before


def test_finder_has_been_in_the_new_folder(work):
    before = work.state()
    step = work.step("mkdir lib; echo new >lib/new.py")
    work.write("lib/.DS_Store")
    work.guard("undo", step, check=True)
    assert not (work / "lib/new.py").exists()
    work.guard("rewind", step, check=True)
    assert work.state() == before
