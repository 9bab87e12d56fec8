import shutil

import pytest
from sandbox.boxed import Boxed

from support import run


@pytest.fixture(autouse=True)
def _bubblewrap():
    if not shutil.which("bwrap") or run("bwrap", "--ro-bind", "/", "/", "--unshare-pid", "true").returncode:
        pytest.skip("bubblewrap cannot run here")


@pytest.fixture
def work(home):
    return Boxed.start(home / "work")
