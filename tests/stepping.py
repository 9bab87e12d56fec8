"""Making steps and taking them back within the test's own process, and reading the state without the guard."""

import os
import signal
import sys
import traceback
from contextlib import contextmanager

from git_guard import _workspace
from git_guard._base.request import FileWrite
from git_guard._operations import browsing, comparing, guarding, naming, putback
from git_guard._reach.choosing import Selection
from git_guard._timeline.timeline import locate

from support import Project, run, tree

_OPERATIONS = ("MERGE_", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "rebase-", "sequencer")
_WRITING = ("subprocess.Popen", "os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.symlink")


def lines(name, changes=None):
    """Twenty lines, some of which may be replaced, by number."""
    return "".join((changes or {}).get(n, f"line {n:02} of the module {name}") + "\n" for n in range(1, 21))


class Work(Project):
    def __init__(self, path):
        super().__init__(path)
        self.calls, self.warned = 0, []

    @classmethod
    def start(cls, path, *init_options):
        """A repository with the modules a, b and c in one commit."""
        work = cls(path)
        work.git("init", "-q", *init_options)
        for name in "abc":
            work.write(f"src/{name}.py", lines(name))
        work.write(".gitignore", ".env\ndata/\nnode_modules/\n")
        work.user("git add .; git commit -qm start")
        return work

    def request(self, command=None, **fields):
        return super().request(command, **{"warn": self.warned.append, **fields})

    def user(self, script):
        """Really run a script. See `Project.bash`."""
        run("bash", "-ec", script, cwd=self.path, env={"GIT_EDITOR": "true"}, check=True)

    def push(self):
        self.git("clone", "-q", "--bare", ".", "../origin.git")
        self.user("git remote add origin ../origin.git; git fetch -q")

    def begin(self, command="make generate", paths=(), **fields):
        """Start a call. With `paths` it is a file tool's."""
        self.calls += 1
        if paths:
            command, fields = (
                None,
                {"tool": "Write", "writes": tuple(FileWrite(str(self / p)) for p in paths), **fields},
            )
        request = self.request(command, call_id=f"call{self.calls}", **fields)
        verdict = guarding.before(request)
        assert verdict.decision not in ("ASK", "BLOCK"), verdict
        self.said = list(verdict.notes)
        return request

    def end(self, request):
        self.said += guarding.after(request)
        assert not [note for note in self.said if "no snapshot" in note or "could not be checked" in note]

    @contextmanager
    def call(self, command="make generate", paths=(), **fields):
        request = self.begin(command, paths, **fields)
        yield
        self.end(request)

    def step(self, script, command="make generate", **fields):
        """Run a script as an agent's call that no reading can see through. Returns the newest step's id."""
        with self.call(command, **fields):
            self.user(script)
        return next((each.id for each in self.snapshots() if each.by), None)

    def edit(self, name, content, **fields):
        with self.call(paths=[name], **fields):
            self.write(name, content)
        return self.snapshots()[0].id

    def chain(self):
        return locate(_workspace.find(str(self.path)))[1]

    def snapshots(self):
        """Newest first. The present is not looked at."""
        with self.chain() as chain:
            return list(chain.newest_first())

    def timeline(self, **query):
        return [
            each for each in browsing.timeline(self.request("timeline"), browsing.Query(**query)) if each.snapshot.by
        ]

    def changes(self):
        """The author and the changes of each step, newest first."""
        return [(each.snapshot.by, {c.path: c.change for c in each.changes}) for each in self.timeline()]

    def save(self, name):
        return naming.save(self.request("git guard save"), name)

    def diff(self, step):
        return b"".join(each.data for each in comparing.diff(self.request("git guard diff"), Selection((step,))).patch)

    def undo(self, step="", *paths, force=False, **selection):
        chosen = Selection((step,) if step else (), **selection) if step or selection else Selection(last=True)
        return putback.undo_steps(self.request("git guard undo", session=""), chosen, paths, putback.Choices(force))

    def undo_transaction(self, txid=None):
        return putback.undo_saved(self.request("git guard undo", session=""), txid, putback.Choices())

    def rewind(self, target):
        return putback.rewind(self.request("git guard rewind", session=""), target, putback.Choices())

    def state(self):
        """All that a snapshot holds, as git and the disk have it."""
        script = """git rev-parse --absolute-git-dir; git symbolic-ref -q HEAD || git rev-parse HEAD
            echo; git for-each-ref --format='%(refname) %(objectname)%(symref)' refs/heads refs/tags
            echo; git log -g --format='%H %gs' refs/stash --; echo; git ls-files --stage -v --debug"""
        parts = [[]]
        for line in self.bash(script).stdout.split("\n")[:-1]:
            parts[-1].append(line) if line else parts.append([])
        (git_dir, head), refs, stashes, index = parts
        others = [name for name in os.listdir(git_dir) if not name.startswith(_OPERATIONS)]
        is_intended = [int(line.rpartition(" ")[2], 16) >> 29 & 1 for line in index[5::6]]
        return {
            "files": self.files(),
            # A snapshot holds one flag for an entry, and that of `git add -N` comes first.
            "index": ["N" + line[1:] if flag else line for line, flag in zip(index[::6], is_intended, strict=True)],
            "head": head,
            "refs": dict(line.split(" ") for line in refs),
            "stashes": stashes,
            "operation": {name: found[:3] for name, found in tree(git_dir, skip=others).items()},
        }

    def fsck(self):
        self.git("fsck", "--strict")
        run("git", "--git-dir", self.chain().store.git_dir, "fsck", "--strict", check=True)

    def round_trip(self, script):
        """Check that an undo and a rewind each take a script back, and can be taken back in turn."""
        before = self.state()
        step = self.step(script)
        after = self.state()
        assert after != before
        undone = self.undo(step).step
        assert self.state() == before
        self.undo(undone)
        assert self.state() == after
        rewound = self.rewind(step).step
        assert self.state() == before
        self.rewind(rewound)
        assert self.state() == after
        return step


def warnings(done):
    return "\n".join(done.warnings)


def not_restored(done):
    return "\n".join(done.not_restored)


def in_child(work):
    """Do something in a process of its own, and return the exit status."""
    if not (child := os.fork()):
        try:
            os.setsid()
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def killed_at(point, work, start=""):
    """Kill a process just before the Nth thing that it does to the outside world. Returns whether it got that far.

    Counting begins when it names a path that contains `start`.
    """
    seen = 0

    def count(event, arguments):
        nonlocal seen
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and ".pyc" not in str(arguments[0])
        if (writes or event in _WRITING) and (seen or start in str(arguments[0])):
            seen += 1
            if seen == point:
                os.killpg(0, signal.SIGKILL)

    status = in_child(lambda: (sys.addaudithook(count), work()))
    assert status in (0, -signal.SIGKILL)
    return bool(status)
