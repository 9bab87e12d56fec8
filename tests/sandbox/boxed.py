"""An agent whose commands run on real read-only mounts, in a pid namespace of their own, while its hooks do not."""

import json

from git_guard._operations import guarding

from stepping import Work
from support import run

# Like Codex's, it cannot write `.git`. Like Claude Code's, it has a temp folder that the hooks do not know.
# The third shares nothing with the hooks but the worktree.
KINDS = ("codex", "claude", "sealed")


class Boxed(Work):
    kind = "codex"  # or None for no sandbox

    def inside(self, line):
        """Really run a line in the sandbox. See `Project.bash`."""
        if self.kind is None:
            return self.bash(line)
        temp, git = self.path.parent.parent / "temp", self.path / ".git"
        options = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
        options += ["--ro-bind", temp.parent, temp.parent, "--bind", self.path, self.path]
        options += ["--bind", temp, temp] if self.kind == "codex" else ["--tmpfs", temp]
        if self.kind != "claude" and git.exists():
            options += ["--ro-bind", git, git]
        return run("bwrap", *options, "bash", "-c", line, cwd=self.path)

    def before(self, line, **fields):
        self.calls += 1
        request = self.request(line, call_id=f"c{self.calls}", **fields)
        verdict = guarding.before(request)
        assert verdict.decision != "BLOCK", verdict.explanation
        return request

    def boxed(self, line, meanwhile="", **fields):
        """A whole call. The person does `meanwhile` before approving it. The result also has the hook's `notes`."""
        request = self.before(line, **fields)
        if meanwhile:
            self.user(meanwhile)
        done = self.inside(line)
        done.notes = guarding.after(request)
        return done

    def does(self, line, **fields):
        done = self.boxed(line, **fields)
        assert done.returncode == 0, done.stderr
        return done

    def history(self):
        """The timeline, the saved work and the review, without ids and times."""
        steps = self.steps()
        numbers = {step["id"]: number for number, step in enumerate(steps)}
        snapshots = [each for each in self.snapshots() if each.id in numbers]
        hunks = json.loads(self.guard("review", "--json", check=True).stdout)
        return {
            "steps": [(step["by"], step["session"], step["undone"]) for step in steps],
            "changes": [(_changes(each.delta), sorted(map(numbers.get, each.undoes))) for each in snapshots],
            "saved": [each["state"] for each in self.log() if each["code"] != "DISPLACED_BY_RESTORE"],
            "hunks": [hunk["patch"] for hunk in hunks],
        }


def _changes(delta):
    files = {name: [side and (side.mode, side.oid) for side in pair] for name, pair in delta.files.items()}
    return files, sorted(delta.refs), sorted(delta.indexed)
