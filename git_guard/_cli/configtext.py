"""Changes to the repository's config, as lines of text."""

from collections.abc import Iterator

from .._base.text import printable, shell_word
from .._store.configkeys import WITHHELD, Values
from .._store.snapshots import Changes

_LONGEST = 200


def _value(value: str | None) -> str:
    if value is None:
        return "(no value)"
    return shell_word(value[:_LONGEST]) + ("..." if len(value) > _LONGEST else "")


def shown(values: Values) -> str:
    return "(a credential)" if values == WITHHELD else ", ".join(map(_value, values))


def clauses(changes: Changes[Values]) -> Iterator[str]:
    for key, (old, new) in changes.items():
        if old is not None and new is not None:
            yield f"{printable(key)} changed from {shown(old)} to {shown(new)}"
        elif old is not None:
            yield f"{printable(key)} unset, was {shown(old)}"
        elif new is not None:
            yield f"{printable(key)} set to {shown(new)}"
