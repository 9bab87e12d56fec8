"""Dividing a step between several authors."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

from .._base import fspaths
from .._store.snapshots import NONE, Delta, Snapshot
from . import dating, labels
from .timeline import Timeline

_Owner = TypeVar("_Owner", bound=Hashable)

# Besides its paths and config keys, a step has two parts that are never divided: git's state, and the files of nested
# repositories.
GIT, INNER = ".git", ".git/inner"
# The commit and the branch that are checked out.
Checkout = tuple[str, str]


def parts_of(step: Snapshot) -> list[str]:
    """The names of all that can go to different authors."""
    names = [*step.delta.files, *step.not_covered, *(target for _, target in step.moves if not step.delta.files)]
    names += map(dating.of_key, step.delta.config)
    if step.delta.changes_git:
        names.append(GIT)
    return [*names, INNER] if step.delta.inner else names


def divide(
    step: Snapshot,
    owners: Mapping[str, _Owner],
    order: Sequence[_Owner],
    timeline: Timeline,
    was_at: Callable[[], Checkout],
) -> list[tuple[_Owner, Snapshot]]:
    """A snapshot for each owner of any of the step's parts, in the given order. `was_at` is the checkout before it.

    The last one keeps the step's id, since names, pins and open calls refer to the state that the step left.
    """
    owners = _with_folders(step, owners, order)
    order = [owner for owner in order if owner in set(owners.values())]
    if len(order) < 2:
        return [(owner, step) for owner in order]
    moves = {move: _owner_of_move(move, owners, order[-1]) for move in step.moves}
    at = was_at() if owners.get(GIT, order[0]) != order[0] else (step.head, step.branch)
    pieces = []
    for number, owner in enumerate(order):
        names = {name for name in owners if owners[name] == owner}
        at = (step.head, step.branch) if GIT in names else at
        later = {path: old for path, (old, _) in step.delta.files.items() if owners[path] in order[number + 1 :]}
        piece = _only(step, names)._replace(
            id=step.id if owner == order[-1] else timeline.new_id(),
            head=at[0],
            branch=at[1],
            moves=tuple(move for move in moves if moves[move] == owner),
            amends={**step.amends, **later},
        )
        if number:
            piece = labels.cleared(piece)._replace(seam=False, rough=False)
        pieces.append((owner, piece if piece.delta.is_step or piece.moves else piece._replace(by=None)))
    return pieces


def _only(step: Snapshot, names: set[str]) -> Snapshot:
    files = {path: pair for path, pair in step.delta.files.items() if path in names}
    config = {key: pair for key, pair in step.delta.config.items() if dating.of_key(key) in names}
    delta = (step.delta if GIT in names else Delta())._replace(
        files=files, config=config, inner=step.delta.inner if INNER in names else NONE
    )
    dated = {*names, *dating.git_names(step)} if GIT in names else names
    return step._replace(
        delta=delta,
        not_covered=tuple(name for name in step.not_covered if name in names),
        harmless=tuple(name for name in step.harmless if name in names),
        announced=tuple(name for name in step.announced if name in names),
        dates={name: date for name, date in step.dates.items() if name in dated} or NONE,
        commit="",
    )


def _with_folders(step: Snapshot, owners: Mapping[str, _Owner], order: Sequence[_Owner]) -> Mapping[str, _Owner]:
    """A folder is made by the first to put something in it, and removed by the last to take something out."""
    if len(set(owners.values())) < 2:
        return owners
    found, inside = dict(owners), dict[str, set[_Owner]]()
    for path in sorted(step.delta.files, reverse=True):
        old, new = step.delta.files[path]
        if path in inside and not (old and new and old.is_folder and new.is_folder):
            found[path] = (min if new and new.is_folder else max)(inside[path], key=order.index)
        inside.setdefault(path.rpartition("/")[0], set()).add(found[path])
    return found


def _owner_of_move(move: tuple[str, str], owners: Mapping[str, _Owner], otherwise: _Owner) -> _Owner:
    for end in reversed(move):
        if end in owners:
            return owners[end]
    return next((owners[name] for name in owners if not set(move).isdisjoint(fspaths.parents(name))), otherwise)
