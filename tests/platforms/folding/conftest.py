"""A project on a volume that compares names without case or normalisation, under macOS and under Linux alike."""

import pytest

from stepping import Work


@pytest.fixture
def work(home):
    assert (home / ".GITCONFIG").exists(), "these tests run only inside an imitation"
    return Work.start(home / "Project")
