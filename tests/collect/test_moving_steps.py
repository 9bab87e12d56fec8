"""Steps in `export` and `import`."""

import json
import shutil

import pytest
from collect.stores import ids, private_objects, state, steps

from git_guard import _workspace
from git_guard._store.snapshots import Delta
from git_guard._store.versions import Version
from git_guard._timeline.timeline import locate, opened

from support import Project, make_project


def clone_of(project, path, *options):
    project.git("clone", "-q", *options, f"file://{project.path}", path)
    return Project(path)


def imported(project, file="../all.bundle"):
    return json.loads(project.guard("import", "--json", file, check=True).stdout)["steps"]


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_steps_come_back_after_the_state_folder_is_wiped(home, options):
    project = make_project(home / "project", *options)
    project.guard("save", "start", check=True)
    start = state(project)
    project.agent("echo more >> .env; git add NOTES.md; echo again >> NOTES.md")
    project.agent("git commit -qam work; git branch -D feature; git stash drop")
    before = ids(project)
    assert json.loads(project.guard("export", "--json", "../public.bundle", check=True).stdout)["steps"] == []
    assert "timeline" not in project.git("bundle", "list-heads", "../public.bundle")
    assert "2 steps" in project.guard("export", "--private", "../all.bundle", check=True).stdout
    assert imported(project) == []

    shutil.rmtree(home / ".local/state")
    assert imported(project) == before == ids(project) and imported(project) == []
    assert "no agent's step" in project.guard("undo", "--last").stderr
    project.git("gc", "-q", "--prune=now")
    project.guard("gc", check=True)
    project.guard("verify", check=True)
    private_objects(home)
    project.guard("rewind", "start", check=True)
    assert state(project) == start


@pytest.mark.sweep(every=3)
@pytest.mark.parametrize(("has_steps", "options"), [(False, ()), (True, ()), (True, ("--depth=1",))])
def test_steps_work_in_another_clone(project, home, days_ago, has_steps, options):
    container, laptop = clone_of(project, home / "container", *options), clone_of(project, home / "laptop")
    container.write("data/dev.db", "rows\n")
    container.write("docs/draft.md")
    before = state(container)
    days_ago(40, container, "echo edited >> README.md; echo more >> data/dev.db")
    container.agent("rm docs/guide.md; echo new > new")
    first, second = ids(container)
    container.guard("export", "--private", "../all.bundle", check=True)
    if has_steps:
        laptop.agent("mkdir own; touch own/file")
    own, present = ids(laptop) if has_steps else [], state(laptop)

    assert imported(laptop) == [first, second] and state(laptop) == present
    laptop.guard("gc", check=True)
    _, _, bridge, *rest = ids(laptop)
    assert rest == own and "+edited" in laptop.guard("diff", first, check=True).stdout
    laptop.guard("restore", second, "data/dev.db", check=True)
    assert (laptop / "data/dev.db").read_text() == "rows\nmore\n"
    laptop.guard("rewind", bridge, check=True)
    assert state(laptop)["files"] == state(container)["files"]
    laptop.guard("undo", second, check=True)
    assert (laptop / "docs/guide.md").exists() and not (laptop / "new").exists()
    laptop.guard("rewind", first, check=True)
    assert state(laptop) == before
    laptop.guard("verify", check=True)


def test_a_later_export_continues_an_earlier_one(repo, home):
    laptop = clone_of(repo, home / "laptop")
    laptop.guard("save", "done", check=True)
    for name in "ab":
        repo.agent(f"echo {name} > {name}")
        repo.guard("save", "done", "--force", check=True)
        repo.guard("export", "--private", "--force", "../all.bundle", check=True)
        assert imported(laptop) == ids(repo)[-1:]
    assert ids(laptop)[:-1] == ids(repo)
    laptop.guard("rewind", "done-imported-imported", check=True)
    assert state(laptop)["files"] == state(repo)["files"]
    laptop.guard("rewind", "done", check=True)
    assert not (laptop / "a").exists()


def test_a_bundle_is_whole_without_the_repository_that_lent_to_it(repo, home):
    clone = clone_of(repo, home / "clone")
    clone.agent("echo work > a; git add a; git commit -qm work")
    clone.agent("rm README.md")
    clone.guard("export", "--private", "../all.bundle", check=True)
    empty = Project(home / "empty")
    empty.git("init", "-q")
    empty.guard("rewind", imported(empty)[1], check=True)
    assert (empty / "README.md").read_text() == "# A project\n" and (empty / "a").exists()
    empty.guard("verify", check=True)


def rewrite_newest(project, change):
    with opened(*locate(_workspace.find(str(project.path)))) as timeline:
        newest = next(timeline.chain.newest_first())
        timeline.replace([newest], [change(newest)])


def test_an_id_that_is_taken_is_replaced(repo, home):
    laptop = clone_of(repo, home / "laptop")
    for each in (repo, laptop):
        each.agent(f"touch {each.path.name}")
    (taken,) = ids(laptop)
    rewrite_newest(repo, lambda step: step._replace(id=taken))
    repo.guard("export", "--private", "../all.bundle", check=True)
    (new,) = imported(laptop)
    assert new != taken and {step["id"]: step["command"] for step in steps(laptop)}[taken] == "touch laptop"
    assert imported(laptop) == []


def test_a_strangers_steps_cannot_write_into_a_git_directory(repo, home):
    laptop = clone_of(repo, home / "laptop")
    repo.agent("echo harm > file")

    def forged(step):
        gone = (Version(0o100755, step.delta.files["file"][1].oid, 5), None)
        files = {**step.delta.files, "sub/.git/config": gone, "sub/.GIT/config": gone}
        refs = {"refs/replace/x": (step.head, None)}
        inner = {"sub/.git": (Version(0o40755), None), "sub/.git/hooks": gone}
        return step._replace(delta=Delta(files, inner, refs=refs, operation={"rebase-merge/git-rebase-todo": gone}))

    rewrite_newest(repo, forged)
    repo.guard("export", "--private", "../all.bundle", check=True)
    laptop.guard("rewind", *imported(laptop), check=True)
    assert not (laptop / "sub").exists() and not (laptop / ".git/rebase-merge").exists()
    assert laptop.git("for-each-ref", "refs/replace") == ""


def test_a_bundle_with_a_bad_record_changes_nothing(repo, home):
    repo.git("update-ref", "refs/agent-guard-timeline/tip", "HEAD")
    repo.git("bundle", "create", "-q", "../all.bundle", "refs/agent-guard-timeline/tip")
    done = repo.guard("import", "../all.bundle")
    assert done.returncode == 1 and "cannot import" in done.stderr and not list(home.rglob("timelines"))
