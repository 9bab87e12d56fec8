"""The scenarios of plain folders, the home folder and large ignored files."""

import itertools
import json
import random
import sys

from lab import PEAK_MEMORY, Lab, medians, plant_sources, report
from timeline import sources


def peak(lab, cwd, command="make", event="PreToolUse"):
    """One hook's peak memory, in MB."""
    argv = (sys.executable, "-c", PEAK_MEMORY, "sh", "-c", lab.lines[event])
    return int(lab.run(cwd, *argv, stdin=lab.payload(cwd, command, event)))


def with_data(lab, name):
    repo, _ = sources(lab, name)
    (repo / ".git/info/exclude").write_text("data/\n")
    (repo / "data").mkdir()
    return repo


def large_files(lab):
    without, beside = with_data(lab, "without"), with_data(lab, "beside")
    (beside / "data/weights").write_bytes(random.Random(0).randbytes(200_000_000))
    peaks = [peak(lab, beside), peak(lab, beside, event="PostToolUse")]
    assert not json.loads(lab.run(beside, "git", "guard", "status", "--json"))["not_covered"]
    times = medians(60, beside=lambda: lab.both_hooks(beside, "make"), without=lambda: lab.both_hooks(without, "make"))
    report("both hooks beside an ignored 200 MB / without it", times["beside"], times["without"], 1.05)
    lab.hook(beside, "make")
    (beside / "data/weights").write_bytes(random.Random(1).randbytes(200_000_000))
    peaks.append(peak(lab, beside, event="PostToolUse"))
    report("  peak memory, copying it and saving it as lost", f"{max(peaks)} MB", target=200)


def plain_folders(lab):
    repo, names = sources(lab, "repository")
    plant_sources(plain := lab.home / "plain", 3000)
    first, names = peak(lab, plain), itertools.cycle(names[:10])
    times = medians(30, plain=lambda: lab.edit(plain, next(names)), repo=lambda: lab.edit(repo, next(names)))
    report("an edit in a plain folder of 3,000 files / a repository", times["plain"], times["repo"], 1.5)
    report("  peak memory, of its first snapshot", f"{first} MB", target=200)

    empty, full = (Lab(lab.folder / name) for name in ("empty-home", "full-home"))
    for number in range(200_000):
        (full.home / f"d{number % 1000}").mkdir(exist_ok=True)
        (full.home / f"d{number % 1000}" / str(number)).touch()
    most = peak(full, full.home)
    times = medians(
        30, full=lambda: full.both_hooks(full.home, "make"), empty=lambda: empty.both_hooks(empty.home, "make")
    )
    report("a call in a home folder of 200,000 files / an empty one", times["full"], times["empty"], 1.2)
    report("  peak memory", f"{most} MB", target=200)
    for each in (empty, full):
        each.run(each.home, "git", "guard", "server", "stop")


SCENARIOS = (large_files, plain_folders)
