"""Starts the guard from its own location, so that the bridge can spare Python its `site` set-up.

Installed hook lines name this file, so it must stay where it is. One that has no bridge to time it puts
`--within SECONDS` first, and refuses the call if the process then ends with a failure.
"""

import gc
import os
import sys

if __name__ == "__main__":
    if sys.argv[1:2] == ["--within"]:
        import faulthandler

        # Unlike a thread of Python's, this timer fires even while a library keeps the interpreter's lock.
        seconds = float(os.environ.get("GIT_GUARD_BRIDGE_SECONDS") or sys.argv[2])
        faulthandler.dump_traceback_later(seconds, exit=True, file=os.open(os.devnull, os.O_WRONLY))
        del sys.argv[1:3]
    if sys.argv[1:2] == ["hook"]:
        gc.disable()  # as `__main__` will, but before its imports
    beside = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    if sys.flags.no_site and not os.path.isdir(os.path.join(beside, "tree_sitter")):  # a checkout
        import site

        site.main()
    sys.path.append(beside)
    from git_guard.__main__ import main

    sys.exit(main())
