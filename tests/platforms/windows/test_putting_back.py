"""Saving and putting back, with CRLF, read-only files and names in another case."""

import os
import shutil

import pytest
from platforms.windows.driving import force_unlink


@pytest.mark.parametrize(
    ("tool", "command", "deleted"),
    [
        ("Bash", "rm NOTES.md", "NOTES.md"),
        ("Bash", "rm notes.md", "NOTES.md"),
        ("PowerShell", r"Remove-Item -Recurse .\Drafts", "drafts"),
        ("PowerShell", "cmd /c del notes.md", "NOTES.md"),
    ],
)
def test_what_is_deleted_comes_back(project, tool, command, deleted):
    project.write("NOTES.md", "mine\r\n\x1a\n")
    project.write("drafts/résumé 1.txt")
    before = project.files()
    with project.tool(tool, command=command):
        (shutil.rmtree if (project / deleted).is_dir() else os.unlink)(project / deleted)
    project.guard("undo", check=True)
    assert project.files() == before


def test_a_hard_reset_and_a_clean_are_undone(project):
    project.write("src/a.py", "staged\r\n")
    project.git("add", ".")
    project.write("src/a.py", "edited again\r\n")
    project.write("NOTES.md")
    before = project.files(), project.git("status", "--short"), project.git("ls-files", "--stage")
    with project.tool("Bash", command="git reset --hard && git clean -fd"):
        project.git("reset", "--hard")
        project.git("clean", "-fd")
    project.guard("undo", check=True)
    assert (project.files(), project.git("status", "--short"), project.git("ls-files", "--stage")) == before


def test_a_turn_is_listed_shown_and_rewound(project):
    before = project.files()
    project.event("UserPromptSubmit", prompt="tidy é")
    project.edit("src/a.py", "a1\r\nA2\r\na3\r\n")
    with project.script():
        project.write("new/é.py")
        (project / "src/b.py").unlink()
    project.event("Stop")

    script, edit = project.steps()
    assert [(step["by"], step["prompt"]) for step in (script, edit)] == [("agent", "tidy é")] * 2
    assert {change["path"] for change in script["changes"]} == {"new/é.py", "src/b.py"}
    assert "+A2" in project.guard("diff", edit["id"], check=True).stdout
    project.guard("rewind", edit["id"], check=True)
    assert project.files() == before
    project.guard("gc", check=True)
    assert not project.printed("verify")["damaged"]


@pytest.mark.parametrize("typed", ["notes.md", "../MY PROJÉCT/NOTES.md"])
def test_an_edit_in_another_case_is_the_agents(project, typed):
    project.write("NOTES.md")
    before = project.files()
    project.event("UserPromptSubmit", prompt="take notes")
    project.edit(typed, "new")
    assert [step["by"] for step in project.steps()] == ["agent"]
    project.guard("undo", "--turn", check=True)
    assert project.files() == before


def test_a_path_in_another_case_and_with_backslashes_selects(project):
    before = project.files()
    with project.script():
        project.write("src/a.py")
        project.write("other.md")
    project.guard("undo", project.steps()[0]["id"], r"SRC\A.py", check=True)
    (project / "other.md").unlink()
    assert project.files() == before


def test_a_saved_name_is_rewound_to(project):
    project.write("NOTES.md")
    before = project.files()
    project.guard("save", "good", check=True)
    (project / "NOTES.md").unlink()
    project.guard("rewind", "good", check=True)
    assert project.files() == before


def test_modes_that_only_the_index_has_are_kept(project):
    for name, content in (("run.sh", "one\n"), ("go.bat", "one\r\n"), ("link", "src/a.py")):
        project.write(name, content)
    project.git("add", ".")
    project.git("update-index", "--chmod=+x", "run.sh")
    project.git("update-index", "--cacheinfo", f"120000,{project.git('rev-parse', ':link')},link")
    project.git("commit", "-qm", "modes")
    before = project.files(), project.git("ls-files", "--stage")
    with project.script():
        for name in ("run.sh", "go.bat", "new.cmd"):
            project.write(name)
        (project / "link").unlink()
    project.guard("undo", "--last", check=True)
    assert (project.files(), project.git("ls-files", "--stage")) == before


def test_a_read_only_file_comes_back_read_only(project):
    (file := project.write("locked.txt")).chmod(0o444)
    before = project.files()
    with project.tool("PowerShell", command="Remove-Item -Force locked.txt"):
        force_unlink(file)
    project.guard("undo", check=True)
    assert project.files() == before


def test_read_only_files_are_replaced_and_removed(project):
    (file := project.write("locked.txt")).chmod(0o444)
    before = project.files()
    with project.script():
        force_unlink(file)
        for name in ("locked.txt", "new.txt"):
            project.write(name, "new").chmod(0o444)
    project.guard("undo", "--last", check=True)
    assert project.files() == before


def test_a_deleted_repository_comes_back(project):
    project.write("NOTES.md")
    before = project.files(), project.git("rev-parse", "HEAD")
    project.guard("save", check=True)
    project.guard("gc", check=True)
    with project.script():
        shutil.rmtree(project / ".git", onerror=lambda _call, path, _error: force_unlink(path))
    project.guard("undo", "--last", check=True)
    assert (project.files(), project.git("rev-parse", "HEAD")) == before


def test_what_is_dropped_leaves_no_pack_behind(project, home):
    """Packs are read-only, and git may have them open."""
    project.write(".env")
    with project.tool("Bash", command="rm .env"):
        (project / ".env").unlink()
    project.guard("drop", project.log()[0]["txid"], check=True)
    project.guard("gc", check=True)
    assert project.log()[0]["state"] == "PURGED" and not project.printed("verify")["damaged"]

    assert list((home / ".local/state").rglob("*.pack"))
    project.guard("drop", "--all", "--force", check=True)
    assert not list((home / ".local/state").rglob("*.pack"))


def test_the_private_store_is_repacked_without_a_file_and_without_its_steps(project):
    for name in (".env", ".env.local"):
        project.write(name, os.urandom(8).hex().encode())
        with project.tool("Bash", command=f"rm {name}"):
            (project / name).unlink()
    project.guard("drop", "--path", ".env", check=True)
    assert [each["state"] for each in project.log()] == ["RESTORABLE", "PURGED"]
    project.guard("gc", "--retention", "0", check=True)
    assert not project.steps() and not project.printed("verify")["damaged"]
