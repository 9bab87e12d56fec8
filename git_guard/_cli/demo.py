"""`git guard demo`."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .._base.errors import GuardError
from . import output
from .output import ColorOption, Paint

_FILES = {
    "NOTES.md": "Three days of thinking, and no commit.\n",
    "cart.py": "def total(items):\n    return sum(item.price for item in items if item.is_valid)\n",
    "user.py": "def find(id):\n    return users[id] if id in users else provider.get(id)\n",
}
_CODEMOD = "sed -i.bak s/id/key/g *.py"


class _Stage:
    """A project with a home folder of its own, where Claude Code's hooks are installed and called as it calls them."""

    def __init__(self, home: Path) -> None:
        self.home, self.project = home, home / "project"
        kept = {name: value for name, value in os.environ.items() if name in ("PATH", "LANG", "SYSTEMROOT", "TZ")}
        self.env = {**kept, "HOME": str(home), "USERPROFILE": str(home), "GIT_CONFIG_NOSYSTEM": "1", "COLUMNS": "80"}
        self.project.mkdir()
        self.run("git", "init", "--quiet")
        self.guard("install", "claude")
        for name, text in _FILES.items():
            (self.project / name).write_text(text)

    def run(self, *argv: str, stdin: str = "") -> str:
        done = subprocess.run(
            argv, cwd=self.project, env=self.env, input=stdin, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise GuardError(f"the demo failed at `{' '.join(argv)}`: {' '.join(done.stderr.split())}")
        return done.stdout

    def guard(self, *args: str) -> str:
        return self.run(sys.executable, "-m", "git_guard", *args)

    def type(self, *args: str) -> None:
        print(f"$ git guard {' '.join(args)}\n{self.guard(*args)}", end="", flush=True)

    def hook(self, event: str, **fields: object) -> str:
        settings = json.loads((self.home / ".claude" / "settings.json").read_text())
        payload = {"hook_event_name": event, "session_id": "demo", "cwd": str(self.project), **fields}
        reply = self.run("sh", "-c", settings["hooks"][event][0]["hooks"][0]["command"], stdin=json.dumps(payload))
        return str(json.loads(reply or "{}").get("systemMessage", ""))

    @contextmanager
    def call(self, tool: str, **given: str) -> Iterator[str]:
        """The enclosed work is the tool's. Yields what the user is told before it."""
        yield self.hook("PreToolUse", tool_name=tool, tool_input=given)
        self.hook("PostToolUse", tool_name=tool, tool_input=given)

    def shell(self, command: str) -> str:
        with self.call("Bash", command=command) as said:
            self.run("sh", "-c", command)
        return said

    def files(self) -> dict[str, tuple[bytes, int]]:
        return {
            path.name: (path.read_bytes(), path.stat().st_mode) for path in self.project.iterdir() if path.is_file()
        }


def demo(color: ColorOption = None) -> None:
    """Undo an `rm`, and then a prompt that went wrong.

    It all happens behind the real hooks, in a scratch folder.
    """
    paint = output.painter(color)
    with TemporaryDirectory(prefix="git-guard-demo-") as folder:
        stage = _Stage(Path(folder).resolve())
        try:
            _undo_a_removal(stage, paint)
            print()
            _undo_a_prompt(stage, paint)
        finally:
            stage.guard("server", "stop")


def _undo_a_removal(stage: _Stage, paint: Paint) -> None:
    notes, before = stage.project / "NOTES.md", stage.files()
    modified = notes.stat().st_mtime_ns
    print(paint("An agent runs `rm NOTES.md`, which was never committed:", "bold"), flush=True)
    print(paint(stage.shell("rm NOTES.md"), "cyan"))
    deleted = not notes.exists()
    stage.type("undo")
    if not (deleted and stage.files() == before and notes.stat().st_mtime_ns == modified):
        raise GuardError("the demo failed: NOTES.md did not come back as it was")
    print(paint("NOTES.md is back, byte for byte.", "green"))


def _undo_a_prompt(stage: _Stage, paint: Paint) -> None:
    user, before = stage.project / "user.py", stage.files()
    print(paint("You ask for a rename, and its codemod turns is_valid into is_valkey:", "bold"), flush=True)
    stage.hook("UserPromptSubmit", prompt="rename id to key")
    with stage.call("Edit", file_path=str(user), old_string="find(id)", new_string="find(key)"):
        user.write_text(user.read_text().replace("find(id)", "find(key)"))
    stage.shell(_CODEMOD)
    print(paint(stage.hook("Stop"), "cyan"))
    broken = b"is_valkey" in stage.files()["cart.py"][0]
    stage.type("timeline", "-n", "2")
    stage.type("undo", json.loads(stage.guard("timeline", "--json"))[0]["turn_id"])
    if not (broken and stage.files() == before):
        raise GuardError("the demo failed: the undo did not bring the files back as they were")
    print(paint("Every file is as it was before the prompt, byte for byte.", "green"))
