"""Each test here starts another pytest, inside an imitation of another system.

GIT_GUARD_PLATFORMS=macos,windows says which. It needs root on Debian, and the packages that `.ci/full` installs.
GIT_GUARD_PLATFORM_OPTIONS has more arguments for the pytest inside, such as `-k rename`. Add -s to watch that one.
"""

import compileall
import os
import shlex
import subprocess

import pytest
from platforms import imitations

from support import CHECKOUT

# Read now: each test's environment is cleared of GIT_* variables.
WANTED = set(os.environ.get("GIT_GUARD_PLATFORMS", "").split(",")) - {""}
OPTIONS = shlex.split(os.environ.get("GIT_GUARD_PLATFORM_OPTIONS", ""))
assert WANTED.issubset({"macos", "windows"}), "GIT_GUARD_PLATFORMS must be macos, windows or macos,windows"


def needs(platform):
    return pytest.mark.skipif(platform not in WANTED, reason=f"set GIT_GUARD_PLATFORMS={platform}")


def status_of(pytest_inside, *folders):
    compileall.compile_dir(CHECKOUT / "git_guard", quiet=1)  # inside, every process would have to do it again
    command = [*pytest_inside, "-q", *OPTIONS, *(f"tests/platforms/{name}" for name in folders)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, timeout=3600).returncode


@needs("macos")
def test_macos(tmp_path):
    assert status_of(imitations.macos(tmp_path), "macos", "folding") == 0


@needs("macos")
def test_linux_with_a_volume_that_folds_case(tmp_path):
    assert status_of(imitations.folding_linux(tmp_path), "folding") == 0


@needs("windows")
def test_windows(tmp_path):
    assert status_of(imitations.windows(tmp_path), "windows") == 0
