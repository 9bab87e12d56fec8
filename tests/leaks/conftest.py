import os

import pytest

import credentials
from made_up import token
from support import Project

KEPT = ("HOME", "PATH", "TMPDIR", "LANG", "GIT_CONFIG_SYSTEM", "PYTEST_CURRENT_TEST")


@pytest.fixture(autouse=True)
def only_our_variables(home, monkeypatch):
    """The machine's own may have real credentials."""
    for name in set(os.environ).difference(KEPT):
        monkeypatch.delenv(name)


@pytest.fixture
def world(repo, home, monkeypatch):
    """A project and a home folder with credentials of every kind, and with files that only look like them."""
    repo.write(".gitignore", ".env\n")
    repo.write("tests/fixture.key", credentials.key_file())
    repo.git("add", ".")
    repo.git("commit", "-qm", "a key for the tests")
    for name, content in (credentials.in_home() | credentials.HARMLESS_IN_HOME).items():
        Project(home).write(name, content)
    for name, content in (credentials.in_project() | credentials.HARMLESS_IN_PROJECT).items():
        repo.write(name, content)
    repo.write("notes.txt", f"the build fails with {token()}\n")
    repo.write("node_modules/tls/test/server.key", credentials.key_file())
    repo.write("skipped.txt", "# not for the server\n.env*\ndeploy\nconfig\nsecrets\n.htpasswd\n.dev.vars\n*.key\n")
    (repo / "settings.txt").symlink_to(".env")
    (repo / "intro.txt").symlink_to("README.md")
    (home / "cloud").symlink_to(".kube")
    monkeypatch.setenv("DEPLOY_TOKEN", token())
    monkeypatch.setenv("KUBECONFIG", str(home / ".kube/config"))
    monkeypatch.setenv("EDITOR", "vi")
    return repo
