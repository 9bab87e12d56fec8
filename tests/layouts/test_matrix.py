"""Every operation in every layout. Each cell ends with `git fsck` and a comparison of the state."""

import shutil

import pytest
from layouts.layouts import DESTROY, LAYOUTS, UPSTREAM, WORK

from stepping import Work
from support import git_version


def laid_out(folder, layout):
    top = Work(folder)
    top.user(("INIT=--object-format=sha256" if layout == "sha256" else "") + UPSTREAM + LAYOUTS[layout])
    return Work(folder / "work")


def save_and_undo(work):
    assert work.agent(DESTROY).txid
    yield
    work.guard("undo", check=True)


def undo_of_a_script(work):
    work.step(DESTROY)
    yield
    work.guard("undo", check=True)


def undo_of_a_step(work):
    step = work.step(DESTROY)
    yield
    work.guard("undo", step, check=True)


def rewind(work):
    first = work.step("git commit -qm more; git switch -qc other")
    work.step(DESTROY)
    yield
    work.guard("rewind", first, check=True)


def gc(work):
    work.step("echo passing > src/passing")
    work.step("rm src/passing")
    work.save("kept")
    work.agent(DESTROY)
    yield
    work.guard("gc", "--retention", "0", check=True)
    work.prune()
    work.guard("rewind", "kept", check=True)


def verify(work):
    work.agent(DESTROY)
    yield
    work.prune()
    work.guard("verify", check=True)
    work.guard("undo", check=True)
    work.guard("verify", check=True)


def export_and_import(work):
    txid = work.agent(DESTROY).txid
    yield
    work.guard("export", "--private", "../../saved.bundle", check=True)
    work.guard("drop", "--all", check=True)
    work.prune()
    work.guard("import", "../../saved.bundle", check=True)
    work.guard("undo", "--force", txid, check=True)


OPERATIONS = [save_and_undo, undo_of_a_script, undo_of_a_step, rewind, gc, verify, export_and_import]


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.sweep(every=47)
def test_what_was_destroyed_comes_back(home, layout, operation):
    if layout == "reftable" and git_version() < (2, 45):
        pytest.skip("this git has no reftable")
    if (program := {"lfs": "git-lfs", "sqlite": "sqlite3"}.get(layout)) and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    work = laid_out(home / "top", layout)
    work.user(WORK)
    before, packs = work.state(), sorted(home.rglob("*.promisor"))
    halves = operation(work)
    next(halves)
    assert work.state() != before
    assert sorted(home.rglob("*.promisor")) == packs
    (home / "top/up.git/HEAD").rename(home / "HEAD")  # any fetch fails from here on
    next(halves, None)
    assert work.state() == before
    work.fsck()
