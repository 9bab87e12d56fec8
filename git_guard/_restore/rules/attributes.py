"""How each file is written: its owner, its mode, its time, and whether its other names change with it."""

import os
import stat

from ..._base.text import some
from ..._store.versions import Version
from ..plan import Plan, Write

_SET_ID = stat.S_ISUID | stat.S_ISGID


def settle(plan: Plan) -> None:
    without_set_id = []
    user = os.geteuid() if hasattr(os, "geteuid") else 0
    for path, write in list(plan.writes.items()):
        old, new = write.old, write.new
        if new is None:
            continue
        if write.source.foreign:
            # Numbers from another machine mean nothing here. A file that stays as it is keeps its own bits.
            own_bits = old.mode & _SET_ID if old and write.action == "chmod" else 0
            if new.mode & _SET_ID & ~own_bits:
                without_set_id.append(plan.name(path))
            new = new._replace(mode=new.mode & ~_SET_ID | new.mode & own_bits, owner=(), links=())
            if old and (old.mode, old.content) == (new.mode, new.content):
                del plan.writes[path]
                continue
        if old is None:  # it was gone, and comes back with its old time if that is known
            is_stored = bool(new.oid) and not (new.hold or write.is_on_timeline or new.oid in plan.merged)
            plan.add(write._replace(new=new, keeps_time=bool(new.mtime) or is_stored))
            continue
        # Other content gets the present time, for builds to see.
        new = new._replace(mtime=old.mtime, owner=_owner(old, new, user))
        in_place = _is_in_place(write, old, new, user)
        plan.add(write._replace(new=new, in_place=in_place, keeps_time=write.action == "chmod"))
    if without_set_id:
        plan.warnings.append(f"imported, and so put back without a setuid or setgid bit: {some(without_set_id, 10)}")


def _owner(old: Version, new: Version, user: int) -> tuple[int, ...]:
    """A file keeps its owner. One that is ours now may be so only because the step replaced it."""
    is_ours = old.owner == (user, os.getegid() if hasattr(os, "getegid") else 0)
    if old.owner and not (is_ours and new.owner):
        return old.owner
    return new.owner


def _is_in_place(write: Write, old: Version, new: Version, user: int) -> bool:
    if old.is_folder and new.is_folder:
        return True
    if not (stat.S_ISREG(old.mode) and stat.S_ISREG(new.mode)):
        return False
    if old.links:  # if it is the inode that it was, with the same names, then all of those were changed with it
        return old.links == new.links and (write.action == "chmod" or os.access(write.path, os.W_OK))
    if write.action == "chmod":
        return True
    # Only root could give a new file to its owner.
    return bool(user and old.owner and old.owner[0] != user and os.access(write.path, os.W_OK))
