"""The review page, in Debian's Chromium, and `blame`."""

import itertools
import shutil
import statistics
import subprocess
from contextlib import contextmanager
from pathlib import Path

from lab import IN_PROCESS, medians, plant_sources, report, seconds
from playwright.sync_api import sync_playwright
from timeline import sources

# Each step replaces three lines of a real source file, and every tenth begins a prompt.
EDITS = """
import random
from git_guard._operations import turning
source = random.Random(0)
def edit(name, number):
    lines = open(name, errors="surrogateescape").readlines()
    start = source.randrange(len(lines))
    lines[start : start + 3] = [f"    value_{number}_{n} = compute({number}, {n})\\n" for n in range(3)]
    open(name, "w", errors="surrogateescape").writelines(lines)
def work(names, steps):
    for number in range(steps):
        if number % 10 == 0:
            turning.begin(here._replace(host="claude", session="s"), f"prompt {number}")
        agent(f"./edit {number}", lambda: edit(names[number % len(names)], number))
"""


def worked_on(lab, name, files, steps):
    repo, names = sources(lab, name)
    names = [each for each in names if 4_000 < (repo / each).stat().st_size < 40_000][:files]
    lab.run(repo, lab.python, "-c", IN_PROCESS + EDITS + f"work({names}, {steps})")
    return repo, names


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def serving(lab, repo):
    argv = [lab.python.with_name("git-guard"), "review", "--no-browser"]
    with subprocess.Popen(argv, cwd=repo, env=lab.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server.stdout.readline().decode().strip(), server.pid
        finally:
            server.terminate()


def peak(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1000


def first_screen(page, address):
    page.goto(address)
    page.locator(".diff").first.wait_for()


def decide(page, button):
    """From the click until the browser has drawn the page without the hunk."""
    script = """async (button) => {
        const hunk = document.querySelector(".hunk"), id = hunk.dataset.hunk, started = performance.now();
        hunk.querySelector(button).click();
        while (document.querySelector(`.hunk[data-hunk="${id}"]`)) await new Promise(requestAnimationFrame);
        return performance.now() - started;
    }"""
    page.wait_for_timeout(300)
    return page.evaluate(script, button)


def measure(lab, browser, repo, what, target):
    """Each round has a new server, which has read nothing when it prints its address."""
    times = []
    for _ in range(5):
        page = browser.new_page()
        with serving(lab, repo) as (address, pid):
            times.append(seconds(lambda page=page, address=address: first_screen(page, address)) * 1000)
            if len(times) == 5:
                decisions = {
                    each: statistics.median(decide(page, each) for _ in range(9)) for each in (".keep", ".reject")
                }
                memory = peak(pid)
        page.close()
    report(f"the first screen, {what}", f"{statistics.median(times):,.0f} ms", target=target)
    report(
        "  keeping / rejecting a hunk", " / ".join(f"{each:,.0f}" for each in decisions.values()) + " ms", target=300
    )
    report("  the server's peak memory", f"{memory} MB", target=200)


def reviewing(lab):
    repo, names = worked_on(lab, "reviewing", 100, 200)
    with chromium() as browser:
        measure(lab, browser, repo, "200 steps in 100 files", 1000)
        lab.warm_up(repo)
        cycle, times = itertools.cycle(names[:10]), {"open": [], "closed": []}
        for _ in range(12):
            times["closed"].append(medians(12, edit=lambda: lab.edit(repo, next(cycle)))["edit"])
            page = browser.new_page()
            with serving(lab, repo) as (address, _):
                first_screen(page, address)
                times["open"].append(medians(12, edit=lambda: lab.edit(repo, next(cycle)))["edit"])
            page.close()
    report("an edit's hooks with the page open / without", *map(statistics.median, times.values()), 1.1)


def reviewing_one_large_step(lab):
    repo = lab.push(lab.repository("large-step", lambda path: plant_sources(path, 5000)))
    lab.warm_up(repo)
    lab.hook(repo, "./codemod")
    plant_sources(repo, 5000, "changed")
    lab.hook(repo, "./codemod", "PostToolUse")
    lab.run(repo, "git", "guard", "timeline")  # waits for a snapshot that went on in the background
    with chromium() as browser:
        measure(lab, browser, repo, "one step in 5,000 files", 3000)


def reviewing_a_long_timeline(lab):
    """Nothing has been kept, so every step is gone through."""
    repo, _ = worked_on(lab, "long-review", 100, 10_000)
    with chromium() as browser:
        measure(lab, browser, repo, "10,000 steps in 100 files", 3000)


def blaming(lab):
    repo, (name,) = worked_on(lab, "blaming", 1, 500)
    times = medians(
        9,
        ours=lambda: lab.run(repo, "git", "guard", "blame", name),
        gits=lambda: lab.run(repo, "git", "guard", "git", "blame", name),
    )
    report("`blame` after 500 steps / `git guard git blame`", times["ours"], times["gits"], 3)


SCENARIOS = (reviewing, reviewing_one_large_step, reviewing_a_long_timeline, blaming)
