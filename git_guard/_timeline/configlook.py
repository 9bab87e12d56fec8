"""The repository's config as a snapshot has it: key by key, and without credentials."""

import zlib
from collections.abc import Collection, Iterable, Mapping

from .._secrets.gitconfig import has_credential, masked
from .._store import configkeys
from .._store.configkeys import WITHHELD, Values
from .._store.snapshots import Changes

# For each key, its values. One with a credential has a checksum instead, which is too short to confirm a guess.
Keys = Mapping[str, Values | int]

_CHECKSUM = 0xFFFF


def keys_of(entries: Iterable[tuple[str, str | None]], known: Keys) -> dict[str, Values | int]:
    """What is `known` from the last look is not searched for credentials again."""
    found: dict[str, Values | int] = {}
    secrets: dict[str, list[object]] = {}
    for key, values in configkeys.by_key(entries).items():
        if not configkeys.is_covered(key):
            continue
        if known.get(key) == values:
            found[key] = values
        elif (name := _name_of(key)) != key or any(has_credential(key, value) for value in values):
            secrets.setdefault(name, []).append((key, values))
        else:
            found[key] = values
    return found | {name: zlib.crc32(ascii(its).encode()) & _CHECKSUM for name, its in secrets.items()}


def _name_of(key: str) -> str:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    return f"{section}.{masked(subsection)}.{name}" if subsection else key


def values_of(keys: Keys | None) -> dict[str, Values]:
    """As a record has them."""
    return {key: WITHHELD if isinstance(values, int) else values for key, values in (keys or {}).items()}


def changes(old: Keys | None, new: Keys | None, elsewhere: Collection[str]) -> Changes[Values]:
    """In the file's order, and without the keys of the branches that are checked out `elsewhere`.

    There are none unless both sides are known. The first look at a repository only finds what it has.
    """
    if old is None or new is None or old == new:
        return {}
    before, after = values_of(old), values_of(new)
    changed = (key for key in {**old, **new} if old.get(key) != new.get(key))
    return {key: (before.get(key), after.get(key)) for key in changed if configkeys.branch_of(key) not in elsewhere}
