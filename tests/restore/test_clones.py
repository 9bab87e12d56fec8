"""A repository in a regenerable folder is saved before that folder is deleted, if it has work of its own."""

import pytest

from git_guard._workspace import clones

from stepping import Work, not_restored
from support import tree

PLACE = "web/node_modules/@scope/x"
WORK = {
    "commit": "echo more >> src/a.py; git commit -qam more",
    "branch": "git switch -qc idea; git commit -q --allow-empty -m idea; git switch -q main",
    "detached": "git switch -q --detach; git commit -q --allow-empty -m idea",
    "stash": "echo more >> src/a.py; git stash -q",
    "edit": "echo more >> src/a.py",
    "staged": "echo new > new.py; git add new.py",
    "untracked": "git config status.showUntrackedFiles no; echo new > new.py",
}
DELETES = [
    "rm -rf web/node_modules",
    "rm -rf web/node_modules/*",
    f"rm -rf {PLACE}",
    "rm -r web",
    "git clean -xdff",
    "git guard rm web/node_modules",
    "find web/node_modules -delete",
    "find . -name node_modules -prune -exec rm -rf {} +",
    'mv web/node_modules "$TMPDIR"; rm -rf "$TMPDIR/node_modules"',
    "mkdir -p empty && rsync -a --delete empty/ web/node_modules/",
    "python3 -c \"import shutil; shutil.rmtree('web/node_modules')\"",
    "sh clean.sh",
]


@pytest.fixture
def clone(work, home):
    Work.start(home / "upstream").git("tag", "v1")
    work.write("clean.sh", "rm -rf web/node_modules\n")
    work.write("web/index.html")
    work.user(f"git add .; git commit -qm web; git clone -q ../upstream {PLACE}")
    work.write("web/node_modules/other/index.js")
    return Work(work / PLACE)


def whole(clone):
    return {name: found[:3] for name, found in tree(clone.path, skip=()).items()}


@pytest.mark.parametrize("how", ["turn", "transaction", "undo", "restore", "rewind"])
@pytest.mark.parametrize("command", DELETES)
@pytest.mark.sweep(every=6)
def test_it_comes_back_whole(work, clone, command, how):
    clone.user("; ".join(WORK[kind] for kind in ("commit", "stash", "staged", "edit")))
    work.save("start")
    before = whole(clone)
    verdict = work.agent(command, turn="t")
    assert not clone.path.exists()
    assert verdict.txid or "git guard undo" in "".join(verdict.notes)
    if how in ("undo", "restore"):
        work.guard(how, check=True)
    elif how == "transaction":
        assert not not_restored(work.undo_transaction())
    else:
        assert not not_restored(work.undo(turn=True) if how == "turn" else work.rewind("start"))
    assert whole(clone) == before
    assert (work / "web/node_modules/other").exists() == command.endswith(PLACE)


@pytest.mark.parametrize("kind", WORK)
def test_each_kind_of_work_counts(work, clone, kind):
    clone.user(WORK[kind])
    assert work.check("rm -rf web/node_modules").paths == (PLACE,)


@pytest.mark.parametrize("command", ["rm -rf web/node_modules", "find web/node_modules -delete", "git clean -xdff"])
def test_a_clean_clone_is_not_saved(work, clone, command):
    work.user('git clone -q --depth 1 -b v1 "file://$PWD/../upstream" web/node_modules/shallow')
    work.user("git clone -q --mirror ../upstream web/node_modules/mirror.git; mkdir -p web/node_modules/marked/.git")
    clone.write("x.egg-info/PKG-INFO")
    verdict = work.agent(command)
    assert (verdict.code, verdict.txid) == ("ALLOW_REGENERABLE", None) and not clone.path.exists()


@pytest.mark.parametrize(
    "layout",
    [
        "git clone -q --separate-git-dir node_modules/y.git ../upstream node_modules/y",
        "git worktree add -q node_modules/y",
        "git clone -q ../upstream node_modules/top; git -C node_modules/top worktree add -q ../y",
    ],
)
def test_one_whose_git_is_a_file_comes_back(work, clone, layout):
    work.user(layout)
    inner = Work(work / "node_modules/y")
    inner.user(f"{WORK['commit']}; {WORK['staged']}")
    before = inner.state()
    work.agent("rm -rf node_modules", turn="t")
    assert not work.undo(turn=True).not_restored
    assert inner.state() == before


def test_work_in_a_submodule_saves_the_clone_that_has_its_history(work, clone, home):
    clone.user(f"git -c protocol.file.allow=always submodule add -q {home}/upstream sub; git commit -qm sub")
    clone.user("git push -q origin HEAD:refs/heads/with-sub")
    assert work.check("rm -rf web/node_modules").code == "ALLOW_REGENERABLE"
    Work(clone / "sub").user(WORK["stash"])
    before = whole(clone)
    work.agent("rm -rf web/node_modules")
    assert not work.undo().not_restored and whole(clone) == before


@pytest.mark.parametrize(
    "command",
    [
        "cd web && npm ci",
        "npm --prefix web install",
        "npm run clean",
        "cd src && timeout 60 make -C .. distclean",
        "sh -c 'pnpm -r clean:all'",
        "python3 -m venv --clear web/node_modules",
        "uv venv web/node_modules",
    ],
)
def test_a_build_tool_that_deletes_the_folder_is_known(work, clone, command):
    clone.user(WORK["commit"])
    before = whole(clone)
    work.step("rm -rf web/node_modules", command=command)
    assert PLACE in "".join(work.said)
    assert not work.undo().not_restored and whole(clone) == before


@pytest.mark.parametrize("command", ["make", "make test", "cd web && npm test", "npm run build", "python3 -m venv web"])
def test_an_ordinary_call_searches_nothing(work, clone, monkeypatch, command):
    monkeypatch.setattr(clones, "MAX_ENTRIES", 0)
    work.step("true", command=command)
    assert work.said == []


@pytest.mark.parametrize("command", [f"git -C {PLACE} reset --hard", f"rm {PLACE}/src/a.py"])
def test_a_call_that_only_destroys_work_in_it_is_a_step_of_its_turn(work, clone, command):
    clone.user(WORK["edit"])
    before = clone.state()
    work.edit("src/a.py", "good\n", turn="first")
    work.agent(command, turn="second")
    assert not work.undo(turn=True).not_restored
    assert clone.state() == before and (work / "src/a.py").read_text() == "good\n"


def test_its_config_runs_no_program(work, clone, home):
    clone.user("echo '* filter=x' > .git/info/attributes; touch -d yesterday src/*")
    for key in ("filter.x.clean", "core.fsmonitor"):
        clone.git("config", key, f"touch {home}/ran; cat")
    assert work.agent("rm -rf web/node_modules").code == "ALLOW_REGENERABLE"
    assert not (home / "ran").exists()


@pytest.mark.parametrize("command", ["rm -rf web/node_modules", "sh clean.sh"])
def test_a_search_that_is_cut_short_says_so(work, clone, monkeypatch, command):
    clone.user(WORK["commit"])
    monkeypatch.setattr(clones, "MAX_ENTRIES", 2)
    assert "the search for repositories in web/node_modules was cut short" in "".join(work.agent(command).notes)
