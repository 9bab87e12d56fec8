"""The `git-guard` executable."""

import gc
import os
import stat
import sys
from contextlib import suppress
from typing import NoReturn

from ._base import environment


def _hook(host: str) -> NoReturn:
    """The process is short-lived, so it goes without garbage collection and without tidying up at exit."""
    gc.disable()
    from ._hosts.hook import Process, serve

    can_be_warm, wanted = os.environ.pop("GIT_GUARD_WARM", ""), list[bool]()  # a bridge that can reach one says so
    status = serve(host, Process(on_server=wanted.append, is_heard=not stat.S_ISCHR(os.fstat(1).st_mode)))
    if can_be_warm and any(wanted) and os.name != "nt":
        from ._hosts.warm import endpoint

        endpoint.start()
    if environment.get("GIT_GUARD_SHARED"):  # a committed hook line has not found the bridge
        from ._setup import shared_entry

        shared_entry.place()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main() -> int:
    """Run a command. A hook call goes round typer, which takes longer to import than the call takes."""
    if sys.getfilesystemencoding() != "utf-8":  # manifests read file names as UTF-8, whatever the locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    with environment.of(os.environ):
        match sys.argv[1:]:
            case ["hook", host] if not host.startswith("-"):
                _hook(host)
            case ["server", "--serve"] if os.name != "nt":
                from ._hosts.warm import server

                if server.is_at_its_door():
                    return server.run()
                print("error: only a hook starts the warm process; see `git guard server -h`", file=sys.stderr)
                return 129
            case ["--finish-snapshot", *record] if len(record) < 2:  # only a hook starts this
                from ._cli import context
                from ._operations import lagging

                lagging.finish(context.request(), *record)
                return 0
            case arguments:
                gc.set_threshold(100_000)  # a large step is many small records, and none of them in a cycle
                from ._cli.app import run

                status = run(arguments)
                gc.freeze()  # spares the collections at exit, which take longer than the work of most commands
                return status


if __name__ == "__main__":
    sys.exit(main())
