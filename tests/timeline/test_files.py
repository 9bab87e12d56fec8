"""Names, kinds and modes of files, and what the timeline does not hold."""

import os

import pytest

from git_guard._operations.putback import InTheWay

from stepping import Work, lines, not_restored, warnings

ODD = ["caf\udce9/r\udce9sum\udce9.py", 'a "b"\t\\c\n.py', "-rf", ":(top)*", "\x1b[31m.py"]


@pytest.mark.parametrize("name", ODD)
@pytest.mark.sweep(every=5)
def test_odd_names_are_diffed_merged_and_followed(work, name):
    work.write(name, lines("odd"))
    step = work.edit(name, lines("odd", {2: "wrong"}))
    (work / "../patch").write_bytes(work.diff(step))
    work.git("apply", "-R", "--check", "../patch")
    with work.call():
        (work / name).rename(work / f"{name}\udcff")
        work.write(f"{name}\udcff", lines("odd", {2: "wrong", 19: "later"}))
    (change,) = work.timeline(lines=True)[0].changes
    assert (change.change, change.source, change.path, change.added) == ("renamed", name, f"{name}\udcff", 1)
    work.undo(step)
    assert (work / f"{name}\udcff").read_text() == lines("odd", {19: "later"}) and not (work / name).exists()

    step = work.edit(f"{name}\udcff", lines("odd", {2: "first"}))
    work.write(f"{name}\udcff", lines("odd", {2: "second"}))
    with pytest.raises(InTheWay) as conflict:
        work.undo(step)
    assert [each[:2] for each in conflict.value.planned.in_the_way] == [("file", str(work / f"{name}\udcff"))]


@pytest.mark.parametrize(
    "script",
    [
        "rm src/a.py; mkdir -m 700 src/a.py src/a.py/empty; echo x > src/a.py/file; ln -sf .. src/b.py",
        "rm -r src; echo x > src",
        "mv src ../moved; ln -s ../moved src",
        "chmod 700 src src/a.py; chmod 2775 src; chmod 400 src/b.py",
        "mkdir -p src/.GIT x/git~1; echo x > src/.GIT/file; ln -s a.py src/.gitmodules; echo y > x/git~1/z",
        "echo x > late; touch -d 2400-01-01 late; echo y > early; touch -d 1901-12-20 early",
    ],
)
@pytest.mark.sweep(every=6)
def test_kinds_and_modes(work, script):
    work.round_trip(script)
    work.fsck()


def test_nothing_is_written_through_a_link_that_has_replaced_a_folder(work, home):
    step = work.step("rm src/a.py")
    work.user("mv src ../moved; ln -s ../moved src")
    with pytest.raises(InTheWay, match="src"):
        work.undo(step)
    work.undo(step, force=True)
    assert sorted(os.listdir(home / "moved")) == ["b.py", "c.py"] and os.listdir(work / "src") == ["a.py"]


@pytest.mark.parametrize("take_back", [Work.rewind, Work.undo])
@pytest.mark.parametrize("rule", ["echo 'dist/' >> .gitignore; echo '*.txt' >> .gitignore", ": > .gitignore"])
@pytest.mark.sweep(every=4)
def test_a_change_of_ignore_rules_adds_and_deletes_nothing(work, take_back, rule):
    for name in ("notes.txt", "dist/app.js", "node_modules/m/index.js", "data/dev.db"):
        work.write(name)
    work.write("data/large", bytes(6 << 20))
    before = work.state()
    step = work.step(rule)
    assert work.changes() == [("agent", {".gitignore": "modified"})]
    take_back(work, step)
    assert work.state() == before


@pytest.mark.thorough
def test_build_output_that_a_step_deleted_while_it_was_covered_comes_back(work):
    work.write("dist/app.js")
    work.save("covered")
    work.append(".gitignore", "dist/")
    work.round_trip("rm -r dist")


def test_a_file_in_place_of_a_folder_that_was_not_covered_is_covered(work):
    work.write("node_modules/m.js")
    work.step("rm -r node_modules; echo mine > node_modules")
    work.undo(work.step("rm node_modules"))
    assert (work / "node_modules").read_text() == "mine\n"


@pytest.mark.parametrize("take_back", [Work.rewind, Work.undo])
@pytest.mark.sweep(every=2)
def test_what_is_not_held_is_left_and_named_unless_it_is_regenerable(work, take_back):
    step = work.step("""mkdir -p new/node_modules; echo m > new/node_modules/m.js; echo x > new/small
        truncate -s 400M new/huge.bin; mkfifo new/pipe""")
    said = warnings(take_back(work, step))
    assert sorted(os.listdir(work / "new")) == ["huge.bin", "node_modules", "pipe"]
    assert "huge.bin" in said and "node_modules" not in said


@pytest.mark.parametrize(
    "later",
    [
        "truncate -s 400M src/a.py",
        "rm src/a.py; mkdir src/a.py; truncate -s 400M src/a.py/huge",
        "rm -r src; truncate -s 400M src",
        "rm src/a.py; mkfifo src/a.py",
    ],
)
@pytest.mark.sweep(every=4)
def test_what_is_not_held_is_not_overwritten_even_by_force(work, later):
    def sizes():
        return {path: path.lstat().st_size for path in work.path.glob("src*/**/*") if not path.is_dir()}

    step = work.step("echo x >> src/a.py")
    work.user(later)
    before = sizes(), (work / "src").is_dir()
    with pytest.raises(InTheWay):
        work.undo(step)
    assert "src" in not_restored(work.undo(step, force=True)) and "src" in not_restored(work.rewind(step))
    assert {path: sizes().get(path) for path in before[0]} == before[0] and (work / "src").is_dir() == before[1]


def test_a_cache_that_ignores_itself_is_no_step(work):
    work.step("touch first")
    work.write(
        "../test.sh", "mkdir -p .pytest_cache/v; echo '*' > .pytest_cache/.gitignore; echo 1 > .pytest_cache/v/x"
    )
    work.agent("sh ../test.sh")
    assert len(work.timeline()) == 1
