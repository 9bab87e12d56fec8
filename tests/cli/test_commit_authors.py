"""Whom a git GUI shows as the author of each commit of the timeline, and the prompt in its message."""

import pytest

from support import Project, run

ADA = "Ada Lövelace <ada@example.org>"
CLAUDE = "claude <claude@localhost>"
GUARD = "git-guard <git-guard@localhost>"


def call_the_person(project, name, email):
    project.git("config", "user.name", name)
    project.git("config", "user.email", email)


def authors(project):
    return project.guard("git", "log", "--format=%an <%ae>", check=True).stdout.splitlines()


@pytest.fixture
def shared(fresh):
    """A step of the agent's, and then one of Ada's."""
    call_the_person(fresh, "Ada Lövelace", "ada@example.org")
    fresh.prompt("add a helper\n\nGuard-By: nobody")
    fresh.agent("touch helper.py")
    fresh.write("NOTES.md")
    fresh.steps()
    return fresh


def test_steps_have_their_authors_and_the_guard_commits_them(shared):
    shared.guard("undo", "--last", check=True)
    shared.agent("touch other.py", host="codex", session="s2")
    shared.agent("git guard undo --last", host="codex", session="s2")
    assert authors(shared) == [*["codex <codex@localhost>"] * 2, ADA, ADA, CLAUDE, GUARD]
    assert set(shared.said("git", "log", "--format=%cn <%ce>").splitlines()) == {GUARD}


def test_the_prompt_is_in_the_body_and_forges_no_trailer(shared):
    message = shared.said("git", "log", "-1", "--format=%B", "HEAD~")
    assert message.startswith("touch helper.py\n\nFor the prompt:\n    add a helper\n")
    assert shared.said("git", "log", "-1", "--format=%(trailers:key=Guard-By,valueonly)", "HEAD~").split() == ["agent"]


@pytest.mark.parametrize(
    ("name", "email", "author"),
    [
        ("", "", "user <user@localhost>"),
        ("<>", "> <", "user <user@localhost>"),
        ("A <b>\nguard {}", "<a@b>\n", "A b guard {} <a@b>"),
        ("caf\udce9 \x1b[5m", "\udcff@b", r"caf\xe9 \x1b[5m <\xff@b>"),
    ],
)
def test_any_name_leaves_the_timeline_sound(fresh, name, email, author):
    call_the_person(fresh, name, email)
    fresh.agent("touch helper.py", host="<a\nhost>\0")
    fresh.write("NOTES.md")
    assert authors(fresh)[0] == author
    assert fresh.said("git", "fsck", "--strict") == ""


def test_a_dropped_prompt_leaves_no_text_and_the_other_authors_stay(shared):
    prompt = shared.steps()[1]["turn_id"]
    call_the_person(shared, "Renamed", "new@example.org")
    shared.guard("drop", "--force", prompt, check=True)
    assert authors(shared)[:2] == ["Renamed <new@example.org>", ADA], "the renaming is a step too"
    store = shared.said("git", "rev-parse", "--git-dir").strip()
    assert "add a helper" not in run("git", f"--git-dir={store}", "cat-file", "--batch-all-objects", "--batch").stdout


def test_authors_survive_a_collection(shared):
    shared.guard("pin", shared.steps()[0]["id"], check=True)
    call_the_person(shared, "Renamed", "new@example.org")
    shared.guard("gc", "--retention", "0", check=True)
    assert "touch helper.py" not in shared.said("git", "log") and ADA in authors(shared)


def test_imported_steps_keep_their_authors(shared, tmp_path):
    shared.guard("export", "--private", tmp_path / "steps.bundle", check=True)
    shared.git("clone", "-q", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    call_the_person(clone, "Bob", "bob@example.org")
    clone.agent("touch bobs.py", host="codex")
    clone.guard("import", tmp_path / "steps.bundle", check=True)
    assert authors(clone) == ["codex <codex@localhost>", "Bob <bob@example.org>", ADA, CLAUDE, GUARD]
