"""A public key that goes back beside a newer private key no longer belongs to it."""

import os
from contextlib import suppress

from ..._base.text import shell_word
from ..plan import Plan


def tell_of_split_pairs(plan: Plan) -> None:
    for path, write in plan.writes.items():
        private = path.removesuffix(".pub")
        if write.new and private not in plan.writes and _is_key_newer_than(private, write.new.mtime):
            name = plan.name(private)
            plan.warnings.append(
                f"the private key {name} stays, and is newer than the {plan.name(path)} that is put back;"
                f" `ssh-keygen -y -f {shell_word(private)}` prints its own public key"
            )


def _is_key_newer_than(path: str, mtime: int) -> bool:
    with suppress(OSError):
        if os.path.isfile(path) and 0 < mtime < os.stat(path).st_mtime_ns:
            with open(path, "rb") as file:
                return b"PRIVATE KEY-----" in file.readline(100)
    return False
