"""How often the guard would interrupt: the figures under "Interruptions" in docs/performance.md.

    python tests/benchmark/interruptions.py [CORPUS.jsonl] [REPOSITORY...]

CORPUS has a JSON object on each line, whose `command` an agent ran in /testbed. The last commits of each REPOSITORY
are replayed as an agent's. The shell scripts in /usr/bin are always measured. Every command is judged as by
`git guard check`, and none is ever run.
"""

import json
import os
import re
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from git_guard._base import environment

from made_up import token
from support import Project, make_project

PROFILES = ("careful", "unattended")
COMMITS = 500


def measure(project, what, commands):
    for profile in PROFILES:
        project.git("config", "guard.profile", profile)
        times, stopped = [], []
        for command in commands:
            started = time.perf_counter()
            verdict = project.check(command)
            times.append(((time.perf_counter() - started) * 1000, command))
            if verdict.decision in ("ASK", "BLOCK"):
                stopped.append(f"    {verdict.code}: {command[:100]!r}")
        median, (longest, slowest) = statistics.median(ms for ms, _ in times), max(times)
        print(f"{what}, {profile}: {len(stopped)} of {len(commands)} interrupted", *stopped, sep="\n")
        print(f"  median {median:.0f} ms, longest {longest:.0f} ms: {slowest[:60]!r}")


def copy_scripts(project):
    """Copy the shell scripts in /usr/bin, without their permission to run."""
    for path in sorted(Path("/usr/bin").iterdir()):
        if path.is_file() and not path.is_symlink() and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                if re.match(rb"#!.*\b(?:ba|da)?sh\b", file.readline(200)):
                    yield shutil.copyfile(path, project / f"{path.name}.sh").name


def replay(source, folder):
    """Each commit that is no merge is staged on top of its parent."""
    clone = Project(folder)
    clone.git("clone", "-q", "--shared", "--no-checkout", source, ".")
    commits = clone.git("rev-list", "--no-merges", "--min-parents=1", f"--max-count={COMMITS}", "HEAD").split()
    asked = []
    for commit in commits:
        clone.git("update-ref", "--no-deref", "HEAD", f"{commit}^")
        clone.git("read-tree", commit)
        verdict = clone.check(shlex.join(["git", "commit", "-m", clone.git("log", "-1", "--format=%B", commit)]))
        if verdict.decision in ("ASK", "BLOCK"):
            asked.append(f"    {commit[:9]}: {verdict.reason}")
    print(f"commits of {source} up to {commits[0][:9]}: {len(asked)} of {len(commits)} asked about", *asked, sep="\n")


def main(scratch, corpus, repositories):
    home = Path(scratch, "home")
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = B\nemail = b@example.com\n[init]\ndefaultBranch = main\n")
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
    with environment.of(os.environ):
        project = make_project(home / "project")
        project.write(".env", f"PORT=3000\nGITHUB_TOKEN={token()}\n")
        for number, source in enumerate(repositories):
            replay(source, home / f"clone-{number}")
        if corpus:
            commands = [json.loads(line)["command"] for line in corpus.read_text().split("\n") if line]
            measure(project, "agents' commands", [each.replace("/testbed", str(project.path)) for each in commands])
        else:
            print("agents' commands: skipped, since no corpus was given")
        measure(project, "scripts in /usr/bin", [f"bash ./{name}" for name in copy_scripts(project)])


if __name__ == "__main__":
    tools = Path(__file__).resolve().parents[2] / ".tools"  # in the temp folder, all would count as scratch
    tools.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tools) as folder:
        given = [Path(word).resolve() for word in sys.argv[1:]]
        corpus = next((path for path in given if path.suffix == ".jsonl"), None)
        main(folder, corpus, [path for path in given if path != corpus])
