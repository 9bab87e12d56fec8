"""The hunks that a person has named."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._base.errors import GuardError
from .._base.text import one_line
from .._store.snapshots import Snapshot, is_id
from .._timeline import turns
from .hunks import File, Hunk

_SHORTEST = 4
_LISTS = "`git guard review --list` shows the hunks as they are now"


class Stale(GuardError):
    pass


class Named(NamedTuple):
    ids: Sequence[str] = ()  # of hunks, or their starts, or of prompts for all their changes
    of_prompt: str = ""  # take only this prompt's part of those hunks


class Selected(NamedTuple):
    files: list[File]  # each with only those hunks
    shared: int = 0  # how many hunks stay, whole or in part, since other prompts have changed the same lines

    @property
    def hunks(self) -> list[Hunk]:
        return [hunk for file in self.files for hunk in file.hunks]

    @property
    def steps(self) -> list[Snapshot]:
        """Newest first."""
        found = {step.id: step for hunk in self.hunks for step in hunk.steps}
        return sorted(found.values(), key=lambda step: step.time, reverse=True)


def prompts_of(steps: Sequence[Snapshot]) -> list[str]:
    """Their ids. A step that follows no known prompt has an empty one."""
    return list(dict.fromkeys(turns.id_of(step.caller) for step in steps))


def select(files: Sequence[File], named: Named) -> Selected:
    every = {hunk.id: hunk for file in files for hunk in file.hunks}
    whole = {_completed(id, every) for id in named.ids if not is_id(id)}
    prompts = {id for id in named.ids if is_id(id)}
    if unknown := prompts.difference(*(prompts_of(hunk.steps) for hunk in every.values())):
        raise Stale(f"{min(unknown)} is neither a hunk's id nor that of a prompt that has any hunks", _LISTS)
    in_part = {id for id, hunk in every.items() if prompts.intersection(prompts_of(hunk.steps))} if prompts else set()
    if named.of_prompt:
        prompts, in_part, whole = {named.of_prompt}, whole, set()
    parts = {id: part_of(every[id], prompts) for id in in_part - whole}

    def chosen(file: File) -> Iterator[Hunk]:
        return filter(None, (hunk if hunk.id in whole else parts.get(hunk.id) for hunk in file.hunks))

    selected = [file._replace(hunks=hunks) for file in files if (hunks := list(chosen(file)))]
    shared = sum(_is_shared(every[id], prompts) for id in parts)
    if shared and not selected:
        raise GuardError(
            "nothing was changed, because other prompts have changed all the same lines",
            "take those hunks one by one, or undo the prompt",
        )
    return Selected(selected, shared)


def _completed(start: str, every: dict[str, Hunk]) -> str:
    if start in every:
        return start
    fitting = [id for id in every if id.startswith(start)] if len(start) >= _SHORTEST else []
    if len(fitting) != 1:
        raise Stale(f"there is no hunk '{one_line(start, 40)}'; it may have changed since, or be done with", _LISTS)
    return fitting[0]


def part_of(hunk: Hunk, prompts: set[str]) -> Hunk | None:
    """The blocks that only these prompts have made."""
    if prompts.issuperset(prompts_of(hunk.steps)):
        return hunk
    blocks = {block: steps for block, steps in hunk.blocks.items() if prompts.issuperset(prompts_of(steps))}
    if hunk.kind != "lines" or not blocks:
        return None
    return hunk._replace(blocks=blocks, steps=[step for step in hunk.steps if turns.id_of(step.caller) in prompts])


def _is_shared(hunk: Hunk, prompts: set[str]) -> bool:
    authors = hunk.blocks.values() if hunk.kind == "lines" else [hunk.steps]
    return any(not prompts.isdisjoint(its) and not prompts.issuperset(its) for its in map(prompts_of, authors))
