"""The table of whose a change is, row by row."""

import random
import time

import pytest

from git_guard._operations import guarding

from stepping import lines
from support import sized


def owners(work):
    """For each path, the session of the newest step that changed it, or `outside`."""
    steps = reversed(work.timeline())
    return {change.path: step.snapshot.caller.session or step.snapshot.by for step in steps for change in step.changes}


@pytest.mark.parametrize(
    ("command", "its"),
    [
        ("echo y >>src/a.py", {"src/a.py"}),
        ("rm -r src/old", {"src/old/x.py"}),
        ("echo y >>link", {"src/a.py"}),
        ("mkdir -p new/deep && echo y >new/deep/file", {"new/deep/file"}),
        ("cp -r src/old copy", {"copy/x.py"}),
        ("sed -i s/02/x/ src/a.py", {"src/a.py"}),
        ("git rm -q src/old/x.py", {"src/old/x.py"}),
        ("git commit -q --allow-empty -m empty", set()),
        ("git checkout -qb older HEAD~1", {"src/old/x.py", "link"}),
    ],
)
def test_a_call_that_is_understood_in_full_owns_only_what_it_does(work, command, its):
    work.user("mkdir src/old; echo x >src/old/x.py; ln -s src/a.py link; git add .; git commit -qm more")
    work.step(f"{command}; echo mine >>src/b.py; echo mine >mine.txt", command)
    assert owners(work) == {**dict.fromkeys(its, "s1"), "src/b.py": "outside", "mine.txt": "outside"}
    work.undo()
    assert work.git("status", "--porcelain") == " M src/b.py\n?? mine.txt"


@pytest.mark.parametrize("setting", ["", "git config core.hooksPath ours; mv .git/hooks ours"])
def test_a_commit_owns_what_its_hook_may_have_formatted(work, setting):
    work.write(".git/hooks/pre-commit", "#!/bin/sh\necho formatted >>src/a.py\n").chmod(0o755)
    work.user(setting)
    work.step(command := "git commit -q --allow-empty -m empty", command)
    assert owners(work) == {"src/a.py": "s1"}


BUILDS = (
    "make test", "make -j4", "pytest src/a.py", "python -m pytest -x", "npm test", "npm run build", "cargo build",
    "go test ./...", "cd src && make check 2>&1 | tail -3", "uv run pytest", "npx jest", "./gradlew test",
)  # fmt: skip
REWRITES = (
    "make format", "make test UPDATE=1", "npx jest -u", "pytest --snapshot-update", "npm run lint:fix", "cargo fmt",
    "cargo clippy --fix", "ruff check --fix", "go generate ./...", "make test && ./tidy", "UPDATE_EXPECT=1 cargo test",
)  # fmt: skip


@pytest.mark.parametrize("command", [*BUILDS, *REWRITES])
@pytest.mark.sweep(every=4)
def test_a_test_or_a_build_owns_all_but_edits_to_sources(work, command):
    work.user("mkdir data; echo 1 >data/cache; echo 1 >uv.lock; git add .; git commit -qm more")
    work.step("echo 2 | tee -a src/a.py data/cache uv.lock report.xml", command)
    author = "outside" if command in BUILDS else "s1"
    assert owners(work) == {"src/a.py": author, "data/cache": "s1", "uv.lock": "s1", "report.xml": "s1"}


@pytest.mark.parametrize(("command", "author"), [("make test", "outside"), ("./migrate", "s1")])
def test_a_test_does_not_own_what_a_server_keeps_writing(work, command, author):
    work.write("data/app.db", "1")
    work.step("touch first")
    work.append("data/app.db", "2")
    work.step("echo 3 | tee -a data/app.db data/app.db-wal", command)
    assert owners(work) == {"first": "s1", "data/app.db": author, "data/app.db-wal": author}


def test_what_a_test_ruins_is_saved_and_announced_and_comes_back_with_its_call(work):
    work.write("draft.py", lines("draft"))
    work.step("echo junk >draft.py; touch report.xml", "make test")
    assert "draft.py" in "".join(work.said) and owners(work)["draft.py"] == "outside"
    work.guard("undo", check=True)
    assert (work / "draft.py").read_text() == lines("draft") and not (work / "report.xml").exists()


@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
def test_a_file_in_an_unknown_programs_arguments_is_that_calls(work, order):
    calls = {name: work.begin(f"tidy src/{name}.py", session=name) for name in "ab"}
    work.user("echo x | tee -a src/a.py src/b.py")
    for name in order:
        work.end(calls[name])
    assert owners(work) == {"src/a.py": "a", "src/b.py": "b"}
    assert not any(step.snapshot.overlapped for step in work.timeline())


def test_what_either_of_two_calls_may_have_done_is_asked_about(work):
    calls = [work.begin(session=session) for session in ("s1", "s2")]
    work.write("whose")
    for call in calls:
        work.end(call)
    (step,) = work.timeline()
    assert step.snapshot.overlapped
    for session in ("s1", "s2"):
        assert work.check(f"git guard undo {step.snapshot.id}", session=session).decision == "ASK"


def test_what_came_before_the_call_really_began_is_not_its_own(work):
    request = work.begin()
    time.sleep(0.05)
    work.write("mine.txt")
    time.sleep(1.1)
    approved = time.time()
    work.write("its.txt")
    guarding.after(request._replace(ran_since=approved))
    assert owners(work) == {"mine.txt": "outside", "its.txt": "s1"}


@pytest.mark.parametrize("seed", range(sized(1, 8)))
def test_eight_sessions_and_a_person_at_once(work, seed):
    """Each call begins, acts and ends at moments of its own, among those of all the others."""
    chance, sessions = random.Random(seed), [f"s{number}" for number in range(8)]
    for name in (*sessions, "person"):
        work.write(f"{name}/file.txt", lines(name))
    work.user("git add .; git commit -qm files")

    def agent(session):
        for number in range(4):
            own, new = f"{session}/file.txt", f"{session}/new{number}/file.txt"
            append, create = f"echo {number} >>{own}", f"mkdir {session}/new{number}; echo {number} >{new}"
            script, call = chance.choice([
                (append, {"command": append}),
                (append, {"paths": [own]}),
                (append, {"command": f"tidy {own}"}),
                (append, {"command": f"sed -i '$a{number}' {own}"}),
                (create, {"command": create}),
                (create, {"paths": [new]}),
                (":", {"command": "make test"}),
            ])  # fmt: skip
            request = work.begin(session=session, **call)
            yield
            work.user(script)
            yield
            work.end(request)
            yield

    def person():
        for number in range(8):
            work.append("person/file.txt", f"mine {number}")
            yield
            work.timeline()
            yield

    busy = [*map(agent, sessions), person()]
    while busy:
        if next(actor := chance.choice(busy), "ended") == "ended":
            busy.remove(actor)

    for step in work.timeline():
        for owner in {change.path.partition("/")[0] for change in step.changes} - {"person"}:
            assert (step.snapshot.caller.session, step.snapshot.overlapped) == (owner, False)
        if any(change.path.startswith("person") for change in step.changes):
            assert step.snapshot.by == "outside" or step.snapshot.caller.command.startswith("tidy")
    for session in chance.sample(sessions, 8):
        changed = work.git("status", "--porcelain").splitlines()
        if any(f" {session}/" in line for line in changed):
            work.undo(session=session, force=True)
        left = [line for line in work.git("status", "--porcelain").splitlines() if "person" not in line]
        assert left == [line for line in changed if f" {session}/" not in line and "person" not in line]
