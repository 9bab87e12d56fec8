"""Projects in the imitation of macOS. `imitations.macos` says what that is made of."""

import os
import tempfile

import pytest

from stepping import Work


@pytest.fixture(autouse=True)
def temp(home, monkeypatch):
    """TMPDIR as launchd sets it: behind a link, and with a slash at its end."""
    assert os.path.islink("/tmp"), "these tests run only inside the imitation"
    monkeypatch.setenv("TMPDIR", folder := tempfile.mkdtemp(dir="/var/folders/xy/T") + "/")
    return folder


@pytest.fixture
def work(home):
    return Work.start(home / "Project")
