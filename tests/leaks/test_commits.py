"""What an agent's commit or push would publish. The commands that are judged are never run."""

import pytest

from git_guard._leaks import patches

from credentials import key_file
from made_up import password, token
from support import Project


def asked(project, command):
    """What the question says, or nothing if there is none."""
    verdict = project.check(command)
    assert verdict.decision not in ("ASK", "BLOCK") or verdict.code == "SECRET_EMISSION", verdict
    return verdict.explanation if verdict.decision == "ASK" else ""


def commit(project, message="more"):
    project.git("add", "-A")
    project.git("commit", "-qm", message)


@pytest.fixture
def app(repo):
    repo.write(".gitignore", ".env\n")
    repo.write("src/app.py", "".join(f"line_{number} = {number}\n" for number in range(20)))
    commit(repo)
    repo.write(".env", f"GITHUB_TOKEN={token()}\n")
    return repo


def test_a_token_is_found_however_it_would_be_staged(app):
    secret = token()
    app.append("src/app.py", f"TOKEN = '{secret}'")
    app.append("README.md", "fine")
    for command in (
        "git commit -am more",
        "git commit --all --amend --no-edit",
        "git commit -m more src/app.py",
        "git add -A && git commit -m more",
        "git add -u; git commit -m more",
        "git add src/*.py && git commit -m more",
        "git add '*.py' && git commit -m more",
        "cd src && git add . && git commit -m more",
        "git -C src commit -m more -- app.py",
        'git add "$FILE" && git commit -m more',
        "git -c alias.ci=commit ci -am more",
        "sh -c 'git add . && git commit -m more'",
    ):
        question = asked(app, command)
        assert "src/app.py" in question and secret not in question, command
    for command in (
        "git commit -m more",
        "git add -A",
        "git commit -a --dry-run",
        "git commit -m more README.md",
        "git add README.md && git commit -m more",
        "git add -A ':!src' && git commit -m more",
        "git add -A && git reset src/app.py && git commit -m more",
    ):
        assert not asked(app, command), command


def test_what_is_staged_counts_until_it_is_staged_again(app):
    app.append("src/app.py", f"TOKEN = '{token()}'")
    app.git("add", "src")
    app.write("src/app.py", "TOKEN = environ['TOKEN']\n")
    assert asked(app, "git commit -m more") and asked(app, "git add README.md && git commit -m more")
    for staging in ("git add -A", "git add src", "git restore --staged src/app.py", "git reset -q"):
        assert not asked(app, f"{staging} && git commit -m more"), staging
    assert not asked(app, "git commit -am more") and not asked(app, "git commit -m more README.md")


def test_a_credential_file_counts_with_any_password_and_other_files_do_not(app):
    assert not asked(app, "git add -A && git commit -m more")
    assert ".env" in asked(app, "git add -f .env && git commit -m more")
    setting = f"password = '{password(12)}'\n"
    app.write("tests/test_login.py", setting)
    app.write(".env.example", setting)
    (app / "link.env").symlink_to(".env")
    assert not asked(app, "git add . && git commit -m more")
    app.write("deploy/prod.tfvars", setting)
    assert "deploy/prod.tfvars" in asked(app, "git add . && git commit -m more")
    assert not asked(app, "echo '*.tfvars' >>.gitignore && git add . && git commit -m more")
    app.git("add", ".")
    assert not asked(app, "git rm --cached deploy/prod.tfvars && git commit -m more")


@pytest.mark.parametrize("name", ["a b.txt", 'quo"te\n.txt', "idée.txt", "\udcff.txt", "b/x and y.txt"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_any_name_and_encoding(app, name, encoding):
    app.write(name).write_bytes(f"first\r\nthe key is {token()}\r\n".encode(encoding))
    assert asked(app, "git add . && git commit -m more")
    app.git("add", ".")
    assert asked(app, "git commit -m more") and asked(app, "git commit -am more")


def test_git_settings_hide_nothing(app):
    app.write(".gitattributes", "*.py -diff\n")
    for key, value in (("diff.noprefix", "false"), ("color.ui", "always"), ("diff.external", "true")):
        app.git("config", key, value)
    app.append("src/app.py", f"TOKEN = '{token()}'")
    assert asked(app, "git commit -am more")


def test_only_what_is_new_counts(app):
    key = key_file()
    app.write("tests/fixture.pem", key)
    app.write("tests/keys.py", f'KEY = """\n{key}"""\nTOKEN = "{token()}"\n')
    commit(app)
    app.append("tests/keys.py", "MORE = 1")
    app.git("mv", "tests/fixture.pem", "tests/moved.pem")
    app.write("docs/copy.md", "Use this key:\n" + key)
    assert not asked(app, "git add -A && git commit -m more")
    app.write("tests/keys.py", f'KEY = """\n{key_file()}"""\n')
    assert "tests/keys.py" in asked(app, "git commit -am more")


def test_what_a_merge_brings_is_not_new(app):
    app.git("switch", "-qc", "other")
    app.write("tests/fixture.pem", key_file())
    commit(app)
    app.git("switch", "-q", "main")
    app.git("merge", "-q", "--no-ff", "--no-commit", "other")
    assert not asked(app, "git commit --no-edit")


def test_files_that_the_line_itself_makes(app):
    for making in (f"cat >src/new.py <<END\nTOKEN = '{token()}'\nEND", "cp .env deploy.txt"):
        assert asked(app, f"{making}\ngit add -A && git commit -m more"), making
        assert not asked(app, f"{making}\ngit commit -am more"), making
    assert asked(app, f"echo {token()} >>README.md && git commit -am more")
    assert not asked(app, f"echo A={token()} >>.env && git add -A && git commit -m more")


def test_a_file_that_a_filter_encrypts_is_not_committed_as_it_is(app):
    app.git("config", "filter.crypt.clean", "base64")
    app.write(".gitattributes", "prod.env filter=crypt\n")
    app.write("prod.env", f"GITHUB_TOKEN={token()}\n")
    assert not asked(app, "git add . && git commit -m more")


def test_the_first_commit(home):
    folder = Project(home / "new")
    folder.write("app.py")
    folder.write(".env", f"GITHUB_TOKEN={token()}\n")
    assert ".env" in asked(folder, "git init && git add . && git commit -m start")
    assert not asked(folder, "git init && echo .env >.gitignore && git add . && git commit -m start")
    folder.git("init", "-q")
    assert ".env" in asked(folder, "git add . && git commit -m start")
    folder.git("add", ".")
    assert ".env" in asked(folder, "git commit -m start")


def test_a_message(app, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", token())
    app.write(".git/message", f"use {token()}\n")
    for command in (
        f"git commit -m more -m 'use {token()}'",
        f"git commit -m \"$(cat <<'END'\nuse {token()}\nEND\n)\"",
        f"git commit -F - <<END\nuse {token()}\nEND",
        'git commit -m "use $DEPLOY_TOKEN"',
        "git commit -F .git/message",
        f"git tag -a v1 -m {token()}",
    ):
        assert "its message" in asked(app, command), command
    assert not asked(app, "git commit -m 'read GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxx from .env; password=hunter2'")


def test_a_push_counts_the_commits_that_no_remote_has(app):
    app.write("tests/fixture.pem", key_file())
    commit(app)
    assert "tests/fixture.pem" in asked(app, "git push -u origin main")
    app.git("update-ref", "refs/remotes/origin/main", "HEAD")
    app.git("mv", "tests/fixture.pem", "tests/moved.pem")
    app.append("tests/moved.pem", "# for the tests")
    commit(app)
    assert not asked(app, "git push")

    app.git("switch", "-qc", "feature")
    app.git("add", "-f", ".env")
    app.git("commit", "-qm", "config")
    app.git("rm", "-q", "--cached", ".env")
    app.git("commit", "-qm", "take it out again")
    for command in (
        "git push",
        "git push origin feature:x",
        "git push --all",
        "git switch -c new && git push origin new",
    ):
        assert ".env" in asked(app, command), command
    assert not asked(app, "git push origin main") and not asked(app, "git push --dry-run")

    app.git("switch", "-q", "main")
    app.git("commit", "-q", "--allow-empty", "-m", f"use {token()}")
    assert "the message of" in asked(app, "git push")


def test_past_the_limit_only_a_credentials_name_counts(app, monkeypatch):
    monkeypatch.setattr(patches, "MAX_OTHER_BYTES", 1000)
    app.write("a.txt", "filler\n" * 1000)
    app.write("b.txt", token())
    app.git("add", ".")
    assert not asked(app, "git commit -m more")
    app.write("z.env", "PORT=1\n")
    app.git("add", ".")
    assert "z.env" in asked(app, "git commit -m more")


def test_a_line_that_takes_the_credential_out_first(app):
    app.write("staging.env", f"GITHUB_TOKEN={token()}\n")
    app.git("add", ".")
    for fix in ("rm staging.env", "echo A=1 >staging.env", "git rm --cached staging.env && echo '/*.env' >>.gitignore"):
        assert not asked(app, f"{fix} && git add -A && git commit -m more"), fix
    assert asked(app, "git rm --cached staging.env && git add -A && git commit -m more")
    assert asked(app, "git add -A && git commit -m more && rm staging.env")
    app.git("rm", "-qf", "staging.env")
    app.append("src/app.py", token())
    assert not asked(app, "git restore src/app.py && git commit -am more")


def test_a_push_after_the_line_has_switched_or_merged(app):
    app.git("update-ref", "refs/remotes/origin/main", "HEAD")
    app.git("switch", "-qc", "feature")
    app.append("src/app.py", token())
    commit(app)
    assert not asked(app, "git switch main && git push")
    app.git("switch", "-q", "main")
    for command in (
        "git merge feature && git push",
        "git merge feature && git push origin main",
        "git cherry-pick feature && git push",
        "git checkout feature && git push -u origin HEAD",
    ):
        assert "src/app.py" in asked(app, command), command


def test_a_new_remote_gets_the_whole_history(app):
    app.append("src/app.py", token())
    commit(app)
    app.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert not asked(app, "git push origin main")
    assert asked(app, "git push public main") and asked(app, "gh repo create app --public --source=. --push")
