"""A scratch machine for benchmarks: a clean HOME, the guard installed from a wheel, and the peer beside it."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from functools import cached_property
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PEER = "cc-safety-net@2.4.5"
JJ = "jujutsu=0.40"
# Between contenders, so that what one leaves to finish in the background is not timed with the next.
PAUSE = 0.06
FIRST_RELEASE = "b79402a65f0c13c69392abe53a9d5874e158a2c9"  # the first 0.1.0, which had no timeline
RELEASE = "e3e49ced35b828efda7479c8fda1149a9fa4b73d"  # the second 0.1.0
_NUMBERS = itertools.count()

# Runs a command, and prints the largest sum of resident memory over it and its descendants, in MB.
# The warm process is stopped first, since its children are not the command's.
PEAK_MEMORY = """
import glob, subprocess, sys, time
def resident(pid, parents=None):
    try:
        children = [c for f in glob.glob(f"/proc/{pid}/task/*/children") for c in open(f).read().split()]
        size, pages = open(f"/proc/{pid}/statm").read().split()[:2]
        is_shared = size == parents  # a child that has not yet started its program lives in its parent's memory
        return (0 if is_shared else int(pages) * 4096) + sum(resident(child, size) for child in children)
    except OSError:
        return 0
subprocess.run(["git", "guard", "server", "stop"], stdout=subprocess.DEVNULL, check=True)
process, peak = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL), 0
while process.poll() is None:
    peak = max(peak, resident(process.pid))
    time.sleep(0.005)
print(round(peak / 1e6))
sys.exit(process.returncode)
"""

# Runs in the installed environment, without a process for each call.
IN_PROCESS = """
import os, sys, time
from git_guard import _hosts
from git_guard._operations import guarding
here = _hosts.request(os.getcwd(), os.environ, None)
def agent(command, act=lambda: None):
    request = here._replace(command=command, host="claude", session="s")
    guarding.before(request)
    act()
    assert not guarding.after(request)
def write(name, text):
    with open(name, "a") as file:
        file.write(text)
def classify(command):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        guarding.check(here._replace(command=command))
        times.append((time.perf_counter() - started) * 1000)
    print(sorted(times)[3])
"""


def export(commit, folder):
    """The files of a commit. A shallow clone may not have it."""
    folder.mkdir()
    archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-xf", "-", "-C", folder], input=archive, check=True)
    return folder


class Lab:
    """Has the working tree installed, or with `commit`, that commit of this repository."""

    def __init__(self, folder, commit=None, corpus=None):
        self.corpus, self.calls = corpus and Path(corpus), 0
        self.folder, self.home = Path(folder), Path(folder, "home")
        self.home.mkdir(parents=True)
        tools = CHECKOUT / ".tools" / "benchmark"
        venv = tools / (commit[:7] if commit else "venv")
        self.python = venv / "bin" / "python"
        if not self.python.exists():
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        if not (tools / "node_modules").exists():
            subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", tools, PEER], check=True)
        source = export(commit, self.folder / "source") if commit else CHECKOUT
        subprocess.run([self.python, "-m", "pip", "install", "--quiet", source], check=True, capture_output=True)
        self.peer = f"{tools}/node_modules/.bin/cc-safety-net hook --claude-code"
        folders = (self.python.parent, *(Path(shutil.which(name)).parent for name in ("git", "node", "sh")))
        self.env = {"HOME": str(self.home), "PATH": os.pathsep.join(map(str, folders)), "LANG": "C.UTF-8"}
        (self.home / ".gitconfig").write_text("[user]\nname = B\nemail = b@example.com\n[gc]\nauto = 0\n")
        self.run(self.home, "git", "guard", "install", "claude")
        hooks = json.loads((self.home / ".claude" / "settings.json").read_text())["hooks"]
        self.lines = {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}

    @cached_property
    def released(self):
        """A second machine, with the latest release. It needs repositories of its own."""
        return Lab(self.folder / "released", RELEASE)

    @cached_property
    def first_released(self):
        return Lab(self.folder / "first-released", FIRST_RELEASE)

    @cached_property
    def jj(self):
        if not (prefix := CHECKOUT / ".tools" / "jujutsu").exists():
            subprocess.run(["micromamba", "create", "-qy", "--prefix", prefix, "-c", "conda-forge", JJ], check=True)
        return prefix / "bin" / "jj"

    def server(self):
        return json.loads(self.run(self.home, "git", "guard", "server", "status", "--json"))

    def warm_up(self, repo):
        """Take the first snapshot, and wait for the warm process. Returns its pid."""
        self.both_hooks(repo, "make")
        return next(filter(None, (self.server()["pid"] for _ in range(100))))

    def run(self, cwd, *argv, stdin=""):
        done = subprocess.run(argv, cwd=cwd, env=self.env, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def payload(self, cwd, command, event="PreToolUse"):
        call = {"session_id": "s", "cwd": str(cwd), "hook_event_name": event, "tool_name": "Bash"}
        return json.dumps({**call, "tool_input": {"command": command}, "tool_use_id": f"call{self.calls}"})

    def hook(self, cwd, command, event="PreToolUse", line=None):
        """Run the installed line, or the peer's, as a host does: a whole process under sh."""
        self.calls += event == "PreToolUse" and not line  # a repeat of the same call would not be saved again
        return self.run(cwd, "sh", "-c", line or self.lines[event], stdin=self.payload(cwd, command, event))

    def both_hooks(self, cwd, command):
        return self.hook(cwd, command) + self.hook(cwd, command, "PostToolUse")

    def edit(self, cwd, name, tool="Edit"):
        """Add a line to a file between both hooks, as a file tool or a script does."""
        path = Path(cwd, name)
        given = (
            {"file_path": str(path), "old_string": "a", "new_string": "b"} if tool == "Edit" else {"command": "./fix"}
        )
        call = {"session_id": "s", "cwd": str(cwd), "tool_name": tool, "tool_input": given, "tool_use_id": "t"}
        for event in ("PreToolUse", "PostToolUse"):
            assert not self.run(
                cwd, "sh", "-c", self.lines[event], stdin=json.dumps({**call, "hook_event_name": event})
            )
            if event == "PreToolUse":
                with open(path, "a") as file:
                    file.write(f"x = {time.time_ns()}\n")

    def push(self, repo):
        """Make all its commits look pushed."""
        self.run(repo, "git", "update-ref", "refs/remotes/origin/main", "HEAD")
        return repo

    def save(self, cwd, command):
        reply = self.hook(cwd, command)
        assert "git-guard: saved" in reply, reply

    def repository(self, name, fill=None):
        """A repository with one commit, packed as a clone is. It is numbered, since scenarios share the home folder."""
        path = self.home / f"{name}-{next(_NUMBERS)}"
        path.mkdir()
        (path / "README").write_text("a project\n")
        if fill:
            fill(path)
        time.sleep(2)  # so that git does not have to distrust the timestamps
        for arguments in ("init -q", "add -f .", "commit -qm start", "gc -q"):
            self.run(path, "git", *arguments.split())
        return path

    def stored_bytes(self, repo):
        """What the git directory and the state folder take on disk."""
        return sum(map(int, self.run(repo, "du", "-s", "-B1", ".git", self.home / ".local/state").split()[::2]))


def plant_sources(folder, number, salt=""):
    """Real source files, from Python's library and the installed packages. `salt` makes their content new."""
    roots = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
    sources = [(path, path.relative_to(root)) for root in roots for path in sorted(root.rglob("*.py"))]
    sources = [(path, name) for path, name in sources if "site-packages" not in name.parts][:3000]
    for index in range(number):
        path, name = sources[index % len(sources)]
        target = Path(folder, f"copy{index // len(sources)}", name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(path.read_bytes() + f"# {salt} {index}\n".encode())


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(rounds, **contenders):
    """Time the contenders in turn, after one round of warming up. Returns each one's median in milliseconds."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            time.sleep(PAUSE)
            times[name].append(seconds(work))
    return {name: statistics.median(values[1:]) * 1000 for name, values in times.items()}


def beside_release(lab, contenders):
    """For `medians`: `contenders(lab)`, then the same on the release, each named `released_NAME`.

    They go as two blocks, so that twins follow the same kind of work.
    """
    return contenders(lab) | {f"released_{name}": work for name, work in contenders(lab.released).items()}


def report(what, value, against=None, target=""):
    figure = f"{value:,.1f} / {against:,.1f} ms = {value / against:.2f}" if against else value
    print(f"{what:<58} {figure}{f'  (target: {target})' if target else ''}", flush=True)
