"""Makes Python look to git-guard as it does on macOS. Every Python of the imitation runs this as it starts."""

import posix
import sys

F_FULLFSYNC = 51


class Sys(type(sys)):
    @property
    def platform(self):
        """Only git-guard is deceived, since the standard library and psutil would call what Linux lacks."""
        return "darwin" if "/git_guard/" in sys._getframe(1).f_code.co_filename else "linux"


def adapt_psutil(psutil):
    """On macOS it asks the kernel, and needs no /proc."""
    psutil.PROCFS_PATH = "/.proc"


def adapt_fcntl(fcntl):
    """Takes away Linux's leases, and adds the flush that reaches the disk.

    If $FULL_FLUSHES names a file, what is so flushed is listed there.
    """
    of_linux = fcntl.fcntl

    def of_darwin(file, command, *arguments):
        if command != F_FULLFSYNC:
            return of_linux(file, command, *arguments)
        descriptor = file if isinstance(file, int) else file.fileno()
        posix.fsync(descriptor)
        if log := sys.modules["os"].environ.get("FULL_FLUSHES"):
            with open(log, "a") as flushes:
                print(posix.readlink(f"/dev/fd/{descriptor}"), file=flushes)
        return 0

    fcntl.F_FULLFSYNC, fcntl.fcntl = F_FULLFSYNC, of_darwin
    del fcntl.F_SETLEASE


class Adapter:
    """Adapts a module when it is first imported."""

    def __init__(self, name, adapt):
        self.name, self.adapt = name, adapt

    def find_spec(self, name, path, target=None):
        if name != self.name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path) for finder in later)))
        self.loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec):
        return self.loader.create_module(spec)

    def exec_module(self, module):
        self.loader.exec_module(module)
        self.adapt(module)


sys.__class__ = Sys
sys.meta_path[:0] = [Adapter("psutil", adapt_psutil), Adapter("fcntl", adapt_fcntl)]
