"""A snapshot holds a server's data folder only if none of its files changed while it was being copied."""

from contextlib import suppress

from .._base import fs, fspaths
from .._store import capture
from .._store.servers import Server, server_of
from .ledger import CTIME, HOLD, INODE, MTIME, OID, SIZE
from .scan import Scan


def check(scan: Scan) -> None:
    """Leave one file of each folder that was not still to the next snapshot. A folder with a gap is never put back."""
    for folder in ("", *fspaths.all_parents(scan.old)):
        prefix = folder + "/" if folder else ""
        server = server_of(folder, scan.ledger.folder(prefix))
        if server is None:
            continue
        everything = scan.ledger.everything(below=prefix)
        members = {path: known for path, known in everything if server.owns(path[len(prefix) :].partition("/")[0])}
        if members.keys().isdisjoint(scan.old) or _is_still(scan, prefix, server, set(members)):
            continue
        held = [path for path, known in members.items() if known[OID] and not server.is_pid_file(path[len(prefix) :])]
        for path in sorted(held, key=lambda path: (path[len(prefix) :] not in server.markers, path)):
            with suppress(OSError):
                scan.note(path, fs.lstat(scan.root + path), hold="postponed")
                break


def _is_still(scan: Scan, prefix: str, server: Server, members: set[str]) -> bool:
    """Is the disk what the ledger says, now that all has been read?"""

    def is_left_out(folder: str) -> bool:
        known = scan.ledger.get(folder[len(scan.root) :])
        return bool(known and known[HOLD])

    seen = set()
    for name in filter(server.owns, fs.listing(scan.root + prefix)):
        if is_left_out(scan.root + prefix + name):
            seen.add(prefix + name)
            continue
        for whole, info in capture.walk(scan.root + prefix + name, is_left_out):
            path = whole[len(scan.root) :]
            seen.add(path)
            known = scan.ledger.get(path)
            if known is None:
                return False
            if info and known[OID]:
                was = (known[SIZE], known[MTIME], known[INODE], known[CTIME] or fs.changed_at(info))
                if was != (info.st_size, info.st_mtime_ns, info.st_ino, fs.changed_at(info)):
                    return False
    return members <= seen
