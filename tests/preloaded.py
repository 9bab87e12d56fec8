"""Runs `git guard` in a process that has already imported it, since the imports take longer than the work.

Each command has an environment, a folder and streams of its own. Those in `_IN_PLACE` run in that process itself,
since even a fork costs as much as they do, and the rest in a fork. Run as a script, this is that process: it reads a
call on each line, and answers with the exit status.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

EXECUTABLE = str(Path(sys.executable).with_name("git-guard"))
TIMEOUT = 120
# These leave the process as they find it: they do not fork, handle signals or exit by themselves.
_IN_PLACE = {
    *("timeline", "diff", "undo", "rewind", "save", "log", "show", "restore", "rm", "check", "status", "mode"),
    *("pin", "unpin", "drop", "gc", "verify", "export", "import"),
}
_ENCODING = {"encoding": "utf-8", "errors": "surrogateescape"}


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LC_", "LANG", "LD_", "TZ"))}


_AT_START = {**_read_at_start(os.environ), "LANG": "C.UTF-8"}
_AT_START.pop("PYTHONDONTWRITEBYTECODE", None)
_SCRATCH = tempfile.gettempdir()


def can_run(env):
    """Whether a fork would behave as a new process does under these variables."""
    return (
        threading.current_thread() is threading.main_thread()
        and _read_at_start(env) == _AT_START
        and shutil.which("git-guard", path=env["PATH"]) == EXECUTABLE
    )


@cache
def _server():
    argv, pipe = [sys.executable, __file__], subprocess.PIPE
    server = subprocess.Popen(argv, stdin=pipe, stdout=pipe, env=_AT_START, cwd="/", text=True)
    atexit.register(server.communicate)
    return server


def run(args, cwd, stdin, env):
    server = _server()
    with tempfile.TemporaryDirectory(dir=_SCRATCH) as folder:
        given, *printed = streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        given.write_text(stdin, **_ENCODING)
        call = [args, os.path.abspath(cwd or "."), env, streams]
        try:
            print(json.dumps(call, default=str), file=server.stdin, flush=True)
            answer = server.stdout.readline()
            assert answer, f"git guard {args} was killed, or ran for {TIMEOUT} seconds"
        except BaseException:  # its answer would be taken for the next call's
            _server.cache_clear()
            raise
        status = int(answer)
        assert status != -signal.SIGKILL, f"git guard {args} was killed, or ran for {TIMEOUT} seconds"
        return subprocess.CompletedProcess(args, status, *(path.read_text(**_ENCODING) for path in printed))


def _import_everything():
    package = importlib.import_module("git_guard")
    for module in pkgutil.walk_packages(package.__path__, "git_guard."):
        if "mcp" not in module.name:  # slow to import, and seldom wanted
            with suppress(ImportError):  # for the command that needs it to report
                importlib.import_module(module.name)
    gc.freeze()


def _enter(args, cwd, env, streams):
    for number, path in enumerate(streams):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY, 0o600)
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = [EXECUTABLE, *args]


def _status_of(main):
    try:
        status = main()
    except SystemExit as end:
        status = end.code
    sys.stdout.flush()
    sys.stderr.flush()
    return status or 0


def _in_place(args, cwd, env, streams):
    from git_guard._base import environment
    from git_guard._cli import app

    _enter(args, cwd, env, streams)
    signal.alarm(TIMEOUT)
    with environment.of(env):
        status = _status_of(lambda: app.run(args))
    signal.alarm(0)
    gc.collect()  # which closes what the end of a process would
    os.chdir("/")
    return status


def _in_a_fork(args, cwd, env, streams):
    from git_guard.__main__ import main

    if child := os.fork():
        return _wait(child)
    _enter(args, cwd, env, streams)
    os._exit(_status_of(main))


def _wait(child):
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.alarm(TIMEOUT)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.alarm(0)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    return status


def _serve():
    _import_everything()
    with open(os.dup(0)) as calls, open(os.dup(1), "w") as answers:
        for line in calls:
            args, cwd, env, streams = json.loads(line)
            # Python would keep what a command left unread of its input, and give it to the next.
            is_in_place = args and args[0] in _IN_PLACE and not os.path.getsize(streams[0])
            perform = _in_place if is_in_place else _in_a_fork
            print(perform(args, cwd, env, streams), file=answers, flush=True)


if __name__ == "__main__":
    del sys.path[0]  # the folders of tests would hide modules of the same name, such as `secrets`
    _serve()
