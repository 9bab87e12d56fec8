"""The Python API in a long-lived process."""

import json

from lab import plant_sources, report

# Prints each command's median in milliseconds, and what the process uses before, amid and after 10,000 more calls.
REPEATED = """
import gc, json, os, statistics, sys, time
import git_guard
def used():
    gc.collect()
    sys._clear_type_cache()  # it keeps up to 4,096 attribute names alive
    resident = int(open("/proc/self/statm").read().split()[1]) * 4
    return resident, sys.getallocatedblocks(), len(os.listdir("/proc/self/fd"))
def timed(command):
    started = time.perf_counter()
    git_guard.check(command)
    return (time.perf_counter() - started) * 1000
commands = json.load(sys.stdin)
medians = [statistics.median(timed(command) for _ in range(201)) for command in commands]
def varied(numbers):
    for number in numbers:
        git_guard.check(f"{commands[number % len(commands)]} && echo {number}")
    return used()
print(json.dumps([medians, *map(varied, (range(500), range(500, 5_500), range(5_500, 10_500)))]))
"""
COMMANDS = ("git status", "make test", "git push --force", "rm NOTES.md", "git reset --hard")


def python_api(lab):
    repo = lab.push(lab.repository("python_api", lambda path: plant_sources(path, 3000)))
    (repo / "NOTES.md").write_text("not committed\n")
    medians, *used = json.loads(lab.run(repo, lab.python, "-c", REPEATED, stdin=json.dumps(COMMANDS)))
    for command, median in zip(COMMANDS, medians, strict=True):
        report(f"a repeated `git_guard.check` of `{command}`", f"{median:.1f} ms", target=10)
    for what, figures in zip(("resident kB", "Python's blocks", "open files"), zip(*used, strict=True), strict=True):
        report(f"{what} after 0 / 5,000 / 10,000 calls", " / ".join(f"{each:,}" for each in figures), target="level")


SCENARIOS = (python_api,)
