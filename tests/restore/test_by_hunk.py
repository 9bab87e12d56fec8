"""`undo -p`."""

import json
import secrets
import signal
import subprocess

import pytest

from stepping import lines

THREE = "sed -i -e '1s/.*/one/' -e '10s/.*/two/' -e '20s/.*/three/' src/a.py"
MADE = {1: "one", 10: "two", 20: "three"}


def answer(work, answers, *words, status=0):
    done = work.guard("undo", "-p", *words, stdin="".join(each + "\n" for each in answers.split()))
    assert done.returncode == status, done.stdout + done.stderr
    return done


def text(work, name="src/a.py"):
    return (work / name).read_text()


def is_undone(work, step):
    return next(each.undone for each in work.timeline() if each.snapshot.id == step)


@pytest.mark.parametrize(
    ("answers", "staying", "is_b_back"),
    [
        ("n Y n y", [1, 20], True),
        ("n a n", [1], False),
        ("y d y", [10, 20], True),
        ("y q y y", [10, 20], False),
        ("? nonsense s n y", [1, 20], False),
        ("", [1, 10, 20], False),
    ],
)
def test_answers(work, answers, staying, is_b_back):
    step = work.step(f"{THREE}; echo more >> src/b.py")
    done = answer(work, answers)
    assert text(work) == lines("a", {number: MADE[number] for number in staying})
    assert (text(work, "src/b.py") == lines("b")) == is_b_back
    assert done.stdout.count("y - undo this hunk") == (2 if "?" in answers else 0)
    assert not is_undone(work, step)


def test_a_hunk_is_split_and_the_rest_comes_up_again(work):
    before = work.state()
    step = work.step("sed -i -e '5s/.*/one/' -e '7s/.*/two/' src/a.py")
    answer(work, "s n y", step)
    assert text(work) == lines("a", {5: "one"})
    assert "+two" not in answer(work, "y", step).stdout
    assert work.state() == before and is_undone(work, step)


def test_each_whole_file_is_one_question_and_redo_takes_all_back(work):
    work.user(r"printf 'a\0' > image; ln -s one link; mkdir -m 700 old; echo x > old/x; echo one > run.log")
    before = work.state()
    step = work.step(
        r"printf 'b\0' > image; ln -sfn two link; mkdir -p empty new/deep; seq 50 > new/deep/n; rm -r old;"
        "chmod +x src/a.py; echo more >> src/a.py; mv src/b.py src/z.py; echo more >> src/z.py"
    )
    after = work.state()
    done = answer(work, "y " * 20)
    assert done.stdout.count("]? ") == 8 and "renamed from src/b.py" in done.stdout and "image, binary" in done.stdout
    assert work.state() == before and is_undone(work, step)
    work.guard("redo", check=True)
    assert work.state() == after
    answer(work, "y n", "--last", "src/a.py")
    assert text(work).endswith("more\n") and not (work / "src/a.py").stat().st_mode & 0o111


@pytest.mark.parametrize("script", ["rm NOTES.md; mkdir NOTES.md; echo x > NOTES.md/x", "rm -r src; echo x > src"])
@pytest.mark.parametrize("options", [(), ("--merge",)])
def test_files_and_folders_that_changed_places(work, script, options):
    before = work.state()
    work.step(script)
    answer(work, "y " * 5, *options)
    assert work.state() == before


def test_a_hunk_that_conflicts_is_passed_over_left_or_marked(work):
    step = work.step(THREE)
    work.user("sed -i '10s/.*/mine/' src/a.py")
    assert answer(work, "n n n").stdout.count("Later work conflicts") == 1
    done = answer(work, "y y n", status=1)
    assert "the hunk at line 10 of src/a.py" in done.stderr
    assert text(work) == lines("a", {10: "mine", 20: "three"}) and not is_undone(work, step)
    result = json.loads(answer(work, "y n", "--merge", "--json", status=1).stdout)
    assert result["conflicts"] == [str(work / "src/a.py")]
    assert "mine\n=======\nline 10" in text(work) and "three" in text(work)


def test_steps_with_others_work_between_them_come_in_file_order(work):
    work.step("sed -i -e '10s/.*/two/' src/a.py")
    work.user("sed -i '15s/.*/mine/' src/a.py")
    work.step("sed -i -e '1s/.*/one/' -e '20s/.*/three/' src/a.py")
    done = answer(work, "y y n", "--session", "s1")
    assert "+mine" not in done.stdout and "conflicts" not in done.stdout
    assert text(work) == lines("a", {15: "mine", 20: "three"})


def test_a_file_that_was_renamed_since_is_followed(work):
    work.step(THREE)
    work.user("mv src/a.py src/z.py")
    answer(work, "n y n")
    assert text(work, "src/z.py") == lines("a", {1: "one", 20: "three"}) and not (work / "src/a.py").exists()


def test_gits_state_stays_and_a_dry_run_changes_nothing(work):
    step = work.step(f"{THREE}; git commit -qam agent")
    after = work.state()
    done = answer(work, "a", "--dry-run", "--json")
    assert json.loads(done.stdout)["files"] == [{"path": str(work / "src/a.py"), "action": "replace"}]
    assert "+one" in done.stderr and work.state() == after
    assert "git's own state" in answer(work, "a").stderr
    assert text(work) == lines("a") and not is_undone(work, step)
    assert work.state() | {"files": None} == after | {"files": None}
    assert "no hunk" in answer(work, "a", status=1).stderr


def test_what_was_moved_in_goes_back_where_it_came_from(work):
    (work.path.parent / "report.txt").write_text("the only copy\n")
    work.step("mv ../report.txt .", command="mv ../report.txt .")
    answer(work, "y")
    assert text(work, "../report.txt") == "the only copy\n" and not (work / "report.txt").exists()


def test_credentials_and_escapes_are_not_shown(work):
    password, token = secrets.token_hex(8), "ghp_" + secrets.token_hex(18)
    work.write(".env", "NAME=old\n")
    with work.call():
        work.write(".env", f"NAME={password}\n")
        work.write("new.py", f"key = '{token}'\n")
        work.write("src/a.py", lines("a", {5: f"key = '{token}'", 7: "\x1b[2Jclear"}))
    done = answer(work, "y y s y y")
    assert not any(each in done.stdout + done.stderr for each in (password, token, "\x1b"))
    assert text(work, ".env") == "NAME=old\n" and text(work) == lines("a")


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_work_goes_on_while_it_waits(work, is_interrupted):
    work.step(THREE)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["git-guard", "undo", "-p"], cwd=work.path, **pipes) as process:
        process.stdin.write(b"y\n")
        process.stdin.flush()
        shown = b""
        while b"(2/3)" not in shown:
            shown += (more := process.stdout.read1())
            assert more
        work.step("sed -i '15s/.*/meanwhile/' src/a.py")
        if is_interrupted:
            process.send_signal(signal.SIGINT)
            process.wait(60)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (130 if is_interrupted else 0)
    staying = MADE if is_interrupted else {10: "two", 20: "three"}
    assert text(work) == lines("a", {**staying, 15: "meanwhile"})
