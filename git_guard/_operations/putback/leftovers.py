"""What else changed during a turn. Its undo leaves that, and names it, since it may be the agent's doing after all."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ..._base.request import Caller
from ..._base.text import some
from ..._following import prompts
from ..._store.snapshots import Snapshot
from ..._timeline import dating, steps, turns
from ..._timeline.timeline import Timeline


def of_turn(timeline: Timeline, prompt: Caller, taken: Sequence[Snapshot]) -> Iterator[str]:
    start = prompt.asked or taken[-1].time
    recent = list(steps.with_state(takewhile(lambda each: each.time >= start, timeline.chain.newest_first())))
    following = [each.asked for each in prompts.of_session(prompt.session)]
    following += (step.caller.asked or step.time for step, _ in recent if _is_of_another_turn(step, prompt))
    end = min((time for time in following if time > start), default=1 << 62)

    ids, names = [], dict[str, None]()
    for step, undone in recent:
        if step.by == "outside" and not undone:
            its = [name for name, time in _changes(step) if start <= time < end]
            names |= dict.fromkeys(its)
            if its:
                ids.append(step.id)
    if ids:
        command = f"git guard undo {' '.join(ids)}" if len(ids) <= 10 else "git guard undo STEP"
        yield (
            f"{some(list(names), 10)} changed during this prompt too, but not in the agent's calls, and so that stays;"
            f" `{command}` takes it back"
        )


def _is_of_another_turn(step: Snapshot, prompt: Caller) -> bool:
    return step.caller.session == prompt.session and turns.key_of(step.caller) != turns.key_of(prompt)


def _changes(step: Snapshot) -> Iterator[tuple[str, int]]:
    """With their times. A running server's log is not worth a word."""
    for path, pair in step.delta.covered.items():
        if any(side and side.oid for side in pair) and not path.endswith(".log"):
            yield path, dating.date_of(step, path)
    if step.delta.changes_git:
        yield "git's state", step.time
