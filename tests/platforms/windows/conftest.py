"""These tests run under Python for Windows, where `tests/conftest.py` does not load. See `imitations.windows`."""

import os

import pytest
from platforms.windows.driving import WindowsProject

# Git for Windows sets autocrlf. The time-out is for wine, where a process takes long to start.
GITCONFIG = """\
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[core]
autocrlf = true
[maintenance]
auto = false
[guard]
timeout = 60
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    assert os.name == "nt" and os.environ.get("IN_AN_IMITATION"), "these tests run only inside the imitation"
    home = tmp_path / "home"
    (temp := home / "AppData/Local/Temp").mkdir(parents=True)
    (home / ".gitconfig").write_text(GITCONFIG)
    folders = {"USERPROFILE": home, "HOME": home, "TEMP": temp, "TMP": temp}
    folders |= {"APPDATA": home / "AppData/Roaming", "LOCALAPPDATA": home / "AppData/Local"}
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PATH", r"C:\git;C:\python;C:\python\Scripts;C:\python\Library\bin;C:\windows\system32")
    yield home
    crashes = home / ".local/state/git-guard/crash.log"
    assert not crashes.exists(), crashes.read_text()


@pytest.fixture
def project(home):
    """A repository with src/a.py and src/b.py in one commit."""
    project = WindowsProject(home / "my projéct")
    project.git("init", "-q")
    project.write("src/a.py", "a1\r\na2\r\na3\r\n")
    project.write("src/b.py", "b1\r\nb2\r\n")
    project.write(".gitignore", ".env\r\nnode_modules/\r\n")
    project.git("add", ".")
    project.git("commit", "-qm", "start")
    return project
