"""Whether a folder is a copy of the one that a timeline's newest snapshot saw."""

import os
import stat
from contextlib import suppress

from .._base import fs, fspaths
from .._base.errors import GuardError
from .._git import Repo
from .._store import capture, holdings
from .._store.chain import Chain
from .._store.versions import Version
from .._timeline.ledger import HOLD, MODE, Ledger

# A larger file is compared by its size alone.
_MAX_READ = 1 << 20


def has_the_files_of(private: Repo, folder: str) -> bool:
    """Two projects from one template may differ in a single file, so all must be the same, with none beside them."""

    def is_same(path: str, version: Version) -> bool:
        whole = fspaths.absolute(path, folder)
        if fs.lstat(whole).st_size != version.size:
            return False
        entry = capture.current(whole, private.object_format) if version.size <= _MAX_READ else version
        return entry is not None and entry.oid == version.oid

    with suppress(GuardError, OSError), Chain(private, "") as chain:
        files = holdings.files_of(chain.store, tip) if (tip := chain.tip()) else {}
        (ledger := Ledger(chain.store)).load(tip)
        folders = (path for path, known in ledger.everything() if stat.S_ISDIR(known[MODE]) and not known[HOLD])
        prefixes = ("", *(path + "/" for path in {*folders, *fspaths.all_parents(files)}))
        present = (prefix + name for prefix in prefixes for name in fs.listing(os.path.join(folder, prefix)))
        unknown = (path for path in present if path not in files and not ledger.get(path))
        has_more = not all(os.path.isdir(os.path.join(folder, path)) for path in unknown)
        return bool(files) and not has_more and all(is_same(*each) for each in files.items())
    return False
