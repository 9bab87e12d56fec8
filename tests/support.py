"""A scratch project that tests drive as a user and a host would."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

from git_guard import _hosts
from git_guard._operations import guarding

import preloaded

CHECKOUT = Path(__file__).resolve().parent.parent
BRIDGE = CHECKOUT / "hooks" / "bridge.sh"
THOROUGH = os.environ.get("GIT_GUARD_THOROUGH") == "1"


def sized(quick, thorough):
    """The size of a sweep: a sample by default, and all of it under GIT_GUARD_THOROUGH=1."""
    return thorough if THOROUGH else quick


def sections(folder):
    """The name of each table in a folder, with the codes and the commands of each of its sections."""
    for path in sorted(folder.glob("*.txt")):
        for section in path.read_text().split("\n[")[1:]:
            header, *lines = section.split("\n")
            if header.replace("_", "").replace(" ", "").rstrip("]").isupper():
                yield path.stem, header.rstrip("]").split(), (commands := [])
            else:  # a command that starts with a bracket
                lines.insert(0, "[" + header)
            commands += [line.replace("⏎", "\n") for line in lines if line]


def run(*argv, cwd=None, stdin="", env=None, check=False):
    done = subprocess.run(
        [str(word) for word in argv],
        cwd=cwd,
        input=stdin,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=120,
    )
    return _checked(done, check)


def _checked(done, check):
    assert "Traceback" not in done.stderr and "a bug in git-guard" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def guard(*args, cwd=None, stdin="", env=None, check=False):
    """Run `git guard` as a process: a preloaded one where that will do, and always through git in a thorough run."""
    env = {**os.environ, **(env or {})}
    if THOROUGH or not preloaded.can_run(env):
        return run("git", "guard", *args, cwd=cwd, stdin=stdin, env=env, check=check)
    return _checked(preloaded.run([str(word) for word in args], cwd, stdin, env), check)


def tree(root, skip=(".git",)):
    """Everything that a restore must bring back: {path: (kind, content, mode, mtime)}."""
    found = {}
    for folder, folders, files in os.walk(root):
        if Path(folder) == Path(root):
            folders[:] = [name for name in folders if name not in skip]
            files = [name for name in files if name not in skip]
        for path in (Path(folder, name) for name in folders + files):
            info, name = path.lstat(), str(path.relative_to(root))
            if stat.S_ISLNK(info.st_mode):
                found[name] = ("link", os.readlink(path), None, None)
            elif stat.S_ISREG(info.st_mode):
                found[name] = ("file", path.read_bytes(), stat.S_IMODE(info.st_mode), info.st_mtime_ns)
            elif stat.S_ISDIR(info.st_mode):
                found[name] = ("dir", None, stat.S_IMODE(info.st_mode), None)
    return found


def without_times(state):
    """A `Project.state` to compare after steps are taken back, which gives the files the present time."""
    return state | {"files": {name: found[:3] for name, found in state["files"].items()}}


class Project:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    def copy(self, path):
        """The same repository in another place, with its files written just now."""
        copy = Project(shutil.copytree(self.path, path, symlinks=True, copy_function=shutil.copy))
        copy.git("update-index", "-q", "--refresh")  # the index knows the original's inodes and times
        return copy

    def write(self, name, content=None):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = f"the only copy of {name}\n" if content is None else content
        path.write_bytes(os.fsencode(content))
        return path

    def append(self, name, line):
        with open(self.path / name, "a") as file:
            file.write(line + "\n")

    def git(self, *args, check=True, **options):
        return run("git", *args, cwd=self.path, check=check, **options).stdout.rstrip("\n")

    def guard(self, *args, **options):
        return guard(*args, cwd=self.path, **options)

    def log(self, *args):
        return json.loads(self.guard("log", "--json", *args, check=True).stdout)

    def steps(self, *args):
        return json.loads(self.guard("timeline", "--json", *args, check=True).stdout)

    def request(self, command=None, **fields):
        return _hosts.request(str(self.path), os.environ, command)._replace(
            **{"host": "claude", "session": "s1", **fields}
        )

    def check(self, command, **fields):
        """The verdict on a command. Nothing is saved or run, so any command is safe here."""
        return guarding.check(self.request(command, **fields)).verdict

    def bash(self, command):
        """Really run a command. It must use only relative paths inside this test's folders."""
        return run("bash", "-c", command, cwd=self.path)

    def agent(self, command, **fields):
        """Take a command through the guard, and really run it if it passes. See `bash`."""
        request = self.request(command, **fields)
        verdict = guarding.before(request)
        if verdict.decision in ("ASK", "BLOCK"):
            return verdict
        self.bash(command)
        return verdict._replace(notes=(*verdict.notes, *guarding.after(request)))

    def payload(self, command, event="PreToolUse", **fields):
        """What Claude Code sends for a shell command."""
        call = {"session_id": "s1", "cwd": str(self.path), "hook_event_name": event, "tool_name": "Bash"}
        call |= {"tool_input": {"command": command}, "tool_use_id": "t1", **fields}
        return json.dumps(call, ensure_ascii=False)

    def hook(self, payload, host="claude", python=sys.executable, shell="sh", **options):
        """Send a payload through the bridge."""
        return run(shell, BRIDGE, host, python, cwd=self.path, stdin=payload, **options)

    def files(self):
        """Without their times, since a file that is replaced gets the present one."""
        return {name: found[:3] for name, found in tree(self.path).items()}

    def prune(self):
        """Have git forget all that it can. The stashes are a reflog too, and stay."""
        self.git("-c", "gc.reflogExpire=now", "-c", "gc.reflogExpireUnreachable=now", "gc", "-q", "--prune=now")

    def state(self):
        """The files, index, HEAD, branches, tags and stashes."""
        return {
            "files": tree(self.path, skip=(".git", "build", "node_modules")),
            "index": self.git("ls-files", "--stage", "-v"),
            "status": self.git("--no-optional-locks", "status", "--porcelain=v2", "--branch"),
            "refs": self.git("for-each-ref", "refs/heads", "refs/tags"),
            "stashes": self.git("log", "--walk-reflogs", "--format=%H %gs", "--ignore-missing", "refs/stash", "--"),
        }


def make_project(path, *init_options):
    """A repository with every kind of work that can be lost."""
    project = Project(path)
    project.git("init", "-q", *init_options)
    project.write(".gitignore", ".env\n*.log\ndata/\nbuild/\nnode_modules/\n__pycache__/\n")
    for name in ("README.md", "docs/guide.md", "src/main.py", "src/app.py", "src/staged.py"):
        project.write(name, f"committed text of {name}\n")
    project.git("add", ".")
    project.git("commit", "-qm", "start")
    project.write("src/second.py")
    project.git("add", ".")
    project.git("commit", "-qm", "second")

    project.git("switch", "-qc", "feature")
    project.write("src/feature.py")
    project.append("src/app.py", "on the feature branch")
    project.git("add", ".")
    project.git("commit", "-qm", "unmerged feature")
    project.git("switch", "-q", "main")
    project.append("README.md", "a stashed line")
    project.git("stash", "-q")

    project.append("src/app.py", "an unstaged edit")
    project.append("src/staged.py", "a staged edit")
    project.git("add", "src/staged.py")
    project.append("src/staged.py", "edited again")
    for name in ("NOTES.md", "drafts/plan.md", "drafts/idée 1.md", "app.log", "data/dev.db"):
        project.write(name)
    project.write("run.sh").chmod(0o755)
    project.write(".env").chmod(0o600)
    project.write("build/out.js")
    project.write("node_modules/pkg/index.js")
    return project


def git_version():
    return tuple(int(number) for number in run("git", "version").stdout.split()[2].split(".")[:2])


def stored_bytes(project, home):
    """The size of everything in the repository's git directory and in the state folder."""
    folders = (project / ".git", home / ".local/state/git-guard")
    return sum(path.lstat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())
