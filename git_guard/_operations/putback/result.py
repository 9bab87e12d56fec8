"""What is asked for when work is put back, and what comes of it. It is all plain data."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..._base.errors import GuardError
from ..._base.request import Caller
from ..._base.text import some
from ..._restore import later_work
from ..._restore.plan import Conflict, Plan
from ..._store.catalog import Transaction
from ..._workspace import lockfiles
from ..targets import Moment

Verb = Literal["undo", "redo", "rewind", "restore", "reject"]


class Choices(NamedTuple):
    force: bool = False
    dry_run: bool = False
    merge: bool = False  # an undo of steps writes conflict markers, and does not refuse


class Done(NamedTuple):
    """One workspace's share."""

    plan: Plan
    step: str | None = None  # the new one, by which this can be taken back in turn
    displaced: str | None = None  # a transaction with what it replaced, if the timeline did not have that


class PutBack(NamedTuple):
    verb: Verb
    dry_run: bool
    shares: tuple[Done, ...] = ()  # this workspace's comes first
    transaction: Transaction | None = None
    over_the_call: bool = False  # the transaction replaces what its command left, and merges around later edits
    moment: Moment | None = None
    prompts: Sequence[Caller] = ()  # those that it takes back whole
    # The call's steps, if later work is in their way and only its transaction is put back.
    rest: "PutBack | None" = None
    not_restored: Sequence[str] = ()
    faults: Sequence[str] = ()  # those of them where writing failed, or what was stored is damaged
    warnings: Sequence[str] = ()

    def with_shares(self, shares: Sequence[Done]) -> "PutBack":
        plans = [share.plan for share in shares]
        left = {plan.explain(each): each for plan in plans for each in plan.not_restored}
        warnings = [text for plan in plans for text in plan.warnings]
        goes = "would go" if self.dry_run else "goes"
        for plan in plans:
            overridden = [conflict for conflict in plan.conflicts if conflict.overridden]
            warnings += (f"later work {goes} too: {clause}" for clause in later_work.described(overridden, plan.name))
            warnings += _packages_to_install(plan)
        return self._replace(
            shares=tuple(shares),
            not_restored=list(left),
            faults=[text for text, each in left.items() if each.is_fault],
            warnings=list(dict.fromkeys(warnings)),
        )

    @property
    def step(self) -> str | None:
        return self.shares[0].step

    @property
    def displaced(self) -> list[str]:
        return [share.displaced for share in self.shares if share.displaced]

    @property
    def plans(self) -> list[Plan]:
        return [share.plan for share in self.shares]

    @property
    def in_the_way(self) -> list[Conflict]:
        return [conflict for plan in self.plans for conflict in plan.in_the_way]

    @property
    def marked(self) -> list[Conflict]:
        return [conflict for plan in self.plans for conflict in plan.marked]

    def raise_for_faults(self) -> None:
        """For a program, to which a failed write or damage is an error and not a result."""
        if self.faults:
            raise GuardError(f"not everything was put back: {some(self.faults)}")


def _packages_to_install(plan: Plan) -> Iterator[str]:
    """Installed packages are not on the timeline, so they stay as the newer lockfile had them."""
    for path, write in plan.writes.items():
        name = plan.name(path)
        if (command := lockfiles.command_for(name)) and write.action != "chmod" and write.base == plan.root:
            folder = name.rpartition("/")[0]
            command = command if write.new else command.replace("npm ci", "npm install")
            where = f" in {folder}" if folder else ""
            yield f"{name} changes; `{command}`{where} brings the installed packages in line"


class InTheWay(GuardError):
    """Later work conflicts, and nothing has been changed."""

    def __init__(self, planned: PutBack) -> None:
        clauses = later_work.described(planned.in_the_way, planned.plans[0].name)
        super().__init__(
            f"nothing was changed, because later work conflicts: {'; '.join(clauses)}",
            "name only the other paths, or force it, which saves the later work first",
        )
        self.planned = planned
