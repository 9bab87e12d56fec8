import json
from typing import NamedTuple

import pytest

from stepping import Work
from support import sized

WAYS = {
    "undo step": ("undo", "{step}"),
    "rewind": ("rewind", "{step}"),
    "restore step": ("restore", "--force", "{step}", "."),
    "undo transaction": ("undo", "{txid}"),
    "restore transaction": ("restore", "--force", "{txid}"),
}


class Way(NamedTuple):
    """One of the commands that take a call back. Between them they use every planner."""

    name: str

    def words(self, work):
        """For the newest call of an agent's that has a step and a transaction."""
        step = next(each for each in work.snapshots() if each.by == "agent" and each.txid)
        return [word.format(step=step.id, txid=step.txid) for word in WAYS[self.name]]

    def __call__(self, work, status=0):
        done = work.guard(*self.words(work), "--json")
        assert done.returncode == status, done.stdout + done.stderr
        result = json.loads(done.stdout)
        assert bool(result["not_restored"]) == bool(status)
        return result


ONE_FOR_EACH_PLANNER = ("undo step", "rewind", "undo transaction")


@pytest.fixture(params=sized(ONE_FOR_EACH_PLANNER, tuple(WAYS)))
def way(request):
    return Way(request.param)


@pytest.fixture
def work(home):
    """A repository with three committed modules, that ignores `data/` and logs, and has an untracked NOTES.md."""
    work = Work.start(home / "project")
    work.user("echo '*.log' >> .git/info/exclude; echo my notes > NOTES.md")
    return work
