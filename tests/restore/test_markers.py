"""`undo --merge`."""

import json
import re

import pytest

from stepping import Work, lines


def sides(data):
    """The file with every conflict settled for the present, and with every one settled for the old lines."""
    conflict = re.compile(rb"^<<<<<<< [^\n]*\n(.*?)^=======\r?\n(.*?)^>>>>>>> [^\n]*\n", re.DOTALL | re.MULTILINE)
    assert conflict.search(data)
    return conflict.sub(rb"\1", data).decode("latin-1"), conflict.sub(rb"\2", data).decode("latin-1")


def read(work, name="src/a.py"):
    return (work / name).read_bytes()


def merge(work, *words, status=1):
    done = work.guard("undo", "--merge", "--json", *words)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_markers_are_written_the_rest_is_undone_and_redo_takes_it_back(work):
    step = work.step("sed -i -e '2s/.*/agent/' -e '10s/.*/agent/' src/a.py; echo more >> src/b.py")
    work.user("sed -i -e '2s/.*/mine/' -e '19s/.*/also mine/' src/a.py; git config merge.conflictStyle diff3")
    work.write(".git/info/attributes", "* merge=union conflict-marker-size=20\n")
    before = work.state()
    refused = work.guard("undo", step)
    assert f"undo --merge {step}" in refused.stderr and f"undo -p {step}" in refused.stderr
    assert merge(work, step, "--dry-run")["conflicts"] == [str(work / "src/a.py")]
    assert work.state() == before

    done = work.guard("undo", "--merge")
    assert done.returncode == 1 and "markers were written in src/a.py" in done.stderr
    marked = f"<<<<<<< now, with later work\nmine\n=======\nline 02 of the module a\n>>>>>>> before step {step}"
    assert read(work).decode() == lines("a", {2: marked, 19: "also mine"})
    assert read(work, "src/b.py").decode() == lines("b")
    assert [each.undone for each in work.timeline() if each.snapshot.id == step] == [True]
    work.guard("redo", check=True)
    assert work.state() == before


def test_without_a_conflict_it_is_an_ordinary_undo(work):
    before = work.state()
    work.step("echo more >> src/a.py; git commit -qam more")
    assert merge(work, "--last", status=0)["conflicts"] == []
    assert work.state() == before


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
def test_bytes_and_line_ends_survive(home, options):
    work = Work.start(home / "other", *options)
    (work / "t.txt").write_bytes(b"caf\xe9\r\nold \xff")
    with work.call():
        (work / "t.txt").write_bytes(b"caf\xe9\r\nagent")
    (work / "t.txt").write_bytes(b"caf\xe9\r\nmine \xfe")
    merge(work, "--last")
    assert sides(read(work, "t.txt")) == ("caf\xe9\r\nmine \xfe\r\n", "caf\xe9\r\nold \xff\r\n")
    assert read(work, "t.txt").count(b"\n") == read(work, "t.txt").count(b"\r\n")


def test_a_file_that_was_made_deleted_or_made_again(work):
    work.step("mkdir new; echo made > new/n.py; echo more >> src/a.py; rm src/b.py")
    work.user("echo mine >> new/n.py; rm src/a.py; echo again > src/b.py")
    before = work.state()
    assert len(merge(work, "--last")["conflicts"]) == 3
    assert sides(read(work, "new/n.py")) == ("made\nmine\n", "")
    assert sides(read(work)) == ("", lines("a"))
    assert sides(read(work, "src/b.py")) == ("again\n", lines("b"))
    work.guard("redo", check=True)
    assert work.state() == before


def test_markers_of_several_steps_do_not_nest(work):
    work.step("sed -i -e '5s/.*/one/' -e '15s/.*/one/' src/a.py")
    work.user("sed -i '15s/.*/between/' src/a.py")
    work.step("sed -i -e '5s/.*/two/' -e '10s/.*/two/' src/a.py")
    work.user("sed -i '5s/.*/mine/' src/a.py")
    merge(work, "--session", "s1")
    assert read(work).count(b"<<<<<<<") == 2
    assert sides(read(work)) == (lines("a", {5: "mine", 15: "between"}), lines("a"))


def test_a_second_undo_puts_no_markers_within_the_first_ones(work):
    first = work.step("sed -i '5s/.*/one/' src/a.py")
    work.step("sed -i '5s/.*/two/' src/a.py")
    work.user("sed -i '5s/.*/mine/' src/a.py")
    merge(work, "--last")
    marked = read(work)
    assert "src/a.py" in merge(work, first)["not_restored"][0]
    assert read(work) == marked


@pytest.mark.parametrize(
    ("agent", "user", "name"),
    [
        ("mv src/a.py src/z.py; sed -i '5s/.*/agent/' src/z.py", "", "a"),
        ("sed -i '5s/.*/agent/' src/a.py", "mv src/a.py src/z.py;", "z"),
    ],
)
def test_markers_follow_a_rename(work, agent, user, name):
    work.step(agent)
    work.user(f"{user} sed -i '5s/.*/mine/' src/z.py")
    assert merge(work, "--last")["conflicts"] == [str(work / f"src/{name}.py")]
    assert sides(read(work, f"src/{name}.py")) == (lines("a", {5: "mine"}), lines("a"))
    assert (work / "src/a.py").exists() != (work / "src/z.py").exists()


def test_what_cannot_have_markers_is_left_and_named(work):
    work.user(r"printf 'a\0' > image; ln -s one link; echo old > run.log")
    work.step(r"printf 'b\0' > image; ln -sfn two link; echo agent > run.log; echo more >> src/a.py")
    work.user(r"printf 'c\0' > image; ln -sfn three link; echo server > run.log")
    result = merge(work, "--last")
    assert sorted(text.split()[0] for text in result["not_restored"]) == ["image", "link"]
    assert result["conflicts"] == []
    assert (read(work, "image"), (work / "link").readlink().name, read(work, "run.log")) == (
        b"c\0",
        "three",
        b"server\n",
    )
    assert read(work).decode() == lines("a")


def test_later_commits_stay(work):
    work.step("sed -i '5s/.*/agent/' src/a.py; git commit -qam agent")
    work.user("sed -i '5s/.*/mine/' src/a.py; git commit -qam mine")
    before = work.state()
    result = merge(work, "--last")
    assert any("the branch" in text for text in result["not_restored"])
    assert sides(read(work)) == (lines("a", {5: "mine"}), lines("a"))
    assert work.state() | {"files": None} == before | {"files": None}
    work.guard("redo", check=True)
    assert work.state() == before


def test_files_do_not_go_back_without_their_branch(work):
    work.step("git switch -qc topic; sed -i '5s/.*/agent/' src/a.py; git commit -qam agent")
    work.user("sed -i '5s/.*/mine/' src/a.py; git commit -qam mine")
    before = work.state()
    done = work.guard("undo", "--merge", "--last")
    assert done.returncode == 1 and "nothing was changed" in done.stderr and "--merge" not in done.stderr
    assert work.state() == before


def test_a_staged_conflict_stays_and_the_other_files_are_unstaged(work):
    work.step("sed -i '5s/.*/agent/' src/a.py src/b.py; git add src")
    work.user("sed -i '5s/.*/mine/' src/a.py; git add src")
    assert "src/a.py (staged)" in merge(work, "--last")["not_restored"][0]
    assert work.git("status", "-s", "src") == "MM src/a.py"


def test_a_call_with_a_transaction_and_paths(work):
    work.step("rm NOTES.md; echo agent > src/a.py", command="rm NOTES.md; make generate")
    work.user("echo mine > src/a.py; echo new notes > NOTES.md")
    assert merge(work, "--last", "NOTES.md")["conflicts"] == [str(work / "NOTES.md")]
    assert read(work) == b"mine\n"
    work.guard("redo", check=True)
    assert len(merge(work)["conflicts"]) == 2
    assert sides(read(work, "NOTES.md")) == ("new notes\n", "my notes\n")


@pytest.mark.parametrize("option", ["--merge", "-p"])
def test_force_and_transactions_are_usage_errors(work, option):
    work.step("rm NOTES.md", command="rm NOTES.md")
    for words, said in ((["--force"], "only one"), ([work.log()[0]["txid"]], "needs steps")):
        done = work.guard("undo", option, *words)
        assert done.returncode == 129 and said in done.stderr
    assert not (work / "NOTES.md").exists()
