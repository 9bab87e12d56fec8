import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from types import SimpleNamespace

import pyte
import pytest

from git_guard._operations import turning

from support import Project


class Worked(Project):
    """A project whose timeline the test adds to, and reads."""

    def prompt(self, text, **fields):
        turning.begin(self.request(**fields), text)

    def said(self, *args, at=".", status=0):
        """All that a command prints, with what varies from run to run replaced."""
        done = Project(self / at).guard(*args)
        assert done.returncode == status, done.stdout + done.stderr
        text = re.sub(r"\d+ (second|minute)s? ago", "AGO", done.stdout + done.stderr)
        text = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "DATE", text)
        return re.sub(r"  \d\d:\d\d  ", "  HH:MM  ", text)


@pytest.fixture
def fresh(repo):
    """Two committed modules of twenty lines, and no timeline yet."""
    project = Worked(repo.path)
    for name in "ab":
        project.write(f"src/{name}.py", "".join(f"{name} line {number:02}\n" for number in range(1, 21)))
    project.git("add", ".")
    project.git("commit", "-qm", "modules")
    return project


@pytest.fixture
def worked(fresh):
    """Two prompts, with a save and the user's own work between them. `ids` and `prompts` have their ids."""
    fresh.prompt("add a helper")
    fresh.agent("echo 'def helper(): pass' >helper.py")
    fresh.guard("save", "good", check=True)
    fresh.write("NOTES.md", "idea\n")
    fresh.prompt("now tidy up")
    fresh.agent("sed -i 's/line 02/tidy/' src/a.py src/b.py")
    fresh.agent("mv helper.py util.py")
    steps = fresh.steps()
    move, tidy, notes, helper = (step["id"] for step in steps)
    fresh.ids = SimpleNamespace(move=move, tidy=tidy, notes=notes, helper=helper)
    fresh.prompts = SimpleNamespace(second=steps[0]["turn_id"], first=steps[-1]["turn_id"])
    return fresh


class Terminal:
    def __init__(self, project, *args, rows=30, columns=100, env=None, program="git-guard"):
        self.screen, self.raw = pyte.Screen(columns, rows), b""
        self.stream = pyte.ByteStream(self.screen)
        self.ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        env = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")} | {"TERM": "xterm", **(env or {})}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen([program, *args], cwd=project.path, env=env, **streams)
        os.close(theirs)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def _read(self, until):
        ready = select.select([self.ours], [], [], max(until - time.monotonic(), 0))[0]
        assert ready, f"nothing more came after:\n{self.text}"
        try:
            chunk = os.read(self.ours, 65536)
        except OSError:  # the other end has closed
            return False
        self.raw += chunk
        self.stream.feed(chunk)
        return bool(chunk)

    def shows(self, *texts, after=""):
        os.write(self.ours, after.encode())
        until = time.monotonic() + 60
        while not all(text in self.text for text in texts):
            assert self._read(until), self.text

    def ends(self, after=""):
        os.write(self.ours, after.encode())
        until = time.monotonic() + 60
        while self._read(until):
            pass
        assert b"Traceback" not in self.raw and b"a bug" not in self.raw, self.text
        return self.process.wait()


@pytest.fixture
def terminal():
    opened = []
    yield lambda *args, **options: opened.append(Terminal(*args, **options)) or opened[-1]
    for each in opened:
        each.process.kill()
        each.process.wait()
        os.close(each.ours)
