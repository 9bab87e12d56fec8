"""The scratch project on which `git guard demo` plays an agent's part."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .._base.errors import GuardError


class Stage:
    """A project with a home folder of its own, where Claude Code's hooks are installed and called as it calls them."""

    def __init__(self, home: Path, files: Mapping[str, str]) -> None:
        self.home, self.project = home, home / "project"
        kept = {name: value for name, value in os.environ.items() if name in ("PATH", "LANG", "SYSTEMROOT", "TZ")}
        self.env = {**kept, "HOME": str(home), "USERPROFILE": str(home), "GIT_CONFIG_NOSYSTEM": "1", "COLUMNS": "80"}
        self.project.mkdir()
        self.run("git", "init", "--quiet", "--initial-branch=main")
        self.guard("install", "claude")
        for name, text in files.items():
            self.put(name, text)

    def put(self, name: str, text: str) -> None:
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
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

    def edit(self, name: str, old: str, new: str) -> None:
        path = self.project / name
        with self.call("Edit", file_path=str(path), old_string=old, new_string=new):
            path.write_text(path.read_text().replace(old, new))

    def files(self) -> dict[str, tuple[bytes, int]]:
        return {
            path.name: (path.read_bytes(), path.stat().st_mode) for path in self.project.iterdir() if path.is_file()
        }


@contextmanager
def staged(files: Mapping[str, str]) -> Iterator[Stage]:
    with TemporaryDirectory(prefix="git-guard-demo-") as folder:
        stage = Stage(Path(folder).resolve(), files)
        try:
            yield stage
        finally:
            stage.guard("server", "stop")
