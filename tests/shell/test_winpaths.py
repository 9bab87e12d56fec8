"""Windows paths mean the same on every system."""

import pytest

from git_guard._shell import winpaths


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (r"q:\a\b", r"Q:\a\b"),
        ("Q:/a//./b/", r"Q:\a\b"),
        (r"Q:\a\..\..\..\b", r"Q:\b"),
        (r"Q:\a. \b..", r"Q:\a\b"),
        (r"\\?\Q:\a", r"Q:\a"),
        (r"\\.\Q:\a", r"Q:\a"),
        (r"\\localhost\q$\a", r"Q:\a"),
        (r"\\server\share\a\..\..", "\\\\server\\share"),
        (r"\\?\UNC\server\share\a", r"\\server\share\a"),
        ("//server/share/a", r"\\server\share\a"),
        (r"a\b", r"Q:\work\a\b"),
        (r"..\a", r"Q:\a"),
        (r"\a", r"Q:\a"),
        ("Q:a", r"Q:\work\a"),
        ("R:a", r"R:\a"),
        ("Q:", "Q:\\"),
    ],
)
def test_spellings(text, meant):
    assert winpaths.shown(winpaths.locate(text, winpaths.locate(r"Q:\work", "/"))) == meant


@pytest.mark.parametrize("text", [r".\drafts\plan.md", r"DRAFTS\PLAN.MD", r"drafts.\plan.md .", r"x\..\drafts/plan.md"])
def test_a_relative_path_finds_the_real_file(repo, text):
    plan = repo.write("drafts/plan.md")
    assert winpaths.locate(text, str(repo.path)) == str(plan)


def test_a_name_that_exists_as_spelled_wins(repo):
    files = [repo.write(name) for name in ("a.md", "A.md", "a.md.")]
    assert all(file.samefile(winpaths.locate(file.name, str(repo.path))) for file in files)


@pytest.mark.parametrize("text", [r"Q:\drafts", "Q:drafts", r"\drafts", r"\\server\share\drafts", r"\\?\Q:\drafts"])
def test_an_absolute_path_is_never_taken_for_a_relative_one(repo, text):
    assert not winpaths.locate(text, str(repo.path)).startswith(str(repo.path))


def test_protection():
    def why(text):
        return winpaths.protected(winpaths.locate(text, "/"))

    guarded = r"C: c:\ D:\* \ C:\WINDOWS. C:\Windows\System32 \Users \\s\share"
    guarded += r" C:\Users C:\users\me\ C:\Users\me\*.*"
    free = r"C:\work C:\Users\me\project C:\Windows\Temp\x C:\Windows.old\x D:\*.log \\s\share\users"
    assert [text for text in guarded.split() if not why(text)] == []
    assert [text for text in free.split() if why(text)] == []
