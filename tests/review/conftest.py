import pytest

from reviewed import Reviewed


@pytest.fixture
def work(home):
    """The modules a, b and c are committed, and a prompt has been given."""
    work = Reviewed.start(home / "work")
    work.prompt("one")
    return work
