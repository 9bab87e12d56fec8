"""What looking for credentials costs."""

import statistics

from lab import IN_PROCESS, medians, plant_sources, report

READ = "sed -n 1,40p README | grep -n project"


def reading_files(lab):
    """The bridge has to look at the files that such a command names."""
    repo = lab.repository("reading")
    (repo / ".env").write_text("PORT=3000\n")
    lab.warm_up(repo)
    times = medians(
        60,
        plain=lambda: lab.both_hooks(repo, READ),
        peer=lambda: lab.hook(repo, READ, line=lab.peer),
        env=lambda: lab.both_hooks(repo, "cat .env"),
    )
    report(f"`{READ}`, both hooks / peer", times["plain"], times["peer"], 0.12)
    report("`cat .env`, which Python looks into / peer", times["env"], times["peer"])


def judging_commits(lab):
    def measure(what, repo):
        lab.run(repo, "git", "add", "-A")
        lab.warm_up(repo)
        rounds = [lab.run(repo, lab.python, "-c", IN_PROCESS + "classify('git commit -m more')") for _ in range(3)]
        times = medians(
            9,
            diff=lambda: lab.run(repo, "sh", "-c", "git diff --cached >/dev/null"),
            hook=lambda: lab.hook(repo, "git commit -m more"),
        )
        report(
            f"judging a commit of 1,000 {what} / `git diff --cached`",
            statistics.median(map(float, rounds)),
            times["diff"],
            3.0,
        )
        report("  the whole hook before it", times["hook"], times["diff"])

    edited = lab.repository("edited", lambda path: plant_sources(path, 1000))
    plant_sources(edited, 1000, "edited")
    measure("edited files", edited)
    new = lab.repository("new")
    plant_sources(new, 1000)
    measure("new files", new)


SCENARIOS = (reading_files, judging_commits)
