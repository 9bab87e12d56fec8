import json

import pytest

import made_up


@pytest.fixture
def written(work):
    work.first = work.step("sed -i '2s/.*/by one/' src/a.py")
    work.user("echo mine >>src/a.py")
    work.prompt("two")
    work.second = work.step("sed -i '10s/.*/by two/' src/a.py")
    return work


def authors(work, name="src/a.py"):
    return {text: author for text, author in work.blame(name).items() if author}


EXPECTED = {"by one": "one", "by two": "two", "mine": "outside"}


def test_each_line_has_its_step_and_prompt(written):
    lines = json.loads(written.guard("blame", "src/a.py", "--json", check=True).stdout)
    assert lines[0] == {"line": 1, "text": "line 01 of the module a"} | dict.fromkeys(
        ("step", "by", "prompt", "turn_id")
    )
    assert (
        lines[1].items() >= {"line": 2, "text": "by one", "step": written.first, "by": "agent", "prompt": "one"}.items()
    )
    printed = written.guard("blame", "src/a.py", check=True).stdout.split("\n")
    assert printed[0].startswith("-----  ") and printed[1].startswith(written.first) and '"one"' in printed[1]


@pytest.mark.parametrize("way", ["undo", "reject", "stash", "switch", "checkout"])
def test_a_line_that_comes_back_keeps_its_first_author(written, way):
    if way in ("undo", "reject"):
        written.undo(written.first) if way == "undo" else written.reject(written.hunk("by one"))
        written.user("echo later >>src/a.py")
        assert "by one" not in authors(written) and "line 02 of the module a" not in authors(written)
        written.redo()
        written.user("sed -i /later/d src/a.py")
    else:
        away, back = {
            "stash": ("git stash -q", "git stash pop -q"),
            "switch": ("git switch -qc topic; git commit -qam x; git switch -q main", "git switch -q topic"),
            "checkout": ("git commit -qam x; : >src/a.py", "git checkout -q src/a.py"),
        }[way]
        written.step(away)
        written.prompt("three")
        written.step(back)
    assert authors(written) == EXPECTED


def test_whoever_writes_an_undone_line_again_is_its_author(written):
    written.undo(written.second)
    written.prompt("three")
    written.step("sed -i '10s/.*/by two/' src/a.py; git add .")
    assert authors(written) == EXPECTED | {"by two": "three"}


def test_it_follows_a_rename(written):
    written.step("mv src/a.py z.py; echo moved >>z.py")
    assert authors(written, "z.py") == EXPECTED | {"moved": "two"}


def test_credentials_are_masked(work):
    token, password = made_up.token(), made_up.password()
    work.step(f"echo 'key = {token}' >>src/a.py; echo A={password} >.env; cp .env copy")
    for name, secret in (("src/a.py", token), (".env", password), ("copy", password)):
        assert secret not in work.guard("blame", name, check=True).stdout + work.guard("blame", name, "--json").stdout
        assert secret in work.guard("blame", name, "--reveal").stdout


@pytest.mark.parametrize(
    ("name", "error"), [("none", "no file"), ("src", "a folder"), ("blob", "binary"), ("../.gitconfig", "outside")]
)
def test_what_cannot_be_blamed_is_named(work, name, error):
    work.write("blob", b"\0")
    done = work.guard("blame", name)
    assert done.returncode == 1 and error in done.stderr
