"""Reading further, from the tables in further/, and what unknown programs are given. No command here is ever run."""

import os
import sys
import time
from pathlib import Path

import pytest

from git_guard._effects import named, texts
from git_guard._effects.further import reading
from git_guard._effects.model import Watch
from git_guard._operations import guarding
from git_guard._shell.inline import trees

from support import Project

WIPE = "rm -r ~/Documents\n"


def sections(name):
    for section in (Path(__file__).parent / "further" / name).read_text().split("\n\n[")[1:]:
        header, *lines = section.split("\n")
        yield pytest.param(header[:-1], [line.replace("⏎", "\n") for line in lines if line], id=header)


@pytest.fixture
def world(project, home, originals):
    originals["project"].copy(home / "other")
    for name in ("Documents/report.txt", "Documents/photo.jpg", ".bashrc"):
        Project(home).write(name)
    project.write("tools/wipe.sh", '#!/usr/bin/env bash\nrm -rf "$1"\n')
    project.write("tools/papers", WIPE)
    project.write("tools/notes.py", "#!/usr/bin/env python3\nrm -rf ~\n")
    project.write("tools/library.sh", 'PAPERS=$HOME/Documents\nwipe() { rm -rf "$@"; }\n')
    return project


def outcome(project, command, targeted=True):
    """The code that stops a command, or else what is watched."""
    analysis = guarding.check(project.request(command))
    if analysis.verdict.decision in ("ASK", "BLOCK"):
        return analysis.verdict.code
    watches = {each for each in analysis.effects if isinstance(each, Watch) and each.targeted == targeted}
    return " ".join(sorted(os.path.relpath(each.path, project.path.parent) + "/" * each.recursive for each in watches))


@pytest.mark.parametrize(("expected", "scripts"), list(sections("scripts.txt")))
def test_scripts(world, expected, scripts):
    wrong = []
    for script in scripts:
        world.write("job.sh", script + "\n")
        if (got := outcome(world, "bash job.sh")) != expected:
            wrong.append(f"[{got}] {script!r}")
        assert world.check("bash job.sh").code in ("ALLOW_NOOP", got)
    assert scripts and not wrong, "\n".join(wrong)


@pytest.mark.parametrize(("expected", "commands"), list(sections("commands.txt")))
def test_commands(world, expected, commands):
    wrong = [f"[{got}] {command!r}" for command in commands if (got := outcome(world, command)) != expected]
    assert commands and not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("tool ../Documents/report.txt no-such-file NOTES.md", "Documents/report.txt project/NOTES.md"),
        ("tool --out=../.bashrc -C../other of=~/Documents", ".bashrc Documents other"),
        ("OUT=~/.bashrc tool", ".bashrc"),
        ("tool ~/Documents/*", "Documents/photo.jpg Documents/report.txt"),
        ("sudo sh -c 'nice python3 -m tool ~/.bashrc'", ".bashrc"),
        ("echo 'tool ~/.bashrc' > job.sh; sh job.sh", ".bashrc"),
        ("cd ../other && make clean", "other"),
        ("git -C .. -C other commit -m x", ". other"),
        ("find ~/Documents -name '*.jpg' -exec tool {} +", "Documents/photo.jpg"),
        ("find .. -name .bashrc | xargs tool", ".bashrc"),
        ('python3 -c \'import numpy, os; numpy.save(os.path.join("..", ".bashrc"), [])\'', ".bashrc"),
        ("node -e 'db.reset({file: \"~/.bashrc\"})'", ".bashrc"),
        ("tool link", ".bashrc"),
        ("ls ../Documents/*.jpg | awk '{ print \"rm \" $1 }' | sh", "Documents/photo.jpg"),
        ("tool sqlite:///$HOME/.bashrc", ".bashrc"),
        ("tool --url=sqlite+aiosqlite:///../.bashrc?timeout=1", ".bashrc"),
        ("DATABASE_URL=file:../.bashrc tool", ".bashrc"),
        ("python3 -c 'create_engine(\"sqlite:///../.bashrc\")'", ".bashrc"),
        ("ruby -rfileutils -e 'FileUtils.rm_rf(\"../Documents\")'", "Documents"),
        ("ls ../Documents/*.jpg | awk '{ system(\"tool \" $0) }'", "Documents/photo.jpg"),
        ("make test", ""),
        ("tool /dev/null /proc/version /sys pipe", ""),
        ("git -C ../other status; cat ~/.bashrc", ""),
        ("cp ~/.bashrc copy; sudo cat ~/.bashrc; PATH=. cat ~/.bashrc", ""),
    ],
)
def test_what_an_unknown_program_is_given_is_watched(world, monkeypatch, home, command, expected):
    monkeypatch.setattr(named, "_MAX_SEARCH", 10)  # a busy machine can take longer than the real limit
    (world / "link").symlink_to(home / ".bashrc")
    os.mkfifo(world / "pipe")
    assert outcome(world, command, targeted=False) == expected
    assert world.check(command).code == "ALLOW_NOOP"


@pytest.mark.parametrize(
    ("command", "code", "expected"),
    [
        ("python3 tools/x.py", "shutil.rmtree(pathlib.Path(__file__).parents[2] / 'Documents')", "Documents/"),
        ("tools/x.py", "#!/usr/bin/env python3\nshutil.rmtree(pathlib.Path.home() / 'Documents')", "Documents/"),
        ("node tools/x.js", "fs.rmSync(path.join(__dirname, '../../Documents'), {recursive: true})", "Documents/"),
        ("perl tools/x.pl", "rmtree('../Documents');", "Documents/"),
        ("python3 tools/x.py", "shutil.rmtree('../project/drafts'); shutil.rmtree(pathlib.Path.home())", ""),
        ("python3 tools/x.py", "load('../Documents'); shutil.rmtree(input())", ""),
    ],
)
def test_a_program_on_disk_is_read_for_what_it_destroys_outside(world, command, code, expected):
    imports = "\nimport shutil, pathlib\n" if command.endswith(".py") else ""
    first, _, last = code.rpartition("\n")
    world.write(command.split()[-1], first + imports + last)
    assert outcome(world, command) == expected


def test_without_its_grammar_perl_is_an_unknown_program(world, home, monkeypatch):
    """As on Intel Macs and on Windows on ARM."""
    monkeypatch.setitem(sys.modules, "tree_sitter_perl", None)
    monkeypatch.setattr(trees, "parser", trees.parser.__wrapped__)
    assert outcome(world, "perl -e 'exec qw(git push -f)'") == ""
    assert world.check("perl -pi -e s/a/b/ NOTES.md").code == "RELOCATE_PATHS"
    files = [world / "NOTES.md", home / "Documents/report.txt"]
    contents = [file.read_text() for file in files]
    world.agent("perl -e 'unlink q(NOTES.md), \"../Documents/report.txt\"'")
    assert not any(file.exists() for file in files)
    world.guard("undo", check=True)
    assert [file.read_text() for file in files] == contents


def test_only_so_many_arguments_are_looked_at(world):
    others = " ".join(f"name{n}" for n in range(named.MAX_PATHS))
    assert outcome(world, f"tool ~/.bashrc {others} ~/Documents", targeted=False) == ".bashrc"


def test_a_scripts_writes_do_not_feed_the_shape_rules(world):
    world.write("job.sh", "echo x > out.txt; touch drafts/new\n")
    assert world.check("sh job.sh; rm -r out.txt drafts").code == "RELOCATE_TREE"


def test_what_a_script_moves_is_saved_by_a_later_delete(world):
    world.write("job.sh", "mv NOTES.md drafts/\n")
    assert set(world.check("sh job.sh; rm -r drafts").paths) == {"drafts", "NOTES.md"}


def test_a_script_is_stopped_for_guard_protect_only_if_it_surely_destroys_it(world):
    world.git("config", "guard.protect", "data/dev.db")
    world.write("job.sh", "rm data/dev.db\n")
    assert outcome(world, "sh job.sh") == "BLOCK_PROTECTED_PATH"
    assert outcome(world, "python3 -c 'import sqlite3; sqlite3.connect(\"data/dev.db\")'") == "project/data/dev.db"


def test_a_folder_in_guard_protect_is_watched_if_a_script_may_delete_it(world):
    world.git("config", "guard.protect", "~/Documents")
    world.write("job.sh", f"test -f x && {WIPE}")
    assert outcome(world, "sh job.sh") == "Documents/"


def test_a_long_script_is_read_to_its_end(world):
    options = "".join(
        f'while x; do case $1 in a) v{n}=1 ;; b) v{n}=2 ;; esac; echo "$v{n}"; done\n' for n in range(100)
    )
    world.write("job.sh", options + WIPE)
    assert outcome(world, "sh job.sh") == "Documents/"


def test_the_system_is_never_copied(world):
    world.write("job.sh", 'if x; then d=/no/where; fi\nrm -rf "$d"/* "/usr/bin/$name"\n')
    assert [path for path in outcome(world, "sh job.sh").split() if path.endswith("/") or "usr/" in path] == []


@pytest.mark.parametrize(
    "text", [f"#!/bin/sh\n{WIPE}".replace("\n", "\r\n"), f"\ufeff#!/bin/sh\n{WIPE}", f"# \udce9\n{WIPE}"]
)
def test_scripts_as_other_editors_save_them(world, text):
    world.write("job.sh", text)
    assert outcome(world, "./job.sh") == "Documents/"


def test_the_limit_on_size(world):
    world.write("job.sh", WIPE.ljust(texts.MAX_SIZE, "#"))
    assert outcome(world, "sh job.sh") == "Documents/"
    world.write("job.sh", WIPE.ljust(texts.MAX_SIZE + 1, "#"))
    assert outcome(world, "sh job.sh") == ""


def test_the_limit_on_depth(world):
    world.write("0.sh", WIPE)
    for n in range(reading.MAX_DEPTH):
        world.write(f"{n + 1}.sh", f"sh {n}.sh\n")
    assert outcome(world, f"sh {reading.MAX_DEPTH - 1}.sh") == "Documents/"
    assert outcome(world, f"sh {reading.MAX_DEPTH}.sh") == ""


def test_past_the_limit_on_steps_nothing_is_refused(world):
    world.write("job.sh", WIPE + "rm -rf ~\n" + "true\n" * reading.MAX_STEPS)
    assert outcome(world, "sh job.sh") in ("Documents/", "")  # the latter if the time ran out first


def test_past_the_limit_on_time_nothing_is_refused(world, monkeypatch):
    monkeypatch.setattr(reading, "MAX_SECONDS", 1e-6)
    assert outcome(world, "sh tools/wipe.sh ~") == ""
    assert world.check("sh tools/wipe.sh ~; rm NOTES.md").paths == ("NOTES.md",)


@pytest.mark.parametrize("name", ["pipe", "/dev/zero", "/dev/tty", "/proc/kmsg", "binary", "drafts", "loop", "a.sh"])
def test_a_script_that_cannot_be_read_is_left_to_the_snapshot(world, name):
    os.mkfifo(world / "pipe")
    (world / "loop").symlink_to("loop")
    world.write("binary", "\0\nrm -rf ~\n")
    world.write("a.sh", "sh b.sh; . b.sh\n")
    world.write("b.sh", "sh a.sh; . a.sh\n")
    for command in (f"sh {name}", f"source {name}", f"sh < {name}", f"python3 < {name}", os.path.join(".", name)):
        assert outcome(world, command) == "", command


@pytest.mark.parametrize("call", ["sh", "."])
@pytest.mark.sweep(every=2)
def test_scripts_that_fan_out_are_cut_short(world, call):
    for n in range(20):
        world.write(f"{n}.sh", f"{call} ./{n + 1}.sh\n" * 20)
    started = time.monotonic()
    assert outcome(world, "sh 0.sh") == ""
    assert time.monotonic() - started < reading.MAX_SECONDS + 3


@pytest.mark.parametrize(
    "script",
    ["(" * 5000 + "ls" + " )" * 5000, "eval " * 100 + "ls", "sudo " * 100 + "ls", "x=a\n" + "x=$x$x\n" * 60],
    ids=lambda script: script[:8],
)
def test_a_script_past_the_shells_limits_is_not_refused(world, script):
    world.write("job.sh", script)
    assert outcome(world, "sh job.sh") == ""
