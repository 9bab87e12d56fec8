"""The call that a loss would be laid to."""

from collections.abc import Mapping
from typing import NamedTuple

from .._base.request import Caller

# Of the transaction that is made of what a call is found to have destroyed.
CODE = "RECOVERED_FROM_CHECKPOINT"


class Suspect(NamedTuple):
    origin: Caller
    started: str  # an id; what transactions have saved since then is not saved again
    txid: str  # of the transaction that it has in this workspace, if any
    shared_txid: str  # the id that its transaction is to have, if it reaches beyond one snapshot
    is_file_tool: bool
    moves: Mapping[str, str]  # what its command line moves, and where to
    exempt: tuple[str, ...]  # absolute paths whose loss, with all below them, is dealt with elsewhere
