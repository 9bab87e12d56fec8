"""The programs that the imitations need, each built into `.tools/` by a script of `rigs/` on first use."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from support import CHECKOUT

RIGS = Path(__file__).resolve().with_name("rigs")
TOOLS = (CHECKOUT / ".tools" / "platforms").resolve()
# Tests redirect HOME, and pip and micromamba need the real one to find their registries.
_ENVIRONMENT = dict(os.environ)


def volume():
    return _built("volume", ["volume.c"]) / "volume"


def macos_git():
    return _built("macos-git", ["git-source.sh", "precompose.h"]) / "git"


def windows_git():
    """The folder that has git.exe."""
    return _built("windows-git", ["git-source.sh", "windows-git.mak"])


def windows_python():
    """The folder that has python.exe."""
    dependencies = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    # Pip reads markers for the system that it runs on, and so leaves out what is needed only on Windows.
    return _built("windows-python", [], sys.executable, *dependencies, "pytest", "colorama") / "python"


def _built(name, sources, *arguments):
    """The folder in which `build-NAME.sh` has run. It runs again if it, its sources or its arguments have changed."""
    script, folder = RIGS / f"build-{name}.sh", TOOLS / name
    inputs = [(RIGS / each).read_text() for each in (script, *sources)]
    inputs += [os.path.realpath(each) if each == sys.executable else each for each in arguments]
    digest, receipt = hashlib.sha256(repr(inputs).encode()).hexdigest(), folder / "built.txt"
    TOOLS.mkdir(parents=True, exist_ok=True)
    with open(TOOLS / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not receipt.exists() or receipt.read_text() != digest:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            done = subprocess.run(
                [script, *arguments], cwd=folder, env=_ENVIRONMENT, capture_output=True, text=True, timeout=1800
            )
            assert done.returncode == 0, done.stderr
            receipt.write_text(digest)
    return folder
