"""The timeline's scenarios."""

import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
from contextlib import ExitStack

from lab import IN_PROCESS, PEAK_MEMORY, beside_release, medians, plant_sources, report, seconds


def sources(lab, name, number=3000):
    """A pushed repository of real source files, and their names in a fixed random order."""
    repo = lab.push(lab.repository(name, lambda path: plant_sources(path, number)))
    names = lab.run(repo, "git", "ls-files", "*.py").splitlines()
    random.Random(0).shuffle(names)
    return repo, names


def edits(lab):
    def fill(path):
        for number in range(50_000):
            (path / f"d{number % 2500}").mkdir(exist_ok=True)
            (path / f"d{number % 2500}" / f"f{number}.py").write_text(f"x = {number}\n")

    def editing(lab):
        repo, names = sources(lab, "edits")
        names = itertools.cycle(names[:10])
        return {tool: lambda tool=tool: lab.edit(repo, next(names), tool) for tool in ("Edit", "Bash")}

    large, numbers = lab.push(lab.repository("large", fill)), itertools.cycle(range(10))

    def in_large(tool):
        number = next(numbers)
        lab.edit(large, f"d{number}/f{number}.py", tool)

    times = medians(
        30,
        **beside_release(lab, editing),
        large_Edit=lambda: in_large("Edit"),
        large_Bash=lambda: in_large("Bash"),
        status=lambda: lab.run(large, "git", "status"),
    )
    for tool, by in (("Edit", "a file tool"), ("Bash", "a script")):
        report(f"a one-line edit by {by}, 3,000 files / the release", times[tool], times[f"released_{tool}"], 1.0)
        allowed = times[f"released_{tool}"] + 2.5 * times["status"]
        report("  in 50,000 files / (that + 2.5 git status)", times[f"large_{tool}"], allowed, 1.0)


def growth(lab):
    repo, names = sources(lab, "growth")

    def added(script):
        before = lab.stored_bytes(repo)
        lab.run(repo, lab.python, "-c", IN_PROCESS + script)
        return lab.stored_bytes(repo) - before

    lab.both_hooks(repo, "make")
    idle = added("for _ in range(1000): agent('make')")
    report("1,000 commands in an unchanged workspace add", f"{idle:,} bytes", target="nothing")
    size = added(f"for n in range(1000): agent('edit', lambda: write({names[:200]}[n % 200], f'x = {{n}}\\n'))")
    refs = len(lab.run(repo, "git", "for-each-ref", "refs/agent-guard").splitlines())
    report("1,000 one-line edits of 200 files add", f"{size / 1e6:.1f} MB and {refs} refs", target="5 MB, 0 refs")


def first_snapshot(lab):
    def fill(path):
        plant_sources(path, 30_000)
        for number in range(50):
            (path / f"asset{number}.bin").write_bytes(random.Random(number).randbytes(10_000_000))

    repo = lab.push(lab.repository("checkout", fill))
    size = int(lab.run(repo, "du", "-sb", "--exclude=.git", ".").split()[0])
    before = lab.stored_bytes(repo)
    taken = seconds(lambda: lab.hook(repo, "make"))
    figure = f"{taken:.1f} s, {(lab.stored_bytes(repo) - before) / 1e6:.1f} MB"
    report(f"the first snapshot of a pushed checkout of {size / 1e9:.1f} GB", figure, target="5 s, 20 MB")
    assert "Not covered" not in lab.run(repo, "git", "guard", "status")
    shutil.rmtree(repo)

    repo = lab.repository("cluttered", lambda path: (path / ".gitignore").write_text("cache/\n"))
    with open(repo / "disk.img", "wb") as file:
        file.truncate(2 << 30)
    (repo / "cache").mkdir()
    for number in range(200_000):
        (repo / "cache" / str(number)).touch()
    before = lab.stored_bytes(repo)
    times = medians(5, hooks=lambda: lab.both_hooks(repo, "make"))
    figure = f"{times['hooks']:.0f} ms, {(lab.stored_bytes(repo) - before) // 1000} kB stored"
    report("both hooks beside a 2 GB file and 200,000 ignored files", figure)


def many_steps(lab):
    repos = {}
    for steps in (10, 10_000):
        repos[steps], names = sources(lab, f"steps-{steps}", 300)
        script = f"for n in range({steps}): agent('edit', lambda: write({names[:50]}[n % 50], f'x = {{n}}\\n'))"
        lab.run(repos[steps], lab.python, "-c", IN_PROCESS + script)
    listing = ("git", "guard", "timeline", "-n", "20")
    listed = medians(15, **{f"after{n}": lambda repo=repo: lab.run(repo, *listing) for n, repo in repos.items()})
    stepped = medians(32, **{f"after{n}": lambda repo=repo: lab.edit(repo, names[0]) for n, repo in repos.items()})
    report("a step after 10,000 steps / after 10", stepped["after10000"], stepped["after10"], 1.5)
    report("`timeline -n 20` after 10,000 steps / after 10", listed["after10000"], listed["after10"], 1.5)


LOOKING = """
import os, sys, time
from git_guard._restore.rules import processes
paths = [os.path.abspath(name) for name in sys.argv[1:]]
started = time.perf_counter()
found = processes.writers(paths)
print((time.perf_counter() - started) * 1000, len(found))
"""


def open_files(lab):
    """Among 500 processes with ten files each. The one that writes is the oldest, so all of them are looked at."""
    repo, names = sources(lab, "open-files", 100)

    def median(expected):
        runs = [lab.run(repo, lab.python, "-c", LOOKING, *names).split() for _ in range(15)]
        assert all(int(found) == expected for _, found in runs)
        return f"{statistics.median(float(taken) for taken, _ in runs):.0f} ms"

    with ExitStack() as stack:

        def start(**files):
            process = stack.enter_context(subprocess.Popen(["sleep", "600"], **files))
            stack.callback(process.kill)
            return process

        with open(repo / names[0], "a") as file:
            writer = start(stdout=file)
        reading = [stack.enter_context(open(repo / name)).fileno() for name in names[:7]]
        for _ in range(499):
            start(pass_fds=reading)
        report("looking at 100 files, of which one is being written", median(1), target="100 ms")
        writer.kill()
        writer.wait()
        report("  of which none is", median(0), target="100 ms")


def rewinding(lab):
    def once(salt, *measure):
        repo = lab.push(lab.repository(f"rewind-{salt}", lambda path: plant_sources(path / "tree", 3000, salt)))
        os.sync()
        copy = seconds(lambda: lab.run(repo, "sh", "-c", "cp -a tree ../copy && sync"))
        lab.run(repo, "git", "guard", "save", "before")
        lab.hook(repo, "./codemod")
        lab.run(repo, "sh", "-c", "find tree -name '*.py' -exec sed -i '1i # changed' {} +")
        lab.hook(repo, "./codemod", "PostToolUse")
        os.sync()
        output = []
        taken = seconds(lambda: output.append(lab.run(repo, *measure, "git", "guard", "rewind", "before")))
        lab.run(repo, "diff", "-r", "tree", "../copy")
        for folder in (repo, lab.home / "copy"):
            shutil.rmtree(folder)
        return copy * 1000, taken * 1000, output[0]

    copies, rewinds, _ = zip(*map(once, range(5)), strict=True)
    report("rewinding 3,000 changed files / (cp -a + sync)", statistics.median(rewinds), statistics.median(copies), 3.0)
    report("  peak memory", f"{once('memory', sys.executable, '-c', PEAK_MEMORY)[2].strip()} MB", target=200)


SCENARIOS = (edits, growth, first_snapshot, many_steps, open_files, rewinding)
