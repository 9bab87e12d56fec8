"""Every test gets its own HOME, XDG folders, temp folder and git config."""

import gc
import os
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from git_guard._base import environment
from git_guard._following import settle
from git_guard._hosts.warm import endpoint

from support import THOROUGH, Project, make_project, sized

settings.register_profile(
    "seeded",
    max_examples=sized(30, 100),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# On a busy machine a snapshot, or its copy of history, would be cut short. Tests of that limit set their own.
settle.SECONDS = 20


# Compiling the package again in every process that a test starts would take longer than most tests do.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# A run that is started with `&` or `nohup` ignores these, and so would every program that a test sends one to.
# One that is caught instead is back at its default in a child.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    if THOROUGH:
        return
    seen = Counter()
    for item in items:
        sweep = item.get_closest_marker("sweep")
        if item.get_closest_marker("thorough") or (sweep and seen[item.function] % sweep.kwargs["every"]):
            item.add_marker(pytest.mark.skip("set GIT_GUARD_THOROUGH=1"))
        seen[item.function] += 1


def pytest_collection_finish():
    gc.freeze()  # so that no later collection goes over the modules and tests again


def isolate(tmp_path, monkeypatch):
    home = tmp_path / "home"
    for folder in (home, tmp_path / "temp"):
        folder.mkdir()
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "AGENT_GUARD_")) or name.endswith(("_HOME", "_CONFIG_DIR")):
            monkeypatch.delenv(name)
    for name in ("NO_COLOR", "PAGER", "CDPATH", "BASH_ENV", "CLAUDECODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(Path(__file__).with_name("system.gitconfig")))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.chdir(home)
    return home


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = isolate(tmp_path, monkeypatch)
    with environment.of(os.environ):
        yield home
        endpoint.stop()


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """What `repo` and `project` are copies of."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        home = isolate(tmp_path_factory.mktemp("originals"), monkeypatch)
        repo = Project(home / "repo")
        repo.git("init", "-q")
        repo.write("README.md", "# A project\n")
        repo.git("add", ".")
        repo.git("commit", "-qm", "start")
        project = make_project(home / "project")
        for sample in home.glob("*/.git/hooks/*.sample"):  # a third of what would be copied for each test
            sample.unlink()
        return {"repo": repo, "project": project}


@pytest.fixture
def repo(home, originals):
    """A repository with one commit, of README.md."""
    return originals["repo"].copy(home / "project")


@pytest.fixture
def project(home, originals):
    """A repository in the middle of work. `support.make_project` lists what is in it."""
    return originals["project"].copy(home / "project")
