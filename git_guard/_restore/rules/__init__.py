"""The rules that keep an undo from doing damage. Every plan goes through them, whichever planner made it."""

from ..plan import Plan
from . import attributes, keypairs, logs, open_files, wholes
from .intent import Intent


def enforce(plan: Plan, intent: Intent) -> None:
    """Take out of a plan what must not be done, and settle how each of its files is written."""
    in_wholes = wholes.keep_whole(plan, intent)
    logs.leave_logs(plan, intent, but=in_wholes)
    open_files.leave_open_files(plan, intent, but=in_wholes)
    keypairs.tell_of_split_pairs(plan)
    attributes.settle(plan)
