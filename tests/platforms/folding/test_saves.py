"""A command names a file in another spelling than the disk has. It is saved, and comes back as it was spelled."""

import pytest
from platforms.spellings import NFC, NFD

from stepping import Work


def saves_and_undoes(work, command, **fields):
    before = work.state()
    verdict = work.agent(command, **fields)
    assert verdict.txid and work.state() != before, verdict
    work.guard("undo", check=True)
    assert work.state() == before


@pytest.mark.parametrize(
    ("on_disk", "command"),
    [
        ("NOTES.md", "rm notes.md"),
        ("NOTES.md", "rm notes.md NOTES.md"),
        ("NOTES.md", "echo new >notes.md"),
        ("NOTES.md", "cp src/b.py notes.md"),
        ("src/a.py", "rm SRC/A.py"),
        ("Drafts/Plan.md", "rm -r drafts"),
        ("Drafts/Plan.md", "find drafts -name Plan.md -delete"),
        ("NOTES.md", "rm ../project/NOTES.md"),
        (f"{NFD}.md", f"rm {NFC}.md"),
        (f"{NFC}.md", f"rm {NFD}.md"),
        (f"{NFD}/notes.md", f"rm -r {NFC.upper()}"),
        (f"{NFD}/notes.md", "git clean -fd"),
    ],
)
def test_a_file_comes_back_under_its_own_name(work, on_disk, command):
    work.write(on_disk)
    saves_and_undoes(work, command)


def test_the_folder_of_a_call_is_in_another_case(work, home):
    work.write("NOTES.md")
    work.step("touch seen")
    saves_and_undoes(work, "rm NOTES.md", cwd=str(home / "project"))


def test_the_project_is_named_in_another_form(home):
    work = Work.start(home / NFD)
    work.write("NOTES.md")
    assert work.check(f"rm '{home}/{NFC}/NOTES.md'").code == "RELOCATE_PATHS"
    saves_and_undoes(work, f"rm ../{NFC}/NOTES.md")


@pytest.mark.parametrize("command", ["rm -rf .git", "rm -rf .GIT", "rm -rf ../PROJECT/.Git"])
def test_the_repository_is_protected_in_every_spelling(work, command):
    assert work.check(command).code == "BLOCK_PROTECTED_PATH"


@pytest.mark.parametrize("way", ["undo", "rewind"])
def test_an_edit_of_a_decomposed_name_survives_a_hard_reset(work, way):
    work.user(f"echo one >{NFD}.md; git add .; git commit -qm one; echo mine >>{NFD}.md")
    assert work.agent("git reset --hard").txid
    assert (work / f"{NFC}.md").read_text() == "one\n"
    work.guard(*(["undo"] if way == "undo" else ["rewind", work.steps()[0]["id"]]), check=True)
    assert (work / f"{NFC}.md").read_text() == "one\nmine\n"


def test_a_branch_comes_back_under_its_own_name(work):
    work.user("git switch -qc Topic; git commit -qm topic --allow-empty; git switch -q main")
    before = work.state()
    work.agent("git branch -D topic")
    assert work.git("branch", "--format=%(refname:short)") == "main"
    work.guard("undo", check=True)
    assert work.state() == before


def test_two_tracked_names_are_one_file(work):
    for name in "Aa":
        blob = work.git("hash-object", "-w", "--stdin", stdin=f"{name}\n")
        work.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}.txt")
    work.user("git commit -qm both; git checkout -q -- .; echo mine >>a.txt")
    saves_and_undoes(work, "git reset --hard")


def test_an_undo_spares_a_new_file_in_another_spelling(work):
    work.write("notes.md", "old\n")
    work.agent("rm notes.md")
    work.write("NOTES.md", "mine\n")
    before = work.files()
    assert work.guard("undo").returncode == 1
    assert work.files() == before


@pytest.mark.parametrize(("on_disk", "typed"), [("NOTES.md", "notes.md"), (f"{NFD}.md", f"{NFC}.md")])
def test_a_path_in_another_spelling_is_restored_from_a_save(work, on_disk, typed):
    work.write(on_disk)
    before = work.files()
    work.write("other.md")
    txid = work.agent(f"rm {on_disk} other.md").txid
    work.guard("restore", txid, typed, check=True)
    assert work.files() == before
