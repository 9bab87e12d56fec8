"""The scenarios of a busy database, a growing log and a very large project."""

import itertools
import json
import random
import sqlite3
import sys
from contextlib import closing

from lab import PEAK_MEMORY, medians, report, seconds
from reach import peak, with_data


def prompt(lab, repo, number):
    event = {"session_id": "s", "cwd": str(repo), "hook_event_name": "UserPromptSubmit", "prompt": f"turn {number}"}
    lab.run(repo, "sh", "-c", lab.lines["UserPromptSubmit"], stdin=json.dumps(event))


def database(lab):
    repo, rng = with_data(lab, "database"), random.Random(0)
    before, most, peaks, sums = lab.stored_bytes(repo), 0, [], []

    def execute(sql, rows=((),)):
        with closing(sqlite3.connect(repo / "data/app.db")) as db, db:
            for row in rows:
                db.execute(sql, row)

    execute("create table t(x)")
    execute("insert into t values (?)", ([rng.randbytes(1000)] for _ in range(49_000)))
    for turn in range(10):
        sums.append(lab.run(repo, "cksum", "data/app.db"))
        prompt(lab, repo, turn)
        for _ in range(10):
            lab.hook(repo, "./migrate")
            execute("update t set x = ? where rowid = ?", [(rng.randbytes(1000), rng.randrange(1, 49_000))])
            peaks.append(peak(lab, repo, "./migrate", "PostToolUse"))
            most = max(most, lab.stored_bytes(repo) - before)
    for _ in range(3):
        peaks.append(int(lab.run(repo, sys.executable, "-c", PEAK_MEMORY, "git", "guard", "undo", "--turn")))
        assert lab.run(repo, "cksum", "data/app.db") == sums.pop()
    report("100 changes to an ignored SQLite file of 50 MB store", f"at most {most / (1 << 20):.0f} MiB", target=256)
    report("  peak memory, also to undo three turns", f"{max(peaks)} MB", target=200)


def growing_log(lab):
    repo, rng = with_data(lab, "log"), random.Random(0)
    lab.warm_up(repo)
    before, peaks = lab.stored_bytes(repo), []
    (repo / "data/dev.log").write_bytes(rng.randbytes(4_000_000))
    for number in range(200):
        lab.hook(repo, "make check")
        with open(repo / "data/dev.log", "ab") as log:
            log.write(rng.randbytes(1000))
        if number % 20:
            lab.hook(repo, "make check", "PostToolUse")
        else:
            peaks.append(peak(lab, repo, "make check", "PostToolUse"))
    figure = f"{(lab.stored_bytes(repo) - before) / 1e6:.1f} MB"
    report("200 calls beside a growing log of 4 MB store", figure, target=10)
    report("  peak memory", f"{max(peaks)} MB", target=200)


def large_project(lab):
    def fill(path):
        for number in range(100_000):
            (path / f"d{number % 5000}").mkdir(exist_ok=True)
            (path / f"d{number % 5000}" / f"f{number}.py").write_text(f"x = {number}\n")

    def covered():
        assert not lab.both_hooks(repo, "make")

    def edit():
        number = next(numbers)
        lab.edit(repo, f"d{number}/f{number}.py", "Bash")

    repo, numbers, first = lab.push(lab.repository("large-project", fill)), itertools.count(), []
    taken = seconds(lambda: first.append(peak(lab, repo)))
    report("the first snapshot of 100,000 files", f"{taken:.1f} s, {first[0]} MB", target="300 MB")
    assert not lab.hook(repo, "make", "PostToolUse")
    lab.warm_up(repo)
    times = medians(30, hooks=covered, edit=edit, status=lambda: [lab.run(repo, "git", "status") for _ in range(2)])
    report("both hooks in 100,000 files / two git status", times["hooks"], times["status"], 1.0)
    report("  around an edit by a script", times["edit"], times["status"], 1.0)
    peaks = [peak(lab, repo)]
    (repo / "d0/f0.py").unlink()
    report("  peak memory", f"{max(*peaks, peak(lab, repo, event='PostToolUse'))} MB", target=200)


SCENARIOS = (database, growing_log, large_project)
