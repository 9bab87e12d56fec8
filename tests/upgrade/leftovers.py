"""What a user does with the old release. Each story has a project of its own, so tests run in any order."""

import json
from functools import cached_property
from types import SimpleNamespace

from upgrade import agents

import made_up
import secrecy
from support import run

SCRIPT = "python tidy.py"
_LOSES_WORK = "import os, shutil\nos.remove('NOTES.md')\nos.remove('.env')\nshutil.rmtree('drafts')\n"
_LOSES_GIT = "import shutil\nshutil.rmtree('.git')\n"
_DAYS_AGO = """
import time
seconds, nanoseconds, shift = time.time, time.time_ns, 3 * 86400
time.time, time.time_ns = lambda: seconds() - shift, lambda: nanoseconds() - shift * 10**9
"""

LOSSES = {
    "file": "rm NOTES.md",
    "tree": "rm -r drafts",
    "private": "rm .env run.sh",
    "discard": "git reset --hard",
    "branch": "git branch -D feature",
    "stash": "git stash drop",
    "tag": "git tag -d v1",
    "recovered": SCRIPT,
    "displaced": None,
}

# What makes a secret, and what destroys it.
LEAKS = {
    "ignored": ("echo SECRET | cut -c5- > data/customers.csv; chmod 600 data/customers.csv", "rm -r data NOTES.md"),
    "edit": ("echo SECRET >> src/app.py", "git checkout src/app.py"),
    "stash": ("echo KEY=SECRET > .env; git stash -q --all", "git stash drop"),
    "commit": (
        "echo KEY=SECRET > .env; chmod 644 .env; git add -f .env; git commit -qm env",
        "git reset --hard HEAD~1",
    ),
}


class Loss:
    """Work that was destroyed and saved, and the state that restoring it must bring back."""

    def __init__(self, machine, name):
        self.project = project = machine.project(f"lost-{name}")
        project.git("tag", "-am", "the first version", "v1")
        project.write("tidy.py", _LOSES_WORK)
        project.write("drafts/raw.bin", "\0\udcff\r\n")
        (project / "drafts/link").symlink_to("plan.md")
        if name == "displaced":
            agents.act(project, "rm NOTES.md")
            project.write("NOTES.md", "written since\n")
            self.state = project.state()
            project.guard("undo", "--force", check=True)
        else:
            self.state = project.state()
            agents.act(project, LOSSES[name])
        assert project.state() != self.state
        self.listed = project.log()
        self.txid = self.listed[0]["txid"]
        assert self.listed[0]["kind"] == (name if name in ("recovered", "displaced") else "command")

    @cached_property
    def listed_after_upgrade(self):
        return self.project.log()


def _versions(machine):
    """Two checkpoints, each with its own version of a file."""
    project, states = machine.project("versions"), []
    project.write("tidy.py", "open('NOTES.md', 'a').write('one more line\\n')\n")
    for _ in range(2):
        states.append(project.state())
        agents.act(project, SCRIPT)
    listed = project.log("--checkpoints", "NOTES.md")[::-1][:2]
    assert len(listed) == 2
    shown = json.loads(project.guard("show", "--json", listed[0]["txid"], check=True).stdout)
    return SimpleNamespace(project=project, states=states, listed=listed, shown=shown)


def _script(machine, name, source, call):
    project = machine.project(name)
    project.write("tidy.py", source)
    state = project.state()
    call(project, SCRIPT)
    return SimpleNamespace(project=project, state=state)


def _pins(machine):
    """Collection spares what is under a day old, so these transactions are made with the clock set back."""
    project = machine.project("pins")
    project.write("tidy.py", "")
    agents.act(project, SCRIPT)
    checkpoint, state = project.log("--checkpoints")[0]["txid"], project.state()
    pinned, unpinned = (
        json.loads(run(*machine.guard_after(_DAYS_AGO), "rm", "--json", name, cwd=project.path, check=True).stdout)
        for name in ("NOTES.md", "run.sh")
    )
    for txid in (pinned["txid"], checkpoint):
        project.guard("pin", txid, check=True)
    return SimpleNamespace(
        project=project, state=state, pinned=pinned["txid"], unpinned=unpinned["txid"], checkpoint=checkpoint
    )


def _restricted(machine, name, *options):
    project = machine.project(name)
    project.guard("mode", "restricted", *options, check=True)
    return project


def _audit(machine):
    stores = machine.home / ".local/state/git-guard/stores"
    others, project = set(stores.rglob("audit.jsonl")), machine.project("audit")
    agents.act(project, "rm NOTES.md")
    assert agents.refusal("claude", project, "git push --force")
    project.guard("undo", check=True)
    (file,) = set(stores.rglob("audit.jsonl")) - others
    return SimpleNamespace(project=project, file=file, content=file.read_bytes(), records=project.log("--audit"))


def _bundle(machine):
    project, file = machine.project("exported"), machine.home / "saved.bundle"
    state = project.state()
    agents.act(project, "rm -r drafts .env")
    project.guard("export", "--private", file, check=True)
    return SimpleNamespace(project=project, state=state, file=file, txid=project.log()[0]["txid"])


class Leak:
    """A secret that the release has put in the repository."""

    def __init__(self, machine, name):
        self.project = project = machine.project(f"leak-{name}")
        self.secret, (making, command) = made_up.token(), LEAKS[name]
        project.bash(making.replace("SECRET", self.secret))
        self.state = project.state()
        agents.act(project, command)
        self.txid, self.bundle = project.log()[0]["txid"], machine.home / f"leak-{name}.bundle"
        project.guard("pin", self.txid, check=True)
        project.guard("export", self.bundle, check=True)
        assert self.secret[4:] in secrecy.in_our_refs(project)


def _hooks(machine):
    run("git", "guard", "install", *agents.HOSTS, check=True)
    files = [*map(agents.settings_file, agents.HOSTS), *(machine.home / ".local/share/git-guard").iterdir()]
    return {path: path.read_bytes() for path in files if path.is_file()}


def leave(machine):
    return SimpleNamespace(
        hook_files=_hooks(machine),
        losses={name: Loss(machine, name) for name in LOSSES},
        leaks={name: Leak(machine, name) for name in LEAKS},
        versions=_versions(machine),
        open_call=_script(machine, "open-call", _LOSES_WORK, agents.start),
        lost_git=_script(machine, "lost-git", _LOSES_GIT, agents.act),
        checkpointed=_script(machine, "checkpointed", "", agents.act),
        pins=_pins(machine),
        restricted=_restricted(machine, "restricted"),
        restricted_session=_restricted(machine, "restricted-session", "--session", "bound"),
        audit=_audit(machine),
        bundle=_bundle(machine),
    )
