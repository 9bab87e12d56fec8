"""Whether a folder is a copy of the one that a timeline's newest snapshot saw."""

from contextlib import suppress

from .._base import fspaths
from .._base.errors import GuardError
from .._git import Repo
from .._store import capture, holdings
from .._store.chain import Chain

_SAMPLE, _MAX_SIZE = 200, 1 << 20
# Two projects from one template have many files in common, so nearly all must be the same.
_SHARE = 0.8


def has_the_files_of(private: Repo, folder: str) -> bool:
    with suppress(GuardError), Chain(private, "") as chain:
        files = holdings.files_of(chain.store, tip) if (tip := chain.tip()) else {}
        paths = [path for path, version in files.items() if version.size]
        paths = [path for path in paths if files[path].size <= _MAX_SIZE] or paths[:1]
        sample = paths[:: len(paths) // _SAMPLE + 1]
        found = {path: capture.current(fspaths.absolute(path, folder), private.object_format) for path in sample}
        same = [path for path, entry in found.items() if entry and entry.oid == files[path].oid]
        return bool(sample) and len(same) >= _SHARE * len(sample)
    return False
